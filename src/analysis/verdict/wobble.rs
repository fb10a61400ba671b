//! Estimates the wobble: the standard deviation of the gap between two tokens, from one run to the next. Scoring a
//! position again changes the logit of every token, so one scoring gives many samples of how far a logit can change.
//! Averaging over all the top tokens of a position therefore gives a steady estimate from a few scorings. An estimate
//! from only the two tokens of one race would need dozens.

/// How many of the top tokens at a position are used together to estimate the wobble there.
pub const POOLED_TOKENS: usize = 32;

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Estimates the variance of the gap between two tokens from `moves`, the changes in several tokens' logits. The mean
/// change is subtracted, because a change that all tokens share affects no gap. The variance is doubled, because a gap
/// depends on two logits.
pub fn gap_variance(moves: &[f64]) -> f64 {
    let shared = mean(moves);
    let squares: f64 = moves.iter().map(|own| (own - shared).powi(2)).sum();
    2.0 * squares / (moves.len().max(2) - 1) as f64
}

/// Estimates how much the gap between two tokens varies from run to run, as a variance. Each entry of `runs` has one
/// run's logits (or changes in logits) for the same tokens. Returns `None` if there are fewer than two runs.
pub fn gap_variance_between(runs: &[Vec<f64>]) -> Option<f64> {
    let [first, _, ..] = runs else { return None };
    let token_mean = |token: usize| runs.iter().map(|run| run[token]).sum::<f64>() / runs.len() as f64;
    let means: Vec<f64> = (0..first.len()).map(token_mean).collect();
    let around_means =
        |run: &Vec<f64>| gap_variance(&run.iter().zip(&means).map(|(figure, mean)| figure - mean).collect::<Vec<_>>());
    Some(runs.iter().map(around_means).sum::<f64>() / (runs.len() - 1) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_close;

    #[test]
    fn for_two_tokens_it_is_the_variance_of_their_gap() {
        // The gaps in the three runs are 1, 2 and 3. Each run also shifts both logits by a common amount, which must
        // not affect the variance.
        let runs = [vec![5.0, 4.0], vec![-1.0, -3.0], vec![3.5, 0.5]];
        assert_close(gap_variance_between(&runs).unwrap(), 1.0, 1e-12);
        assert_eq!(gap_variance_between(&runs[..1]), None);
        assert_close(gap_variance(&[7.1, 6.9]), 0.04, 1e-12);
    }
}
