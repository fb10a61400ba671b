//! The walk along a given text that a scan, a scored continuation, `explain` and `diff` share.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::windows::Windows;
use crate::sampling::Scores;
use crate::scorer::{Engine, Owner, Prefix, Query};

/// One position of the text, with what each source makes of it.
pub(super) struct Place<'a> {
    pub position: usize,
    /// The scores for this position, in the order of the sources.
    pub scores: Vec<&'a Arc<Scores>>,
    text: &'a Prefix,
    windows: Windows,
}

impl Place<'_> {
    /// What the first source has read before this position.
    pub fn before(&self) -> Prefix {
        self.windows.before(self.text, self.position)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Walk {
    windows: Windows,
    /// The start of the window that is now in the cache, and its owner there. A text that fits one window has no owner,
    /// so that other jobs can share its cache.
    cached: Option<(usize, Owner)>,
}

impl Walk {
    pub fn in_windows(windows: Windows) -> Self {
        Self { windows, cached: None }
    }

    /// A walk along a text that fits the context.
    pub fn whole() -> Self {
        Self::in_windows(Windows::ONE)
    }

    /// Scores as many of the due positions as one pass can, and gives what `read` makes of each.
    /// `texts` has the same text under each source.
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

    /// Keeps one window in the cache, and frees it when the next one starts.
    fn owner_of(&mut self, start: usize, engine: &mut Engine) -> Option<Owner> {
        if self.windows.count > 1 && self.cached.is_none_or(|(cached, _)| cached != start) {
            self.end(engine);
            self.cached = Some((start, engine.new_owner()));
        }
        self.cached.map(|(_, owner)| owner)
    }

    /// Frees the window that is in the cache.
    pub fn end(&mut self, engine: &mut Engine) {
        engine.release(self.cached.take().map(|(_, owner)| owner).as_slice());
    }
}
