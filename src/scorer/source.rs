//! Which scorer, under which arithmetic, and after which text.

use std::sync::Arc;

use super::{Arithmetic, Capabilities, TieBreak, Typed, capabilities};
use crate::backend::ModelSpec;
use crate::sampling::random::Purpose;
use crate::sampling::{Context, Distribution, Sampling, Scores};
use crate::token::{ReplyContent, Spelling, TOKENS_A_WORD, TokenId, Transcript, Vocabulary};

/// Names a scorer. Cached scores are keyed by it.
#[derive(Clone, Debug, PartialEq)]
pub enum ScorerId {
    /// A model that the program loads, that runs on a server, or that a log tells of.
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

    /// Gives the capabilities that are known before anything is loaded, so that a wrong call fails at once.
    pub fn capabilities(&self) -> Capabilities {
        match self {
            Self::Model(spec) => capabilities::of_model(spec),
            Self::Typed(_) => capabilities::TYPED,
        }
    }

    pub fn reads_text(&self) -> bool {
        self.capabilities().reads_text
    }

    /// Gives the model that must be loaded for this scorer.
    pub fn model(&self) -> Option<&ModelSpec> {
        match self {
            Self::Model(spec) => Some(spec),
            Self::Typed(_) => None,
        }
    }

    /// Gives the typed-in scores, if that is what this scorer is, for editing and saving.
    pub fn typed_scores(&self) -> Option<&Arc<Typed>> {
        match self {
            Self::Model(_) => None,
            Self::Typed(typed) => Some(typed),
        }
    }

    /// Gives the scorer's name for a heading, such as `gpt2`.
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

    /// The first position that has scores: a model needs one token to go on.
    pub fn first_scored(&self) -> usize {
        usize::from(self.scorer.reads_text())
    }

    /// A short hash of the scores' origin and of all that can change a bit of them.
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

/// A text, and the source that scores what follows it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prefix {
    pub source: Source,
    pub ids: Arc<[TokenId]>,
    /// How many of the tokens came after the prompt. Some penalties count only those.
    pub reply_length: usize,
    /// The chat that the text starts with, if any. A server is sent its messages in place of the tokens.
    pub transcript: Option<Arc<Transcript>>,
}

impl Prefix {
    pub fn then(&self, more: &[TokenId]) -> Self {
        let ids = self.ids.iter().chain(more).copied().collect();
        Self { ids, reply_length: self.reply_length + more.len(), ..self.clone() }
    }

    /// What `sampling` makes of the scores that follow this text.
    pub fn distribution(&self, scores: Arc<Scores>, sampling: &Sampling, vocabulary: &Vocabulary) -> Distribution {
        let arithmetic = &self.source.arithmetic;
        let coin = match arithmetic.tie_break {
            TieBreak::First => 0.0,
            TieBreak::Coin => arithmetic.random(Purpose::Coin, self.ids.len()).uniform(),
        };
        let (reply_length, reply_start) = (self.reply_length, self.reply_start());
        Distribution::new(scores, &Context { sampling, ids: &self.ids, reply_length, reply_start, vocabulary, coin })
    }

    /// The start of the reply, if the prompt is a chat that ends with one.
    pub fn reply_start(&self) -> &str {
        self.transcript.as_ref().and_then(|transcript| transcript.chat.reply_start()).unwrap_or_default()
    }

    /// The reply so far, with any start that the prompt has given it.
    pub fn reply_bytes(&self, vocabulary: &Vocabulary) -> Vec<u8> {
        [self.reply_start().as_bytes(), &vocabulary.joined(&self.ids[self.ids.len() - self.reply_length..])].concat()
    }

    /// The scores for one position of this text, after the penalties and the bias of `sampling`.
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

    /// What these tokens say after this text, up to any stop text.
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

    /// Whether the same scores follow this text and the other.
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

    /// Gives the text on one line, with a chat's template folded away.
    pub fn line(&self, spelling: &Spelling) -> String {
        spelling.line(&self.ids, self.transcript.as_deref())
    }
}
