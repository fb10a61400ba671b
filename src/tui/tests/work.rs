//! Tests that background work gives way to more urgent work, shows its progress, and can be stopped.

use crossterm::event::{KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::*;
use crate::analysis::Job;
use crate::analysis::runs::{Mode, Run, Runs};
use crate::analysis::scan::Scan;
use crate::kernels::Interrupted;
use crate::sampling::Settings;
use crate::testing::{Tiny, engine, prefix};

/// Runs one step of background work, and delivers its result to the app.
fn step(ui: &mut Headless) {
    let reply = ui.runner.step().unwrap();
    ui.send(Message::News(News::Task(reply)));
}

#[test]
fn the_noise_trials_go_in_short_steps_and_the_chart_comes_between_them() {
    let mut ui = couch();
    ui.keys("44").keys("=100");
    ui.press(key('\n'));
    while !ui.text().contains("Running the trials") {
        step(&mut ui);
    }
    ui.shows("Running the trials: 0%").press(key('1'));
    ui.press(key('←'));
    assert!(ui.app.session.workspace.charts.live.is_none());
    step(&mut ui);
    assert!(ui.app.session.workspace.charts.live.is_some());
}

#[test]
fn work_on_cached_scores_stops_on_an_interrupt_too() {
    let model = Tiny::gpt2().load();
    let mut engine = engine(&model);
    let text = prefix(&model, "abc");
    let mut scan = Scan::new(vec![text.clone()], 1, 400, 100.0);
    scan.clone().finish(&mut engine, &|_| ()).unwrap();
    let mut runs = Runs::new([Run::new(text, Settings::default(), Mode::Draw, 1)]);
    engine.compute.interrupt.store(true, std::sync::atomic::Ordering::SeqCst);
    for job in [&mut scan as &mut dyn Job, &mut runs] {
        assert!(job.step(&mut engine).unwrap_err().is::<Interrupted>());
        assert_eq!(job.progress(), 0.0);
    }
}

#[test]
fn a_long_prompt_is_read_with_progress_and_only_once() {
    let model = Tiny::gpt2().load();
    let mut ui = waiting_for(&model.info.spec, Input::Text("ab".repeat(190)));
    ui.load(&model);
    step(&mut ui);
    ui.shows("Reading the text: 66%");
    step(&mut ui);
    assert!(ui.app.session.workspace.charts.live.is_some());
    assert_eq!(ui.runner.engine().compute.rows_computed, 380);
}

#[test]
fn a_held_key_leaves_at_most_one_step_to_do() {
    for held in [' ', '→'] {
        let mut ui = start(&Tiny::gpt2().load(), "a");
        for _ in 0..90 {
            ui.event(Event::Key(KeyEvent::new_with_kind(key(held), KeyModifiers::NONE, KeyEventKind::Repeat)));
        }
        let at_release = ui.app.session.workspace.document.position();
        assert_eq!(ui.keys("").app.session.workspace.document.position(), at_release + 1);
    }
}

#[test]
fn a_stopped_or_replaced_repeat_check_frees_its_cache() {
    for last_key in ['⎋', 't'] {
        let mut ui = start(&Tiny::gpt2().load(), "ab");
        let before = ui.keys("44").runner.engine().cache_bytes();
        ui.press(key('4'));
        step(&mut ui);
        assert!(ui.runner.engine().cache_bytes() > before);
        ui.press(key(last_key));
        assert_eq!(ui.runner.engine().cache_bytes(), before);
    }
}

#[test]
fn the_keys_offer_only_the_arithmetics_that_the_commands_accept() {
    let mut ui = typed("a=1,b=0");
    for precision in ["f16", "bf16", "f32"] {
        ui.keys("a").shows(&format!("typed-in scores · {precision} ·"));
    }
    ui.keys("4↑").shows("scores · bf16").keys("i").shows("act inside a model");
}

#[test]
fn a_click_on_what_a_key_has_just_removed_does_nothing() {
    let mut ui = start(&Tiny::gpt2().load(), "ab");
    let (column, row) = ui.keys(":find any token\nq\n→2").find("q‹");
    ui.press(key('D'));
    let kind = MouseEventKind::Down(MouseButton::Left);
    ui.event(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
    assert_eq!(ui.written(), "ab");
}

#[test]
fn pasted_text_outlasts_escape_and_can_be_taken_back() {
    let mut ui = couch();
    ui.event(Event::Paste("A long and careful draft".into())).keys("⎋");
    assert_eq!(ui.written(), "A long and careful draft");
    assert_eq!(ui.keys("u").written(), "I sat on the");
    ui.keys("eAnother draft");
    let control_r = crossterm::event::KeyEvent::new(KeyCode::Char('r'), crossterm::event::KeyModifiers::CONTROL);
    assert_eq!(ui.event(Event::Key(control_r)).written(), "I sat on the");

    ui.keys("⎋:explain\n").event(Event::Paste("A pasted reply".into())).keys("⎋:explain\n").shows("A pasted reply");
}
