//! A given text in one model's tokens, for `explain` and `diff`.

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

/// Where a reply's tokens come from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    /// From its text. The model may have written that in other tokens.
    Afresh,
    /// They are those that were written.
    AsWritten,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    /// The prompt and the reply.
    pub ids: Arc<[TokenId]>,
    pub prompt_length: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript: Option<Arc<Transcript>>,
    pub split: Split,
    /// The field of its request that can force tokens, such as a schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub constraint: Option<String>,
    /// The most tokens that its request allows a reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length_limit: Option<usize>,
    /// Whether it is a server's reply to a request that set no temperature, so that the server's default held.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_temperature: bool,
    /// Says whose ids they are.
    pub vocabulary_hash: String,
    /// For each token of the reply, what a server or a log showed. Empty where a model scores it.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub seen: Arc<[Summary]>,
}

impl Passage {
    /// `text` has its reply, if there is one, and may be longer than the context.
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

    /// On a server the reply is held as words, until that has split it.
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

    /// With a server's tokens in the place of its reply.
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

    /// The whole text, for this source to score.
    pub fn text(&self, source: &Source) -> Prefix {
        self.before(self.ids.len(), source)
    }

    /// The text before this position.
    pub fn before(&self, position: usize, source: &Source) -> Prefix {
        Prefix {
            source: source.clone(),
            ids: self.ids[..position].into(),
            reply_length: position.saturating_sub(self.prompt_length),
            transcript: self.transcript.clone().filter(|transcript| transcript.length <= position),
        }
    }

    /// Of one from a file.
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

/// What was found along a passage, as it is saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings<T> {
    /// Stands for the models, arithmetic and settings that they hold for.
    pub under: String,
    pub places: Arc<[T]>,
}

impl<T: Clone> Findings<T> {
    /// Whether the later findings are of the same conditions as these, if there were any.
    pub fn go_on_in(earlier: Option<&Self>, later: Option<&Self>) -> bool {
        earlier.is_none_or(|earlier| later.is_some_and(|later| later.under == earlier.under))
    }

    /// Empty if they are of other conditions.
    pub fn under(saved: Option<&Self>, conditions: &str) -> Vec<T> {
        saved.filter(|saved| saved.under == conditions).map(|saved| saved.places.to_vec()).unwrap_or_default()
    }
}
