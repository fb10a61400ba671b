//! Compares answers by their meaning and not by their bytes. Numbers are compared numerically, JSON after parsing, and
//! text without regard to case or Unicode normalisation form.

use std::collections::BTreeMap;

use caseless::Caseless;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::json;

/// Whether `c` is white space, a quotation mark or a Markdown emphasis mark. Such characters are ignored when they
/// surround an answer.
pub fn is_wrapping(c: char) -> bool {
    c.is_whitespace() || "\"'“”‘’«»„「」*_`".contains(c)
}

/// Appends a normalised form of `c` to `folded`, for comparing texts. Letters are case-folded and decomposed, curly
/// quotes become straight, and each run of white space becomes one space.
pub fn push_folded(folded: &mut String, c: char) {
    match c {
        '’' | '‘' | 'ʼ' => folded.push('\''),
        '“' | '”' => folded.push('"'),
        _ if c.is_whitespace() && folded.ends_with(' ') => {}
        _ if c.is_whitespace() => folded.push(' '),
        _ if c.is_ascii() => folded.push(c.to_ascii_lowercase()),
        _ => folded.extend(c.nfd().default_case_fold().nfd()),
    }
}

pub fn folded(text: &str) -> String {
    let mut folded = String::new();
    for c in text.trim().chars() {
        push_folded(&mut folded, c);
    }
    // Combining accents may be typed in any order, so the whole text is normalised again to sort them.
    if folded.is_ascii() { folded } else { folded.nfd().collect() }
}

/// Returns the answer without the white space, quotes and emphasis marks around it, and without any final full stop,
/// comma or exclamation mark. An answer that consists only of such marks keeps them.
pub fn bare(answer: &str) -> &str {
    let bare = answer.trim_start_matches(is_wrapping).trim_end_matches(|c| is_wrapping(c) || ".,!。！".contains(c));
    if bare.is_empty() { answer.trim() } else { bare }
}

/// Returns the canonical spelling of a number, so that 1,200.50 becomes 1200.5, or `None` if the text isn't a number.
/// Every significant digit is kept, however many there are. Digits with a leading zero, as in a postcode, don't count
/// as a number.
pub fn number(text: &str) -> Option<String> {
    let digits = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let groups: Vec<&str> = whole.split(',').collect();
    let is_grouped_rightly =
        groups.len() == 1 || ((1..=3).contains(&groups[0].len()) && groups[1..].iter().all(|group| group.len() == 3));
    let whole = groups.concat();
    let has_leading_zero = whole.len() > 1 && whole.starts_with('0');
    if !is_grouped_rightly
        || has_leading_zero
        || !is_digits(&whole)
        || !is_digits(fraction)
        || whole.len() + fraction.len() == 0
    {
        return None;
    }
    let whole = if whole.is_empty() { "0" } else { &whole };
    let size = format!("{whole}.{}", fraction.trim_end_matches('0'));
    let size = size.strip_suffix('.').unwrap_or(&size);
    Some(if text.starts_with(['-', '−']) && size != "0" { format!("-{size}") } else { size.into() })
}

/// Whether `start` could be the beginning of a number, because it has only digits, signs, full stops and commas.
pub fn may_become_number(start: &str) -> bool {
    start.chars().all(|c| c.is_ascii_digit() || "+-−.,".contains(c))
}

/// Returns a canonical form of an answer, for comparing. Two answers have the same form exactly if they are the same
/// number, the same JSON, or the same text apart from case, spacing, and any quotes or punctuation around it.
pub fn key(answer: &str) -> String {
    match json::parse(answer) {
        Some(value) => key_of_json(&value),
        None => number(bare(answer)).unwrap_or_else(|| folded(bare(answer))),
    }
}

/// Returns a canonical form of a JSON value, for comparing. Types matter, so `"2"` differs from `2`, but the order of
/// an object's fields doesn't.
pub fn key_of_json(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{:?}", folded(text)),
        Value::Number(decimal) if decimal.is_f64() => (decimal.as_f64().unwrap_or_default() + 0.0).to_string(),
        Value::Array(entries) => format!("[{}]", entries.iter().map(key_of_json).collect::<Vec<_>>().join(",")),
        Value::Object(fields) => {
            format!("{:?}", fields.iter().map(|(name, value)| (name, key_of_json(value))).collect::<BTreeMap<_, _>>())
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

/// Converts a JSON value to the text of an answer. A string loses its quotes, and any other value is written as JSON.
pub fn text_of_json(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}
