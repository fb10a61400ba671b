//! Makes a page without a terminal: plays a lesson through, and records what the charts need.

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::{PageOrder, Runner, Session};
use crate::backend::Model;
use crate::kernels::Isa;
use crate::lesson::Lesson;
use crate::page::{Page, Section, View};
use crate::scorer::{Engine, Input};
use crate::session::workspace::document::Pending;
use crate::text::one_line;

const NO_OWN_TEXT: &str =
    " This page has no model, so it shows an example. Your own text works in the program neartie.";

/// `models` are all that it needs.
pub fn make(order: PageOrder, models: Vec<Arc<Model>>, isa: Isa, report: &dyn Fn(f64)) -> Result<String> {
    let (PageOrder::Ready(_, setup) | PageOrder::Lesson(_, setup)) = &order;
    let mut engine = Engine::new(&setup.resources, isa)?;
    match order {
        PageOrder::Ready(page, _) => {
            models.into_iter().for_each(|model| engine.set_model(model));
            page.html(&mut engine, report)
        }
        PageOrder::Lesson(lesson, setup) => {
            let mut session = Session::new(setup, Pending::Prompt(Input::default()));
            session.start_lesson(lesson.clone());
            if let Some(missing) =
                session.wanted_models().iter().find(|&spec| models.iter().all(|model| *model.info.spec != *spec))
            {
                bail!("{} hasn't loaded yet", missing.model);
            }
            let mut runner = Runner::new(engine, models.clone());
            let page = play(&lesson, &mut session, &mut runner, &|share| report(0.7 * share))?;
            // A step may have unloaded the model of an earlier one.
            let engine = runner.engine();
            models.into_iter().for_each(|model| engine.set_model(model));
            page.html(engine, &|share| report(0.7 + 0.3 * share))
        }
    }
}

fn play(lesson: &Lesson, session: &mut Session, runner: &mut Runner, report: &dyn Fn(f64)) -> Result<Page> {
    let mut sections = Vec::new();
    for (index, step) in lesson.steps.iter().enumerate() {
        report(index as f64 / lesson.steps.len() as f64);
        let failed = || format!("step {} can't be recorded", index + 1);
        let mut invitation = None;
        if step.own_text {
            // No model runs in a page, so it keeps the step's own prompt.
            invitation = Some(look(session, runner).with_context(failed)?.0 + NO_OWN_TEXT);
            session.workspace.draft = None;
        }
        let first = look(session, runner).with_context(failed)?;
        // A goal may be met from the start.
        let is_revealed = session.lesson.as_ref().is_some_and(|player| player.is_revealed);
        let mut second = None;
        if step.has_reveal() && !is_revealed {
            session.advance_lesson();
            second = Some(look(session, runner).with_context(failed)?);
        }
        session.advance_lesson();
        let (then, after) = second.unzip();
        sections.push(Section {
            heading: format!("{} of {}", index + 1, lesson.steps.len()),
            say: invitation.unwrap_or(first.0),
            is_written: step.write,
            before: Some(first.1),
            choices: step.choices().iter().map(|choice| one_line(choice)).collect(),
            answer: step.answer(),
            then: then.map(|words| if step.then.is_some() { words } else { String::new() }),
            after,
            blocks: Vec::new(),
        });
    }
    Ok(Page {
        title: one_line(&lesson.title),
        summary: one_line(&lesson.summary),
        sections,
        recap: lesson.recap.iter().map(|point| one_line(point)).collect(),
        next: lesson.next().map(|(_, title)| one_line(&title)),
    })
}

fn look(session: &mut Session, runner: &mut Runner) -> Result<(String, View)> {
    runner.finish(session, &|_| ());
    session.outcome()?;
    Ok((session.lesson_words()?, session.view()?))
}
