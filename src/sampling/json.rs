//! Reads and writes the settings as one JSON object, in which each field is named after the setting's command-line
//! flag.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Bias, Schema, Settings, Stage, check_stop, check_tie_gap, check_window};
use crate::text::fields::Checked;

impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        for stage in Stage::numeric() {
            let value = self.sampling.get(stage);
            if stage.definition().is_whole {
                fields.serialize_entry(stage.definition().field, &(value as u64))?;
            } else {
                fields.serialize_entry(stage.definition().field, &value)?;
            }
        }
        let (bans, biases): (Vec<&Bias>, Vec<&Bias>) = self.sampling.biases().iter().partition(|bias| bias.is_ban());
        fields.serialize_entry(
            "bias",
            &biases.iter().map(|bias| (&bias.text, bias.amount)).collect::<BTreeMap<_, _>>(),
        )?;
        fields.serialize_entry("ban", &bans.iter().map(|ban| &ban.text).collect::<Vec<_>>())?;
        fields.serialize_entry("penalty_window", &self.sampling.window)?;
        fields.serialize_entry("order", &self.sampling.order)?;
        if !self.sampling.stop.is_empty() {
            fields.serialize_entry("stop", &self.sampling.stop)?;
        }
        if let Some(schema) = &self.sampling.schema {
            fields.serialize_entry("schema", &schema.json)?;
        }
        if let Some(given) = &self.sampling.given {
            fields.serialize_entry("given", given)?;
        }
        fields.serialize_entry("seed", &self.seed)?;
        fields.serialize_entry("tie_gap", &self.tie_gap)?;
        fields.end()
    }
}

/// Reads the settings from JSON, and validates each value as it is read. A missing setting gets its default, because
/// the file may have been saved before that stage existed.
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
            match (field.as_str(), Stage::numeric().find(|stage| stage.definition().field == field)) {
                (_, Some(stage)) => {
                    let value = fields.next_value_seed(Checked(|value| stage.check(value)))?;
                    settings.sampling.set(stage, value);
                }
                ("bias", _) => {
                    for (text, amount) in fields.next_value::<BTreeMap<String, f64>>()? {
                        let amount = Stage::Bias.check(amount).map_err(Error::custom)?;
                        settings.sampling.set_bias(Bias { text, amount }).map_err(Error::custom)?;
                    }
                }
                ("ban", _) => {
                    for text in fields.next_value::<Vec<String>>()? {
                        settings.sampling.set_bias(Bias { text, amount: Bias::BAN }).map_err(Error::custom)?;
                    }
                }
                ("penalty_window", _) => {
                    let window = fields.next_value::<Option<f64>>()?.map(check_window).transpose();
                    settings.sampling.window = window.map_err(Error::custom)?.map(|tokens| tokens as usize);
                }
                ("order", _) => settings.sampling.order = fields.next_value()?,
                ("stop", _) => settings.sampling.stop = check_stop(fields.next_value()?).map_err(Error::custom)?,
                ("schema", _) => {
                    settings.sampling.schema = Some(Schema::new(fields.next_value()?).map_err(Error::custom)?)
                }
                ("given", _) => settings.sampling.given = fields.next_value()?,
                ("seed", _) => settings.seed = fields.next_value()?,
                ("tie_gap", _) => settings.tie_gap = fields.next_value_seed(Checked(check_tie_gap))?,
                _ => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        Ok(settings)
    }
}
