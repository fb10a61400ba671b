//! The state of one forward pass, which computes the new tokens of several texts at once. Each text has its own cached
//! earlier tokens.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use candle_core::{Device, Tensor};

use super::simd::LANES;
use super::threads::{ROWS_A_JOB, share};
use super::{Footprint, Isa, Precision, RouterTap, Trace, TraceKind};

/// The error with which a forward pass stops when newer work has made its result unnecessary. It doesn't mean that
/// anything went wrong.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted;

/// One token's entry in the attention cache, with the token's keys and values for each layer in turn.
#[derive(Default)]
pub struct KvSlot {
    memory: Vec<f32>,
    /// The index in `memory` at which the token's keys and values start, chosen so that they are aligned for SIMD
    /// vectors.
    start: usize,
    /// For a model that manages its own attention cache (candle's Llama), that whole cache as it was after this token.
    /// Otherwise `None`.
    pub foreign: Mutex<Option<Box<dyn Any + Send>>>,
    pub foreign_bytes: usize,
}

impl KvSlot {
    /// The number of extra floats that are allocated for each token's keys and values. They leave room for alignment.
    /// They also make the allocation's size irregular, so that one attention head's keys for many tokens don't all
    /// compete for the same set of the processor's cache.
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

/// One of the texts in a forward pass, with its cached earlier tokens and the new tokens to compute.
#[derive(Default)]
pub struct Span<'a> {
    pub ids: &'a [u32],
    /// The cached keys and values of the text's first tokens, which have already been computed.
    pub past: Vec<Arc<KvSlot>>,
    /// For each new token, the number of parts into which its long sums are split.
    pub splits: Vec<usize>,
    /// The number of tokens at the end of the text for which the pass must return logits.
    pub outputs: usize,
    /// For a recurrent model, the cached data from which its state is rebuilt: the whole state as it was after some
    /// token, followed by the change that each later cached token made to it. Without a whole state, the changes begin
    /// at the start of the text.
    pub traces: Vec<Arc<Trace>>,
    /// For a recurrent model, what each new token stores in the cache: its change to the recurrent state, that whole
    /// state, or nothing (`None`).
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
    /// `true` if the logits skip their final rounding to `precision`. It is copied from
    /// `Arithmetic::leaves_logits_unrounded`.
    pub leaves_logits_unrounded: bool,
    pub spans: &'a [Span<'a>],
    /// For each token that the forward pass is still computing, the number of parts into which its long sums are split.
    pub(super) splits: Vec<usize>,
    /// A new cache entry for each new token. The attention layers fill the entries with keys and values.
    pub fresh: Vec<KvSlot>,
    /// For a recurrent model, what each new token will store in the cache, if anything: either its change to the
    /// recurrent state, or that whole state. The recurrent layers fill in the values.
    pub fresh_traces: Vec<Option<Trace>>,
    /// The indices of the new tokens for which logits are wanted. `keep_outputs` sets it in the last layer, when it
    /// drops the other tokens' rows from the tensors. It is `None` until then.
    kept_rows: Option<Tensor>,
    /// The number of token positions that the model computes in this forward pass.
    pub rows: usize,
    /// `true` while the model's last layer runs. In that layer, attention is computed only for the tokens that need
    /// logits.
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

    /// Returns the `Interrupted` error if this forward pass has been asked to stop. Models call this between layers.
    pub fn check(&self) -> Result<()> {
        if self.interrupt.load(Ordering::Relaxed) { Err(Interrupted.into()) } else { Ok(()) }
    }

    /// Stops computing the tokens whose logits aren't wanted. The two tensors have a row for each token, and it returns
    /// them without those tokens' rows, or `None` if no logits are wanted at all. Call it once the last layer's keys
    /// and values are stored, as the dropped rows have no other use.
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

    /// Takes `all`, a tensor with a row for every new token, and returns only the rows of the tokens whose logits are
    /// wanted. Until `keep_outputs` has dropped the other tokens from the forward pass, it returns every row.
    pub fn kept(&self, all: &Tensor) -> Result<Tensor> {
        Ok(if let Some(rows) = &self.kept_rows { all.index_select(rows, 0)? } else { all.clone() })
    }

    /// Joins several versions of one token's vector, such as its state after each layer, into one tensor with a row for
    /// each version. The forward pass then continues with all those rows. The pass must have only one token.
    pub fn stack(&mut self, versions: &[Tensor]) -> Result<Tensor> {
        self.splits = self.splits.repeat(versions.len());
        Ok(Tensor::cat(versions, 0)?)
    }

    /// Returns the scores by which a mixture-of-experts layer should pick its `count` experts. If this forward pass has
    /// a `router_tap`, which observes such choices, the tap records the layer's own choice and may change the scores to
    /// override it. Otherwise `scores` is returned unchanged.
    pub fn routed(&mut self, scores: Tensor, count: usize) -> Result<Tensor> {
        let Some(tap) = &mut self.router_tap else { return Ok(scores) };
        let mut values = scores.get(0)?.to_vec1()?;
        tap.watch(&mut values, count);
        Ok(Tensor::from_vec(values, scores.shape(), &Device::Cpu)?)
    }

    /// Copies the keys and values, which are the last `width` floats of each row of `qkv`, into the cache entry of that
    /// row's token, at offset `start`.
    pub(super) fn remember(&mut self, start: usize, width: usize, qkv: &[f32]) {
        let row_width = qkv.len() / self.fresh.len();
        let mut jobs: Vec<_> = self.fresh.chunks_mut(ROWS_A_JOB).zip(qkv.chunks(ROWS_A_JOB * row_width)).collect();
        share(&mut jobs, |(slots, rows)| {
            for (slot, row) in slots.iter_mut().zip(rows.chunks(row_width)) {
                slot.memory[slot.start + start..][..width].copy_from_slice(&row[row_width - width..]);
            }
        });
    }

    /// Returns one layer's keys and values for every token, cached or new, of each text in this forward pass. They are
    /// the `width` floats at offset `start` in each token's cache entry.
    pub(super) fn keys_and_values(&self, start: usize, width: usize) -> Vec<Vec<&[f32]>> {
        let mut fresh = self.fresh.iter();
        let text = |span: &'a Span| {
            let slots = span.past.iter().map(Arc::as_ref).chain(fresh.by_ref().take(span.splits.len()));
            slots.map(|slot| slot.part(start, width)).collect()
        };
        self.spans.iter().map(text).collect()
    }
}
