//! The user's side of a request.

use serde::{Deserialize, Serialize};

use super::{Sampling, check_tie_gap};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    #[serde(flatten)]
    pub sampling: Sampling,
    pub seed: u64,
    pub tie_gap: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { sampling: Sampling::default(), seed: 0, tie_gap: 0.1 }
    }
}

impl Settings {
    /// For settings read from a file.
    pub fn check(&self) -> Result<(), String> {
        self.sampling.check()?;
        check_tie_gap(self.tie_gap).map(drop)
    }
}
