//! `neartie export`

use anyhow::{Result, ensure};

use super::args::Export;
use super::progress::working;
use super::save::SaveTarget;
use super::session::{isa, load_model};
use super::{Usage, interactive, say};
use crate::scorer::Engine;
use crate::tui::{ExportKind, Headless, Picture, ThemeChoice};

pub fn run(args: &Export) -> Result<()> {
    let is_light = args.screen.theme == ThemeChoice::Light;
    let picture =
        Picture { is_png: false, is_light, is_slide: args.slide, title: args.title.clone().unwrap_or_default() };
    let kind = ExportKind::by_ending(&args.output, picture);
    let kind = kind.ok_or_else(|| Usage("the output's name must end in .svg, .png, .csv or .json".into()))?;
    ensure!(
        matches!(kind, ExportKind::Picture(_)) || !(args.slide || args.title.is_some()),
        Usage("--slide and --title are for pictures; end the output's name in .svg or .png".into())
    );
    let mut app = interactive::reopen(&args.file, &args.screen, args.busy)?;
    let is_source =
        args.output.canonicalize().is_ok_and(|output| args.file.canonicalize().is_ok_and(|file| file == output));
    ensure!(!is_source, Usage("the output would replace the exploration; choose another name".into()));
    let target = SaveTarget::at(&args.output, args.force)?;
    if let Some(address) = args.screen.flags.server()? {
        app.allow_server(address);
        app.allow_experiment();
    }
    app.set_size(args.size);
    if let Some(screen) = args.view {
        app.show(screen);
    }

    let engine = Engine::new(&app.setup().resources, isa()?)?;
    let access = app.setup().resources.access(false);
    let models = app.wanted_models().iter().map(|spec| load_model(spec, access, &engine)).collect::<Result<_>>()?;
    let mut headless = Headless::new(app, engine, models);
    headless.settle(&working());
    if let Some(note) = headless.app.outcome()? {
        say("warning", note);
    }
    target.write(&headless.app.export(&kind)?)
}
