//! Implements the `Scorer` trait, which gives a logit for every token, for a local model. It batches many texts into
//! one forward pass, and computes only the tokens that aren't in its cache.

mod cache;
mod checkpoints;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use candle_core::{Storage, Tensor};

use self::cache::{Cache, Entry, Parent, Resumption};
use super::interface::{Compute, Scorer};
use super::{Layer, Owner, Prefix, Query, ScorerInfo, capabilities};
use crate::backend::ModelInfo;
use crate::kernels::{KvSlot, Pass, Router, RouterTap, Span, share};
use crate::model::LocalModel;
use crate::sampling::Scores;

/// The most tokens that one forward pass computes. A longer prompt takes several passes, and the finished passes stay
/// in the cache if the rest is cancelled.
const ROWS_A_PASS: usize = 252;
pub const OUTPUTS_A_PASS: usize = 48;

pub struct LocalScorer {
    info: Arc<ModelInfo>,
    model: Arc<LocalModel>,
    cache: Cache,
}

impl Scorer for LocalScorer {
    fn info(&self) -> ScorerInfo {
        ScorerInfo {
            vocabulary: self.info.tokenizer.vocabulary.clone(),
            context: self.info.context,
            capabilities: capabilities::of_model(&self.info.spec),
        }
    }

    fn predict(&mut self, queries: &[Query], compute: &mut Compute) -> Result<Vec<Vec<Arc<Scores>>>> {
        self.begin(queries)?;
        let mut answers = vec![Vec::new(); queries.len()];
        while self.advance(queries, &mut answers, compute)? {}
        if !compute.keeps_scores {
            self.cache.drop_scores();
        }
        Ok(answers)
    }

    fn cached_tokens(&mut self, prefix: &Prefix) -> usize {
        self.read_cache(&Query::next(prefix.clone()), &mut Vec::new()).map_or(prefix.ids.len(), |from| from.past.len())
    }

    fn prefill(&mut self, prefix: &Prefix, compute: &mut Compute) -> Result<Option<f64>> {
        let queries = [Query::next(prefix.clone())];
        self.begin(&queries)?;
        let length = prefix.ids.len();
        let cached = self.cached_tokens(prefix);
        if cached + ROWS_A_PASS >= length {
            return Ok(None);
        }
        self.advance(&queries, &mut [Vec::new()], compute)?;
        Ok(Some((cached + ROWS_A_PASS) as f64 / length as f64))
    }

    fn layers(&mut self, prefix: &Prefix, imposed: &[Router], compute: &mut Compute) -> Result<Vec<Layer>> {
        let arithmetic = &prefix.source.arithmetic;
        let last = prefix.ids.len() - 1;
        let mut before_last = |scorer: &mut Self| -> Result<Resumption> {
            scorer.predict(&[Query::next(prefix.clone())], compute)?;
            let is_recurrent = scorer.model.footprint.is_recurrent();
            Ok(scorer.cache.resume(Parent::start(arithmetic, None), &prefix.ids[..last], is_recurrent))
        };
        let mut from = before_last(self)?;
        if from.past.len() < last {
            // The last token's logits came from the cache, but the recurrent model's state before that token is no
            // longer cached. Dropping the cached logits forces the model to run again, and that restores the state.
            self.cache.drop_scores();
            from = before_last(self)?;
        }
        ensure!(from.past.len() == last, "the text has left the cache");
        let Resumption { past, traces, .. } = from;
        let splits = vec![arithmetic.split_at(last)];
        let spans = [Span { ids: &prefix.ids, past, splits, outputs: 1, traces, leaves: Vec::new() }];
        let model = &self.model;
        compute.threads.run_awake(|| {
            let mut pass = Pass::new(compute.isa, arithmetic.precision, &spans, model.footprint, &compute.interrupt);
            pass.router_tap = Some(RouterTap { seen: Vec::new(), imposed: imposed.into() });
            let scores = model.on_unchanged_weights(|| to_scores(&model.network.tap(&mut pass)?))?;
            let mut routers = pass.router_tap.unwrap_or_default().seen.into_iter();
            Ok(scores.into_iter().map(|scores| Layer { scores, router: routers.next() }).collect())
        })
    }

    fn has_room(&self, tokens: usize, paths: usize) -> bool {
        let traces = checkpoints::bytes_needed(self.model.footprint, tokens, paths);
        cost(&self.model, &self.info, tokens, paths) + traces <= self.cache.budget - self.cache.budget / 8
    }

    fn release(&mut self, owners: &[Owner]) {
        self.cache.release(owners);
    }

    #[cfg(any(test, feature = "internal-bench"))]
    fn cache_bytes(&self) -> usize {
        self.cache.bytes
    }
}

impl LocalScorer {
    pub fn new(info: Arc<ModelInfo>, model: Arc<LocalModel>, cache_bytes: usize) -> Self {
        Self { info, model, cache: Cache::new(cache_bytes) }
    }

    /// Starts a new request for scores: checks the tokens and the arithmetic of each text in `queries`, and advances
    /// the clock by which the cache tracks recent use. The cache entries that this request uses can't be evicted until
    /// the next request starts.
    fn begin(&mut self, queries: &[Query]) -> Result<()> {
        for Query { prefix, .. } in queries {
            self.info.tokenizer.check(&prefix.ids)?;
            self.info().capabilities.check(&prefix.source.arithmetic).map_err(anyhow::Error::msg)?;
        }
        self.cache.tick();
        Ok(())
    }

    /// Does one step of computing the scores that `queries` ask for. It adds the scores that are cached to `answers`,
    /// which has a list for each query, and runs one forward pass over some of the tokens that aren't cached. Returns
    /// `false` if every query already had all its scores, so that no forward pass was needed.
    fn advance(&mut self, queries: &[Query], answers: &mut [Vec<Arc<Scores>>], compute: &mut Compute) -> Result<bool> {
        let mut spans = Vec::new();
        let mut parents = Vec::new();
        let mut rows = 0;
        let mut outputs = 0;
        let mut rounding = None;
        let mut claimed = HashSet::new();
        for (index, (query, answer)) in queries.iter().zip(answers.iter_mut()).enumerate() {
            let Some(Resumption { parent, past, traces }) = self.read_cache(query, answer) else { continue };
            let ids = &query.prefix.ids;
            let arithmetic = &query.prefix.source.arithmetic;
            let start = past.len();
            // The scores for a position are the model's output for the token before it, hence the subtraction of 1.
            let first_output = query.from + answer.len() - 1;
            let end = ids.len().min(start + ROWS_A_PASS - rows).min(first_output + OUTPUTS_A_PASS - outputs);
            // One forward pass has one precision, so a text that needs different rounding waits for a later pass. A
            // text also waits if another text in this pass starts with the same uncached token, so that it can reuse
            // the cached result later.
            let own_rounding = (arithmetic.precision, arithmetic.leaves_logits_unrounded);
            if end > start
                && *rounding.get_or_insert(own_rounding) == own_rounding
                && claimed.insert((parent, ids[start]))
            {
                let splits = (start..end).map(|position| arithmetic.split_at(position)).collect();
                let mut span = Span { ids: &ids[..end], past, splits, traces, ..Span::default() };
                span.outputs = end.saturating_sub(first_output);
                if self.model.footprint.is_recurrent() {
                    span.leaves = checkpoints::plan(&span, ids.len(), &spans);
                }
                rows += end - start;
                outputs += span.outputs;
                spans.push(span);
                parents.push((index, parent));
            }
        }
        let Some((precision, leaves_logits_unrounded)) = rounding else { return Ok(false) };

        let model = &self.model;
        let leaves = spans.iter().flat_map(|span| span.leaves.iter().flatten());
        let trace_floats: usize = leaves.map(|&kind| model.footprint.trace_floats(kind)).sum();
        self.cache.make_room(cost(model, &self.info, rows, outputs) + trace_floats * size_of::<f32>());
        let (pass, scores) = compute.threads.run_awake(|| -> Result<_> {
            let mut pass = Pass::new(compute.isa, precision, &spans, model.footprint, &compute.interrupt);
            pass.leaves_logits_unrounded = leaves_logits_unrounded;
            let scores = model.on_unchanged_weights(|| {
                model.network.forward(&mut pass)?.map_or(Ok(Vec::new()), |logits| to_scores(&logits))
            })?;
            Ok((pass, scores))
        })?;
        compute.rows_computed += pass.rows;
        let mut slots = pass.fresh.into_iter();
        let mut traces = pass.fresh_traces.into_iter();
        let mut scores = scores.into_iter();
        for (span, (index, mut parent)) in spans.iter().zip(parents) {
            let owner = queries[index].owner;
            for (position, slot) in (span.past.len()..span.ids.len()).zip(&mut slots) {
                let scores = if position + span.outputs >= span.ids.len() { scores.next() } else { None };
                answers[index].extend(scores.clone());
                // A run that has an `owner` keeps its cache entries private, and never asks for the same logits twice.
                // So its logits aren't cached.
                let scores = if owner.is_none() { scores } else { None };
                parent = self.cache.insert((parent, span.ids[position]), slot, traces.next().flatten(), scores, owner);
            }
        }
        Ok(true)
    }

    /// Looks up the text of `query` in the cache, and appends any cached scores that the query asks for to `answer`.
    /// Returns the point from which the model must continue computing, or `None` if `answer` now has all the scores.
    fn read_cache(&mut self, query: &Query, answer: &mut Vec<Arc<Scores>>) -> Option<Resumption> {
        let ids = &query.prefix.ids;
        let start = Parent::start(&query.prefix.source.arithmetic, query.owner);
        let (mut parent, mut past) = (start, Vec::new());
        loop {
            if query.from + answer.len() > ids.len() {
                return None;
            }
            let Some(entry) = self.cache.get(parent, ids[past.len()]) else { break };
            if past.len() + 1 == query.from + answer.len() {
                let Some(scores) = entry.read_scores() else { break };
                answer.push(scores);
            }
            parent = entry.as_parent();
            past.push(entry.slot.clone());
        }
        Some(match self.model.footprint.is_recurrent() {
            true => self.cache.resume(start, &ids[..past.len()], true),
            false => Resumption { parent, past, traces: Vec::new() },
        })
    }
}

fn cost(model: &LocalModel, info: &ModelInfo, tokens: usize, outputs: usize) -> usize {
    tokens * (Entry::OWN_BYTES + KvSlot::bytes_for(model.footprint.keys_and_values))
        + outputs * Scores::bytes_for(info.tokenizer.vocabulary.len())
}

fn to_scores(logits: &Tensor) -> Result<Vec<Arc<Scores>>> {
    let (storage, layout) = logits.storage_and_layout();
    let (Storage::Cpu(storage), Some((start, end))) = (&*storage, layout.contiguous_offsets()) else {
        bail!("the logits aren't in one piece of memory")
    };
    let mut rows: Vec<_> = storage.as_slice()?[start..end].chunks(logits.dim(1)?).map(|row| (row, None)).collect();
    share(&mut rows, |(row, scores)| *scores = Scores::of_model(row).map(Arc::new));
    let scores: Option<_> = rows.into_iter().map(|(_, scores)| scores).collect();
    scores.context("the model's logits aren't finite: its weights are damaged, or too large for this precision")
}
