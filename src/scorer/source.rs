//! The types that say what is to be scored. A `ScorerId` names the model or the typed-in scores, a `Source` adds the
//! arithmetic, and a `Prefix` adds the text so far.

use std::sync::Arc;

use super::{Arithmetic, Capabilities, TieBreak, Typed, capabilities};
use crate::backend::ModelSpec;
use crate::sampling::random::Purpose;
use crate::sampling::{Context, Distribution, Sampling, Scores};
use crate::token::{ReplyContent, Spelling, TOKENS_A_WORD, TokenId, Transcript, Vocabulary};

/// Identifies where scores come from: a model, or a list of typed-in scores. Cached scores are looked up by this id.
#[derive(Clone, Debug, PartialEq)]
pub enum ScorerId {
    /// The scores come from a model: a local one, one on a server, or one whose replies were recorded in a log.
    Model(Arc<ModelSpec>),
    Typed(Arc<Typed>),
}

impl Default for ScorerId {
    fn default() -> Self {
        Self::of(&ModelSpec::default())
    }
}

impl ScorerId {
    pub fn of(spec: &ModelSpec) -> Self {
        Self::Model(Arc::new(spec.clone()))
    }

    /// Returns what this model or list of typed-in scores supports, as far as that is known without loading a model or
    /// contacting a server. This lets an unsupported command fail at once.
    pub fn capabilities(&self) -> Capabilities {
        match self {
            Self::Model(spec) => capabilities::of_model(spec),
            Self::Typed(_) => capabilities::TYPED,
        }
    }

    pub fn reads_text(&self) -> bool {
        self.capabilities().reads_text
    }

    /// Returns the model that must be loaded to get these scores, or `None` for typed-in scores.
    pub fn model(&self) -> Option<&ModelSpec> {
        match self {
            Self::Model(spec) => Some(spec),
            Self::Typed(_) => None,
        }
    }

    /// Returns the typed-in scores, so that they can be edited or saved. Returns `None` if the scores come from a
    /// model.
    pub fn typed_scores(&self) -> Option<&Arc<Typed>> {
        match self {
            Self::Model(_) => None,
            Self::Typed(typed) => Some(typed),
        }
    }

    /// Returns a name for use in a heading, such as `gpt2` or `typed-in scores`.
    pub fn name(&self) -> String {
        match self {
            Self::Model(spec) => spec.title(&spec.model),
            Self::Typed(_) => "typed-in scores".into(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    pub scorer: ScorerId,
    pub arithmetic: Arithmetic,
}

impl Source {
    pub fn under(&self, arithmetic: Arithmetic) -> Self {
        Self { scorer: self.scorer.clone(), arithmetic }
    }

    /// Returns the first token position that has scores. It is 1 for a model, which needs one token before it can
    /// predict the next, and 0 for typed-in scores.
    pub fn first_scored(&self) -> usize {
        usize::from(self.scorer.reads_text())
    }

    /// Returns the fingerprint: a short hash of the model (or the typed-in scores) and of the arithmetic's precision,
    /// split, load, noise and rule for ties.
    pub fn fingerprint(&self, model_hash: &str) -> String {
        let Arithmetic { precision, split, busy, noise, tie_break, .. } = self.arithmetic;
        let origin = match &self.scorer {
            ScorerId::Model(_) => model_hash.to_owned(),
            ScorerId::Typed(typed) => format!("{:?}", typed.list),
        };
        let all = format!("{origin} {} {split} {busy} {noise} {}", precision.identity(), tie_break as u8);
        format!("{:012x}", xxhash_rust::xxh3::xxh3_64(all.as_bytes()) >> 16)
    }
}

/// The tokens of a text so far, together with the model and arithmetic (`source`) that are to score its next token.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prefix {
    pub source: Source,
    pub ids: Arc<[TokenId]>,
    /// The number of tokens at the end of `ids` that came after the prompt. Some penalties count only those tokens.
    pub reply_length: usize,
    /// The chat that forms the prompt, or `None` if the prompt is plain text. A server is sent the chat's messages in
    /// place of the prompt's tokens.
    pub transcript: Option<Arc<Transcript>>,
}

impl Prefix {
    pub fn then(&self, more: &[TokenId]) -> Self {
        let ids = self.ids.iter().chain(more).copied().collect();
        Self { ids, reply_length: self.reply_length + more.len(), ..self.clone() }
    }

    /// Applies the stages of `sampling` to `scores`, the logits for the token after this text, and returns the
    /// resulting chances.
    pub fn distribution(&self, scores: Arc<Scores>, sampling: &Sampling, vocabulary: &Vocabulary) -> Distribution {
        let arithmetic = &self.source.arithmetic;
        let coin = match arithmetic.tie_break {
            TieBreak::First => 0.0,
            TieBreak::Coin => arithmetic.random(Purpose::Coin, self.ids.len()).uniform(),
        };
        let (reply_length, reply_start) = (self.reply_length, self.reply_start());
        Distribution::new(scores, &Context { sampling, ids: &self.ids, reply_length, reply_start, vocabulary, coin })
    }

    /// Returns the beginning of the reply that the prompt itself supplies, if the prompt is a chat that ends with an
    /// assistant's message. Otherwise it returns an empty string.
    pub fn reply_start(&self) -> &str {
        self.transcript.as_ref().and_then(|transcript| transcript.chat.reply_start()).unwrap_or_default()
    }

    /// Returns the bytes of the reply so far: any beginning of it that the prompt supplied, and then the generated
    /// tokens.
    pub fn reply_bytes(&self, vocabulary: &Vocabulary) -> Vec<u8> {
        [self.reply_start().as_bytes(), &vocabulary.joined(&self.ids[self.ids.len() - self.reply_length..])].concat()
    }

    /// Returns `scores` with the penalties and the bias from the settings `sampling` applied. `scores` are the logits
    /// for the token at `position` in this text.
    pub fn adjust(
        &self,
        position: usize,
        scores: &Arc<Scores>,
        sampling: &Sampling,
        vocabulary: &Vocabulary,
    ) -> Arc<Scores> {
        if !sampling.adjusts() {
            return scores.clone();
        }
        self.cut(position).distribution(scores.clone(), sampling, vocabulary).ranking().clone()
    }

    /// Decodes the tokens `more`, which follow this text, into a reply. The reply is cut off at the first of the
    /// strings that the settings `sampling` list as ending a reply. In a chat, the model's thinking is separated from
    /// the rest of the reply.
    pub fn message(&self, more: &[TokenId], sampling: &Sampling, vocabulary: &Vocabulary) -> ReplyContent {
        let before = vocabulary.text(&self.ids[self.ids.len().saturating_sub(TOKENS_A_WORD)..]);
        let mut reply = vocabulary.text(more);
        reply.truncate(sampling.find_stop(&reply).unwrap_or(reply.len()));
        if self.transcript.is_some() {
            ReplyContent::parse(&before, &reply)
        } else {
            ReplyContent { text: reply, ..ReplyContent::default() }
        }
    }

    /// Whether this text and `other` have the same tokens, model, arithmetic and chat messages, and so get the same
    /// scores for the next token.
    pub fn scores_like(&self, other: &Self) -> bool {
        self.ids == other.ids && self.source == other.source && self.transcript == other.transcript
    }

    pub fn cut(&self, length: usize) -> Self {
        let reply_length = self.reply_length.saturating_sub(self.ids.len() - length);
        Self { ids: self.ids[..length].into(), reply_length, ..self.clone() }
    }

    pub fn under(&self, arithmetic: Arithmetic) -> Self {
        Self { source: self.source.under(arithmetic), ..self.clone() }
    }

    /// Returns the text on one line, for display. In a chat, the tokens that the chat template added are replaced by
    /// the speakers' roles, such as "user".
    pub fn line(&self, spelling: &Spelling) -> String {
        spelling.line(&self.ids, self.transcript.as_deref())
    }
}
