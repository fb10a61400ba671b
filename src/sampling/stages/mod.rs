//! The list of all sampling stages. The command-line flags, the sliders, the JSON fields and the saved settings are all
//! generated from this list.

pub(super) mod bias;
mod definition;
pub mod dry;
mod frequency;
mod min_p;
mod presence;
mod repetition;
mod schema;
mod temperature;
mod top_k;
mod top_n_sigma;
mod top_p;
mod typical;
pub mod xtc;

use strum::VariantArray;

pub use self::definition::{Definition, SliderAccess, StageKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Temperature,
    TopK,
    TopP,
    MinP,
    Repetition,
    Presence,
    Frequency,
    Dry,
    Typical,
    TopNSigma,
    Xtc,
    Bias,
    Schema,
}

impl Stage {
    pub const COUNT: usize = Self::VARIANTS.len();
    /// The four basic stages. Each has its own keyboard shortcut. A saved file must have a value for all four, and a
    /// list that sets the order of the stages must name all four.
    pub const BASIC: [Self; 4] = [Self::Temperature, Self::TopK, Self::TopP, Self::MinP];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    /// Iterates over the stages whose setting is a single number. That is every stage except the bias, whose setting is
    /// a list, and the schema.
    pub fn numeric() -> impl Iterator<Item = Self> {
        Self::all().filter(|&stage| stage != Self::Bias && stage != Self::Schema)
    }

    pub fn definition(self) -> &'static Definition {
        match self {
            Self::Temperature => &temperature::DEFINITION,
            Self::TopK => &top_k::DEFINITION,
            Self::TopP => &top_p::DEFINITION,
            Self::MinP => &min_p::DEFINITION,
            Self::Repetition => &repetition::DEFINITION,
            Self::Presence => &presence::DEFINITION,
            Self::Frequency => &frequency::DEFINITION,
            Self::Dry => &dry::DEFINITION,
            Self::Typical => &typical::DEFINITION,
            Self::TopNSigma => &top_n_sigma::DEFINITION,
            Self::Xtc => &xtc::DEFINITION,
            Self::Bias => &bias::DEFINITION,
            Self::Schema => &schema::DEFINITION,
        }
    }

    pub fn name(self) -> &'static str {
        self.definition().name
    }

    pub fn label(self) -> &'static str {
        self.definition().label
    }

    /// Returns the name to report as the reason when this stage has cut a token. It is the stage's name, except that
    /// the bias stage is reported as "ban".
    pub fn cut_name(self) -> &'static str {
        if self == Self::Bias { "ban" } else { self.name() }
    }

    pub fn is_basic(self) -> bool {
        Self::BASIC.contains(&self)
    }

    pub fn adjusts(self) -> bool {
        self.definition().kind == StageKind::Adjusts
    }

    /// Parses a value for this stage. If the value is invalid, the error says which values the stage accepts.
    pub fn parse(self, text: &str) -> Result<f64, String> {
        self.check(text.trim().parse().unwrap_or(f64::NAN))
    }

    pub fn check(self, value: f64) -> Result<f64, String> {
        let Definition { name, accepts, range, is_whole, off, .. } = self.definition();
        if !range.contains(&value) || (*is_whole && value.fract() != 0.0) {
            return Err(format!("{name} takes {accepts}"));
        }
        // A negative top-n-sigma means off, because llama.cpp's settings write -1 for that. Adding zero turns -0 into
        // 0.
        Ok(if self == Self::TopNSigma && value < 0.0 { *off } else { value + 0.0 })
    }
}
