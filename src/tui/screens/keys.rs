//! The key bindings that several screens share.

use crossterm::event::KeyCode::{Char, Left, Right};

use crate::session::action::Action;
use crate::session::way::Way;
use crate::tui::binding::{Binding, bind};

pub fn size_keys() -> [Binding; 2] {
    let runs = [(Char('-'), Action::Runs(Way::Back)), (Char('+'), Action::Runs(Way::Forward))];
    let length = [(Char('<'), Action::Length(Way::Back)), (Char('>'), Action::Length(Way::Forward))];
    [
        bind(runs, "runs", "fewer, more runs").named(["fewer runs", "more runs"]),
        bind(length, "length", "shorter, longer runs").named(["shorter runs", "longer runs"]),
    ]
}

/// Returns the key bindings that move the selection through a text on the Explain and Diff screens. `what` names the
/// kind of token that the `n` key jumps to, such as a surprising one, and `short` is a shorter form of that name for
/// the footer.
pub fn passage_keys(short: &'static str, what: &str) -> [Binding; 2] {
    let seek = [(Char('n'), Action::NextPlace(Way::Forward)), (Char('N'), Action::NextPlace(Way::Back))];
    let across = [(Left, Action::Across(Way::Back)), (Right, Action::Across(Way::Forward))];
    [
        bind(seek, short, format!("next, previous {what}"))
            .named(["next", "previous"].map(|way| format!("go to the {way} {what}"))),
        bind(across, "token", "previous, next token").named(["previous token", "next token"]),
    ]
}
