//! Builds the view for a mixture-of-experts model that shows where rounding makes a layer's router pick a different
//! expert (a swap), and how close each router's choice was.

use super::grid::Grid;
use crate::analysis::swaps::{Swap, Swaps, Trial};
use crate::text::format::{count, percent};

pub struct SwapRow {
    pub precision: &'static str,
    pub count: usize,
    /// In a mixture-of-experts model, rounding to this precision can make a layer pick a different expert from the one
    /// in f32. This string describes the first such change, and says how many more there are.
    pub swaps: String,
    /// The chance, computed in this precision, of the token that is best in f32.
    pub chance: f64,
    /// The chance of f32's best token if the model computes in f32 but uses the experts that this precision picks. It
    /// shows the effect of the changed experts without the rounding.
    pub by_swaps_alone: f64,
}

pub struct RouterGap {
    /// How nearly this layer of a mixture-of-experts model picked a different expert, on a log scale from 0 (a clear
    /// choice) to 1 (almost a tie).
    pub closeness: f64,
    pub is_swapped: bool,
}

pub struct ExpertsView {
    /// The on-screen spelling of the token that is best in f32. `chance` is that token's chance in f32.
    pub label: String,
    pub chance: f64,
    pub rows: Vec<SwapRow>,
    /// For each layer of a mixture-of-experts model, how near the layer came to picking a different expert.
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
