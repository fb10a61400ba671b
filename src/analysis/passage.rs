//! A passage is an existing text, tokenised for one model, that the `explain` and `diff` commands score.

use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::given;
use crate::backend::ModelInfo;
use crate::limits;
use crate::sampling::{Scores, Summary};
use crate::scorer::{Prefix, Source};
use crate::server::Chosen;
use crate::text::format::count;
use crate::token::{TokenId, Transcript};

/// Says how an existing reply was split into tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    /// The reply was tokenised again from its text. The model may originally have written the same text with different
    /// tokens.
    Afresh,
    /// The reply has the very tokens that the model originally wrote.
    AsWritten,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    /// The tokens of the prompt, followed by those of the reply.
    pub ids: Arc<[TokenId]>,
    pub prompt_length: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript: Option<Arc<Transcript>>,
    pub split: Split,
    /// The name of a field in the API request behind this reply that could have forced the model to write certain
    /// tokens, such as the field for a schema. It is `None` if the request had no such field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraint: Option<String>,
    /// The token limit that the original request set for the reply, if it set one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length_limit: Option<usize>,
    /// Whether the reply came from a server whose request set no temperature, so that the server used its own default.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_temperature: bool,
    /// A hash of the vocabulary that the tokens in `ids` belong to.
    pub vocabulary_hash: String,
    /// For each token of the reply, the top tokens that a server or its log showed at that position. It is empty if a
    /// local model is to score the text.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub seen: Arc<[Summary]>,
}

impl Passage {
    /// Prepares `text` for scoring by the `explain` or `diff` command. `text` is a prompt followed by any reply, and
    /// may be longer than the model's context. Fails if it has more than `limits::PASSAGE_TOKENS` tokens.
    pub fn new(text: &Prefix, split: Split, model: &ModelInfo) -> Result<Self> {
        ensure!(
            text.ids.len() <= limits::PASSAGE_TOKENS,
            "the text has {} tokens, and the limit is {}; take a part of it",
            count(text.ids.len()),
            count(limits::PASSAGE_TOKENS)
        );
        Ok(Self {
            ids: text.ids.clone(),
            prompt_length: text.ids.len() - text.reply_length,
            transcript: text.transcript.clone(),
            split,
            constraint: text
                .transcript
                .as_ref()
                .and_then(|transcript| transcript.chat.extras.constraint())
                .map(Into::into),
            length_limit: None,
            lacks_temperature: false,
            vocabulary_hash: model.tokenizer.vocabulary.hash(),
            seen: Arc::default(),
        })
    }

    /// Tokenises `reply` and appends it to `prompt`, so that the `explain` command can score it. A server's tokenizer
    /// isn't available, so for a server the reply is split into words until the server returns its real tokens.
    pub fn of_reply(prompt: &Prefix, reply: &str, model: &ModelInfo) -> Result<Self> {
        ensure!(!reply.is_empty(), "the reply is empty, so there is nothing to explain");
        let ids = match model.tokenizer.vocabulary.learned() {
            Some(learned) => learned.learn_words(reply),
            None => given::tokens(reply, model)?,
        };
        Self::new(&Prefix { reply_length: 0, ..prompt.clone() }.then(&ids), Split::Afresh, model)
    }

    pub fn of_text(text: &str, model: &ModelInfo) -> Result<Self> {
        ensure!(!text.is_empty(), "the text is empty, so there is nothing to compare on");
        let ids = model.tokenizer.encode_any_length(text)?.ids.into();
        Self::new(&Prefix { ids, ..Prefix::default() }, Split::Afresh, model)
    }

    /// Returns this prompt and reply with the reply replaced by the `tokens` that a server reported, along with the
    /// scores that the server showed for them.
    pub fn with_seen_reply(self, tokens: &[Chosen]) -> Self {
        let seen = |token: &Chosen| {
            let alone =
                || Some(Scores::of_seen(vec![(token.id, token.log_probability?)])?.ending_in_outsider(true).summary());
            token.scores.as_deref().map(Scores::summary).or_else(alone).unwrap_or_default()
        };
        let prompt = self.ids[..self.prompt_length].iter().copied();
        Self {
            ids: prompt.chain(tokens.iter().map(|token| token.id)).collect(),
            seen: tokens.iter().map(seen).collect(),
            ..self
        }
    }

    pub fn reply(&self) -> &[TokenId] {
        &self.ids[self.prompt_length..]
    }

    /// Returns the prompt and the whole reply, ready to be scored by the model and arithmetic in `source`.
    pub fn text(&self, source: &Source) -> Prefix {
        self.before(self.ids.len(), source)
    }

    /// Returns the tokens before `position`, ready to be scored by the model and arithmetic in `source`.
    pub fn before(&self, position: usize, source: &Source) -> Prefix {
        Prefix {
            source: source.clone(),
            ids: self.ids[..position].into(),
            reply_length: position.saturating_sub(self.prompt_length),
            transcript: self.transcript.clone().filter(|transcript| transcript.length <= position),
        }
    }

    /// Checks a tokenised prompt and reply that were read from a saved file. Fails if their lengths are inconsistent,
    /// or if they have more than `limits::PASSAGE_TOKENS` tokens.
    pub fn check(&self) -> Result<()> {
        let fits = (1..=self.ids.len()).contains(&self.prompt_length) && self.ids.len() <= limits::PASSAGE_TOKENS;
        let has_chat = self.transcript.as_ref().is_none_or(|transcript| transcript.length == self.prompt_length);
        ensure!(
            fits && has_chat && [0, self.reply().len()].contains(&self.seen.len()),
            "the lengths of a given text don't agree"
        );
        Ok(())
    }
}

/// The saved results of `explain` or `diff`, with one entry in `places` for each position of the text that has been
/// scored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings<T> {
    /// A string that identifies the models, arithmetic and settings under which the results were computed.
    pub under: String,
    pub places: Arc<[T]>,
}

impl<T: Clone> Findings<T> {
    /// Whether the `later` results continue the `earlier` ones. That is so if both were computed with the same models,
    /// arithmetic and settings, or if there are no earlier results.
    pub fn go_on_in(earlier: Option<&Self>, later: Option<&Self>) -> bool {
        earlier.is_none_or(|earlier| later.is_some_and(|later| later.under == earlier.under))
    }

    /// Returns the `saved` results if they were computed under `conditions`, which identifies the models, arithmetic
    /// and settings. Otherwise returns an empty list.
    pub fn under(saved: Option<&Self>, conditions: &str) -> Vec<T> {
        saved.filter(|saved| saved.under == conditions).map(|saved| saved.places.to_vec()).unwrap_or_default()
    }
}
