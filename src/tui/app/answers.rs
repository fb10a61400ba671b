//! Keys in a dialog, pastes, and what follows from the user's answer.

use std::path::PathBuf;

use crossterm::event::{KeyCode, KeyEvent};

use super::dialog::{Dialog, LineInput, MenuChoice, Question};
use super::export_kind::{ExportKind, Picture};
use super::message::{Effect, ModelPurpose, Write};
use super::state::App;
use super::{keymap, model_picker, palette};
use crate::analysis::diff::Versus;
use crate::analysis::given::{Given, as_continuation};
use crate::analysis::watch::{Blank, Watch};
use crate::exploration::ScreenId;
use crate::limits;
use crate::sampling::random::parse_seed;
use crate::scorer::{Input, List, Typed};
use crate::text::files;
use crate::token::unlabel;
use crate::tui::screens::audit;
use crate::tui::screens::compare::Compare;
use crate::tui::widgets::overlay;
use crate::tui::workspace::state::Workspace;
use crate::tui::workspace::{pending, watching};

/// The dialog has been taken out of the state; whatever keeps it open puts it back.
/// Gives the action that was chosen from the `:` menu, if one was.
pub fn dialog_key(app: &mut App, dialog: Dialog, key: KeyEvent) -> Option<palette::Entry> {
    match (dialog, key.code) {
        (Dialog::Line(line), KeyCode::Esc) if line.holds_writing() => app.left_line = Some(line),
        (_, KeyCode::Esc) | (Dialog::Menu(_) | Dialog::Models(..), KeyCode::Char('q')) => {}
        (Dialog::Line(line), KeyCode::Enter) => submit(app, line),
        (Dialog::Line(mut line), _) => {
            line.type_key(key, &mut app.workspace);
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
            let line = LineInput { question: Question::Model(purpose), text: first.into(), is_selected: false };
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
        (Dialog::Replace(..), _) => app.workspace.inform("Nothing was written."),
        (Dialog::Help { scroll }, KeyCode::Up) => app.dialog = Some(Dialog::Help { scroll: scroll.saturating_sub(1) }),
        (Dialog::Help { scroll }, KeyCode::Down) => {
            let (columns, rows) = app.workspace.size;
            let most = overlay::hidden_help_rows(
                columns,
                rows.saturating_sub(1),
                keymap::for_help(app.screen(), &app.workspace).len(),
            );
            app.dialog = Some(Dialog::Help { scroll: (scroll + 1).min(most) });
        }
        (Dialog::Help { .. }, _) => {}
    }
    None
}

/// Opens the editor, or for typed-in scores a line with their list.
pub fn edit(app: &mut App) {
    match app.workspace.document.source().scorer.typed_scores().map(|typed| typed.list.clone()) {
        Some(list) => {
            let (List::Logits(text) | List::Probs(text)) = &list;
            app.ask(Question::Scores(list.clone()), text);
        }
        None => pending::edit_prompt(&mut app.workspace),
    }
}

pub fn paste(app: &mut App, pasted: &str) {
    let pasted = files::unix_line_ends(pasted);
    if let Some(Dialog::Models(_, purpose)) = app.dialog {
        app.ask(Question::Model(purpose), "");
    }
    if app.dialog.is_none() && app.workspace.editor.is_none() {
        match app.workspace.screen {
            ScreenId::Explain => app.ask(Question::Reply, ""),
            ScreenId::Diff => app.ask(Question::DiffText, ""),
            _ => edit(app),
        }
    }
    if let Some(Dialog::Line(line)) = &mut app.dialog {
        line.paste(&pasted, &mut app.workspace);
    } else if let Some(editor) = &mut app.workspace.editor {
        let result = editor.paste(&pasted);
        app.workspace.attempt(result);
        pending::read_draft(&mut app.workspace);
    }
}

fn choose(app: &mut App, choice: MenuChoice) {
    match choice {
        MenuChoice::Prompt(text) => pending::set_prompt(&mut app.workspace, Input::Text(text)),
        MenuChoice::Model(model, purpose) => model_picker::switch(app, model, purpose),
        MenuChoice::TypeModel(purpose) => app.ask(Question::Model(purpose), ""),
        MenuChoice::Lesson(lesson) => app.start_lesson(lesson),
        MenuChoice::Export(ExportKind::Picture(slide)) if slide.is_slide => app.ask(Question::Title(slide), ""),
        MenuChoice::Export(kind) => ask_where(app, kind),
    }
}

fn ask_where(app: &mut App, kind: ExportKind) {
    let subject = if app.lesson.is_some() && kind == ExportKind::Page { "lesson" } else { app.workspace.screen.name() };
    let name = format!("neartie-{subject}.{}", kind.ending());
    app.ask(Question::Export(kind), &name);
}

/// A wrong answer is explained, and the question is asked again.
fn submit(app: &mut App, LineInput { question, text, .. }: LineInput) {
    if text.trim().is_empty() && !matches!(question, Question::Title(_) | Question::Yours) {
        return;
    }
    app.left_line.take_if(|left| left.asks_the_same(&question));
    let result = match &question {
        Question::Find(_) => Ok(()),
        Question::Watch => watch(&mut app.workspace, &text),
        Question::Blank => fill_blank(&mut app.workspace, &text),
        Question::Value(slider) => slider.type_in(&mut app.workspace.controls, &text),
        Question::Seed => parse_seed(&text).map(|seed| app.workspace.controls.settings.seed = seed),
        Question::Beams => set_beams(app, &text),
        Question::Yours => set_yours(app, &text),
        Question::Reply => explain(app, &text).map_err(|error| error.to_string()),
        Question::DiffText => app.screens.diff.set_text(&text, &mut app.workspace).map_err(|error| error.to_string()),
        Question::Versus => match Versus::precision(&text) {
            Some(versus) => {
                app.screens.diff.compare_with(versus, &mut app.workspace).map_err(|error| error.to_string())
            }
            None => return app.effects.push(Effect::FindModel(text, ModelPurpose::Versus)),
        },
        Question::Scores(old) => {
            let list = if let List::Logits(_) = old { List::Logits(text.clone()) } else { List::Probs(text.clone()) };
            Typed::try_from(list).map(|typed| pending::set_prompt(&mut app.workspace, Input::Typed(typed.into())))
        }
        Question::Title(slide) => {
            return ask_where(app, ExportKind::Picture(Picture { title: text.trim().into(), ..slide.clone() }));
        }
        Question::Model(purpose) => return app.effects.push(Effect::FindModel(text, *purpose)),
        Question::Server => model_picker::connect(app, &text).map_err(|error| error.to_string()),
        Question::Prompts => {
            return app.effects.push(Effect::ReadPrompts(files::typed_path(&text), audit::recipe(&app.workspace)));
        }
        Question::Save => return save(app, files::typed_path(&text)),
        Question::Export(kind) => export(app, files::typed_path(&text), kind),
    };
    if let Err(why) = result {
        app.workspace.complain(why);
        let text = if let Question::Value(_) = question { String::new() } else { text };
        app.open_dialog(Dialog::Line(LineInput { question, text, is_selected: false }));
    }
}

/// A word that is one token is selected too, so that → takes it.
fn watch(workspace: &mut Workspace, text: &str) -> Result<(), String> {
    let words = workspace.watched.words.toggled(text)?;
    if words.list().len() > workspace.watched.words.list().len()
        && let Some((start, info)) = workspace.prefix().zip(workspace.model_info())
    {
        Watch::new(vec![start.clone()], &words, info).map_err(|error| error.to_string())?;
        let word = as_continuation(&start, &unlabel(text), info);
        workspace.token_to_select = info.tokenizer.vocabulary.spelled(&word).first().copied();
    }
    if workspace.watched.blank.is_none()
        && let Some(name) = Blank::name_in(&pending::prompt(workspace))
    {
        workspace.inform(format!(
            "The model reads {{{name}}} as it stands. To give it values, press : and choose “fill a blank”."
        ));
    }
    workspace.document.note_edit();
    watching::set(workspace, words, workspace.watched.blank.clone());
    Ok(())
}

fn fill_blank(workspace: &mut Workspace, text: &str) -> Result<(), String> {
    // The prompt's own blank needn't be named again.
    let blank: Blank = match Blank::name_in(&pending::prompt(workspace)).filter(|_| !text.contains('=')) {
        Some(name) => format!("{name}={text}").parse()?,
        None => text.parse()?,
    };
    if blank.fill(&pending::prompt(workspace)).is_none() {
        workspace.inform(format!("Now press e, and write {} into the prompt.", blank.mark()));
    } else if workspace.watched.words.is_empty() {
        workspace.inform("Now press /, and name a word to watch.");
    }
    workspace.document.note_edit();
    watching::set(workspace, workspace.watched.words.clone(), Some(blank));
    Ok(())
}

fn explain(app: &mut App, reply: &str) -> anyhow::Result<()> {
    app.screens.explain.set_reply(reply, &mut app.workspace)?;
    app.workspace.screen = ScreenId::Explain;
    Ok(())
}

fn set_beams(app: &mut App, text: &str) -> Result<(), String> {
    let beams = text.trim().parse().ok().filter(|&beams| beams <= limits::BEAMS);
    let beams = beams.ok_or_else(|| format!("beams takes a whole number from 0 to {}", limits::BEAMS))?;
    app.screens.compare.options.beams = (beams > 0).then_some(beams);
    Ok(())
}

/// An empty answer takes away the row that is there.
fn set_yours(app: &mut App, text: &str) -> Result<(), String> {
    let yours = &mut app.screens.compare.options.yours;
    if text.is_empty() && yours.take().is_some() {
        app.workspace.document.note_edit();
        return Ok(());
    }
    let text = Given::check_text(text)?;
    Compare::given(Some(&text), &app.workspace).transpose().map_err(|error| error.to_string())?;
    app.workspace.mask.spare(&text);
    app.workspace.document.note_edit();
    *yours = Some(text);
    Ok(())
}

fn save(app: &mut App, path: PathBuf) {
    let workspace = &mut app.workspace;
    let Some(exploration) =
        workspace.document.exploration(workspace.settings().clone(), app.screens.view_state(workspace))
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
    let picture = if let ExportKind::Picture(picture) = chosen { picture.clone() } else { Picture::default() };
    let kind = match (ExportKind::by_ending(&path, picture), chosen) {
        (Some(kind @ ExportKind::Picture(_)), ExportKind::Picture(_)) => kind,
        (_, ExportKind::Picture(_)) => return Err("a picture's name must end in .svg or .png".into()),
        (Some(kind), _) if kind == *chosen => kind,
        _ => return Err(format!("this format's name must end in .{}", chosen.ending())),
    };
    if kind == ExportKind::Page {
        let order = app.page_order("");
        if let Some(order) = app.workspace.attempt(order) {
            app.workspace.inform("Recording the page. You can go on meanwhile.");
            app.effects.push(Effect::MakePage(Box::new(order), path));
        }
        return Ok(());
    }
    let content = app.export(&kind);
    if let Some(content) = app.workspace.attempt(content) {
        app.effects.push(Effect::Write(Write { path, content, is_exploration: false, replaces: None }));
    }
    Ok(())
}
