//! Tests of finding a reply's margin on a local model, mainly of how many token positions the model has to compute for
//! it.

use anyhow::Result;

use super::rescore::TRIALS;
use super::{MarginCheck, Verdict};
use crate::analysis::Job;
use crate::analysis::runs::{Mode, Run, Runs};
use crate::kernels::Precision;
use crate::sampling::{Sampling, Settings};
use crate::scorer::{Arithmetic, Engine, Prefix};
use crate::testing::{Tiny, engine, prefix};

const LENGTH: usize = 8;

fn greedy(engine: &mut Engine, prompt: Prefix) -> Result<Run> {
    let run = Run::new(prompt, Settings::of(Sampling::greedy()), Mode::Greedy, LENGTH);
    Ok(Runs::new([run]).finish(engine, &|_| ())?.runs.remove(0))
}

/// Overwrites the gap at each token of `reply` with `gaps`, finds the reply's margin, and returns how many token
/// positions the model computed in order to find it.
fn check_with_gaps(engine: &mut Engine, mut reply: Run, gaps: [f64; LENGTH]) -> Result<usize> {
    for (step, gap) in reply.steps.iter_mut().zip(gaps) {
        step.summary.leaders.truncate(2);
        step.summary.leaders[1].1 = gap;
    }
    let before = engine.compute.rows_computed;
    MarginCheck::at_zero(&reply, None).finish(engine, &|_| ())?;
    Ok(engine.compute.rows_computed - before)
}

#[test]
fn what_a_quantisation_does_to_every_run_alike_is_no_chance_of_a_change() -> Result<()> {
    let model = Tiny::gpt2().load();
    let mut engine = engine(&model);
    let mut verdict_under = |precision, text: &str| {
        let mut reply =
            greedy(&mut engine, prefix(&model, text).under(Arithmetic { precision, ..Arithmetic::default() }))?;
        // The reply of every precision is given the same gaps. The verdicts can then differ between precisions only
        // through how far the logits change when the reply is scored again under a busy server's arithmetics.
        for step in &mut reply.steps {
            step.summary.leaders.truncate(2);
            step.summary.leaders[1].1 = 0.3;
        }
        let margin = MarginCheck::at_zero(&reply, None).finish(&mut engine, &|_| ())?.margin();
        anyhow::Ok(margin.unwrap().verdict)
    };
    for text in ["one", "two", "three", "four", "five"] {
        for precision in [Precision::F32, Precision::Int8, Precision::Int4] {
            assert_eq!(verdict_under(precision, text)?, Verdict::Holds, "{text} in {precision:?}");
        }
    }
    Ok(())
}

#[test]
fn trials_go_only_as_far_as_a_close_race_and_share_the_start_of_their_prompts() -> Result<()> {
    let model = Tiny::gpt2().load();
    let mut engine = engine(&model);
    let start = "a".repeat(40);
    let mut check = |end: &str, gaps| {
        let reply = greedy(&mut engine, prefix(&model, &format!("{start}{end}")))?;
        check_with_gaps(&mut engine, reply, gaps)
    };
    // If no race is close enough to flip, the text is scored under only one other arithmetic, and only up to the token
    // with the smallest gap.
    assert_eq!(check("b", [9.0, 8.0, 9.0, 9.0, 9.0, 9.0, 9.0, 9.0])?, 42);
    // If a race is close enough to flip, the text is scored again under `TRIALS` other arithmetics. All the prompts in
    // this test share their first 40 tokens. The first arithmetic has those tokens in the cache from the previous
    // assertion, while the other arithmetics must compute them.
    let close_at_the_third = [9.0, 9.0, 0.0, 9.0, 9.0, 9.0, 9.0, 9.0];
    assert_eq!(check("c", close_at_the_third)?, (TRIALS - 1) * 40 + TRIALS * 3);
    assert_eq!(check("d", close_at_the_third)?, TRIALS * 3);
    Ok(())
}
