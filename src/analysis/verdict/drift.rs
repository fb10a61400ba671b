//! How far a server's log-probabilities move between identical requests, before any token differs.

use std::collections::HashMap;

use crate::analysis::runs::Run;
use crate::token::TokenId;

/// Returns the largest difference between the log-probabilities that two of the runs gave the same token after the same
/// text. Returns `None` if no token was scored after the same text in two runs.
pub fn drift<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Option<f64> {
    // `texts` is a trie that gives each distinct beginning of a reply an id. It maps the id of a beginning, together
    // with the next token, to the id of the beginning that is one token longer.
    let mut texts: HashMap<(usize, TokenId), usize> = HashMap::new();
    let mut ranges: HashMap<(usize, TokenId), (f64, f64)> = HashMap::new();
    let mut drift: Option<f64> = None;
    for run in runs {
        let mut text = 0;
        for step in &run.steps {
            for (id, value) in step.summary.seen() {
                let widen = |(least, most): &mut (f64, f64)| {
                    *least = least.min(value);
                    *most = most.max(value);
                    drift = Some(drift.unwrap_or(0.0).max(*most - *least));
                };
                ranges.entry((text, id)).and_modify(widen).or_insert((value, value));
            }
            let new = texts.len() + 1;
            text = *texts.entry((text, step.id)).or_insert(new);
        }
    }
    drift
}
