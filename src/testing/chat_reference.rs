//! Tests that chat models give the same results as Python's transformers library, whose results are recorded in
//! tests/reference.

use serde::Deserialize;

use super::*;
use crate::analysis::Job;
use crate::analysis::runs::{Mode, Run, Runs};
use crate::sampling::Settings;
use crate::token::{Chat, ChatMessage, TokenId};

#[derive(Deserialize)]
struct Reference {
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    messages: Vec<ChatMessage>,
    text: String,
    prompt_ids: Vec<TokenId>,
    top_ids: Vec<TokenId>,
    top_logits: Vec<f64>,
    greedy_ids: Vec<TokenId>,
    #[serde(default)]
    routers: Vec<ExpectedRouter>,
}

#[derive(Deserialize)]
struct ExpectedRouter {
    experts: Vec<usize>,
    gap: f64,
}

fn assert_matches(model: &Arc<Model>, reference: &str) -> Result<()> {
    let mut engine = engine_with(model, Resources::default(), Isa::from_env()?);
    let vocabulary = &model.info.tokenizer.vocabulary;
    let cases = serde_json::from_str::<Reference>(reference)?.cases;
    assert!(cases.len() >= 2);
    for case in cases {
        let start = read(model, &Input::Chat(Chat::today(case.messages.clone())))?;
        assert_eq!((vocabulary.text(&start.ids), &start.ids[..]), (case.text, &case.prompt_ids[..]));
        let turns = start.transcript.iter().flat_map(|transcript| &transcript.turns);
        let said: Vec<String> = turns.map(|turn| vocabulary.text(&start.ids[turn.clone()])).collect();
        assert_eq!(said, case.messages.into_iter().map(|message| message.content).collect::<Vec<_>>());

        let scores = engine.next(&start)?;
        assert_eq!(scores.top(10), case.top_ids);
        assert_all_close(case.top_ids.iter().map(|&id| scores.logit(id)), &case.top_logits, 0.002);
        let routers: Vec<_> = engine.layers(&start, &[])?.into_iter().flat_map(|layer| layer.router).collect();
        assert_eq!((routers.len(), !routers.is_empty()), (case.routers.len(), model.info.has_experts));
        for (router, expected) in routers.iter().zip(&case.routers) {
            assert_eq!(router.experts, expected.experts);
            assert_close(router.gap, expected.gap, 0.002);
        }
        // Let the run write at least 12 tokens. If the reply that was recorded from transformers has fewer, the model
        // ended it by itself, so this run must stop at the same place.
        let run = Run::new(start, Settings::default(), Mode::Greedy, case.greedy_ids.len().max(12));
        assert_eq!(Runs::new([run]).finish(&mut engine, &|_| ())?.runs[0].ids(), case.greedy_ids);
    }
    Ok(())
}

#[test]
fn smollm2_instruct_matches_transformers() -> Result<()> {
    assert_matches(smollm2_instruct(), include_str!("../../tests/reference/chat/smollm2.json"))
}

mod big_models {
    use super::*;
    use crate::analysis::swaps::{FindSwaps, Recording};
    use crate::kernels::Precision;
    use crate::scorer::Query;

    const GRANITE: &str = "ibm-granite/granite-3.1-1b-a400m-instruct";

    #[test]
    #[ignore = "downloads 0.7 GB"]
    fn dense_granite_4_matches_transformers() -> Result<()> {
        let granite = load("ibm-granite/granite-4.0-350m", Kernels::Exact)?;
        assert_matches(&granite, include_str!("../../tests/reference/chat/granite4.json"))
    }

    #[test]
    #[ignore = "downloads 2.7 GB"]
    fn the_recorded_routers_are_granites() -> Result<()> {
        let granite = load(GRANITE, Kernels::Exact)?;
        let recorded = Recording::read();
        let mut engine = engine_with(&granite, Resources::default(), Isa::from_env()?);
        let swaps = FindSwaps::new(&prefix(&granite, &recorded.prompt), 1).finish(&mut engine, &|_| ())?.found;
        let label = granite.info.tokenizer.vocabulary.label(swaps.token);
        let live =
            Recording { model: granite.info.spec.short_name().into(), prompt: recorded.prompt.clone(), label, swaps };
        if std::env::var_os("NEARTIE_RECORD").is_some() {
            return Ok(std::fs::write("assets/routers.json", serde_json::to_string(&live)? + "\n")?);
        }
        assert_holds(&serde_json::to_value(&live)?, &serde_json::to_value(&recorded)?, "");
        assert!(live.swaps.trials.iter().any(|trial| trial.precision == Precision::Bf16 && !trial.swaps.is_empty()));
        Ok(())
    }

    #[test]
    #[ignore = "downloads 2.7 GB"]
    fn granite_matches_transformers_writes_the_date_and_has_the_same_bits_in_any_batch() -> Result<()> {
        let granite = load(GRANITE, Kernels::Exact)?;
        assert_matches(&granite, include_str!("../../tests/reference/chat/granite.json"))?;

        let dated = read(&granite, &Input::Chat(Chat { date: jiff::civil::date(2025, 3, 1), ..Chat::asking("Hi") }))?;
        assert!(granite.info.tokenizer.vocabulary.text(&dated.ids).contains("Today's Date: March 01, 2025."));

        for precision in [Precision::F32, Precision::Bf16] {
            let text = dated.cut(8).under(Arithmetic { precision, split: 2, ..Arithmetic::default() });
            let mut stepping = engine(&granite);
            let stepped = (1..=8).map(|end| stepping.next(&text.cut(end))).collect::<Result<Vec<_>>>()?;
            let mut threaded =
                engine_with(&granite, Resources { threads: 3, ..Resources::default() }, Isa::from_env()?);
            let batch = threaded.predict(&[
                Query::next(prefix(&granite, "Another text").under(text.source.arithmetic)),
                Query::next(text),
            ])?;
            assert!(batch[1][0].logits() == stepped[7].logits());
        }
        Ok(())
    }
}
