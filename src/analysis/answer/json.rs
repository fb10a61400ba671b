//! Finds JSON in a reply, which may be cut off, and the places of its fields in the text.

use std::ops::Range;

use serde::de::IgnoredAny;
use serde_json::Value;

const FENCE: &str = "```";

/// The reply without the spaces and any code fence around it.
fn unfenced(reply: &str) -> &str {
    let reply = reply.trim();
    match reply.strip_prefix(FENCE) {
        // A cut may have left only a part of the closing fence.
        Some(inside) => inside.trim_start_matches(|c: char| c.is_ascii_alphabetic()).trim_end_matches('`').trim(),
        None => reply,
    }
}

/// The object or list that the reply consists of. Any words before or after it make the reply no JSON.
pub fn parse(reply: &str) -> Option<Value> {
    let source = unfenced(reply);
    if source.starts_with(['{', '[']) { serde_json::from_str(source).ok() } else { None }
}

/// Whether a reply that starts like this is JSON, or can still become it.
pub fn may_become_json(start: &str) -> bool {
    let source = unfenced(start);
    if FENCE.starts_with(source) {
        return true;
    }
    // A number that stops at its sign or its point is called invalid and not unfinished, so it is tried with a digit too.
    let is_start =
        |source: &str| serde_json::from_str::<IgnoredAny>(source).map_or_else(|error| error.is_eof(), |_| true);
    source.starts_with(['{', '[']) && (is_start(source) || is_start(&format!("{source}0")))
}

/// Whether the end of this start of a JSON text lies within a string.
pub fn ends_in_string(start: &str) -> bool {
    let (mut is_inside, mut is_escaped) = (false, false);
    for c in start.chars() {
        is_inside ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
    }
    is_inside
}

/// The name and the source of each entry of the object or list that the text starts with, as far as they are written whole.
/// A list's entries are named by their numbers.
fn entries(source: &str) -> Vec<(String, &str)> {
    let is_object = source.starts_with('{');
    let mut rest = source.strip_prefix(['{', '[']).unwrap_or_default();
    let mut next = || {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',' || c == ':');
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        stream.next()?.ok()?;
        let (value, after) = rest.split_at(stream.byte_offset());
        rest = after;
        // More digits may follow a number at the very end.
        (!after.is_empty() || !value.ends_with(|c: char| c.is_ascii_digit())).then_some(value)
    };
    let mut found = Vec::new();
    loop {
        let name = if is_object {
            next().and_then(|name| serde_json::from_str(name).ok())
        } else {
            Some(found.len().to_string())
        };
        let Some(entry) = name.and_then(|name| Some((name, next()?))) else { return found };
        found.push(entry);
    }
}

/// The bytes of the reply that hold the value at this path, once that has been written whole.
pub fn place_of(reply: &str, path: &[String]) -> Option<Range<usize>> {
    let mut source = unfenced(reply);
    for name in path {
        // Of two fields with one name, a parser keeps the last.
        source = entries(source).into_iter().rfind(|(other, _)| other == name)?.1;
    }
    let start = source.as_ptr().addr() - reply.as_ptr().addr();
    Some(start..start + source.len())
}
