//! The log-probabilities of an answer, position by position, in each shape that servers give them.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::token::{TokenId, byte_alphabet, sentencepiece_bytes};

/// OpenAI and vLLM write -9999 for "no value", and llama.cpp the lowest float.
const NO_VALUE: f64 = -9999.0;

/// A token may end one character and begin the next, so a run of parts can be longer than one character's four.
const MOST_PARTS: usize = 16;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub id: Option<TokenId>,
    pub bytes: Vec<u8>,
    pub log_probability: Option<f64>,
}

/// One position of a reply.
#[derive(Clone)]
pub struct Entry {
    pub chosen: Candidate,
    /// In the server's order.
    pub top: Vec<Candidate>,
}

/// Empty for anything else.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Gemini's API writes a name as `logProbability`, and its Python library as `log_probability`.
pub fn field_of_gemini<'a>(value: &'a Value, name: &str) -> &'a Value {
    value.get(name).unwrap_or_else(|| {
        let with_underscores = |c: char| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() };
        &value[name.chars().map(with_underscores).collect::<String>()]
    })
}

/// A token whose figure is no log-probability, as it stands for a chance of over 100%. Rounding may add a little.
pub fn impossible_figure(entry: &Entry) -> Option<(&Candidate, f64)> {
    let mut figures = entry.top.iter().chain([&entry.chosen]).filter_map(|token| Some((token, token.log_probability?)));
    figures.find(|&(_, figure)| figure > 0.01)
}

/// From a list, from parallel lists, or from Gemini's two lists. Null has none.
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

/// With a map from text to log-probability at each position.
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

/// SGLang writes a token that is only a part of a character with one Latin-1 letter for each byte. A run of such tokens
/// is known by the text, which has the character that they spell, and not those letters.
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

/// Some servers spell tokens as the tokenizer's file does, `Ġword` or `▁word`. Then no token has a real space.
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
