//! Tests of the Compare screen's runs at rising temperatures, and of the Precision, Noise and Repeat screens.

use super::*;
use crate::exploration::{ScreenId, ViewState};
use crate::testing::Tiny;
use crate::tui::app::message::Message;

#[test]
fn long_jobs_stream_with_progress_and_can_be_stopped() {
    for (keys, progress) in [("3", "Running: "), ("444", "Running: ")] {
        let mut ui = start(&Tiny::gpt2().load(), "ab");
        keys.chars().for_each(|c| ui.press(key(c)));
        let before = ui.shows(&format!("{progress}0%. Esc stops")).text();
        for _ in 0..8 {
            let reply = ui.runner.step().unwrap();
            ui.send(Message::News(News::Task(reply)));
        }
        assert!(ui.shows(progress).text() != before && !ui.text().contains(&format!("{progress}0%")), "{keys}");
        assert!(!ui.keys("⎋").text().contains(progress), "{keys}");
    }
}

#[test]
fn the_ladder_is_one_seed_at_six_temperatures() {
    let mut ui = start(&Tiny::gpt2().load(), "ab");
    ui.keys("3l").shows("at a ladder");
    assert!(["0.00", "0.30", "0.70", "1.00", "1.50", "2.00"].map(|rung| ui.find(&format!("T {rung}  ")).1).is_sorted());
}

#[test]
fn a_flip_can_be_found_and_opened_in_its_precision() {
    let mut ui = couch();
    assert_eq!(ui.keys("4").keys("j").shows("│ ≠ ").written(), "I sat on the couch");
    assert_eq!(
        ui.keys("←↓↓\n").shows("gpt2 · bf16").shows(" 1  ␣floor").app.session.workspace.desk.screen,
        ScreenId::Explore
    );
}

#[test]
fn a_restored_lab_panel_has_the_focus_and_is_remembered() {
    let mut ui = typed("a=1,b=0");
    ui.app.session.set_view_state(&ViewState { view: ScreenId::Noise, ..ViewState::default() });
    ui.send(Message::Tick);
    ui.keys("=").shows("simulated noise = ");
    ui.keys("⎋").app.session.set_view_state(&ViewState { view: ScreenId::Repeat, ..ViewState::default() });
    ui.send(Message::Tick);
    assert_eq!(ui.keys("14").app.session.workspace.desk.screen, ScreenId::Repeat);
}
