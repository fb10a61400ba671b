//! The repetition penalty scales the logit of each token that occurs in the prompt or the reply.

use super::definition::{Definition, SliderAccess, StageKind, twentieths};
use crate::sampling::Context;
use crate::sampling::candidates::Candidates;

pub const DEFINITION: Definition = Definition {
    name: "repetition-penalty",
    label: "repetition",
    field: "repetition_penalty",
    access: SliderAccess::Menu { entry: "add a repetition penalty: on tokens in the text", start: 1.1 },
    kind: StageKind::Adjusts,
    needs_every_score: true,
    may_cut_best: false,
    short_flag: None,
    value_name: "R",
    help: "Scale down the logit of each token in the prompt or the reply [default: 1, off]",
    range: 0.01..=100.0,
    is_whole: false,
    accepts: "a number from 0.01 to 100, such as 1.1; 1 is off",
    off: 1.0,
    notches: || [1.0, 1.01, 1.02, 1.03].into_iter().chain(twentieths(21..=30)).chain([1.75, 2.0]).collect(),
    apply,
};

/// Divides the logit of each token that has already occurred by `penalty`. A negative logit is multiplied by `penalty`
/// instead. So the effect grows with the logit's distance from zero, and that distance differs from model to model.
fn apply(candidates: &mut Candidates, penalty: f64, context: &Context) {
    let seen = context.in_window(context.ids).iter().copied();
    candidates.rescore(seen, |_, logit| if logit < 0.0 { logit * penalty } else { logit / penalty });
}
