//! Downloads a model's files from one commit on the hub into the cache. An interrupted download is resumed, and each
//! file is verified before it is used.

use std::cell::{Cell, OnceCell};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use ureq::http::StatusCode;

use super::client::{Client, Failure, Metadata};
use super::{Cache, Environment, checksum};
use crate::http::header;
use crate::model::Progress;
use crate::model::repository::{Repository, is_whole};

/// The number of consecutive failed requests, with no new byte received, after which a download gives up. The pause
/// between attempts starts at one second and doubles.
const ATTEMPTS: u32 = 6;
/// The longest that a download waits before a retry. If the hub asks for a longer pause, the download fails. The hub's
/// rate limits count requests in windows of five minutes, so this is normally enough.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const REPORT_EVERY: Duration = Duration::from_millis(100);

pub struct Download<'a> {
    environment: &'a Environment,
    cache: &'a Cache,
    client: Client,
    /// The commit to download from. It is set when the first file is fetched, so that all the files come from the same
    /// commit.
    commit: OnceCell<String>,
    progress: &'a dyn Fn(Progress),
}

impl Repository for Download<'_> {
    fn get(&self, file: &str) -> Result<Option<PathBuf>> {
        (self.progress)(Progress::Downloading { file: file.into(), done: 0, total: 0 });
        self.fetch(file).with_context(|| format!("can't download {file}"))
    }

    fn size(&self, file: &str) -> Result<Option<u64>> {
        let metadata = self.retrying(|| self.client.head(&self.url(file)), || 0);
        Ok(metadata.with_context(|| format!("can't download {file}"))?.map(|metadata| metadata.size))
    }

    fn list(&self) -> Vec<String> {
        self.files().unwrap_or_default()
    }
}

impl<'a> Download<'a> {
    /// Asks the hub for the names of all the files in this revision of the model.
    pub fn files(&self) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Info {
            siblings: Vec<Sibling>,
        }
        #[derive(Deserialize)]
        struct Sibling {
            rfilename: String,
        }
        let url = format!("{}/api/models/{}/revision/{}", self.environment.endpoint, self.cache.name, self.revision());
        let response =
            self.retrying(|| self.client.get(&url, 0), || 0)?.context("the hub has no such model or revision")?;
        let info: Info = serde_json::from_slice(&response.into_body().read_to_vec()?)
            .context("the hub's list of files is damaged")?;
        Ok(info.siblings.into_iter().map(|sibling| sibling.rfilename).collect())
    }

    pub fn new(environment: &'a Environment, cache: &'a Cache, progress: &'a dyn Fn(Progress)) -> Result<Self> {
        Ok(Self { environment, cache, client: Client::new(environment)?, commit: OnceCell::new(), progress })
    }

    /// Makes this download use the model's git commit that is already in the cache, even if the requested revision,
    /// such as `main`, now points to a newer commit. It is for adding files to a cached model.
    pub fn at_cached_commit(self) -> Self {
        Self { commit: self.cache.known_commit().into(), ..self }
    }

    /// Records in the cache that the model's revision, such as `main`, now points to the downloaded git commit. Call
    /// this once every file has arrived. Until then, the cache keeps pointing to the previous commit.
    pub fn finish(self) -> Result<()> {
        let Some(commit) = self.commit.get() else { return Ok(()) };
        self.cache.point_revision_at(commit).map_err(|error| self.storage_error(error))
    }

    /// Returns the model's git revision for use in a URL: the commit's hash if it is known by now, and otherwise the
    /// revision's name with its slashes escaped.
    fn revision(&self) -> String {
        self.commit.get().cloned().unwrap_or_else(|| self.cache.repo.revision().replace('/', "%2F"))
    }

    fn url(&self, file: &str) -> String {
        format!("{}/{}/resolve/{}/{file}", self.environment.endpoint, self.cache.name, self.revision())
    }

    fn fetch(&self, file: &str) -> Result<Option<PathBuf>> {
        let Some(metadata) = self.retrying(|| self.client.head(&self.url(file)), || 0)? else { return Ok(None) };
        let commit = self.commit.get_or_init(|| metadata.commit.clone());
        if metadata.commit != *commit {
            bail!("the hub sent it from another commit than the files before it; start again");
        }
        let path = self.cache.snapshot(commit).join(file);
        let lock = self.cache.lock(&metadata.etag, || (self.progress)(Progress::Waiting));
        let _lock = lock.map_err(|error| self.storage_error(error))?;
        if !self.is_right(&path, file, &metadata)? {
            let blob = self.cache.blob(&metadata.etag).map_err(|error| self.storage_error(error))?;
            if !self.is_right(&blob, file, &metadata)? {
                self.fetch_blob(&blob, file, &metadata)?;
            }
            self.cache.link(&metadata.etag, commit, file).map_err(|error| self.storage_error(error))?;
        }
        Ok(Some(path))
    }

    /// Whether the file at `path` has the size and hash that `metadata` gives. If the hub gave no usable hash, it is
    /// enough that the size matches and the file is well formed.
    fn is_right(&self, path: &Path, file: &str, metadata: &Metadata) -> Result<bool> {
        if !path.metadata().is_ok_and(|found| found.len() == metadata.size) {
            return Ok(false);
        }
        (self.progress)(Progress::Checking { file: file.into() });
        let matches = checksum::matches(path, &metadata.etag);
        matches.with_context(|| format!("can't read {}", path.display()))?.map_or_else(|| is_whole(path, file), Ok)
    }

    fn fetch_blob(&self, blob: &Path, file: &str, metadata: &Metadata) -> Result<()> {
        // The partial download gets the same file name as in Hugging Face's Python client, so that either program can
        // resume the other's download.
        let partial = blob.with_added_extension("incomplete");
        let length = || partial.metadata().map_or(0, |found| found.len());
        // A partial file from an earlier attempt may be corrupt. So if a resumed download fails its check, the file is
        // downloaded once more from the beginning.
        for _ in 0..=usize::from(length() > 0) {
            let furthest = Cell::new(0);
            let transfer = || self.transfer(&partial, file, metadata.size, &furthest);
            self.retrying(transfer, || furthest.get())?.context("the hub lists it, but doesn't send it")?;
            if self.is_right(&partial, file, metadata)? {
                return fs::rename(&partial, blob).map_err(|error| self.storage_error(error));
            }
            fs::remove_file(&partial).map_err(|error| self.storage_error(error))?;
        }
        Err(bad_file(file, "it fails its check"))
    }

    /// Makes one request for the bytes that the file `partial` still lacks, and writes them to it. `furthest` records
    /// the greatest length that the file has reached in any attempt.
    fn transfer(&self, partial: &Path, file: &str, size: u64, furthest: &Cell<u64>) -> Result<(), Failure> {
        let stored = |error| Failure::Fatal(self.storage_error(error));
        let held = partial.metadata().ok().map(|found| found.len()).filter(|&held| held <= size);
        if held == Some(size) {
            return Ok(());
        }
        let response = self.client.get(&self.url(file), held.unwrap_or(0))?;
        let mut done = if response.status() == StatusCode::PARTIAL_CONTENT { held.unwrap_or(0) } else { 0 };
        let announced = header(response.headers(), "content-length").and_then(|length| length.parse::<u64>().ok());
        if response.status() != StatusCode::PARTIAL_CONTENT && announced.is_some_and(|length| length != size) {
            return Err(Failure::Fatal(bad_file(file, "its size is wrong")));
        }
        let mut output = File::options().create(true).write(true).truncate(done == 0).open(partial).map_err(stored)?;
        output.seek(io::SeekFrom::Start(done)).map_err(stored)?;

        let mut body = response.into_body().into_reader().take(size - done);
        let mut buffer = vec![0; 1 << 16];
        let mut reported: Option<Instant> = None;
        while done < size {
            if reported.is_none_or(|time| time.elapsed() >= REPORT_EVERY) {
                (self.progress)(Progress::Downloading { file: file.into(), done, total: size });
                reported = Some(Instant::now());
            }
            let read = body.read(&mut buffer).map_err(ureq::Error::from)?;
            if read == 0 {
                return Err(Failure::Network("the connection was cut".into()));
            }
            output.write_all(&buffer[..read]).map_err(stored)?;
            done += read as u64;
            furthest.set(furthest.get().max(done));
        }
        output.sync_all().map_err(stored)
    }

    /// Calls `request`, and retries after temporary failures. Retries go on as long as the byte count from `received`
    /// grows, and stop after `ATTEMPTS` failures without growth. Returns `None` if the hub has no such file.
    fn retrying<T>(&self, request: impl Fn() -> Result<T, Failure>, received: impl Fn() -> u64) -> Result<Option<T>> {
        let mut failures = 0;
        loop {
            let before = received();
            let was_token_refused = self.client.is_token_refused();
            let answer = request();
            if self.client.is_token_refused() && !was_token_refused {
                (self.progress)(Progress::TokenRefused);
            }
            let failure = match answer {
                Ok(answer) => return Ok(Some(answer)),
                Err(failure) => failure,
            };
            failures = if received() > before { 0 } else { failures + 1 };
            let (cause, asked_pause, is_hopeless) = match failure {
                Failure::NotFound => return Ok(None),
                Failure::Fatal(error) => return Err(error),
                Failure::Stalled => {
                    (format!("it stalled for {} s", self.environment.timeout.as_secs()), None, failures > 0)
                }
                // No commit is known until the hub has answered a first request about a file. A network failure before
                // that probably means that the hub is unreachable, so the error is reported at once, without retries.
                Failure::Network(cause) => (cause, None, self.commit.get().is_none()),
                Failure::Busy(status, pause) => (format!("the hub is busy ({status})"), pause, false),
            };
            let pause = asked_pause.unwrap_or(Duration::from_secs((1 << failures) / 2));
            if pause > LONGEST_PAUSE {
                bail!("{cause}, and asks for a pause of {} minutes; start again then", pause.as_secs().div_ceil(60));
            }
            if is_hopeless || failures == ATTEMPTS {
                bail!("{cause}; check the network and start again, which resumes it, or give --model a folder");
            }
            self.pause(pause, &cause);
        }
    }

    fn pause(&self, length: Duration, cause: &str) {
        for seconds in (1..=length.as_secs_f64().ceil() as u64).rev() {
            (self.progress)(Progress::Retrying { cause: cause.into(), seconds });
            std::thread::sleep(Duration::from_secs(1));
        }
    }

    fn storage_error(&self, error: io::Error) -> anyhow::Error {
        anyhow!("can't write to {} ({error}); make room or set HF_HOME", self.cache.root.display())
    }
}

fn bad_file(file: &str, why: &str) -> anyhow::Error {
    anyhow!("the hub sent a bad {file} ({why}); it wasn't kept, so check the network or proxy and start again")
}
