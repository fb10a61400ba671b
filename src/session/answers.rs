//! Applies what the user has entered in a dialog, such as a word to watch, a reply to explain or a model to use.

use anyhow::Result;

use super::Session;
use super::screens::compare::Compare;
use super::workspace::state::Workspace;
use super::workspace::{chat, pending, watching};
use crate::analysis::given::{Given, as_continuation};
use crate::analysis::watch::{Blank, Watch};
use crate::backend::ModelSpec;
use crate::exploration::ScreenId;
use crate::limits;
use crate::scorer::ScorerId;
use crate::server::parse_address;
use crate::token::unlabel;

/// Adds the word in `text` to the words whose chances the chart shows, or removes the word if it is there already. A
/// newly added word that is a single token is also selected, so that the → key appends it to the text.
pub fn watch(workspace: &mut Workspace, text: &str) -> Result<(), String> {
    let words = workspace.watched.words.toggled(text)?;
    if words.list().len() > workspace.watched.words.list().len()
        && let Some((start, info)) = workspace.prefix().zip(workspace.model_info())
    {
        Watch::new(vec![start.clone()], &words, info).map_err(|error| error.to_string())?;
        let word = as_continuation(&start, &unlabel(text), info);
        workspace.charts.token_to_select = info.tokenizer.vocabulary.spelled(&word).first().copied();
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

pub fn fill_blank(workspace: &mut Workspace, text: &str) -> Result<(), String> {
    // If the prompt has a `{name}` placeholder, the user may type the placeholder's values alone, without `name=`
    // before them.
    let blank: Blank = match Blank::name_in(&pending::prompt(workspace)) {
        Some(name) if !text.contains('=') => format!("{name}={text}").parse()?,
        _ => text.parse()?,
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

pub fn explain(session: &mut Session, reply: &str) -> anyhow::Result<()> {
    session.screens.explain.set_reply(reply, &mut session.workspace)?;
    session.workspace.desk.screen = ScreenId::Explain;
    Ok(())
}

pub fn set_beams(session: &mut Session, text: &str) -> Result<(), String> {
    let beams = text.trim().parse().ok().filter(|&beams| beams <= limits::BEAMS);
    let beams = beams.ok_or_else(|| format!("beams takes a whole number from 0 to {}", limits::BEAMS))?;
    session.screens.compare.options.beams = (beams > 0).then_some(beams);
    Ok(())
}

/// Sets the continuation that the user has written, which Compare scores and shows as a row beside the model's runs. An
/// empty `text` removes that row if there is one.
pub fn set_yours(session: &mut Session, text: &str) -> Result<(), String> {
    let yours = &mut session.screens.compare.options.yours;
    if text.is_empty() && yours.take().is_some() {
        session.workspace.document.note_edit();
        return Ok(());
    }
    let text = Given::check_text(text)?;
    Compare::given(Some(&text), &session.workspace).transpose().map_err(|error| error.to_string())?;
    session.workspace.mask.spare(&text);
    session.workspace.document.note_edit();
    *yours = Some(text);
    Ok(())
}

/// Switches to another model, and gives it the current prompt. The paths that the previous model generated stay in the
/// exploration.
pub fn switch(session: &mut Session, model: ModelSpec, purpose: ModelPurpose) {
    let workspace = &mut session.workspace;
    let input = if purpose == ModelPurpose::Chat { chat::as_chat(workspace) } else { pending::prompt(workspace) };
    let has_kernels = ScorerId::of(&model).capabilities().takes_arithmetic && !model.is_gguf();
    let model = if has_kernels { ModelSpec { kernels: workspace.model().kernels, ..model } } else { model };
    workspace.models.forget_failures();
    pending::set_prompt_for(workspace, input, &model);
}

/// Connects to a server. `answer` is what the user typed: the server's address, optionally followed by a space and a
/// model's name.
pub fn connect(session: &mut Session, answer: &str) -> Result<()> {
    let (address, name) = answer.trim().split_once(' ').unwrap_or((answer, ""));
    let address = parse_address(address)?;
    session.allow_server(address.clone());
    let model = ModelSpec::on_server(address, name);
    if model != *session.workspace.model() {
        switch(session, model, ModelPurpose::SamePrompt);
    }
    Ok(())
}

/// The reason why the user is choosing a model, which decides how the chosen model is used.
#[derive(Clone, Copy, PartialEq)]
pub enum ModelPurpose {
    /// The chosen model replaces the current model, and reads the same prompt unchanged.
    SamePrompt,
    /// The chosen model replaces the current model, and reads the prompt as a user's message in a chat.
    Chat,
    /// The chosen model is compared with the current model on the Diff screen.
    Versus,
}
