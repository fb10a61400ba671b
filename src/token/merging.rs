//! The loop that two ways of tokenising, SentencePiece and byte-pair encoding, share. It merges the best pair of
//! neighbouring pieces of a word, again and again, until no pair can be merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// Merges a word of `count` symbols, which are its characters or bytes, into the pieces that become tokens. Returns
/// each piece as a range of symbol indices. `rank(start, middle, end)` gives the priority of merging `start..middle`
/// with `middle..end`, or `None` if they can't merge. The pair with the lowest number is merged first, and among equal
/// numbers the leftmost pair.
pub fn merge(count: usize, rank: &dyn Fn(usize, usize, usize) -> Option<u32>) -> Vec<Range<usize>> {
    // The word's symbols (characters or bytes) are merged into ever longer pieces. If symbol `i` starts a piece,
    // `ends[i]` is the index just past the end of that piece.
    let mut ends: Vec<usize> = (1..=count).collect();
    let mut before: Vec<Option<usize>> = (0..count).map(|index| index.checked_sub(1)).collect();
    let mut is_merged = vec![false; count];
    let pair = |ends: &[usize], left: usize| {
        let end = *ends.get(ends[left])?;
        Some(Reverse((rank(left, ends[left], end)?, left, ends[left], end)))
    };
    let mut pairs: BinaryHeap<_> = (0..count).filter_map(|left| pair(&ends, left)).collect();
    while let Some(Reverse((_, left, middle, end))) = pairs.pop() {
        // The queued pair of neighbouring pieces of the word is out of date, and is skipped, if either piece has since
        // been merged with some other piece.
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
