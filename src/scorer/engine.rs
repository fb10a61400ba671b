//! The `Engine`, through which every request for scores goes. It holds the loaded models, the servers, and the threads
//! that they share.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::interface::{Compute, Scorer};
use super::local::LocalScorer;
use super::logged::LogScorer;
use super::served::ServerWriter;
use super::typed::TypedScorer;
use super::{Layer, Owner, Prefix, Query, ReplyWriter, ScorerId, ScorerInfo, Source};
use crate::backend::{Backend, Model, ModelSpec, Reach};
use crate::kernels::{Isa, Router, Threads};
use crate::model::Access;
use crate::sampling::Scores;
use crate::server::RequestLimits;

/// The limits on what neartie may use: the network, threads and cache memory. None of them changes a single bit of the
/// results of neartie's own kernels.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Resources {
    pub offline: bool,
    pub threads: usize,
    pub cache_mb: usize,
    /// The limits on requests to a server. They are skipped when this struct is serialised, because only a report about
    /// a server lists them.
    #[serde(skip)]
    pub request_limits: RequestLimits,
}

impl Resources {
    pub fn reach(&self, for_chat: bool) -> Reach {
        Reach { hub: Access { offline: self.offline, for_chat }, request_limits: self.request_limits }
    }
}

impl Default for Resources {
    fn default() -> Self {
        Self {
            offline: false,
            threads: Threads::default_count(),
            cache_mb: 512,
            request_limits: RequestLimits::default(),
        }
    }
}

pub struct Engine {
    scorers: Vec<(ScorerId, Box<dyn Scorer>)>,
    pub compute: Compute,
    writers: Vec<(ScorerId, Box<dyn ReplyWriter>)>,
    /// The memory, in bytes, that each local model's cache may take.
    cache_budget: usize,
    owners: u64,
}

impl Engine {
    pub fn new(resources: &Resources, isa: Isa) -> Result<Self> {
        let threads = Arc::new(Threads::new(resources.threads)?);
        Ok(Self {
            scorers: Vec::new(),
            writers: Vec::new(),
            compute: Compute { isa, threads, interrupt: Arc::default(), keeps_scores: true, rows_computed: 0 },
            cache_budget: resources.cache_mb.saturating_mul(1_000_000),
            owners: 0,
        })
    }

    /// Makes a model available for scoring, with an empty cache. It replaces any loaded model that has the same
    /// `ModelSpec`, the description by which a model is identified.
    pub fn set_model(&mut self, model: Arc<Model>) {
        self.remove_model(&model.info.spec);
        let id = ScorerId::Model(model.info.spec.clone());
        match model.backend.clone() {
            Backend::Local(local) => {
                self.scorers.push((id, Box::new(LocalScorer::new(model.info.clone(), local, self.cache_budget))));
            }
            Backend::Log => self.scorers.push((id, Box::new(LogScorer(model.info.tokenizer.vocabulary.clone())))),
            Backend::Server(server) => self.writers.push((id, Box::new(ServerWriter::new(server)))),
        }
    }

    pub fn remove_model(&mut self, spec: &ModelSpec) {
        self.scorers.retain(|(id, _)| id.model() != Some(spec));
        self.writers.retain(|(id, _)| id.model() != Some(spec));
    }

    /// Returns the `Scorer` that computes logits for the model or typed-in scores with this id, along with the threads
    /// and flags that all models share (`Compute`). Fails for a model that isn't loaded. Typed-in scores need no
    /// loading, so their `Scorer` is created here on first use.
    fn scorer(&mut self, id: &ScorerId) -> Result<(&mut dyn Scorer, &mut Compute)> {
        let index = match (self.scorers.iter().position(|(open, _)| open == id), id) {
            (Some(index), _) => index,
            (None, ScorerId::Model(spec)) => bail!("{} isn't loaded", spec.model),
            (None, ScorerId::Typed(typed)) => {
                self.scorers.push((id.clone(), Box::new(TypedScorer(typed.clone()))));
                self.scorers.len() - 1
            }
        };
        Ok((&mut *self.scorers[index].1, &mut self.compute))
    }

    pub fn info(&mut self, source: &Source) -> Result<ScorerInfo> {
        match self.writer(source) {
            Some((writer, _)) => Ok(writer.info()),
            None => self.scorer(&source.scorer).map(|(scorer, _)| scorer.info()),
        }
    }

    /// If the model of `source` runs on a server, returns the `ReplyWriter` that sends requests to that server, along
    /// with the threads and flags that all models share (`Compute`). Returns `None` for a local model, a log or
    /// typed-in scores.
    pub fn writer(&mut self, source: &Source) -> Option<(&mut dyn ReplyWriter, &Compute)> {
        let (_, writer) = self.writers.iter_mut().find(|(id, _)| *id == source.scorer)?;
        Some((&mut **writer, &self.compute))
    }

    /// Computes the scores for each `Query`, which names a text and the token positions in it that are wanted. Returns
    /// one list for each query, with the scores at each of those positions. Any simulated noise is included.
    pub fn predict(&mut self, queries: &[Query]) -> Result<Vec<Vec<Arc<Scores>>>> {
        let mut answers = Vec::with_capacity(queries.len());
        for batch in queries.chunk_by(|a, b| a.prefix.source.scorer == b.prefix.source.scorer) {
            if let Some((writer, compute)) = self.writer(&batch[0].prefix.source) {
                for Query { prefix, from, .. } in batch {
                    ensure!(*from == prefix.ids.len(), "a server gives no scores inside a text");
                    answers.push(vec![writer.best_after(prefix, false, compute)?]);
                }
                continue;
            }
            let (scorer, compute) = self.scorer(&batch[0].prefix.source.scorer)?;
            answers.extend(scorer.predict(batch, compute)?);
        }
        if queries.iter().all(|query| query.prefix.source.arithmetic.noise == 0.0) {
            return Ok(answers);
        }
        let add_noise = |index: usize, Query { prefix, from, .. }: &Query| {
            let arithmetic = &prefix.source.arithmetic;
            self.compute.map(&answers[index], |offset, scores| arithmetic.add_noise(scores.clone(), from + offset))
        };
        self.compute.map(queries, add_noise)?.into_iter().collect()
    }

    /// Returns the scores for the token that follows the text `prefix`.
    pub fn next(&mut self, prefix: &Prefix) -> Result<Arc<Scores>> {
        self.predict(&[Query::next(prefix.clone())])?.concat().pop().context("the scorer gave no scores")
    }

    /// Returns the scores for the token that follows `prefix`, like `next`, but asks a server for as many candidate
    /// tokens as it can show.
    pub fn next_of_more_tokens(&mut self, prefix: &Prefix) -> Result<Arc<Scores>> {
        match self.writer(&prefix.source) {
            Some((writer, compute)) => writer.best_after(prefix, true, compute),
            None => self.next(prefix),
        }
    }

    /// Returns the scores that each of the model's layers gives for the next token; see [`Scorer::layers`]. Simulated
    /// noise is added only to the last layer, so that its scores match the chart's.
    pub fn layers(&mut self, prefix: &Prefix, imposed: &[Router]) -> Result<Vec<Layer>> {
        let (scorer, compute) = self.scorer(&prefix.source.scorer)?;
        let mut layers = scorer.layers(prefix, imposed, compute)?;
        if let Some(Layer { scores, .. }) = layers.last_mut() {
            *scores = prefix.source.arithmetic.add_noise(scores.clone(), prefix.ids.len());
        }
        Ok(layers)
    }

    /// Runs the model on the next piece of a long text, and returns the fraction done, or `None` if no more such calls
    /// are needed. See [`Scorer::prefill`].
    pub fn prefill(&mut self, prefix: &Prefix) -> Result<Option<f64>> {
        if self.writer(&prefix.source).is_some() {
            return Ok(None);
        }
        let (scorer, compute) = self.scorer(&prefix.source.scorer)?;
        scorer.prefill(prefix, compute)
    }

    /// Returns how many tokens at the start of `prefix` are already in the model's cache. See
    /// [`Scorer::cached_tokens`].
    pub fn cached_tokens(&mut self, prefix: &Prefix) -> usize {
        self.scorer(&prefix.source.scorer).map_or(0, |(scorer, _)| scorer.cached_tokens(prefix))
    }

    /// Whether the model's cache is large enough for `paths` texts at once, if they have `tokens` tokens in total. A
    /// token in a beginning that several texts share counts once. It is always `true` for a server. See
    /// [`Scorer::has_room`].
    pub fn has_room(&mut self, source: &Source, tokens: usize, paths: usize) -> bool {
        self.writer(source).is_some()
            || self.scorer(&source.scorer).is_ok_and(|(scorer, _)| scorer.has_room(tokens, paths))
    }

    pub fn new_owner(&mut self) -> Owner {
        self.owners += 1;
        Owner(self.owners)
    }

    pub fn release(&mut self, owners: &[Owner]) {
        if owners.is_empty() {
            return;
        }
        for (_, scorer) in &mut self.scorers {
            scorer.release(owners);
        }
    }

    #[cfg(any(test, feature = "internal-bench"))]
    pub fn cache_bytes(&self) -> usize {
        self.scorers.iter().map(|(_, scorer)| scorer.cache_bytes()).sum()
    }
}
