//! A logged API response as an exploration, with no server.

use anyhow::Result;

use super::tree::{How, Tree};
use super::{Exploration, ModelIdentity, ViewState};
use crate::analysis::requests::take_reply;
use crate::analysis::runs::{Mode, Run};
use crate::model::{ModelInfo, ModelSpec};
use crate::sampling::Settings;
use crate::scorer::{Prefix, ScorerId, Source};
use crate::server::{Log, RequestLimits};
use crate::token::Chat;

const NO_PROMPT: &str = "‹the log has no prompt›\n";

impl Exploration {
    /// `None` if the text holds no response.
    pub(super) fn from_log(text: &str) -> Option<Result<Self>> {
        let info = ModelInfo::of_remote(&ModelSpec::in_log(""), RequestLimits::default());
        let log = Log::read(text, info.tokenizer.vocabulary.learned()?)?;
        Some(log.and_then(|log| Self::of_log(log, &info)))
    }

    fn of_log(log: Log, info: &ModelInfo) -> Result<Self> {
        let spec = ModelSpec::in_log(&log.model);
        let prompt = match log.messages {
            Some(messages) => info.tokenizer.encode_chat(&Chat::today(messages))?,
            None => {
                info.tokenizer.encode(log.prompt.as_deref().filter(|prompt| !prompt.is_empty()).unwrap_or(NO_PROMPT))?
            }
        };
        let source = Source { scorer: ScorerId::of(&spec), ..Source::default() };
        let prompt = Prefix { source, ids: prompt.ids.into(), reply_length: 0, transcript: prompt.transcript };
        let mut tree = Tree::default();
        let cursor = tree.add_prompt(&prompt)?;
        let mut run = Run::new(prompt, Settings::default(), Mode::Draw, log.reply.tokens.len());
        take_reply(&mut run, &log.reply);
        tree.add_steps(cursor, &run.steps, How::Logged, None)?;
        let learned = info.tokenizer.vocabulary.learned().cloned();
        Ok(Self {
            origin: ModelIdentity { spec, learned, ..ModelIdentity::default() },
            others: Vec::new(),
            settings: Settings::default(),
            view_state: ViewState { plain: true, ..ViewState::default() },
            tree,
            cursor,
            pins: Vec::new(),
        })
    }
}
