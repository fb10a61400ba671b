//! What to ask of a server, and the endpoints that may answer it.

use super::identity::{Identity, Kind};
use crate::sampling::{Sampling, Stage};
use crate::token::{Chat, TokenId};

#[derive(Clone, Debug, PartialEq)]
pub struct ReplyRequest {
    /// `None` for plain text.
    pub chat: Option<Chat>,
    /// The plain text, or the reply so far.
    pub ids: Vec<TokenId>,
    pub sampling: Sampling,
    pub seed: u64,
    pub length: usize,
    /// For one of several identical requests: its number, which decides what it meets on the server.
    pub repeat: Option<usize>,
    /// Whether to ask for far more alternatives than usual, where the server allows that.
    pub is_wide: bool,
    /// A reply to score, in place of writing one.
    pub given: Option<String>,
}

impl ReplyRequest {
    /// For one greedy token.
    pub fn new(chat: Option<Chat>, ids: Vec<TokenId>) -> Self {
        Self { chat, ids, sampling: Sampling::greedy(), seed: 0, length: 1, repeat: None, is_wide: false, given: None }
    }
}

/// How much of a request's prompt the server has in its cache.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    Cold,
    /// A request with the same start has just come.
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

    /// The name of a setting or a field of the request that this endpoint has no place for.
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
