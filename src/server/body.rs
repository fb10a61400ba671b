//! Builds the JSON body of a request for each kind of endpoint. The `audit` and `repeat` commands examine the reply
//! that the user's own program would get, so they send only the settings that the user has given. In every other
//! command, the reply must match the settings that neartie shows, so a server that has defaults of its own gets a value
//! for every sampler. A commercial API such as OpenAI's may refuse a sampler even at the value that turns it off, so
//! such an API gets only the samplers that are on.

use anyhow::{Result, bail};
use serde_json::{Map, Value, json};

use super::identity::{Identity, Kind};
use super::request::{Condition, Endpoint, ReplyRequest};
use crate::limits;
use crate::sampling::random::random_seed;
use crate::sampling::stages::{dry, xtc};
use crate::sampling::{Sampling, Stage};
use crate::token::Extras;

/// The lowest limit on a reply's length, in tokens, that OpenAI's Responses API accepts. Some chat models have the same
/// minimum.
pub const SHORTEST_RESPONSE: usize = 16;

/// Builds the JSON body with which `request` is sent to `endpoint`. `prompt` is either a text or a list of chat
/// messages. `top` is the number of top tokens whose log-probabilities are requested at each position.
pub fn body(
    endpoint: Endpoint,
    identity: &Identity,
    request: &ReplyRequest,
    prompt: Value,
    top: usize,
) -> Result<Value> {
    let kind = identity.kind;
    let length = request.length;
    let continues = prompt.as_array().and_then(|all| all.last()).is_some_and(|last| last["role"] == "assistant");
    let mut parts = vec![json!({ "model": identity.model, "stream": false })];
    let samplers = samplers(endpoint, kind, request);
    let chat_figures = if top > 0 { json!({ "logprobs": true, "top_logprobs": top }) } else { Value::Null };
    let mut extras = request.chat.as_ref().map_or(Ok(Value::Null), |chat| extras(&chat.extras, endpoint, kind))?;
    match endpoint {
        Endpoint::LlamaCpp => {
            extras = Value::Null;
            parts.extend([json!({ "prompt": prompt, "n_predict": length, "n_probs": top }), samplers]);
        }
        Endpoint::OllamaGenerate | Endpoint::OllamaChat => {
            let own_options = extras.as_object_mut().and_then(|extras| extras.shift_remove("options"));
            let options = merge([own_options.unwrap_or_default(), samplers, json!({ "num_predict": length })]);
            let is_chat = endpoint == Endpoint::OllamaChat;
            parts.push(if is_chat { json!({ "messages": prompt }) } else { json!({ "prompt": prompt, "raw": true }) });
            // Without `"truncate": false`, Ollama silently shortens a prompt that is too long for the context.
            parts.extend([chat_figures, json!({ "options": options, "truncate": false })]);
            // `"shift": false` stops Ollama from dropping old tokens when the context is full. It is sent only to
            // Ollama versions before 0.30. A newer Ollama would reload the model to apply this option whenever another
            // client had used the model since neartie's last request.
            parts.extend((!identity.is_newer_ollama()).then(|| json!({ "shift": false })));
        }
        Endpoint::Completions => {
            parts.extend([json!({ "prompt": prompt, "max_tokens": length }), samplers]);
            parts.extend((top > 0).then(|| json!({ "logprobs": top })));
        }
        Endpoint::Chat => {
            let limit = if kind == Kind::OpenAi { "max_completion_tokens" } else { "max_tokens" };
            parts.extend([json!({ "messages": prompt, limit: length }), samplers, chat_figures]);
            parts.extend(continues.then(|| json!({ "continue_final_message": true, "add_generation_prompt": false })));
        }
        Endpoint::Responses => {
            let own = json!({
                "input": prompt, "max_output_tokens": length.max(SHORTEST_RESPONSE), "store": false,
            });
            parts
                .extend((top > 0).then(|| json!({ "top_logprobs": top, "include": ["message.output_text.logprobs"] })));
            parts.extend([own, samplers]);
        }
    }
    let is_cold = request.repeat.map(Condition::of_repeat) == Some(Condition::Cold);
    let cache = match kind {
        Kind::LlamaCpp if is_cold => json!({ "cache_prompt": false }),
        Kind::Vllm if is_cold => json!({ "cache_salt": format!("{}-{}", random_seed(), jiff::Timestamp::now()) }),
        _ => Value::Null,
    };
    Ok(merge(parts.into_iter().chain([extras, cache])))
}

/// Returns the JSON names of the sampling settings that the request doesn't send, and that this server may turn on by
/// its own defaults.
pub fn left_to_server(endpoint: Endpoint, kind: Kind, sampling: &Sampling) -> Vec<&'static str> {
    let may_be_on = [Stage::TopK, Stage::TopP, Stage::MinP, Stage::Repetition];
    let rarely_on = [Stage::Presence, Stage::Frequency].into_iter().filter(|_| sampling.given.is_some());
    let is_unsent = |stage: &Stage| !is_sent(endpoint, kind, sampling, *stage) && kind != Kind::OpenAi;
    let stages = may_be_on.into_iter().chain(rarely_on).filter(is_unsent).map(|stage| stage.definition().field);
    let has_own_window = sampling.has_penalty_or_bias() && has_window(kind) && window(sampling).is_none();
    stages.chain(has_own_window.then_some("penalty_window")).collect()
}

fn has_window(kind: Kind) -> bool {
    matches!(kind, Kind::LlamaCpp | Kind::Ollama)
}

/// Returns how many of the last tokens the server's penalties should count. Returns `None` if no value is to be sent,
/// so that the server uses its own default.
fn window(sampling: &Sampling) -> Option<usize> {
    sampling.window.or(sampling.given.is_none().then_some(limits::CONTEXT))
}

fn is_sent(endpoint: Endpoint, kind: Kind, sampling: &Sampling, stage: Stage) -> bool {
    let takes_neutral_values = matches!(kind, Kind::LlamaCpp | Kind::Ollama | Kind::Vllm | Kind::Sglang);
    let is_wanted =
        if sampling.given.is_some() { sampling.is_given(stage.definition().field) } else { takes_neutral_values };
    endpoint.takes(kind, stage) && (sampling.is_on(stage) || is_wanted || stage == Stage::Temperature)
}

fn samplers(endpoint: Endpoint, kind: Kind, request: &ReplyRequest) -> Value {
    let sampling = &request.sampling;
    let mut fields = Map::new();
    for stage in Stage::numeric().filter(|&stage| is_sent(endpoint, kind, sampling, stage)) {
        let value = sampling.get(stage);
        let (name, value) = match stage {
            Stage::TopK if value == 0.0 && kind == Kind::Sglang => ("top_k", json!(-1)),
            Stage::TopK => ("top_k", json!((value as u64).min(i32::MAX as u64))),
            Stage::Repetition if !matches!(kind, Kind::Vllm | Kind::Sglang) => ("repeat_penalty", json!(value)),
            Stage::Typical => ("typical_p", json!(value)),
            Stage::Dry => ("dry_multiplier", json!(value)),
            Stage::Xtc => ("xtc_probability", json!(value)),
            _ => (stage.definition().field, json!(value)),
        };
        fields.insert(name.into(), value);
    }
    let mut parts = vec![Value::Object(fields)];
    // The seed is sent modulo 2^31. Every server accepts seeds in that range, and no server takes one of them to mean
    // "choose a random seed".
    let sends_seed = endpoint != Endpoint::Responses && !sampling.leaves_to_server("seed");
    parts.extend(sends_seed.then(|| json!({ "seed": request.seed % (1 << 31) })));
    parts.extend((!sampling.stop.is_empty()).then(|| json!({ "stop": sampling.stop })));
    parts.extend(window(sampling).filter(|_| has_window(kind)).map(|tokens| json!({ "repeat_last_n": tokens })));
    parts.extend((kind == Kind::LlamaCpp).then(|| llama_cpp_stages(sampling)));
    merge(parts)
}

/// Returns the request fields that only llama.cpp takes: the order of the samplers, and fixed values for its extra
/// sampler options, so that it samples as neartie does.
fn llama_cpp_stages(sampling: &Sampling) -> Value {
    let name = |stage: Stage| match stage {
        Stage::Repetition | Stage::Presence | Stage::Frequency => "penalties",
        Stage::Typical => "typ_p",
        _ => stage.definition().field,
    };
    if sampling.leaves_to_server("order") {
        return Value::Null;
    }
    let mut samplers = Vec::new();
    for stage in sampling.order.stages() {
        let may_be_on = stage.is_basic() || sampling.is_on(stage) || sampling.given.is_some();
        let is_wanted = may_be_on && !matches!(stage, Stage::Bias | Stage::Schema);
        if is_wanted && !samplers.contains(&name(stage)) {
            samplers.push(name(stage));
        }
    }
    if sampling.given.is_some() {
        return json!({ "samplers": samplers });
    }
    json!({
        "samplers": samplers,
        "mirostat": 0,
        "dynatemp_range": 0,
        "dry_base": dry::BASE,
        "dry_allowed_length": dry::ALLOWED_LENGTH,
        "dry_penalty_last_n": sampling.window.unwrap_or(dry::WINDOW),
        "xtc_threshold": xtc::THRESHOLD,
    })
}

/// Returns the fields of the user's own request that aren't messages or sampling settings, such as `tools`, to be added
/// to the body. They are passed on unchanged, except that `think`, which turns a model's thinking on or off, is
/// translated into the field that this server uses for that. For Ollama's chat endpoint, `for_ollama` translates all
/// the fields.
pub fn extras(extras: &Extras, endpoint: Endpoint, kind: Kind) -> Result<Value> {
    if endpoint == Endpoint::OllamaChat {
        return for_ollama(extras);
    }
    let mut fields: Value = extras.fields().map(|(name, value)| (name.clone(), value.clone())).collect();
    match extras.think() {
        None => {}
        Some(_) if matches!(kind, Kind::LlamaCpp | Kind::Vllm | Kind::Sglang) => {
            fields["chat_template_kwargs"] = extras.template_variables().into();
        }
        Some(think) => {
            let effort = think.as_bool().map_or(think.clone(), |is_on| json!(if is_on { "medium" } else { "none" }));
            let place = if endpoint == Endpoint::Responses {
                &mut fields["reasoning"]["effort"]
            } else {
                &mut fields["reasoning_effort"]
            };
            *place = effort;
        }
    }
    Ok(fields)
}

/// Translates the fields of the user's request that aren't messages or sampling settings, such as `tools`, for Ollama's
/// native chat endpoint. That endpoint is used because no other can be told not to truncate the prompt. The endpoint
/// silently ignores unknown fields, so this function fails on a field that it can't translate.
fn for_ollama(extras: &Extras) -> Result<Value> {
    let mut fields = json!({});
    for (name, value) in extras.acting() {
        let only_switch = value.get("enable_thinking").filter(|_| value.as_object().is_some_and(|all| all.len() == 1));
        match name.as_str() {
            "tools" | "format" | "options" => fields[name] = value.clone(),
            "response_format" if value["type"] == "json_object" && value.get("schema").is_none() => {
                fields["format"] = "json".into()
            }
            "response_format" | "json_schema" | "guided_json" if let Some(schema) = extras.schema() => {
                fields["format"] = schema
            }
            "reasoning_effort" => fields["think"] = if value == "none" { false.into() } else { value.clone() },
            "chat_template_kwargs" if let Some(switch) = only_switch => fields["think"] = switch.clone(),
            _ => bail!("Ollama has no place for the request's “{name}”; take it out"),
        }
    }
    if let Some(think) = extras.think() {
        fields["think"] = think.clone();
    }
    Ok(fields)
}

/// Merges JSON objects into one. If two objects have the same key, the later value wins. Values that aren't objects,
/// such as null, are ignored.
pub fn merge(objects: impl IntoIterator<Item = Value>) -> Value {
    let fields =
        objects.into_iter().filter_map(|object| if let Value::Object(fields) = object { Some(fields) } else { None });
    Value::Object(fields.flatten().collect())
}
