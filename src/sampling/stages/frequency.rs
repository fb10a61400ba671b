//! The frequency penalty subtracts a fixed amount from a token's logit for each time that the token occurs in the
//! reply.

use std::collections::HashMap;

use super::definition::{Definition, SliderAccess, StageKind, twentieths};
use crate::sampling::Context;
use crate::sampling::candidates::Candidates;

pub const DEFINITION: Definition = Definition {
    name: "frequency-penalty",
    label: "frequency",
    field: "frequency_penalty",
    access: SliderAccess::Menu { entry: "add a frequency penalty: for each use in the reply", start: 0.5 },
    kind: StageKind::Adjusts,
    needs_every_score: false,
    may_cut_best: false,
    short_flag: None,
    value_name: "F",
    help: "Take F off a token's logit for each time it is in the reply [default: 0, off]",
    range: -100.0..=100.0,
    is_whole: false,
    accepts: "a number from -100 to 100, such as 0.5; 0 is off",
    off: 0.0,
    notches: || twentieths(0..=40).step_by(2).chain([3.0, 5.0]).collect(),
    apply,
};

fn apply(candidates: &mut Candidates, penalty: f64, context: &Context) {
    let mut amounts = HashMap::new();
    for &id in context.in_window(context.reply()) {
        *amounts.entry(id).or_default() -= penalty;
    }
    candidates.shift(&amounts);
}
