//! Computes the data for the Tree view's map: the top tokens after the end of each path, and the chances of the tokens
//! at each fork.

use anyhow::Result;

use super::Job;
use crate::sampling::{RankAndChance, Sampling, Summary};
use crate::scorer::{Engine, Prefix, Query, ReplyEnded};
use crate::token::{TokenId, shared_start};

/// Finds the top next tokens after each of several paths, so that the Tree view's map can extend each path by one
/// token.
#[derive(Clone, PartialEq)]
pub struct Grow {
    pub texts: Vec<Prefix>,
    greedy: Sampling,
    /// The top next tokens after each path (an entry of `texts`) that has been scored so far, with penalties and bias
    /// applied. An entry is `None` if a server ended its reply at the end of that path.
    pub summaries: Vec<Option<Summary>>,
}

impl Grow {
    pub fn new(texts: Vec<Prefix>, sampling: &Sampling) -> Self {
        Self { texts, greedy: sampling.to_greedy(), summaries: Vec::new() }
    }
}

impl Job for Grow {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        let mut due = fitting(&self.texts[self.summaries.len()..], engine);
        if due[0].source.scorer.capabilities().costs_requests {
            due = &due[..1];
        }
        let scores = match engine.predict(&due.iter().cloned().map(Query::next).collect::<Vec<_>>()) {
            Err(error) if error.is::<ReplyEnded>() => {
                self.summaries.push(None);
                return Ok(());
            }
            scores => scores?.concat(),
        };
        let vocabulary = engine.info(&due[0].source)?.vocabulary;
        let summary = |index: usize, text: &Prefix| {
            Some(text.adjust(text.ids.len(), &scores[index], &self.greedy, &vocabulary).summary())
        };
        self.summaries.extend(engine.compute.map(due, summary)?);
        Ok(())
    }

    fn progress(&self) -> f64 {
        self.summaries.len() as f64 / self.texts.len() as f64
    }
}

/// The rank and the chances of one of the tokens that branch off at a fork.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ForkChance {
    pub standing: RankAndChance,
    /// The chance that the token is drawn, after all the sampling stages.
    pub probability: f64,
}

#[derive(Clone, PartialEq)]
pub struct ForkChances {
    pub texts: Vec<Prefix>,
    /// For each fork to be scored, the first token of each of its branches. The matching entry of `texts` is the text
    /// up to that fork.
    pub tokens: Vec<Vec<TokenId>>,
    pub sampling: Sampling,
    /// For each fork that has been scored so far, the chance of the first token of each of its branches, in the same
    /// order as in `tokens`.
    pub chances: Vec<Vec<ForkChance>>,
}

impl ForkChances {
    pub fn new(forks: Vec<(Prefix, Vec<TokenId>)>, sampling: &Sampling) -> Self {
        let (texts, tokens) = forks.into_iter().unzip();
        Self { texts, tokens, sampling: sampling.clone(), chances: Vec::new() }
    }
}

impl Job for ForkChances {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        let done = self.chances.len();
        let due = fitting(&self.texts[done..], engine);
        let scores = engine.predict(&due.iter().cloned().map(Query::next).collect::<Vec<_>>())?.concat();
        let vocabulary = engine.info(&due[0].source)?.vocabulary;
        let at_fork = |index: usize, text: &Prefix| {
            let distribution = text.distribution(scores[index].clone(), &self.sampling, &vocabulary);
            let chance = |&id: &TokenId| ForkChance {
                standing: scores[index].standing(id),
                probability: distribution.probability(distribution.rank_of(id)),
            };
            self.tokens[done + index].iter().map(chance).collect()
        };
        let chances = engine.compute.map(due, at_fork)?;
        self.chances.extend(chances);
        Ok(())
    }

    fn progress(&self) -> f64 {
        self.chances.len() as f64 / self.texts.len() as f64
    }
}

/// Returns as many of the first `texts` as fit together into the model's cache of keys and values. The result always
/// has at least one text.
fn fitting<'a>(texts: &'a [Prefix], engine: &mut Engine) -> &'a [Prefix] {
    let mut tokens = texts[0].ids.len();
    let mut count = 1;
    for pair in texts.windows(2) {
        tokens += pair[1].ids.len() - shared_start(&pair[0].ids, &pair[1].ids);
        if !engine.has_room(&pair[1].source, tokens, count + 1) {
            break;
        }
        count += 1;
    }
    &texts[..count]
}
