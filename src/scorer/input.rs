//! The `Input` type, which is a prompt as the user gave it, before it has been tokenised.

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
    /// Converts the tokens of `text` back into plain text or a chat, so that another model can tokenise them. Returns
    /// `None` if the tokens end in the middle of a character or of the chat template, or if the chat's reply has
    /// already ended.
    pub fn of(text: &Prefix, tokenizer: &Tokenizer) -> Option<Self> {
        let vocabulary = &tokenizer.vocabulary;
        let Some(transcript) = &text.transcript else {
            return vocabulary.is_whole_text(&text.ids).then(|| Self::Text(tokenizer.editable(&text.ids)));
        };
        let reply = text.ids.get(transcript.length..)?;
        let goes_on = vocabulary.is_whole_text(reply) && !reply.iter().any(|&id| vocabulary.is_stop(id));
        goes_on.then(|| Self::Chat(transcript.chat.clone().continued(&vocabulary.text(reply))))
    }

    /// Returns the id of the source from which this input gets its scores. If the input is a list of typed-in scores,
    /// the source is that list. Otherwise it is `model`.
    pub fn scorer(&self, model: &ModelSpec) -> ScorerId {
        match self {
            Self::Text(_) | Self::Chat(_) | Self::Ids(_) => ScorerId::of(model),
            Self::Typed(typed) => ScorerId::Typed(typed.clone()),
        }
    }

    /// Returns the plain prompt, or the user's last message if this is a chat. Returns `None` for token ids and
    /// typed-in scores.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Chat(chat) => Some(chat.question()),
            Self::Ids(_) | Self::Typed(_) => None,
        }
    }

    /// Returns a copy of this chat with the user's last message replaced by `text`. For any other kind of input, it
    /// returns `text` as a plain prompt.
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

    /// Tokenises this input, and returns the tokens with any warning for the user about how they were tokenised.
    /// Returns `None` if the input needs a model and `model` is `None`.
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
