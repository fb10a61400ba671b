//! Tests of the Compare screen, which shows greedy and sampled runs together, or how runs change across the values of
//! one setting.

use serde_json::Value;

use super::*;
use crate::testing::Tiny;

fn race() -> Headless {
    let mut ui = start(gpt2(), crate::scorer::DEFAULT_PROMPT);
    ui.keys(".3");
    ui
}

fn data(ui: &Headless) -> Value {
    serde_json::from_str(&ui.export(&ExportKind::Json)).unwrap()
}

#[test]
fn the_plain_race_has_two_samples_and_says_how_they_were_drawn() {
    let mut ui = race();
    ui.shows("sampled at T 1.00, top-k 40").shows("↻").shows("Greedy loops from token");
    assert_eq!((ui.text().matches("sampled  ").count(), &data(&ui)["settings"]["top_k"]), (2, &40.into()));
    assert_eq!(ui.app.session.workspace.sampling(), &Default::default());
    ui.keys(".p.").shows("sampled at T 1.00, top-p 0.95 ").keys("R:own top-k\n").shows("sampled at T 1.00 ");
}

#[test]
fn the_rows_grow_together() {
    let mut ui = start(&Tiny::gpt2().load(), "ab");
    ui.keys("3:beam\n\n");
    ui.press(key('>'));
    let mut frames = std::collections::HashSet::new();
    while let Some(reply) = ui.runner.step() {
        if let Some(race) = reply.result.as_ref().unwrap().0.downcast_ref::<crate::analysis::compare::Comparison>() {
            let going: Vec<usize> = race.rows().filter(|run| run.stop.is_none()).map(|run| run.steps.len()).collect();
            assert!(
                going.iter().all(|length| length.abs_diff(going[0]) <= 1) || race.rows().any(|run| run.stop.is_some())
            );
        }
        ui.send(Message::News(News::Task(reply)));
        frames.insert(ui.text());
    }
    assert!(frames.len() > 20);
}

#[test]
fn the_beam_and_yours_are_rows_that_are_saved_and_open_in_explore() {
    let mut ui = race();
    ui.keys(":beam\n17\n").shows("from 0 to 16").keys("⌫⌫4\ny\n").shows("your text is empty");
    ui.keys("sunflowers, because his daughter had asked for them every spring.\n");
    insta::assert_snapshot!("race-80x24", ui.text());
    insta::assert_snapshot!("race-60x18", ui.event(Event::Resize(60, 18)).text());
    assert_eq!(ui.event(Event::Resize(80, 24)).reopened().text(), ui.text());
    ui.keys("↓↓.").shows("4 beams dropped");
    ui.keys("↓\n⇲");
    assert!(ui.written().ends_with("field of sunflowers, because his daughter had asked for them every spring."));
    assert!(data(ui.keys("3y⌫\n"))["yours"].is_null());
}

#[test]
fn a_sweep_can_be_stopped_with_what_is_done_kept() {
    let mut ui = start(&Tiny::gpt2().load(), "ab");
    ui.keys("3yabc\n");
    ":sweep the\n".chars().for_each(|c| ui.press(key(c)));
    while !(60..70).any(|percent| ui.text().contains(&format!("Running: {percent}%"))) {
        let reply = ui.runner.step().unwrap();
        ui.send(Message::News(News::Task(reply)));
    }
    let part = data(ui.keys("⎋").shows("Stopped part-way").shows("yours "))["sweep"].as_array().unwrap().clone();
    let whole = data(ui.keys("\n").shows("nearest to your text's at temperature"))["sweep"].as_array().unwrap().clone();
    assert!((1..9).contains(&part.len()) && whole.len() == 9 && whole.starts_with(&part));
    assert_eq!(ui.reopened().text(), ui.text());
}

#[test]
fn the_sweep_shows_repetition_falling_and_surprise_rising() {
    let mut ui = race();
    ui.keys("ysunflowers, because his daughter had asked for them every spring.\n:sweep the\n");
    insta::assert_snapshot!("sweep-80x24", ui.text());
    insta::assert_snapshot!("sweep-60x18", ui.event(Event::Resize(60, 18)).text());
    let points = data(&ui)["sweep"].clone();
    assert!(
        points[0]["loops"] == 5 && points[0]["distinct"] == 1 && points[8]["loops"] == 0 && points[8]["distinct"] == 5
    );
}

#[test]
fn your_own_text_leads_with_its_whole_chance() {
    let mut ui = start(gpt2(), "The first woman in space was");
    ui.keys(".3y Valentina Tereshkova\n").shows("Your text's chance is 1 in 1.35 million.");
}
