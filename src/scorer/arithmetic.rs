//! Everything on the server's side that can change a score.

use std::sync::Arc;

use serde::de::DeserializeSeed;
use serde::{Deserialize, Deserializer, Serialize};

use crate::kernels::Precision;
use crate::limits;
use crate::sampling::random::{Purpose, Stream};
use crate::sampling::{Scores, noise};
use crate::text::fields::{self, Checked};
use crate::text::format;

/// The splits that a busy server moves between as its batch grows and shrinks.
const BUSY_SPLITS: [usize; 6] = [1, 2, 3, 4, 6, 8];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum TieBreak {
    /// The lower token id
    #[default]
    First,
    /// A toss, by the server seed
    Coin,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arithmetic {
    pub precision: Precision,
    #[serde(deserialize_with = "fields::up_to::<{ limits::SPLIT }, _>")]
    pub split: usize,
    /// The split changes from position to position and from run to run.
    pub busy: bool,
    #[serde(deserialize_with = "read_noise")]
    pub noise: f64,
    pub tie_break: TieBreak,
    pub server_seed: u64,
    /// Which of several identical requests this is.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub run: usize,
    /// Whether the logits skip their last rounding, which would hide how near a race came to tipping.
    #[serde(skip)]
    pub leaves_logits_unrounded: bool,
}

fn read_noise<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Checked(check_noise).deserialize(deserializer)
}

fn is_zero(run: &usize) -> bool {
    *run == 0
}

impl Default for Arithmetic {
    fn default() -> Self {
        Self {
            precision: Precision::F32,
            split: 1,
            busy: false,
            noise: 0.0,
            tie_break: TieBreak::First,
            server_seed: 0,
            run: 0,
            leaves_logits_unrounded: false,
        }
    }
}

impl Arithmetic {
    /// Whether the server seed and the run have any effect.
    pub fn has_chance(&self) -> bool {
        self.busy || self.noise > 0.0 || self.tie_break == TieBreak::Coin
    }

    /// Gives the arithmetic without the values that have no effect, so that two with equal results compare equal.
    pub fn effective(self) -> Self {
        if self.has_chance() { self } else { Self { server_seed: 0, run: 0, ..self } }
    }

    pub fn is_default(&self) -> bool {
        self.effective() == Self::default()
    }

    /// Keeps only the precision and the split, and drops the load, the noise and the coin.
    pub fn steady(self) -> Self {
        Self { precision: self.precision, split: self.split, ..Self::default() }
    }

    /// This precision with each split that a busy server moves between.
    pub fn of_a_busy_server(precision: Precision) -> [Self; BUSY_SPLITS.len()] {
        BUSY_SPLITS.map(|split| Self { precision, split, ..Self::default() })
    }

    pub(super) fn random(&self, purpose: Purpose, position: usize) -> Stream {
        Stream::new(purpose, self.server_seed, self.run, position)
    }

    pub fn split_at(&self, position: usize) -> usize {
        if !self.busy {
            return self.split;
        }
        BUSY_SPLITS[(self.random(Purpose::Load, position).uniform() * BUSY_SPLITS.len() as f64) as usize]
    }

    pub fn add_noise(&self, scores: Arc<Scores>, position: usize) -> Arc<Scores> {
        if self.noise == 0.0 {
            return scores;
        }
        Arc::new(noise::add(&scores, self.noise, self.random(Purpose::Noise, position)))
    }
}

pub fn check_noise(sigma: f64) -> Result<f64, String> {
    let fits = (0.0..=limits::NOISE).contains(&sigma);
    if fits { Ok(sigma.abs()) } else { Err(format!("noise takes a number from 0 to {}, such as 0.01", limits::NOISE)) }
}

/// Writes the precision and whatever else differs from the default, as in `bf16 · modelled load · server seed 12`.
impl std::fmt::Display for Arithmetic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts = [
            Some(self.precision.name().to_owned()),
            (self.split > 1 && !self.busy).then(|| format!("split {}", self.split)),
            self.busy.then(|| "modelled load".into()),
            (self.noise > 0.0).then(|| format!("simulated noise {}", format::setting(self.noise))),
            (self.tie_break == TieBreak::Coin).then(|| "coin".into()),
            self.has_chance().then(|| format!("server seed {}", self.server_seed)),
            (self.has_chance() && self.run > 0).then(|| format!("run {}", self.run + 1)),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
    }
}
