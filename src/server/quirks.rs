//! Workarounds for servers that refuse a field of a request. Each workaround is recognised from the server's error
//! message, and changes the request without changing what the model is asked to write.

use serde_json::Value;

use super::body::SHORTEST_RESPONSE;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quirk {
    /// The server wants the reply's length limit as `max_completion_tokens`, which is OpenAI's newer name for
    /// `max_tokens`.
    NewerLimitName,
    /// The server refuses a very low limit on the reply's length, such as one token, so the limit is raised to
    /// `SHORTEST_RESPONSE`, the lowest that OpenAI's Responses API accepts.
    NoShortReply,
    NoSeed,
    /// The server refuses the `temperature` field. The field is then left out if its value is 1, because 1 is the
    /// default.
    NoTemperature,
    /// The server refuses to give log-probabilities for a request that has `tools`, so such requests don't ask for
    /// them.
    NoFiguresWithTools,
}

impl Quirk {
    /// Returns the known workaround for a server that refused the request `body` with the error message `refusal`, or
    /// `None` if no workaround fits that message.
    pub fn behind(refusal: &str, body: &Value) -> Option<Self> {
        let words: Vec<&str> = refusal.split(|c: char| c != '_' && !c.is_alphanumeric()).collect();
        let is_named = |name: &str| words.contains(&name) && body.get(name).is_some();
        let is_short = |name: &str| body[name].as_u64().is_some_and(|length| length < SHORTEST_RESPONSE as u64);
        let names_limit = words.iter().any(|word| word.starts_with("max_") && word.ends_with("_tokens"));
        if body.get("max_tokens").is_some() && words.contains(&"max_completion_tokens") {
            Some(Self::NewerLimitName)
        } else if names_limit && (is_short("max_tokens") || is_short("max_completion_tokens")) {
            Some(Self::NoShortReply)
        } else if body.get("tools").is_some() && is_named("logprobs") {
            Some(Self::NoFiguresWithTools)
        } else if is_named("seed") {
            Some(Self::NoSeed)
        } else {
            (is_named("temperature") && body["temperature"] == 1.0).then_some(Self::NoTemperature)
        }
    }

    pub fn apply(self, body: &mut Value) {
        let Some(fields) = body.as_object_mut() else { return };
        match self {
            Self::NewerLimitName => {
                let limit = fields.shift_remove("max_tokens");
                fields.extend(limit.map(|limit| ("max_completion_tokens".into(), limit)));
            }
            Self::NoShortReply => {
                for (_, limit) in
                    fields.iter_mut().filter(|(name, _)| name.starts_with("max_") && name.ends_with("_tokens"))
                {
                    *limit = limit.as_u64().max(Some(SHORTEST_RESPONSE as u64)).into();
                }
            }
            Self::NoFiguresWithTools if fields.contains_key("tools") => {
                fields.retain(|name, _| name != "logprobs" && name != "top_logprobs")
            }
            Self::NoFiguresWithTools => {}
            Self::NoSeed => _ = fields.shift_remove("seed"),
            Self::NoTemperature => fields.retain(|name, value| name != "temperature" || *value != 1.0),
        }
    }
}
