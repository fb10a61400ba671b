//! Everything that a call has settled: what to score, and every value in force.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use crate::model::{DEFAULT_CHAT_MODEL, ModelInfo, ModelSpec};
use crate::sampling::Settings;
use crate::sampling::random::random_seed;
use crate::scorer::{Arithmetic, Prefix, Resources, ScorerId, Source, Typed};
use crate::text::mask::Mask;
use crate::token::{Chat, Prompt, TokenId, Tokenizer};

pub const DEFAULT_PROMPT: &str = "I sat on the";
pub const DEFAULT_MESSAGE: &str = "Name a colour.";

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    Text(String),
    Chat(Chat),
    Ids(Vec<TokenId>),
    Typed(Arc<Typed>),
}

impl Default for Input {
    fn default() -> Self {
        Self::Text(DEFAULT_PROMPT.into())
    }
}

impl Input {
    /// This text in a form that another model can read. `None` inside a character or a chat's template, or after its end.
    pub fn of(text: &Prefix, tokenizer: &Tokenizer) -> Option<Self> {
        let vocabulary = &tokenizer.vocabulary;
        let Some(transcript) = &text.transcript else {
            return vocabulary.is_whole_text(&text.ids).then(|| Self::Text(tokenizer.editable(&text.ids)));
        };
        let reply = text.ids.get(transcript.length..)?;
        let goes_on = vocabulary.is_whole_text(reply) && !reply.iter().any(|&id| vocabulary.is_stop(id));
        goes_on.then(|| Self::Chat(transcript.chat.clone().continued(&vocabulary.text(reply))))
    }

    /// `model` is the one to read it, if it needs one.
    pub fn scorer(&self, model: &ModelSpec) -> ScorerId {
        match self {
            Self::Text(_) | Self::Chat(_) | Self::Ids(_) => ScorerId::local(model),
            Self::Typed(typed) => ScorerId::Typed(typed.clone()),
        }
    }

    pub fn is_chat(&self) -> bool {
        matches!(self, Self::Chat(_))
    }

    /// The prompt, with any warning about how it was read. `None` if it needs the missing model.
    pub fn read(
        &self,
        model: Option<&ModelInfo>,
        arithmetic: Arithmetic,
    ) -> Option<Result<(Prefix, Option<&'static str>)>> {
        let prompt = match self {
            Self::Typed(typed) => {
                let source = Source { scorer: ScorerId::Typed(typed.clone()), arithmetic };
                return Some(Ok((Prefix { source, ..Prefix::default() }, None)));
            }
            Self::Ids(ids) => model?.tokenizer.check(ids).map(|()| Prompt { ids: ids.clone(), ..Prompt::default() }),
            Self::Text(text) => model?.tokenizer.encode(text),
            Self::Chat(chat) => model?.check_chat().and(model?.tokenizer.encode_chat(chat)),
        };
        let source = Source { scorer: ScorerId::Local(model?.spec.clone()), arithmetic };
        Some(
            prompt.map(|Prompt { ids, warning, transcript }| (Prefix { source, ids: ids.into(), transcript }, warning)),
        )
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
    /// With the default model for this kind of prompt.
    pub fn suited_to(self, input: &Input) -> Self {
        if input.is_chat() { Self { spec: ModelSpec::on_hub(DEFAULT_CHAT_MODEL), ..self } } else { self }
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
