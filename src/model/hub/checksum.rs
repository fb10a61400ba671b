//! Checks a downloaded file against its ETag from the hub. The ETag is a hash of the file: SHA-256 for a large file,
//! and git's SHA-1 for a small one.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256};

/// Returns whether the file's hash equals `etag`. Returns `None` if `etag` isn't a SHA-256 or SHA-1 hash, as happens on
/// some mirrors of the hub.
pub fn matches(path: &Path, etag: &str) -> io::Result<Option<bool>> {
    let file = File::open(path)?;
    let mut hash = match etag.len() {
        _ if !etag.bytes().all(|byte| byte.is_ascii_hexdigit()) => return Ok(None),
        64 => Context::new(&SHA256),
        40 => {
            let mut hash = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
            hash.update(format!("blob {}\0", file.metadata()?.len()).as_bytes());
            hash
        }
        _ => return Ok(None),
    };
    let mut reader = BufReader::with_capacity(1 << 20, file);
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hash.update(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    let hex: String = hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(Some(hex.eq_ignore_ascii_case(etag)))
}
