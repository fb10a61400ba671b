//! XTC ("exclude top choices") acts with a given chance. When it acts, it cuts all the tokens whose probability reaches
//! a threshold, except the least likely of them.

use super::definition::{Definition, SliderAccess, StageKind, twentieths};
use crate::sampling::Context;
use crate::sampling::candidates::Candidates;

pub const DEFINITION: Definition = Definition {
    name: "xtc",
    label: "XTC",
    field: "xtc",
    access: SliderAccess::Menu { entry: "add XTC: sometimes cut the top choices", start: 0.5 },
    kind: StageKind::ShapesByChance,
    needs_every_score: false,
    may_cut_best: true,
    short_flag: None,
    value_name: "P",
    help: "With chance P, cut all tokens of 10% or more but the least likely of them [default: 0, off]",
    range: 0.0..=1.0,
    is_whole: false,
    accepts: "a number from 0 (off) to 1, such as 0.5",
    off: 0.0,
    notches: || twentieths(0..=20).collect(),
    apply,
};

/// The probability from which XTC counts a token as a top choice, which it may cut.
pub const THRESHOLD: f64 = 0.1;
/// A tolerance, so that a token whose probability is exactly `THRESHOLD` counts as reaching it in spite of rounding.
const SLACK: f64 = 1e-12;

fn apply(candidates: &mut Candidates, _chance: f64, _: &Context) {
    let least = (THRESHOLD - SLACK) * candidates.total_weight();
    let top_choices = candidates.weights().take_while(|&weight| weight >= least).count();
    if top_choices >= 2 {
        candidates.keep(top_choices - 1..candidates.len());
    }
}
