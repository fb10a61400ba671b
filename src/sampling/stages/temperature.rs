//! The temperature stage divides every logit by the temperature.

use super::definition::{Definition, SliderAccess, StageKind, twentieths};
use crate::sampling::Context;
use crate::sampling::candidates::Candidates;

pub const DEFINITION: Definition = Definition {
    name: "temperature",
    label: "temperature",
    field: "temperature",
    access: SliderAccess::Key('T'),
    kind: StageKind::Shapes,
    needs_every_score: false,
    may_cut_best: false,
    short_flag: Some('t'),
    value_name: "T",
    help: "Divide the logits by T: lower is more predictable, and 0 always takes the top token [default: 1]",
    range: 0.0..=f64::MAX,
    is_whole: false,
    accepts: "a number from 0 up, with a point, such as 0.7",
    off: 1.0,
    notches: || {
        [0.0, 0.002, 0.005, 0.01, 0.02]
            .into_iter()
            .chain(twentieths(1..=40))
            .chain([2.5, 3.0, 4.0, 5.0, 7.0, 10.0])
            .collect()
    },
    apply,
};

fn apply(candidates: &mut Candidates, temperature: f64, context: &Context) {
    candidates.set_temperature(temperature, context.coin);
}
