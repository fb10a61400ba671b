//! Reads text files, whichever line ends and byte order mark an editor saved them with.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::format::count;
use super::inputs;

/// Reads a text file of at most `limit` bytes, and converts its line ends to `\n`. The path `-` means standard input.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    decode(read_bytes(path, limit)?).with_context(|| format!("can't read {}", path.display()))
}

pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || {
        let mut bytes = Vec::new();
        if path == Path::new("-") {
            // The shell may have redirected a file to standard input. Record that file as an input, so that neartie
            // won't overwrite it with any output.
            inputs::protect(Path::new("/dev/stdin"));
            std::io::stdin().lock().take(limit + 1).read_to_end(&mut bytes)?;
        } else {
            ensure!(!path.is_dir(), "it is a folder, not a file");
            inputs::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
        }
        ensure!(bytes.len() as u64 <= limit, "it is over the limit of {} MB", count(limit as usize / 1_000_000));
        Ok(bytes)
    };
    read().with_context(|| format!("can't read {}", path.display()))
}

pub fn decode(bytes: Vec<u8>) -> Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed && !text.contains('\0'), "it isn't Unicode text; save it as UTF-8");
    Ok(unix_line_ends(&text))
}

pub fn unix_line_ends(text: &str) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() }
}

/// Parses a path that the user typed inside the program. It expands `~/`, since no shell has done so, and removes the
/// quotes that a pasted or dragged-in path may have.
pub fn typed_path(text: &str) -> PathBuf {
    let text = text.trim();
    let path =
        Path::new(['"', '\''].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text));
    let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| path.into())
}

/// Lists the files in `folder` and its subfolders, down to `depth` levels, as paths relative to `folder`. Anything that
/// can't be read is left out.
pub fn below(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten().filter(|_| depth > 0) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            found.extend(below(&entry.path(), depth - 1).iter().map(|inner| name.join(inner)));
        } else {
            found.push(name);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typed_path_may_be_in_quotes_and_start_at_home() {
        assert_eq!(typed_path(r#" "C:\My class\work.json" "#), Path::new(r"C:\My class\work.json"));
        let in_home = format!("'~{}a b'", std::path::MAIN_SEPARATOR);
        assert_eq!(typed_path(&in_home), std::env::home_dir().unwrap().join("a b"));
        assert_eq!(typed_path("~it's"), Path::new("~it's"));
    }
}
