//! Paints the bottom row of the window, which shows hints for the most useful keys, or the input line that is being
//! typed in.

use ratatui::layout::Rect;

use super::dialog::{Dialog, LineInput, Question};
use super::keymap;
use super::state::App;
use crate::exploration::ScreenId;
use crate::scorer::List;
use crate::session::action::Action;
use crate::session::way::Way;
use crate::session::workspace::state::Workspace;
use crate::text::format::{count, counted};
use crate::text::{cells, one_line};
use crate::tui::screens;
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::chrome::{self, KeyHint};

pub fn draw(canvas: &mut Canvas, app: &App, mut row: Rect) {
    let theme = canvas.theme;
    let keys: &[(&str, &str)] = match (&app.dialog, &app.session.workspace.draft) {
        (None, None) => return screen_keys(canvas, app, row),
        (None, Some(editor)) => {
            let counts_tokens = app.session.workspace.capabilities().shows_tokenizer;
            let tokens = match editor.prefix() {
                Some(prefix) if counts_tokens => counted(prefix.ids.len(), "token") + " ",
                _ => String::new(),
            };
            canvas.put_right(row.take_right(tokens.len()), tokens, theme.dim);
            if editor.is_example {
                &[("Type", "your own text"), ("Space", "draw"), ("Enter", "done"), ("Ctrl-C", "quit")]
            } else if editor.is_chat() && app.field.is_selected() {
                &[("Type", "to replace"), ("Enter", "send"), ("Tab", "other message"), ("Ctrl-R", "as it was")]
            } else if editor.is_chat() {
                &[("Enter", "send"), ("Tab", "other message"), ("Ctrl-J", "new line"), ("Ctrl-R", "as it was")]
            } else if app.field.is_selected() {
                &[("Type", "to replace the text"), ("End", "add to it"), ("Enter", "done")]
            } else {
                &[("Enter", "done"), ("Ctrl-J", "new line"), ("Ctrl-U", "clear"), ("Ctrl-R", "as it was")]
            }
        }
        (Some(Dialog::Line(LineInput { question, typed })), _) => {
            let (words, keys) = wording(question, &app.session.workspace);
            row = canvas.put(row, words, theme.accent);
            row = typed.draw(canvas, row);
            keys
        }
        (Some(Dialog::Replace(write, _)), _) => {
            let state = if write.replaces.is_some() { "has changed on disk" } else { "exists" };
            let name = one_line(&write.path.display().to_string());
            let name = cells::tail(&name, row.cells().saturating_sub(38 + state.len()));
            row = canvas.put(row, format!("{name} {state}. Replace it?  "), theme.tie);
            &[("y", "replace"), ("n", "keep")]
        }
        (Some(Dialog::Menu(_) | Dialog::Models(..) | Dialog::Palette(_)), _) => {
            &[("↑ ↓", "choose"), ("Enter", "open"), ("Esc", "close")]
        }
        (Some(Dialog::Invitation), _) => &[("Enter", "go on"), ("J", "shows this again"), ("q", "quit")],
        (Some(Dialog::Help { .. }), _) => &[("Esc", "close")],
    };
    chrome::key_hints(canvas, row, keys.iter().map(|&(key, what)| (key.into(), what)).collect());
}

fn wording(question: &Question, workspace: &Workspace) -> (String, &'static [(&'static str, &'static str)]) {
    const SET: &[(&str, &str)] = &[("Enter", "set"), ("Esc", "cancel")];
    match question {
        Question::Value(slider) => (format!("{} = ", slider.name(&workspace.controls, &workspace.mask)), SET),
        Question::LetThrough => ("The guess to show: ".into(), SET),
        Question::Seed => ("seed = ".into(), SET),
        Question::Beams => ("Beams, or 0 for none: ".into(), SET),
        Question::Yours => ("How would you go on? ".into(), &[("Enter", "score it"), ("Esc", "cancel")]),
        Question::Reply => ("Type or paste the reply: ".into(), &[("Enter", "explain"), ("Esc", "cancel")]),
        Question::Versus => ("Against a model, or a precision: ".into(), &[("Enter", "compare"), ("Esc", "cancel")]),
        Question::DiffText => ("Type or paste the text: ".into(), &[("Enter", "compare"), ("Esc", "cancel")]),
        Question::Watch => ("Watch a word or a phrase: ".into(), &[("Enter", "watch, or stop"), ("Esc", "cancel")]),
        Question::Blank => ("Fill a blank, as in job=nurse,cook: ".into(), SET),
        Question::Find(ranks) => {
            (format!("Find a token ({} found): ", count(ranks.len())), &[("Enter", "select"), ("↑ ↓", "other matches")])
        }
        Question::Scores(List::Logits(_)) => ("logits: ".into(), SET),
        Question::Scores(List::Probs(_)) => ("probs: ".into(), SET),
        Question::Model(_) => ("Model: ".into(), &[("Enter", "load"), ("Esc", "cancel")]),
        Question::Server => {
            ("Address, and a model if it has several: ".into(), &[("Enter", "connect"), ("Esc", "cancel")])
        }
        Question::Prompts => ("A .txt, .csv, .xlsx or .json file: ".into(), &[("Enter", "audit"), ("Esc", "cancel")]),
        Question::Save => ("Save as: ".into(), &[("Enter", "save"), ("Esc", "cancel")]),
        Question::Title(_) => ("The slide's title, or none: ".into(), SET),
        Question::Export(_) => ("Export to: ".into(), &[("Enter", "write"), ("Esc", "cancel")]),
    }
}

fn screen_keys(canvas: &mut Canvas, app: &App, mut row: Rect) {
    let workspace = &app.session.workspace;

    if app.session.lesson.is_none() && app.session.conditions().shows_pipeline(workspace) {
        let hints = keymap::pipeline().iter().map(|binding| (binding.label(), binding.short)).collect();
        return chrome::key_hints(canvas, row, hints);
    }
    let bindings = keymap::available(workspace);
    let hint = |&action: &Action| -> Option<KeyHint> {
        let binding = bindings.iter().rfind(|binding| binding.has(action))?;
        if !workspace.desk.details && action == Action::Save {
            return Some(("Ctrl-S".into(), "save"));
        }
        let is_pause = action == Action::Play && workspace.moves.is_playing;
        Some((binding.label(), if is_pause { "pause" } else { binding.short }))
    };
    let always: &[Action] = match (workspace.desk.details, row.cells()) {
        _ if app.session.is_held_still() => &[Action::Help],
        (true, _) => &[Action::Palette, Action::Help, Action::Quit],
        (false, ..100) => &[Action::Palette, Action::Help],
        (false, _) => &[Action::Details, Action::Palette, Action::Help, Action::Quit],
    };
    let always: Vec<KeyHint> = always.iter().filter_map(hint).collect();
    chrome::key_hints(canvas, row.take_right(always.iter().map(chrome::hint_width).sum()), always);

    let mut actions = screens::of(workspace.desk.screen).footer.to_vec();
    if app.session.lesson.is_some() {
        // Leave out the hints for these actions, because a lesson uses their keys to move between its steps.
        let own = [Action::Open, Action::Lessons, Action::Take, Action::Back, Action::Across(Way::Forward)];
        // Also leave out the hint for editing. A lesson may have space for only one hint, and its steps ask the user to
        // draw a token far more often than to type.
        actions.retain(|action| !own.contains(action) && *action != Action::Edit && !app.session.is_held_still());
    }
    if workspace.document.chat().is_some() {
        actions.iter_mut().filter(|action| **action == Action::Lessons).for_each(|action| *action = Action::Tokens);
    }
    if workspace.desk.screen == ScreenId::Room {
        // While students are still guessing, keep only the hint for showing their guesses. Afterwards, keep every hint
        // except that one.
        actions.retain(|&action| (action == Action::ShowGuesses) == app.session.screens.room.is_asking());
    } else if workspace.audience().is_some()
        && app.session.lesson.is_none()
        && workspace.desk.screen == ScreenId::Explore
    {
        actions.splice(2..2, [Action::AskRoom, Action::Invite]);
    }
    if workspace.moves.is_playing {
        actions.retain(|&action| action != Action::Play);
        actions.insert(0, Action::Play);
    }
    let mut hints: Vec<KeyHint> = actions.iter().filter_map(hint).collect();

    if !workspace.desk.details {
        hints.truncate(if app.session.lesson.is_some() { 1 } else { 5 });
    }
    chrome::key_hints(canvas, row, hints);
}
