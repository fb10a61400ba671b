//! Parses the JSON in a model's reply, even if the JSON is cut off part-way, and finds the byte range of each JSON
//! field.

use std::ops::Range;

use serde::de::IgnoredAny;
use serde_json::Value;

const FENCE: &str = "```";

/// Returns the reply without the white space and any Markdown code fence around it.
fn unfenced(reply: &str) -> &str {
    let reply = reply.trim();
    match reply.strip_prefix(FENCE) {
        // If the reply was cut off, it may end with only one or two of the closing fence's three backticks.
        Some(inside) => inside.trim_start_matches(|c: char| c.is_ascii_alphabetic()).trim_end_matches('`').trim(),
        None => reply,
    }
}

/// Parses a reply that consists of one JSON object or array, optionally in a code fence. Returns `None` for anything
/// else, including JSON with words before or after it.
pub fn parse(reply: &str) -> Option<Value> {
    let source = unfenced(reply);
    if source.starts_with(['{', '[']) { serde_json::from_str(source).ok() } else { None }
}

/// Whether `start` is a JSON object or array, or the beginning of one, optionally in a code fence.
pub fn may_become_json(start: &str) -> bool {
    let source = unfenced(start);
    if FENCE.starts_with(source) {
        return true;
    }
    // `serde_json` reports a text that stops after a number's minus sign or decimal point as invalid, and not as
    // unfinished. The text is therefore also tried with a digit appended.
    let is_start =
        |source: &str| serde_json::from_str::<IgnoredAny>(source).map_or_else(|error| error.is_eof(), |_| true);
    source.starts_with(['{', '[']) && (is_start(source) || is_start(&format!("{source}0")))
}

/// Whether this incomplete JSON text stops inside a string literal.
pub fn ends_in_string(start: &str) -> bool {
    let (mut is_inside, mut is_escaped) = (false, false);
    for c in start.chars() {
        is_inside ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
    }
    is_inside
}

/// Returns the name and the JSON text of each entry in the object or array that `source` starts with, up to the first
/// entry that is incomplete. An array's entries are named by their indices.
fn entries(source: &str) -> Vec<(String, &str)> {
    let is_object = source.starts_with('{');
    let mut rest = source.strip_prefix(['{', '[']).unwrap_or_default();
    let mut next = || {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == ',' || c == ':');
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        stream.next()?.ok()?;
        let (value, after) = rest.split_at(stream.byte_offset());
        rest = after;
        // A number at the very end of the text counts as incomplete, because more digits may follow.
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

/// Returns the byte range of one value in a JSON reply. `path` lists the names of the nested fields that lead to that
/// value. Returns `None` if the value is missing or not yet written in full.
pub fn place_of(reply: &str, path: &[String]) -> Option<Range<usize>> {
    let mut source = unfenced(reply);
    for name in path {
        // If an object has two fields with the same name, the last one is used, as a JSON parser would do.
        source = entries(source).into_iter().rfind(|(other, _)| other == name)?.1;
    }
    let start = source.as_ptr().addr() - reply.as_ptr().addr();
    Some(start..start + source.len())
}
