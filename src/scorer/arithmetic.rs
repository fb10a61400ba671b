//! The `Arithmetic` type, which holds the settings that a server controls and that can change a logit or the winner of
//! a tie: precision, split, load, noise and the rule for exact ties.

use std::sync::Arc;

use serde::de::DeserializeSeed;
use serde::{Deserialize, Deserializer, Serialize};

use crate::kernels::Precision;
use crate::limits;
use crate::sampling::random::{Purpose, Stream};
use crate::sampling::{Scores, noise};
use crate::text::fields::{self, Checked};
use crate::text::format;

/// The splits from which the simulated busy server picks one at each token. They imitate a real server, whose split
/// changes with the size of its batch.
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
    /// Whether a busy server is simulated. If so, `split` is ignored, and a split is picked at random for each token
    /// position and each run.
    pub busy: bool,
    #[serde(deserialize_with = "read_noise")]
    pub noise: f64,
    pub tie_break: TieBreak,
    pub server_seed: u64,
    /// The index of this run among repeats of the same request, from 0. Each run gets different random splits, noise
    /// and tie-breaks.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub run: usize,
    /// Whether the logits are left in f32, and not rounded to `precision` at the end of the model's computation. That
    /// rounding would hide how close the top two tokens came to changing places.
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
    /// Whether this arithmetic has a random part: a busy server, noise, or a coin toss for ties. Only then do the
    /// fields `server_seed` and `run`, from which that randomness is seeded, have any effect.
    pub fn has_chance(&self) -> bool {
        self.busy || self.noise > 0.0 || self.tie_break == TieBreak::Coin
    }

    /// Returns a copy in which the two fields that seed any randomness, `server_seed` and `run`, are 0 if this
    /// arithmetic has no random part. Two arithmetics that give the same results then compare equal, even if they
    /// differed in those fields.
    pub fn effective(self) -> Self {
        if self.has_chance() { self } else { Self { server_seed: 0, run: 0, ..self } }
    }

    pub fn is_default(&self) -> bool {
        self.effective() == Self::default()
    }

    /// Returns a copy without any randomness. It keeps the precision and the split, and drops the busy server, the
    /// noise and the coin toss for ties.
    pub fn steady(self) -> Self {
        Self { precision: self.precision, split: self.split, ..Self::default() }
    }

    /// Returns one arithmetic for each split that the busy server can pick, all with the given precision.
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
