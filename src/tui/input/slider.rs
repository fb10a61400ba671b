//! The sliders and their notches.

use crate::exploration::Setup;
use crate::sampling::stages::SliderAccess;
use crate::sampling::{Bias, Settings, Stage, check_tie_gap, check_window};
use crate::scorer::check_noise;
use crate::text::format;

/// These lower and raise whichever slider has the focus.
pub const FOCUS_KEYS: [char; 2] = ['(', ')'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slider {
    /// For `Stage::Bias`, it stands for all biases while they are switched off, and doesn't move.
    Stage(Stage),
    /// By its index among the biases.
    Bias(usize),
    Window,
    TieGap,
    Noise,
}

impl Slider {
    pub fn name(self, setup: &Setup) -> String {
        match self {
            Self::Stage(stage) => stage.label().into(),
            Self::Bias(_) => {
                format!("bias {}", setup.mask.apply(&self.bias(setup).map(Bias::label).unwrap_or_default()))
            }
            Self::Window => "window".into(),
            Self::TieGap => "near-tie under".into(),
            Self::Noise => "simulated noise".into(),
        }
    }

    pub fn stage(self) -> Option<Stage> {
        match self {
            Self::Stage(stage) => Some(stage),
            Self::Bias(_) => Some(Stage::Bias),
            Self::Window | Self::TieGap | Self::Noise => None,
        }
    }

    pub fn bias(self, setup: &Setup) -> Option<&Bias> {
        let Self::Bias(index) = self else { return None };
        setup.settings.sampling.biases().get(index)
    }

    /// Those that lower and raise it, if it has its own.
    pub fn keys(self) -> Option<[char; 2]> {
        match self {
            Self::Stage(stage) if let SliderAccess::Key(letter) = stage.definition().access => {
                Some([letter.to_ascii_lowercase(), letter.to_ascii_uppercase()])
            }
            Self::Stage(_) | Self::Bias(_) | Self::Window => None,
            Self::TieGap => Some(['[', ']']),
            Self::Noise => Some(['w', 'W']),
        }
    }

    /// Infinity is an "off" that lies past the largest value, as for top-k.
    fn notches(self) -> Vec<f64> {
        match self {
            Self::Stage(stage) => (stage.definition().notches)(),
            Self::Bias(_) => Self::Stage(Stage::Bias).notches(),
            Self::Window => vec![2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0, 1024.0, f64::INFINITY],
            Self::TieGap => vec![0.0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0],
            Self::Noise => vec![0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5],
        }
    }

    fn get(self, setup: &Setup) -> f64 {
        let sampling = &setup.settings.sampling;
        match self {
            Self::Stage(stage) if !sampling.is_on(stage) && self.notches().contains(&f64::INFINITY) => f64::INFINITY,
            Self::Stage(stage) => sampling.get(stage),
            Self::Bias(_) => self.bias(setup).map_or(0.0, |bias| bias.amount),
            Self::Window => sampling.window.map_or(f64::INFINITY, |tokens| tokens as f64),
            Self::TieGap => setup.settings.tie_gap,
            Self::Noise => setup.arithmetic.noise,
        }
    }

    fn set(self, setup: &mut Setup, value: f64) {
        let sampling = &mut setup.settings.sampling;
        match self {
            Self::Stage(Stage::Bias) => {}
            Self::Stage(stage) => sampling.set(stage, if value.is_finite() { value } else { stage.definition().off }),
            Self::Bias(index) => sampling.set_bias_amount(index, value),
            Self::Window => sampling.window = value.is_finite().then_some(value as usize),
            Self::TieGap => setup.settings.tie_gap = value,
            Self::Noise => setup.arithmetic.noise = value,
        }
    }

    pub fn shown(self, setup: &Setup) -> String {
        match self {
            Self::Stage(stage) => setup.settings.sampling.shown(stage),
            Self::Bias(_) => self.bias(setup).map(Bias::shown).unwrap_or_default(),
            Self::Window => setup.settings.sampling.window.map_or("off".into(), |tokens| tokens.to_string()),
            Self::TieGap | Self::Noise => format::setting(self.get(setup)),
        }
    }

    pub fn is_at_default(self, setup: &Setup) -> bool {
        match self {
            Self::Stage(stage) => !setup.settings.sampling.is_on(stage),
            Self::Bias(_) => false,
            Self::Window => setup.settings.sampling.window.is_none(),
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
            Self::Bias(_) => Bias::parse_amount(text)?,
            Self::Window if text.trim() == "off" => f64::INFINITY,
            Self::Window => check_window(number)?,
            Self::TieGap => check_tie_gap(number)?,
            Self::Noise => check_noise(number)?,
        };
        self.set(setup, value);
        Ok(())
    }
}
