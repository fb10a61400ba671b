//! Builds the view that compares the best next tokens at one position of the text, as computed in several precisions.

use super::grid::Grid;
use crate::analysis::scan::Scan;
use crate::kernels::Precision;
use crate::text::format::{self, count, counted};
use crate::token::{Spelling, TokenId};

pub struct Leader {
    pub label: String,
    pub logit: f64,
    /// Whether no other token is ahead of this one.
    pub is_first: bool,
    /// The token's rank in f32, or `None` if it isn't among the top few tokens in f32.
    pub rank_in_f32: Option<usize>,
}

/// The result of scoring one position of the text in one precision.
pub struct Outcome {
    /// Whether this precision's best token differs from f32's.
    pub flips: bool,
    pub gap: Option<f64>,
    /// A short note on how coarsely this precision rounds: either the distance between adjacent representable numbers
    /// near the best logit, or what gets rounded, such as "weights only".
    pub step: String,
    /// The best tokens, from the best down.
    pub leaders: Vec<Leader>,
}

pub struct PrecisionRow {
    pub name: &'static str,
    /// A short description of how accurate this number format is, such as "about 3 digits".
    pub keeps: &'static str,
    pub is_chosen: bool,
    /// This precision's result at the cursor's position. It is `None` until that position has been scored.
    pub here: Option<Outcome>,
    /// Two counts over the whole text, formatted for display: the positions at which this precision's top token differs
    /// from f32's, and the exact ties. This is `None` until the scoring of the text has begun.
    pub totals: Option<[String; 2]>,
}

pub struct PrecisionsView {
    /// One row for each precision, starting with f32.
    pub rows: Vec<PrecisionRow>,
}

impl Outcome {
    pub fn winner(&self) -> String {
        format!("{}{}", if self.flips { "≠ " } else { "" }, self.leaders[0].label)
    }

    pub fn is_exact_tie(&self) -> bool {
        self.gap == Some(0.0)
    }

    fn of(scan: &Scan, source: usize, precision: Precision, position: usize, spelling: &Spelling) -> Option<Self> {
        let reading = scan.at(source, position)?;
        let leader = |&(id, behind): &(TokenId, f64)| Leader {
            label: spelling.label(id),
            logit: reading.best_logit - behind,
            is_first: behind == 0.0,
            rank_in_f32: scan
                .at(0, position)
                .and_then(|f32| f32.summary.leaders.iter().position(|it| it.0 == id))
                .map(|index| index + 1),
        };
        Some(Self {
            flips: scan.flips(source, position),
            gap: reading.summary.gap(),
            step: match precision.step_near(reading.own_logit) {
                _ if scan.sampling.adjusts() => "after penalties".into(),
                _ if matches!(precision, Precision::Int8 | Precision::Int4) => "weights only".into(),
                _ if precision == Precision::Ggml => "8-bit inputs".into(),
                step if step < 1e-3 => format!("step {step:.1e}"),
                step => format!("step {step}"),
            },
            leaders: reading.summary.leaders.iter().map(leader).collect(),
        })
    }
}

impl PrecisionsView {
    /// Makes the view that compares `precisions` at one position of the text. `scan` has the text's scores in each of
    /// those precisions, in the same order.
    pub fn of(
        precisions: &[Precision],
        chosen: Precision,
        scan: Option<&Scan>,
        position: usize,
        spelling: &Spelling,
    ) -> Self {
        let row = |(source, &precision): (usize, &Precision)| {
            let totals = |scan: &Scan| {
                let flips = match source {
                    0 => format!("of {} tokens:", count(scan.readings[0].len())),
                    _ => counted(scan.count_flips(source), "flip"),
                };
                [flips, counted(scan.count_exact_ties(source), "exact tie")]
            };
            PrecisionRow {
                name: precision.name(),
                keeps: keeps(precision),
                is_chosen: precision == chosen,
                here: scan.and_then(|scan| Outcome::of(scan, source, precision, position, spelling)),
                totals: scan.map(totals),
            }
        };
        Self { rows: precisions.iter().enumerate().map(row).collect() }
    }

    pub fn grid(&self) -> Grid {
        let row = |row: &PrecisionRow| {
            let lead = |here: &Outcome| if here.is_exact_tie() { "exact tie".into() } else { format::gap(here.gap) };
            let [winner, lead] = row.here.as_ref().map(|here| [here.winner(), lead(here)]).unwrap_or_default();
            [row.name.into(), row.keeps.into(), winner, lead]
        };
        Grid::new(["format", "keeps", "comes first", ">leads by"], self.rows.iter().map(row))
    }
}

fn keeps(precision: Precision) -> &'static str {
    match precision {
        Precision::F32 => "about 7 digits",
        Precision::F16 => "about 3 digits",
        Precision::Bf16 => "about 2 digits",
        Precision::Int8 => "rounded weights",
        Precision::Int4 => "4-bit weights",
        Precision::Ggml => "as in llama.cpp",
    }
}
