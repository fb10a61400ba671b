//! The user's side of a request.

use std::fmt;

use crate::text::fields::Checked;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use strum::VariantArray;

use super::order::Order;
use super::stages::Stage;
use crate::text::format;

/// A value for each stage, and their order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    values: [f64; Stage::COUNT],
    pub order: Order,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { values: std::array::from_fn(|index| Stage::VARIANTS[index].definition().off), order: Order::default() }
    }
}

impl Sampling {
    pub fn greedy() -> Self {
        Self::default().with(Stage::Temperature, 0.0)
    }

    pub fn get(&self, stage: Stage) -> f64 {
        self.values[stage as usize]
    }

    pub fn set(&mut self, stage: Stage, value: f64) {
        self.values[stage as usize] = value;
    }

    pub fn with(mut self, stage: Stage, value: f64) -> Self {
        self.set(stage, value);
        self
    }

    pub fn temperature(&self) -> f64 {
        self.get(Stage::Temperature)
    }

    pub fn is_greedy(&self) -> bool {
        self.temperature() == 0.0
    }

    pub fn is_on(&self, stage: Stage) -> bool {
        self.get(stage) != stage.definition().off
    }

    /// `0.80`, `40` or `off`.
    pub fn shown(&self, stage: Stage) -> String {
        if stage != Stage::Temperature && !self.is_on(stage) {
            "off".into()
        } else if stage.definition().is_whole {
            (self.get(stage) as u64).to_string()
        } else {
            format::setting(self.get(stage))
        }
    }
}

/// `T 0.80, top-k 40`: the temperature, and the other stages that are on.
impl fmt::Display for Sampling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "T {}", self.shown(Stage::Temperature))?;
        for stage in Stage::all().filter(|&stage| stage != Stage::Temperature && self.is_on(stage)) {
            write!(f, ", {} {}", stage.name(), self.shown(stage))?;
        }
        Ok(())
    }
}

/// In JSON, one object with a field for each stage, and `order`, `seed` and `tie_gap`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    pub sampling: Sampling,
    pub seed: u64,
    pub tie_gap: f64,
}

impl Settings {
    pub fn greedy() -> Self {
        Self { sampling: Sampling::greedy(), ..Self::default() }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self { sampling: Sampling::default(), seed: 0, tie_gap: 0.1 }
    }
}

pub fn check_tie_gap(gap: f64) -> Result<f64, String> {
    let fits = gap.is_finite() && gap >= 0.0;
    if fits { Ok(gap) } else { Err("tie-gap takes a number from 0 up, such as 0.1".into()) }
}

impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        for stage in Stage::all() {
            let value = self.sampling.get(stage);
            if stage.definition().is_whole {
                fields.serialize_entry(stage.definition().field, &(value as u64))?;
            } else {
                fields.serialize_entry(stage.definition().field, &value)?;
            }
        }
        fields.serialize_entry("order", &self.sampling.order)?;
        fields.serialize_entry("seed", &self.seed)?;
        fields.serialize_entry("tie_gap", &self.tie_gap)?;
        fields.end()
    }
}

/// Each value is checked as it is read. An absent one has its default, as a file may be older than a stage.
impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(SettingsVisitor)
    }
}

struct SettingsVisitor;

impl<'de> Visitor<'de> for SettingsVisitor {
    type Value = Settings;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object with the settings")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Settings, A::Error> {
        let mut settings = Settings::default();
        while let Some(field) = fields.next_key::<String>()? {
            match (field.as_str(), Stage::all().find(|stage| stage.definition().field == field)) {
                (_, Some(stage)) => {
                    let value = fields.next_value_seed(Checked(|value| stage.check(value)))?;
                    settings.sampling.set(stage, value);
                }
                ("order", _) => settings.sampling.order = fields.next_value()?,
                ("seed", _) => settings.seed = fields.next_value()?,
                ("tie_gap", _) => settings.tie_gap = fields.next_value_seed(Checked(check_tie_gap))?,
                _ => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        Ok(settings)
    }
}
