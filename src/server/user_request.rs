//! Parses an API request as the user's own program would send it. The request comes from the `--messages` file, from a
//! log, or from an input file for a batch API such as OpenAI's.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Map, Value};

use crate::limits;
use crate::sampling::{Schema, Settings, Stage, check_stop, check_window};
use crate::text::{cells, fields};
use crate::token::{Chat, ChatMessage, Extras, secrets};

/// The request fields that control how the response is delivered, such as streaming and log-probabilities. They are
/// dropped from the user's request, because neartie sets them itself.
const DELIVERY: [&str; 6] = ["stream", "stream_options", "logprobs", "top_logprobs", "n_probs", "include"];
const LENGTHS: [&str; 5] = ["max_tokens", "max_completion_tokens", "max_output_tokens", "n_predict", "num_predict"];

#[derive(Clone, Debug, Default)]
pub struct UserRequest {
    pub messages: Vec<ChatMessage>,
    pub stages: Vec<(Stage, f64)>,
    pub stop: Vec<String>,
    /// How many of the most recent tokens the penalties count, from the request's `repeat_last_n`. It is `None` if the
    /// request doesn't set that.
    pub window: Option<usize>,
    pub seed: Option<u64>,
    pub length: Option<usize>,
    pub extras: Extras,
    /// The JSON schema that the request sets, for example in OpenAI's `response_format` field. That field also stays in
    /// `extras`, the fields that are sent on to a server.
    pub schema: Option<Arc<Schema>>,
    /// The names of the fields that were removed from the request because they may contain secrets, such as API keys,
    /// headers and addresses.
    pub withheld: Vec<String>,
}

impl UserRequest {
    /// Parses JSON that is either a list of chat messages, or a whole request with such a list under `messages`.
    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(serde::Deserialize)]
        struct WithMessages {
            messages: Vec<ChatMessage>,
        }
        let request = if text.trim_start().starts_with('{') {
            let WithMessages { messages } = fields::from_json(text)?;
            let mut fields: Map<String, Value> = fields::from_json(text)?;
            fields.shift_remove("messages");
            Self { messages, ..Self::of_fields(fields)? }
        } else {
            Self { messages: fields::from_json(text)?, ..Self::default() }
        };
        Chat::today(request.messages.clone()).check()?;
        Ok(request)
    }

    /// Builds a request without messages from `fields`, which are all of a JSON request's fields except its messages or
    /// prompt. Known sampling settings are parsed, and fields that may contain secrets are removed. The remaining
    /// fields go into `extras`, to be sent on to a server.
    pub fn of_fields(mut fields: Map<String, Value>) -> Result<Self> {
        // Move the fields of `extra_body` to the top level, as OpenAI's client libraries do when they send a request.
        if let Some(Value::Object(more)) = fields.get_mut("extra_body").map(Value::take) {
            fields.extend(more);
        }
        let mut request = Self { withheld: secrets::remove(&mut fields), ..Self::default() };
        let mut rest = request.take_settings(fields)?;
        // Ollama's requests have their sampling settings inside an `options` object, so read the settings from there
        // too.
        if let Some(Value::Object(options)) = rest.get_mut("options") {
            *options = request.take_settings(std::mem::take(options))?;
        }
        let extras = Extras::from(rest);
        let schema = extras.schema().map(Schema::new).transpose().map_err(|why| anyhow!(why))?;
        Ok(Self { extras, schema, ..request })
    }

    /// Stores in `self` each of `fields` that is a known setting, and returns the remaining fields. Fields that are
    /// null are dropped.
    fn take_settings(&mut self, fields: Map<String, Value>) -> Result<Map<String, Value>> {
        let mut rest = Map::new();
        for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
            if !self.take_setting(&name, &value).with_context(|| format!("its “{name}” is {value}"))? {
                rest.insert(name, value);
            }
        }
        Ok(rest)
    }

    /// Stores one field of a request in `self` if it is a known setting. Returns whether the field was recognised,
    /// which includes fields that are deliberately ignored.
    fn take_setting(&mut self, name: &str, value: &Value) -> Result<bool> {
        // Servers accept -1 to mean "off" for top-k, "random" for the seed, and "no limit" for a length.
        let is_unset = *value == -1;
        match name {
            _ if let Some(stage) = stage_named(name) => {
                let number = if is_unset && stage == Stage::TopK { Ok(0.0) } else { stage.parse(&value.to_string()) };
                self.stages.push((stage, number.map_err(|why| anyhow!(why))?));
            }
            _ if DELIVERY.contains(&name) => {}
            _ if is_unset && (name == "seed" || LENGTHS.contains(&name)) => {}
            _ if LENGTHS.contains(&name) => {
                let length =
                    value.as_u64().filter(|&length| length > 0).context("it takes a whole number from 1 up")?;
                self.length = Some(length.min(limits::TOKENS as u64) as usize);
            }
            "repeat_last_n" if is_unset => self.window = Some(limits::CONTEXT),
            // `repeat_last_n` is the number of recent tokens that the penalties count, in llama.cpp and Ollama. A value
            // of 0 turns the penalties off. That value isn't parsed as a setting here, so it is passed on to the server
            // unchanged.
            "repeat_last_n" if *value != 0 => {
                let tokens = check_window(value.as_f64().unwrap_or(f64::NAN)).map_err(|why| anyhow!(why))?;
                self.window = Some(tokens as usize);
            }
            "seed" => self.seed = Some(value.as_u64().context("it takes a whole number from 0 up")?),
            "stop" | "stop_sequences" => {
                let list = if value.is_string() { Value::Array(vec![value.clone()]) } else { value.clone() };
                let Ok(texts) = serde_json::from_value(list) else { bail!("it takes a text, or a list of them") };
                self.stop = check_stop(texts).map_err(|why| anyhow!(why))?.to_vec();
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Returns a note that tells the user which secret fields were removed from the request, because a server may have
    /// needed them. Returns `None` if no field was removed.
    pub fn note_on_secrets(&self) -> Option<String> {
        if self.withheld.is_empty() {
            return None;
        }
        const MOST_NAMES: usize = 20;
        let mut names: Vec<String> =
            self.withheld.iter().take(MOST_NAMES).map(|name| format!("“{}”", cells::head(name, 30))).collect();
        if self.withheld.len() > MOST_NAMES {
            names.push(format!("and {} more", self.withheld.len() - MOST_NAMES));
        }
        Some(format!(
            "left out of the request, and neither sent nor written: {}. A server's key comes from NEARTIE_API_KEY, and other headers from --header",
            names.join(", ")
        ))
    }

    /// Returns the JSON names of the sampling stages that this request sets, and `seed` if it sets the seed.
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        self.stages.iter().map(|(stage, _)| stage.definition().field).chain(self.seed.map(|_| "seed"))
    }

    /// Returns `settings` with the values that this request sets in place of their own. Settings that the request
    /// doesn't mention stay unchanged.
    pub fn over(&self, mut settings: Settings) -> Settings {
        self.stages.iter().for_each(|&(stage, value)| settings.sampling.set(stage, value));
        if !self.stop.is_empty() {
            settings.sampling.stop = self.stop[..].into();
        }
        settings.sampling.window = self.window.or(settings.sampling.window);
        settings.sampling.schema = self.schema.clone().or(settings.sampling.schema);
        Settings { seed: self.seed.unwrap_or(settings.seed), ..settings }
    }
}

fn stage_named(field: &str) -> Option<Stage> {
    match field {
        "repeat_penalty" => Some(Stage::Repetition),
        "typical_p" => Some(Stage::Typical),
        "dry_multiplier" => Some(Stage::Dry),
        "xtc_probability" => Some(Stage::Xtc),
        _ => Stage::numeric().find(|stage| stage.definition().field == field),
    }
}
