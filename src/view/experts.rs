//! The experts that rounding swaps, and the routers' gaps that explain them.

use super::grid::Grid;
use crate::analysis::swaps::{Swap, Swaps, Trial};
use crate::text::format::{count, percent};

pub struct SwapRow {
    pub precision: &'static str,
    pub count: usize,
    /// The first swap, and how many more there are.
    pub swaps: String,
    /// The chance of f32's best token in this precision.
    pub chance: f64,
    /// The chance of that token in f32, with the experts that this precision picks.
    pub by_swaps_alone: f64,
}

pub struct RouterGap {
    /// How close the router's choice is, from 0 to 1 on a log scale.
    pub closeness: f64,
    pub is_swapped: bool,
}

pub struct ExpertsView {
    /// The best token in f32, and its chance there.
    pub label: String,
    pub chance: f64,
    pub rows: Vec<SwapRow>,
    /// The router's gap in each layer.
    pub gaps: Vec<RouterGap>,
    pub closest_gap: Option<f64>,
}

impl ExpertsView {
    pub fn of(found: &Swaps, label: String) -> Self {
        let one = |Swap { layer, dropped, taken }: &Swap| format!("{dropped} → {taken} in layer {layer}");
        let row = |trial: &Trial| SwapRow {
            precision: trial.precision.name(),
            count: trial.swaps.len(),
            swaps: match &trial.swaps[..] {
                [] => "none".into(),
                [only] => one(only),
                [first, more @ ..] => format!("{}, and {} more", one(first), more.len()),
            },
            chance: trial.probability,
            by_swaps_alone: trial.by_swaps_alone,
        };
        let gap = |(gap, layer): (&f64, usize)| RouterGap {
            closeness: (-gap.log10() / 3.0).clamp(0.03, 1.0),
            is_swapped: found.trials.iter().flat_map(|trial| &trial.swaps).any(|swap| swap.layer == layer),
        };
        Self {
            label,
            chance: found.probability,
            rows: found.trials.iter().map(row).collect(),
            gaps: found.gaps.iter().zip(1..).map(gap).collect(),
            closest_gap: found.gaps.iter().copied().reduce(f64::min),
        }
    }

    pub fn grid(&self) -> Grid {
        let row =
            |row: &SwapRow| [row.precision.into(), count(row.count), percent(self.chance), percent(row.by_swaps_alone)];
        Grid::new(
            ["precision", ">experts swapped", ">best token in f32", ">after the swaps alone"],
            self.rows.iter().map(row),
        )
    }
}
