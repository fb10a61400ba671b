//! Generation: many runs advancing together, in waves that fit the cache.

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

/// More rows than this are no cheaper per row.
const WAVE: usize = 24;
pub const CUT_SHORT: &str = "the server cut the reply short, as a content filter does";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Draw,
    /// Takes the best token after penalties and bias, and records what sampling would have made of it.
    Greedy,
    /// Draws, sharing nothing with any other run, not even the prompt.
    Isolated,
    /// One of the texts that a beam search keeps.
    Beam,
    /// Its tokens were given, and are only scored.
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
    /// A server cut the reply short.
    Server,
    /// The request failed, so there is no reply.
    Failed,
    /// The user ended it early.
    Interrupted,
}

/// A figure is `None` where a server doesn't show it.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub id: TokenId,
    pub logit: Option<f64>,
    pub standing: Option<RankAndChance>,
    /// After penalties and bias.
    pub rank: Option<usize>,
    pub chance: Option<Chance>,
    pub draw: Option<Draw>,
    /// Of the scores that it was chosen from, after penalties and bias.
    pub summary: Summary,
}

/// After all stages.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chance {
    pub own: f64,
    /// What the other tokens of a near-tie hold.
    pub rivals: f64,
}

/// The random number behind a token.
#[derive(Clone, Debug, PartialEq)]
pub struct Draw {
    pub value: f64,
    /// The values that pick this token.
    pub stretch: Range<f64>,
}

impl Step {
    /// For a token that wasn't drawn. `distribution` is what the samplers make of the scores before it.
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

    /// A server's logit is a log-probability, which it gives even for a token that isn't among its best.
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
    /// The most tokens that it may have.
    pub length: usize,
    pub steps: Vec<Step>,
    pub stop: Option<Stop>,
    /// Once it has ended.
    pub(super) message: Option<Arc<ReplyContent>>,
    /// How many of its steps are thinking, once it has ended.
    pub answer_start: usize,
    /// Why a server gave no figures for some steps, if that is known.
    pub lacks_figures: Option<Cow<'static, str>>,
    /// From a server that was asked for several.
    pub more_choices: Vec<Run>,
}

/// Equal for runs that gave the same reply. A server may give one text in other tokens, or without any.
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

    /// What it says so far.
    pub fn message(&self, vocabulary: &Vocabulary) -> Arc<ReplyContent> {
        self.message
            .clone()
            .unwrap_or_else(|| self.start.message(&self.ids(), &self.settings.sampling, vocabulary).into())
    }

    /// `None` if it has an answer, or may yet get one.
    pub fn why_no_answer(&self) -> Option<&'static str> {
        self.message.as_ref()?.why_no_answer().or((self.stop == Some(Stop::Server)).then_some(CUT_SHORT))
    }

    /// Itself, and any others that its request gave.
    pub fn choices(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.more_choices)
    }

    /// The run from where its thinking ends.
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

    /// Adds a step, and ends the run if that is its last.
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

    /// Ends a local run after the tokens that it has, as if that had been its length.
    pub fn end_here(&mut self, vocabulary: &Vocabulary) {
        self.length = self.steps.len();
        self.end(Stop::Length, vocabulary);
    }

    /// Ends a server's run of plain text after so many of its tokens, as if no more had been asked for.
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
            // A mark that opens the thinking may take several tokens.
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
        // Without penalties, every ranking is the model's own.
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
    /// One for each run of the wave, if they are isolated.
    owners: Vec<Owner>,
    pub rows_computed: usize,
    pub requests: Requests,
}

impl Runs {
    pub fn new(runs: impl IntoIterator<Item = Run>) -> Self {
        Self { runs: runs.into_iter().collect(), ..Self::default() }
    }

    /// Runs that have all ended already.
    pub fn ended(runs: Vec<Run>, requests: Requests) -> Self {
        Self { wave: 0..runs.len(), runs, requests, ..Self::default() }
    }

    /// A request that fails then stops only its own run.
    pub fn outlasting_failures(self) -> Self {
        Self { requests: Requests::outlasting_failures(), ..self }
    }

    /// Those that aren't finished stay as far as they have got.
    pub fn interrupt(&mut self) {
        self.runs.iter_mut().for_each(|run| _ = run.stop.get_or_insert(Stop::Interrupted));
    }

    /// How many have no reply.
    pub fn unchecked(&self) -> usize {
        self.runs.iter().filter(|run| !run.has_reply()).count()
    }

    /// Those that ended without an answer, for each reason.
    pub fn unanswered(&self) -> BTreeMap<&'static str, usize> {
        let mut counts = BTreeMap::new();
        for why in self.runs.iter().flat_map(Run::choices).filter_map(Run::why_no_answer) {
            *counts.entry(why).or_default() += 1;
        }
        counts
    }

    /// One run is always admitted.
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
