//! Exports a lesson as a worksheet in a single HTML page.

use anyhow::Result;

use super::playthrough::{self, Moment, PlayedStep};
use crate::exploration::Setup;
use crate::lesson::{Figure, Lesson, LessonStep, TokenFigure, Which};
use crate::page::{Answer, Page, Section, Shown, Task, ThenPart};
use crate::session::{Runner, Session};
use crate::text::one_line;

pub fn page(lesson: &Lesson, setup: Setup, runner: &mut Runner, report: &dyn Fn(f64)) -> Result<Page> {
    let played = playthrough::play(lesson, setup, runner, report, Session::shown_in_lesson)?;
    let mut sections: Vec<Section> = Vec::new();
    for (index, (step, PlayedStep { question, answer })) in lesson.steps.iter().zip(played).enumerate() {
        let answer = answer.map(|answer| {
            let task = task(step, &question.shown, &answer);
            let is_by_chance = task.as_ref().is_some_and(|task| task.length.is_some() || task.deal);
            let part = |(figure, words): (Option<Figure>, String)| match figure.and_then(on_readers_chart) {
                Some((name, rank)) if is_by_chance => ThenPart::Figure { name, rank, recorded: words },
                _ => ThenPart::Words(words),
            };
            Answer {
                right: step.answer(),
                then: answer.parts.into_iter().map(part).collect(),
                shown: answer.shown,
                task,
            }
        });
        let continues = match (sections.last().and_then(|section| section.answer.as_ref()), &question.shown) {
            (
                Some(Answer { task: Some(Task { length: Some(_), .. }), shown: Shown::Live(drawn), .. }),
                Shown::Live(now),
            ) => drawn.text == now.text,
            _ => false,
        };
        sections.push(Section {
            heading: format!("{} of {}", index + 1, lesson.steps.len()),
            say: question.words(),
            shown: question.shown,
            is_written: step.write,
            choices: step.choices().iter().map(|choice| one_line(choice)).collect(),
            answer,
            continues,
        });
    }
    Ok(Page {
        title: one_line(&lesson.title),
        language: lesson.language.clone().map(|language| language.0),
        summary: one_line(&lesson.summary),
        sections,
        recap: lesson.recap.iter().map(|point| one_line(point)).collect(),
        next: lesson.next().map(|(_, title)| one_line(&title)),
    })
}

/// Turns what a lesson's step asks the learner to do into an exercise for the reader of a page, who can move sliders
/// and draw tokens. Returns `None` if the step asks for nothing that can be done on a page. The page then only shows
/// the step's result.
fn task(step: &LessonStep, before: &Shown, after: &Moment<Shown>) -> Option<Task> {
    let goal = step.goal.as_ref()?;
    let Shown::Live(chart) = before else { return None };
    if !step.choices().is_empty() || step.write || !goal.is_only_sliders_and_draws() {
        return None;
    }
    let task = Task {
        moved: goal.stages().map(|(stage, _)| stage).collect(),
        sampling: goal.over(chart.settings.sampling.clone()),
        length: goal.draws,
        deal: goal.deal == Some(true),
    };
    // If the reader makes random draws, the values that the lesson quotes in its explanation depend on those draws. The
    // page then offers the exercise only if its JavaScript can compute every such value.
    let is_by_chance = task.length.is_some() || task.deal;
    let can_be_worded =
        after.parts.iter().filter_map(|(figure, _)| *figure).all(|figure| on_readers_chart(figure).is_some());
    (!is_by_chance || can_be_worded).then_some(task)
}

/// For a value that a lesson quotes, returns the name that `assets/page/worksheet.js` uses for it and the rank of the
/// token that it describes. Returns `None` if that script can't compute the value.
fn on_readers_chart(figure: Figure) -> Option<(&'static str, usize)> {
    match figure {
        Figure::Last => Some(("last", 0)),
        Figure::Token(Which::Rank(rank), TokenFigure::Label) => Some(("label", rank)),
        Figure::Token(Which::Rank(rank), TokenFigure::Now) => Some(("now", rank)),
        Figure::Token(Which::Rank(rank), TokenFigure::Dealt) => Some(("dealt", rank)),
        _ => None,
    }
}
