//! Exports a lesson as slides: one for each step's question, one for each step's answer, and one for the closing recap.

use anyhow::Result;
use rayon::prelude::*;

use super::Picture;
use super::playthrough::{self, PlayedStep};
use crate::drawing::{Body, Drawing, Ink, Piece, PieceKind};
use crate::exploration::Setup;
use crate::lesson::Lesson;
use crate::session::{Runner, Session};
use crate::text::one_line;
use crate::view::exhibit::Extent;

/// Plays the lesson through, and returns the bytes of each slide's image file, in order. `report` is called with the
/// progress, as a fraction of 1.
pub fn slides(
    lesson: &Lesson,
    setup: Setup,
    runner: &mut Runner,
    picture: &Picture,
    report: &dyn Fn(f64),
) -> Result<Vec<Vec<u8>>> {
    let look = |session: &Session| Ok(Drawing::of(&session.exhibit(Extent::Slide)?, Extent::Slide));
    let played = playthrough::play(lesson, setup, runner, &|share| report(0.7 * share), look)?;
    let mut slides = Vec::new();
    for (index, (step, PlayedStep { question, answer })) in lesson.steps.iter().zip(played).enumerate() {
        let title = format!("{} · {} of {}", lesson.title, index + 1, lesson.steps.len());
        let mut preface = paragraphs(Piece::new("", PieceKind::Plain), &question.words());
        if !step.choices().is_empty() {
            // Lay each of the question's choices out as one unbreakable box, so that no choice wraps across lines.
            let choice = |(number, choice): (usize, &String)| {
                Piece::new(format!("{number}. {}", one_line(choice)), PieceKind::Token)
            };
            preface.push(Body::Passage((1..).zip(step.choices()).map(choice).collect()));
        }
        slides.push((title.clone(), Drawing { preface, ..question.shown }));
        // Add an answer slide only if the lesson's step has follow-up text, a change that the learner is asked to make
        // (`goal`), or a correct choice. A step that only asks for a written answer has nothing new to show.
        let has_news = step.then.is_some() || step.goal.is_some() || step.answer().is_some();
        if has_news && let Some(answer) = answer {
            let right = step.answer().map(|right| format!("{}. ", one_line(&step.choices()[right])));
            let preface =
                paragraphs(Piece::new(right.unwrap_or_default(), PieceKind::Strong(Ink::Orange)), &answer.words());
            slides.push((title, Drawing { preface, ..answer.shown }));
        }
    }
    if !lesson.recap.is_empty() {
        let point =
            |point: &String| Body::Passage(vec![Piece::new(format!("• {}", one_line(point)), PieceKind::Plain)]);
        slides.push((
            format!("{} · recap", lesson.title),
            Drawing { bodies: lesson.recap.iter().map(point).collect(), ..Drawing::default() },
        ));
    }
    slides.par_iter().map(|(title, drawing)| picture.encode(drawing.slide(title, picture.palette()))).collect()
}

/// Splits `words` into one paragraph for each line, and puts `start` at the beginning of the first paragraph.
fn paragraphs(start: Piece, words: &str) -> Vec<Body> {
    let mut start = Some(start);
    let paragraph =
        |line: &str| Body::Passage(start.take().into_iter().chain([Piece::new(line, PieceKind::Plain)]).collect());
    words.split('\n').map(paragraph).collect()
}
