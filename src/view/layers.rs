//! The best tokens after each layer, and the chances of the final contenders along the way.

use super::grid::Grid;
use crate::analysis::layers::Lens;
use crate::kernels::Router;
use crate::sampling::Sampling;
use crate::scorer::Layer;
use crate::text::format::{self, percent};
use crate::token::{Spelling, TokenId};

const TOKENS_A_LAYER: usize = 5;

pub struct LayerToken {
    pub label: String,
    pub chance: f64,
    /// The token's place among the final contenders, counted from 0, if it is one.
    pub contender: Option<usize>,
}

/// The experts that a layer has picked.
pub struct PickedExperts {
    pub experts: String,
    /// How far the last picked expert was ahead of the next.
    pub gap: String,
    /// Whether no other layer's choice was closer.
    pub is_closest: bool,
}

pub struct LayerRow {
    /// The layer's best tokens, from the best down.
    pub tokens: Vec<LayerToken>,
    pub router: Option<PickedExperts>,
    /// The chance of each final contender.
    pub chances: Vec<f64>,
}

pub struct LayersView {
    pub layers: Vec<LayerRow>,
    pub contenders: Vec<String>,
    /// The chance at which the curves' scale ends.
    pub top: f64,
}

impl LayersView {
    pub fn of(lens: &Lens, spelling: &Spelling, contenders: usize) -> Self {
        let ids = lens.contenders(contenders);
        let closest = lens.closest_router().map(|(number, _)| number);
        let row = |(number, layer): (usize, &Layer)| {
            let token = |&id: &TokenId| LayerToken {
                label: spelling.label(id),
                chance: layer.scores.raw_probability(id),
                contender: ids.iter().position(|&other| other == id),
            };
            LayerRow {
                tokens: layer.scores.top(TOKENS_A_LAYER).iter().map(token).collect(),
                router: layer.router.as_ref().map(|router| PickedExperts {
                    experts: experts(router),
                    gap: format::gap(Some(router.gap)),
                    is_closest: closest == Some(number),
                }),
                chances: ids.iter().map(|&id| layer.scores.raw_probability(id)).collect(),
            }
        };
        let layers: Vec<LayerRow> = (1..).zip(&lens.layers).map(row).collect();
        let highest = layers.iter().flat_map(|layer| &layer.chances).fold(0.01, |most: f64, &chance| most.max(chance));
        Self {
            layers,
            contenders: ids.iter().map(|&id| spelling.label(id)).collect(),
            top: (highest * 10.0).ceil() / 10.0,
        }
    }

    /// Every layer with its best tokens.
    pub fn grid(&self) -> Grid {
        let row = |(number, layer): (usize, &LayerRow)| {
            let tokens = layer.tokens.iter().map(|token| format!("{} {}", token.label, percent(token.chance)));
            let [experts, gap] =
                layer.router.as_ref().map(|router| [router.experts.clone(), router.gap.clone()]).unwrap_or_default();
            [number.to_string(), experts, gap, tokens.collect::<Vec<_>>().join(", ")]
        };
        Grid::new([">layer", "experts", ">gap", "best tokens"], (1..).zip(&self.layers).map(row)).filled()
    }
}

pub const CAVEAT: &str = "a way of reading the layers, not the model's own output";

/// Says in which layer the final choice is made. Gives `None` until the layers are read.
pub fn conclusion(lens: &Lens, sampling: &Sampling, spelling: &Spelling) -> Option<String> {
    let winner = spelling.mention(*lens.contenders(1).first()?);
    let depth = lens.layers.len();
    let lead = match lens.settles_at() {
        1 => format!("{winner} leads in all {depth} layers."),
        layer if layer == depth => format!("{winner} takes the lead only in the last of the {depth} layers."),
        layer => format!("{winner} leads from layer {layer} of {depth} on."),
    };
    let router = lens.closest_router().map(|(layer, gap)| {
        format!(" The closest choice of experts is in layer {layer}, by {}.", format::gap(Some(gap)))
    });
    let before = if sampling.adjusts() { "Before penalties and bias, " } else { "" };
    Some(format!("{before}{lead}{}", router.unwrap_or_default()))
}

pub fn experts(router: &Router) -> String {
    router.experts.iter().map(|expert| format!("{expert:>2}")).collect::<Vec<_>>().join(" ")
}
