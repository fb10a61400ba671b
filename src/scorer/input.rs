//! A prompt as the user gave it, before any model has read it.

use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::{Arithmetic, Prefix, ScorerId, Source, Typed};
use crate::backend::{ModelInfo, ModelSpec};
use crate::token::{Chat, Prompt, TokenId, Tokenizer};

pub const DEFAULT_PROMPT: &str = "The farmer planted a field of";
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
    /// Gives this text in a form that another model can read. Gives `None` if the text ends inside a character or a
    /// chat's template, or after the reply's end.
    pub fn of(text: &Prefix, tokenizer: &Tokenizer) -> Option<Self> {
        let vocabulary = &tokenizer.vocabulary;
        let Some(transcript) = &text.transcript else {
            return vocabulary.is_whole_text(&text.ids).then(|| Self::Text(tokenizer.editable(&text.ids)));
        };
        let reply = text.ids.get(transcript.length..)?;
        let goes_on = vocabulary.is_whole_text(reply) && !reply.iter().any(|&id| vocabulary.is_stop(id));
        goes_on.then(|| Self::Chat(transcript.chat.clone().continued(&vocabulary.text(reply))))
    }

    /// Gives the scorer for this input: `model`, unless the input is typed-in scores.
    pub fn scorer(&self, model: &ModelSpec) -> ScorerId {
        match self {
            Self::Text(_) | Self::Chat(_) | Self::Ids(_) => ScorerId::of(model),
            Self::Typed(typed) => ScorerId::Typed(typed.clone()),
        }
    }

    /// The text that the user wrote last: the prompt, or a chat's question.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Chat(chat) => Some(chat.question()),
            Self::Ids(_) | Self::Typed(_) => None,
        }
    }

    /// Gives this input with another text in the place of its prompt, or of its chat's question.
    pub fn with_text(&self, text: String) -> Self {
        let Self::Chat(chat) = self else { return Self::Text(text) };
        let mut chat = chat.clone();
        if let Some(index) = chat.question_index() {
            chat.messages[index].content = text;
        }
        Self::Chat(chat)
    }

    pub fn is_chat(&self) -> bool {
        matches!(self, Self::Chat(_))
    }

    /// Tokenises the prompt, and gives it with any warning about how it was read. Gives `None` if that needs a model
    /// and there is none.
    pub fn read(
        &self,
        model: Option<&Arc<ModelInfo>>,
        arithmetic: Arithmetic,
    ) -> Option<Result<(Prefix, Option<&'static str>)>> {
        let prompt = match self {
            Self::Typed(typed) => {
                let source = Source { scorer: ScorerId::Typed(typed.clone()), arithmetic };
                return Some(Ok((Prefix { source, ..Prefix::default() }, None)));
            }
            Self::Ids(_) if !ScorerId::of(&model?.spec).capabilities().shows_tokenizer => {
                Err(anyhow!("a server's prompt is given as text, not as ids"))
            }
            Self::Ids(ids) => model?.tokenizer.check(ids).map(|()| Prompt { ids: ids.clone(), ..Prompt::default() }),
            Self::Text(text) => model?.tokenizer.encode(text),
            Self::Chat(chat) => model?.check_chat().and(model?.tokenizer.encode_chat(chat)),
        };
        let source = Source { scorer: ScorerId::Model(model?.spec.clone()), arithmetic };
        Some(prompt.map(|Prompt { ids, warning, transcript }| {
            (Prefix { source, ids: ids.into(), reply_length: 0, transcript }, warning)
        }))
    }
}
