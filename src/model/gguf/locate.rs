//! Finds a GGUF model's files, given a path, the model's name in Ollama, or its name on the hub.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::ollama;
use crate::model::hub::{self, Cache, Download, Environment};
use crate::model::repository::{Repository, Snapshot};
use crate::model::{Access, Checkpoint, Progress, memory};
use crate::text::files;

pub struct Located {
    /// The paths of the model's files: a single one, or all the parts of a multi-file model in order.
    pub parts: Vec<PathBuf>,
    /// The model's entry in Ollama's storage folder, which also provides its chat template. It is `None` if the model
    /// isn't from Ollama.
    pub in_ollama: Option<ollama::OllamaModel>,
}

pub fn has_ending(name: &str) -> bool {
    Path::new(name).extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gguf"))
}

/// Splits a hub name such as `OWNER/REPO:Q4_K_M` into the repository and the quantisation type (or file name) after the
/// colon. Returns `None` if the name has another form.
pub fn on_hub(name: &str) -> Option<(&str, &str)> {
    name.split_once(':').filter(|(repository, kind)| {
        repository.matches('/').count() == 1 && hub::is_plain_path(repository) && hub::is_plain_path(kind)
    })
}

/// Returns the names of all the files of a multi-file model, given the name of any one, such as
/// `model-00002-of-00003.gguf`. A name without such numbers is returned alone.
fn parts(name: &str) -> Vec<String> {
    let numbered = || {
        let (stem, ending) = name.rsplit_once('.')?;
        let (first, count) = stem.rsplit_once("-of-")?;
        let (stem, number) = first.rsplit_once('-')?;
        let count: u16 = count.parse().ok().filter(|&all| all > 0 && count.len() == 5 && number.len() == 5)?;
        Some((1..=count).map(|number| format!("{stem}-{number:05}-of-{count:05}.{ending}")).collect())
    };
    numbered().unwrap_or_else(|| vec![name.into()])
}

/// Whether this file name is one that a user can load as a model: a single GGUF file, or the first of several parts. An
/// `mmproj` file, which holds only a model's part for images, doesn't count.
pub fn is_model_file(name: &str) -> bool {
    has_ending(name) && !name.contains("mmproj") && parts(name)[0] == name
}

pub fn locate(spec: Checkpoint, access: Access, progress: &dyn Fn(Progress)) -> Result<Located> {
    if let Some(name) = spec.model.strip_prefix(ollama::PREFIX) {
        let found = ollama::find(name)?;
        memory::check(found.file.metadata().with_context(|| format!("can't read {}", found.file.display()))?.len())?;
        return Ok(Located { parts: vec![found.file.clone()], in_ollama: Some(found) });
    }
    let parts = match on_hub(spec.model) {
        Some((repository, kind)) => from_hub(repository, kind, spec.revision, access, progress)?,
        None => parts(spec.model).into_iter().map(PathBuf::from).collect(),
    };
    let size = |path: &PathBuf| Ok(path.metadata().with_context(|| format!("can't read {}", path.display()))?.len());
    memory::check(parts.iter().map(size).sum::<Result<u64>>()?)?;
    Ok(Located { parts, in_ollama: None })
}

/// Picks the GGUF file whose name contains `kind`, a quantisation such as `Q4_K_M`, as a separate word, or equals
/// `kind`. If several match, the shortest name wins. A model may be spread over several files, so it returns the names
/// of all the picked model's files.
fn choose(names: &[String], kind: &str) -> Option<Vec<String>> {
    let has_kind = |name: &&String| {
        let words = format!("-{}-", name.to_uppercase().replace(['.', '/'], "-"));
        *name == kind
            || words.contains(&format!("-{}-", kind.to_uppercase()))
            || words.contains(&format!("_{}-GGUF", kind.to_uppercase()))
    };
    names
        .iter()
        .filter(|name| is_model_file(name) && hub::is_plain_path(name))
        .filter(has_kind)
        .min_by_key(|name| name.len())
        .map(|name| parts(name))
}

fn from_hub(
    name: &str,
    kind: &str,
    revision: &str,
    access: Access,
    progress: &dyn Fn(Progress),
) -> Result<Vec<PathBuf>> {
    ensure!(hub::is_plain_path(revision), "--revision takes a branch, a tag or a commit");
    let environment = Environment::read();
    let cache = Cache::new(&environment.cache, name, revision);
    let snapshot = cache.known_snapshot();
    let cached: Vec<String> =
        files::below(&snapshot, 3).iter().map(|path| path.to_string_lossy().replace('\\', "/")).collect();
    let whole = |parts: Vec<String>| parts.iter().map(|part| Snapshot(&snapshot).get(part).ok()?).collect();
    if let Some(parts) = choose(&cached, kind).and_then(whole) {
        return Ok(parts);
    }
    ensure!(
        !access.offline && !environment.offline,
        "it isn't in the cache at {}; start once without --offline, HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE",
        cache.root.display()
    );
    let download = Download::new(&environment, &cache, progress)?;
    let listed = download.files()?;
    let Some(parts) = choose(&listed, kind) else {
        let others: Vec<&str> = listed.iter().map(String::as_str).filter(|name| is_model_file(name)).take(30).collect();
        match others[..] {
            [] => bail!("the hub has no GGUF file in {name}"),
            _ => bail!("the hub has no {kind} file in {name}, but only: {}", others.join(", ")),
        }
    };
    let sizes = parts.iter().map(|part| download.size(part)).collect::<Result<Vec<_>>>()?;
    memory::check(sizes.into_iter().flatten().fold(0, u64::saturating_add))?;
    let fetch = |part: &String| download.get(part)?.with_context(|| format!("the hub lacks its part {part}"));
    let parts = parts.iter().map(fetch).collect::<Result<_>>()?;
    download.finish()?;
    Ok(parts)
}
