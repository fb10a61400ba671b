//! The two traits through which neartie uses a model. A `Scorer` gives a logit for every token, while a `ReplyWriter`
//! is a server that generates whole replies.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use super::{Capabilities, Prefix};
use crate::kernels::{Interrupted, Isa, Router, Threads};
use crate::sampling::Scores;
use crate::server::{PendingReply, ReplyRequest};
use crate::token::Vocabulary;

/// The interface to a server, which samples and writes whole replies itself, and shows the scores of only its best few
/// tokens.
pub trait ReplyWriter: Send {
    fn info(&self) -> ScorerInfo;

    /// Returns the scores of the likeliest tokens to follow `prefix`. If `is_wide` is `true`, the server is asked for
    /// as many tokens as it can show.
    fn best_after(&mut self, prefix: &Prefix, is_wide: bool, compute: &Compute) -> Result<Arc<Scores>>;

    /// Sends the request for a reply in the background, and returns a handle to it without waiting.
    fn start_reply(&mut self, ask: ReplyRequest) -> PendingReply;

    /// Whether neartie's limits on requests to this server allow another reply to be requested now, in addition to
    /// those in progress.
    fn has_room_for_a_reply(&self) -> bool;
}

/// The interface to a source of logits for every token, such as a local model or typed-in scores. neartie does the
/// sampling itself.
pub trait Scorer: Send {
    fn info(&self) -> ScorerInfo;

    /// Computes the scores for each `Query`, which names a text and the token positions in it that are wanted. Returns
    /// one list for each query, with the scores at each of those positions. Simulated noise isn't added here.
    fn predict(&mut self, queries: &[Query], compute: &mut Compute) -> Result<Vec<Vec<Arc<Scores>>>>;

    /// Runs the model on the next piece of a text that is too long for one forward pass, and caches the result. Returns
    /// the fraction of the text that is done, or `None` once `predict` can finish the rest in one pass.
    fn prefill(&mut self, _prefix: &Prefix, _compute: &mut Compute) -> Result<Option<f64>> {
        Ok(None)
    }

    /// Returns how many tokens at the start of the text are in the cache, and so needn't be computed again.
    fn cached_tokens(&mut self, _prefix: &Prefix) -> usize {
        0
    }

    /// Returns the scores for the next token as they stand after each of the model's layers, from first to last. For a
    /// mixture-of-experts model, `imposed` can force which experts each layer uses for the text's last token.
    fn layers(&mut self, _prefix: &Prefix, _imposed: &[Router], _compute: &mut Compute) -> Result<Vec<Layer>> {
        bail!("this scorer has no layers")
    }

    /// Whether the cache is large enough to extend `paths` texts at the same time, if they have `tokens` tokens in
    /// total. A token in a beginning that several texts share counts once.
    fn has_room(&self, _tokens: usize, _paths: usize) -> bool {
        true
    }

    /// Removes from the cache everything that was computed for the runs in `owners`. Each `Owner` identifies one run
    /// whose cache entries aren't shared with other runs.
    fn release(&mut self, _owners: &[Owner]) {}

    #[cfg(any(test, feature = "internal-bench"))]
    fn cache_bytes(&self) -> usize {
        0
    }
}

/// The facts about a source of scores: its vocabulary, its context length and its capabilities.
#[derive(Clone)]
pub struct ScorerInfo {
    pub vocabulary: Arc<Vocabulary>,
    /// The greatest number of tokens that a scored text may have.
    pub context: usize,
    pub capabilities: Capabilities,
}

#[derive(Clone, Debug)]
pub struct Layer {
    /// The scores that the model would give if it stopped after this layer. They come from applying the final
    /// normalisation and the output layer to this layer's output.
    pub scores: Arc<Scores>,
    pub router: Option<Router>,
}

#[derive(Clone)]
pub struct Query {
    pub prefix: Prefix,
    /// The first token position in the text `prefix` for which scores are wanted. Scores are returned for this position
    /// and every later one, up to and including the position just after the text.
    pub from: usize,
    pub owner: Option<Owner>,
}

impl Query {
    pub fn next(prefix: Prefix) -> Self {
        Self { from: prefix.ids.len(), prefix, owner: None }
    }
}

/// Identifies a run whose cache entries are private, so that it shares no computed results with any other run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Owner(pub(super) u64);

/// The computing resources that all models share, such as the threads, along with flags that cancel a computation or
/// control what it caches.
pub struct Compute {
    pub isa: Isa,
    pub threads: Arc<Threads>,
    /// The flag that cancels work. While it is `true`, a computation stops at its next check and fails with
    /// `Interrupted`.
    pub interrupt: Arc<AtomicBool>,
    /// Whether logits stay in the cache after the request that computed them. A caller that never asks for the same
    /// logits twice turns this off to save memory.
    pub keeps_scores: bool,
    /// The number of token positions that models have computed so far, not counting those taken from the cache.
    pub rows_computed: usize,
}

impl Compute {
    /// Calls `map` on each item and its index, in parallel on all threads, and returns the results in order. Fails
    /// early if the `interrupt` flag is set.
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
