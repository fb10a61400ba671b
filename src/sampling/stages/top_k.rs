//! Top-k keeps a fixed number of the best tokens, and cuts the rest.

use super::definition::{Definition, SliderAccess, StageKind};
use crate::sampling::Context;
use crate::sampling::candidates::Candidates;

pub const DEFINITION: Definition = Definition {
    name: "top-k",
    label: "top-k",
    field: "top_k",
    access: SliderAccess::Key('k'),
    kind: StageKind::Shapes,
    needs_every_score: false,
    may_cut_best: false,
    short_flag: Some('k'),
    value_name: "K",
    help: "Keep the best K tokens [default: 0, off]",
    range: 0.0..=f64::MAX,
    is_whole: true,
    accepts: "a whole number from 0 (off) up, such as 40",
    off: 0.0,
    notches: || (1..=10).map(f64::from).chain([20.0, 30.0, 40.0, 50.0, 100.0, f64::INFINITY]).collect(),
    apply,
};

fn apply(candidates: &mut Candidates, top_k: f64, _: &Context) {
    candidates.keep_best(top_k as usize);
}
