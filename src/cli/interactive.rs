//! The commands that start the interactive terminal program: plain `neartie`, `neartie lesson` and `neartie open`.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Result, ensure};

use super::args::{self, Explore, Open, ScreenArgs};
use super::invocation::{check_arithmetic, isa};
use super::save::SaveTarget;
use super::{Usage, export, print, say};
use crate::exploration::{Exploration, Setup, ViewState, autosave};
use crate::lesson::Lesson;
use crate::scorer::{DEFAULT_MESSAGE, Input, ScorerId, Source};
use crate::session::Session;
use crate::session::workspace::document::{OpenFile, Pending};
use crate::text::saving::FileVersion;
use crate::token::{ChatMessage, USER};
use crate::tui::{self, App, LastState, Preferences};
use crate::view::grid::table;

pub fn explore(args: &Explore) -> Result<()> {
    let (session, target) = start(args)?;
    show_and_save(session, &args.screen, target, |_| ())
}

/// Builds the starting state of the interactive program from the arguments. Also returns the file that `--save` names,
/// if that flag was given.
pub fn start(args: &Explore) -> Result<(Session, Option<SaveTarget>)> {
    let given = args.prompt.input(&args.typed)?;
    let has_prompt = given.is_some();
    let awaits_message = !has_prompt && args.prompt.chat.is_on();
    let input = match given {
        None if awaits_message => {
            Input::Chat(args.prompt.chat.frame()?.around(vec![ChatMessage::new(USER, DEFAULT_MESSAGE)])?)
        }
        given => given.unwrap_or_default(),
    };
    let setup = args.prompt.chat.setup(&args.screen.flags, Setup::for_screen(), &input)?;
    check_arithmetic(&setup, &input.scorer(&setup.spec))?;
    let target = SaveTarget::confirm(&args.save, &setup.models())?;
    let words = args.watch.words(&input, &setup)?;
    let mut session = Session::new(setup, Pending::Prompt(input));
    session.watch(words, args.watch.each.clone());
    if awaits_message {
        session.edit_prompt();
    } else if !has_prompt {
        session.offer_example();
    }
    Ok((session, target))
}

/// Runs the interactive terminal program. When the user quits, it saves their work to `target`, the file that `--save`
/// names, if there is one.
pub fn show_and_save(
    mut session: Session,
    screen: &ScreenArgs,
    target: Option<SaveTarget>,
    prepare: impl FnOnce(&mut App),
) -> Result<()> {
    if let Some(target) = &target {
        session.set_file(target.file.clone());
    }
    let ending = show(session, screen, prepare)?;
    let (Some(mut target), Some(exploration)) = (target, ending.exploration) else { return Ok(()) };
    if let Some(saved) = ending.file.filter(|saved| saved.path == target.file.path) {
        target.file = saved;
    }
    target.save(&exploration)
}

pub fn lesson(args: &args::Lesson) -> Result<()> {
    let lesson = args.name.as_deref().map(Lesson::find).transpose()?;
    let setup = args.screen.flags.over(Setup::for_screen(), false)?;
    ensure!(
        ScorerId::of(&setup.spec).capabilities().scores_every_token,
        Usage("lessons need the score of every token, which only a local model gives; drop --server".into())
    );
    check_arithmetic(&setup, &ScorerId::of(&setup.spec))?;
    if let Some((lesson, output)) = lesson.clone().zip(args.output.as_ref()) {
        return export::lesson(lesson, setup, output, args);
    }
    if lesson.is_none() && !std::io::stdout().is_terminal() {
        let row = |(name, lesson): (&str, Lesson)| [name.to_owned(), lesson.title, lesson.summary];
        return print(table(["name", "title", "summary"], Lesson::names().zip(Lesson::built_in()).map(row)).as_bytes());
    }
    let start = |app: &mut App| match lesson {
        Some(lesson) => app.session.start_lesson(lesson),
        None => app.offer_lessons(),
    };
    show(Session::new(setup, Pending::Prompt(Input::default())), &args.screen, start).map(drop)
}

pub fn open(args: &Open) -> Result<()> {
    let path = args.file.clone().map_or_else(autosave::latest, Ok)?;
    let version = FileVersion::of(&path);
    let mut session = reopen(&path, &args.screen, false)?;
    // Make the opened file the one that later saves go to, but only if the user named it and it is saved work. A
    // server's logged response is excluded, because a save must not overwrite a log without asking.
    if args.file.is_some()
        && path != Path::new("-")
        && ScorerId::of(&session.setup().spec).capabilities().scores_new_text
    {
        session.set_file(OpenFile { path, version });
    }
    show(session, &args.screen, |app| app.session.resume_draft()).map(drop)
}

/// Builds the starting state of the interactive program from the exploration that is saved at `path`. The flags
/// overrule the settings in the file.
pub fn reopen(path: &Path, screen: &ScreenArgs, busy: bool) -> Result<Session> {
    let mut exploration = Exploration::open(path)?;
    let Source { scorer, arithmetic: saved } = exploration.tree.root_of(exploration.cursor).source.clone();
    let base = Setup {
        settings: exploration.settings.clone(),
        arithmetic: saved,
        spec: exploration.origin.spec.clone(),
        ..Setup::for_screen()
    };
    let setup = screen.flags.over(base.clone(), false)?;
    let scorer = if scorer.model().is_some() { ScorerId::of(&setup.spec) } else { scorer };
    ensure!(
        scorer.capabilities().scores_new_text || exploration.has_figures(),
        "{}: this reply has no log-probabilities of alternatives; send the request with logprobs and top_logprobs, or score it with --model",
        path.display()
    );
    // Validate the arithmetic only if the flags changed the arithmetic or the model. A saved file must always open with
    // its own settings, so only the flags can cause a usage error.
    if setup.arithmetic != saved || setup.spec != base.spec {
        check_arithmetic(&setup, &scorer)?;
    }
    if setup.arithmetic.effective() != saved.effective() {
        exploration.cursor = exploration.tree.copy_under(exploration.cursor, setup.arithmetic)?;
    }
    let lab = screen.flags.over(Setup { arithmetic: exploration.view_state.lab, ..base }, busy)?;
    if lab.arithmetic != exploration.view_state.lab {
        check_arithmetic(&lab, &scorer)?;
    }
    let view_state = ViewState { lab: lab.arithmetic, ..exploration.view_state.clone() };
    let mut session = Session::new(setup, Pending::File(Box::new(exploration), None));
    session.set_view_state(&view_state);
    session.show_details(screen.details || !view_state.plain, screen.details);
    Ok(session)
}

pub fn show(mut session: Session, screen: &ScreenArgs, prepare: impl FnOnce(&mut App)) -> Result<LastState> {
    let message = "the interactive program needs a terminal; for pipes and scripts use next, generate, ties, compare or repeat (see --help)";
    ensure!(std::io::stdout().is_terminal(), Usage(message.into()));
    ensure!(
        std::env::var_os("TERM").is_none_or(|terminal| terminal != "dumb"),
        Usage("this terminal can't draw a screen (TERM is dumb); use next, generate, ties, compare or repeat (see --help)".into())
    );
    let preferences = Preferences::read();
    session.show_details(screen.details || preferences.details, screen.details);
    session.resume_lessons(preferences.lessons);
    if let Some(address) = screen.flags.server()? {
        session.allow_server(address);
    }
    let mut app = App::new(session);
    prepare(&mut app);
    let ending = tui::run(app, screen.theme, isa()?)?;
    if let Some(note) = &ending.note {
        say("note", note);
    }
    Ok(ending)
}
