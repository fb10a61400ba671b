//! Exports that must run the model again, which are pages and GIFs. Each has its own `Engine` to run the model, so it
//! is independent of the explorer's other work.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{Animation, ExportKind, Picture, animation, lesson_page};
use crate::backend::Model;
use crate::exploration::{Exploration, Setup};
use crate::kernels::Isa;
use crate::lesson::Lesson;
use crate::page::Page;
use crate::scorer::Engine;
use crate::session::workspace::document::Pending;
use crate::session::{Runner, Session};

pub struct SlowExport {
    setup: Setup,
    content: Content,
}

enum Content {
    /// The export is a page of one view. The scores for the page's interactive charts still have to be computed.
    Report(Page),
    /// The export is the page of this lesson, which still has to be played through.
    Lesson(Lesson),
    Animation(Box<Exploration>, Animation, Picture),
}

impl Session {
    /// Prepares the export of a page or a GIF. Returns `None` for the other kinds, which `Session::export` makes at
    /// once. `title` is used only for a page, and may be empty.
    pub fn slow_export(&self, kind: &ExportKind, title: &str) -> Option<Result<SlowExport>> {
        match kind {
            ExportKind::Page => Some(self.page_export(title)),
            ExportKind::Gif(animation, picture) => Some(self.animation_export(*animation, picture)),
            _ => None,
        }
    }

    /// Prepares the export of a page. The page shows the whole lesson if one is being played, and otherwise the current
    /// view.
    fn page_export(&self, title: &str) -> Result<SlowExport> {
        if let Some(player) = &self.lesson {
            let setup = Setup { spec: player.model.clone(), settings: player.aside.settings.clone(), ..self.setup() };
            return Ok(SlowExport::of_lesson(player.lesson.clone(), setup));
        }
        Ok(SlowExport { setup: self.setup(), content: Content::Report(self.report_page(title)?) })
    }

    /// Prepares the export of an animated GIF of the chart that is on screen.
    fn animation_export(&self, animation: Animation, picture: &Picture) -> Result<SlowExport> {
        ensure!(!self.is_held_still(), "a moving picture would give the lesson's answer away, so it waits for yours");
        let workspace = &self.workspace;
        let work = workspace.document.exploration(workspace.settings().clone(), self.screens.view_state(workspace));
        let work = work.context("there is no text yet")?;
        let setup = Setup { spec: work.origin.spec.clone(), ..self.setup() };
        Ok(SlowExport { setup, content: Content::Animation(Box::new(work), animation, picture.clone()) })
    }
}

impl SlowExport {
    pub fn of_lesson(lesson: Lesson, setup: Setup) -> Self {
        Self { setup, content: Content::Lesson(lesson) }
    }

    /// Runs the export, and returns the bytes of the file. `models` must include every model that the export needs.
    pub fn make(self, models: Vec<Arc<Model>>, isa: Isa, report: &dyn Fn(f64)) -> Result<Vec<u8>> {
        let mut runner = Runner::new(Engine::new(&self.setup.resources, isa)?, models);
        match self.content {
            Content::Report(page) => Ok(page.html(runner.engine_with_all_models(), report)?.into()),
            Content::Lesson(lesson) => {
                let page = lesson_page::page(&lesson, self.setup, &mut runner, &|share| report(0.6 * share))?;
                Ok(page.html(runner.engine_with_all_models(), &|share| report(0.6 + 0.4 * share))?.into())
            }
            Content::Animation(work, animation, picture) => {
                let view_state = work.view_state.clone();
                let mut session = Session::new(self.setup, Pending::File(work, None));
                session.set_view_state(&view_state);
                animation::gif(session, &mut runner, animation, &picture)
            }
        }
    }
}
