//! Simulated Gaussian noise on the logits, and the chance that it changes the greedy token.

use super::Scores;
use super::random::{Normals, Stream};
use crate::token::TokenId;

/// How far a rival's logit can be behind, in standard deviations of the noise, before the rival is ignored. The noise
/// makes a rival that is further behind win less than once in 10¹² times.
const REACH: f64 = 10.0;

pub fn add(scores: &Scores, sigma: f64, stream: Stream) -> Scores {
    Scores::new(scores.logits().iter().zip(stream.normals()).map(|(logit, noise)| logit + sigma * noise))
}

/// Returns the chance that the token at `rank` (at most 64) has the highest logit once Gaussian noise with standard
/// deviation `sigma` is added to every logit. It integrates, over that token's own noise z, the chance that every rival
/// stays below the token.
pub fn win_probability(scores: &Scores, rank: usize, sigma: f64) -> f64 {
    if sigma == 0.0 {
        return f64::from(rank == 1);
    }
    let own = scores.behind(scores.at_rank(rank));
    let rivals = scores.bands().iter().enumerate().filter(|(index, _)| index + 1 != rank);
    let leads: Vec<(f64, f64)> =
        rivals.map(|(_, band)| ((band.gap - own) / sigma, band.count)).filter(|&(lead, _)| lead < REACH).collect();
    let mut wins = 0.0;
    let mut total = 0.0;
    for z in (-56..=56).map(|step| f64::from(step) / 8.0) {
        let above = |lead: f64| 0.5 * libm::erfc((z + lead) / std::f64::consts::SQRT_2);
        let all_below: f64 = leads.iter().map(|&(lead, count)| count * (-above(lead)).ln_1p()).sum();
        let density = (-z * z / 2.0).exp();
        wins += density * all_below.exp();
        total += density;
    }
    wins / total
}

/// Returns the chance that any rival overtakes the best token when Gaussian noise with standard deviation `sigma` is
/// added to the logits.
pub fn flip_probability(scores: &Scores, sigma: f64) -> f64 {
    1.0 - win_probability(scores, 1, sigma)
}

/// Takes the chance pᵢ of a flip at each position, and returns for each position the chance of at least one flip up to
/// there, which is 1 − ∏(1 − pᵢ).
pub fn accumulate(flips: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let so_far = |holds: &mut f64, flip: f64| {
        *holds *= 1.0 - flip;
        Some(1.0 - *holds)
    };
    flips.into_iter().scan(1.0, so_far).collect()
}

/// Returns the tokens that noise with standard deviation `sigma` could realistically move into first place, best first.
pub fn within_reach(scores: &Scores, sigma: f64) -> &[TokenId] {
    scores.top(scores.within(REACH * sigma))
}

/// Adds random noise once to the logit of each token in `contenders`, and returns the index of the token that then
/// comes first.
pub fn trial(scores: &Scores, contenders: &[TokenId], sigma: f64, normals: &mut Normals) -> usize {
    let noisy = contenders.iter().zip(normals).map(|(&id, noise)| scores.behind(id) - sigma * noise);
    noisy.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}
