//! Implements the technique known as the logit lens. It applies the model's output layer to the hidden state after each
//! of the model's layers, to show what the model would predict at that depth.

use anyhow::Result;

use super::Job;
use crate::scorer::{Engine, Layer, Prefix};
use crate::token::TokenId;

#[derive(Clone)]
pub struct Lens {
    pub prefix: Prefix,
    /// The next-token prediction after each of the model's layers, from the first layer to the last. The list is empty
    /// until all the layers have been computed.
    pub layers: Vec<Layer>,
    progress: f64,
}

impl PartialEq for Lens {
    fn eq(&self, other: &Self) -> bool {
        self.prefix == other.prefix
    }
}

impl Lens {
    pub fn new(prefix: Prefix) -> Self {
        Self { prefix, layers: Vec::new(), progress: 0.0 }
    }

    /// Returns the `count` top tokens after the model's last layer, which are its real prediction.
    pub fn contenders(&self, count: usize) -> &[TokenId] {
        self.layers.last().map_or(&[], |last| last.scores.top(count))
    }

    /// Returns the number of the earliest layer, counted from 1, such that it and every later layer have the same top
    /// token as the last layer.
    pub fn settles_at(&self) -> usize {
        let differs = |layer: &Layer| layer.scores.top(1) != self.contenders(1);
        self.layers.iter().rposition(differs).map_or(1, |index| index + 2)
    }

    /// In a mixture-of-experts model, finds the layer whose router (the part that picks the experts) came closest to
    /// picking another expert. Returns the layer's number, counted from 1, and how far the router's score for the last
    /// picked expert led its score for the next expert.
    pub fn closest_router(&self) -> Option<(usize, f64)> {
        let gaps = (1..).zip(&self.layers).filter_map(|(number, layer)| Some((number, layer.router.as_ref()?.gap)));
        gaps.min_by(|a, b| a.1.total_cmp(&b.1))
    }
}

impl Job for Lens {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        if let Some(share) = engine.prefill(&self.prefix)? {
            self.progress = share;
            return Ok(());
        }
        let layers = engine.layers(&self.prefix, &[])?;
        // Calling `summary` on each layer's scores sorts the logits and sums the chances ahead of time, so the terminal
        // interface needn't do so while it renders the first frame.
        engine.compute.map(&layers, |_, layer| layer.scores.summary())?;
        self.layers = layers;
        self.progress = 1.0;
        Ok(())
    }

    fn progress(&self) -> f64 {
        self.progress
    }
}
