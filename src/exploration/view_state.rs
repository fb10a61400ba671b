//! The view that was open, and the experiments set up in the others.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::RoomGuesses;
use super::replies::Replies;
use crate::analysis::answer::AnswerRule;
use crate::analysis::audit::Record;
use crate::analysis::diff::DiffRecord;
use crate::analysis::explain::ExplainRecord;
use crate::analysis::given::Given;
use crate::analysis::sweep::Swept;
use crate::analysis::watch::{Blank, Words};
use crate::limits;
use crate::sampling::Settings;
use crate::scorer::{Arithmetic, Input};
use crate::text::fields;
use crate::token::Chat;

/// The Lab is three screens, and Layers, Explain and Diff are reached from the menu.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum ScreenId {
    #[default]
    Explore,
    Layers,
    Tree,
    Compare,
    #[serde(alias = "lab")]
    #[value(alias = "lab")]
    Precision,
    Noise,
    Repeat,
    Audit,
    Explain,
    Diff,
    Room,
}

impl ScreenId {
    pub const LAB: [Self; 3] = [Self::Precision, Self::Noise, Self::Repeat];

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether the screen shows the text with its cursor. If not, the cursor can't be moved there.
    pub fn shows_cursor(self) -> bool {
        !matches!(self, Self::Compare | Self::Repeat | Self::Audit | Self::Explain | Self::Diff | Self::Room)
    }

    pub fn is_lab(self) -> bool {
        Self::LAB.contains(&self)
    }
}

/// The size of a Compare or Repeat experiment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    #[serde(deserialize_with = "fields::up_to::<{ limits::SCREEN_RUNS }, _>")]
    pub runs: usize,
    #[serde(rename = "n", deserialize_with = "fields::up_to::<{ limits::SCREEN_TOKENS }, _>")]
    pub length: usize,
}

impl Experiment {
    /// As near to this size as the interface goes.
    pub fn new(runs: usize, length: usize) -> Self {
        Self { runs: runs.clamp(1, limits::SCREEN_RUNS), length: length.clamp(1, limits::SCREEN_TOKENS) }
    }
}

/// What Compare has beside its greedy and sampled runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RaceOptions {
    /// Whether its samples get a top-k of their own, while the user has set no filter.
    pub cuts_tail: bool,
    #[serde(
        deserialize_with = "fields::up_to_or_none::<{ limits::BEAMS }, _>",
        skip_serializing_if = "Option::is_none"
    )]
    pub beams: Option<usize>,
    #[serde(deserialize_with = "yours", skip_serializing_if = "Option::is_none")]
    pub yours: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep: Option<SweepPlan>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SweepPlan {
    pub of: Swept,
    /// At each value.
    #[serde(deserialize_with = "fields::up_to::<{ limits::SCREEN_RUNS }, _>")]
    pub runs: usize,
}

fn yours<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Given::check_text(&String::deserialize(from)?).map(Some).map_err(D::Error::custom)
}

/// What can be opened from the menu, over a view.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SavedPanel {
    /// In place of the sliders.
    Pipeline,
    /// Files up to version 3 have this for the Layers screen.
    Layers,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ViewState {
    pub view: ScreenId,
    pub compare: Experiment,
    pub ladder: bool,
    #[serde(default)]
    pub race: RaceOptions,
    pub repeat: Experiment,
    pub lab: Arithmetic,
    /// Whether the details were off, as they then are in a picture of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub plain: bool,
    /// Whether the chart showed the steps from score to chance.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub steps: bool,
    #[serde(default, skip_serializing_if = "Words::is_empty")]
    pub watch: Words,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub each: Option<Blank>,
    /// How the map reads an answer out of each branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<AnswerRule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub panel: Option<SavedPanel>,
    /// The stages that have been switched off, with the values that they come back at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub switched_off: Option<Settings>,
    /// Of the user's own prompts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<Record>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explain: Option<ExplainRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<DiffRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub room: Option<RoomGuesses>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draft: Option<Draft>,
    #[serde(default, skip_serializing_if = "Replies::is_empty")]
    pub replies: Replies,
}

/// A prompt that was being written in the editor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Draft {
    Text(String),
    Chat(Chat),
}

impl From<Draft> for Input {
    fn from(draft: Draft) -> Self {
        match draft {
            Draft::Text(text) => Self::Text(text),
            Draft::Chat(chat) => Self::Chat(chat),
        }
    }
}

impl Default for ViewState {
    fn default() -> Self {
        Self {
            view: ScreenId::Explore,
            compare: Experiment::new(2, 32),
            ladder: false,
            race: RaceOptions { cuts_tail: true, ..RaceOptions::default() },
            repeat: Experiment::new(20, 64),
            lab: Arithmetic::default(),
            plain: false,
            steps: false,
            watch: Words::default(),
            each: None,
            answers: None,
            panel: None,
            switched_off: None,
            audit: None,
            explain: None,
            diff: None,
            room: None,
            draft: None,
            replies: Replies::default(),
        }
    }
}
