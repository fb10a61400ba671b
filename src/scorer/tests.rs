//! Tests that a position's logits depend, bit for bit, only on the model, the text and the arithmetic, and not on
//! batching, caching, threads or the processor.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Result;

use super::Arithmetic;
use super::*;
use crate::backend::Model;
use crate::kernels::{Interrupted, Isa, Precision};
use crate::sampling::Scores;
use crate::testing::tiny_gguf::TinyGguf;
use crate::testing::{
    Tiny, assert_says, engine, engine_with, gpt2, instruction_sets, load_converted, load_gguf, prefix, smollm2,
};

const TEXT: &str = "The river rose all night, and by morning the lower town stood in brown water to the sills.";

fn bits(scores: &Scores) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(scores.logits()))
}

/// Scores the whole text in one request, and returns a hash of the logits at each position.
fn at_once(engine: &mut Engine, text: &Prefix) -> Vec<u64> {
    let scores = engine.predict(&[Query { prefix: text.clone(), from: 1, owner: None }]).unwrap();
    scores[0].iter().map(|scores| bits(scores)).collect()
}

fn arithmetics() -> [Arithmetic; 6] {
    let plain = Arithmetic::default();
    [
        plain,
        Arithmetic { precision: Precision::Bf16, busy: true, server_seed: 3, ..plain },
        Arithmetic { precision: Precision::F16, ..plain },
        Arithmetic { precision: Precision::Int8, ..plain },
        Arithmetic { precision: Precision::Int4, ..plain },
        Arithmetic { split: 3, ..plain },
    ]
}

fn assert_invariant(model: &Arc<Model>, text: &Prefix) {
    let length = text.ids.len();
    let fastest = Isa::from_env().unwrap();
    let expected = at_once(&mut engine(model), text);
    let last = expected[length - 1];

    let mut stepping = engine(model);
    let stepped: Vec<u64> = (1..=length).map(|end| bits(&stepping.next(&text.cut(end)).unwrap())).collect();
    assert_eq!(stepped, expected, "token by token");

    let mut appending = engine(model);
    appending.next(&text.cut(3)).unwrap();
    assert_eq!(bits(&appending.next(&text.cut(5)).unwrap()), expected[4], "three cached, two appended");

    for neighbours in [1, 2, 6, 19] {
        let other = |index: usize| {
            let ids = vec![index as u32; 1 + index % 3].into();
            Prefix { ids, ..text.clone() }.under(Arithmetic { split: 1 + index % 2, ..text.source.arithmetic })
        };
        let mut queries: Vec<Query> = (0..neighbours).map(other).map(Query::next).collect();
        queries.insert(neighbours / 2, Query::next(text.cut(4)));
        assert_eq!(bits(&engine(model).predict(&queries).unwrap()[neighbours / 2][0]), expected[3], "in a batch");
    }
    for threads in [2, 3, 7] {
        let mut threaded = engine_with(model, Resources { threads, ..Resources::default() }, fastest);
        assert_eq!(bits(&threaded.next(&text.cut(length - 1)).unwrap()), expected[length - 2], "{threads} threads");
        assert_eq!(bits(&threaded.next(text).unwrap()), last, "{threads} threads");
    }
    for isa in instruction_sets() {
        let mut other = engine_with(model, Resources::default(), isa);
        for end in [1, 3, length] {
            assert_eq!(bits(&other.next(&text.cut(end)).unwrap()), expected[end - 1], "{isa:?}");
        }
    }
    let mut forgetful = engine_with(model, Resources { cache_mb: 0, threads: 1, ..Resources::default() }, fastest);
    forgetful.next(text).unwrap();
    forgetful.next(&text.cut(2).then(&[1])).unwrap();
    let before = forgetful.compute.rows_computed;
    assert_eq!(
        (bits(&forgetful.next(text).unwrap()), forgetful.compute.rows_computed - before),
        (last, length - 2),
        "evicted"
    );
}

#[test]
fn gpt2_has_the_same_bits_however_it_is_run() {
    assert_invariant(gpt2(), &prefix(gpt2(), TEXT));
}

#[test]
fn smollm2_has_the_same_bits_however_it_is_run() {
    assert_invariant(smollm2(), &prefix(smollm2(), TEXT));
}

#[test]
fn every_arithmetic_has_its_own_bits_however_it_is_run() {
    for model in [Tiny::gpt2, Tiny::llama, Tiny::qwen2, Tiny::qwen3, Tiny::granite].map(|make| make().load()) {
        // The text is repeated so that it is too long for one forward pass of the model.
        let texts = arithmetics().map(|arithmetic| prefix(&model, &TEXT.repeat(3)).under(arithmetic));
        texts.iter().for_each(|text| assert_invariant(&model, text));
        let together = engine(&model).predict(&texts.clone().map(Query::next)).unwrap().concat();
        let alone = texts.map(|text| bits(&engine(&model).next(&text).unwrap()));
        assert_eq!(together.iter().map(|scores| bits(scores)).collect::<Vec<_>>(), alone);
        assert_eq!(HashSet::from(alone).len(), alone.len());
    }
}

#[test]
fn every_block_type_has_the_same_bits_however_it_is_run() {
    use candle_core::quantized::GgmlDType::*;
    let load = |tiny, kind| load_gguf(&TinyGguf::new(tiny, kind).bytes()).unwrap();
    for kind in [F32, F16, BF16, Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2K, Q3K, Q4K, Q5K, Q6K] {
        let model = load(Tiny::llama(), kind);
        assert_invariant(&model, &prefix(&model, "The river rose"));
    }
    let model = load(Tiny::granite(), Q4K);
    let as_llama_cpp = Arithmetic { precision: Precision::Ggml, split: 2, ..Arithmetic::default() };
    let mut seen = HashSet::new();
    for arithmetic in arithmetics().into_iter().chain([as_llama_cpp]) {
        let text = prefix(&model, "The river rose").under(arithmetic);
        assert_invariant(&model, &text);
        assert!(seen.insert(bits(&engine(&model).next(&text).unwrap())));
    }
}

/// If this test fails after a change to the kernels, increase `kernels::VERSION`, so that the fingerprints change along
/// with the logits.
#[test]
fn the_bits_are_the_same_on_every_machine() {
    let seen = [gpt2(), smollm2()].map(|model| bits(&engine(model).next(&prefix(model, TEXT)).unwrap()));
    assert_eq!(seen, [2_645_555_404_536_725_671, 2_759_927_215_159_018_567]);
}

/// Each hash covers GPT-2's and SmolLM2's logits at every position of a text. If this fails after a
/// change to the kernels, raise `kernels::VERSION`.
#[test]
fn the_bits_of_every_precision_and_split_are_pinned() {
    let mut seen = String::new();
    for precision in Precision::ALL {
        let plain = Arithmetic { precision, ..Arithmetic::default() };
        let splits = [1, 2, 3, 4, 6, 8, 64].map(|split| Arithmetic { split, ..plain });
        for arithmetic in splits.into_iter().chain([Arithmetic { busy: true, server_seed: 3, ..plain }]) {
            let hashes = [gpt2(), smollm2()].map(|model| {
                let all = at_once(&mut engine(model), &prefix(model, "The river rose all night").under(arithmetic));
                xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(&all))
            });
            seen += &format!("{:016x} {:016x} {arithmetic}\n", hashes[0], hashes[1]);
        }
    }
    assert!(seen == include_str!("../../tests/fixtures/logit-bits-1.txt"), "the bits are now\n{seen}");
}

#[test]
fn only_what_is_new_is_computed() -> Result<()> {
    let model = Tiny::gpt2().load();
    let mut engine = engine(&model);
    let mut rows = |texts: &[&str]| {
        let before = engine.compute.rows_computed;
        engine.predict(&texts.iter().map(|text| Query::next(prefix(&model, text))).collect::<Vec<_>>()).unwrap();
        engine.compute.rows_computed - before
    };
    assert_eq!([rows(&["abcde1", "abcde2", "abcde2"]), rows(&["abcde1"]), rows(&["abcXY"])], [7, 0, 2]);
    let isolated = [(); 2].map(|()| Query { owner: Some(engine.new_owner()), ..Query::next(prefix(&model, "abc")) });
    let rows = engine.compute.rows_computed;
    let bytes = engine.cache_bytes();
    engine.predict(&isolated)?;
    engine.release(&isolated.map(|query| query.owner.unwrap()));
    assert_eq!((engine.compute.rows_computed - rows, engine.cache_bytes()), (6, bytes));
    Ok(())
}

#[test]
fn scores_that_are_not_kept_are_still_shared_within_a_request() -> Result<()> {
    let model = Tiny::gpt2().load();
    let queries = vec![Query::next(prefix(&model, "abc")); 5];
    let [mut keeping, mut dropping] = [engine(&model), engine(&model)];
    dropping.compute.keeps_scores = false;
    assert_eq!(bits(&keeping.predict(&queries)?[4][0]), bits(&dropping.predict(&queries)?[4][0]));
    assert!(dropping.compute.rows_computed == 3 && dropping.cache_bytes() < keeping.cache_bytes());
    Ok(())
}

#[test]
fn an_interrupted_request_can_be_made_again() {
    let model = Tiny::gpt2().load();
    let mut stopped = engine(&model);
    let text = prefix(&model, TEXT);
    stopped.compute.interrupt.store(true, Ordering::SeqCst);
    assert!(stopped.next(&text).unwrap_err().is::<Interrupted>());
    stopped.compute.interrupt.store(false, Ordering::SeqCst);
    assert_eq!(at_once(&mut stopped, &text), at_once(&mut engine(&model), &text));
}

#[test]
fn logits_that_are_not_finite_are_an_error() {
    let mut tiny = Tiny::gpt2();
    tiny.tensors[1].2[0] = f32::NAN;
    let model = tiny.load();
    for arithmetic in arithmetics() {
        assert_says(engine(&model).next(&prefix(&model, "a").under(arithmetic)), "aren't finite");
    }
}

#[test]
fn the_newer_families_have_the_same_bits_however_they_are_run() {
    let as_llama_cpp = Arithmetic { precision: Precision::Ggml, busy: true, ..Arithmetic::default() };
    for family in crate::testing::converted::FAMILIES {
        let (folder, file) = (load_converted(family), load_converted(&format!("{family}.gguf")));
        let mut seen = HashSet::new();
        for (model, arithmetic) in arithmetics().map(|own| (&folder, own)).into_iter().chain([(&file, as_llama_cpp)]) {
            // The text is longer than the model's sliding attention window. It is also long enough for a recurrent
            // model, which caches its whole state only every few dozen tokens, to do so twice.
            let text = prefix(model, TEXT).under(arithmetic);
            assert_invariant(model, &text);
            let chart = engine(model).next(&text).unwrap();
            assert_eq!(bits(&engine(model).layers(&text, &[]).unwrap().last().unwrap().scores), bits(&chart));
            assert!(seen.insert(bits(&chart)), "{family} under {arithmetic}");
        }
    }
}

#[test]
fn a_branch_of_a_recurrent_model_runs_one_token_near_the_end_and_starts_from_a_state_elsewhere() {
    let model = load_converted("qwen3_5");
    let prompt = prefix(&model, &TEXT.repeat(5));
    let length = prompt.ids.len();
    let mut warm = engine(&model);
    let mut rows_for = |text: &Prefix| {
        let before = warm.compute.rows_computed;
        assert_eq!(bits(&warm.next(text).unwrap()), bits(&engine(&model).next(text).unwrap()));
        warm.compute.rows_computed - before
    };
    assert_eq!(rows_for(&prompt), length);
    let mut text = prompt.clone();
    for id in 10..80 {
        text = text.then(&[id]);
        assert_eq!(rows_for(&text), 1);
    }
    for kept in length - 32..length + 70 {
        assert_eq!(rows_for(&text.cut(kept).then(&[4])), 1, "after {kept} tokens");
    }
    // The prompt's first forward pass cached the model's recurrent state after 252 tokens. So a text that branches off
    // after 260 tokens needs 9 tokens computed: the 8 since that state, and the new one.
    assert_eq!(rows_for(&prompt.cut(260).then(&[4])), 9);
    assert_eq!(rows_for(&prompt.cut(100).then(&[4])), 101);
    assert_eq!(rows_for(&prompt.cut(99).then(&[4])), 1);
}

#[test]
fn a_recurrent_model_gives_the_same_bits_whatever_its_cache_has_dropped() {
    let model = load_converted("qwen3_5");
    let text = prefix(&model, &TEXT.repeat(4));
    let expected = at_once(&mut engine(&model), &text);
    let resources = Resources { cache_mb: 1, threads: 1, ..Resources::default() };
    let mut small = engine_with(&model, resources, Isa::from_env().unwrap());
    for end in 1..=text.ids.len() {
        assert_eq!(bits(&small.next(&text.cut(end)).unwrap()), expected[end - 1]);
    }
    assert_eq!(small.compute.rows_computed, text.ids.len(), "a step never loses the traces that it needs");
    for end in (1..text.ids.len()).rev().step_by(37) {
        let layers = small.layers(&text.cut(end), &[]).unwrap();
        assert_eq!(bits(&layers.last().unwrap().scores), expected[end - 1]);
    }
}
