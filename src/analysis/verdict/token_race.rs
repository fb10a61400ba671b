//! Lists the races in a reply. Each race is between one of the reply's tokens and one rival for the same position.

use serde::{Deserialize, Serialize};

use crate::analysis::answer::Judge;
use crate::analysis::runs::Run;
use crate::token::TokenId;

/// Two tokens that compete for one position.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TokenRace {
    /// The index of the contested token in the whole text, counting from the start of the prompt.
    pub position: usize,
    pub first: TokenId,
    pub second: TokenId,
    pub gap: f64,
}

impl TokenRace {
    /// Returns a race between each token of the run and each rival among the top tokens at its position. The races are
    /// ordered by position, and then by the rival's rank.
    pub fn with_each_rival(greedy: &Run) -> impl Iterator<Item = Self> {
        greedy.steps.iter().zip(greedy.start.ids.len()..).flat_map(move |(step, position)| {
            let leaders = &step.summary.leaders;
            let own = leaders.iter().find(|&&(id, _)| id == step.id);
            // In a greedy run, a token that scored above the chosen token must have been ruled out by something that
            // the scores don't show, so it doesn't count as a rival. In a sampled run, such a token does count as a
            // rival.
            let is_rival = move |&&(id, gap): &&(TokenId, f64)| {
                id != step.id && gap.is_finite() && own.is_some_and(|own| gap >= own.1 || !greedy.is_greedy())
            };
            let rivals = leaders.iter().filter(is_rival);
            rivals.filter_map(move |&(second, gap)| Some(Self { position, first: step.id, second, gap: gap - own?.1 }))
        })
    }

    /// Returns the races of a run that could change its reply. `judge` extracts and compares answers. If it is given,
    /// races after the point at which the answer is decided are left out.
    pub fn deciding(greedy: &Run, judge: Option<&Judge>) -> Vec<Self> {
        let tokens = deciding_steps(greedy, judge);
        Self::with_each_rival(greedy).take_while(|race| race.position < greedy.start.ids.len() + tokens).collect()
    }

    /// Whether this race's rival is the lowest-ranked token recorded at its position, and so must represent all the
    /// unrecorded tokens below it too. This is false if a schema has ruled those tokens out, or if the tokens that a
    /// server listed take up nearly all the chance.
    pub fn stands_for_the_rest(&self, run: &Run) -> bool {
        let summary = &run.steps[self.step_in(run)].summary;
        let unseen = 1.0 - summary.seen().map(|(_, figure)| figure.exp()).sum::<f64>();
        let is_rest_negligible = summary.seen().last().is_some_and(|(_, figure)| unseen < 0.1 * figure.exp());
        !is_rest_negligible
            && summary.leaders.last().is_some_and(|&(last, _)| last == self.second)
            && summary.leaders.len() >= summary.own().leaders.len()
    }

    /// Returns the index in `run.steps` of the token that this race is about. `run` must be the run that the race came
    /// from.
    pub fn step_in(&self, run: &Run) -> usize {
        self.position - run.start.ids.len()
    }
}

/// Returns how many of a run's first tokens can affect its reply. If `judge`, which extracts and compares answers, is
/// given, only the tokens that can affect the answer count. The tokens of a reasoning model's thinking, before its
/// answer, always count.
pub fn deciding_steps(greedy: &Run, judge: Option<&Judge>) -> usize {
    let answer = &greedy.ids()[greedy.answer_start..];
    greedy.answer_start + judge.map_or(answer.len(), |judge| judge.deciding_tokens(answer))
}
