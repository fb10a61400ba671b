//! Compares answers as values: numbers as numbers, JSON as parsed, and text whatever its case and its Unicode form.

use std::collections::BTreeMap;

use caseless::Caseless;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::json;

/// Spaces, quotes and Markdown's emphasis, which say nothing when they stand around an answer.
pub fn is_wrapping(c: char) -> bool {
    c.is_whitespace() || "\"'“”‘’«»„「」*_`".contains(c)
}

/// Appends the form of a character in which all its cases and spellings are equal.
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
    // Accents that are typed apart may come in either order.
    if folded.is_ascii() { folded } else { folded.nfd().collect() }
}

/// The answer without what stands around it, or a final full stop or comma. An answer that is nothing but such marks keeps them.
pub fn bare(answer: &str) -> &str {
    let bare = answer.trim_start_matches(is_wrapping).trim_end_matches(|c| is_wrapping(c) || ".,!。！".contains(c));
    if bare.is_empty() { answer.trim() } else { bare }
}

/// One spelling for all ways to write a number: 1,200.50 becomes 1200.5. The digits are kept exactly, however many
/// there are. Digits with a zero in front, such as a postcode's, are no number.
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

/// Whether more characters could make a number of this text.
pub fn may_become_number(start: &str) -> bool {
    start.chars().all(|c| c.is_ascii_digit() || "+-−.,".contains(c))
}

/// A text that is equal for two answers exactly if they are equal as values.
pub fn key(answer: &str) -> String {
    match json::parse(answer) {
        Some(value) => key_of_json(&value),
        None => number(bare(answer)).unwrap_or_else(|| folded(bare(answer))),
    }
}

/// The same for a JSON value. Types count here, so "2" isn't 2, and the order of an object's fields doesn't.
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

/// A JSON value as an answer: a string without its quotes, and anything else as it is written.
pub fn text_of_json(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}
