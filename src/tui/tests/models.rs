//! Tests of using several models in one exploration.

use super::*;
use crate::model::CachedModel;
use crate::testing::{smollm2, smollm2_instruct};
use crate::tui::app::message::Effect;

/// Starts the interface on GPT-2 in the plain view, with two SmolLM2 models available to switch to.
fn with_three_models() -> Headless {
    let mut ui = couch();
    ui.offer(smollm2()).offer(smollm2_instruct()).keys(".");
    ui
}

#[test]
fn the_picker_lists_recommended_and_cached_models_and_takes_a_name() {
    let mut ui = with_three_models();
    let cached = |name: &str| CachedModel { name: name.into(), bytes: 1_500_000_000, place: "the cache" };
    ui.keys(":model\n").send(Message::CachedModels(vec![cached("openai-community/gpt2"), cached("school/own")]));
    ui.shows("548 MB, in the cache").shows("2.7 GB to download").shows("school/own").shows("1.5 GB, in the cache");
    let effects = ui.keys("↑↑\nmy/model").send(Message::Event(Event::Key(key('\n').into())));
    assert!(matches!(&effects[..], [Effect::FindModel(name, _)] if name == "my/model"));
    let effects = ui.keys(":model\nyour/model").send(Message::Event(Event::Key(key('\n').into())));
    assert!(matches!(&effects[..], [Effect::FindModel(name, _)] if name == "your/model"));
}

#[test]
fn switching_keeps_the_prompt_and_the_old_paths_and_frees_the_old_weights() {
    let mut ui = with_three_models();
    ui.keys("0 ").keys(":model\n↓\n").shows("SmolLM2-135M");
    assert_eq!(
        (ui.written().as_str(), ui.app.session.workspace.models.loaded()),
        ("I sat on the", vec![(*smollm2().info.spec).clone()])
    );
    ui.keys("2").shows("couch").shows("gpt2").keys("↑1");
    assert_eq!(
        (ui.written().as_str(), ui.app.session.workspace.models.loaded()),
        ("I sat on the", vec![ModelSpec::default()])
    );
    assert!(ui.app.session.workspace.charts.live.is_some());
    assert_eq!(ui.keys("2→1").written(), "I sat on the couch");
}

#[test]
fn a_pin_sets_two_models_side_by_side_follows_a_step_and_is_saved() {
    let mut ui = with_three_models();
    ui.keys("|:model\n↓\n").shows("pinned: gpt2").shows("now: SmolLM2-135M").shows("8.8%");
    ui.keys("/porch\n→");
    let pin = &ui.app.session.workspace.document.pins()[0].prefix;
    assert_eq!(gpt2().info.tokenizer.vocabulary.text(&pin.ids), "I sat on the porch");
    assert_eq!(ui.reopened().text(), ui.text());
    let exported: serde_json::Value = serde_json::from_str(&ui.export(&ExportKind::Json)).unwrap();
    assert_eq!(
        [&exported["pins"][0]["model"], &exported["model"]],
        ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"]
    );
}

#[test]
fn a_chat_on_a_model_without_a_template_starts_by_choosing_one_with() {
    let mut ui = with_three_models();
    ui.keys(":chat\n").shows("This model can't chat").keys("\n").shows("user       I sat on the");
    assert_eq!(ui.keys(":chat\n").shows("SmolLM2-135M-Instruct").written(), "I sat on the");
}

#[test]
fn after_a_model_that_will_not_load_another_can_be_chosen() {
    let mut ui = with_three_models();
    ui.keys("eHello\n:model\n↓↓↓\n");
    ui.send(Message::News(News::LoadFailed(ModelSpec::on_hub(crate::model::DEFAULT_CHAT_MODEL), "no network".into())));
    assert_eq!(ui.shows("no network").keys(":model\n\n").written(), "Hello");
}
