//! An answer's text and log-probabilities, found by the shape that arrives, not by the endpoint.

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::client::error_message;
use crate::token::TokenId;

/// OpenAI and vLLM write -9999 for "no value", and llama.cpp the lowest float.
const NO_VALUE: f64 = -9999.0;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub id: Option<TokenId>,
    pub bytes: Vec<u8>,
    pub log_probability: Option<f64>,
}

/// One position of a reply.
pub struct Entry {
    pub chosen: Candidate,
    /// In the server's order.
    pub top: Vec<Candidate>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// The model ended its reply.
    Stop,
    Length,
    /// The server cut it short, as Ollama does a long repetition, or a content filter.
    Cut,
}

#[derive(Default)]
pub struct Answer {
    pub text: String,
    /// There may be fewer than there are tokens.
    pub entries: Vec<Entry>,
    pub ending: Option<Ending>,
    pub fingerprint: Option<String>,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Answer {
    /// A whole answer, or one chunk of a stream.
    pub fn read(answer: &Value) -> Result<Self> {
        let choice = &answer["choices"][0];
        if let Some(failed) = [answer, choice].into_iter().find(|part| !part["error"].is_null()) {
            bail!("{}", error_message(failed).unwrap_or("it holds an error"));
        }
        let outputs = list(&answer["output"]).iter().filter(|item| item["type"] != "reasoning");
        let parts: Vec<&Value> = outputs.flat_map(|item| list(&item["content"])).collect();
        let logprobs = &choice["logprobs"];
        let entries = if logprobs["tokens"].is_array() {
            legacy_entries(logprobs)
        } else {
            let places = [&logprobs["content"], &answer["completion_probabilities"], &answer["logprobs"]];
            let places = places.into_iter().chain(parts.iter().map(|part| &part["logprobs"]));
            places.flat_map(list).map(entry).collect::<Option<_>>().context("a log-probability has no token")?
        };
        let texts = [&choice["message"]["content"], &choice["delta"]["content"], &choice["text"], &answer["content"]];
        let texts = texts.into_iter().chain([&answer["response"], &answer["message"]["content"]]);
        let text = match texts.filter_map(Value::as_str).next() {
            Some(text) => text.into(),
            None if choice.is_object() || answer["output"].is_array() => {
                parts.iter().filter_map(|part| part["text"].as_str()).collect()
            }
            None => bail!("{}", error_message(answer).unwrap_or("it holds no reply")),
        };
        let reasons = [&choice["finish_reason"], &answer["stop_type"], &answer["done_reason"]];
        let reasons = reasons.into_iter().chain([&answer["incomplete_details"]["reason"], &answer["status"]]);
        let ending = match reasons.filter_map(Value::as_str).next() {
            Some("stop" | "eos" | "word" | "completed") => Some(Ending::Stop),
            Some("length" | "limit" | "max_output_tokens") => Some(Ending::Length),
            Some(reason @ ("error" | "abort" | "failed")) => bail!("it ends with “{reason}”"),
            Some(_) => Some(Ending::Cut),
            None => (answer["done"] == false).then_some(Ending::Cut),
        };
        Ok(Self { text, entries, ending, fingerprint: answer["system_fingerprint"].as_str().map(Into::into) })
    }
}

fn log_probability(value: &Value) -> Option<f64> {
    value.as_f64().filter(|&value| value > NO_VALUE)
}

fn candidate(value: &Value) -> Option<Candidate> {
    let bytes =
        value["bytes"].as_array().and_then(|all| all.iter().map(|byte| byte.as_u64()?.try_into().ok()).collect());
    Some(Candidate {
        id: value["id"].as_u64().and_then(|id| id.try_into().ok()),
        bytes: bytes.or_else(|| value["token"].as_str().map(Vec::from))?,
        log_probability: log_probability(&value["logprob"]),
    })
}

fn entry(value: &Value) -> Option<Entry> {
    Some(Entry { chosen: candidate(value)?, top: list(&value["top_logprobs"]).iter().filter_map(candidate).collect() })
}

/// Parallel lists, with a map from text to log-probability at each position.
fn legacy_entries(logprobs: &Value) -> Vec<Entry> {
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
