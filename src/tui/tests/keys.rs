//! Tests of what keys, pastes and the mouse do.

use crossterm::event::{KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::*;
use crate::exploration::ScreenId;
use crate::testing::Tiny;

#[test]
fn stepping_back_and_drawing_again_gives_the_same_tokens() {
    let mut ui = couch();
    let first = ui.keys("     ").written();
    let nodes = ui.app.session.workspace.document.tree().len();
    assert_eq!((ui.keys("←←←   ").written(), ui.app.session.workspace.document.tree().len()), (first.clone(), nodes));
    assert_ne!(ui.keys("⇱r     ").written(), first);
}

#[test]
fn a_step_after_a_look_needs_no_word_with_the_worker() {
    let mut ui = couch();
    assert_eq!(ui.app.session.workspace.document.tree().len(), 5, "looking ahead stays out of the tree");
    for c in "↓↓→".chars() {
        ui.press(key(c));
    }
    assert_eq!((ui.written().as_str(), ui.app.session.workspace.charts.live.is_some()), ("I sat on the bench", true));
    ui.keys("").press(key(' '));
    assert_eq!(ui.app.session.workspace.charts.live.as_ref().unwrap().prefix.ids.len(), 6);
}

#[test]
fn sliders_never_run_the_model() {
    let mut ui = couch();
    let rows = ui.runner.engine().compute.rows_computed;
    "tttkkkppMo0".chars().for_each(|c| ui.press(key(c)));
    ui.shows("× cut by temperature").keys("0").shows("0.85");
    assert!(ui.runner.engine().compute.rows_computed <= rows + 1, "at most a look at the new pick");
}

#[test]
fn a_drawn_token_leaves_earlier_ids_alone() {
    let mut ui = start(gpt2(), "good.\n\n");
    assert_eq!(ui.keys("0 ").app.session.workspace.prefix().unwrap().ids[..3], [11274, 13, 628]);
}

#[test]
fn typing_moves_the_chart_and_makes_one_root_on_enter() {
    let mut ui = couch();
    ui.keys("→e⇲");
    for c in " edge of".chars() {
        assert_eq!(
            ui.keys(&c.to_string()).app.session.workspace.charts.live.as_ref().map(|chart| chart.prefix.clone()),
            ui.app.session.workspace.prefix()
        );
    }
    assert_eq!(ui.app.session.workspace.document.tree().roots().count(), 1);
    assert_eq!(
        (ui.keys("\n").written().as_str(), ui.app.session.workspace.document.tree().roots().count()),
        ("I sat on the couch edge of", 1)
    );
    assert_eq!(
        (ui.keys("exyz⎋").written().as_str(), ui.app.session.workspace.document.tree().roots().count()),
        ("xyz", 2)
    );
    ui.keys("2").shows("couch");
}

#[test]
fn odd_prompts_are_explained_on_screen() {
    start(gpt2(), "The cat sat on the ").shows("the␣▌").shows("final space skews");
    start(gpt2(), "").shows("<|endoftext|>").shows("The prompt is empty");
    start(gpt2(), "a🤗").shows("a🤗").keys("←").shows("‹97›");
}

#[test]
fn a_release_is_not_a_second_press() {
    let mut ui = start(&Tiny::gpt2().load(), "a");
    for kind in [KeyEventKind::Press, KeyEventKind::Release] {
        ui.event(Event::Key(KeyEvent::new_with_kind(key('t'), KeyModifiers::NONE, kind)));
    }
    assert_eq!(ui.app.session.workspace.settings().sampling.temperature(), 0.95);
}

#[test]
fn typed_values_are_checked() {
    let mut ui = start(&Tiny::gpt2().load(), "a");
    ui.keys("=0,7\n")
        .shows("with a point")
        .keys("0.123\n\t=3\n")
        .shows("0.123")
        .shows("3 kept")
        .shows("× cut by top-k");
}

#[test]
fn any_token_can_be_found_and_taken() {
    let mut ui = couch();
    assert_eq!(ui.keys("/banana\n").shows("►␣banana").keys("→").written(), "I sat on the banana");
    ui.keys("←").shows("►␣banana").keys("c").keys("c").shows("probability:");
}

#[test]
fn a_deal_is_a_hundred_draws_that_follow_the_sliders() {
    let mut ui = couch();
    let tallies =
        |ui: &mut Headless| [1, 2, 3].map(|rank| ui.app.session.workspace.charts.live.as_ref().unwrap().tally(rank));
    assert!(tallies(ui.keys("d")).iter().sum::<usize>() < 50);
    assert_eq!(tallies(ui.keys("\t=3\n")).iter().sum::<usize>(), 100);
    assert_eq!(tallies(ui.keys("0")), [100, 0, 0]);
}

#[test]
fn the_mouse_drags_and_scrolls_sliders_and_picks_things() {
    let mut ui = couch();
    let mouse = |ui: &mut Headless, kind, (column, row)| {
        ui.event(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
            .app
            .session
            .workspace
            .settings()
            .sampling
            .clone()
    };
    let left = MouseButton::Left;
    let knob = ui.find("●");
    assert_eq!(mouse(&mut ui, MouseEventKind::ScrollUp, knob).temperature(), 1.05);
    mouse(&mut ui, MouseEventKind::Down(left), knob);
    assert_eq!(mouse(&mut ui, MouseEventKind::Drag(left), (79, 0)).temperature(), 10.0);
    mouse(&mut ui, MouseEventKind::Up(left), knob);
    for words in ["␣sofa", "sat", "Tree"] {
        let prefix = ui.find(words);
        mouse(&mut ui, MouseEventKind::Down(left), prefix);
        assert!(words != "␣sofa" || ui.app.session.workspace.charts.live.as_ref().unwrap().selected == 5);
    }
    assert_eq!((ui.written().as_str(), ui.app.session.workspace.desk.screen), ("I", ScreenId::Tree));
}

#[test]
fn n_follows_greedy_to_the_next_near_tie() {
    let mut ui = couch();
    let is_tie =
        |ui: &mut Headless| ui.app.session.workspace.charts.live.as_ref().unwrap().scores().gap().unwrap() < 0.1;
    assert!(is_tie(ui.keys("n")) && ui.app.session.workspace.document.position() > 4);
    assert_eq!(ui.keys("N").written(), "I sat on the");
}

#[test]
fn a_compared_run_opens_at_its_fork_and_reruns_reuse_the_cache() {
    let mut ui = start(&Tiny::gpt2().load(), "ab");
    let rows = ui.keys("3").runner.engine().compute.rows_computed;
    assert!(
        ui.keys("]").runner.engine().compute.rows_computed == rows
            && ui.keys("t").runner.engine().compute.rows_computed > rows
    );
    ui.keys("t⎋").shows("Stopped").keys("\n").shows("2 sampled runs gave 2 different texts").keys("↓\n");
    assert_eq!(
        (
            ui.app.session.workspace.desk.screen,
            ui.app.session.workspace.document.tree()[ui.app.session.workspace.document.cursor()].children.len()
        ),
        (ScreenId::Explore, 2)
    );
}

#[test]
fn a_busy_run_opens_with_the_logits_that_it_had() {
    let mut ui = start(gpt2(), "Tell me about Richard Feynman");
    ui.keys("0444<b").keys("\n").shows("modelled load");
    let tree = ui.app.session.workspace.document.tree();
    let chart = ui.app.session.workspace.charts.live.as_ref().unwrap();
    assert_eq!(tree[ui.app.session.workspace.document.cursor()].summary, Some(chart.scores().summary()));
    assert_eq!(chart.selected, 1);
    ui.keys("4b").shows(" 1 output ").shows("steady server");
}

#[test]
fn the_noise_adds_up_along_the_greedy_text_only() {
    let mut ui = start(gpt2(), "The library is a good place to");
    ui.keys("   44WWWWWWW").shows("The total stops at token 1").keys("G").shows("the 32-token reply in 23.3%");
}

#[test]
fn typed_scores_can_be_edited() {
    let mut ui = typed("a=1,b=1");
    ui.shows("equal chances").keys("e⇲,c\n").shows("doesn't fit").keys("=9\n").shows("Almost settled: c");
    assert!(ui.app.session.workspace.document.tree().roots().count() == 2 && ui.app.session.wanted_models().is_empty());
}
