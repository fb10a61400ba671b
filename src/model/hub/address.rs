//! Validates model names for the hub, and extracts a model's name from a web address that a user pastes in its place.

const HOSTS: [&str; 3] = ["huggingface.co", "www.huggingface.co", "hf.co"];
/// The path segments that are followed by a git revision in the web address of a model on the hub, as `tree` is in
/// `OWNER/REPO/tree/main`.
const REVISION_PAGES: [&str; 6] = ["tree", "blob", "resolve", "raw", "commit", "commits"];

/// Whether `text` is safe to use both in a URL and as a relative path that stays inside its folder.
pub fn is_plain_path(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    text.split('/').all(|part| !part.is_empty() && !part.starts_with('.') && part.chars().all(is_plain))
}

/// Extracts the model's name, and its git revision if there is one, from the web address of a model. The address may be
/// on the hub, or on the mirror of the hub whose URL is `endpoint`. Returns `None` if `text` is no such address.
pub fn parse_address(text: &str, endpoint: &str) -> Option<(String, Option<String>)> {
    let without_scheme = |url: &str| url.split_once("://").map_or(url, |(_, rest)| rest).to_owned();
    let address = without_scheme(text.trim().split(['?', '#']).next()?);
    let endpoint = without_scheme(endpoint);
    let mut hosts = HOSTS.into_iter().chain([endpoint.as_str()]);
    let path = hosts.find_map(|host| address.strip_prefix(host)?.strip_prefix('/'));
    let path = path.or(text.starts_with("hf://").then_some(&address))?;

    let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    let (name, page) = match parts[..] {
        [] | ["datasets" | "spaces" | "collections", ..] => return None,
        // The oldest models on the hub have names without an owner, as in `gpt2/tree/main`, so the name is only the
        // first segment.
        [_, page, _, ..] if REVISION_PAGES.contains(&page) => parts.split_at(1),
        _ => parts.split_at(parts.len().min(2)),
    };
    let revision = match page {
        [page, revision, ..] if REVISION_PAGES.contains(page) => Some(revision.replace("%2F", "/")),
        _ => None,
    };
    // If the address points at a GGUF file, the file's path becomes a part of the model's name, after a colon.
    let file = page.get(2..).map(|path| path.join("/")).filter(|file| file.ends_with(".gguf"));
    let name = name.join("/").trim_end_matches(".git").to_owned();
    Some((file.map_or(name.clone(), |file| format!("{name}:{file}")), revision))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_page_of_a_model_names_it() {
        let cases = [
            ("https://huggingface.co/class/tiny", "class/tiny", None),
            (" huggingface.co/class/tiny/ ", "class/tiny", None),
            ("http://www.huggingface.co/class/tiny?library=transformers#use", "class/tiny", None),
            ("https://hf.co/class/tiny.git", "class/tiny", None),
            ("hf://class/tiny", "class/tiny", None),
            ("https://huggingface.co/class/tiny/discussions/3", "class/tiny", None),
            ("https://huggingface.co/class/tiny/tree/v2", "class/tiny", Some("v2")),
            ("https://huggingface.co/class/tiny/blob/refs%2Fpr%2F1/config.json", "class/tiny", Some("refs/pr/1")),
            ("https://hf.co/class/tiny/blob/main/tiny-Q8_0.gguf", "class/tiny:tiny-Q8_0.gguf", Some("main")),
            ("hf.co/class/tiny:Q8_0", "class/tiny:Q8_0", None),
            ("https://huggingface.co/gpt2", "gpt2", None),
            ("https://huggingface.co/gpt2/tree/main", "gpt2", Some("main")),
            ("https://mirror.example/hub/class/tiny", "class/tiny", None),
        ];
        for (address, name, revision) in cases {
            let parsed = parse_address(address, "https://mirror.example/hub");
            assert_eq!(parsed, Some((name.into(), revision.map(String::from))), "{address}");
        }
        for other in ["class/tiny", "https://example.org/a/b", "hf.co/datasets/a/b", "https://huggingface.co/"] {
            assert_eq!(parse_address(other, "https://huggingface.co"), None, "{other}");
        }
    }
}
