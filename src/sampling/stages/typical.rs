//! Typical sampling keeps the tokens whose surprise is nearest to the average surprise, so it may cut the top token.

use super::definition::{Definition, SliderAccess, StageKind, twentieths};
use crate::sampling::Context;
use crate::sampling::candidates::Candidates;

pub const DEFINITION: Definition = Definition {
    name: "typical",
    label: "typical",
    field: "typical",
    access: SliderAccess::Menu { entry: "add typical sampling: keep averagely likely tokens", start: 0.9 },
    kind: StageKind::Shapes,
    needs_every_score: true,
    may_cut_best: true,
    short_flag: None,
    value_name: "P",
    help: "Keep the tokens whose surprise is nearest the entropy, until they hold P [default: 1, off]",
    range: f64::MIN_POSITIVE..=1.0,
    is_whole: false,
    accepts: "a number above 0 and up to 1 (off), such as 0.9",
    off: 1.0,
    notches: || twentieths(1..=20).collect(),
    apply,
};

/// Keeps the tokens whose surprise is nearest to the average, until their probabilities add up to `mass`. A token's
/// surprise is its distance below the best logit plus a constant, so the kept tokens are one consecutive range of the
/// ranking, around the average distance.
fn apply(candidates: &mut Candidates, mass: f64, _: &Context) {
    let goal = mass * candidates.total_weight();
    let mean = candidates.mean_gap();
    let distance = |index: usize| (candidates.gap(candidates.nth(index)) - mean).abs();
    let middle = candidates.within_logits(mean);
    let mut kept = middle..middle;
    let mut sum = 0.0;
    let mut farthest = 0.0;
    loop {
        let neighbours = [kept.start.checked_sub(1), Some(kept.end).filter(|&index| index < candidates.len())];
        let nearest = neighbours.into_iter().flatten().min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        // Once the kept tokens' weights add up to `goal`, a further token is still kept if its surprise is exactly as
        // far from the average as that of the last kept token.
        let Some(index) = nearest.filter(|&index| kept.is_empty() || sum < goal || distance(index) == farthest) else {
            break;
        };
        farthest = distance(index);
        sum += candidates.weight(candidates.nth(index));
        kept = kept.start.min(index)..kept.end.max(index + 1);
    }
    candidates.keep(kept);
}
