//! Finds how often each top token at one position comes first when random noise is added to the logits. The chance is
//! both predicted by a formula and measured in simulated trials.

use anyhow::Result;

use super::Job;
use crate::sampling::random::{Normals, Purpose, Stream};
use crate::sampling::{Sampling, Scores, noise};
use crate::scorer::{Engine, Prefix};
use crate::token::TokenId;

pub const TRIALS: usize = 2000;
/// How many normally distributed random numbers are generated in one interruptible unit of work. That many take a few
/// milliseconds.
const NORMALS_A_STEP: usize = 200_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contender {
    pub id: TokenId,
    pub gap: f64,
    /// The chance that this token has the highest logit once noise is added, as calculated by a formula and not by
    /// simulation.
    pub predicted: f64,
    /// The share of the simulated trials in which this token had the highest logit once noise was added.
    pub measured: f64,
}

#[derive(Clone, PartialEq)]
pub struct Trials {
    /// The text whose next token is examined. Its arithmetic has no noise, because each trial adds its own.
    prefix: Prefix,
    sampling: Sampling,
    sigma: f64,
    normals: Normals,
    /// For each trial so far, the index (the rank minus 1) of the token that had the highest logit once noise was
    /// added.
    winners: Vec<usize>,
    /// The top few tokens, each with its predicted and its measured chance of having the highest logit once noise is
    /// added. The list is empty until all the simulated trials have finished.
    pub contenders: Vec<Contender>,
}

impl Trials {
    pub fn new(prefix: Prefix, sampling: &Sampling, sigma: f64, server_seed: u64) -> Self {
        let normals = Stream::new(Purpose::Trial, server_seed, 0, prefix.ids.len()).normals();
        Self { prefix, sampling: sampling.to_greedy(), sigma, normals, winners: Vec::new(), contenders: Vec::new() }
    }

    fn conclude(&self, scores: &Scores) -> Vec<Contender> {
        let contender = |(index, (id, gap)): (usize, (TokenId, f64))| Contender {
            id,
            gap,
            // With any noise at all, every token has some chance of getting the highest logit. The predicted chance is
            // therefore kept above 0, even if the numerical integration that computes it underflows.
            predicted: noise::win_probability(scores, index + 1, self.sigma).max(self.sigma.min(f64::MIN_POSITIVE)),
            measured: self.winners.iter().filter(|&&winner| winner == index).count() as f64 / TRIALS as f64,
        };
        scores.summary().leaders.into_iter().enumerate().map(contender).collect()
    }
}

impl Job for Trials {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        let vocabulary = engine.info(&self.prefix.source)?.vocabulary;
        let scores =
            self.prefix.adjust(self.prefix.ids.len(), &engine.next(&self.prefix)?, &self.sampling, &vocabulary);
        let contenders = noise::within_reach(&scores, self.sigma);
        for _ in 0..(NORMALS_A_STEP / contenders.len()).clamp(1, TRIALS - self.winners.len()) {
            self.winners.push(noise::trial(&scores, contenders, self.sigma, &mut self.normals));
        }
        if self.is_done() {
            self.contenders = self.conclude(&scores);
        }
        Ok(())
    }

    fn progress(&self) -> f64 {
        self.winners.len() as f64 / TRIALS as f64
    }
}
