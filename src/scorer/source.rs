//! Which scorer, under which arithmetic, and after which text.

use std::sync::Arc;

use super::{Arithmetic, Capabilities, TieBreak, Typed, capabilities};
use crate::model::{Kernels, ModelSpec};
use crate::sampling::random::Purpose;
use crate::sampling::{Distribution, Sampling, Scores};
use crate::token::{TokenId, Vocabulary};

/// Names a scorer. Cached scores are keyed by it.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ScorerId {
    /// The model that the program loads.
    #[default]
    Local,
    Typed(Arc<Typed>),
}

impl ScorerId {
    /// Known before anything is loaded, so that a wrong call fails at once.
    pub fn capabilities(&self, kernels: Kernels) -> Capabilities {
        match self {
            Self::Local => capabilities::local(kernels),
            Self::Typed(_) => capabilities::TYPED,
        }
    }

    pub fn reads_text(&self) -> bool {
        self.capabilities(Kernels::default()).reads_text
    }

    pub fn needs_model(&self) -> bool {
        match self {
            Self::Local => true,
            Self::Typed(_) => false,
        }
    }

    /// For editing and saving them.
    pub fn typed_scores(&self) -> Option<&Arc<Typed>> {
        match self {
            Self::Local => None,
            Self::Typed(typed) => Some(typed),
        }
    }

    /// `gpt2`, for a heading.
    pub fn name<'a>(&self, model: &'a ModelSpec) -> &'a str {
        match self {
            Self::Local => model.short_name(),
            Self::Typed(_) => "typed-in scores",
        }
    }

    /// Its vocabulary, given that of the local model.
    pub fn vocabulary<'a>(&'a self, local: &'a Arc<Vocabulary>) -> &'a Arc<Vocabulary> {
        match self {
            Self::Local => local,
            Self::Typed(typed) => &typed.vocabulary,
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
            ScorerId::Local => model_hash.to_owned(),
            ScorerId::Typed(typed) => format!("{:?}", typed.list),
        };
        let all = format!("{origin} {} {split} {busy} {noise} {}", precision.name(), tie_break as u8);
        format!("{:012x}", xxhash_rust::xxh3::xxh3_64(all.as_bytes()) >> 16)
    }
}

/// A text, and the source that scores what follows it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prefix {
    pub source: Source,
    pub ids: Arc<[TokenId]>,
}

impl Prefix {
    pub fn then(&self, more: &[TokenId]) -> Self {
        Self { source: self.source.clone(), ids: self.ids.iter().chain(more).copied().collect() }
    }

    /// What `sampling` makes of the scores that follow this text.
    pub fn distribution(&self, scores: Arc<Scores>, sampling: &Sampling) -> Distribution {
        let arithmetic = &self.source.arithmetic;
        let distribution = Distribution::new(scores, sampling, &self.ids);
        match arithmetic.tie_break {
            TieBreak::First => distribution,
            TieBreak::Coin => distribution.settled_by(arithmetic.random(Purpose::Coin, self.ids.len()).uniform()),
        }
    }

    pub fn cut(&self, length: usize) -> Self {
        Self { source: self.source.clone(), ids: self.ids[..length].into() }
    }

    pub fn under(&self, arithmetic: Arithmetic) -> Self {
        Self { source: self.source.under(arithmetic), ids: self.ids.clone() }
    }
}
