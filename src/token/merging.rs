//! The step that SentencePiece and byte-pair encoding share: the best pair of neighbours is merged until none is left.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// Merges `count` symbols into pieces. `rank` gets the places of a pair's start, middle and end, and gives `None` if the
/// two pieces don't merge. The lowest rank goes first, and among equals the leftmost.
pub fn merge(count: usize, rank: &dyn Fn(usize, usize, usize) -> Option<u32>) -> Vec<Range<usize>> {
    // For each symbol that starts a piece, the symbol after that piece.
    let mut ends: Vec<usize> = (1..=count).collect();
    let mut before: Vec<Option<usize>> = (0..count).map(|index| index.checked_sub(1)).collect();
    let mut is_merged = vec![false; count];
    let pair = |ends: &[usize], left: usize| {
        let end = *ends.get(ends[left])?;
        Some(Reverse((rank(left, ends[left], end)?, left, ends[left], end)))
    };
    let mut pairs: BinaryHeap<_> = (0..count).filter_map(|left| pair(&ends, left)).collect();
    while let Some(Reverse((_, left, middle, end))) = pairs.pop() {
        // Either side may have grown since the pair was queued.
        if is_merged[left] || ends[left] != middle || ends[middle] != end {
            continue;
        }
        is_merged[middle] = true;
        ends[left] = end;
        if let Some(before) = before.get_mut(end) {
            *before = Some(left);
        }
        pairs.extend([before[left], Some(left)].into_iter().flatten().filter_map(|left| pair(&ends, left)));
    }
    (0..count).filter(|&first| !is_merged[first]).map(|first| first..ends[first]).collect()
}
