//! Tests that the focus alone decides what a key does: in the prompt editor it types, and on the chart it is a
//! shortcut.

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::exploration::ScreenId;
use crate::testing::{Tiny, seeded};

/// Starts the interface as it is when the user gives no prompt: in the plain view, with an example in the prompt
/// editor.
fn cold_start(model: &Arc<Model>) -> Headless {
    let mut ui = start(model, "The farmer");
    ui.app.session.show_details(false, false);
    ui.app.session.offer_example();
    ui
}

fn click(ui: &mut Headless, words: &str) {
    let (column, row) = ui.find(words);
    let kind = MouseEventKind::Down(MouseButton::Left);
    ui.event(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE })).keys("");
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn any_printable_text_becomes_the_prompt_and_changes_no_setting(
        text in "[!-~¿éß語][ -~¿éß語]{0,24}",
        pauses in prop::collection::vec(any::<bool>(), 25),
        way_out in select(vec![KeyCode::Enter, KeyCode::Tab, KeyCode::Esc]),
        has_drawn in any::<bool>(),
    ) {
        let mut ui = cold_start(&Tiny::gpt2().load());
        if has_drawn {
            ui.keys(" ").keys("e");
        }
        let controls = ui.app.session.workspace.controls.clone();
        for (letter, is_pause) in text.chars().zip(pauses) {
            ui.press(KeyCode::Char(letter));
            if is_pause {
                ui.keys("");
            }
        }
        ui.press(way_out);
        prop_assert_eq!(ui.keys("").written(), text);
        prop_assert!(ui.app.session.workspace.draft.is_none() && ui.app.session.workspace.controls == controls);
    }
}

#[test]
fn the_screen_shows_which_has_the_focus_and_space_draws_on_the_example() {
    let mut ui = cold_start(gpt2());
    assert!(!ui.keys("").shows("Enter when you're done").shows("Type your own text").text().contains('►'));
    let text = ui.keys(" ").shows("►").shows("e your own text").text();
    assert!(ui.app.session.workspace.document.position() == 3 && !text.contains("Enter when"), "{text}");
}

#[test]
fn words_are_added_after_the_drawn_ones_by_key_or_by_click() {
    let mut ui = couch();
    assert_eq!(ui.keys(". ").keys("e⇲ and\n").written(), "I sat on the sofa and");
    click(&mut ui, "I sat");
    ui.keys(" then").shows("Enter when you're done");
    click(&mut ui, "temperature");
    assert_eq!([ui.written(), ui.keys("←←←").written()], ["I sat on the sofa and then", "I sat on the"]);
}

#[test]
fn the_tree_stays_while_its_text_is_typed_and_the_terminals_cursor_is_at_the_caret() {
    let mut ui = start(&Tiny::gpt2().load(), "ab");
    let (column, row) = ui.keys(".2eq s").find("q s▌");
    let mut buffer = ui.frame();
    let caret = ui.app.draw(&mut buffer, &crate::tui::widgets::theme::Theme::DARK);
    assert_eq!((caret, ui.app.session.workspace.desk.screen), (Some((column + 3, row).into()), ScreenId::Tree));
}

#[test]
fn in_the_plain_view_no_letter_opens_a_files_dialog_or_changes_a_hidden_setting() {
    let mut ui = start(&Tiny::gpt2().load(), "ab");
    let before = (ui.keys(".").app.session.workspace.controls.clone(), ui.app.session.workspace.document.arithmetic());
    ui.keys("aoM").keys("s").shows("Ctrl-S saves").keys("x").shows("Ctrl-X exports");
    assert_eq!((ui.app.session.workspace.controls.clone(), ui.app.session.workspace.document.arithmetic()), before);
    ui.event(Event::Key(crossterm::event::KeyEvent::new(key('s'), KeyModifiers::CONTROL))).shows("Save as");
}

#[test]
fn the_map_and_the_race_follow_while_one_types_and_the_work_gains_nothing_until_enter() {
    let mut ui = couch();
    let nodes = ui.keys(".2").app.session.workspace.document.tree().len();
    ui.keys("eMonday, Tuesday,").shows("Enter when you're done").shows("Wednesday, Thursday");
    assert_eq!(ui.app.session.workspace.document.tree().len(), nodes);
    ui.keys("\n3eJanuary, February,").shows("Enter when you're done").shows("March, April");
}
