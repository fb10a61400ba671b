//! What simulated noise does at one position: predicted beside measured.

use serde::Serialize;

use crate::sampling::random::{Purpose, Stream};
use crate::sampling::{Scores, noise};
use crate::token::TokenId;

pub const TRIALS: usize = 2000;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Contender {
    pub id: TokenId,
    pub gap: f64,
    /// The chance that it comes first.
    pub predicted: f64,
    /// The share of the trials in which it did.
    pub measured: f64,
}

/// The best few tokens of noise-free `scores`.
pub fn contenders(scores: &Scores, sigma: f64, server_seed: u64, position: usize) -> Vec<Contender> {
    let wins = noise::tally(scores, sigma, TRIALS, Stream::new(Purpose::Trial, server_seed, 0, position));
    let contender = |(index, (id, gap)): (usize, (TokenId, f64))| Contender {
        id,
        gap,
        // Under any noise a token has some chance, even where the integral underflows.
        predicted: noise::win_probability(scores, index + 1, sigma).max(sigma.min(f64::MIN_POSITIVE)),
        measured: wins.get(index).map_or(0.0, |&wins| wins as f64 / TRIALS as f64),
    };
    scores.summary().leaders.into_iter().enumerate().map(contender).collect()
}
