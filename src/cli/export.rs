//! `neartie export`

use anyhow::{Result, ensure};

use super::args::Export;
use super::session::{isa, load_model, working};
use super::{Usage, interactive, say};
use crate::scorer::Engine;
use crate::text::saving;
use crate::tui::{ExportKind, Headless, ThemeChoice};

pub fn run(args: &Export) -> Result<()> {
    let kind = match args.output.extension().map(|ending| ending.to_string_lossy().to_lowercase()).as_deref() {
        Some("svg") if args.screen.theme == ThemeChoice::Light => ExportKind::LightSvg,
        Some("svg") => ExportKind::DarkSvg,
        Some("csv") => ExportKind::Csv,
        Some("json") => ExportKind::Json,
        _ => return Err(Usage("the output's name must end in .svg, .csv or .json".into()).into()),
    };
    let mut app = interactive::reopen(&args.file, &args.screen, args.busy)?;
    let is_source =
        args.output.canonicalize().is_ok_and(|output| args.file.canonicalize().is_ok_and(|file| file == output));
    ensure!(!is_source, Usage("the output would replace the exploration; choose another name".into()));
    app.set_size(args.size);
    if let Some(screen) = args.view {
        app.show(screen);
    }

    let engine = Engine::new(&app.setup().resources, isa()?)?;
    let model = app.needs_model().then(|| load_model(app.setup(), &engine)).transpose()?;
    let mut headless = Headless::new(app, engine, model);
    headless.settle(&working());
    if let Some(note) = headless.app.outcome()? {
        say("warning", note);
    }
    saving::write_whole(&args.output, headless.app.export(kind)?.as_bytes())
}
