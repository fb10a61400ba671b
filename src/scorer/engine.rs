//! Scores for many paths at once, computing only what the cache lacks.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::cache::{Cache, Entry, Parent};
use super::{Owner, Prefix, Source, Typed};
use crate::kernels::{Isa, KvSlot, Pass, Span, Threads};
use crate::model::{Kernels, Model};
use crate::sampling::Scores;
use crate::token::Vocabulary;

/// Long prompts are read in pieces, which stay in the cache if the rest is cancelled.
const ROWS_A_PASS: usize = 252;
pub const OUTPUTS_A_PASS: usize = 48;

/// How much of the machine to use. None of it changes a bit of the exact kernels' results.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Resources {
    pub offline: bool,
    pub threads: usize,
    pub cache_mb: usize,
}

impl Default for Resources {
    fn default() -> Self {
        Self { offline: false, threads: Threads::default_count(), cache_mb: 512 }
    }
}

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

pub struct Engine {
    model: Option<Arc<Model>>,
    cache: Cache,
    isa: Isa,
    pub threads: Arc<Threads>,
    /// While this is set, `predict` stops between layers with `Interrupted`.
    pub interrupt: Arc<AtomicBool>,
    /// Token positions that the model has really run.
    pub rows_computed: usize,
}

impl Engine {
    /// Without a model it serves typed-in scores only.
    pub fn new(resources: &Resources, isa: Isa) -> Result<Self> {
        let (cache, threads) =
            (Cache::new(resources.cache_mb.saturating_mul(1_000_000)), Threads::new(resources.threads)?);
        Ok(Self { model: None, cache, isa, threads: Arc::new(threads), interrupt: Arc::default(), rows_computed: 0 })
    }

    pub fn set_model(&mut self, model: Arc<Model>) {
        self.cache = Cache::new(self.cache.budget);
        self.model = Some(model);
    }

    pub fn model(&self) -> Result<&Arc<Model>> {
        self.model.as_ref().context("the model isn't loaded")
    }

    /// The source's tokens, and the longest text that it reads.
    pub fn language(&self, source: &Source) -> Result<(Arc<Vocabulary>, usize)> {
        match &source.typed {
            Some(typed) => Ok((typed.vocabulary.clone(), Typed::CONTEXT)),
            None => self.model().map(|model| (model.info.tokenizer.vocabulary.clone(), model.info.context)),
        }
    }

    /// Whether `paths` paths with `tokens` distinct tokens between them can advance within the budget.
    pub fn fits(&self, tokens: usize, paths: usize) -> bool {
        self.model.as_ref().is_none_or(|model| cost(model, tokens, paths) <= self.cache.budget - self.cache.budget / 8)
    }

    #[cfg(any(test, feature = "internal-bench"))]
    pub fn cache_bytes(&self) -> usize {
        self.cache.bytes
    }

    pub fn new_owner(&mut self) -> Owner {
        self.cache.new_owner()
    }

    pub fn release(&mut self, owners: &[Owner]) {
        if !owners.is_empty() {
            self.cache.release(owners);
        }
    }

    /// The scores for what follows one text.
    pub fn next(&mut self, prefix: &Prefix) -> Result<Arc<Scores>> {
        self.predict(&[Query::next(prefix.clone())])?.concat().pop().context("the engine gave no scores")
    }

    /// For each query, the scores of the positions that it asks for.
    pub fn predict(&mut self, queries: &[Query]) -> Result<Vec<Vec<Arc<Scores>>>> {
        self.cache.tick();
        let mut answers = Vec::with_capacity(queries.len());
        for Query { prefix, from, .. } in queries {
            answers.push(match &prefix.source.typed {
                Some(typed) => {
                    let scores = Arc::new(typed.scores(prefix.source.arithmetic.precision));
                    vec![scores; prefix.ids.len() + 1 - from]
                }
                None => {
                    let model = self.model()?;
                    model.info.tokenizer.check(&prefix.ids)?;
                    let possible = model.kernels == Kernels::Exact || prefix.source.arithmetic.suits_stock();
                    ensure!(possible, "--kernels stock runs f32 without a split; use the exact kernels for this");
                    Vec::new()
                }
            });
        }
        while self.advance(queries, &mut answers)? {}
        if queries.iter().any(|query| query.prefix.source.arithmetic.noise > 0.0) {
            let add_noise = |(query, answer): (&Query, &mut Vec<Arc<Scores>>)| {
                for (position, scores) in (query.from..).zip(answer) {
                    *scores = query.prefix.source.arithmetic.add_noise(scores.clone(), position);
                }
            };
            self.threads.run(|| queries.par_iter().zip(&mut answers).for_each(add_noise));
        }
        Ok(answers)
    }

    /// Answers what the cache can, and runs one pass towards the rest. False when nothing is left.
    fn advance(&mut self, queries: &[Query], answers: &mut [Vec<Arc<Scores>>]) -> Result<bool> {
        let (mut spans, mut prefixes) = (Vec::new(), Vec::new());
        let (mut rows, mut outputs, mut precision) = (0, 0, None);
        let mut claimed = HashSet::new();
        for (index, (query, answer)) in queries.iter().zip(answers.iter_mut()).enumerate() {
            let Some((parent, past)) = self.walk(query, answer) else { continue };
            let (ids, arithmetic, start) = (&query.prefix.ids, &query.prefix.source.arithmetic, past.len());
            // The row of the token before a position gives that position's scores.
            let first_output = query.from + answer.len() - 1;
            let end = ids.len().min(start + ROWS_A_PASS - rows).min(first_output + OUTPUTS_A_PASS - outputs);
            // A pass has one precision, and a path that starts like another waits to share its work.
            if end > start
                && *precision.get_or_insert(arithmetic.precision) == arithmetic.precision
                && claimed.insert((parent, ids[start]))
            {
                let splits = (start..end).map(|position| arithmetic.split_at(position)).collect();
                let span = Span { ids: &ids[..end], past, splits, outputs: end.saturating_sub(first_output) };
                (rows, outputs) = (rows + end - start, outputs + span.outputs);
                spans.push(span);
                prefixes.push((index, parent));
            }
        }
        let Some(precision) = precision else { return Ok(false) };

        let model = self.model()?.clone();
        self.cache.make_room(cost(&model, rows, outputs));
        let (pass, scores) = self.threads.run_awake(|| -> Result<_> {
            let mut pass = Pass::new(self.isa, precision, &spans, model.slot_floats, &self.interrupt);
            let scores = model.forward(&mut pass)?.map_or(Ok(Vec::new()), |logits| to_scores(&logits))?;
            Ok((pass, scores))
        })?;
        self.rows_computed += pass.rows;
        let (mut slots, mut scores) = (pass.fresh.into_iter(), scores.into_iter());
        for (span, (index, mut parent)) in spans.iter().zip(prefixes) {
            let owner = queries[index].owner;
            for (position, slot) in (span.past.len()..span.ids.len()).zip(&mut slots) {
                let scores = if position + span.outputs >= span.ids.len() { scores.next() } else { None };
                answers[index].extend(scores.clone());
                parent =
                    self.cache.insert((parent, span.ids[position]), slot, scores.filter(|_| owner.is_none()), owner);
            }
        }
        Ok(true)
    }

    /// Follows a query through the cache, collecting scores, up to the first token that must be run.
    fn walk(&mut self, query: &Query, answer: &mut Vec<Arc<Scores>>) -> Option<(Parent, Vec<Arc<KvSlot>>)> {
        let ids = &query.prefix.ids;
        let (mut parent, mut past) = (Parent::start(&query.prefix.source.arithmetic, query.owner), Vec::new());
        while query.from + answer.len() <= ids.len() {
            let Some(entry) = self.cache.get(parent, ids[past.len()]) else { return Some((parent, past)) };
            if past.len() + 1 == query.from + answer.len() {
                let Some(scores) = entry.read_scores() else { return Some((parent, past)) };
                answer.push(scores);
            }
            parent = entry.as_parent();
            past.push(entry.slot.clone());
        }
        None
    }
}

fn cost(model: &Model, tokens: usize, outputs: usize) -> usize {
    tokens * (Entry::OWN_BYTES + KvSlot::bytes_for(model.slot_floats))
        + outputs * Scores::bytes_for(model.info.tokenizer.vocabulary.len())
}

fn to_scores(logits: &candle_core::Tensor) -> Result<Vec<Arc<Scores>>> {
    let convert = |row: usize| {
        let row: Vec<f32> = logits.get(row)?.to_vec1()?;
        let finite = row.iter().fold(true, |finite, logit| finite & logit.is_finite());
        ensure!(finite, "the model's logits aren't finite: its weights are damaged, or too large for this precision");
        Ok(Arc::new(Scores::new(row.into_iter().map(f64::from))))
    };
    (0..logits.dim(0)?).into_par_iter().map(convert).collect()
}
