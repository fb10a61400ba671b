//! The state of the views as it is saved with an exploration: which view was open, and each view's options and results.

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

/// Names a screen of the interactive program. `Precision`, `Noise` and `Repeat` are the three panels of the Lab view.
/// The user reaches `Layers`, `Explain` and `Diff` from the `:` menu.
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

    /// Returns whether this screen shows the current text with the cursor in it. The user can't move the cursor on a
    /// screen that doesn't show it.
    pub fn shows_cursor(self) -> bool {
        !matches!(self, Self::Compare | Self::Repeat | Self::Audit | Self::Explain | Self::Diff | Self::Room)
    }

    pub fn is_lab(self) -> bool {
        Self::LAB.contains(&self)
    }
}

/// How many runs the Compare or the Repeat screen generates, and how many tokens each run may have.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    #[serde(deserialize_with = "fields::up_to::<{ limits::SCREEN_RUNS }, _>")]
    pub runs: usize,
    #[serde(rename = "n", deserialize_with = "fields::up_to::<{ limits::SCREEN_TOKENS }, _>")]
    pub length: usize,
}

impl Experiment {
    /// Creates an `Experiment` with the number of runs and their length clamped to the ranges that the interactive
    /// program allows.
    pub fn new(runs: usize, length: usize) -> Self {
        Self { runs: runs.clamp(1, limits::SCREEN_RUNS), length: length.clamp(1, limits::SCREEN_TOKENS) }
    }
}

/// The Compare screen's options: what it shows in addition to the greedy run and the sampled runs, and how it filters
/// the sampled runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RaceOptions {
    /// Whether the Compare screen applies a top-k filter of its own to the sampled runs when the user has set no
    /// filter.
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
    /// How many runs the Compare view's sweep samples at each value of the temperature or top-p.
    #[serde(deserialize_with = "fields::up_to::<{ limits::SCREEN_RUNS }, _>")]
    pub runs: usize,
}

fn yours<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Given::check_text(&String::deserialize(from)?).map(Some).map_err(D::Error::custom)
}

/// A panel that the user had opened from the menu, on top of a view, when the exploration was saved.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SavedPanel {
    /// The panel that lists the sampling stages in their order. It is shown in place of the sliders.
    Pipeline,
    /// Means that the Layers screen was open when the exploration was saved. Only files up to format version 3 have
    /// this value, and it is converted to that screen on loading.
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
    /// Whether the plain view was on, which hides the detailed numbers and sliders. A picture exported from the saved
    /// file hides them too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub plain: bool,
    /// Whether the chart showed the intermediate steps by which each token's score becomes its chance.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub steps: bool,
    #[serde(default, skip_serializing_if = "Words::is_empty")]
    pub watch: Words,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub each: Option<Blank>,
    /// The labels and the rule with which the Tree view's map extracts the answer from each branch's reply. It is
    /// `None` if the user has set neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<AnswerRule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub panel: Option<SavedPanel>,
    /// The sampling stages that the user has switched off for now, each with the value that it gets when it is switched
    /// on again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub switched_off: Option<Settings>,
    /// The saved audit of the user's own prompts, if they have run one.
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

/// An unfinished prompt that was open in the editor when the exploration was saved.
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
