//! Asks a server for the log-probabilities of a reply that the user supplies. For plain text, this uses the `echo`
//! option of OpenAI's completions API, which makes a server return the prompt's tokens too. For a chat, it uses vLLM's
//! `prompt_logprobs` option.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::body::{extras, merge};
use super::entries::{self, Candidate, Entry, list, respell};
use super::identity::{Identity, Kind};
use super::request::Endpoint;
use super::shapes::{Choice, Ending};
use crate::token::{Chat, ReplyContent};

const WAY_OUT: &str = "give --model its GGUF file or its weights, in place of --server";
/// How many top tokens are requested for each position when a server scores a reply that the user supplies. Every
/// server that can do so, through the `echo` option of OpenAI's completions API, allows this many.
const ALTERNATIVES: usize = 5;

/// Builds the endpoint and the body of a request that makes the server score `reply`. If this kind of server is known
/// to be unable to do that, it fails with a message that names the server.
pub fn request(identity: &Identity, chat: Option<&Chat>, prompt: &str, reply: &str) -> Result<(Endpoint, Value)> {
    let name = match (identity.kind, chat) {
        (Kind::Vllm, _) | (Kind::Sglang | Kind::Other, None) => None,
        (Kind::LlamaCpp, _) => Some("llama.cpp"),
        (Kind::Ollama, _) => Some("Ollama"),
        (Kind::LmStudio, _) => Some("LM Studio"),
        (Kind::OpenAi, _) => Some("OpenAI's API"),
        (Kind::Sglang | Kind::Other, Some(_)) => Some("in a chat, this server"),
    };
    if let Some(name) = name {
        bail!("{name} scores only what it writes itself, so it can't score a given reply; {WAY_OUT}");
    }
    let shared = json!({ "model": identity.model, "stream": false, "max_tokens": 1, "temperature": 1 });
    let Some(chat) = chat else {
        let own = json!({ "prompt": format!("{prompt}{reply}"), "echo": true, "logprobs": ALTERNATIVES });
        return Ok((Endpoint::Completions, merge([shared, own])));
    };
    let own = json!({
        "messages": chat.clone().continued(reply).messages, "prompt_logprobs": ALTERNATIVES,
        "continue_final_message": true, "add_generation_prompt": false,
    });
    Ok((Endpoint::Chat, merge([extras(&chat.extras.of_prompt(), Endpoint::Chat, identity.kind)?, shared, own])))
}

/// Extracts the log-probabilities of the tokens of `reply` from the server's response, which covers the prompt as well.
/// Fails if the response's last tokens don't spell the reply.
pub fn choice(answer: &Value, reply: &str) -> Result<Choice> {
    let mut all = match &answer["prompt_logprobs"] {
        Value::Null => entries::read(&answer["choices"][0]["logprobs"])?,
        by_id => list(by_id).iter().filter_map(entry_by_id).collect(),
    };
    // With the `echo` option, a server returns the log-probabilities of the given text, and then those of the one new
    // token that it generated. Drop the entry for that new token.
    if answer["prompt_logprobs"].is_null() {
        all.pop();
    }
    ensure!(!all.is_empty(), "this server gave no scores for the given reply; {WAY_OUT}");
    respell(&mut all, reply);
    let mut text = Vec::new();
    let mut first = all.len();
    while text.len() < reply.len() && first > 0 {
        first -= 1;
        text.splice(..0, all[first].chosen.bytes.iter().copied());
    }
    let text = String::from_utf8(text).ok().filter(|text| text.ends_with(reply));
    let text = text.with_context(|| format!("the tokens that this server shows don't spell the reply; {WAY_OUT}"))?;
    let message = ReplyContent { text, ..ReplyContent::default() };
    Ok(Choice { message, entries: all.split_off(first), ending: Some(Ending::Length), ..Choice::default() })
}

/// Parses one position of vLLM's `prompt_logprobs`, which is a map keyed by token id. The map lists the token that is
/// actually in the text first, and then the top tokens.
fn entry_by_id(position: &Value) -> Option<Entry> {
    let candidate = |token: &Value| Candidate {
        id: None,
        bytes: token["decoded_token"].as_str().unwrap_or_default().into(),
        log_probability: token["logprob"].as_f64(),
    };
    let tokens = position.as_object()?;
    let is_top = |token: &&Value| token["rank"].as_u64().is_some_and(|rank| rank <= ALTERNATIVES as u64);
    Some(Entry {
        chosen: candidate(tokens.values().next()?),
        top: tokens.values().filter(is_top).map(candidate).collect(),
    })
}
