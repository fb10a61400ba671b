//! The sliders with which the user changes settings, and the values at which each slider stops.

use super::way::Way;
use crate::sampling::stages::SliderAccess;
use crate::sampling::{Bias, Settings, Stage, check_tie_gap, check_window};
use crate::scorer::{Arithmetic, check_noise};
use crate::text::format;
use crate::text::mask::Masker;

/// The keys that lower and raise whichever slider has the focus.
pub const FOCUS_KEYS: [char; 2] = ['-', '+'];

/// All the values that the sliders can change.
#[derive(Clone, Debug, PartialEq)]
pub struct Controls {
    pub settings: Settings,
    /// The arithmetic that the Lab's panels (Precision, Noise and Repeat) experiment with. It is separate from the
    /// arithmetic that each of the exploration's prompts is scored with.
    pub lab: Arithmetic,
}

impl Controls {
    /// If these controls differ from `earlier` only in the value of one stage, returns that stage. Otherwise returns
    /// `None`.
    pub fn moved_slider(&self, earlier: &Self) -> Option<Stage> {
        let stage = Stage::numeric()
            .find(|&stage| self.settings.sampling.get(stage) != earlier.settings.sampling.get(stage))?;
        let mut moved = earlier.clone();
        moved.settings.sampling.copy(stage, &self.settings.sampling);
        (moved == *self).then_some(stage)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slider {
    /// The slider for a sampling stage. Two stages get a row among the sliders but have no value to slide: the schema,
    /// and `Stage::Bias`, whose single row stands for all biases while they are switched off.
    Stage(Stage),
    /// The slider for the amount of one token's logit bias, identified by its index in the list of biases.
    Bias(usize),
    Window,
    TieGap,
    Noise,
}

impl Slider {
    pub fn name(self, controls: &Controls, mask: &Masker) -> String {
        match self {
            Self::Stage(stage) => stage.label().into(),
            Self::Bias(_) => {
                format!("bias {}", mask.apply(&self.bias(controls).map(Bias::label).unwrap_or_default()))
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

    pub fn bias(self, controls: &Controls) -> Option<&Bias> {
        let Self::Bias(index) = self else { return None };
        controls.settings.sampling.biases().get(index)
    }

    /// Returns the two keys that lower and raise this slider, or `None` if the slider has no keys of its own.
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

    /// Returns the values at which the slider stops, in ascending order. A final value of infinity means "off", for a
    /// setting such as top-k that is switched off by moving past its largest value.
    fn notches(self) -> Vec<f64> {
        match self {
            Self::Stage(stage) => (stage.definition().notches)(),
            Self::Bias(_) => Self::Stage(Stage::Bias).notches(),
            Self::Window => vec![2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0, 1024.0, f64::INFINITY],
            Self::TieGap => vec![0.0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0],
            Self::Noise => vec![0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5],
        }
    }

    fn get(self, controls: &Controls) -> f64 {
        let sampling = &controls.settings.sampling;
        match self {
            Self::Stage(Stage::Schema) => f64::from(sampling.is_on(Stage::Schema)),
            Self::Stage(stage) if !sampling.is_on(stage) && self.notches().contains(&f64::INFINITY) => f64::INFINITY,
            Self::Stage(stage) => sampling.get(stage),
            Self::Bias(_) => self.bias(controls).map_or(0.0, |bias| bias.amount),
            Self::Window => sampling.window.map_or(f64::INFINITY, |tokens| tokens as f64),
            Self::TieGap => controls.settings.tie_gap,
            Self::Noise => controls.lab.noise,
        }
    }

    fn set(self, controls: &mut Controls, value: f64) {
        let sampling = &mut controls.settings.sampling;
        match self {
            Self::Stage(Stage::Bias | Stage::Schema) => {}
            Self::Stage(stage) => sampling.set(stage, if value.is_finite() { value } else { stage.definition().off }),
            Self::Bias(index) => sampling.set_bias_amount(index, value),
            Self::Window => sampling.window = value.is_finite().then_some(value as usize),
            Self::TieGap => controls.settings.tie_gap = value,
            Self::Noise => controls.lab.noise = value,
        }
    }

    pub fn shown(self, controls: &Controls) -> String {
        match self {
            Self::Stage(stage) => controls.settings.sampling.shown(stage),
            Self::Bias(_) => self.bias(controls).map(Bias::shown).unwrap_or_default(),
            Self::Window => controls.settings.sampling.window.map_or("off".into(), |tokens| tokens.to_string()),
            Self::TieGap | Self::Noise => format::setting(self.get(controls)),
        }
    }

    pub fn is_at_default(self, controls: &Controls) -> bool {
        match self {
            Self::Stage(stage) => !controls.settings.sampling.is_on(stage),
            Self::Bias(_) => false,
            Self::Window => controls.settings.sampling.window.is_none(),
            Self::TieGap => controls.settings.tie_gap == Settings::default().tie_gap,
            Self::Noise => controls.lab.noise == 0.0,
        }
    }

    /// Moves the slider to the next higher or lower of the values at which it stops, depending on `way`.
    pub fn nudge(self, controls: &mut Controls, way: Way) {
        let now = self.get(controls);
        let mut notches = self.notches().into_iter();
        let next = match way {
            Way::Forward => notches.find(|&notch| notch > now),
            Way::Back => notches.rfind(|&notch| notch < now),
        };
        self.set(controls, next.unwrap_or(now));
    }

    /// Returns the position of the slider's knob along its track, from 0 at the lowest value to 1 at the highest.
    pub fn position(self, controls: &Controls) -> f64 {
        let notches = self.notches();
        let below = notches.iter().filter(|&&notch| notch < self.get(controls)).count();
        (below as f64 / (notches.len() - 1) as f64).min(1.0)
    }

    pub fn drag_to(self, controls: &mut Controls, position: f64) {
        let notches = self.notches();
        self.set(controls, notches[(position.clamp(0.0, 1.0) * (notches.len() - 1) as f64).round() as usize]);
    }

    pub fn type_in(self, controls: &mut Controls, text: &str) -> Result<(), String> {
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
        self.set(controls, value);
        Ok(())
    }
}
