use std::sync::Arc;

use proptest::prelude::*;

use super::candidates::Candidates;
use super::random::{self, Purpose, Stream};
use super::*;
use crate::testing::{assert_all_close, assert_close, seeded};

fn shape(logits: &[f64], sampling: Sampling) -> Distribution {
    Distribution::new(Arc::new(Scores::new(logits.iter().copied())), &sampling, &[])
}

fn with(values: &[(Stage, f64)]) -> Sampling {
    let mut sampling = Sampling::default();
    values.iter().for_each(|&(stage, value)| sampling.set(stage, value));
    sampling
}

fn probabilities(distribution: &Distribution) -> Vec<f64> {
    (1..=distribution.scores().len()).map(|rank| distribution.probability(rank)).collect()
}

#[test]
fn top_p_keeps_the_shortest_prefix_that_reaches_p() {
    let logits = [0.5, 0.25, 0.125, 0.125].map(f64::ln);
    let kept = [0.75, 0.76, 0.0, 1e-8].map(|p| shape(&logits, with(&[(Stage::TopP, p)])).kept());
    assert_eq!(kept, [2, 3, 1, 1]);
    assert_eq!(shape(&logits, with(&[(Stage::TopK, 100_000.0)])).kept(), 4);
    assert_eq!(shape(&logits, with(&[(Stage::MinP, 0.5)])).kept(), 2);
}

#[test]
fn top_p_sees_the_rescaled_survivors() {
    let distribution = shape(&[0.4, 0.3, 0.2, 0.1].map(f64::ln), with(&[(Stage::TopK, 2.0), (Stage::TopP, 0.5)]));
    assert_eq!([1, 2, 3].map(|rank| distribution.cut_by(rank)), [None, Some(Stage::TopP), Some(Stage::TopK)]);
}

#[test]
fn the_lower_id_wins_an_exact_tie_unless_a_coin_is_tossed() {
    let distribution = shape(&[5.0, 5.0, 1.0], with(&[(Stage::TopK, 1.0)]));
    assert_eq!(
        (probabilities(&distribution), distribution.scores().at_rank(distribution.pick(0.99).0)),
        (vec![1.0, 0.0, 0.0], 0)
    );
    let tossed = shape(&[5.0, 5.0, 1.0], Sampling::greedy()).settled_by(0.9);
    assert_eq!((probabilities(&tossed), tossed.pick(0.0).0, tossed.kept()), (vec![0.0, 1.0, 0.0], 2, 1));
    assert_eq!([1, 2].map(|rank| tossed.cut_by(rank)), [Some(Stage::Temperature), None]);
}

#[test]
fn extreme_temperatures_give_numbers() {
    let cold = shape(&[5.0, 5.0, 1.0], with(&[(Stage::Temperature, 1e-40)]));
    assert_eq!((probabilities(&cold), cold.entropy_bits()), (vec![0.5, 0.5, 0.0], 1.0));
    let hot = shape(&[5.0, 3.0, 1.0, f64::NEG_INFINITY], with(&[(Stage::Temperature, 1e30)]));
    assert_eq!(probabilities(&hot), [1.0 / 3.0, 1.0 / 3.0, 1.0 / 3.0, 0.0]);
    assert_eq!(hot.pick(1.0 - f64::EPSILON / 2.0).0, 3);
}

#[test]
fn the_order_of_the_stages_matters() {
    let first = with(&[(Stage::Temperature, 0.5), (Stage::TopP, 0.8)]);
    let mut last = first;
    last.order = "llama.cpp".parse().unwrap();
    assert_eq!([first, last].map(|sampling| shape(&[3.0, 2.0, 1.0], sampling).kept()), [1, 2]);
    assert!("top-k,top-k,top-p,min-p".parse::<Order>().is_err());
}

/// The stages as they are, except that top-k does `instead`.
fn with_top_k_replaced(logits: &[f64], sampling: Sampling, instead: impl Fn(&mut Candidates)) -> Distribution {
    Distribution::through(Arc::new(Scores::new(logits.iter().copied())), &sampling, |stage, candidates| {
        if stage == Stage::TopK {
            instead(candidates);
        } else if sampling.is_on(stage) {
            (stage.definition().apply)(candidates, sampling.get(stage), &[]);
        }
    })
}

#[test]
fn a_stage_can_cut_from_the_top_and_later_stages_see_the_rest() {
    let logits = [0.4, 0.3, 0.2, 0.1].map(f64::ln);
    let cut = with_top_k_replaced(&logits, with(&[(Stage::TopP, 0.8)]), |candidates| candidates.retain(|id| id != 0));
    assert_all_close(probabilities(&cut), &[0.0, 0.6, 0.4, 0.0], 1e-12);
    assert_eq!([1, 2, 3, 4].map(|rank| cut.cut_by(rank)), [Some(Stage::TopK), None, None, Some(Stage::TopP)]);
    assert_eq!((cut.kept(), cut.odds(), cut.pick_all(vec![0.0, 0.7, 0.999])), (2, None, vec![2, 3, 3]));

    let none_left = with_top_k_replaced(&logits, Sampling::default(), |candidates| candidates.retain(|_| false));
    assert_eq!(none_left.kept(), 4);
}

#[test]
fn a_stage_can_change_the_ranking_and_what_was_cut_stays_cut() {
    let logits = [0.4, 0.3, 0.2, 0.1].map(f64::ln);
    let changed = with_top_k_replaced(&logits, Sampling::default(), |candidates| {
        candidates.keep_best(3);
        candidates.rescore(|id, logit| if id == 0 { logit - 8f64.ln() } else { logit });
    });
    assert_eq!([1, 2, 3, 4].map(|rank| changed.token_at(rank)), [1, 2, 3, 0]);
    assert_all_close(probabilities(&changed), &[0.3 / 0.55, 0.2 / 0.55, 0.0, 0.05 / 0.55], 1e-12);
    assert_eq!((changed.cut_by(3), changed.pick(0.999).0), (Some(Stage::TopK), 4));
    assert_close(changed.tail(&[1]).raw_probability, 0.7, 1e-12);
}

#[test]
fn draws_are_the_same_on_every_machine() {
    assert_eq!(
        [random::draw(7, 4), random::draw(7, 5), random::draw(8, 4)],
        [0.352_050_817_405_628_94, 0.463_764_043_340_669_1, 0.277_736_100_342_555_36]
    );
}

#[test]
fn predicted_and_measured_flips_agree() {
    let scores = Scores::new([2.005, 2.0]);
    // Φ(−0.005 / (0.01 √2))
    assert_close(noise::flip_probability(&scores, 0.01), 0.361_836_8, 1e-6);
    let crowd = Scores::new((0..3000).map(|index| -f64::from(index).sqrt() / 10.0));
    for (scores, sigma) in [(scores, 0.01), (crowd, 0.4)] {
        let mut normals = Stream::new(Purpose::Trial, 1, 0, 0).normals();
        let contenders = noise::within_reach(&scores, sigma);
        let flips = (0..5000).filter(|_| noise::trial(&scores, contenders, sigma, &mut normals) > 0).count();
        assert_close(flips as f64 / 5000.0, noise::flip_probability(&scores, sigma), 0.02);
    }
    assert_eq!(noise::accumulate([0.5, 0.5]), [0.5, 0.75]);
}

/// Sixteenths make exact ties common and keep a shift free of rounding.
fn any_logits() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec((-160..160).prop_map(|n| f64::from(n) / 16.0), 1..300)
}

fn any_sampling() -> impl Strategy<Value = Sampling> {
    let or = |off: f64, range: std::ops::Range<f64>| prop_oneof![1 => Just(off), 2 => range];
    let order = Just(Vec::from_iter(Stage::all().map(Stage::name)))
        .prop_shuffle()
        .prop_map(|names| names.join(",").parse().unwrap());
    (or(0.0, 0.01..10.0), 0..400usize, or(1.0, 0.0..1.0), or(0.0, 0.0..0.5), order).prop_map(
        |(temperature, top_k, top_p, min_p, order)| {
            let mut sampling = with(&[
                (Stage::Temperature, temperature),
                (Stage::TopK, top_k as f64),
                (Stage::TopP, top_p),
                (Stage::MinP, min_p),
            ]);
            sampling.order = order;
            sampling
        },
    )
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn rows_and_tail_sum_to_one_in_rank_order(logits in any_logits(), sampling in any_sampling()) {
        let distribution = shape(&logits, sampling);
        let all = probabilities(&distribution);
        prop_assert!((all.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        prop_assert!(all.is_sorted_by(|a, b| a >= b));
        let shown = logits.len().min(10);
        prop_assert!((all[shown..].iter().sum::<f64>() - distribution.tail(&Vec::from_iter(1..=shown)).probability).abs() < 1e-12);
        prop_assert_eq!((1..=all.len()).filter(|&rank| distribution.cut_by(rank).is_none()).count(), distribution.kept());
    }

    #[test]
    fn the_fast_path_agrees_with_cutting_by_id(logits in any_logits(), sampling in any_sampling(), top_k in 1..50usize) {
        let fast = shape(&logits, sampling.with(Stage::TopK, top_k as f64));
        let by_id = with_top_k_replaced(&logits, sampling, |candidates| {
            candidates.retain(|id| fast.rank_of(id) <= top_k);
        });
        prop_assert_eq!(probabilities(&by_id), probabilities(&fast));
        prop_assert!((1..=logits.len()).all(|rank| by_id.cut_by(rank) == fast.cut_by(rank)));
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
    fn a_shift_changes_nothing(logits in any_logits(), sampling in any_sampling(), shift in -500..500) {
        let shifted: Vec<f64> = logits.iter().map(|logit| logit + f64::from(shift)).collect();
        prop_assert_eq!(probabilities(&shape(&logits, sampling)), probabilities(&shape(&shifted, sampling)));
    }

    #[test]
    fn the_odds_are_exp_of_gap_over_temperature(logits in any_logits(), sampling in any_sampling()) {
        let distribution = shape(&logits, sampling);
        if let Some(odds) = distribution.odds().filter(|&odds| odds < 1e100) {
            prop_assert!((distribution.probability(1) / distribution.probability(2) / odds - 1.0).abs() < 1e-9);
        }
    }

    #[test]
    fn draw_frequencies_fit_the_probabilities(logits in any_logits(), sampling in any_sampling(), seed: u64) {
        let distribution = shape(&logits, sampling);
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
