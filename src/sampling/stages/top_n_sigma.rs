//! Top-n-sigma keeps the tokens whose logit is within n standard deviations of the best logit.

use super::definition::{Definition, SliderAccess, StageKind, twentieths};
use crate::sampling::Context;
use crate::sampling::candidates::Candidates;

pub const DEFINITION: Definition = Definition {
    name: "top-n-sigma",
    label: "top-n-sigma",
    field: "top_n_sigma",
    access: SliderAccess::Menu { entry: "add top-n-sigma: keep scores near the best", start: 1.0 },
    kind: StageKind::Shapes,
    needs_every_score: true,
    may_cut_best: false,
    short_flag: None,
    value_name: "N",
    help: "Keep tokens within N standard deviations of the best logit [default: 0, off]",
    range: -1.0..=100.0,
    is_whole: false,
    accepts: "a number up to 100, such as 1; 0 or -1 is off",
    off: 0.0,
    notches: || twentieths(5..=60).step_by(5).chain([4.0, 5.0, f64::INFINITY]).collect(),
    apply,
};

fn apply(candidates: &mut Candidates, n: f64, _: &Context) {
    let gaps: Vec<f64> = candidates.ids().map(|id| candidates.gap(id)).filter(|gap| gap.is_finite()).collect();
    let mean = gaps.iter().sum::<f64>() / gaps.len() as f64;
    let deviation = (gaps.iter().map(|gap| (gap - mean).powi(2)).sum::<f64>() / gaps.len() as f64).sqrt();
    candidates.keep_best(candidates.within_logits(n * deviation));
}
