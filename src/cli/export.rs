//! `neartie export`

use std::path::Path;

use anyhow::{Result, ensure};

use super::args::Export;
use super::progress::working;
use super::save::SaveTarget;
use super::session::{isa, load_model};
use super::{Usage, interactive, say};
use crate::exploration::Setup;
use crate::lesson::Lesson;
use crate::sampling::Sampling;
use crate::scorer::{Engine, Input};
use crate::text::inputs::Content;
use crate::tui::{App, ExportKind, Headless, PageOrder, Pending, Picture, ThemeChoice, make_page};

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
    let mut app = interactive::reopen(&args.file, &args.screen, args.busy)?;
    let target = SaveTarget::at(&args.output, Content::Other, args.force, &app.wanted_models())?;
    if let Some(address) = args.screen.flags.server()? {
        app.allow_server(address);
        app.allow_experiment();
    }
    app.set_size(args.size);
    if let Some(screen) = args.view {
        app.show(screen);
    }

    let engine = Engine::new(&app.setup().resources, isa()?)?;
    let reach = app.setup().resources.reach(false);
    let models = app.wanted_models().iter().map(|spec| load_model(spec, reach, &engine)).collect::<Result<Vec<_>>>()?;
    let mut headless = Headless::new(app, engine, models.clone());
    headless.settle(&working());
    if let Some(note) = headless.app.outcome()? {
        say("warning", note);
    }
    if kind == ExportKind::Page {
        let order = headless.app.page_order(args.title.as_deref().unwrap_or_default())?;
        drop(headless);
        return target.write(make_page(order, models, isa()?, &working())?.as_bytes());
    }
    target.write(&headless.app.export(&kind)?)
}

/// `neartie lesson NAME -o PAGE`
pub fn lesson_page(lesson: Lesson, setup: Setup, output: &Path, force: bool) -> Result<()> {
    let is_page = ExportKind::by_ending(output, Picture::default()) == Some(ExportKind::Page);
    ensure!(is_page, Usage("a lesson is written as a page; end the output's name in .html".into()));
    let has_own_sampling = setup.settings.sampling == Sampling::default();
    ensure!(has_own_sampling, Usage("a lesson sets its own sampling; put these settings into its steps".into()));
    let engine = Engine::new(&setup.resources, isa()?)?;
    let mut app = App::new(setup.clone(), Pending::Prompt(Input::default()));
    app.start_lesson(lesson.clone());
    let specs = app.wanted_models();
    let target = SaveTarget::at(output, Content::Other, force, &specs)?;
    let load = |spec| load_model(spec, setup.resources.reach(lesson.models().any(|named| named == spec)), &engine);
    let models = specs.iter().map(load).collect::<Result<_>>()?;
    target.write(make_page(PageOrder::Lesson(lesson, setup), models, isa()?, &working())?.as_bytes())
}
