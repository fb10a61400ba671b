//! Builds the view of the best next tokens after each of the model's layers. It also follows the chances of the tokens
//! that lead after the last layer, from layer to layer.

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
    /// The token's index among the tokens that lead after the last layer (`LayersView::contenders`), or `None` if it
    /// isn't one of them.
    pub contender: Option<usize>,
}

/// The experts that one layer of a mixture-of-experts model has picked.
pub struct PickedExperts {
    pub experts: String,
    /// How far the lowest-scoring expert that was picked is ahead of the best expert that wasn't, formatted for
    /// display.
    pub gap: String,
    /// Whether this layer, of all the model's layers, came nearest to picking a different expert.
    pub is_closest: bool,
}

pub struct LayerRow {
    /// The layer's best tokens, from the best down.
    pub tokens: Vec<LayerToken>,
    pub router: Option<PickedExperts>,
    /// The chance, after this layer, of each of the tokens that are on top after the model's last layer. The tokens are
    /// in the same order as in `LayersView::contenders`.
    pub chances: Vec<f64>,
}

pub struct LayersView {
    pub layers: Vec<LayerRow>,
    pub contenders: Vec<String>,
    /// The chance at the top of the vertical axis, in the plot of chances by layer.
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

    /// Returns a table with a row for each layer, which lists that layer's best tokens.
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

/// Returns a sentence that says from which layer on the model's top token is in the lead. Returns `None` until the
/// layers' scores have been computed.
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
