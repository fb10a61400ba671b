//! Everything that a call has settled: what to score, and every value in force.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use crate::model::ModelSpec;
use crate::sampling::Settings;
use crate::sampling::random::random_seed;
use crate::scorer::{Arithmetic, Capabilities, Prefix, Resources, ScorerId, Source, Typed};
use crate::text::mask::Mask;
use crate::token::{TokenId, Tokenizer};

pub const DEFAULT_PROMPT: &str = "I sat on the";

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Text(String),
    Ids(Vec<TokenId>),
    Typed(Arc<Typed>),
}

impl Default for Input {
    fn default() -> Self {
        Self::Text(DEFAULT_PROMPT.into())
    }
}

impl Input {
    pub fn scorer(&self) -> ScorerId {
        match self {
            Self::Text(_) | Self::Ids(_) => ScorerId::Local,
            Self::Typed(typed) => ScorerId::Typed(typed.clone()),
        }
    }

    /// The prompt, with any warning about how it was read. `None` if it needs the missing tokenizer.
    pub fn read(
        &self,
        tokenizer: Option<&Tokenizer>,
        arithmetic: Arithmetic,
    ) -> Option<Result<(Prefix, Option<&'static str>)>> {
        let prefix = |ids: &[TokenId]| Prefix { source: Source { scorer: self.scorer(), arithmetic }, ids: ids.into() };
        Some(match self {
            Self::Typed(_) => Ok((prefix(&[]), None)),
            Self::Ids(ids) => tokenizer?.check(ids).map(|()| (prefix(ids), None)),
            Self::Text(text) => tokenizer?.encode(text).map(|prompt| (prefix(&prompt.ids), prompt.warning)),
        })
    }
}

/// In JSON, each value stands under its flag's name.
#[derive(Clone, Debug, Serialize)]
pub struct Setup {
    #[serde(flatten)]
    pub settings: Settings,
    #[serde(flatten)]
    pub arithmetic: Arithmetic,
    #[serde(flatten)]
    pub spec: ModelSpec,
    #[serde(flatten)]
    pub resources: Resources,
    /// Of what is shown. No figure depends on it, and no file sets it.
    pub mask: Mask,
}

impl Setup {
    pub fn capabilities(&self, scorer: &ScorerId) -> Capabilities {
        scorer.capabilities(self.spec.kernels)
    }

    /// The defaults of the interface and of pictures.
    pub fn for_screen() -> Self {
        Self { mask: Mask::On, ..Self::fresh() }
    }

    /// The defaults, with both seeds chosen at random.
    pub fn fresh() -> Self {
        Self {
            settings: Settings { seed: random_seed(), ..Settings::default() },
            arithmetic: Arithmetic { server_seed: random_seed(), ..Arithmetic::default() },
            spec: ModelSpec::default(),
            resources: Resources::default(),
            mask: Mask::Off,
        }
    }
}
