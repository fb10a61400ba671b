//! A logged API response as an exploration, with no server.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::tree::{ChosenBy, Edge, NodeId, Tree};
use super::{Exploration, ModelIdentity, ViewState};
use crate::analysis::requests::take_reply;
use crate::analysis::runs::{Mode, Run};
use crate::model::{ModelInfo, ModelSpec};
use crate::sampling::Settings;
use crate::scorer::{Arithmetic, Input, Prefix};
use crate::server::{Log, RequestLimits};
use crate::token::{Chat, Learned, TokenId};

const NO_PROMPT: &str = "‹the log has no prompt›\n";

impl Exploration {
    /// `None` if the text holds no response.
    pub(super) fn from_log(text: &str) -> Option<Result<Self>> {
        let learned = Arc::new(Learned::default());
        let log = Log::read(text, &learned)?;
        Some(log.and_then(|log| Self::of_log(log, learned)))
    }

    fn of_log(log: Log, learned: Arc<Learned>) -> Result<Self> {
        let info = Arc::new(ModelInfo::of_remote(&ModelSpec::in_log(&log.model), RequestLimits::default(), learned));
        let settings = log.request.over(Settings::default());
        let input = match log.prompt.filter(|prompt| !prompt.is_empty()) {
            _ if !log.request.messages.is_empty() => {
                Input::Chat(Chat { extras: log.request.extras, ..Chat::today(log.request.messages) })
            }
            prompt => Input::Text(prompt.unwrap_or(NO_PROMPT.into())),
        };
        let mut run = Run::new(read(&input, &info)?, settings.clone(), Mode::Draw, log.reply.tokens.len());
        take_reply(&mut run, &log.reply);
        let mut tree = Tree::default();
        let start = tree.add_prompt(&run.start)?;
        for choice in run.choices() {
            tree.add_steps(start, &choice.steps, ChosenBy::Logged, None)?;
        }
        // It opens at the answer, if the thinking has led to one.
        let thinking = Some(run.answer_start).filter(|&steps| steps < run.steps.len()).unwrap_or(0);
        let cursor = tree.find(start, &run.ids()[..thinking]).unwrap_or(start);
        Ok(Self {
            origin: ModelIdentity { model_hash: String::new(), ..ModelIdentity::new(&info.spec, Some(&info)) },
            others: Vec::new(),
            settings,
            view_state: ViewState { plain: true, ..ViewState::default() },
            tree,
            cursor,
            pins: Vec::new(),
        })
    }

    pub fn has_figures(&self) -> bool {
        self.tree.roots().flat_map(|root| self.tree.below(root.top)).any(|node| self.tree[node].summary.is_some())
    }

    /// Turns a log into the same prompt and replies in a model's own tokens, for that to score.
    pub(super) fn carry_log_to(&mut self, info: &Arc<ModelInfo>) -> Result<()> {
        let log = &self.tree;
        let learned = self.origin.learned.clone().unwrap_or_default();
        let bytes = |id| learned.bytes(id).unwrap_or_default();
        let prompt_end = log.root_of(self.cursor).prompt_end;
        let prompt = log.prefix(prompt_end);
        let text = String::from_utf8_lossy(&prompt.ids.iter().flat_map(|&id| bytes(id)).copied().collect::<Vec<u8>>())
            .into_owned();
        ensure!(text != NO_PROMPT, "the log has no prompt, so no model can score its reply; log the request too");
        let input = match &prompt.transcript {
            Some(transcript) => {
                Input::Chat(Chat { extras: transcript.chat.extras.of_prompt(), ..transcript.chat.clone() })
            }
            None => Input::Text(text),
        };
        let mut tree = Tree::default();
        let mut copies: HashMap<NodeId, NodeId> = HashMap::from([(prompt_end, tree.add_prompt(&read(&input, info)?)?)]);
        for (node, (parent, edge)) in
            log.below(prompt_end).skip(1).filter_map(|node| Some((node, log[node].link.as_ref()?)))
        {
            let tokens = info.tokenizer.tokens_of_logged(edge.token, bytes(edge.token))?;
            let logged = |token: TokenId| Edge { how: ChosenBy::Logged, ..Edge::given(token) };
            copies.insert(
                node,
                tokens.into_iter().try_fold(copies[parent], |node, token| tree.add(node, logged(token)))?,
            );
        }
        self.cursor = copies.get(&self.cursor).copied().unwrap_or(copies[&prompt_end]);
        self.origin = ModelIdentity::new(&info.spec, Some(info));
        self.tree = tree;
        self.pins.clear();
        Ok(())
    }
}

fn read(input: &Input, model: &Arc<ModelInfo>) -> Result<Prefix> {
    Ok(input.read(Some(model), Arithmetic::default()).context("there is no model")??.0)
}
