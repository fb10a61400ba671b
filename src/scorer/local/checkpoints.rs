//! Decides what each token of a recurrent model leaves in the cache. Near the end of a text, where people step back and
//! branch, every token leaves its update, and now and then the whole state. The start of a long prompt leaves only one
//! state for each pass.

use crate::kernels::{Footprint, Span, TraceKind};

/// A state follows so many updates. Fewer would take more memory, and more would make each step replay for longer.
const UPDATES_A_STATE: usize = 32;
/// At least so many tokens at the end of a text can be branched from by replaying updates alone.
const TRACED_END: usize = 32;

/// Plans the span's traces. `length` is that of the whole text, and `earlier` has the spans already in the pass.
pub fn plan(span: &Span, length: usize, earlier: &[Span]) -> Vec<Option<TraceKind>> {
    // The candidates for one token are scored together, and most are never followed, so only the first gets a state.
    let is_sibling = |other: &Span| {
        span.past.last().zip(other.past.last()).is_some_and(|(own, other)| std::sync::Arc::ptr_eq(own, other))
    };
    let is_spare_leaf = span.new_tokens().len() == 1 && earlier.iter().any(is_sibling);
    let mut updates = span.traces.iter().filter(|trace| trace.kind == TraceKind::Update).count();
    let traced_from = length.saturating_sub(TRACED_END);
    let skips_tokens = traced_from > span.past.len() + UPDATES_A_STATE;
    let mut leaves = Vec::new();
    for end in span.past.len() + 1..=span.ids.len() {
        let kind = if skips_tokens && end <= traced_from {
            (end == traced_from || end == span.ids.len()).then_some(TraceKind::State)
        } else if updates >= UPDATES_A_STATE && !is_spare_leaf {
            Some(TraceKind::State)
        } else {
            Some(TraceKind::Update)
        };
        updates = if kind == Some(TraceKind::Update) { updates + 1 } else { 0 };
        leaves.push(kind);
    }
    leaves
}

/// About how many bytes of traces so many paths need at once, if they have so many tokens together.
pub fn bytes_needed(footprint: Footprint, tokens: usize, paths: usize) -> usize {
    let traced = tokens.min(paths * UPDATES_A_STATE);
    traced * (footprint.update + footprint.state / UPDATES_A_STATE) * size_of::<f32>()
}
