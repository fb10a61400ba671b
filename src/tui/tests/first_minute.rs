//! Tests of what a new user tries first: the animation of a random draw, the common keys, and undo.

use crossterm::event::{KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::exploration::ScreenId;
use crate::lesson::Lesson;
use crate::session::workspace::made_draw::FRAME;
use crate::testing::{Tiny, seeded};
use crate::tui::widgets::theme::Theme;

fn plain_couch() -> Headless {
    let mut ui = couch();
    ui.keys(".");
    ui
}

fn tiny() -> Headless {
    start(&Tiny::gpt2().load(), "ab")
}

#[test]
fn the_marker_runs_the_row_lights_up_in_the_old_chart_and_then_the_word_joins_the_text() {
    let mut ui = plain_couch();
    ui.press(key(' '));
    let mut places = Vec::new();
    let mut was_lit = false;
    while ui.app.session.workspace.moving_draw().is_some() {
        places.push(ui.shows("I sat on the▌\n").shows("␣couch").find("▲").0);
        let sofa = ui.find("␣sofa");
        was_lit = Some(ui.frame()[sofa].fg) == Theme::DARK.drawn.fg;
        ui.send(Message::Frame);
    }
    assert!(was_lit && places[0] < places[3] && FRAME * (places.len() as u32) < std::time::Duration::from_secs(1));
    let text = ui.keys("t").shows("I sat on the sofa▌").shows("0.35 fell on ␣sofa").text();
    assert!(!text.contains('≈') && !text.contains("␣couch"), "{text}");
}

#[test]
fn any_key_finishes_a_draw_and_a_held_space_has_none_to_watch() {
    let mut ui = plain_couch();
    ui.press(key(' '));
    ui.press(key('↓'));
    assert!(ui.shows("sofa▌").keys("").app.session.workspace.moving_draw().is_none());
    ui.event(Event::Key(KeyEvent::new_with_kind(key(' '), KeyModifiers::NONE, KeyEventKind::Repeat)));
    assert!(ui.app.session.workspace.moving_draw().is_none() && ui.app.session.workspace.document.position() == 6);
}

#[test]
fn the_usual_keys_do_what_is_expected() {
    let mut ui = plain_couch();
    assert_eq!([ui.keys("↓\n").written(), ui.keys("⌫").written()], ["I sat on the floor", "I sat on the"]);
    let (column, row) = ui.find("␣bench");
    for kind in [MouseEventKind::Down, MouseEventKind::Up, MouseEventKind::Down].map(|kind| kind(MouseButton::Left)) {
        assert_eq!(ui.written(), "I sat on the");
        ui.event(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
    }
    assert_eq!(ui.keys("").written(), "I sat on the bench");
    ui.keys("++-").shows("1.05").keys("\t←").shows("► top-k").shows("kept");
    assert_eq!(ui.written(), "I sat on the bench");
    assert_eq!(ui.keys(":type a seed\n42\n").keys("r").keys("u").app.session.workspace.settings().seed, 42);
}

#[test]
fn backspace_as_control_h_deletes_in_every_line() {
    for (opening, shown) in [(":", ": 1▌"), ("/", ": 1▌"), ("=", "= 1▌")] {
        let mut ui = tiny();
        ui.keys(opening).keys("12").event(Event::Key(KeyEvent::new(key('h'), KeyModifiers::CONTROL))).shows(shown);
    }
}

#[test]
fn the_tail_has_a_bar_and_every_other_bar_one_colour() {
    let mut ui = plain_couch();
    ui.keys("=1.5\n").shows("all others   ▒▒▒▒▒▒▒▒");
    let frame = ui.frame();
    assert!(
        frame.content.iter().filter(|cell| cell.symbol() == "█").all(|cell| Some(cell.fg) == Theme::DARK.bar[0].fg)
    );
}

#[test]
fn any_text_shows_its_tokens() {
    start(gpt2(), "An unsleeping cat").keys("#").shows("An ␣uns le eping ␣cat").shows("as 5 tokens");
}

#[test]
fn compare_stays_and_a_lesson_resumes() {
    let mut ui = tiny();
    assert_eq!(
        ui.keys("3g").shows("1 goes to Explore").keys("exy\n").shows("xy").app.session.workspace.desk.screen,
        ScreenId::Compare
    );
    let lesson = || Lesson::parse("title = 'A'\n[[step]]\nsay = 'One'\n[[step]]\nsay = 'Two'").unwrap();
    for (keys, step) in [("\n⎋", "1 of 2"), ("\n", "2 of 2"), ("", "1 of 2")] {
        ui.app.session.start_lesson(lesson());
        ui.shows(step).keys(keys);
    }
}

/// Returns all the state that undo must restore, as a string that tests can compare.
fn work(ui: &Headless) -> String {
    let workspace = &ui.app.session.workspace;
    let document = &workspace.document;
    let tree = document.tree();
    let nodes =
        tree.roots().flat_map(|root| tree.below(root.top)).map(|node| (tree.prefix(node).ids, tree[node].folded));
    format!("{:?}", (workspace.settings(), workspace.prefix(), document.pins(), tree.len(), nodes.collect::<Vec<_>>()))
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn undo_restores_the_work_exactly_and_the_token_shown_as_drawn_joins_the_text(
        actions in prop::collection::vec(select(vec![
            " ", " ", " ", "←", "↓→", "t", "T", "k", "0", "r", "R", "|", "⇱", "a", "exy\n", "eab\n", ":ban\n", ":delete the\n1", ":fold\n1", "u", "U",
        ]), 1..25),
    ) {
        let mut ui = tiny();
        let first = (ui.app.session.workspace.settings().clone(), ui.app.session.workspace.document.tree().len());
        for action in actions {
            ui.keys(action);
            if let (" ", Some(draw), true) = (action, ui.app.session.workspace.made_draw(), ui.app.session.workspace.document.pins().is_empty()) {
                let token = draw.chart.token_at(draw.chart.pick.0);
                prop_assert_eq!(ui.app.session.workspace.prefix().unwrap().ids.last().copied(), Some(token));
                let label = draw.spelling.label(token);
                ui.shows(&format!("fell on {label}"));
            }
        }
        let last = work(&ui);
        ui.keys("r");
        prop_assert_eq!(&work(ui.keys("u")), &last);
        let mut steps = 0;
        while !ui.keys("u").text().contains("nothing to undo") {
            steps += 1;
        }
        let workspace = &ui.app.session.workspace;
        prop_assert_eq!((workspace.settings().clone(), workspace.document.tree().len()), first);
        prop_assert!(workspace.document.pins().is_empty());
        prop_assert_eq!(work(ui.keys(&"U".repeat(steps))), last);
    }
}
