//! What simulated noise does at one position: predicted beside measured.

use anyhow::Result;

use super::Job;
use crate::sampling::random::{Normals, Purpose, Stream};
use crate::sampling::{Sampling, Scores, noise};
use crate::scorer::{Engine, Prefix};
use crate::token::TokenId;

pub const TRIALS: usize = 2000;
/// A few milliseconds of work.
const NORMALS_A_STEP: usize = 200_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contender {
    pub id: TokenId,
    pub gap: f64,
    /// The chance that it comes first.
    pub predicted: f64,
    /// The share of the trials in which it did.
    pub measured: f64,
}

#[derive(Clone, PartialEq)]
pub struct Trials {
    /// Under an arithmetic without noise.
    prefix: Prefix,
    sampling: Sampling,
    sigma: f64,
    normals: Normals,
    /// For each trial so far, the index of the token that came first.
    winners: Vec<usize>,
    /// The best few tokens, once it is done.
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
            // Under any noise a token has some chance, even where the integral underflows.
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
