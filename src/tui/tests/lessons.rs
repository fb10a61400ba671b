//! Every lesson, played on the real model. The snapshots hold its words, and the screen beside them.

use super::*;
use crate::lesson::Lesson;
use crate::testing::{smollm2, smollm2_instruct};
use crate::tui::app::message::Message;

/// What the lesson says now, with every figure computed.
fn words(ui: &mut Headless) -> String {
    let words = ui
        .app
        .lesson
        .as_ref()
        .unwrap()
        .words(&ui.app.workspace, &ui.app.screens)
        .into_iter()
        .collect::<Option<String>>();
    words.unwrap_or_else(|| panic!("a figure is missing in\n{}", ui.text()))
}

/// With Enter alone.
fn play(name: &str) {
    let mut ui = couch();
    if ["chat", "fragile", "loop"].contains(&name) {
        ui.offer(smollm2()).offer(smollm2_instruct());
    }
    let mut transcript = String::new();
    let mut screens = String::new();
    ui.keys("t→").app.start_lesson(Lesson::find(name.as_ref()).unwrap());
    ui.send(Message::Tick);
    while ui.keys("").app.lesson.is_some() {
        assert_eq!(ui.app.outcome().unwrap(), None);
        transcript += &(words(&mut ui) + "\n\n");
        screens += &(ui.text() + "\n");
        let said = words(&mut ui);
        ui.shows(said.rsplit(' ').next().unwrap()).press(key('\n'));
    }
    assert_eq!(
        (ui.written().as_str(), ui.app.workspace.settings().sampling.temperature()),
        ("I sat on the couch", 0.95)
    );
    insta::assert_snapshot!(name, transcript);
    insta::assert_snapshot!(format!("{name}-screens"), screens);
}

#[test]
fn temperature() {
    play("temperature");
}

#[test]
fn filters() {
    play("filters");
}

#[test]
fn greedy() {
    play("greedy");
}

#[test]
fn ties() {
    play("ties");
}

#[test]
fn determinism() {
    play("determinism");
}

#[test]
fn chat() {
    play("chat");
}

#[test]
fn fragile() {
    play("fragile");
}

#[test]
fn breaking_the_loop() {
    play("loop");
}

#[test]
fn inside_the_model() {
    play("layers");
}

#[test]
fn a_held_key_stops_a_slider_from_the_menu_at_its_goal() {
    let mut ui = couch();
    ui.app.start_lesson(Lesson::find("loop".as_ref()).unwrap());
    assert!(words(ui.keys("").keys("\n").keys(&")".repeat(20))).starts_with("No. It lost 5.5 in score"));
    assert!(!ui.keys("⎋").text().contains("repetition"));
}

#[test]
fn doing_what_a_step_asks_reveals_its_answer() {
    let mut ui = couch();
    assert!(words(ui.keys("L\n\n\n")).contains("Predict"));
    assert!(
        words(ui.keys(&"t".repeat(30))).starts_with("At temperature 0.3, ␣coffee has 95.7%"),
        "a held key stops at the goal"
    );
    assert!(
        words(ui.shows("slider stops here").keys("T")).starts_with("At temperature 0.3, "),
        "the words keep their figures"
    );
    assert_eq!(ui.app.workspace.settings().sampling.temperature(), 0.35);
    assert_eq!((Lesson::built_in().len(), ui.keys("⎋").written().as_str()), (9, "I sat on the"));
}
