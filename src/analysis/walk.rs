//! Scores the positions of an existing text, one forward pass at a time. The computations that score a whole text
//! (`Scan`, `Given`, `Explain` and `Diff`) all use this.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::windows::Windows;
use crate::sampling::Scores;
use crate::scorer::{Engine, Owner, Prefix, Query};

/// One position of a text that is being scored, with the scores that each model gave there.
pub(super) struct Place<'a> {
    pub position: usize,
    /// The scores at this position, with one entry for each model and arithmetic under which the text is scored. The
    /// entries are in the same order as the copies of the text that were passed to `Walk::step`.
    pub scores: Vec<&'a Arc<Scores>>,
    text: &'a Prefix,
    windows: Windows,
}

impl Place<'_> {
    /// Returns the text that the first of the models read in order to score this position. A text longer than the
    /// context is read in overlapping windows, and then only the part in this position's window is returned.
    pub fn before(&self) -> Prefix {
        self.windows.before(self.text, self.position)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Walk {
    windows: Windows,
    /// A text longer than the context is scored in overlapping windows. This is the start position of the window whose
    /// keys and values are now cached, with the handle that frees them. It stays `None` for a text that fits the
    /// context, so that other computations can share that text's cached keys and values.
    cached: Option<(usize, Owner)>,
}

impl Walk {
    pub fn in_windows(windows: Windows) -> Self {
        Self { windows, cached: None }
    }

    /// Creates a `Walk` for a text that fits into the model's context, and so is scored without being split into
    /// windows.
    pub fn whole() -> Self {
        Self::in_windows(Windows::ONE)
    }

    /// Scores as many of the positions in `due` as fit into one forward pass, calls the `read` callback on each
    /// position, and returns the callback's results. `texts` has one copy of the same text for each model and
    /// arithmetic under which it is scored.
    pub fn step<T: Send>(
        &mut self,
        engine: &mut Engine,
        texts: &[Prefix],
        due: Range<usize>,
        read: impl Fn(Place) -> T + Sync,
    ) -> Result<Vec<T>> {
        let windows = self.windows;
        let pass = windows.next_pass(due.clone());
        let owner = self.owner_of(windows.start(pass.start), engine);
        let query = |text: &Prefix| {
            let prefix = windows.before(text, pass.end - 1);
            Query { from: prefix.ids.len() + 1 - pass.len(), prefix, owner }
        };
        let answers = engine.predict(&texts.iter().map(query).collect::<Vec<_>>())?;
        let found = engine.compute.map(&answers[0], |index, _| {
            let scores = answers.iter().map(|answer| &answer[index]).collect();
            read(Place { position: pass.start + index, scores, text: &texts[0], windows })
        })?;
        if pass.end == due.end {
            self.end(engine);
        }
        Ok(found)
    }

    /// Returns the handle for the cache entries of the window (the context-sized part of the text) that begins at
    /// `start`, after freeing those of the previous window. Returns `None` if the whole text fits the context.
    fn owner_of(&mut self, start: usize, engine: &mut Engine) -> Option<Owner> {
        if self.windows.count > 1 && self.cached.is_none_or(|(cached, _)| cached != start) {
            self.end(engine);
            self.cached = Some((start, engine.new_owner()));
        }
        self.cached.map(|(_, owner)| owner)
    }

    /// Frees the cache entries of the part of a long text that was scored last.
    pub fn end(&mut self, engine: &mut Engine) {
        engine.release(self.cached.take().map(|(_, owner)| owner).as_slice());
    }
}
