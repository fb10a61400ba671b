//! A model's files: from a folder, from the cache shared with the Python client, or from the hub.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFError};

use super::{DEFAULT_MODEL, ModelSpec, weights};
use crate::{files, limits};

const POLL: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// Another program is downloading the same model.
    Waiting,
    /// `total` is 0 until the hub has answered.
    Downloading {
        file: String,
        done: u64,
        total: u64,
    },
    Reading,
}

impl std::fmt::Display for Progress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Waiting => write!(f, "Waiting: another program is downloading this model"),
            Self::Downloading { file, total: 0..1_000_000, .. } => write!(f, "Downloading {file}"),
            Self::Downloading { file, done, total } => {
                write!(f, "Downloading {file}: {} of {} MB", done / 1_000_000, total / 1_000_000)
            }
            Self::Reading => write!(f, "Loading the model"),
        }
    }
}

pub struct Store<'a> {
    spec: &'a ModelSpec,
    offline: bool,
    progress: &'a dyn Fn(Progress),
}

/// The model has no file of this name.
#[derive(Debug)]
struct Missing(String);

impl std::fmt::Display for Missing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}

impl<'a> Store<'a> {
    pub fn new(spec: &'a ModelSpec, offline: bool, progress: &'a dyn Fn(Progress)) -> Result<Self> {
        let is_name = spec.model.matches('/').count() <= 1 && is_plain_path(&spec.model);
        ensure!(
            is_name || Path::new(&spec.model).is_dir(),
            "it is neither a folder nor a hub name such as {DEFAULT_MODEL}; give one with --model"
        );
        ensure!(is_plain_path(&spec.revision), "--revision takes a branch, a tag or a commit");
        let told_offline =
            ["1", "true", "yes", "on"].contains(&env("HF_HUB_OFFLINE").unwrap_or_default().to_lowercase().as_str());
        Ok(Self { spec, offline: offline || told_offline, progress })
    }

    /// One weights file, or the shards that an index lists.
    pub fn weights(&self) -> Result<Vec<PathBuf>> {
        #[derive(serde::Deserialize)]
        struct Index {
            weight_map: BTreeMap<String, String>,
        }
        const INDEX: &str = "model.safetensors.index.json";
        let index = match (self.cached("model.safetensors"), self.cached(INDEX)) {
            (None, Some(index)) => index,
            _ => match self.get("model.safetensors") {
                Err(error) if error.is::<Missing>() => self.get(INDEX).or(Err(error))?,
                found => return Ok(vec![found?]),
            },
        };
        let index: Index = serde_json::from_str(&files::read_text(&index, limits::JSON_BYTES)?).context(INDEX)?;
        let shards: BTreeSet<String> = index.weight_map.into_values().collect();
        ensure!(shards.iter().all(|shard| is_plain_path(shard)), "{INDEX} names a file outside the model");
        shards.iter().map(|shard| self.get(shard)).collect()
    }

    pub fn get(&self, file: &str) -> Result<PathBuf> {
        if Path::new(&self.spec.model).is_dir() {
            let path = Path::new(&self.spec.model).join(file);
            ensure!(
                path.exists(),
                Missing(format!(
                    "the folder has no {file}; it needs config.json, tokenizer.json and safetensors weights"
                ))
            );
            return Ok(path);
        }
        if let Some(path) = self.cached(file).filter(|path| check(path, file).is_ok()) {
            return Ok(path);
        }
        ensure!(
            !self.offline,
            "there is no whole {file} in the cache at {}; start once without --offline and HF_HUB_OFFLINE",
            cache_folder().display()
        );
        let _turn = self
            .wait_for_turn()
            .with_context(|| format!("can't write to {}; set HF_HOME", cache_folder().display()))?;
        match self.cached(file) {
            Some(path) if check(&path, file).is_ok() => return Ok(path),
            Some(damaged) => discard(&damaged),
            None => {}
        }
        let path = self.download(file)?;
        // hf-hub caches whatever body it is sent, an error page or half a file included.
        check(&path, file).inspect_err(|_| discard(&path)).map_err(|error| {
            anyhow!(
                "the hub sent a bad {file} ({error}); nothing was kept, so check the network or proxy and start again"
            )
        })?;
        Ok(path)
    }

    fn repository_folder(&self) -> String {
        format!("models--{}", self.spec.model.replace('/', "--"))
    }

    fn cached(&self, file: &str) -> Option<PathBuf> {
        let repository = cache_folder().join(self.repository_folder());
        let named = std::fs::read_to_string(repository.join("refs").join(&self.spec.revision));
        let commit = named.as_deref().map_or(self.spec.revision.as_str(), str::trim);
        Some(repository.join("snapshots").join(commit).join(file))
            .filter(|path| path.exists() && !Path::new(&self.spec.model).is_dir())
    }

    /// hf-hub's own lock gives up after ten seconds, and then fetches the file a second time.
    fn wait_for_turn(&self) -> Result<File> {
        let folder = cache_folder().join(".locks").join(self.repository_folder());
        std::fs::create_dir_all(&folder)?;
        let lock = File::create(folder.join("neartie.lock"))?;
        if lock.try_lock().is_err() {
            (self.progress)(Progress::Waiting);
            lock.lock()?;
        }
        Ok(lock)
    }

    /// hf-hub sets no time-out, so this watches the bytes arrive and drops the request if they stop.
    fn download(&self, file: &str) -> Result<PathBuf> {
        let patience = env("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok()).unwrap_or(60);
        let (owner, name) = hf_hub::split_id(&self.spec.model);
        let mut client = HFClient::builder().cache_dir(cache_folder());
        if let (None, Ok(token)) =
            (env("HF_TOKEN").or(env("HF_TOKEN_PATH")), std::fs::read_to_string(home().join("token")))
        {
            client = client.token(token.trim());
        }
        let repository = client.build().context("HF_ENDPOINT isn't a web address")?.model(owner, name);
        let watch = async {
            let mut waiting = false;
            loop {
                let meter = Arc::new(Meter::default());
                let request = repository.download_file().filename(file).revision(&self.spec.revision);
                let mut request = std::pin::pin!(request.progress(meter.clone()).send());
                let mut latest = (0, Instant::now());
                let result = loop {
                    let (done, total) = (meter.done.load(Relaxed), meter.total.load(Relaxed));
                    if done > latest.0 {
                        (latest, waiting) = ((done, Instant::now()), false);
                    }
                    (self.progress)(if waiting {
                        Progress::Waiting
                    } else {
                        Progress::Downloading { file: file.into(), done, total }
                    });
                    if latest.1.elapsed() > Duration::from_secs(patience) {
                        bail!(
                            "the download of {file} stalled for {patience} s; check the network and start again (HF_HUB_DOWNLOAD_TIMEOUT sets the wait)"
                        );
                    }
                    if let Ok(result) = tokio::time::timeout(POLL, &mut request).await {
                        break result;
                    }
                };
                match result {
                    Err(HFError::CacheLockTimeout { .. }) => waiting = true,
                    result => return result.map_err(|error| explain(error, file)),
                }
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let result = runtime.block_on(watch);
        runtime.shutdown_background();
        result
    }
}

#[derive(Default)]
struct Meter {
    done: AtomicU64,
    total: AtomicU64,
}

impl ProgressHandler for Meter {
    fn on_progress(&self, event: &ProgressEvent) {
        let done = match event {
            ProgressEvent::Download(DownloadEvent::Start { total_bytes, .. }) => {
                return self.total.store(*total_bytes, Relaxed);
            }
            ProgressEvent::Download(DownloadEvent::Progress { files }) => {
                files.iter().map(|file| file.bytes_completed).sum()
            }
            ProgressEvent::Download(DownloadEvent::AggregateProgress { bytes_completed, .. }) => *bytes_completed,
            _ => 0,
        };
        self.done.fetch_max(done, Relaxed);
    }
}

fn explain(error: HFError, file: &str) -> anyhow::Error {
    match error {
        HFError::AuthRequired { .. } | HFError::Forbidden { .. } => anyhow!(
            "the hub refused {file}: check the name; for a gated or private model, accept its terms and set HF_TOKEN"
        ),
        HFError::EntryNotFound { .. } | HFError::RepoNotFound { .. } | HFError::RevisionNotFound { .. } => {
            Missing(format!("the hub has no {file} under that name and revision; check them, or try {DEFAULT_MODEL}"))
                .into()
        }
        HFError::Io(error) => {
            anyhow!("can't store {file} in {} ({error}); make room or set HF_HOME", cache_folder().display())
        }
        other => {
            let cause = anyhow::Error::new(other).root_cause().to_string();
            anyhow!(
                "the download of {file} failed ({cause}); check the network and start again, or give --model a folder"
            )
        }
    }
}

/// Judges a file by its content, so that it doesn't matter how it came.
fn check(path: &Path, file: &str) -> Result<()> {
    if file.ends_with(".safetensors") {
        return weights::header(path).map(drop);
    }
    let keys: BTreeMap<String, serde::de::IgnoredAny> =
        serde_json::from_slice(&std::fs::read(path)?).context("it isn't whole JSON")?;
    ensure!(!keys.contains_key("error"), "it is an error message");
    Ok(())
}

/// Removes a cached file and the blob that it links to.
fn discard(path: &Path) {
    for path in [path.canonicalize().as_deref().unwrap_or(path), path] {
        // If this fails, the next start finds the same damage and says so again.
        let _ = std::fs::remove_file(path);
    }
}

fn is_plain_path(text: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    text.split('/').all(|part| !part.is_empty() && !part.starts_with('.') && part.chars().all(plain))
}

fn env(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The Python client's folders. Without `HOME`, hf-hub would choose a temporary one.
fn home() -> PathBuf {
    let cache =
        env("XDG_CACHE_HOME").map_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache"), PathBuf::from);
    env("HF_HOME").map_or_else(|| cache.join("huggingface"), PathBuf::from)
}

fn cache_folder() -> PathBuf {
    env("HF_HUB_CACHE").or(env("HUGGINGFACE_HUB_CACHE")).map_or_else(|| home().join("hub"), PathBuf::from)
}
