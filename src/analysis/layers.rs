//! The logit lens: what the output layer would make of the stream after each block.

use anyhow::Result;

use super::Job;
use crate::scorer::{Engine, Layer, Prefix};
use crate::token::TokenId;

#[derive(Clone)]
pub struct Lens {
    pub prefix: Prefix,
    /// First to last, once it is done.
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

    /// The best tokens of the last layer.
    pub fn contenders(&self, count: usize) -> &[TokenId] {
        self.layers.last().map_or(&[], |last| last.scores.top(count))
    }

    /// The layer, counted from 1, from which on the last one's best token stays on top.
    pub fn settles_at(&self) -> usize {
        let differs = |layer: &Layer| layer.scores.top(1) != self.contenders(1);
        self.layers.iter().rposition(differs).map_or(1, |index| index + 2)
    }

    /// The layer, counted from 1, whose router comes nearest to another choice, with its gap.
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
        // Ranked and summed here, so that the first frame needn't.
        engine.compute.map(&layers, |_, layer| layer.scores.summary())?;
        self.layers = layers;
        self.progress = 1.0;
        Ok(())
    }

    fn progress(&self) -> f64 {
        self.progress
    }
}
