//! Turns a server's logged response into an exploration, without contacting the server.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::tree::{ChosenBy, Edge, NodeId, Tree};
use super::{Exploration, LogOrigin, ModelIdentity, ViewState};
use crate::analysis::passage::{Passage, Split};
use crate::analysis::requests::take_reply;
use crate::analysis::runs::{Mode, Run};
use crate::backend::{ModelInfo, ModelSpec};
use crate::sampling::{Settings, Stage};
use crate::scorer::{Arithmetic, Input, Prefix};
use crate::server::{Log, Reply};
use crate::token::{Chat, Learned, TokenId, is_end_token};

const NO_PROMPT: &str = "‹the log has no prompt›\n";

pub const ASSUMED_TEMPERATURE: &str = "The log gives no temperature, so 1 is assumed; the server's default may differ.";

/// A reply that was read from a server's logged response, with its prompt and settings. Its token ids refer to a
/// vocabulary that is built from the tokens in the log.
pub struct LoggedReply {
    pub info: Arc<ModelInfo>,
    /// The settings of the logged request, with the defaults for any that it doesn't set.
    pub settings: Settings,
    input: Input,
    pub reply: Reply,
    lacks_temperature: bool,
    /// The logged request's limit on the reply's length, in tokens. It is `None` unless the logged reply is longer than
    /// that limit.
    exceeded_limit: Option<usize>,
}

impl LoggedReply {
    /// Parses `text` as a log. Returns `None` if it contains no server response, and an error if it contains one that
    /// can't be read.
    pub fn read(text: &str) -> Option<Result<Self>> {
        let learned = Arc::new(Learned::default());
        let log = Log::read(text, &learned)?;
        Some(log.map(|log| Self::of(log, learned)))
    }

    fn of(log: Log, learned: Arc<Learned>) -> Self {
        let info = Arc::new(ModelInfo::of_remote(&ModelSpec::in_log(&log.model), learned));
        let mut settings = log.request.over(Settings::default());
        // Don't apply the request's schema here. The server enforced the schema with its own grammar, which may allow
        // text that the schema doesn't, such as a Markdown code fence.
        settings.sampling.schema = None;
        let lacks_temperature = log.request.stages.iter().all(|&(stage, _)| stage != Stage::Temperature);
        // Count only the reply's tokens that have a log-probability. The other tokens are really words into which
        // neartie split the text, and not the server's own tokens, so they can't prove that the reply exceeded its
        // length limit.
        let scored = log.reply.tokens.iter().filter(|token| token.log_probability.is_some()).count();
        let exceeded_limit = log.request.length.filter(|&limit| scored > limit);
        let input = match log.prompt.filter(|prompt| !prompt.is_empty()) {
            _ if !log.request.messages.is_empty() => {
                Input::Chat(Chat { extras: log.request.extras, ..Chat::today(log.request.messages) })
            }
            prompt => Input::Text(prompt.unwrap_or(NO_PROMPT.into())),
        };
        Self { info, settings, input, reply: log.reply, lacks_temperature, exceeded_limit }
    }

    /// Returns `passage`, the text to be scored, with two facts from the logged request added: any length limit that
    /// the reply exceeded, and whether the request left out the temperature.
    fn under_request(&self, passage: Passage) -> Passage {
        Passage { length_limit: self.exceeded_limit, lacks_temperature: self.lacks_temperature, ..passage }
    }

    pub fn has_figures(&self) -> bool {
        self.reply.tokens.iter().any(|token| token.log_probability.is_some())
    }

    /// Returns whether the log includes the request, and so tells which sampling settings were used. A log without a
    /// prompt is taken to have no request.
    pub fn has_request(&self) -> bool {
        self.input != Input::Text(NO_PROMPT.into())
    }

    /// Returns the logged prompt and reply as one text, in which the reply's tokens carry the log-probabilities that
    /// the log gives.
    pub fn passage(&self) -> Result<Passage> {
        let tokens = match &self.reply.tokens[..] {
            [rest @ .., last] if !rest.is_empty() && last.log_probability.is_none() && self.is_end(last.id) => rest,
            all => all,
        };
        let whole = read(&self.input, &self.info)?.then(&tokens.iter().map(|token| token.id).collect::<Vec<_>>());
        Ok(self.under_request(Passage::new(&whole, Split::AsWritten, &self.info)?.with_seen_reply(tokens)))
    }

    fn is_end(&self, id: TokenId) -> bool {
        is_end_token(self.info.tokenizer.vocabulary.bytes(id))
    }

    /// Returns the logged prompt in a form that another model can read. Fails if the log has no prompt.
    pub fn prompt(&self) -> Result<Input> {
        for_another_model(self.input.clone())
    }

    /// Returns `prompt` followed by the logged reply, in the tokens of `model`, so that `model` can score the reply.
    /// Each logged token is kept as it is if `model` has the same token, and is tokenised again otherwise.
    pub fn passage_for(&self, prompt: &Prefix, model: &ModelInfo) -> Result<Passage> {
        let constraint = if let Input::Chat(chat) = &self.input { chat.extras.constraint() } else { None };
        Ok(self.under_request(Passage { constraint: constraint.map(Into::into), ..self.in_tokens_of(prompt, model)? }))
    }

    fn in_tokens_of(&self, prompt: &Prefix, model: &ModelInfo) -> Result<Passage> {
        let logged = &self.info.tokenizer.vocabulary;
        let tokens = &self.reply.tokens;
        if !self.has_figures() || !prompt.source.scorer.capabilities().shows_tokenizer {
            let ids: Vec<TokenId> = tokens.iter().map(|token| token.id).filter(|&id| !self.is_end(id)).collect();
            return Passage::of_reply(prompt, &logged.text(&ids), model);
        }
        let mut ids = Vec::new();
        let mut split = Split::AsWritten;
        // Skip an end-of-text token that has no log-probability. The reply may have ended at one of the request's
        // `stop` strings, in which case the model never wrote an end-of-text token.
        for token in tokens.iter().filter(|token| token.log_probability.is_some() || !self.is_end(token.id)) {
            let own = model.tokenizer.tokens_of_logged(token.id, logged.bytes(token.id))?;
            if own.len() != 1 || token.log_probability.is_none() {
                split = Split::Afresh;
            }
            ids.extend(own);
        }
        ensure!(!ids.is_empty(), "its reply is empty");
        Passage::new(&prompt.then(&ids), split, model)
    }
}

fn for_another_model(input: Input) -> Result<Input> {
    ensure!(
        input != Input::Text(NO_PROMPT.into()),
        "the log has no prompt, so no model can score its reply; log the request too"
    );
    Ok(match input {
        Input::Chat(chat) => Input::Chat(Chat { extras: chat.extras.of_prompt(), ..chat }),
        other => other,
    })
}

impl Exploration {
    pub(super) fn of_log(
        LoggedReply { info, settings, input, reply, lacks_temperature, .. }: LoggedReply,
    ) -> Result<Self> {
        let mut run = Run::new(read(&input, &info)?, settings.clone(), Mode::Draw, reply.tokens.len());
        take_reply(&mut run, &reply, &info.tokenizer.vocabulary);
        let mut tree = Tree::default();
        let start = tree.add_prompt(&run.start)?;
        for choice in run.choices() {
            tree.add_steps(start, &choice.steps, ChosenBy::Logged, None)?;
        }
        // Put the cursor after the model's thinking, where the final reply starts. If the log has nothing after the
        // thinking, put the cursor at the end of the prompt.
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
            log: Some(LogOrigin { lacks_temperature }),
        })
    }

    pub fn has_figures(&self) -> bool {
        self.tree.roots().flat_map(|root| self.tree.below(root.top)).any(|node| self.tree[node].summary.is_some())
    }

    /// Rebuilds an exploration that came from a log, with the same prompt and replies in the tokens of the model that
    /// `info` describes, so that this model can score them.
    pub(super) fn carry_log_to(&mut self, info: &Arc<ModelInfo>) -> Result<()> {
        let log = &self.tree;
        let learned = self.origin.learned.clone().unwrap_or_default();
        let bytes = |id| learned.bytes(id).unwrap_or_default();
        let prompt_end = log.root_of(self.cursor).prompt_end;
        let prompt = log.prefix(prompt_end);
        let text = String::from_utf8_lossy(&prompt.ids.iter().flat_map(|&id| bytes(id)).copied().collect::<Vec<u8>>())
            .into_owned();
        let chat = prompt.transcript.as_ref().map(|transcript| transcript.chat.clone());
        let input = for_another_model(chat.map_or(Input::Text(text), Input::Chat))?;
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
