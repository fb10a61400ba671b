//! Min-p keeps the tokens whose probability is at least a given fraction of the best token's probability.

use super::definition::{Definition, SliderAccess, StageKind, twentieths};
use crate::sampling::Context;
use crate::sampling::candidates::Candidates;

pub const DEFINITION: Definition = Definition {
    name: "min-p",
    label: "min-p",
    field: "min_p",
    access: SliderAccess::Key('m'),
    kind: StageKind::Shapes,
    needs_every_score: false,
    may_cut_best: false,
    short_flag: None,
    value_name: "P",
    help: "Keep tokens with at least P times the best one's probability [default: 0, off]",
    range: 0.0..=1.0,
    is_whole: false,
    accepts: "a number from 0 (off) to 1, such as 0.05",
    off: 0.0,
    notches: || [0.0, 0.01, 0.02, 0.05].into_iter().chain(twentieths(2..=20).step_by(2)).collect(),
    apply,
};

/// A tolerance that keeps a token whose probability is exactly min-p times the best token's, in spite of rounding in
/// the logarithm.
const SLACK: f64 = 1e-12;

fn apply(candidates: &mut Candidates, min_p: f64, _: &Context) {
    candidates.keep_best(candidates.within(SLACK - min_p.ln()));
}
