//! Scores a continuation of a prompt that the user or neartie supplies, as if the model had written that continuation.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::Job;
use super::runs::{Mode, Run, Step, Stop};
use super::walk::{Place, Walk};
use crate::backend::ModelInfo;
use crate::limits;
use crate::sampling::{Scores, Settings};
use crate::scorer::{Capabilities, Engine, Prefix, Query};
use crate::text::cells;
use crate::text::format::{count, counted};
use crate::token::TokenId;

/// Scores several continuations of the text `start` in one batch. The `read` callback is called for each token of each
/// continuation, with the text before the token, the token, and the scores at its position. Returns the callback's
/// results, grouped by continuation.
pub(super) fn score<T: Send>(
    engine: &mut Engine,
    start: &Prefix,
    continuations: &[&[TokenId]],
    read: impl Fn(&Prefix, TokenId, &Arc<Scores>) -> T + Sync,
) -> Result<Vec<Vec<T>>> {
    let query =
        |ids: &&[TokenId]| Query { prefix: start.then(&ids[..ids.len() - 1]), from: start.ids.len(), owner: None };
    let answers = engine.predict(&continuations.iter().map(query).collect::<Vec<_>>())?;
    let read_all = |(ids, scores): (&&[TokenId], &Vec<Arc<Scores>>)| {
        engine.compute.map(ids, |index, &id| read(&start.then(&ids[..index]), id, &scores[index]))
    };
    continuations.iter().zip(&answers).map(read_all).collect()
}

/// Returns the user's `text` as it should be appended to `start`. A space is put in front if `text` starts with a word
/// and `start` ends with a word or with punctuation.
pub fn as_continuation(start: &Prefix, text: &str, model: &ModelInfo) -> String {
    let before = model.tokenizer.vocabulary.text(&start.ids[start.ids.len().saturating_sub(4)..]);
    // Double-width characters don't count as letters here, because scripts such as Chinese and Japanese have no spaces
    // between words.
    let is_letter = |c: char| c.is_alphanumeric() && cells::width(c.encode_utf8(&mut [0; 4])) == 1;
    let needs_space = before.ends_with(|c| is_letter(c) || ".,;:!?)”".contains(c)) && text.starts_with(is_letter);
    if needs_space { format!(" {text}") } else { text.into() }
}

pub(super) fn tokens(text: &str, model: &ModelInfo) -> Result<Vec<TokenId>> {
    model.tokenizer.encode_piece(text).context("the model has no tokens for a part of your text")
}

#[derive(Clone, Debug, PartialEq)]
pub struct Given {
    ids: Vec<TokenId>,
    /// The continuation that the user typed, in the form of a run. The run contains only the tokens that have been
    /// scored so far.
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

    /// Checks that a continuation typed by the user is neither empty nor too long, and returns a copy of it. These
    /// checks need no model.
    pub fn check_text(text: &str) -> Result<String, String> {
        if text.trim().is_empty() {
            return Err("your text is empty; type how you would go on".into());
        }
        if text.len() > limits::YOURS_BYTES {
            return Err(format!("your text is over the limit of {} bytes", count(limits::YOURS_BYTES)));
        }
        Ok(text.into())
    }

    pub fn typed(start: &Prefix, text: &str, model: &ModelInfo) -> Result<Self> {
        let ids = tokens(&as_continuation(start, text, model), model)?;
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
        let text = start.then(&self.ids);
        let vocabulary = engine.info(&start.source)?.vocabulary;
        let step = |place: Place| {
            let distribution = place.before().distribution(place.scores[0].clone(), &settings.sampling, &vocabulary);
            Step::of_token(text.ids[place.position], &distribution)
        };
        let due = start.ids.len() + steps.len()..text.ids.len();
        let scored = Walk::whole().step(engine, std::slice::from_ref(&text), due, step)?;
        self.run.steps.extend(scored);
        self.run.stop = (self.run.steps.len() == self.ids.len()).then_some(Stop::Length);
        Ok(())
    }

    fn progress(&self) -> f64 {
        self.run.steps.len() as f64 / self.ids.len() as f64
    }
}
