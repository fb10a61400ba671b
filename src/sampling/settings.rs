//! The settings with which the user controls how tokens are chosen: the stages' values and order, the seed and the
//! near-tie threshold.

use std::fmt;
use std::sync::Arc;

use strum::VariantArray;

use super::order::Order;
use super::schema::Schema;
use super::stages::Stage;
use super::stages::bias::Bias;
use crate::limits;
use crate::text::format::{self, count};
use crate::text::one_line;

/// The sampling settings: a value for each stage, the order of the stages, and the strings that end a reply.
#[derive(Clone, Debug, PartialEq)]
pub struct Sampling {
    values: [f64; Stage::COUNT],
    /// The user's biases and bans. They are sorted by token text, so that equal settings compare equal.
    biases: Arc<Vec<Bias>>,
    pub schema: Option<Arc<Schema>>,
    /// The number of most recent tokens that the penalties look at. With `None`, DRY uses its own default, and the
    /// other penalties have no limit.
    pub window: Option<usize>,
    pub order: Order,
    /// The stop strings. A run ends as soon as its reply contains one of them.
    pub stop: Arc<[String]>,
    /// The JSON names of the settings that the user has set explicitly. If this list is present, a server uses its own
    /// defaults for all other settings. With `None`, a server is sent a value for every setting that it accepts.
    pub given: Option<Arc<[String]>>,
}

impl Default for Sampling {
    fn default() -> Self {
        let values = std::array::from_fn(|index| Stage::VARIANTS[index].definition().off);
        Self {
            values,
            biases: Arc::default(),
            schema: None,
            window: None,
            order: Order::default(),
            stop: Arc::default(),
            given: None,
        }
    }
}

impl Sampling {
    pub fn greedy() -> Self {
        Self::default().with(Stage::Temperature, 0.0)
    }

    /// Returns the greedy version of these settings. It has a temperature of 0, and keeps the schema, the bias and the
    /// penalties that come before the temperature, because those decide which token is best.
    pub fn to_greedy(&self) -> Self {
        let mut greedy = Self { stop: self.stop.clone(), given: self.given.clone(), ..Self::greedy() };
        let before = self.order.stages().into_iter().take_while(|&stage| stage != Stage::Temperature);
        for stage in before.filter(|&stage| stage.adjusts() && self.is_on(stage)) {
            greedy = Self { window: self.window, order: self.order, ..greedy };
            greedy.copy(stage, self);
        }
        greedy
    }

    /// Returns `true` if the user has explicitly set the setting with this JSON name, according to the list `given`.
    /// That list exists only when a server uses its own defaults for the other settings, and without it the result is
    /// `false`.
    pub fn is_given(&self, field: &str) -> bool {
        self.given.as_ref().is_some_and(|given| given.iter().any(|name| name == field))
    }

    /// Returns `true` if the user has left the setting with this JSON name to a server's own default. Whatever this
    /// returns, the value of a stage that is switched on is sent to the server.
    pub fn leaves_to_server(&self, field: &str) -> bool {
        self.given.is_some() && !self.is_given(field)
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

    /// Copies the setting of one stage from `other`.
    pub fn copy(&mut self, stage: Stage, other: &Self) {
        match stage {
            Stage::Bias => self.biases = other.biases.clone(),
            Stage::Schema => self.schema = other.schema.clone(),
            _ => self.set(stage, other.get(stage)),
        }
    }

    pub fn turn_off(&mut self, stage: Stage) {
        self.copy(stage, &Self::default());
    }

    pub fn biases(&self) -> &[Bias] {
        &self.biases
    }

    /// Adds a bias, replacing any existing bias for the same token text, and returns its index in the list of biases.
    /// It fails if the list is full.
    pub fn set_bias(&mut self, bias: Bias) -> Result<usize, String> {
        let biases = Arc::make_mut(&mut self.biases);
        let place = biases.binary_search_by(|other| other.text.cmp(&bias.text));
        match place {
            Ok(index) => biases[index] = bias,
            Err(index) if biases.len() < limits::BIASES => biases.insert(index, bias),
            Err(_) => return Err(format!("at most {} tokens can have a bias or a ban", count(limits::BIASES))),
        }
        Ok(place.unwrap_or_else(|index| index))
    }

    pub fn set_bias_amount(&mut self, index: usize, amount: f64) {
        if let Some(bias) = Arc::make_mut(&mut self.biases).get_mut(index) {
            bias.amount = amount;
        }
    }

    pub fn remove_bias(&mut self, text: &str) {
        Arc::make_mut(&mut self.biases).retain(|bias| bias.text != text);
    }

    /// Returns the byte offset of the earliest stop string in `reply`, or `None` if `reply` contains no stop string.
    pub fn find_stop(&self, reply: &str) -> Option<usize> {
        self.stop.iter().filter_map(|stop| reply.find(stop)).min()
    }

    pub fn temperature(&self) -> f64 {
        self.get(Stage::Temperature)
    }

    pub fn is_greedy(&self) -> bool {
        self.temperature() == 0.0
    }

    /// Returns `true` if these settings always take the top token. That needs a temperature of 0, no earlier stage that
    /// may cut the top token, and no penalty after the temperature or a filter.
    pub fn takes_the_best(&self) -> bool {
        let mut before = self.active().take_while(|&stage| stage != Stage::Temperature);
        self.is_greedy() && self.adjusts_first() && !before.any(|stage| stage.definition().may_cut_best)
    }

    /// Returns `true` if every penalty that is switched on comes before the temperature and before every filter that is
    /// switched on.
    pub fn adjusts_first(&self) -> bool {
        let acting = self.order.stages().into_iter().filter(|&stage| stage == Stage::Temperature || self.is_on(stage));
        !acting.skip_while(|stage| stage.adjusts()).any(Stage::adjusts)
    }

    pub fn is_on(&self, stage: Stage) -> bool {
        match stage {
            Stage::Bias => !self.biases.is_empty(),
            Stage::Schema => self.schema.is_some(),
            _ => self.get(stage) != stage.definition().off,
        }
    }

    /// Iterates over the stages that are switched on, in the order in which they are applied.
    pub fn active(&self) -> impl Iterator<Item = Stage> {
        self.order.stages().into_iter().filter(|&stage| self.is_on(stage))
    }

    /// Returns `true` if a penalty or a bias is switched on. A server reports its scores from before those stages, so
    /// the gaps that really decided its tokens are then unknown.
    pub fn has_penalty_or_bias(&self) -> bool {
        self.active().any(|stage| stage.adjusts() && stage != Stage::Schema)
    }

    /// Whether a penalty, a bias or a schema is on.
    pub fn adjusts(&self) -> bool {
        self.active().any(Stage::adjusts)
    }

    /// Formats the value of `stage` for display, such as `0.80`, `40` or `off`.
    pub fn shown(&self, stage: Stage) -> String {
        if stage != Stage::Temperature && !self.is_on(stage) {
            "off".into()
        } else if stage == Stage::Schema {
            "on".into()
        } else if stage.definition().is_whole {
            (self.get(stage) as u64).to_string()
        } else {
            format::setting(self.get(stage))
        }
    }

    /// Formats the name and the value of `stage` for display, such as `T 0.80`, `top-k off` or `ban ␣cat`.
    pub fn describe(&self, stage: Stage) -> String {
        match (stage, self.biases()) {
            (Stage::Temperature, _) => format!("T {}", self.shown(stage)),
            (Stage::Schema, _) => if self.is_on(stage) { "schema" } else { "no schema" }.into(),
            (Stage::Bias, []) => "no bias".into(),
            (Stage::Bias, [_, _, _, _, ..]) => format!("bias on {} tokens", count(self.biases.len())),
            (Stage::Bias, biases) => biases.iter().map(Bias::to_string).collect::<Vec<_>>().join(", "),
            _ => format!("{} {}", stage.label(), self.shown(stage)),
        }
    }
}

/// Writes the temperature and every other stage that is switched on, such as `T 0.80, top-k 40`. After those come any
/// limit on how many recent tokens the penalties look at, and any strings that end the reply.
impl fmt::Display for Sampling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = Stage::all().filter(|&stage| stage == Stage::Temperature || self.is_on(stage));
        let window = self.window.map(|window| format!("window {window}"));
        let stops = self.stop.iter().map(|stop| format!("stop at “{}”", one_line(stop)));
        f.write_str(&shown.map(|stage| self.describe(stage)).chain(window).chain(stops).collect::<Vec<_>>().join(", "))
    }
}

pub fn check_stop(texts: Vec<String>) -> Result<Arc<[String]>, String> {
    let fits = texts.len() <= limits::STOP_TEXTS && texts.iter().all(|text| !text.is_empty());
    fits.then(|| texts.into())
        .ok_or_else(|| format!("stop takes up to {} texts, none of them empty", limits::STOP_TEXTS))
}

pub fn check_window(tokens: f64) -> Result<f64, String> {
    let fits = tokens.fract() == 0.0 && (1.0..=limits::WINDOW as f64).contains(&tokens);
    let message = || format!("penalty-window takes a whole number from 1 to {}, such as 64", count(limits::WINDOW));
    fits.then_some(tokens).ok_or_else(message)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub sampling: Sampling,
    pub seed: u64,
    pub tie_gap: f64,
}

impl Settings {
    pub fn of(sampling: Sampling) -> Self {
        Self { sampling, ..Self::default() }
    }

    pub fn with(&self, sampling: Sampling) -> Self {
        Self { sampling, seed: self.seed, tie_gap: self.tie_gap }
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
