//! Tests that the real models give the same results as Python's transformers library, whose results are recorded in
//! tests/reference.

use serde::Deserialize;

use super::*;
use crate::analysis::Job;
use crate::analysis::layers::Lens;
use crate::analysis::runs::{Mode, Run, Runs};
use crate::analysis::scan::{Scan, perplexity};
use crate::kernels::Precision;
use crate::sampling::{Sampling, Settings, Stage};
use crate::scorer::Query;
use crate::token::TokenId;

const TOLERANCE: f64 = 0.002;

#[derive(Deserialize)]
struct Reference {
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    prompt: String,
    prompt_ids: Vec<TokenId>,
    top_ids: Vec<TokenId>,
    top_logits: Vec<f64>,
    entropy_bits: f64,
    prompt_perplexity: Option<f64>,
    shaped: Vec<Shaped>,
    greedy_ids: Vec<TokenId>,
    greedy_gaps: Vec<f64>,
}

#[derive(Deserialize)]
struct Shaped {
    #[serde(flatten)]
    settings: Settings,
    kept: usize,
    probabilities: Vec<f64>,
}

fn assert_matches(model: &Arc<Model>, reference: &str) -> Result<()> {
    let mut engine = engine(model);
    let mut runs = Vec::new();
    let cases = serde_json::from_str::<Reference>(reference)?.cases;
    for case in &cases {
        let start = prefix(model, &case.prompt);
        assert_eq!(start.ids[..], case.prompt_ids);
        let scan = Scan::new(vec![start.clone()], 1, model.info.context, 0.0).finish(&mut engine, &|_| ())?;
        let seen = perplexity(scan.readings[0].iter().filter_map(|reading| reading.standing));
        assert_close(seen.unwrap_or(1.0) / case.prompt_perplexity.unwrap_or(1.0), 1.0, TOLERANCE);

        let scores = engine.next(&start)?;
        assert_eq!(scores.top(10), case.top_ids, "{}", case.prompt);
        assert_all_close(case.top_ids.iter().map(|&id| scores.logit(id)), &case.top_logits, TOLERANCE);
        assert_close(scores.raw_entropy_bits().unwrap(), case.entropy_bits, TOLERANCE);
        for Shaped { settings, kept, probabilities } in &case.shaped {
            let distribution = start.distribution(scores.clone(), &settings.sampling, &model.info.tokenizer.vocabulary);
            assert_close(distribution.kept() as f64, *kept as f64, (*kept as f64 * TOLERANCE).max(1.0));
            assert_all_close((1..=10).map(|rank| distribution.probability(rank)), probabilities, TOLERANCE);
        }
        runs.push(Run::new(start, Settings::default(), Mode::Greedy, case.greedy_ids.len()));
    }
    let runs = Runs::new(runs).finish(&mut engine, &|_| ())?.runs;
    assert!(cases.len() >= 5 && runs.len() == cases.len());
    for (run, case) in runs.iter().zip(&cases) {
        assert_eq!(run.ids(), case.greedy_ids, "{}", case.prompt);
        assert_all_close(run.steps.iter().filter_map(|step| step.summary.gap()), &case.greedy_gaps, TOLERANCE);
    }
    Ok(())
}

#[test]
fn gpt2_matches_transformers() -> Result<()> {
    assert_matches(gpt2(), include_str!("../../tests/reference/gpt2.json"))
}

#[test]
fn distilgpt2_matches_transformers() -> Result<()> {
    assert_matches(
        &load("distilbert/distilgpt2", Kernels::Exact)?,
        include_str!("../../tests/reference/distilgpt2.json"),
    )
}

#[test]
fn smollm2_matches_transformers() -> Result<()> {
    assert_matches(smollm2(), include_str!("../../tests/reference/smollm2.json"))
}

/// Checks the logits of three tiny models, which the test itself generates, against the logits that transformers
/// computed for them. If the environment variable `NEARTIE_TINY` names a folder, the test also writes the models there,
/// for the script tests/reference/tiny/make.py to read.
#[test]
fn generated_qwens_and_granite_match_transformers() -> Result<()> {
    #[derive(Deserialize)]
    struct Expected {
        ids: Vec<TokenId>,
        /// The expected logits, with one list for each position in `ids`. Each list covers only every sixteenth token
        /// of the vocabulary.
        logits: Vec<Vec<f64>>,
    }
    let models = [("qwen2", Tiny::qwen2()), ("qwen3", Tiny::qwen3()), ("granitemoe", Tiny::granite())];
    if let Some(folder) = std::env::var_os("NEARTIE_TINY") {
        models.iter().for_each(|(name, tiny)| tiny.write(&std::path::Path::new(&folder).join(name)));
    }
    let reference: serde_json::Value = serde_json::from_str(include_str!("../../tests/reference/tiny/logits.json"))?;
    for (name, tiny) in models {
        let Expected { ids, logits } = serde_json::from_value(reference[name].clone())?;
        let model = tiny.load();
        let prefix = Prefix { ids: ids.into(), ..prefix(&model, "a") };
        let scores = engine(&model).predict(&[Query { prefix, from: 1, owner: None }])?.concat();
        let seen = scores.iter().flat_map(|scores| scores.logits().iter().step_by(16).copied());
        assert_all_close(seen, &logits.concat(), 2e-4);
    }
    Ok(())
}

#[test]
fn the_repetition_penalty_and_typical_sampling_match_transformers() -> Result<()> {
    let reference: serde_json::Value = serde_json::from_str(include_str!("../../tests/reference/inside/stages.json"))?;
    let cases = |value: &serde_json::Value| value.as_array().filter(|cases| cases.len() >= 2).unwrap().clone();
    let mut engine = engine(gpt2());
    for case in cases(&reference["cases"]) {
        let start = prefix(gpt2(), case["prompt"].as_str().unwrap());
        let with = |stage, case: &serde_json::Value| Sampling::default().with(stage, case["value"].as_f64().unwrap());
        for penalty in cases(&case["repetition_penalty"]) {
            let run = Run::new(start.clone(), Settings::of(with(Stage::Repetition, &penalty)), Mode::Greedy, 32);
            let ids = Runs::new([run]).finish(&mut engine, &|_| ())?.runs[0].ids();
            assert_eq!(serde_json::json!(ids), penalty["greedy_ids"]);
        }
        for typical in cases(&case["typical"]) {
            let vocabulary = &gpt2().info.tokenizer.vocabulary;
            let distribution = start.distribution(engine.next(&start)?, &with(Stage::Typical, &typical), vocabulary);
            let kept = typical["kept"].as_f64().unwrap();
            assert_close(distribution.kept() as f64, kept, (kept * TOLERANCE).max(1.0));
            assert_eq!(distribution.cut_by(1).is_none(), typical["keeps_best"]);
        }
    }
    Ok(())
}

#[test]
fn the_layers_match_transformers() -> Result<()> {
    #[derive(Deserialize)]
    struct Expected {
        top_ids: Vec<TokenId>,
        top_logits: Vec<f64>,
    }
    let reference: serde_json::Value = serde_json::from_str(include_str!("../../tests/reference/inside/layers.json"))?;
    let mut settled = Vec::new();
    for case in reference["cases"].as_array().unwrap() {
        let lens = Lens::new(prefix(gpt2(), case["prompt"].as_str().unwrap())).finish(&mut engine(gpt2()), &|_| ())?;
        let expected: Vec<Expected> = serde_json::from_value(case["layers"].clone())?;
        assert_eq!((lens.layers.len(), expected.len()), (12, 12));
        for (layer, Expected { top_ids, top_logits }) in lens.layers.iter().zip(expected) {
            assert_eq!((layer.scores.top(5), &layer.router), (&top_ids[..], &None));
            assert_all_close(top_ids.iter().map(|&id| layer.scores.logit(id)), &top_logits, TOLERANCE);
        }
        settled.push(lens.settles_at());
    }
    assert_eq!(settled, [10, 12]);
    Ok(())
}

#[test]
fn the_last_layer_has_the_bits_of_the_chart() -> Result<()> {
    let noisy = Arithmetic { precision: Precision::Bf16, busy: true, noise: 0.1, ..Arithmetic::default() };
    let split = Arithmetic { precision: Precision::Int8, split: 3, ..Arithmetic::default() };
    for model in [gpt2(), &Tiny::qwen3().load(), &Tiny::granite().load()] {
        for arithmetic in [Arithmetic::default(), noisy, split] {
            for text in ["I", "I sat on the"] {
                let text = prefix(model, text).under(arithmetic);
                let layers = engine(model).layers(&text, &[])?;
                assert!(layers.last().unwrap().scores.logits() == engine(model).next(&text)?.logits());
                assert!(layers.iter().all(|layer| layer.router.is_some() == model.info.has_experts));
            }
        }
    }
    Ok(())
}

#[test]
fn imposing_a_routers_own_choice_changes_nothing_and_another_changes_the_chart() -> Result<()> {
    let model = Tiny::granite().load();
    let mut engine = engine(&model);
    let text = prefix(&model, "I sat on the");
    let mut routers: Vec<_> = engine.layers(&text, &[])?.into_iter().flat_map(|layer| layer.router).collect();
    let chart = engine.next(&text)?;
    assert!(engine.layers(&text, &routers)?.last().unwrap().scores.logits() == chart.logits());
    routers[0].experts[0] = (0..).find(|expert| !routers[0].experts.contains(expert)).unwrap();
    assert!(engine.layers(&text, &routers)?.last().unwrap().scores.logits() != chart.logits());
    assert!(engine.next(&text.then(&[1]))?.logits() == super::engine(&model).next(&text.then(&[1]))?.logits());
    Ok(())
}
