//! Generates runs. On a local model, many runs advance together one token at a time, in batches ("waves") that are
//! small enough to fit the cache.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::Job;
use super::requests::Requests;
use crate::sampling::{Distribution, RankAndChance, Scores, Settings, Summary, random};
use crate::scorer::{Engine, Owner, Prefix, Query, ScorerInfo};
use crate::token::{ReplyContent, TokenId, Vocabulary, shared_start};

/// The most runs that are generated together in one batch. A larger batch is no faster per run.
const WAVE: usize = 24;
pub const CUT_SHORT: &str = "the server cut the reply short, as a content filter does";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Draw,
    /// In this mode, the run always takes the top token after penalties and bias. It also records the chance that each
    /// of its tokens would have had if it were sampled.
    Greedy,
    /// In this mode, the run samples its tokens, and shares no cached keys and values with any other run, not even for
    /// the prompt.
    Isolated,
    /// The run is one of the candidate texts in a beam search.
    Beam,
    /// The run's tokens were supplied by the user, and the model only scores them.
    Given,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Length,
    EndOfText,
    #[serde(rename = "stop_text")]
    AtText,
    Context,
    /// The run ended because the server cut the reply short, as a content filter does.
    Server,
    /// The run ended without a reply, because its request to the server failed.
    Failed,
    /// The run ended because the user interrupted it.
    Interrupted,
}

/// One token of a run, with its scores and chances. If a server wrote the run, a field is `None` when the server didn't
/// show enough to compute it.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub id: TokenId,
    pub logit: Option<f64>,
    pub standing: Option<RankAndChance>,
    /// The token's rank once penalties and bias have been applied to the logits.
    pub rank: Option<usize>,
    pub chance: Option<Chance>,
    pub draw: Option<Draw>,
    /// The top tokens at this position and their gaps, once penalties and bias have been applied to the logits.
    pub summary: Summary,
}

/// The chances, after all the sampling stages, of drawing a run's token (`own`) and of drawing one of its near-tied
/// rivals.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chance {
    pub own: f64,
    /// The total chance of the other tokens that are contenders at this position.
    pub rivals: f64,
}

/// The random number, from 0 to 1, that was used to draw a token.
#[derive(Clone, Debug, PartialEq)]
pub struct Draw {
    pub value: f64,
    /// The range of random numbers, within 0 to 1, that would all have drawn the token that was actually drawn.
    pub stretch: Range<f64>,
}

impl Step {
    /// Builds the record of scores and chances for a token of a run that was chosen without a draw, as in a beam search
    /// or a text that the user supplied. `distribution` is the result of applying the sampling stages at the token's
    /// position.
    pub(super) fn of_token(id: TokenId, distribution: &Distribution) -> Self {
        let scores = distribution.scores();
        let rank = distribution.rank_of(id);
        Self {
            id,
            logit: Some(scores.logit(id)),
            standing: Some(scores.standing(id)),
            rank: Some(rank),
            chance: None,
            draw: None,
            summary: distribution.ranking().summary(),
        }
    }

    /// Returns the model's own chance for this token. For a token outside a server's list of top tokens, it is computed
    /// from `logit`, which for a server is the token's log-probability.
    pub fn raw_probability(&self) -> Option<f64> {
        self.standing.map(|standing| standing.raw_probability).or(self.logit.map(f64::exp))
    }

    pub fn probability(&self) -> Option<f64> {
        self.chance.map(|chance| chance.own)
    }

    pub fn drawn(&self) -> Option<f64> {
        self.draw.as_ref().map(|draw| draw.value)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub start: Prefix,
    pub settings: Settings,
    pub mode: Mode,
    /// The most tokens that the run may generate.
    pub length: usize,
    pub steps: Vec<Step>,
    pub stop: Option<Stop>,
    /// The reply split into its text, thinking and tool calls. It is `None` until the run has ended.
    pub(super) message: Option<Arc<ReplyContent>>,
    /// The index of the run's first token after any thinking by a reasoning model. It is 0 until the run has ended.
    pub answer_start: usize,
    /// The reason why a server gave no log-probabilities for some of the run's tokens, if that reason is known.
    pub lacks_figures: Option<Cow<'static, str>>,
    /// The additional replies, if the run's request asked a server for several.
    pub more_choices: Vec<Run>,
}

/// A key that is equal for two runs if they gave the same reply. Local runs are compared by their tokens. A server's
/// runs are compared by their content, because a server may split the same text into different tokens, or report no
/// tokens.
#[derive(PartialEq, Eq, Hash)]
pub enum ReplyKey {
    Tokens(Vec<TokenId>),
    Content(Option<Arc<ReplyContent>>),
}

impl Run {
    pub fn new(start: Prefix, settings: Settings, mode: Mode, length: usize) -> Self {
        Self {
            start,
            settings,
            mode,
            length,
            steps: Vec::new(),
            stop: (length == 0).then_some(Stop::Length),
            message: None,
            answer_start: 0,
            lacks_figures: None,
            more_choices: Vec::new(),
        }
    }

    pub fn ids(&self) -> Vec<TokenId> {
        self.steps.iter().map(|step| step.id).collect()
    }

    pub fn reply_key(&self) -> ReplyKey {
        if self.start.source.scorer.capabilities().writes_replies {
            ReplyKey::Content(self.message.clone())
        } else {
            ReplyKey::Tokens(self.ids())
        }
    }

    /// Returns the run's reply so far, split into its text, thinking and tool calls.
    pub fn message(&self, vocabulary: &Vocabulary) -> Arc<ReplyContent> {
        self.message
            .clone()
            .unwrap_or_else(|| self.start.message(&self.ids(), &self.settings.sampling, vocabulary).into())
    }

    /// Returns the reason why this run ended without an answer, such as a refusal. Returns `None` if the run has an
    /// answer or hasn't ended yet.
    pub fn why_no_answer(&self) -> Option<&'static str> {
        self.message.as_ref()?.why_no_answer().or((self.stop == Some(Stop::Server)).then_some(CUT_SHORT))
    }

    /// Returns this run, followed by any additional replies that a server gave to the same request.
    pub fn choices(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.more_choices)
    }

    /// Returns a copy of the run in which a reasoning model's thinking counts as part of the prompt, so that `steps`
    /// has only the tokens after the thinking.
    pub fn answering(&self) -> Self {
        let (thinking, answer) = self.steps.split_at(self.answer_start);
        let start = self.start.then(&thinking.iter().map(|step| step.id).collect::<Vec<_>>());
        Self {
            start,
            steps: answer.into(),
            length: self.length.saturating_sub(thinking.len()),
            answer_start: 0,
            ..self.clone()
        }
    }

    /// Appends one token to the run. The run ends if it has reached a stop text (a string that ends a reply), an
    /// end-of-text token, its greatest length or the end of the context.
    pub(super) fn take(&mut self, step: Step, ScorerInfo { vocabulary, context, .. }: &ScorerInfo) {
        let is_end = vocabulary.is_stop(step.id);
        self.steps.push(step);
        let sampling = &self.settings.sampling;
        let earlier = &self.start.ids[self.start.ids.len() - self.start.reply_length..];
        let has_stop_text = || sampling.find_stop(&vocabulary.text(&[earlier, &self.ids()].concat())).is_some();
        let stop = match self.steps.len() {
            _ if !sampling.stop.is_empty() && has_stop_text() => Stop::AtText,
            _ if is_end => Stop::EndOfText,
            taken if taken == self.length => Stop::Length,
            taken if self.start.ids.len() + taken > *context => Stop::Context,
            _ => return,
        };
        self.end(stop, vocabulary);
    }

    /// Ends a local model's run at its current length, as if only that many tokens had been requested.
    pub fn end_here(&mut self, vocabulary: &Vocabulary) {
        self.length = self.steps.len();
        self.end(Stop::Length, vocabulary);
    }

    /// Truncates a plain-text run from a server to `length` tokens, as if only that many had been requested.
    pub fn cut(&mut self, length: usize, vocabulary: &Vocabulary) {
        self.steps.truncate(length);
        self.message = None;
        self.end_here(vocabulary);
    }

    fn end(&mut self, stop: Stop, vocabulary: &Vocabulary) {
        self.stop = Some(stop);
        let sampling = &self.settings.sampling;
        let message = self.message(vocabulary);
        if message.thinking.is_some() {
            let ids = self.ids();
            let is_thinking = |&count: &usize| self.start.message(&ids[..count], sampling, vocabulary).text.is_empty();
            // Find where the model's thinking ends by searching backwards. The tag that opens the thinking, such as
            // `<think>`, may span several tokens, and looks like ordinary text until it is complete.
            self.answer_start = (1..=ids.len()).rfind(is_thinking).unwrap_or(0);
        }
        self.message = Some(message);
    }

    pub fn has_reply(&self) -> bool {
        match self.stop {
            None => !self.steps.is_empty(),
            Some(stop) => !matches!(stop, Stop::Failed | Stop::Interrupted),
        }
    }

    pub fn is_greedy(&self) -> bool {
        self.mode == Mode::Greedy || self.settings.sampling.takes_the_best()
    }

    fn choose(&self, scores: &Arc<Scores>, vocabulary: &Vocabulary) -> Result<Step> {
        let Settings { sampling, seed, tie_gap } = &self.settings;
        let text = self.start.then(&self.ids());
        let distribution = text.distribution(scores.clone(), sampling, vocabulary);
        if let Some(problem) = distribution.problem() {
            bail!("{problem}");
        }
        let draw = random::draw(*seed, text.ids.len());
        let greedy =
            (self.mode == Mode::Greedy).then(|| text.distribution(scores.clone(), &sampling.to_greedy(), vocabulary));
        let picker = greedy.as_ref().unwrap_or(&distribution);
        let (rank, stretch) = picker.pick(draw);
        let id = picker.token_at(rank);
        // Without penalties or a bias, the tokens keep the model's own order, so the rank needn't be looked up again.
        let rank_in =
            |scores: &Scores, rank| if sampling.adjusts() { scores.rank_of(picker.token_at(rank)) } else { rank };
        let probability = |rank| distribution.probability(rank_in(distribution.ranking(), rank));
        let rivals = (1..=picker.ranking().tied(*tie_gap)).filter(|&other| other != rank);
        Ok(Step {
            id,
            logit: Some(scores.logit(id)),
            standing: Some(RankAndChance { rank: rank_in(scores, rank), raw_probability: scores.raw_probability(id) }),
            rank: Some(rank),
            chance: Some(Chance { own: probability(rank), rivals: rivals.map(probability).sum() }),
            draw: Some(Draw { value: draw, stretch }),
            summary: picker.ranking().summary(),
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Runs {
    pub runs: Vec<Run>,
    wave: Range<usize>,
    /// One handle for each run of the current batch. A handle stops other runs from sharing its run's cached keys and
    /// values. The list is empty unless the runs are in `Mode::Isolated`.
    owners: Vec<Owner>,
    pub rows_computed: usize,
    pub requests: Requests,
}

impl Runs {
    pub fn new(runs: impl IntoIterator<Item = Run>) -> Self {
        Self { runs: runs.into_iter().collect(), ..Self::default() }
    }

    /// Builds a set of runs with nothing left to generate, from `runs` that have all ended.
    pub fn ended(runs: Vec<Run>, requests: Requests) -> Self {
        Self { wave: 0..runs.len(), runs, requests, ..Self::default() }
    }

    /// Returns these runs configured so that a failed request to a server ends only the run that sent it, while the
    /// other runs go on.
    pub fn outlasting_failures(self) -> Self {
        Self { requests: Requests::outlasting_failures(), ..self }
    }

    /// Marks every unfinished run as interrupted. Each run keeps the tokens that it has so far.
    pub fn interrupt(&mut self) {
        self.runs.iter_mut().for_each(|run| _ = run.stop.get_or_insert(Stop::Interrupted));
    }

    /// Returns how many of the runs have no reply, for example because their request failed.
    pub fn unchecked(&self) -> usize {
        self.runs.iter().filter(|run| !run.has_reply()).count()
    }

    /// Counts the replies that ended without an answer, grouped by the reason.
    pub fn unanswered(&self) -> BTreeMap<&'static str, usize> {
        let mut counts = BTreeMap::new();
        for why in self.runs.iter().flat_map(Run::choices).filter_map(Run::why_no_answer) {
            *counts.entry(why).or_default() += 1;
        }
        counts
    }

    /// Starts the next batch, with as many of the waiting runs as fit together into the cache of keys and values. The
    /// batch always gets at least one run, even if that run doesn't fit.
    fn admit(&mut self, engine: &mut Engine) {
        let first = self.wave.end;
        let mut tokens = 0;
        let mut end = first;
        for run in self.runs[first..].iter().take(WAVE) {
            let shares = end > first && run.mode != Mode::Isolated;
            let shared = if shares { shared_start(&run.start.ids, &self.runs[end - 1].start.ids) } else { 0 };
            tokens += run.start.ids.len() - shared + run.length;
            if end > first && !engine.has_room(&run.start.source, tokens, end + 1 - first) {
                break;
            }
            end += 1;
        }
        self.wave = first..end;
        self.owners =
            self.runs[first..end].iter().filter(|run| run.mode == Mode::Isolated).map(|_| engine.new_owner()).collect();
    }

    fn wave_is_over(&self) -> bool {
        self.runs[self.wave.clone()].iter().all(|run| run.stop.is_some())
    }
}

impl Job for Runs {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        if let Some((writer, compute)) = self.runs.first().and_then(|first| engine.writer(&first.start.source)) {
            self.wave = 0..self.runs.len();
            return self.requests.step(&mut self.runs, writer, compute);
        }
        if self.wave_is_over() {
            self.admit(engine);
        }
        let wave = self.runs[self.wave.clone()].iter_mut().enumerate().filter(|(_, run)| run.stop.is_none());
        let query = |(index, run): (usize, &Run)| Query {
            owner: self.owners.get(index).copied(),
            ..Query::next(run.start.then(&run.ids()))
        };
        let (queries, mut active): (Vec<Query>, Vec<&mut Run>) =
            wave.map(|(index, run)| (query((index, run)), run)).unzip();
        let rows_before = engine.compute.rows_computed;
        let scores = engine.predict(&queries);
        self.rows_computed += engine.compute.rows_computed - rows_before;
        let scores = scores?.concat();
        let scorers = active.iter().map(|run| engine.info(&run.start.source)).collect::<Result<Vec<_>>>()?;
        let steps = engine.compute.map(&active, |index, run| run.choose(&scores[index], &scorers[index].vocabulary))?;
        let steps = steps.into_iter().collect::<Result<Vec<_>>>()?;
        for ((run, step), scorer) in active.iter_mut().zip(steps).zip(scorers) {
            run.take(step, &scorer);
        }
        if self.wave_is_over() {
            engine.release(&self.owners);
        }
        Ok(())
    }

    fn abandon(&mut self, engine: &mut Engine) {
        engine.release(&self.owners);
    }

    fn is_waiting(&self) -> bool {
        self.requests.is_waiting()
    }

    fn progress(&self) -> f64 {
        let share = |run: &Run| if run.stop.is_some() { 1.0 } else { run.steps.len() as f64 / run.length as f64 };
        let done = self.wave.start as f64 + self.runs[self.wave.clone()].iter().map(share).sum::<f64>();
        if self.runs.is_empty() { 1.0 } else { done / self.runs.len() as f64 }
    }
}
