//! The schema stage cuts every token after which the reply could no longer match the user's JSON schema.

use super::definition::{Definition, SliderAccess, StageKind};
use crate::sampling::Context;
use crate::sampling::candidates::Candidates;

/// The definition of the schema stage. The stage has no numeric value, so its slider can't be moved.
pub const DEFINITION: Definition = Definition {
    name: "schema",
    label: "schema",
    field: "schema",
    access: SliderAccess::Flag,
    kind: StageKind::Adjusts,
    needs_every_score: false,
    may_cut_best: false,
    short_flag: None,
    value_name: "FILE",
    help: "Allow only replies that fit this JSON schema",
    range: 0.0..=0.0,
    is_whole: false,
    accepts: "a file, which --schema names at the start",
    off: 0.0,
    notches: || vec![0.0, 1.0],
    apply,
};

fn apply(candidates: &mut Candidates, _: f64, context: &Context) {
    if let Some(Ok(allowed)) =
        context.sampling.schema.as_ref().map(|schema| schema.restrict(candidates.ranking(), context))
    {
        candidates.start_from(allowed);
    }
}
