//! The races between two tokens along a reply.

use serde::{Deserialize, Serialize};

use crate::analysis::answer::Judge;
use crate::analysis::runs::Run;
use crate::token::TokenId;

/// Two tokens that compete for one position.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TokenRace {
    /// The position counts the tokens of the prompt and the reply together.
    pub position: usize,
    pub first: TokenId,
    pub second: TokenId,
    pub gap: f64,
}

impl TokenRace {
    /// Sets each token of a run against each of the next best ones, position by position and the closest rival first.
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
        let summary = &run.steps[self.step_in(run)].summary;
        let unseen = 1.0 - summary.seen().map(|(_, figure)| figure.exp()).sum::<f64>();
        let is_rest_negligible = summary.seen().last().is_some_and(|(_, figure)| unseen < 0.1 * figure.exp());
        !is_rest_negligible
            && summary.leaders.last().is_some_and(|&(last, _)| last == self.second)
            && summary.leaders.len() >= summary.own().leaders.len()
    }

    /// The index of this race's step in the run that it comes from.
    pub fn step_in(&self, run: &Run) -> usize {
        self.position - run.start.ids.len()
    }
}

/// How many steps of a run have a say in its reply, or with a judge in its answer. Every step of its thinking has a say.
pub fn deciding_steps(greedy: &Run, judge: Option<&Judge>) -> usize {
    let answer = &greedy.ids()[greedy.answer_start..];
    greedy.answer_start + judge.map_or(answer.len(), |judge| judge.deciding_tokens(answer))
}
