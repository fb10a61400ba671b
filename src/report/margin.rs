//! Defines the fields with which a margin appears in JSON reports.

use serde::Serialize;

use super::{Request, Token};
use crate::analysis::verdict::{Margin, Seen, TokenRace, Verdict};
use crate::view::margin::measure;

#[derive(Serialize)]
pub struct MarginFields {
    verdict: Verdict,
    position: usize,
    first: Token,
    second: Token,
    gap: f64,
    wobble: f64,
    smallest_gap: f64,
    measured_against: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    unmeasured: Option<usize>,
    change_probability: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seen: Option<Seen>,
}

impl MarginFields {
    pub fn of(request: &Request, margin: &Margin) -> Self {
        let Margin { verdict, closest: TokenRace { position, first, second, gap }, wobble, smallest_gap, .. } = *margin;
        let [first, second] = [first, second].map(|id| request.token(id));
        Self {
            verdict,
            position,
            first,
            second,
            gap,
            wobble,
            smallest_gap,
            measured_against: measure(margin),
            unmeasured: (!margin.measure.is_simulated()).then_some(margin.unmeasured),
            change_probability: margin.change_probability,
            seen: margin.seen,
        }
    }
}
