//! The two kinds of back end: one scores every token, and one writes replies.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use super::{Capabilities, Prefix};
use crate::kernels::{Interrupted, Isa, Router, Threads};
use crate::sampling::Scores;
use crate::server::{PendingReply, ReplyRequest};
use crate::token::Vocabulary;

/// A back end that samples and writes whole replies itself, and shows only its best tokens. It is a server.
pub trait ReplyWriter: Send {
    fn info(&self) -> ScorerInfo;

    /// Gives the scores of the best tokens after a text. With `is_wide`, there are as many as the back end can show.
    fn best_after(&mut self, prefix: &Prefix, is_wide: bool, compute: &Compute) -> Result<Arc<Scores>>;

    /// Starts on a reply, and doesn't wait for it.
    fn start_reply(&mut self, ask: ReplyRequest) -> PendingReply;

    /// Whether one more reply may be started now, beside those that are under way.
    fn has_room_for_a_reply(&self) -> bool;
}

/// A back end that scores every token, and leaves the sampling to this program.
pub trait Scorer: Send {
    fn info(&self) -> ScorerInfo;

    /// For each query, the scores of the positions that it asks for, without simulated noise.
    fn predict(&mut self, queries: &[Query], compute: &mut Compute) -> Result<Vec<Vec<Arc<Scores>>>>;

    /// Reads one more piece of a text that is too long for one step, and gives the share that is read. Gives `None`
    /// once `predict` has at most a step left to do.
    fn prefill(&mut self, _prefix: &Prefix, _compute: &mut Compute) -> Result<Option<f64>> {
        Ok(None)
    }

    /// How many of this text's first tokens the scorer has cached, and so needn't read again.
    fn cached_tokens(&mut self, _prefix: &Prefix) -> usize {
        0
    }

    /// What each block has made of the last token, first to last. `imposed` overrules that token's routers.
    fn layers(&mut self, _prefix: &Prefix, _imposed: &[Router], _compute: &mut Compute) -> Result<Vec<Layer>> {
        bail!("this scorer has no layers")
    }

    /// Whether `paths` paths with `tokens` distinct tokens between them can advance together.
    fn has_room(&self, _tokens: usize, _paths: usize) -> bool {
        true
    }

    /// Forgets what was cached for these owners.
    fn release(&mut self, _owners: &[Owner]) {}

    #[cfg(any(test, feature = "internal-bench"))]
    fn cache_bytes(&self) -> usize {
        0
    }
}

/// The tokens that a scorer reads, and what it can do.
#[derive(Clone)]
pub struct ScorerInfo {
    pub vocabulary: Arc<Vocabulary>,
    /// The longest text, in tokens.
    pub context: usize,
    pub capabilities: Capabilities,
}

#[derive(Clone, Debug)]
pub struct Layer {
    /// The stream after this block, read through the final norm and the output layer.
    pub scores: Arc<Scores>,
    pub router: Option<Router>,
}

#[derive(Clone)]
pub struct Query {
    pub prefix: Prefix,
    /// Scores are wanted for the positions from here to the one after the text.
    pub from: usize,
    pub owner: Option<Owner>,
}

impl Query {
    pub fn next(prefix: Prefix) -> Self {
        Self { from: prefix.ids.len(), prefix, owner: None }
    }
}

/// A run that shares no cached work with any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Owner(pub(super) u64);

/// The part of the machine that all scorers share.
pub struct Compute {
    pub isa: Isa,
    pub threads: Arc<Threads>,
    /// While this is set, work stops at its next chance with `Interrupted`.
    pub interrupt: Arc<AtomicBool>,
    /// Whether scores stay cached after the request for them. Where none is asked for twice, they only take memory.
    pub keeps_scores: bool,
    /// How many token positions a model has really computed, and not taken from the cache.
    pub rows_computed: usize,
}

impl Compute {
    /// Maps on all threads, and stops early on an interrupt.
    pub fn map<T: Sync, U: Send>(&self, items: &[T], map: impl Fn(usize, &T) -> U + Sync) -> Result<Vec<U>> {
        let unless_interrupted = |(index, item)| {
            ensure!(!self.interrupt.load(Ordering::Relaxed), Interrupted);
            Ok(map(index, item))
        };
        if items.len() == 1 {
            return items.iter().enumerate().map(unless_interrupted).collect();
        }
        self.threads.run(|| items.par_iter().enumerate().map(unless_interrupted).collect())
    }
}
