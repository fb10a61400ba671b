//! Reads the environment variables that configure Hugging Face's Python client, and interprets them as that client
//! does.

use std::path::PathBuf;
use std::time::Duration;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const DEFAULT_TIMEOUT_SECONDS: u32 = 60;

pub struct Environment {
    /// The base URL of the hub or of a mirror, without a final slash.
    pub endpoint: String,
    pub cache: PathBuf,
    pub token: Option<String>,
    pub offline: bool,
    /// How long a download may wait without receiving a byte before the request times out.
    pub timeout: Duration,
}

impl Environment {
    pub fn read() -> Self {
        let user_cache = path(&["XDG_CACHE_HOME"]).unwrap_or_else(|| expand("~/.cache"));
        let home = path(&["HF_HOME"]).unwrap_or_else(|| user_cache.join("huggingface"));
        let token_file = path(&["HF_TOKEN_PATH"]).unwrap_or_else(|| home.join("token"));
        let token = text(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"])
            .or_else(|| std::fs::read_to_string(token_file).ok())
            .map(|token| token.trim().to_owned())
            .filter(|token| !token.is_empty() && !is_true(&["HF_HUB_DISABLE_IMPLICIT_TOKEN"]));
        let seconds = text(&["HF_HUB_DOWNLOAD_TIMEOUT"]).and_then(|seconds| seconds.parse::<u32>().ok());
        Self {
            endpoint: text(&["HF_ENDPOINT"]).as_deref().unwrap_or(DEFAULT_ENDPOINT).trim_end_matches('/').into(),
            cache: path(&["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"]).unwrap_or_else(|| home.join("hub")),
            token,
            offline: is_true(&["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]),
            timeout: Duration::from_secs(seconds.filter(|&n| n > 0).unwrap_or(DEFAULT_TIMEOUT_SECONDS).into()),
        }
    }
}

/// Returns the trimmed value of the first of these environment variables that is set and isn't blank.
fn text(names: &[&str]) -> Option<String> {
    names.iter().filter_map(|name| Some(std::env::var(name).ok()?.trim().to_owned())).find(|value| !value.is_empty())
}

fn is_true(names: &[&str]) -> bool {
    text(names).is_some_and(|value| ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str()))
}

fn path(names: &[&str]) -> Option<PathBuf> {
    text(names).as_deref().map(expand)
}

/// Expands `~` to the home folder, and `$NAME` to that environment variable's value, in a path.
fn expand(path: &str) -> PathBuf {
    let home = || Some(std::env::home_dir()?.to_string_lossy().into_owned());
    shellexpand::full_with_context_no_errors(path, home, |name| std::env::var(name).ok()).into_owned().into()
}
