//! Property tests of the rules that must be true for any combination and order of sampling stages.

use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

/// Generates random logits that are multiples of 1/16. That makes exact ties common, and lets a constant be added to
/// them without rounding.
fn any_logits() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec((-160..160).prop_map(|n| f64::from(n) / 16.0), 1..300)
}

/// Generates a random text that mostly uses only three different tokens, so that phrases repeat.
fn any_text() -> impl Strategy<Value = Vec<TokenId>> {
    prop::collection::vec(prop_oneof![5 => 0..3u32, 1 => 0..300u32], 0..40)
}

fn any_sampling() -> impl Strategy<Value = Sampling> {
    let value = |stage: Stage| {
        let on = match stage {
            Stage::Temperature => prop_oneof![1 => Just(0.0), 4 => 0.01..10.0].boxed(),
            Stage::TopK => (1..400).prop_map(f64::from).boxed(),
            Stage::Xtc => prop_oneof![Just(1.0), 0.0..1.0].boxed(),
            Stage::TopP | Stage::Typical => (0.01..1.0).boxed(),
            Stage::MinP => (0.0..0.5).boxed(),
            Stage::Presence | Stage::Frequency => (-2.0..2.0).boxed(),
            _ => (0.5..3.0).boxed(),
        };
        prop_oneof![Just(stage.definition().off), on].prop_map(move |value| (stage, value))
    };
    let values: Vec<_> = Stage::numeric().map(value).collect();
    let order = Just(Vec::from_iter(Stage::numeric().map(Stage::name))).prop_shuffle();
    let biases = prop::collection::vec((0..5u32, prop_oneof![Just(Bias::BAN), -9.0..9.0]), 0..3);
    (values, order, biases, prop::option::of(1..30usize)).prop_map(|(values, order, biases, window)| {
        let mut sampling = with(&values);
        sampling.order = order.join(",").parse().unwrap();
        sampling.window = window;
        for (id, amount) in biases {
            sampling.set_bias(Bias { text: id.to_string(), amount }).unwrap();
        }
        sampling
    })
}

fn softmax(logits: &[f64]) -> Vec<f64> {
    let best = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let total: f64 = logits.iter().map(|logit| (logit - best).exp()).sum();
    logits.iter().map(|logit| (logit - best).exp() / total).collect()
}

/// A simple reference implementation of the stages, which returns each token's probability. As in llama.cpp or
/// transformers, each stage works on every logit, and a cut token gets minus infinity.
fn plainly(mut logits: Vec<f64>, context: &Context, xtc_acts: bool) -> Vec<f64> {
    let sampling = context.sampling;
    for stage in sampling.active() {
        let value = sampling.get(stage);
        let p = softmax(&logits);
        let mut ranked: Vec<usize> = (0..logits.len()).filter(|&id| logits[id].is_finite()).collect();
        ranked.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
        let reaching = |ids: &[usize], goal: f64| {
            let sums = ids.iter().scan(0.0, |sum, &id| Some(std::mem::replace(sum, *sum + p[id])));
            sums.take_while(|&before| before < goal).count().max(1)
        };
        let best = ranked[0];
        match stage {
            Stage::Temperature if value == 0.0 => ranked.truncate(1),
            Stage::Temperature => logits.iter_mut().for_each(|logit| *logit /= value),
            Stage::TopK => ranked.truncate(value as usize),
            Stage::TopP => ranked.truncate(reaching(&ranked, value - 1e-6)),
            Stage::MinP => ranked.retain(|&id| p[id] >= value * p[best]),
            Stage::TopNSigma => {
                let mean = ranked.iter().map(|&id| logits[id]).sum::<f64>() / ranked.len() as f64;
                let variance = ranked.iter().map(|&id| (logits[id] - mean).powi(2)).sum::<f64>() / ranked.len() as f64;
                ranked.retain(|&id| logits[id] >= logits[best] - value * variance.sqrt());
            }
            Stage::Typical => {
                let entropy: f64 = p.iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum();
                let distance = |id: usize| (-p[id].ln() - entropy).abs();
                ranked.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
                let farthest = distance(ranked[reaching(&ranked, value) - 1]);
                ranked.retain(|&id| distance(id) <= farthest);
            }
            Stage::Xtc => {
                let top_choices = ranked.iter().filter(|&&id| xtc_acts && p[id] >= 0.1 - 1e-12).count();
                ranked.drain(..top_choices.saturating_sub(1));
            }
            Stage::Repetition => {
                for id in ranked.iter().filter(|&&id| context.in_window(context.ids).contains(&(id as TokenId))) {
                    logits[*id] = if logits[*id] < 0.0 { logits[*id] * value } else { logits[*id] / value };
                }
            }
            // These stages add an amount that doesn't depend on the logit, and `stages.rs` tests them with worked
            // examples. So this reference implementation gets the amounts by running the program's own code on logits
            // of zero.
            Stage::Presence | Stage::Frequency | Stage::Dry | Stage::Bias | Stage::Schema => {
                let mut alone = Sampling::default();
                alone.copy(stage, sampling);
                alone.window = sampling.window;
                let added = shape_in(&vec![0.0; logits.len()], &Context { sampling: &alone, ..*context });
                (0..).zip(&mut logits).for_each(|(id, logit)| *logit += added.adjustment(id));
            }
        }
        logits =
            (0..logits.len()).map(|id| if ranked.contains(&id) { logits[id] } else { f64::NEG_INFINITY }).collect();
    }
    softmax(&logits)
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn the_fast_path_agrees_with_the_plain_definitions(logits in any_logits(), sampling in any_sampling(), text in any_text()) {
        let context = context(&sampling, &text, text.len() / 2);
        let [spared, acted] = [false, true].map(|xtc_acts| plainly(logits.clone(), &context, xtc_acts));
        let chance = sampling.get(Stage::Xtc);
        let expected: Vec<f64> = spared.iter().zip(acted).map(|(spared, acted)| (1.0 - chance) * spared + chance * acted).collect();
        let distribution = shape_in(&logits, &context);
        assert_all_close(by_id(&distribution), &expected, 1e-9);
        assert_close(distribution.entropy_bits().unwrap(), expected.iter().filter(|&&p| p > 0.0).map(|p| -p * p.log2()).sum(), 1e-7);
        assert_close(distribution.greatest_probability(), expected.into_iter().fold(0.0, f64::max), 1e-9);
    }

    #[test]
    fn rows_and_tail_sum_to_one_and_each_stage_leaves_no_more(logits in any_logits(), sampling in any_sampling(), text in any_text()) {
        let distribution = shape_in(&logits, &context(&sampling, &text, text.len() / 2));
        let all = probabilities(&distribution);
        prop_assert!((all.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        prop_assert!(distribution.mixture(1).is_some() || all.iter().filter(|&&p| p > 0.0).is_sorted_by(|a, b| a >= b));
        let shown = logits.len().min(10);
        prop_assert!((all[shown..].iter().sum::<f64>() - distribution.tail(&Vec::from_iter(1..=shown)).probability).abs() < 1e-12);
        prop_assert_eq!((1..=all.len()).filter(|&rank| distribution.cut_by(rank).is_none()).count(), distribution.kept());
        let stages = sampling.order.stages();
        prop_assert!(stages.map(|stage| distribution.left_by(stage)).is_sorted_by(|a, b| a >= b));
        prop_assert!(stages.map(|stage| distribution.mass_left_by(stage).unwrap()).is_sorted_by(|a, b| a + 1e-12 >= *b));
    }

    #[test]
    fn settings_come_back_from_json(sampling in any_sampling()) {
        let settings = Settings::of(sampling);
        prop_assert_eq!(serde_json::from_str::<Settings>(&serde_json::to_string(&settings).unwrap()).unwrap(), settings);
    }

    #[test]
    fn a_ranking_made_from_the_models_own_is_a_full_sort(seed: u64, sampling in any_sampling(), text in any_text()) {
        let mut stream = Stream::new(Purpose::Trial, seed, 0, 0);
        let logits: Vec<f64> = (0..2500).map(|_| (stream.uniform() * 200.0).round() / 16.0).collect();
        let distribution = shape_in(&logits, &context(&sampling, &text, text.len()));
        // Build the expected ranking, in which tokens with a logit of minus infinity come last, ordered by the model's
        // original logits.
        let placed = |(&now, own): (&f64, &f64)| if now.is_finite() { now } else { own - 1e12 };
        let afresh = Scores::new(distribution.ranking().logits().iter().zip(&logits).map(placed));
        prop_assert_eq!(distribution.ranking().top(usize::MAX), afresh.top(usize::MAX));
    }

    #[test]
    fn every_tier_agrees_with_a_full_sort(logits in any_logits()) {
        let scores = Scores::new(logits.iter().copied());
        let mut sorted: Vec<u32> = (0..logits.len() as u32).collect();
        sorted.sort_by(|&a, &b| logits[b as usize].total_cmp(&logits[a as usize]));
        for (rank, &id) in (1..).zip(&sorted) {
            prop_assert_eq!((scores.at_rank(rank), scores.rank_of(id)), (id, rank));
        }
        prop_assert_eq!(scores.bands().iter().map(|band| band.count).sum::<f64>(), logits.len() as f64);
    }

    #[test]
    fn without_penalties_a_shift_changes_nothing(logits in any_logits(), mut sampling in any_sampling(), shift in -500..500) {
        sampling.turn_off(Stage::Bias);
        let shifted: Vec<f64> = logits.iter().map(|logit| logit + f64::from(shift)).collect();
        prop_assert_eq!(probabilities(&shape(&logits, sampling.clone())), probabilities(&shape(&shifted, sampling)));
    }

    #[test]
    fn the_odds_are_those_of_the_first_two_bars(logits in any_logits(), sampling in any_sampling(), text in any_text()) {
        let distribution = shape_in(&logits, &context(&sampling, &text, text.len() / 2));
        if let Some(odds) = distribution.odds().filter(|&odds| odds < 1e100) {
            prop_assert!((distribution.probability(1) / distribution.probability(2) / odds - 1.0).abs() < 1e-9);
        }
    }

    #[test]
    fn draw_frequencies_fit_the_probabilities(logits in any_logits(), sampling in any_sampling(), text in any_text(), seed: u64) {
        let distribution = shape_in(&logits, &context(&sampling, &text, text.len() / 2));
        let draws: Vec<f64> = (0..1000).map(|position| random::draw(seed, position)).collect();
        let mut picks: Vec<usize> = draws.iter().map(|&u| distribution.pick(u).0).collect();
        for (rank, p) in (1..).zip(probabilities(&distribution)) {
            let seen = picks.iter().filter(|&&pick| pick == rank).count() as f64;
            let allowed = if p == 0.0 { 0.0 } else { 5.0 * (1000.0 * p * (1.0 - p)).sqrt() + 3.0 };
            prop_assert!((seen - 1000.0 * p).abs() <= allowed, "rank {rank}: {seen} draws at p = {p}");
        }
        picks.sort_unstable();
        prop_assert_eq!(distribution.pick_all(draws), picks);
    }
}
