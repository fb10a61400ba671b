//! Tests of the Audit screen, of the margin, and of colouring the prompt's words by their influence on the next token.

use super::*;
use crate::prompts::{PromptSet, Recipe};

fn auditing(prompts: &[&str]) -> Headless {
    let mut ui = couch();
    ui.send(Message::Prompts(PromptSet::of_texts("mine", prompts.iter().copied(), &Recipe::default()).unwrap()));
    ui.keys("");
    ui
}

#[test]
fn enter_opens_a_prompt_at_its_closest_race_and_the_list_stays() {
    let mut ui = auditing(&["1, 2, 3, 4, 5,", "The tour went on for"]);
    let exported: serde_json::Value = serde_json::from_str(&ui.export(&ExportKind::Json)).unwrap();
    let margin = &exported["prompts"][1]["margin"];
    assert!(ui.find("The tour").1 < ui.find("1, 2, 3").1);
    ui.keys("\n");
    let chart = ui.app.session.workspace.charts.live.as_ref().unwrap();
    assert_eq!(margin["position"], chart.prefix.ids.len());
    assert_eq!(margin["gap"].as_f64(), chart.scores().gap());
    ui.press(key('5'));
    ui.shows("Of 2 prompts");
}

#[test]
fn a_lesson_leaves_the_users_audit_alone() {
    auditing(&["Hello"]).keys("L\n").keys("⎋").shows("mine").shows("Hello");
}

#[test]
fn the_tree_gives_the_margins_verdict_and_the_menu_goes_to_its_race() {
    let mut ui = start(gpt2(), "The library is a good place to");
    let sentence = |ui: &mut Headless| {
        ui.text().split("The greedy text ").nth(1).unwrap().split_whitespace().take(14).collect::<String>()
    };
    let verdict = sentence(ui.keys("2").shows("The greedy text flips: it changes in"));
    assert_eq!(sentence(ui.keys("1:margin\n")), verdict);
    let chart = ui.app.session.workspace.charts.live.as_ref().unwrap();
    let race = format!("by {}.", crate::text::format::gap(chart.scores().gap()));
    ui.shows(&race);
}

#[test]
fn influence_colours_the_word_that_moves_the_race_and_names_it() {
    let mut ui = start(gpt2(), "Well, the capital of Spain is");
    ui.keys(".:influence\n").shows("moves the gap").shows("Each word was left out in turn.");
    let mut background = |word: &str| {
        let place = ui.find("Well, the");
        let offset = "Well, the capital of Spain is".find(word).unwrap() as u16;
        ui.frame()[(place.0 + offset, place.1)].bg
    };
    assert_ne!(background("capital"), ratatui::style::Color::Reset);
    assert_eq!(background("Well"), background(","));
    assert!(!ui.keys(":influence\n").text().contains("moves the gap"));
}

#[test]
fn undo_brings_back_a_finished_audit_without_running_it_again() {
    let mut ui = auditing(&["Hello", "The tour went on for"]);
    let findings = ui.export(&ExportKind::Json);
    ui.send(Message::Prompts(PromptSet::of_texts("other", ["Bye"].into_iter(), &Recipe::default()).unwrap()));
    ui.keys("").shows("Of 1 prompt,");
    ui.press(key('u'));
    assert_eq!(ui.shows("Of 2 prompts").export(&ExportKind::Json), findings);
    ui.reopened().shows("Of 2 prompts");
    ui.press(key('U'));
    ui.shows("Of 1 prompt,");
}

#[test]
fn undoing_a_slider_keeps_what_an_audit_has_found_since() {
    let mut ui = couch();
    ui.send(Message::Prompts(PromptSet::of_texts("mine", ["Hello"].into_iter(), &Recipe::default()).unwrap()));
    ui.keys("t").press(key('u'));
    ui.shows("Of 1 prompt,");
}
