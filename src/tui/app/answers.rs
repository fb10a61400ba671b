//! Handles key presses in dialogs and pasted text, and acts on what the user enters or chooses in a dialog.

use std::path::PathBuf;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Size;

use super::dialog::{Dialog, LineInput, MenuChoice, Question};
use super::message::{Effect, Write};
use super::state::App;
use super::{field, keymap, palette};
use crate::analysis::diff::Versus;
use crate::exploration::ScreenId;
use crate::sampling::random::parse_seed;
use crate::scorer::{Input, List, Typed};
use crate::session::answers::{self, ModelPurpose};
use crate::session::export::{ExportKind, Picture};
use crate::session::screens::audit;
use crate::session::workspace::pending;
use crate::text::files;
use crate::tui::widgets::line::TypedText;
use crate::tui::widgets::overlay;

/// Handles a key press in a dialog, and returns the action that the user chose from the `:` menu, if any. The caller
/// has taken the dialog out of `app`, so each match arm that keeps the dialog open must put it back.
pub fn dialog_key(app: &mut App, dialog: Dialog, key: KeyEvent) -> Option<palette::NamedAction> {
    match (dialog, key.code) {
        (Dialog::Line(line), KeyCode::Esc) if line.holds_writing() => app.left_line = Some(line),
        (_, KeyCode::Esc) | (Dialog::Menu(_) | Dialog::Models(..), KeyCode::Char('q')) => {}
        (Dialog::Line(line), KeyCode::Enter) => submit(app, line),
        (Dialog::Line(mut line), _) => {
            line.type_key(key, &mut app.session.workspace);
            app.dialog = Some(Dialog::Line(line));
        }
        (Dialog::Menu(menu) | Dialog::Models(menu, _), KeyCode::Enter | KeyCode::Right) => {
            choose(app, menu.into_choice())
        }
        (Dialog::Menu(mut menu), code) => {
            menu.type_key(code);
            app.dialog = Some(Dialog::Menu(menu));
        }
        (Dialog::Models(_, purpose), KeyCode::Char(first)) if first != ' ' => {
            let line =
                LineInput { question: Question::Model(purpose), typed: TypedText::new(&first.to_string(), false) };
            app.dialog = Some(Dialog::Line(line));
        }
        (Dialog::Models(mut menu, purpose), code) => {
            menu.type_key(code);
            app.dialog = Some(Dialog::Models(menu, purpose));
        }
        (Dialog::Palette(palette), KeyCode::Enter) => {
            return palette.matches().get(palette.selected).map(|&entry| entry.clone());
        }
        (Dialog::Palette(mut palette), _) => {
            palette.type_key(key);
            app.dialog = Some(Dialog::Palette(palette));
        }
        (Dialog::Replace(write, found), KeyCode::Char('y' | 'Y')) => {
            app.effects.push(Effect::Write(Write { replaces: Some(found), ..write }));
        }
        (Dialog::Replace(..), _) => app.session.workspace.inform("Nothing was written."),
        (Dialog::Help { scroll }, KeyCode::Up) => app.dialog = Some(Dialog::Help { scroll: scroll.saturating_sub(1) }),
        (Dialog::Help { scroll }, KeyCode::Down) => {
            let Size { width: columns, height: rows } = app.size;
            let most = overlay::hidden_help_rows(
                columns,
                rows.saturating_sub(1),
                keymap::for_help(&app.session.workspace).len(),
            );
            app.dialog = Some(Dialog::Help { scroll: (scroll + 1).min(most) });
        }
        (Dialog::Invitation, KeyCode::Char('q')) => app.effects.push(Effect::Quit),
        (Dialog::Help { .. } | Dialog::Invitation, _) => {}
    }
    None
}

/// Opens the prompt editor. If typed-in scores stand in for a model, it opens an input line for editing that list of
/// scores instead.
pub fn edit(app: &mut App) {
    match app.session.workspace.document.source().scorer.typed_scores().map(|typed| typed.list.clone()) {
        Some(list) => {
            let (List::Logits(text) | List::Probs(text)) = &list;
            app.ask(Question::Scores(list.clone()), text);
        }
        None => pending::edit_prompt(&mut app.session.workspace),
    }
}

pub fn paste(app: &mut App, pasted: &str) {
    let pasted = files::unix_line_ends(pasted);
    if let Some(Dialog::Models(_, purpose)) = app.dialog {
        app.ask(Question::Model(purpose), "");
    }
    if app.dialog.is_none() && app.session.workspace.draft.is_none() {
        match app.session.workspace.desk.screen {
            ScreenId::Explain => app.ask(Question::Reply, ""),
            ScreenId::Diff => app.ask(Question::DiffText, ""),
            _ => edit(app),
        }
    }
    if let Some(Dialog::Line(line)) = &mut app.dialog {
        line.paste(&pasted, &mut app.session.workspace);
    } else {
        field::paste(app, &pasted);
    }
}

fn choose(app: &mut App, choice: MenuChoice) {
    match choice {
        MenuChoice::Prompt(text) => pending::set_prompt(&mut app.session.workspace, Input::Text(text)),
        MenuChoice::Model(model, purpose) => answers::switch(&mut app.session, model, purpose),
        MenuChoice::TypeModel(purpose) => app.ask(Question::Model(purpose), ""),
        MenuChoice::Lesson(lesson) => app.session.start_lesson(lesson),
        MenuChoice::Export(ExportKind::Picture(slide)) if slide.is_slide => app.ask(Question::Title(slide), ""),
        MenuChoice::Export(kind) => ask_where(app, kind),
        MenuChoice::Room(listen) => app.effects.push(Effect::Listen(listen)),
    }
}

fn ask_where(app: &mut App, kind: ExportKind) {
    let subject = if app.session.lesson.is_some() && kind == ExportKind::Page {
        "lesson"
    } else if app.session.shown_votes().is_some() {
        "votes"
    } else {
        app.session.workspace.desk.screen.name()
    };
    let name = format!("neartie-{subject}.{}", kind.ending());
    app.ask(Question::Export(kind), &name);
}

/// Acts on what the user entered in an input line. If the entry is invalid, this shows why and opens the input line
/// again.
fn submit(app: &mut App, LineInput { question, typed }: LineInput) {
    let text = typed.text();
    if text.trim().is_empty() && !matches!(question, Question::Title(_) | Question::Yours) {
        return;
    }
    app.left_line.take_if(|left| left.asks_the_same(&question));
    let result = match &question {
        Question::Find(_) => Ok(()),
        Question::Watch => answers::watch(&mut app.session.workspace, &text),
        Question::Blank => answers::fill_blank(&mut app.session.workspace, &text),
        Question::LetThrough => app.session.screens.room.let_through(Some(&text)),
        Question::Value(slider) => slider.type_in(&mut app.session.workspace.controls, &text),
        Question::Seed => parse_seed(&text).map(|seed| app.session.workspace.controls.settings.seed = seed),
        Question::Beams => answers::set_beams(&mut app.session, &text),
        Question::Yours => answers::set_yours(&mut app.session, &text),
        Question::Reply => answers::explain(&mut app.session, &text).map_err(|error| error.to_string()),
        Question::DiffText => {
            app.session.screens.diff.set_text(&text, &mut app.session.workspace).map_err(|error| error.to_string())
        }
        Question::Versus => match Versus::precision(&text) {
            Some(versus) => app
                .session
                .screens
                .diff
                .compare_with(versus, &mut app.session.workspace)
                .map_err(|error| error.to_string()),
            None => return app.effects.push(Effect::FindModel(text, ModelPurpose::Versus)),
        },
        Question::Scores(old) => {
            let list = if let List::Logits(_) = old { List::Logits(text.clone()) } else { List::Probs(text.clone()) };
            Typed::try_from(list)
                .map(|typed| pending::set_prompt(&mut app.session.workspace, Input::Typed(typed.into())))
        }
        Question::Title(slide) => {
            return ask_where(app, ExportKind::Picture(Picture { title: text.trim().into(), ..slide.clone() }));
        }
        Question::Model(purpose) => return app.effects.push(Effect::FindModel(text, *purpose)),
        Question::Server => answers::connect(&mut app.session, &text).map_err(|error| error.to_string()),
        Question::Prompts => {
            return app
                .effects
                .push(Effect::ReadPrompts(files::typed_path(&text), audit::recipe(&app.session.workspace)));
        }
        Question::Save => return save(app, files::typed_path(&text)),
        Question::Export(kind) => export(app, files::typed_path(&text), kind),
    };
    if let Err(why) = result {
        app.session.workspace.complain(why);
        let text = if let Question::Value(_) = question { String::new() } else { text };
        app.open_dialog(Dialog::Line(LineInput { question, typed: TypedText::new(&text, false) }));
    }
}

fn save(app: &mut App, path: PathBuf) {
    let workspace = &mut app.session.workspace;
    let Some(exploration) =
        workspace.document.exploration(workspace.settings().clone(), app.session.screens.view_state(workspace))
    else {
        return workspace.inform("There is nothing to save yet.");
    };
    if let Some(content) = workspace.attempt(exploration.to_json()) {
        let replaces = workspace.document.file().filter(|file| file.path == path).and_then(|file| file.version);
        app.effects.push(Effect::Write(Write { path, content: content.into(), is_exploration: true, replaces }));
    }
}

fn export(app: &mut App, mut path: PathBuf, chosen: &ExportKind) -> Result<(), String> {
    if path.extension().is_none() {
        path.set_extension(chosen.ending());
    }
    let (picture, animation) = match chosen {
        ExportKind::Picture(picture) => (picture.clone(), None),
        ExportKind::Gif(animation, picture) => (picture.clone(), Some(*animation)),
        _ => (Picture::default(), None),
    };
    let kind = match (ExportKind::by_ending(&path, picture, animation), chosen) {
        (Some(kind @ ExportKind::Picture(_)), ExportKind::Picture(_)) => kind,
        (_, ExportKind::Picture(_)) => return Err("a picture's name must end in .svg or .png".into()),
        (Some(kind), _) if kind == *chosen => kind,
        _ => return Err(format!("this format's name must end in .{}", chosen.ending())),
    };
    if let Some(export) = app.session.slow_export(&kind, "") {
        if let Some(export) = app.session.workspace.attempt(export) {
            let name = if kind == ExportKind::Page { "page" } else { "moving picture" };
            app.session.workspace.inform(format!("Recording the {name}. You can go on meanwhile."));
            app.effects.push(Effect::Export(Box::new(export), path));
        }
        return Ok(());
    }
    let content = app.export(&kind);
    if let Some(content) = app.session.workspace.attempt(content) {
        app.effects.push(Effect::Write(Write { path, content, is_exploration: false, replaces: None }));
    }
    Ok(())
}
