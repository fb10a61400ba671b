//! `neartie export`

use std::path::Path;

use anyhow::{Result, ensure};

use super::args::Export;
use super::invocation::{isa, load_model};
use super::progress::working;
use super::save::SaveTarget;
use super::{Usage, interactive, say};
use crate::exploration::Setup;
use crate::lesson::Lesson;
use crate::sampling::Sampling;
use crate::scorer::{Engine, Input};
use crate::session::workspace::document::Pending;
use crate::session::{ExportKind, PageOrder, Picture, Runner, Session, make_page};
use crate::text::inputs::Content;
use crate::tui::{App, ThemeChoice};

pub fn run(args: &Export) -> Result<()> {
    let is_light = args.screen.theme == ThemeChoice::Light;
    let picture =
        Picture { is_png: false, is_light, is_slide: args.slide, title: args.title.clone().unwrap_or_default() };
    let kind = ExportKind::by_ending(&args.output, picture);
    let kind = kind.ok_or_else(|| Usage("the output's name must end in .svg, .png, .html, .csv or .json".into()))?;
    ensure!(
        matches!(kind, ExportKind::Picture(_)) || !(args.slide || args.title.is_some() && kind != ExportKind::Page),
        Usage("--slide and --title are for pictures; end the output's name in .svg or .png".into())
    );
    let mut session = interactive::reopen(&args.file, &args.screen, args.busy)?;
    let target = SaveTarget::at(&args.output, Content::Other, args.force, &session.wanted_models())?;
    if let Some(screen) = args.view {
        session.show(screen);
    }
    if let Some(address) = args.screen.flags.server()? {
        session.allow_server(address);
        session.allow_experiment();
    }

    let engine = Engine::new(&session.setup().resources, isa()?)?;
    let reach = session.setup().resources.reach(false);
    let models =
        session.wanted_models().iter().map(|spec| load_model(spec, reach, &engine)).collect::<Result<Vec<_>>>()?;
    let mut runner = Runner::new(engine, models.clone());
    let mut finish = |session: &mut Session| -> Result<()> {
        runner.finish(session, &working());
        if let Some(note) = session.outcome()? {
            say("warning", note);
        }
        Ok(())
    };
    if matches!(kind, ExportKind::Picture(Picture { is_slide: false, .. })) {
        return target.write(&screen_picture(session, args.size, &kind, finish)?);
    }
    finish(&mut session)?;
    if kind == ExportKind::Page {
        let order = session.page_order(args.title.as_deref().unwrap_or_default())?;
        drop(runner);
        return target.write(make_page(order, models, isa()?, &working())?.as_bytes());
    }
    target.write(&session.export(&kind)?)
}

/// A picture of the screen is the one export that needs the terminal's code. `finish` does the session's work.
fn screen_picture(
    session: Session,
    size: (u16, u16),
    kind: &ExportKind,
    mut finish: impl FnMut(&mut Session) -> Result<()>,
) -> Result<Vec<u8>> {
    let mut app = App::new(session);
    app.set_size(size);
    finish(&mut app.session)?;
    app.export(kind)
}

/// `neartie lesson NAME -o PAGE`
pub fn lesson_page(lesson: Lesson, setup: Setup, output: &Path, force: bool) -> Result<()> {
    let is_page = ExportKind::by_ending(output, Picture::default()) == Some(ExportKind::Page);
    ensure!(is_page, Usage("a lesson is written as a page; end the output's name in .html".into()));
    let has_own_sampling = setup.settings.sampling == Sampling::default();
    ensure!(has_own_sampling, Usage("a lesson sets its own sampling; put these settings into its steps".into()));
    let engine = Engine::new(&setup.resources, isa()?)?;
    let mut session = Session::new(setup.clone(), Pending::Prompt(Input::default()));
    session.start_lesson(lesson.clone());
    let specs = session.wanted_models();
    let target = SaveTarget::at(output, Content::Other, force, &specs)?;
    let load = |spec| load_model(spec, setup.resources.reach(lesson.models().any(|named| named == spec)), &engine);
    let models = specs.iter().map(load).collect::<Result<_>>()?;
    target.write(make_page(PageOrder::Lesson(lesson, setup), models, isa()?, &working())?.as_bytes())
}
