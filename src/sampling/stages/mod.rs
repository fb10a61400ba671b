//! The list of stages. Flags, sliders, JSON and saved settings are all made from it.

mod definition;
mod min_p;
mod temperature;
mod top_k;
mod top_p;

use serde::Serialize;
use strum::VariantArray;

pub use self::definition::Definition;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Temperature,
    TopK,
    TopP,
    MinP,
}

impl Stage {
    pub const COUNT: usize = Self::VARIANTS.len();

    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn definition(self) -> &'static Definition {
        match self {
            Self::Temperature => &temperature::DEFINITION,
            Self::TopK => &top_k::DEFINITION,
            Self::TopP => &top_p::DEFINITION,
            Self::MinP => &min_p::DEFINITION,
        }
    }

    pub fn name(self) -> &'static str {
        self.definition().name
    }

    /// Reads a value for this stage, or says what it accepts.
    pub fn parse(self, text: &str) -> Result<f64, String> {
        self.check(text.trim().parse().unwrap_or(f64::NAN))
    }

    pub fn check(self, value: f64) -> Result<f64, String> {
        let Definition { name, accepts, range, is_whole, .. } = self.definition();
        if range.contains(&value) && (!is_whole || value.fract() == 0.0) {
            // Adding zero turns -0 into 0.
            Ok(value + 0.0)
        } else {
            Err(format!("{name} takes {accepts}"))
        }
    }
}
