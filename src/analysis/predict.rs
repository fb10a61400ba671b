//! Two computations that prepare a chart: `Predict` computes the next-token scores after some texts, and `RankAll`
//! sorts scores ahead of time.

use std::sync::Arc;

use anyhow::Result;

use super::Job;
use crate::sampling::Scores;
use crate::scorer::{Engine, Prefix, Query};

/// Computes the next-token scores after each of several texts. A single long text is processed in chunks, so that
/// progress can be shown.
#[derive(Clone)]
pub struct Predict {
    pub prefixes: Vec<Prefix>,
    /// The next-token scores after each of the texts in `prefixes`. The list is empty until all the texts have been
    /// scored.
    pub scores: Vec<Arc<Scores>>,
    progress: f64,
}

impl Predict {
    pub fn new(prefixes: Vec<Prefix>) -> Self {
        Self { prefixes, scores: Vec::new(), progress: 0.0 }
    }
}

impl PartialEq for Predict {
    fn eq(&self, other: &Self) -> bool {
        self.prefixes == other.prefixes
    }
}

impl Job for Predict {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        if let [only] = &self.prefixes[..]
            && let Some(share) = engine.prefill(only)?
        {
            self.progress = share;
            return Ok(());
        }
        let queries: Vec<Query> = self.prefixes.iter().cloned().map(Query::next).collect();
        self.scores = engine.predict(&queries)?.concat();
        self.progress = 1.0;
        Ok(())
    }

    fn progress(&self) -> f64 {
        self.progress
    }
}

/// Sorts the whole vocabulary by logit ahead of time, so that the screen doesn't have to wait for the sort when the
/// user later moves a slider.
#[derive(Clone)]
pub struct RankAll {
    scores: Arc<Scores>,
    is_done: bool,
}

impl RankAll {
    pub fn new(scores: Arc<Scores>) -> Self {
        Self { scores, is_done: false }
    }
}

impl PartialEq for RankAll {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.scores, &other.scores)
    }
}

impl Job for RankAll {
    fn step(&mut self, _engine: &mut Engine) -> Result<()> {
        self.scores.top(usize::MAX);
        self.is_done = true;
        Ok(())
    }

    fn progress(&self) -> f64 {
        f64::from(self.is_done)
    }
}
