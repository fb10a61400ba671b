mod properties;
mod stages;

use std::sync::{Arc, LazyLock};

use super::random::{self, Purpose, Stream};
use super::*;
use crate::testing::{assert_all_close, assert_close};
use crate::token::{TokenId, Vocabulary};

/// The id of the one test token that contains a line break, and so ends a phrase for the DRY penalty. Every other test
/// token has its own id as its text.
const BREAKER: TokenId = 9;
static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    Vocabulary::new((0..3000).map(|id| if id == BREAKER { ".\n".into() } else { id.to_string() }), Vec::new())
});

fn context<'a>(sampling: &'a Sampling, ids: &'a [TokenId], reply_length: usize) -> Context<'a> {
    Context { sampling, ids, reply_length, reply_start: "", vocabulary: &VOCABULARY, coin: 0.0 }
}

fn shape_in(logits: &[f64], context: &Context) -> Distribution {
    Distribution::new(Arc::new(Scores::new(logits.iter().copied())), context)
}

fn shape(logits: &[f64], sampling: Sampling) -> Distribution {
    shape_in(logits, &context(&sampling, &[], 0))
}

fn by_id(distribution: &Distribution) -> Vec<f64> {
    (0..distribution.scores().len() as TokenId).map(|id| distribution.probability(distribution.rank_of(id))).collect()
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
    let tossed = shape_in(&[5.0, 5.0, 1.0], &Context { coin: 0.9, ..context(&Sampling::greedy(), &[], 0) });
    assert_eq!((probabilities(&tossed), tossed.pick(0.0).0, tossed.kept()), (vec![0.0, 1.0, 0.0], 2, 1));
    assert_eq!([1, 2].map(|rank| tossed.cut_by(rank)), [Some(Stage::Temperature), None]);
}

#[test]
fn extreme_temperatures_give_numbers() {
    let cold = shape(&[5.0, 5.0, 1.0], with(&[(Stage::Temperature, 1e-40)]));
    assert_eq!((probabilities(&cold), cold.entropy_bits().unwrap()), (vec![0.5, 0.5, 0.0], 1.0));
    let hot = shape(&[5.0, 3.0, 1.0, f64::NEG_INFINITY], with(&[(Stage::Temperature, 1e30)]));
    assert_eq!(probabilities(&hot), [1.0 / 3.0, 1.0 / 3.0, 1.0 / 3.0, 0.0]);
    assert_eq!(hot.pick(1.0 - f64::EPSILON / 2.0).0, 3);
}

#[test]
fn the_order_of_the_stages_matters() {
    let first = with(&[(Stage::Temperature, 0.5), (Stage::TopP, 0.8)]);
    let mut last = first.clone();
    last.order = "llama.cpp".parse().unwrap();
    assert_eq!([first, last].map(|sampling| shape(&[3.0, 2.0, 1.0], sampling).kept()), [1, 2]);
    assert!("top-k,top-k,top-p,min-p".parse::<Order>().is_err());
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
    // The expected value is Φ(−0.005 / (0.01 √2)), where Φ is the normal distribution function, 0.005 is the gap and
    // 0.01 is the noise on each logit.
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
