//! Compresses the scores of a whole vocabulary into a few hundred numbers, so that they fit into a page. Only some
//! ranks are stored, each with how far its score is behind the best score, and the page's JavaScript interpolates the
//! other ranks. The code calls the compressed scores a `Ladder`, and the stored ranks its rungs.

use crate::sampling::Scores;

/// When a vocabulary's scores are compressed for a page, the score of every rank up to this one is stored. Beyond it,
/// each stored rank is 2% greater than the one before.
const EVERY_RANK: usize = 200;
const UNITS: f64 = 1e6;

/// Returns the ranks whose scores are kept when the scores of `count` tokens are compressed for a page, in rising
/// order. The first is 1 and the last is `count`.
fn rungs(count: usize) -> impl Iterator<Item = usize> {
    let next =
        move |&rank: &usize| (rank < count).then(|| count.min(rank + if rank < EVERY_RANK { 1 } else { rank / 50 }));
    std::iter::successors(Some(1), next)
}

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Ladder {
    /// The number of tokens that have a finite score, and so a chance above 0.
    pub count: usize,
    /// The compressed scores. Only some ranks are stored, and for each of them after the first, this has how much lower
    /// its score is than that of the previous stored rank, in millionths.
    steps: Vec<u64>,
}

impl Ladder {
    pub fn of(scores: &Scores) -> Self {
        let ranked = scores.top(usize::MAX);
        let count = ranked.partition_point(|&id| scores.logit(id).is_finite());
        let gaps: Vec<u64> =
            rungs(count).map(|rank| (scores.behind(ranked[rank - 1]) * UNITS).round() as u64).collect();
        Self { count, steps: gaps.windows(2).map(|pair| pair[1] - pair[0]).collect() }
    }

    /// Decompresses the scores of all ranks, best first, as the page's JavaScript does. Only some ranks are stored, and
    /// the scores between two of them are interpolated linearly.
    pub fn scores(&self) -> Scores {
        let mut logits = vec![0.0];
        let mut gap = 0.0;
        for (rank, &step) in rungs(self.count).skip(1).zip(&self.steps) {
            let ranks = rank - logits.len();
            logits.extend((1..=ranks).map(|part| -(gap + step as f64 * part as f64 / ranks as f64) / UNITS));
            gap += step as f64;
        }
        Scores::new(logits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sampling::{Sampling, Stage};
    use crate::testing::{assert_close, engine, gpt2, prefix};

    #[test]
    fn it_gives_the_chances_of_the_whole_vocabulary_at_any_temperature() -> anyhow::Result<()> {
        let vocabulary = &gpt2().info.tokenizer.vocabulary;
        for prompt in ["I sat on the", "Monday, Tuesday, Wednesday,"] {
            let text = prefix(gpt2(), prompt);
            let scores = engine(gpt2()).next(&text)?;
            let ladder = Ladder::of(&scores);
            assert!(ladder.steps.len() < 500);
            for temperature in [0.002, 0.3, 1.0, 1.5, 10.0] {
                let sampling = Sampling::default().with(Stage::Temperature, temperature);
                let [whole, kept] = [scores.clone(), ladder.scores().into()]
                    .map(|scores| text.distribution(scores, &sampling, vocabulary));
                (1..=10).for_each(|rank| assert_close(kept.probability(rank), whole.probability(rank), 2e-4));
            }
        }
        Ok(())
    }
}
