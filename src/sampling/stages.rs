//! The four stages, their order, and the values that they accept.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Temperature,
    TopK,
    TopP,
    MinP,
}

impl Stage {
    pub const ALL: [Self; 4] = [Self::Temperature, Self::TopK, Self::TopP, Self::MinP];

    pub fn name(self) -> &'static str {
        ["temperature", "top-k", "top-p", "min-p"][self as usize]
    }

    /// Reads a value for this stage, or says what it accepts.
    pub fn parse(self, text: &str) -> Result<f64, String> {
        self.check(text.trim().parse().unwrap_or(f64::NAN))
    }

    pub fn check(self, value: f64) -> Result<f64, String> {
        let (fits, form) = match self {
            Self::Temperature => (value.is_finite(), "a number from 0 up, with a point, such as 0.7"),
            Self::TopK => (value.fract() == 0.0, "a whole number from 0 (off) up, such as 40"),
            Self::TopP => (value <= 1.0, "a number from 0 to 1 (off), such as 0.9"),
            Self::MinP => (value <= 1.0, "a number from 0 (off) to 1, such as 0.05"),
        };
        if fits && value >= 0.0 { Ok(value.abs()) } else { Err(format!("{} takes {form}", self.name())) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Order([Stage; 4]);

const NAMED: [(&str, Order); 3] = {
    use Stage::{MinP, Temperature, TopK, TopP};
    [
        ("transformers", Order([Temperature, TopK, TopP, MinP])),
        ("llama.cpp", Order([TopK, TopP, MinP, Temperature])),
        ("vllm", Order([Temperature, MinP, TopK, TopP])),
    ]
};

impl Order {
    pub fn stages(self) -> [Stage; 4] {
        self.0
    }

    /// The engine that uses this order, if one does.
    pub fn name(self) -> Option<&'static str> {
        NAMED.iter().find(|(_, order)| *order == self).map(|(name, _)| *name)
    }

    pub fn next(self) -> Self {
        let index = NAMED.iter().position(|(_, order)| *order == self);
        NAMED[index.map_or(0, |index| (index + 1) % NAMED.len())].1
    }
}

impl FromStr for Order {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase().replace('_', "-");
        if let Some((_, order)) = NAMED.iter().find(|(name, _)| *name == text) {
            return Ok(*order);
        }
        let stage = |name: &str| Stage::ALL.into_iter().find(|stage| stage.name() == name.trim());
        let stages: Option<Vec<Stage>> = text.split(',').map(stage).collect();
        match stages.and_then(|stages| <[Stage; 4]>::try_from(stages).ok()) {
            Some(stages) if Stage::ALL.iter().all(|stage| stages.contains(stage)) => Ok(Self(stages)),
            _ => Err("order takes transformers, llama.cpp, vllm, or temperature,top-k,top-p,min-p in any order".into()),
        }
    }
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.map(Stage::name).join(","))
    }
}

impl TryFrom<String> for Order {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Order> for String {
    fn from(order: Order) -> Self {
        order.to_string()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    pub temperature: f64,
    pub top_k: usize,
    pub top_p: f64,
    pub min_p: f64,
    pub order: Order,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { temperature: 1.0, top_k: 0, top_p: 1.0, min_p: 0.0, order: NAMED[0].1 }
    }
}

impl Sampling {
    pub fn greedy() -> Self {
        Self { temperature: 0.0, ..Self::default() }
    }

    pub fn is_greedy(&self) -> bool {
        self.temperature == 0.0
    }

    pub fn get(&self, stage: Stage) -> f64 {
        [self.temperature, self.top_k as f64, self.top_p, self.min_p][stage as usize]
    }

    pub fn set(&mut self, stage: Stage, value: f64) {
        match stage {
            Stage::Temperature => self.temperature = value,
            Stage::TopK => self.top_k = value as usize,
            Stage::TopP => self.top_p = value,
            Stage::MinP => self.min_p = value,
        }
    }

    /// `0.80`, `40` or `off`.
    pub fn shown(&self, stage: Stage) -> String {
        match stage {
            Stage::Temperature => crate::text::format::setting(self.temperature),
            _ if self.get(stage) == Self::default().get(stage) => "off".into(),
            Stage::TopK => self.top_k.to_string(),
            _ => crate::text::format::setting(self.get(stage)),
        }
    }

    /// For settings read from a file.
    pub fn check(&self) -> Result<(), String> {
        Stage::ALL.into_iter().try_for_each(|stage| stage.check(self.get(stage)).map(drop))
    }
}

/// `T 0.80, top-k 40`: the temperature, and the filters that are on.
impl fmt::Display for Sampling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "T {}", self.shown(Stage::Temperature))?;
        for stage in [Stage::TopK, Stage::TopP, Stage::MinP] {
            if self.get(stage) != Self::default().get(stage) {
                write!(f, ", {} {}", stage.name(), self.shown(stage))?;
            }
        }
        Ok(())
    }
}

pub fn check_tie_gap(gap: f64) -> Result<f64, String> {
    let fits = gap.is_finite() && gap >= 0.0;
    if fits { Ok(gap) } else { Err("tie-gap takes a number from 0 up, such as 0.1".into()) }
}
