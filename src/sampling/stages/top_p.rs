//! Top-p keeps the smallest set of best tokens whose probabilities add up to at least a given share.

use super::definition::{Definition, SliderAccess, StageKind, twentieths};
use crate::sampling::Context;
use crate::sampling::candidates::Candidates;

pub const DEFINITION: Definition = Definition {
    name: "top-p",
    label: "top-p",
    field: "top_p",
    access: SliderAccess::Key('p'),
    kind: StageKind::Shapes,
    needs_every_score: false,
    may_cut_best: false,
    short_flag: Some('p'),
    value_name: "P",
    help: "Keep the best tokens until their probabilities add up to P [default: 1, off]",
    range: 0.0..=1.0,
    is_whole: false,
    accepts: "a number from 0 to 1 (off), such as 0.9",
    off: 1.0,
    notches: || twentieths(0..=20).collect(),
    apply,
};

/// A tolerance, so that probabilities that add up to exactly top-p count as reaching it in spite of rounding.
const SLACK: f64 = 1e-6;

fn apply(candidates: &mut Candidates, top_p: f64, _: &Context) {
    let goal = (top_p - SLACK) * candidates.total_weight();
    candidates.keep_best(candidates.count_reaching(goal));
}
