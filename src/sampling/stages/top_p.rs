//! Top-p keeps the fewest best candidates that hold a share of the probability.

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

/// Lets a sum that is exactly top-p reach it in spite of rounding.
const SLACK: f64 = 1e-6;

fn apply(candidates: &mut Candidates, top_p: f64, _: &Context) {
    let goal = (top_p - SLACK) * candidates.total_weight();
    candidates.keep_best(candidates.count_reaching(goal));
}
