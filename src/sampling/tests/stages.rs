//! Tests of each sampling stage, with expected values that are worked out from the stage's definition.

use super::*;

/// Returns the amount that the stages add to the logit of each of ten tokens, whose logits all start at zero.
fn adjustments(sampling: &Sampling, ids: &[TokenId], reply_length: usize) -> Vec<f64> {
    let distribution = shape_in(&[0.0; 10], &context(sampling, ids, reply_length));
    (0..10).map(|id| distribution.adjustment(id)).collect()
}

fn biased(biases: &[&str]) -> Sampling {
    let mut sampling = Sampling::default();
    for bias in biases {
        sampling.set_bias(Bias::parse(bias).unwrap()).unwrap();
    }
    sampling
}

#[test]
fn repetition_divides_a_positive_logit_and_multiplies_a_negative_one_once() {
    let sampling = with(&[(Stage::Repetition, 2.0)]);
    let distribution = shape_in(&[4.0, -1.0, 3.0], &context(&sampling, &[0, 1, 0], 0));
    assert_eq!((distribution.ranking().logits(), distribution.ranking().gap()), (&[2.0, -2.0, 3.0][..], Some(1.0)));
    assert_eq!((distribution.token_at(1), distribution.scores().logit(0)), (2, 4.0));
    assert_eq!(distribution.ranking().standing(2), distribution.scores().standing(2));
}

#[test]
fn presence_and_frequency_count_the_reply_within_the_window() {
    let mut sampling = with(&[(Stage::Presence, 0.5), (Stage::Frequency, 0.25)]);
    assert_eq!(adjustments(&sampling, &[0, 1, 1, 2, 1], 4)[..3], [0.0, -1.25, -0.75]);
    sampling.window = Some(1);
    assert_eq!(adjustments(&sampling, &[0, 1, 1, 2, 1], 4)[..3], [0.0, -0.75, 0.0]);
}

#[test]
fn dry_grows_with_the_longest_repeat_that_a_token_would_go_on_with() {
    let dry = with(&[(Stage::Dry, 0.8)]);
    // The text ends in 1 2 3. Earlier in the text, 1 2 3 was followed by token 4, 2 3 by token 5, and 3 alone by token
    // 6.
    let text = [1, 2, 3, 4, 0, 2, 3, 5, 3, 6, 1, 2, 3];
    assert_all_close(adjustments(&dry, &text, 0), &[0.0, 0.0, 0.0, 0.0, -0.8 * 1.75, -0.8, 0.0, 0.0, 0.0, 0.0], 1e-12);
    // A repeated phrase may overlap its earlier occurrence, as in this text of six equal tokens.
    assert_close(adjustments(&dry, &[1; 6], 0)[1], -0.8 * 1.75f64.powi(3), 1e-12);
}

#[test]
fn dry_stops_at_a_breaker_spares_it_and_looks_back_64_tokens() {
    let dry = with(&[(Stage::Dry, 1.0)]);
    assert_eq!(adjustments(&dry, &[1, BREAKER, 2, 3, 4, 1, BREAKER, 2, 3], 0)[4], -1.0);
    assert_eq!(adjustments(&dry, &[1, BREAKER, 3, 4, 1, BREAKER, 3], 0), [0.0; 10]);
    assert_eq!(adjustments(&dry, &[1, 2, BREAKER, 1, 2], 0), [0.0; 10]);
    let apart = |between: u32| [1, 2, 3].into_iter().chain(100..100 + between).chain([1, 2]).collect::<Vec<_>>();
    assert_eq!([59, 60].map(|between| adjustments(&dry, &apart(between), 0)[3]), [-1.0, 0.0]);

    let mut endless = with(&[(Stage::Dry, 100.0)]);
    endless.window = Some(5000);
    assert_eq!(by_id(&shape_in(&[0.0, 0.0], &context(&endless, &[1; 5000], 0))), [1.0, 0.0]);
}

#[test]
fn top_n_sigma_measures_the_survivors_whatever_the_temperature() {
    // The finite logits have a mean of 5 and a standard deviation of 2.
    let logits = [9.0, 7.0, 5.0, 5.0, 4.0, 4.0, 4.0, 2.0, f64::NEG_INFINITY];
    let kept = |n, order: &str, more: &[(Stage, f64)]| {
        let mut sampling = with(more).with(Stage::TopNSigma, n);
        sampling.order = order.parse().unwrap();
        shape(&logits, sampling).kept()
    };
    assert_eq!([0.99, 1.0, 2.0, 2.5].map(|n| kept(n, "llama.cpp", &[])), [1, 2, 4, 7]);
    let last = "temperature,top-k,top-p,min-p,top-n-sigma";
    assert_eq!(kept(2.0, last, &[(Stage::Temperature, 5.0)]), 4);
    // If top-k 2 runs first, only the logits 9 and 7 remain, and their standard deviation is 1.
    assert_eq!(["llama.cpp", last].map(|order| kept(1.5, order, &[(Stage::TopK, 2.0)])), [2, 1]);
    assert_eq!(Stage::TopNSigma.parse("-1"), Ok(0.0));
}

#[test]
fn typical_sampling_can_cut_the_best_and_keeps_equals_together() {
    // In nats, the entropy of these probabilities is 1.47, and the tokens' surprises are 0.92, 1.61, 1.61, 2.30 and
    // 2.30.
    let logits = [0.4, 0.2, 0.2, 0.1, 0.1].map(f64::ln);
    let typical = |mass| shape(&logits, with(&[(Stage::Typical, mass)]));
    assert_all_close(by_id(&typical(0.1)), &[0.0, 0.5, 0.5, 0.0, 0.0], 1e-12);
    assert_all_close(by_id(&typical(0.5)), &[0.5, 0.25, 0.25, 0.0, 0.0], 1e-12);
    assert_eq!((typical(0.1).cut_by(1), typical(0.1).pick(0.0).0), (Some(Stage::Typical), 2));
}

#[test]
fn xtc_is_the_mixture_of_its_two_outcomes() {
    let logits = [0.5, 0.3, 0.1, 0.06, 0.04].map(f64::ln);
    let always = shape(&logits, with(&[(Stage::Xtc, 1.0)]));
    assert_all_close(by_id(&always), &[0.0, 0.0, 0.5, 0.3, 0.2], 1e-12);
    assert_eq!((always.cut_by(2), always.kept()), (Some(Stage::Xtc), 3));

    let sometimes = shape(&logits, with(&[(Stage::Xtc, 0.25)]));
    assert_all_close(by_id(&sometimes), &[0.375, 0.225, 0.2, 0.12, 0.08], 1e-12);
    assert_eq!((sometimes.cut_by(1), sometimes.kept()), (None, 5));
    assert_close(sometimes.mass_left_by(Stage::Xtc).unwrap(), 0.75 + 0.25 * 0.2, 1e-12);

    let one_top_choice = [0.9, 0.05, 0.05];
    assert_all_close(by_id(&shape(&one_top_choice.map(f64::ln), with(&[(Stage::Xtc, 1.0)]))), &one_top_choice, 1e-12);
}

#[test]
fn xtc_changes_greedy_only_where_it_comes_before_the_temperature() {
    let logits = [0.5, 0.3, 0.2].map(f64::ln);
    let mut sampling = Sampling::greedy().with(Stage::Xtc, 0.25);
    assert!(sampling.takes_the_best() && by_id(&shape(&logits, sampling.clone())) == [1.0, 0.0, 0.0]);
    sampling.order = "llama.cpp".parse().unwrap();
    assert!(!sampling.takes_the_best() && by_id(&shape(&logits, sampling)) == [0.75, 0.0, 0.25]);
}

#[test]
fn a_bias_comes_before_the_penalties_and_a_ban_cuts() {
    let sampling = biased(&["0=ban", "2=5"]).with(Stage::Repetition, 2.0);
    let distribution = shape_in(&[9.0, 3.0, 3.0], &context(&sampling, &[2], 0));
    assert_eq!(distribution.ranking().logits(), [f64::NEG_INFINITY, 3.0, 4.0]);
    assert_eq!((distribution.kept(), distribution.cut_by(3), distribution.problem()), (2, Some(Stage::Bias), None));
}

#[test]
fn a_bias_that_cannot_act_is_named() {
    let banned = shape(&[1.0, 2.0, 3.0, 0.0], biased(&["0=ban", "1=ban", "2=ban"]));
    assert_eq!(banned.ranking().top(4), [3, 2, 1, 0], "tokens that are ruled out keep the model's own order");
    assert!((1..=4).all(|rank| banned.rank_of(banned.token_at(rank)) == rank));
    let problem = |logits: &[f64], biases| shape(logits, biased(biases)).problem().unwrap_or_default().to_owned();
    assert!(problem(&[1.0, 2.0], &["0=ban", "1=-inf"]).starts_with("every token"));
    assert!(problem(&[1.0, f64::NEG_INFINITY], &["0=ban"]).starts_with("every token"));
    assert!(problem(&[1.0, 2.0], &["0 1=2"]).starts_with("0␣1 is no single token"));
    assert_eq!(Bias::parse("␣a=b\\n=-2"), Ok(Bias { text: " a=b\n".into(), amount: -2.0 }));
    assert!(["cat", "=1", "cat=inf", "cat=nan", "cat=1e9"].iter().all(|typed| Bias::parse(typed).is_err()));
}

#[test]
fn an_engines_name_or_its_four_stages_place_the_others() {
    let names = |text: &str| text.parse::<Order>().unwrap().stages().map(Stage::name).join(" ");
    let llama = "schema bias repetition-penalty frequency-penalty presence-penalty dry top-n-sigma top-k typical top-p min-p xtc temperature";
    assert_eq!([names("llama.cpp"), names("top-k,top-p,min-p,temperature")], [llama; 2]);
    assert!(names("transformers").ends_with("temperature top-k top-p min-p typical xtc"));
    assert_eq!("temperature,top-k,bias,top-p,min-p".parse::<Order>(), Err(BIAS_IS_FIRST.into()));
}

#[test]
fn moving_one_penalty_behind_the_temperature_leaves_the_others_before_it() {
    let moved = Order::default().swapped(Stage::Temperature, Stage::Repetition).unwrap();
    assert_eq!("temperature,repetition-penalty,top-k,top-p,min-p".parse(), Ok(moved));
    let mut sampling = Sampling::greedy().with(Stage::Dry, 1.0);
    sampling.order = moved;
    assert!(sampling.takes_the_best() && sampling.to_greedy().is_on(Stage::Dry));
    assert!(!sampling.with(Stage::Repetition, 1.1).to_greedy().is_on(Stage::Repetition));
}
