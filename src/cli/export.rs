//! The commands that write pictures, pages and tables to files: `neartie export`, and `neartie lesson` with `--output`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::args::{self, Export};
use super::invocation::{isa, load_model};
use super::progress::working;
use super::save::SaveTarget;
use super::{Usage, interactive, say};
use crate::exploration::{ScreenId, Setup};
use crate::lesson::Lesson;
use crate::sampling::Sampling;
use crate::scorer::{Engine, Input};
use crate::session::export::{ExportKind, Picture, SlowExport, deck};
use crate::session::workspace::document::Pending;
use crate::session::{Runner, Session};
use crate::text::format::counted;
use crate::text::inputs::Content;
use crate::tui::{App, ThemeChoice};

pub fn run(args: &Export) -> Result<()> {
    let is_light = args.screen.theme == ThemeChoice::Light;
    let picture =
        Picture { is_png: false, is_light, is_slide: args.slide, title: args.title.clone().unwrap_or_default() };
    let is_gif = args.output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gif"));
    ensure!(is_gif || args.animate.is_none(), Usage("--animate makes a GIF; end the output's name in .gif".into()));
    ensure!(
        !is_gif || args.animate.is_some(),
        Usage("say what moves in the GIF: --animate temperature, or --animate draws".into())
    );
    let kind = ExportKind::by_ending(&args.output, picture, args.animate);
    let kind =
        kind.ok_or_else(|| Usage("the output's name must end in .svg, .png, .gif, .html, .csv or .json".into()))?;
    let is_picture = matches!(kind, ExportKind::Picture(_) | ExportKind::Gif(..));
    ensure!(
        is_picture || !(args.slide || args.title.is_some() && kind != ExportKind::Page),
        Usage("--slide and --title are for pictures; end the output's name in .svg or .png".into())
    );
    let mut session = interactive::reopen(&args.file, &args.screen, args.busy)?;
    let target = SaveTarget::at(&args.output, Content::Other, args.force, &session.wanted_models())?;
    if let Some(screen) = args.view.or(args.animate.map(|_| ScreenId::Explore)) {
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
    if let Some(export) = session.slow_export(&kind, args.title.as_deref().unwrap_or_default()) {
        drop(runner);
        return target.write(&export?.make(models, isa()?, &working())?);
    }
    target.write(&session.export(&kind)?)
}

/// Renders the terminal screen at `size` and returns the bytes of the picture file. This is the only export that needs
/// the terminal interface's code. Before rendering, the `finish` callback completes the computations whose results the
/// screen shows.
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

/// Writes a lesson as a page, or as a deck of slides.
pub fn lesson(lesson: Lesson, setup: Setup, output: &Path, args: &args::Lesson) -> Result<()> {
    let picture = Picture { is_light: args.screen.theme == ThemeChoice::Light, is_slide: true, ..Picture::default() };
    let slides = match (ExportKind::by_ending(output, picture, None), args.slide) {
        (Some(ExportKind::Page), false) => None,
        (Some(ExportKind::Picture(picture)), true) => Some(picture),
        (_, true) => bail!(Usage("slides are pictures; end the output's name in .png or .svg".into())),
        (_, false) => bail!(Usage(
            "a lesson is written as a page; end the output's name in .html, or add --slide for slides".into()
        )),
    };
    let has_own_sampling = setup.settings.sampling == Sampling::default();
    ensure!(has_own_sampling, Usage("a lesson sets its own sampling; put these settings into its steps".into()));
    let engine = Engine::new(&setup.resources, isa()?)?;
    let mut session = Session::new(setup.clone(), Pending::Prompt(Input::default()));
    session.start_lesson(lesson.clone());
    let specs = session.wanted_models();
    let target = |path: &Path| SaveTarget::at(path, Content::Other, args.force, &specs);
    let first_target = target(&if slides.is_some() { numbered(output, 1) } else { output.into() })?;
    let load = |spec| load_model(spec, setup.resources.reach(lesson.models().any(|named| named == spec)), &engine);
    let models = specs.iter().map(load).collect::<Result<_>>()?;
    let Some(picture) = slides else {
        return first_target.write(&SlowExport::of_lesson(lesson, setup).make(models, isa()?, &working())?);
    };
    let files = deck::slides(&lesson, setup, &mut Runner::new(engine, models), &picture, &working())?;
    // Check that every slide's file may be written before writing any of them. If one file may not be written, an
    // earlier deck with the same file names then stays unchanged.
    let later_targets =
        (2..=files.len()).map(|number| target(&numbered(output, number))).collect::<Result<Vec<_>>>()?;
    for (target, file) in [first_target].iter().chain(&later_targets).zip(&files) {
        target.write(file)?;
    }
    say("note", &format!("wrote {}, from {} on", counted(files.len(), "slide"), numbered(output, 1).display()));
    Ok(())
}

/// Returns the file name of the slide with this number, such as `deck-01.png` for slide 1 of `deck.png`.
fn numbered(path: &Path, number: usize) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number:02}."));
    name.push(path.extension().unwrap_or_default());
    path.with_file_name(name)
}
