//! Scoring a continuation that is given, as if the model had written it.

use anyhow::{Context, Result, ensure};

use super::Job;
use super::runs::{Mode, Run, Step, Stop};
use crate::limits;
use crate::model::ModelInfo;
use crate::sampling::Settings;
use crate::scorer::{Capabilities, Engine, OUTPUTS_A_PASS, Prefix, Query};
use crate::text::cells;
use crate::text::format::{count, counted};
use crate::token::TokenId;

#[derive(Clone, Debug, PartialEq)]
pub struct Given {
    ids: Vec<TokenId>,
    /// With a step for each token that has been scored.
    pub run: Run,
}

impl Given {
    pub fn check(capabilities: Capabilities) -> Result<(), &'static str> {
        match capabilities {
            Capabilities { reads_text: false, .. } => Err("typed-in scores read no text, so they can't score yours"),
            Capabilities { scores_every_token: false, .. } => {
                Err("a server scores only what it writes itself, so it can't score your text; use a local model")
            }
            _ => Ok(()),
        }
    }

    /// What can be said of a typed text without the model.
    pub fn check_text(text: &str) -> Result<String, String> {
        if text.trim().is_empty() {
            return Err("your text is empty; type how you would go on".into());
        }
        if text.len() > limits::YOURS_BYTES {
            return Err(format!("your text is over the limit of {} bytes", count(limits::YOURS_BYTES)));
        }
        Ok(text.into())
    }

    /// A text that starts with a word gets the space that a writer would put before it.
    pub fn typed(start: &Prefix, text: &str, model: &ModelInfo) -> Result<Self> {
        let before = model.tokenizer.vocabulary.text(&start.ids[start.ids.len().saturating_sub(4)..]);
        // Scripts with wide letters have no spaces between words.
        let is_letter = |c: char| c.is_alphanumeric() && cells::width(c.encode_utf8(&mut [0; 4])) == 1;
        let needs_space = before.ends_with(|c| is_letter(c) || ".,;:!?)”".contains(c)) && text.starts_with(is_letter);
        let text = if needs_space { format!(" {text}") } else { text.into() };
        let ids = model.tokenizer.encode_piece(&text).context("the model has no tokens for a part of your text")?;
        let room = (model.context + 1).saturating_sub(start.ids.len());
        ensure!(
            ids.len() <= room,
            "your text has {}, and the model has room for {} after this prompt",
            counted(ids.len(), "token"),
            count(room)
        );
        Ok(Self { run: Run::new(start.clone(), Settings::default(), Mode::Given, ids.len()), ids })
    }
}

impl Job for Given {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        let Run { start, settings, steps, .. } = &self.run;
        let done = steps.len();
        let due = &self.ids[done..self.ids.len().min(done + OUTPUTS_A_PASS)];
        let text = start.then(&self.ids[..done + due.len() - 1]);
        let from = start.ids.len() + done;
        let scores = engine.predict(&[Query { prefix: text.clone(), from, owner: None }])?.concat();
        let vocabulary = engine.info(&start.source)?.vocabulary;
        let scored = engine.compute.map(due, |index, &id| {
            let before = text.cut(from + index);
            Step::of_token(id, &before.distribution(scores[index].clone(), &settings.sampling, &vocabulary))
        })?;
        self.run.steps.extend(scored);
        self.run.stop = (self.run.steps.len() == self.ids.len()).then_some(Stop::Length);
        Ok(())
    }

    fn progress(&self) -> f64 {
        self.run.steps.len() as f64 / self.ids.len() as f64
    }
}
