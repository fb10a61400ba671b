//! In a mixture-of-experts model, finds whether a lower precision makes a layer's router choose different experts for
//! the last token (a "swap"), and how that changes the top next token's chance.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Job;
use crate::kernels::{Precision, Router};
use crate::scorer::{Arithmetic, Engine, Layer, Prefix};
use crate::token::TokenId;

/// How each precision changes the experts that a mixture-of-experts model chooses. Every change is measured against the
/// same model in f32, with its sums not split into parts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Swaps {
    /// The top next token when the model runs in f32. `probability` is its chance in f32.
    pub token: TokenId,
    pub probability: f64,
    /// One number for each layer of the model in f32. A layer's router scores the experts and chooses the best few. The
    /// number is how far the last chosen expert's score is ahead of the best expert that wasn't chosen.
    pub gaps: Vec<f64>,
    pub trials: Vec<Trial>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub precision: Precision,
    pub split: usize,
    pub swaps: Vec<Swap>,
    /// The chance, under this precision and split, of the token that is the top one in f32.
    pub probability: f64,
    /// The chance that f32's top token gets when the model runs in f32, but is forced to use the experts that it chose
    /// in the precision being tested. This isolates the effect of the changed experts from the other effects of
    /// rounding.
    pub by_swaps_alone: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Swap {
    /// The number, counted from 1, of the layer in which a change of precision made the model use one expert in place
    /// of another.
    pub layer: usize,
    pub dropped: usize,
    pub taken: usize,
}

/// Stored results that show how precision changes the experts of the Granite mixture-of-experts model. A lesson can
/// show them without downloading that model.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    pub model: String,
    pub prompt: String,
    /// The on-screen spelling of `swaps.token`, the top next token after the prompt.
    pub label: String,
    pub swaps: Swaps,
}

impl Recording {
    pub fn read() -> Self {
        serde_json::from_str(include_str!("../../assets/routers.json")).expect("a test reads the recording")
    }
}

#[derive(Clone, PartialEq)]
pub struct FindSwaps {
    prefix: Prefix,
    /// The arithmetics that remain to be tried, in reverse order so that the next one can be popped.
    due: Vec<Arithmetic>,
    /// The experts that each layer chooses when the model runs in f32. The experts chosen in the other precisions are
    /// compared with these.
    routers: Vec<Router>,
    pub found: Swaps,
}

impl FindSwaps {
    /// Sets up a comparison of the experts that the model chooses for the last token of `prefix`. The experts chosen in
    /// f32 are compared with those chosen in each supported precision, with sums cut into `split` parts.
    pub fn new(prefix: &Prefix, split: usize) -> Self {
        let arithmetics = prefix.source.scorer.capabilities().precisions.map(|precision| Arithmetic {
            precision,
            split,
            ..Arithmetic::default()
        });
        let due = arithmetics.into_iter().rev().filter(|arithmetic| !arithmetic.is_default()).collect();
        Self { prefix: prefix.under(Arithmetic::default()), due, routers: Vec::new(), found: Swaps::default() }
    }

    fn trial(&self, engine: &mut Engine, arithmetic: Arithmetic) -> Result<Trial> {
        let chance = |layers: &[Layer]| layers.last().map_or(0.0, |last| last.scores.raw_probability(self.found.token));
        let layers = engine.layers(&self.prefix.under(arithmetic), &[])?;
        let chosen = routers(&layers);
        let mut swaps = Vec::new();
        for ((before, after), layer) in self.routers.iter().zip(&chosen).zip(1..) {
            let dropped = before.experts.iter().filter(|expert| !after.experts.contains(expert));
            let taken = after.experts.iter().filter(|expert| !before.experts.contains(expert));
            swaps.extend(dropped.zip(taken).map(|(&dropped, &taken)| Swap { layer, dropped, taken }));
        }
        let by_swaps_alone = chance(&engine.layers(&self.prefix, &chosen)?);
        Ok(Trial {
            precision: arithmetic.precision,
            split: arithmetic.split,
            swaps,
            probability: chance(&layers),
            by_swaps_alone,
        })
    }
}

fn routers(layers: &[Layer]) -> Vec<Router> {
    layers.iter().filter_map(|layer| layer.router.clone()).collect()
}

impl Job for FindSwaps {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        if self.routers.is_empty() {
            let layers = engine.layers(&self.prefix, &[])?;
            let last = layers.last().filter(|last| last.router.is_some()).context("this model has no experts")?;
            let token = last.scores.at_rank(1);
            self.routers = routers(&layers);
            let gaps = self.routers.iter().map(|router| router.gap).collect();
            self.found = Swaps { token, probability: last.scores.raw_probability(token), gaps, trials: Vec::new() };
        } else if let Some(&arithmetic) = self.due.last() {
            self.found.trials.push(self.trial(engine, arithmetic)?);
            self.due.pop();
        }
        Ok(())
    }

    fn progress(&self) -> f64 {
        self.found.trials.len() as f64 / (self.found.trials.len() + self.due.len()) as f64
    }
}
