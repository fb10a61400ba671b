//! Parses the log-probabilities in a server's response into one entry for each position of the reply. It handles each
//! of the JSON layouts that servers use.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::token::{TokenId, byte_alphabet, sentencepiece_bytes};

/// A log-probability at or below this value is treated as missing. OpenAI and vLLM write -9999 for "no value", and
/// llama.cpp writes the lowest possible float.
const NO_VALUE: f64 = -9999.0;

/// The greatest number of consecutive tokens that are joined to rebuild characters whose UTF-8 bytes were split between
/// tokens. A character has at most four bytes, but one token may end a character and begin the next, so more than four
/// tokens may be needed.
const MOST_PARTS: usize = 16;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub id: Option<TokenId>,
    pub bytes: Vec<u8>,
    pub log_probability: Option<f64>,
}

/// What a server reported for one position of a reply: the token that it chose, and the likeliest tokens there.
#[derive(Clone)]
pub struct Entry {
    pub chosen: Candidate,
    /// The likeliest tokens at this position, in the order in which the server listed them.
    pub top: Vec<Candidate>,
}

/// Returns the elements of a JSON array, or an empty slice if the value isn't an array.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Looks up a field by its camelCase `name`, and then by the same name in snake_case. Gemini's API writes
/// `logProbability`, whereas its Python library writes `log_probability`.
pub fn field_of_gemini<'a>(value: &'a Value, name: &str) -> &'a Value {
    value.get(name).unwrap_or_else(|| {
        let with_underscores = |c: char| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() };
        &value[name.chars().map(with_underscores).collect::<String>()]
    })
}

/// Looks among the tokens that a server reported for one position (`entry`) for a log-probability above 0, and returns
/// that token with the value. Such a value is impossible, because it means a chance of over 100%. Up to 0.01 is
/// tolerated as a rounding error.
pub fn impossible_figure(entry: &Entry) -> Option<(&Candidate, f64)> {
    let mut figures = entry.top.iter().chain([&entry.chosen]).filter_map(|token| Some((token, token.log_probability?)));
    figures.find(|&(_, figure)| figure > 0.01)
}

/// Parses a response's log-probabilities into one entry for each position of the reply. The JSON may be a list of
/// objects, parallel lists of tokens and values, or the two lists of chosen and top tokens that Gemini's API uses. A
/// JSON null gives no entries.
pub fn read(logprobs: &Value) -> Result<Vec<Entry>> {
    if logprobs["tokens"].is_array() {
        return Ok(of_parallel_lists(logprobs));
    }
    let entry = |chosen: &Value, top: &Value| {
        let chosen = candidate(chosen).context("a log-probability has no token")?;
        Ok(Entry { chosen, top: list(top).iter().filter_map(candidate).collect() })
    };
    let (chosen, top) = (field_of_gemini(logprobs, "chosenCandidates"), field_of_gemini(logprobs, "topCandidates"));
    let gemini = list(chosen).iter().enumerate().map(|(index, chosen)| entry(chosen, &top[index]["candidates"]));
    let listed = [logprobs, &logprobs["content"], &logprobs["refusal"]].into_iter().flat_map(list);
    listed.map(|chosen| entry(chosen, &chosen["top_logprobs"])).chain(gemini).collect()
}

fn log_probability(value: &Value) -> Option<f64> {
    value.as_f64().filter(|&value| value > NO_VALUE)
}

fn candidate(value: &Value) -> Option<Candidate> {
    let bytes =
        value["bytes"].as_array().and_then(|all| all.iter().map(|byte| u8::try_from(byte.as_u64()?).ok()).collect());
    Some(Candidate {
        id: value["id"].as_u64().and_then(|id| id.try_into().ok()),
        bytes: bytes.or_else(|| value["token"].as_str().map(Vec::from))?,
        log_probability: log_probability(&value["logprob"])
            .or(log_probability(field_of_gemini(value, "logProbability"))),
    })
}

/// Parses the log-probabilities of OpenAI's completions format, which has the parallel lists `tokens`, `token_logprobs`
/// and `top_logprobs`. The last has a map from token text to log-probability for each position.
fn of_parallel_lists(logprobs: &Value) -> Vec<Entry> {
    let candidate =
        |text: &str, value: &Value| Candidate { id: None, bytes: text.into(), log_probability: log_probability(value) };
    let entry = |(index, token): (usize, &Value)| {
        let top = logprobs["top_logprobs"][index].as_object().into_iter().flatten();
        Entry {
            chosen: candidate(token.as_str().unwrap_or_default(), &logprobs["token_logprobs"][index]),
            top: top.map(|(text, value)| candidate(text, value)).collect(),
        }
    };
    list(&logprobs["tokens"]).iter().enumerate().map(entry).collect()
}

/// Restores the real bytes of tokens that contain only a part of a UTF-8 character. The SGLang server writes each byte
/// of such a token as one Latin-1 letter. Consecutive tokens are converted back if their bytes together spell
/// characters that occur in `text`, the reply's text.
fn restore_latin_1(entries: &mut [Entry], text: &str) {
    let as_bytes = |entry: &Entry| -> Option<Vec<u8>> {
        let bytes: Vec<u8> =
            str::from_utf8(&entry.chosen.bytes).ok()?.chars().map(|c| u8::try_from(c).ok()).collect::<Option<_>>()?;
        str::from_utf8(&bytes).is_err().then_some(bytes)
    };
    let mut first = 0;
    while first < entries.len() {
        let parts: Vec<Vec<u8>> = entries[first..].iter().map_while(as_bytes).take(MOST_PARTS).collect();
        let spells_text =
            |&count: &usize| String::from_utf8(parts[..count].concat()).is_ok_and(|whole| text.contains(&whole));
        let count = (2..=parts.len()).find(spells_text).unwrap_or(0);
        for (Entry { chosen, top }, bytes) in entries[first..].iter_mut().zip(&parts[..count]) {
            top.iter_mut().filter(|other| other.bytes == chosen.bytes).for_each(|own| own.bytes.clone_from(bytes));
            chosen.bytes.clone_from(bytes);
        }
        first += count.max(1);
    }
}

/// Converts the tokens that a server reported in `entries` to their real bytes. Some servers spell tokens as the
/// tokenizer's file does, such as `Ġword` or `▁word` for " word". That spelling is assumed if `Ġ`, `▁` or a similar
/// character occurs in the tokens but not in the reply's `text`, and no token contains a real space.
pub fn respell(entries: &mut [Entry], text: &str) {
    restore_latin_1(entries, text);
    let mut all: Vec<&mut Candidate> =
        entries.iter_mut().flat_map(|entry| entry.top.iter_mut().chain([&mut entry.chosen])).collect();
    let has = |mark: char| all.iter().any(|token| String::from_utf8_lossy(&token.bytes).contains(mark));
    let is_stand_in = |mark: char| has(mark) && !text.contains(mark) && !has(' ');
    let alphabet = (is_stand_in('Ġ') || is_stand_in('Ċ')).then(byte_alphabet);
    if alphabet.is_none() && !is_stand_in('▁') {
        return;
    }
    for token in &mut all {
        let spelling = String::from_utf8_lossy(&token.bytes).into_owned();
        token.bytes = match &alphabet {
            Some(alphabet) => {
                spelling.chars().map(|c| alphabet.get(&c).copied()).collect::<Option<_>>().unwrap_or(spelling.into())
            }
            None => sentencepiece_bytes(&spelling),
        };
    }
}
