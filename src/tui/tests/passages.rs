//! Tests of the Explain screen, which scores a given reply, and of the Diff screen, which compares two models or
//! precisions on a text.

use super::*;
use crate::testing::{load, smollm2_instruct};
use crate::token::Chat;

fn farmer() -> Headless {
    let mut ui = start(gpt2(), "The farmer planted a field of");
    ui.keys(".");
    ui
}

#[test]
fn a_pasted_reply_is_explained_follows_the_sliders_and_opens_at_its_surprises() {
    let mut ui = farmer();
    ui.keys(":explain\n").event(Event::Paste("sunflowers, because his daughter had asked for them.".into()));
    ui.keys("\n").shows("These settings could have written this.").shows("rank 91");
    ui.keys("\t=40\n").shows("could not have written this: top-k cuts ␣sun");
    insta::assert_snapshot!(ui.text());
    assert_eq!(ui.reopened().export(&ExportKind::Csv), ui.export(&ExportKind::Csv));
    ui.keys("n").shows("Token 5 of the reply").keys("\n");
    assert_eq!(ui.written(), "The farmer planted a field of sunflowers,");
    let chart = ui.app.session.workspace.charts.live.as_ref().unwrap();
    assert_eq!(chart.selected, 109);
    ui.keys(":explain\n corn\ny rice\n").shows("field of ►rice").keys("2").shows("cut sunflowers");
}

#[test]
fn the_greedy_reply_on_screen_is_explained_in_its_own_tokens() {
    let mut ui = farmer();
    ui.keys("0   :explain\n\n").shows("could have written this. It is the greedy reply.");
    assert!(!ui.text().contains("afresh"));
}

#[test]
fn a_diff_opens_a_parting_with_both_charts_and_is_saved() {
    let mut ui = farmer();
    ui.offer(&load("distilbert/distilgpt2", crate::model::Kernels::Exact).unwrap());
    ui.keys(":diff\n\n").shows("f32 against int4");
    ui.event(Event::Paste("The farmer planted a field of sunflowers.".into())).keys("\nb");
    let other = ModelSpec::on_hub("distilbert/distilgpt2");
    ui.keys("⎋").send(Message::ModelFound(other, crate::session::answers::ModelPurpose::Versus));
    ui.keys("").shows("gpt2 against distilgpt2").shows("≠ another token");
    insta::assert_snapshot!(ui.text());
    assert_eq!(ui.reopened().text(), ui.text());
    ui.keys("n\n").shows("pinned: distilgpt2").shows("now: gpt2");
    let workspace = &ui.app.session.workspace;
    assert_ne!(workspace.charts.live.as_ref().unwrap().token_at(1), workspace.charts.pinned[0].token_at(1));
}

#[test]
fn a_pasted_text_outlasts_a_second_model_that_does_not_load() {
    let mut ui = farmer();
    ui.keys(":diff\n\n").event(Event::Paste("Bees visit the clover.".into())).keys("\n");
    let missing = ModelSpec::on_hub("nobody/nothing");
    ui.send(Message::ModelFound(missing, crate::session::answers::ModelPurpose::Versus));
    ui.keys("bint8\n").shows("f32 against int8").shows("clover");
}

#[test]
fn a_chat_offers_its_final_message_and_its_diff_shows_the_template() {
    let mut ui = waiting_for(&smollm2_instruct().info.spec, Input::Chat(Chat::asking("Hi").continued("Blue is nice.")));
    ui.load(smollm2_instruct());
    ui.keys(".:explain\n\n").shows("assistant: ►Blue is nice.").shows("Token 1 of the reply");
    ui.keys(":diff\nf32\n").shows("You are a helpful AI assistant").shows("the template's included");
}

#[test]
fn undo_brings_back_an_explained_reply_and_a_diff() {
    let mut ui = couch();
    for (first, second) in [(":explain\n sofa\n", "y bench\n"), (":diff\nint8\n", ":diff\nbf16\n")] {
        let findings = ui.keys(first).export(&ExportKind::Json);
        assert_ne!(ui.keys(second).export(&ExportKind::Json), findings);
        ui.press(key('u'));
        assert_eq!(ui.export(&ExportKind::Json), findings);
    }
}
