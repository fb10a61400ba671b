//! Decides how much of a recurrent model's state is cached for each token. Near the end of a text, where users step
//! back and branch, every token stores its update to the state, and an occasional token stores the whole state. In the
//! early part of a long prompt, only one whole state is stored for each forward pass.

use crate::kernels::{Footprint, Span, TraceKind};

/// In a recurrent model, the number of consecutive tokens that cache only their change to the recurrent state, before
/// one token caches the whole state. A smaller number would take more memory. With a larger one, each forward pass
/// would have to apply more cached changes to rebuild the state.
const UPDATES_A_STATE: usize = 32;
/// In a recurrent model, the minimum number of tokens at the end of a text that cache either the whole recurrent state
/// or their change to it. If the text branches at any of these tokens, the state is rebuilt from the cache, and no
/// earlier token is computed again.
const TRACED_END: usize = 32;

/// Decides for each new token of one text (`span`) whether it caches a recurrent model's whole state, only its change
/// to that state, or nothing. `length` is the number of tokens in the whole text, and `earlier` has the other texts
/// that are already in this forward pass.
pub fn plan(span: &Span, length: usize, earlier: &[Span]) -> Vec<Option<TraceKind>> {
    // Alternative tokens for the same position are scored together, and most are never continued. So only the first of
    // them may cache a whole recurrent state.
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

/// Estimates the bytes of cache that a recurrent model's states, and the tokens' changes to them, need for `paths`
/// texts at once. `tokens` is the number of tokens that those texts have in total.
pub fn bytes_needed(footprint: Footprint, tokens: usize, paths: usize) -> usize {
    let traced = tokens.min(paths * UPDATES_A_STATE);
    traced * (footprint.update + footprint.state / UPDATES_A_STATE) * size_of::<f32>()
}
