//! One forward pass over the new tokens of many texts, each with its own past.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use candle_core::{Device, Tensor};

use super::simd::LANES;
use super::threads::{ROWS_A_JOB, share};
use super::{Footprint, Isa, Precision, RouterTap, Trace, TraceKind};

/// Newer work made this pass stale. Nothing is wrong.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// One token's keys and values, layer by layer.
#[derive(Default)]
pub struct KvSlot {
    memory: Vec<f32>,
    /// The first index that is aligned for whole vectors.
    start: usize,
    /// For a model that keeps a private cache: that cache, as it stood after this token.
    pub foreign: Mutex<Option<Box<dyn Any + Send>>>,
    pub foreign_bytes: usize,
}

impl KvSlot {
    /// Room to align, and an odd size, so that the same head of many slots spreads over the cache's sets.
    const PADDING: usize = 4 * LANES;

    fn new(floats: usize) -> Self {
        let memory = vec![0.0; floats + Self::PADDING];
        let start = memory.as_ptr().align_offset(LANES * size_of::<f32>()).min(LANES);
        Self { memory, start, foreign: Mutex::new(None), foreign_bytes: 0 }
    }

    pub fn bytes_for(floats: usize) -> usize {
        (floats + Self::PADDING) * size_of::<f32>()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.memory[..]) + self.foreign_bytes
    }

    fn part(&self, start: usize, width: usize) -> &[f32] {
        &self.memory[self.start + start..][..width]
    }
}

/// One text in a pass.
#[derive(Default)]
pub struct Span<'a> {
    pub ids: &'a [u32],
    /// The slots of the tokens that are already computed.
    pub past: Vec<Arc<KvSlot>>,
    /// For each new token, into how many parts its sums are cut.
    pub splits: Vec<usize>,
    /// How many of the last tokens need their logits.
    pub outputs: usize,
    /// For a recurrent model: a state, or else the start of the text, and then the update of every later token of the past.
    pub traces: Vec<Arc<Trace>>,
    /// For a recurrent model: the trace that each new token leaves, if any.
    pub leaves: Vec<Option<TraceKind>>,
}

impl Span<'_> {
    pub fn new_tokens(&self) -> &[u32] {
        &self.ids[self.past.len()..]
    }
}

pub struct Pass<'a> {
    pub isa: Isa,
    pub precision: Precision,
    /// See `Arithmetic::leaves_logits_unrounded`.
    pub leaves_logits_unrounded: bool,
    pub spans: &'a [Span<'a>],
    /// One for each row still in the pass.
    pub(super) splits: Vec<usize>,
    /// One for each new token; attention fills them.
    pub fresh: Vec<KvSlot>,
    /// For a recurrent model, one for each new token; its recurrent layers fill them.
    pub fresh_traces: Vec<Option<Trace>>,
    /// The rows that are still in the pass, once the others have left it.
    kept_rows: Option<Tensor>,
    /// Token positions that the model runs.
    pub rows: usize,
    /// In the last layer, only the rows that need logits attend.
    pub is_last_layer: bool,
    pub router_tap: Option<RouterTap>,
    interrupt: &'a AtomicBool,
}

impl<'a> Pass<'a> {
    pub fn new(
        isa: Isa,
        precision: Precision,
        spans: &'a [Span],
        footprint: Footprint,
        interrupt: &'a AtomicBool,
    ) -> Self {
        let splits: Vec<usize> = spans.iter().flat_map(|span| &span.splits).copied().collect();
        let mut fresh: Vec<KvSlot> = splits.iter().map(|_| KvSlot::default()).collect();
        share(&mut fresh, |slot| *slot = KvSlot::new(footprint.keys_and_values));
        let leaves = spans.iter().flat_map(|span| &span.leaves);
        Self {
            isa,
            precision,
            leaves_logits_unrounded: false,
            spans,
            rows: splits.len(),
            splits,
            fresh,
            fresh_traces: leaves.map(|kind| kind.map(|kind| Trace::new(kind, footprint))).collect(),
            kept_rows: None,
            is_last_layer: false,
            router_tap: None,
            interrupt,
        }
    }

    pub fn tokens(&self) -> Vec<u32> {
        self.spans.iter().flat_map(Span::new_tokens).copied().collect()
    }

    pub fn positions(&self) -> Vec<u32> {
        self.spans.iter().flat_map(|span| span.past.len() as u32..span.ids.len() as u32).collect()
    }

    /// Models call this between layers.
    pub fn check(&self) -> Result<()> {
        if self.interrupt.load(Ordering::Relaxed) { Err(Interrupted.into()) } else { Ok(()) }
    }

    /// Once the last keys and values are stored, only rows that need logits go on. This keeps
    /// those of each tensor, or gives `None` if there are none.
    pub fn keep_outputs(&mut self, tensors: [&Tensor; 2]) -> Result<Option<[Tensor; 2]>> {
        let mut rows = Vec::new();
        let mut end = 0;
        for span in self.spans {
            end += span.splits.len() as u32;
            rows.extend(end - span.outputs as u32..end);
        }
        if rows.is_empty() {
            return Ok(None);
        }
        self.splits = rows.iter().map(|&row| self.splits[row as usize]).collect();
        self.kept_rows = Some(Tensor::new(rows, &Device::Cpu)?);
        Ok(Some([self.kept(tensors[0])?, self.kept(tensors[1])?]))
    }

    /// Takes the rows that are still in the pass from a tensor that has all of them.
    pub fn kept(&self, all: &Tensor) -> Result<Tensor> {
        Ok(if let Some(rows) = &self.kept_rows { all.index_select(rows, 0)? } else { all.clone() })
    }

    /// In a pass of one token: goes on with these versions of its row, as one tensor.
    pub fn stack(&mut self, versions: &[Tensor]) -> Result<Tensor> {
        self.splits = self.splits.repeat(versions.len());
        Ok(Tensor::cat(versions, 0)?)
    }

    /// A router's scores, after any tap.
    pub fn routed(&mut self, scores: Tensor, count: usize) -> Result<Tensor> {
        let Some(tap) = &mut self.router_tap else { return Ok(scores) };
        let mut values = scores.get(0)?.to_vec1()?;
        tap.watch(&mut values, count);
        Ok(Tensor::from_vec(values, scores.shape(), &Device::Cpu)?)
    }

    /// Stores the last `width` values of each row of `qkv` in its token's slot, from `start` on.
    pub(super) fn remember(&mut self, start: usize, width: usize, qkv: &[f32]) {
        let row_width = qkv.len() / self.fresh.len();
        let mut jobs: Vec<_> = self.fresh.chunks_mut(ROWS_A_JOB).zip(qkv.chunks(ROWS_A_JOB * row_width)).collect();
        share(&mut jobs, |(slots, rows)| {
            for (slot, row) in slots.iter_mut().zip(rows.chunks(row_width)) {
                slot.memory[slot.start + start..][..width].copy_from_slice(&row[row_width - width..]);
            }
        });
    }

    /// For each span and each of its tokens, the keys and values that lie in its slot from `start` on.
    pub(super) fn keys_and_values(&self, start: usize, width: usize) -> Vec<Vec<&[f32]>> {
        let mut fresh = self.fresh.iter();
        let text = |span: &'a Span| {
            let slots = span.past.iter().map(Arc::as_ref).chain(fresh.by_ref().take(span.splits.len()));
            slots.map(|slot| slot.part(start, width)).collect()
        };
        self.spans.iter().map(text).collect()
    }
}
