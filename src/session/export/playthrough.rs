//! Plays a lesson from its first step to its last without a user, and records each step for a page or a deck of slides.

use anyhow::{Context, Result, bail, ensure};

use crate::exploration::Setup;
use crate::lesson::{Figure, Lesson, Part};
use crate::scorer::Input;
use crate::session::workspace::document::Pending;
use crate::session::{Runner, Session};
use crate::text::one_line;

const NO_OWN_TEXT: &str = " Here there is no model, so this is an example. Your own text works in the program neartie.";

/// A snapshot of a lesson's step, taken either before or after its answer is revealed. It has the step's wording and
/// the view that goes with it.
pub struct Moment<T> {
    /// The wording of a lesson's step, split into fixed words and computed values such as a token's chance. Each
    /// computed value comes with the placeholder (`Figure`) that it replaces in the lesson's file, and fixed words come
    /// with `None`.
    pub parts: Vec<(Option<Figure>, String)>,
    pub shown: T,
}

pub struct PlayedStep<T> {
    pub question: Moment<T>,
    pub answer: Option<Moment<T>>,
}

impl<T> Moment<T> {
    pub fn words(&self) -> String {
        self.parts.iter().map(|(_, words)| &words[..]).collect()
    }
}

impl Session {
    /// Returns the current wording of the lesson's step, split into fixed words and computed values. Each computed
    /// value comes with the placeholder (`Figure`) that it replaces in the lesson's file. Fails if the chart can't be
    /// computed as the step specifies or a placeholder has no value, because the reader of an exported page couldn't
    /// fix that.
    pub fn lesson_parts(&self) -> Result<Vec<(Option<Figure>, String)>> {
        if let Some(problem) = self.workspace.charts.live.as_ref().and_then(|chart| chart.distribution.problem()) {
            bail!("{problem}");
        }
        let player = self.lesson.as_ref().context("no lesson is on")?;
        let spelled = player.words(&self.workspace, &self.screens);
        let part = |(part, words): (&Part, &Option<String>)| {
            let words = words.as_deref().unwrap_or("…").split('\n').map(one_line).collect::<Vec<_>>().join("\n");
            (if let Part::Figure(figure) = part { Some(*figure) } else { None }, words)
        };
        let parts: Vec<_> = player.script().0.iter().zip(&spelled).map(part).collect();
        let words: String = parts.iter().map(|(_, words)| &words[..]).collect();
        ensure!(!spelled.contains(&None), "its view has no value for a figure in “{words}”");
        Ok(parts)
    }
}

/// Plays every step of the lesson, and records it before and after its answer is revealed. `look` captures what is on
/// screen at each of those moments. `runner` runs the models, and must have every model that the lesson uses.
pub fn play<T>(
    lesson: &Lesson,
    setup: Setup,
    runner: &mut Runner,
    report: &dyn Fn(f64),
    look: impl Fn(&Session) -> Result<T>,
) -> Result<Vec<PlayedStep<T>>> {
    let mut session = Session::new(setup, Pending::Prompt(Input::default()));
    session.start_lesson(lesson.clone());
    runner.check_models(&session)?;
    let mut moment = |session: &mut Session| -> Result<Moment<T>> {
        runner.finish(session, &|_| ());
        session.outcome()?;
        Ok(Moment { parts: session.lesson_parts()?, shown: look(session)? })
    };
    let mut played = Vec::new();
    for (index, step) in lesson.steps.iter().enumerate() {
        report(index as f64 / lesson.steps.len() as f64);
        let failed = || format!("step {} can't be recorded", index + 1);
        let mut question = moment(&mut session).with_context(failed)?;
        if step.own_text {
            // This step asks the learner to type a prompt, but nobody types during an export. Close the editor, so that
            // the step keeps the prompt from the lesson file.
            session.workspace.draft = None;
            question.shown = moment(&mut session).with_context(failed)?.shown;
            question.parts.push((None, NO_OWN_TEXT.into()));
        }
        if let Some(words) = &step.on_page {
            question.parts = vec![(None, one_line(words))];
        }
        // The step's answer may be showing already, because what the step asks the learner to do can be true from the
        // start. Then there is no separate answer to record.
        let is_revealed = session.lesson.as_ref().is_some_and(|player| player.is_revealed);
        let mut answer = None;
        if step.has_reveal() && !is_revealed {
            session.advance_lesson();
            let mut revealed = moment(&mut session).with_context(failed)?;
            if step.then.is_none() {
                revealed.parts.clear();
            }
            answer = Some(revealed);
        }
        session.advance_lesson();
        played.push(PlayedStep { question, answer });
    }
    Ok(played)
}
