//! The presence penalty subtracts a fixed amount from the logit of each token that occurs in the reply, however often
//! it occurs.

use super::definition::{Definition, SliderAccess, StageKind, twentieths};
use crate::sampling::Context;
use crate::sampling::candidates::Candidates;

pub const DEFINITION: Definition = Definition {
    name: "presence-penalty",
    label: "presence",
    field: "presence_penalty",
    access: SliderAccess::Menu { entry: "add a presence penalty: on tokens in the reply", start: 0.5 },
    kind: StageKind::Adjusts,
    needs_every_score: false,
    may_cut_best: false,
    short_flag: None,
    value_name: "A",
    help: "Take A off the logit of each token in the reply [default: 0, off]",
    range: -100.0..=100.0,
    is_whole: false,
    accepts: "a number from -100 to 100, such as 0.5; 0 is off",
    off: 0.0,
    notches: || twentieths(0..=40).step_by(2).chain([3.0, 5.0]).collect(),
    apply,
};

fn apply(candidates: &mut Candidates, penalty: f64, context: &Context) {
    candidates.shift(&context.in_window(context.reply()).iter().map(|&id| (id, -penalty)).collect());
}
