//! The sliders and their notches.

use crate::exploration::Setup;
use crate::sampling::{Settings, Stage, check_tie_gap};
use crate::scorer::check_noise;
use crate::text::format;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slider {
    Stage(Stage),
    TieGap,
    Noise,
}

impl Slider {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stage(stage) => stage.name(),
            Self::TieGap => "near-tie under",
            Self::Noise => "simulated noise",
        }
    }

    /// Those that lower and raise it.
    pub fn keys(self) -> [char; 2] {
        match self {
            Self::Stage(stage) => {
                let letter = stage.definition().letter;
                [letter.to_ascii_lowercase(), letter.to_ascii_uppercase()]
            }
            Self::TieGap => ['[', ']'],
            Self::Noise => ['w', 'W'],
        }
    }

    /// Top-k's "off" is infinity here: it lies past the largest k.
    fn notches(self) -> Vec<f64> {
        match self {
            Self::Stage(stage) => (stage.definition().notches)(),
            Self::TieGap => vec![0.0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0],
            Self::Noise => vec![0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5],
        }
    }

    fn get(self, setup: &Setup) -> f64 {
        match self {
            Self::Stage(stage) if !setup.settings.sampling.is_on(stage) && self.notches().contains(&f64::INFINITY) => {
                f64::INFINITY
            }
            Self::Stage(stage) => setup.settings.sampling.get(stage),
            Self::TieGap => setup.settings.tie_gap,
            Self::Noise => setup.arithmetic.noise,
        }
    }

    fn set(self, setup: &mut Setup, value: f64) {
        match self {
            Self::Stage(stage) => {
                setup.settings.sampling.set(stage, if value.is_finite() { value } else { stage.definition().off })
            }
            Self::TieGap => setup.settings.tie_gap = value,
            Self::Noise => setup.arithmetic.noise = value,
        }
    }

    pub fn shown(self, setup: &Setup) -> String {
        match self {
            Self::Stage(stage) => setup.settings.sampling.shown(stage),
            _ => format::setting(self.get(setup)),
        }
    }

    pub fn is_at_default(self, setup: &Setup) -> bool {
        match self {
            Self::Stage(stage) => !setup.settings.sampling.is_on(stage),
            Self::TieGap => setup.settings.tie_gap == Settings::default().tie_gap,
            Self::Noise => setup.arithmetic.noise == 0.0,
        }
    }

    /// To the next notch.
    pub fn nudge(self, setup: &mut Setup, up: bool) {
        let now = self.get(setup);
        let mut notches = self.notches().into_iter();
        let next = if up { notches.find(|&notch| notch > now) } else { notches.rfind(|&notch| notch < now) };
        self.set(setup, next.unwrap_or(now));
    }

    /// Where the knob is, from 0 to 1.
    pub fn position(self, setup: &Setup) -> f64 {
        let notches = self.notches();
        let below = notches.iter().filter(|&&notch| notch < self.get(setup)).count();
        (below as f64 / (notches.len() - 1) as f64).min(1.0)
    }

    pub fn drag_to(self, setup: &mut Setup, position: f64) {
        let notches = self.notches();
        self.set(setup, notches[(position.clamp(0.0, 1.0) * (notches.len() - 1) as f64).round() as usize]);
    }

    pub fn type_in(self, setup: &mut Setup, text: &str) -> Result<(), String> {
        let number = text.trim().parse().unwrap_or(f64::NAN);
        let value = match self {
            Self::Stage(stage) if stage != Stage::Temperature && text.trim() == "off" => stage.definition().off,
            Self::Stage(stage) => stage.check(number)?,
            Self::TieGap => check_tie_gap(number)?,
            Self::Noise => check_noise(number)?,
        };
        self.set(setup, value);
        Ok(())
    }
}
