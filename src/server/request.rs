//! Describes a request for a reply, and the server endpoints to which such a request can be sent.

use super::identity::{Identity, Kind};
use crate::sampling::{Sampling, Stage};
use crate::token::{Chat, TokenId};

#[derive(Clone, Debug, PartialEq)]
pub struct ReplyRequest {
    /// The chat to reply to. It is `None` if the prompt is plain text.
    pub chat: Option<Chat>,
    /// The tokens to continue from. For plain text they are the whole text, and for a chat they are the part of the
    /// reply that is already written.
    pub ids: Vec<TokenId>,
    pub sampling: Sampling,
    pub seed: u64,
    pub length: usize,
    /// If this request is one of several identical repeats, this is its index among them. To imitate load, an extra
    /// request is sent before each repeat. The index decides what that extra request is, and so how much of the prompt
    /// ends up in the server's cache.
    pub repeat: Option<usize>,
    /// Whether to ask for the log-probabilities of far more top tokens than usual. Only llama.cpp is asked for more.
    pub is_wide: bool,
    /// If this is `Some`, the server is asked for the log-probabilities of this reply, and not to generate a reply of
    /// its own.
    pub given: Option<String>,
}

impl ReplyRequest {
    /// Creates a request for one greedy token that follows `chat` and `ids`.
    pub fn new(chat: Option<Chat>, ids: Vec<TokenId>) -> Self {
        Self { chat, ids, sampling: Sampling::greedy(), seed: 0, length: 1, repeat: None, is_wide: false, given: None }
    }
}

/// How much of a request's prompt the server has in its cache.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Cold,
    /// The server has cached a part of the prompt, because it has just received another request whose prompt starts in
    /// the same way.
    PartlyWarm,
    Warm,
}

impl Condition {
    pub fn of_repeat(number: usize) -> Self {
        [Self::Cold, Self::PartlyWarm, Self::Warm, Self::PartlyWarm][number % 4]
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Endpoint {
    LlamaCpp,
    OllamaGenerate,
    OllamaChat,
    Completions,
    Chat,
    Responses,
}

impl Endpoint {
    pub fn path(self, identity: &Identity) -> String {
        match self {
            Self::LlamaCpp => "/completion".into(),
            Self::OllamaGenerate => "/api/generate".into(),
            Self::OllamaChat => "/api/chat".into(),
            Self::Completions => format!("{}/completions", identity.base),
            Self::Chat => format!("{}/chat/completions", identity.base),
            Self::Responses => format!("{}/responses", identity.base),
        }
    }

    pub fn takes(self, kind: Kind, stage: Stage) -> bool {
        let has_all_filters = matches!(kind, Kind::LlamaCpp | Kind::Ollama | Kind::Vllm | Kind::Sglang);
        match stage {
            Stage::Temperature | Stage::TopP | Stage::Schema => true,
            _ if self == Self::Responses => false,
            Stage::Presence | Stage::Frequency => true,
            Stage::TopK | Stage::Repetition => has_all_filters || kind == Kind::LmStudio,
            Stage::MinP => has_all_filters,
            Stage::Typical | Stage::Dry | Stage::TopNSigma | Stage::Xtc | Stage::Bias => kind == Kind::LlamaCpp,
        }
    }

    /// Returns the name of a setting or field in `request` that this endpoint doesn't support, or `None` if it supports
    /// them all.
    pub fn lacks(self, kind: Kind, request: &ReplyRequest) -> Option<String> {
        let sampling = &request.sampling;
        let has_window = matches!(kind, Kind::LlamaCpp | Kind::Ollama);
        let window =
            (sampling.window.is_some() && sampling.has_penalty_or_bias() && !has_window).then_some("penalty-window");
        let stage = sampling.active().find(|&stage| !self.takes(kind, stage)).map(Stage::name);
        let stop = (!sampling.stop.is_empty()).then_some("stop");
        let field = request.chat.iter().flat_map(|chat| chat.extras.acting()).map(|(name, _)| name.as_str()).next();
        stage.or(window).or(stop.or(field).filter(|_| self == Self::Responses)).map(Into::into)
    }
}
