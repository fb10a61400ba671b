//! Parses and validates a student's request to the model. The result is an `Order`.

use std::sync::Arc;

use anyhow::Context;
use serde::Deserialize;
use serde_json::{Value, json};

use super::refusal::{Refusal, Served};
use crate::analysis::watch::{WordTokens, Words};
use crate::backend::ModelInfo;
use crate::exploration::ScreenId;
use crate::limits;
use crate::page::place::{self, Place, Watching};
use crate::sampling::{Settings, Stage};
use crate::scorer::{Arithmetic, Input, Prefix};
use crate::text::format::count;
use crate::text::mask::{Mask, Masker};
use crate::token::{Chat, Spelling, TokenId};

/// The model that answers the students' requests, and the options with which it runs. Those requests have access to
/// none of the teacher's other work.
#[derive(Clone)]
pub struct RoomModel {
    pub model: Arc<ModelInfo>,
    pub arithmetic: Arithmetic,
    pub mask: Mask,
    /// Whether a student's prompt is treated as a message to a chat model by default. A request can override this.
    pub is_chat: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    /// The request asks for the likeliest next tokens, in the format that `neartie next --json` prints.
    Next,
    /// The request asks for the scores from which the student's page builds its chart.
    Place,
    View(ScreenId),
}

/// The JSON body of a student's request. A request to the `next` route needs only the prompt and the sampling settings.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    prompt: String,
    chat: Option<bool>,
    temperature: Option<f64>,
    top_k: Option<f64>,
    top_p: Option<f64>,
    min_p: Option<f64>,
    /// The tokens that the student has drawn or picked after the prompt.
    #[serde(default)]
    reply: Vec<TokenId>,
    /// The rank of a token to append after `reply`. The student's page sends a rank when it doesn't know the token's
    /// id.
    take: Option<usize>,
    #[serde(default)]
    words: Words,
    #[serde(default)]
    seed: u64,
}

pub struct Order {
    pub wanted: Wanted,
    pub input: Input,
    pub text: Prefix,
    pub take: Option<usize>,
    pub settings: Settings,
    pub watching: Watching,
    /// Turns token ids into the strings that the student sees, starting from the beginning of the text. Obscene words
    /// that this student typed are not masked.
    pub spelling: Spelling,
}

impl Order {
    pub fn read(wanted: Wanted, body: &[u8], host: &RoomModel) -> Result<Self, Refusal> {
        let fields: Fields = serde_json::from_slice(body).map_err(Refusal::bad_request)?;
        let typed = || [&fields.prompt].into_iter().chain(fields.words.list());
        if typed().any(|text| text.chars().count() > limits::ROOM_TEXT_CHARACTERS) {
            return Err(Refusal::too_long(format!(
                "A text in the room may have {} characters.",
                count(limits::ROOM_TEXT_CHARACTERS)
            )));
        }
        let mut settings = Settings { seed: fields.seed, ..Settings::default() };
        for (stage, value) in [
            (Stage::Temperature, fields.temperature),
            (Stage::TopK, fields.top_k),
            (Stage::TopP, fields.top_p),
            (Stage::MinP, fields.min_p),
        ] {
            if let Some(value) = value {
                settings.sampling.set(stage, stage.check(value).map_err(Refusal::bad_request)?);
            }
        }
        let mut mask = Masker::from(host.mask);
        typed().for_each(|text| mask.spare(text));
        let model = &host.model;
        let is_chat = fields.chat.unwrap_or(host.is_chat);
        if is_chat {
            model.check_chat().map_err(Refusal::bad_request)?;
        }
        let input = if is_chat { Input::Chat(Chat::asking(&fields.prompt)) } else { Input::Text(fields.prompt) };
        let (prompt, _) = input
            .read(Some(model), host.arithmetic)
            .context("there is no model")
            .flatten()
            .map_err(Refusal::bad_request)?;
        let vocabulary = &model.tokenizer.vocabulary;
        if !fields.reply.iter().all(|&id| vocabulary.contains(id)) || fields.take == Some(0) {
            return Err(Refusal::bad_request("the model has no such token"));
        }
        let text = prompt.then(&fields.reply);
        if text.ids.len() > limits::ROOM_TOKENS {
            let (most, own) = (count(limits::ROOM_TOKENS), count(text.ids.len()));
            return Err(Refusal::too_long(format!(
                "A text in the room may have {most} tokens, and this one has {own}."
            )));
        }
        for word in fields.words.list() {
            WordTokens::after(&prompt, word, model).map_err(Refusal::bad_request)?;
        }
        let watching = Watching { words: fields.words, model: Some(model.clone()), token: None };
        Ok(Self {
            wanted,
            input,
            text,
            take: fields.take,
            settings,
            watching,
            spelling: Spelling::new(vocabulary.clone(), mask),
        })
    }
}

/// These methods build the response to a student's request.
impl Order {
    /// Builds the JSON from which the student's page renders the chart that follows this request's text. `best` lists
    /// the ids of the likeliest next tokens.
    pub fn answer(&self, place: Place, best: &[TokenId]) -> Value {
        let (before, reply) = self.text.ids.split_at(self.text.ids.len() - self.text.reply_length);
        let label = reply
            .split_last()
            .map(|(&last, earlier)| place::label(last, &self.spelling.after(&[before, earlier].concat())));
        json!({ "place": place, "reply": reply, "label": label, "best": best })
    }

    /// Returns the response at once if the model needn't be asked: either the text exceeds the model's context, or a
    /// chart was requested after an end-of-text token. Otherwise returns `None`.
    pub fn if_ended(&self, host: &RoomModel) -> Option<Served> {
        let is_stop =
            self.text.reply_length > 0 && self.text.ids.last().is_some_and(|&id| self.spelling.vocabulary.is_stop(id));
        let is_full = self.text.ids.len() > host.model.context;
        match self.wanted {
            Wanted::Place if is_stop || is_full => Some(Ok(self.answer(Place::ended(&self.text, &self.spelling), &[]))),
            _ if is_full => {
                Some(Err(Refusal::too_long(format!("The model reads at most {} tokens.", count(host.model.context)))))
            }
            _ => None,
        }
    }
}
