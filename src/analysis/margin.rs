//! The margin: how a greedy reply fares on a busy server, simulated or real.

use std::cmp::Ordering;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Job;
use super::answer::{Judge, Parts};
use super::drift::{LEAST_WOBBLE, Repeats};
use super::rescore::Rescore;
use super::runs::{CUT_SHORT, Run, Stop};
use crate::sampling::Sampling;
use crate::scorer::{Arithmetic, Engine, ScorerId};
use crate::token::{TokenId, Transcript};

/// Why a server's figures for this reply don't show the races that it decided.
pub fn why_misleading(greedy: &Run) -> Option<&'static str> {
    let has_bias = |transcript: &Arc<Transcript>| transcript.chat.extras.acting().any(|(name, _)| name == "logit_bias");
    if greedy.stop == Some(Stop::Server) {
        return Some(CUT_SHORT);
    }
    let is_biased = greedy.start.transcript.as_ref().is_some_and(has_bias);
    is_biased.then_some("a server shows its scores from before the request's logit_bias")
}

/// Why this reply has no races.
pub fn why_no_margin(greedy: &Run) -> &str {
    let sampling = &greedy.settings.sampling;
    match why_misleading(greedy).or(greedy.lacks_figures.as_deref()) {
        Some(why) => why,
        None if greedy.start.source.scorer.capabilities().scores_every_token => "no token of the reply had a rival",
        None if sampling.has_penalty_or_bias() => "a server shows its scores from before penalties and bias",
        None if sampling.schema.is_some() && greedy.steps.iter().any(|step| step.logit.is_some()) => {
            "the server showed too few of the tokens that the schema allows"
        }
        None => "the server gave no log-probabilities for the reply",
    }
}

/// The most fragile first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Flips,
    AtRisk,
    Holds,
}

impl Verdict {
    pub const ALL: [Self; 3] = [Self::Flips, Self::AtRisk, Self::Holds];

    /// The name of a verdict, or the words for having none.
    pub fn name_of(verdict: Option<Self>) -> &'static str {
        verdict.map_or("unknown", Self::name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Flips => "flips",
            Self::AtRisk => "at risk",
            Self::Holds => "holds",
        }
    }
}

/// Two tokens that compete for one position.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Race {
    /// In the prompt and the reply together.
    pub position: usize,
    pub first: TokenId,
    pub second: TokenId,
    pub gap: f64,
}

impl Race {
    /// Position by position of a greedy run, its token against each of the next best, the closest first.
    pub fn with_each_rival(greedy: &Run) -> impl Iterator<Item = Self> {
        greedy.steps.iter().zip(greedy.start.ids.len()..).flat_map(move |(step, position)| {
            let leaders = &step.summary.leaders;
            let own = leaders.iter().find(|&&(id, _)| id == step.id);
            // Unless the token was drawn, those ahead of it were ruled out by something that the figures don't show.
            let is_rival = move |&&(id, gap): &&(TokenId, f64)| {
                id != step.id && gap.is_finite() && own.is_some_and(|own| gap >= own.1 || !greedy.is_greedy())
            };
            let rivals = leaders.iter().filter(is_rival);
            rivals.filter_map(move |&(second, gap)| Some(Self { position, first: step.id, second, gap: gap - own?.1 }))
        })
    }

    /// The races that come in time to change the reply, or with a judge its answer.
    pub fn deciding(greedy: &Run, judge: Option<&Judge>) -> Vec<Self> {
        let tokens = deciding_steps(greedy, judge);
        Self::with_each_rival(greedy).take_while(|race| race.position < greedy.start.ids.len() + tokens).collect()
    }

    /// Whether its rival is the last that is known at its position, and so stands for all the tokens behind it too.
    /// That isn't so where a schema has ruled those out, or where a server's list leaves them hardly any chance.
    pub fn stands_for_the_rest(&self, run: &Run) -> bool {
        let summary = &run.steps[self.position - run.start.ids.len()].summary;
        let unseen = 1.0 - summary.seen().map(|(_, figure)| figure.exp()).sum::<f64>();
        let is_rest_negligible = summary.seen().last().is_some_and(|(_, figure)| unseen < 0.1 * figure.exp());
        !is_rest_negligible
            && summary.leaders.last().is_some_and(|&(last, _)| last == self.second)
            && summary.leaders.len() >= summary.own().leaders.len()
    }

    /// Its gap, counted in wobbles.
    pub fn wobbles(&self, wobble: f64) -> f64 {
        if self.gap <= 0.0 { 0.0 } else { self.gap / wobble }
    }
}

/// How many steps of a run have a say in its reply, or with a judge in its answer. All of its thinking has.
pub fn deciding_steps(greedy: &Run, judge: Option<&Judge>) -> usize {
    let answer = &greedy.ids()[greedy.answer_start..];
    greedy.answer_start + judge.map_or(answer.len(), |judge| judge.deciding_tokens(answer))
}

/// What a verdict was measured against.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    SimulatedServer,
    /// The same GGUF file in llama.cpp.
    SimulatedLlamaCpp,
    /// On a server that may charge.
    RealRepeats,
    /// Among other requests, with the cache warm and cold.
    RealTraffic,
}

impl Measure {
    pub fn is_simulated(self) -> bool {
        matches!(self, Self::SimulatedServer | Self::SimulatedLlamaCpp)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Margin {
    pub verdict: Verdict,
    pub measure: Measure,
    /// The one with the least gap for its wobble.
    pub closest: Race,
    pub wobble: f64,
    pub smallest_gap: f64,
    /// How many of the reply's tokens a server gave no figures for.
    pub unmeasured: usize,
    /// If the request draws its tokens: the chance that one run gives another answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change_probability: Option<f64>,
}

impl Margin {
    /// Of races with their wobbles, in the order of `Race::with_each_rival`. `None` without any.
    pub fn new(verdict: Verdict, measure: Measure, mut races: Vec<(Race, f64)>) -> Option<Self> {
        races.dedup_by_key(|(race, _)| race.position);
        let &(closest, wobble) = races.iter().min_by(|a, b| by_closeness(**a, **b))?;
        let smallest_gap = races.iter().map(|(race, _)| race.gap).fold(f64::INFINITY, f64::min);
        Some(Self { verdict, measure, closest, wobble, smallest_gap, unmeasured: 0, change_probability: None })
    }

    /// Whether a server's wobble is only the least that is assumed.
    pub fn saw_no_drift(&self) -> bool {
        !self.measure.is_simulated() && self.wobble <= LEAST_WOBBLE
    }

    /// Less is more fragile.
    pub fn by_fragility(&self, other: &Self) -> Ordering {
        let [own_chance, other_chance] = [self, other].map(|margin| margin.change_probability.unwrap_or(0.0));
        self.verdict
            .cmp(&other.verdict)
            .then(other_chance.total_cmp(&own_chance))
            .then(by_closeness((self.closest, self.wobble), (other.closest, other.wobble)))
    }
}

/// Where nothing wobbles, the gaps decide.
fn by_closeness((a, a_wobble): (Race, f64), (b, b_wobble): (Race, f64)) -> Ordering {
    a.wobbles(a_wobble).total_cmp(&b.wobbles(b_wobble)).then(a.gap.total_cmp(&b.gap))
}

/// Says why not, if this scorer's replies have no margin.
pub fn check_scorer(scorer: &ScorerId) -> Result<(), &'static str> {
    let capabilities = scorer.capabilities();
    if !capabilities.takes_arithmetic {
        return Ok(());
    }
    Arithmetic::of_a_busy_server(capabilities.served_in)
        .iter()
        .try_for_each(|arithmetic| capabilities.check(arithmetic))
}

/// Says why not, if the races of this scorer's replies can't be seen under these settings.
pub fn check_sampling(scorer: &ScorerId, sampling: &Sampling) -> Result<(), &'static str> {
    if sampling.has_penalty_or_bias() && !scorer.capabilities().scores_every_token {
        return Err("a server shows its scores from before penalties and bias, so turn those off to measure its races");
    }
    Ok(())
}

#[derive(Clone, Debug, PartialEq)]
pub enum MarginCheck {
    Local(Box<Rescore>),
    Served(Box<Repeats>),
}

impl MarginCheck {
    pub fn new(greedy: &Run) -> Self {
        Self::of_answer(greedy, None)
    }

    /// With a judge, a race counts only if its sides end in different answers.
    pub fn of_answer(greedy: &Run, judge: Option<&Arc<Judge>>) -> Self {
        if greedy.start.source.scorer.capabilities().takes_arithmetic {
            Self::Local(Box::new(Rescore::new(greedy, judge)))
        } else {
            Self::Served(Box::new(Repeats::new(greedy, judge)))
        }
    }

    /// The margin of the whole answer, once the check is done. `None` for a reply without a race.
    pub fn margin(&self) -> Option<Margin> {
        self.margin_of(Parts::ALL)
    }

    /// The same for some parts of the answer.
    pub fn margin_of(&self, parts: Parts) -> Option<Margin> {
        match self {
            Self::Local(rescore) => rescore.margin(parts),
            Self::Served(repeats) => repeats.margin(parts),
        }
    }

    /// The replies that a real server gave when the request was sent again.
    pub fn repeats(&self) -> &[Run] {
        match self {
            Self::Local(_) => &[],
            Self::Served(repeats) => repeats.runs(),
        }
    }
}

impl Job for MarginCheck {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        match self {
            Self::Local(rescore) => rescore.step(engine),
            Self::Served(repeats) => repeats.step(engine),
        }
    }

    fn progress(&self) -> f64 {
        match self {
            Self::Local(rescore) => rescore.progress(),
            Self::Served(repeats) => repeats.progress(),
        }
    }
}
