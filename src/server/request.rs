//! A request's body for each endpoint. Every sampler value is sent, as each server has defaults of its own.

use serde_json::{Value, json};

use super::identity::{Identity, Kind};
use crate::limits;
use crate::sampling::random::random_seed;
use crate::sampling::stages::{dry, xtc};
use crate::sampling::{Sampling, Stage};
use crate::token::{ChatMessage, TokenId};

/// The Responses API takes no shorter reply.
const SHORTEST_RESPONSE: usize = 16;

/// What to ask of a server.
#[derive(Clone, Debug, PartialEq)]
pub struct ReplyRequest {
    /// `None` for plain text.
    pub messages: Option<Vec<ChatMessage>>,
    /// The plain text, or the reply so far.
    pub ids: Vec<TokenId>,
    pub sampling: Sampling,
    pub seed: u64,
    pub length: usize,
    /// Whether to bypass the server's prompt cache, where it allows that.
    pub is_isolated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Endpoint {
    LlamaCpp,
    OllamaGenerate,
    OllamaChat,
    Completions,
    Chat,
    Responses,
}

impl Endpoint {
    pub fn path(self, identity: &Identity) -> String {
        match self {
            Self::LlamaCpp => "/completion".into(),
            Self::OllamaGenerate => "/api/generate".into(),
            Self::OllamaChat => "/api/chat".into(),
            Self::Completions => format!("{}/completions", identity.base),
            Self::Chat => format!("{}/chat/completions", identity.base),
            Self::Responses => format!("{}/responses", identity.base),
        }
    }

    /// The flag of a setting that this endpoint has no field for.
    pub fn lacks(self, kind: Kind, sampling: &Sampling) -> Option<&'static str> {
        let is_ggml = matches!(kind, Kind::LlamaCpp | Kind::Ollama);
        let takes = |stage: Stage| match stage {
            Stage::Temperature | Stage::TopP => true,
            Stage::Presence | Stage::Frequency => self != Self::Responses,
            Stage::TopK | Stage::MinP | Stage::Repetition => is_ggml || kind == Kind::Vllm,
            Stage::Typical | Stage::Dry | Stage::TopNSigma | Stage::Xtc | Stage::Bias => kind == Kind::LlamaCpp,
        };
        let window = (sampling.window.is_some() && sampling.adjusts() && !is_ggml).then_some("penalty-window");
        sampling.active().find(|&stage| !takes(stage)).map(Stage::name).or(window)
    }

    /// `prompt` is a text, or messages. `top` alternatives are asked for at each position.
    pub fn body(self, identity: &Identity, ask: &ReplyRequest, prompt: Value, top: usize) -> Value {
        let sampling = &ask.sampling;
        // The range that all servers take, and none reads as "random".
        let seed = ask.seed % (1 << 31);
        let basic = json!({ "temperature": sampling.temperature(), "top_p": sampling.get(Stage::TopP) });
        let more = json!({
            "top_k": (sampling.get(Stage::TopK) as u64).min(i32::MAX as u64),
            "min_p": sampling.get(Stage::MinP),
            "presence_penalty": sampling.get(Stage::Presence),
            "frequency_penalty": sampling.get(Stage::Frequency),
        });
        let ggml = json!({
            "repeat_penalty": sampling.get(Stage::Repetition),
            "repeat_last_n": sampling.window.unwrap_or(limits::CONTEXT),
        });
        let continues = prompt.as_array().and_then(|all| all.last()).is_some_and(|last| last["role"] == "assistant");
        let mut parts = vec![json!({ "model": identity.model, "stream": false })];
        match self {
            Self::LlamaCpp => {
                let own = json!({
                    "prompt": prompt, "n_predict": ask.length, "n_probs": top, "return_tokens": true, "seed": seed,
                    "mirostat": 0, "dynatemp_range": 0, "cache_prompt": !ask.is_isolated,
                });
                parts.extend([own, basic, more, ggml, llama_cpp_stages(sampling)]);
            }
            Self::OllamaGenerate | Self::OllamaChat => {
                let options = merge([basic, more, ggml, json!({ "seed": seed, "num_predict": ask.length })]);
                let is_chat = self == Self::OllamaChat;
                parts.push(if is_chat {
                    json!({ "messages": prompt })
                } else {
                    json!({ "prompt": prompt, "raw": true })
                });
                parts.push(json!({ "logprobs": true, "top_logprobs": top, "options": options }));
            }
            Self::Completions | Self::Chat => {
                let is_chat = self == Self::Chat;
                let input = if is_chat { "messages" } else { "prompt" };
                let limit =
                    if is_chat && identity.kind == Kind::OpenAi { "max_completion_tokens" } else { "max_tokens" };
                parts.extend([json!({ input: prompt, limit: ask.length, "seed": seed }), basic]);
                if top > 0 {
                    parts.push(if is_chat {
                        json!({ "logprobs": true, "top_logprobs": top })
                    } else {
                        json!({ "logprobs": top })
                    });
                }
                // Some hosted models refuse these even at 0.
                let penalties = [Stage::Presence, Stage::Frequency].into_iter().filter(|&stage| sampling.is_on(stage));
                parts.extend(penalties.map(|stage| json!({ stage.definition().field: sampling.get(stage) })));
                if identity.kind == Kind::Vllm {
                    parts.extend([more, json!({ "repetition_penalty": sampling.get(Stage::Repetition) })]);
                    parts.extend(
                        ask.is_isolated
                            .then(|| json!({ "cache_salt": format!("{}-{}", random_seed(), jiff::Timestamp::now()) })),
                    );
                    parts.extend(
                        continues.then(|| json!({ "continue_final_message": true, "add_generation_prompt": false })),
                    );
                }
            }
            Self::Responses => {
                let own = json!({
                    "input": prompt, "max_output_tokens": ask.length.max(SHORTEST_RESPONSE), "top_logprobs": top,
                    "include": ["message.output_text.logprobs"], "store": false,
                });
                parts.extend([own, basic]);
            }
        }
        merge(parts)
    }
}

/// Their order, and the values that only llama.cpp takes.
fn llama_cpp_stages(sampling: &Sampling) -> Value {
    let name = |stage: Stage| match stage {
        Stage::Repetition | Stage::Presence | Stage::Frequency => "penalties",
        Stage::Typical => "typ_p",
        _ => stage.definition().field,
    };
    let mut samplers = Vec::new();
    for stage in sampling.order.stages() {
        let is_wanted = stage != Stage::Bias && (stage.is_basic() || sampling.is_on(stage));
        if is_wanted && !samplers.contains(&name(stage)) {
            samplers.push(name(stage));
        }
    }
    json!({
        "samplers": samplers,
        "dry_multiplier": sampling.get(Stage::Dry),
        "dry_base": dry::BASE,
        "dry_allowed_length": dry::ALLOWED_LENGTH,
        "dry_penalty_last_n": sampling.window.unwrap_or(dry::WINDOW),
        "typical_p": sampling.get(Stage::Typical),
        "top_n_sigma": sampling.get(Stage::TopNSigma),
        "xtc_probability": sampling.get(Stage::Xtc),
        "xtc_threshold": xtc::THRESHOLD,
    })
}

fn merge(objects: impl IntoIterator<Item = Value>) -> Value {
    let fields =
        objects.into_iter().filter_map(|object| if let Value::Object(fields) = object { Some(fields) } else { None });
    Value::Object(fields.flatten().collect())
}
