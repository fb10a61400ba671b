//! Defines `Exhibit`: a finished view together with its prompt and its explanatory notes, ready to be put on a slide or
//! a page.

use super::audit::AuditView;
use super::chart_rows::{ChartView, Row, RowKind};
use super::curves::CurvesView;
use super::diff::DiffView;
use super::experts::ExpertsView;
use super::explain::ExplainView;
use super::grid::Block;
use super::layers::LayersView;
use super::map::MapView;
use super::noise::NoiseView;
use super::outputs::OutputsView;
use super::passage::BarPanel;
use super::pins::PinsView;
use super::precisions::PrecisionsView;
use super::race::RaceView;
use super::strip::StripView;
use super::sweep::SweepView;
use super::text::Lead;
use super::watched::WordTable;

/// How much of a view's content is to be shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// The view is limited to as much as fits on one slide, in letters that can be read from the back of a classroom.
    Slide,
    /// The view is shown in full, with every run, branch, token and row.
    Whole,
}

pub enum View {
    /// The view shows only the prompt and reply, without a chart. The string, if there is one, is a sentence to show
    /// where the chart would be.
    Text(Option<&'static str>),
    Chart {
        chart: ChartView,
        /// Whether the selected token's bar is highlighted, for example because a lesson is about that token.
        marks_selection: bool,
        strip: Option<StripView>,
    },
    Words(WordTable),
    Pins(PinsView),
    Curves(CurvesView),
    Layers(LayersView),
    Map(MapView),
    Race(RaceView),
    Sweep(SweepView),
    Outputs(OutputsView),
    Precisions(PrecisionsView),
    Experts(ExpertsView),
    Noise(NoiseView),
    Audit(Box<AuditView>),
    Explain(ExplainView),
    Diff(DiffView),
    Guesses(PinsView),
    Votes(BarPanel),
}

pub struct Exhibit {
    /// The text that is shown above the view, which is usually the prompt that the view is about.
    pub lead: Lead,
    pub view: View,
    /// Notes for the caption, on where the view's numbers come from and what its symbols mean.
    pub notes: Vec<String>,
    /// Further tables and sentences, which an exported document shows after the view.
    pub appendix: Vec<Block>,
}

impl Exhibit {
    pub fn of(lead: Lead, view: View, notes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let notes = notes.into_iter().map(Into::into).filter(|note: &String| !note.is_empty()).collect();
        Self { lead, view, notes, appendix: Vec::new() }
    }
}

impl View {
    /// Returns the greatest chance of any single token or word in the view's bar charts, or 0 if the view has no such
    /// chart.
    pub fn longest_bar(&self) -> f64 {
        let of_token =
            |row: &Row| if matches!(row.kind, RowKind::Token { .. } | RowKind::Watched) { row.chance } else { 0.0 };
        match self {
            Self::Chart { chart, .. } => chart.rows.iter().map(of_token).fold(0.0, f64::max),
            Self::Words(WordTable { axis, .. }) | Self::Pins(PinsView { axis, .. }) => *axis,
            _ => 0.0,
        }
    }

    /// Sets the chance at which a bar fills the available width. It does nothing unless the view is a bar chart of the
    /// chances of tokens or words.
    pub fn set_axis(&mut self, end: f64) {
        if let Self::Chart { chart: ChartView { axis, .. }, .. }
        | Self::Words(WordTable { axis, .. })
        | Self::Pins(PinsView { axis, .. }) = self
        {
            *axis = end;
        }
    }

    /// Says what the view shows and how to read it, for a reader who has never used the program.
    pub fn how_to_read(&self) -> &'static str {
        match self {
            Self::Text(_) => "This is the text as the model has it.",
            Self::Chart { .. } => {
                "These are the tokens (words, or pieces of words) that the model finds likeliest to come next. A longer bar is a greater chance."
            }
            Self::Words(_) => {
                "Each bar is the chance that a word comes next, when the prompt's blank has that row's value."
            }
            Self::Pins(_) => {
                "These charts of the next token share one scale. Each heading says what sets its chart apart."
            }
            Self::Guesses(_) => {
                "A room of people guessed the next word. Their guesses stand beside the model's chances for the same words, on one scale."
            }
            Self::Votes(_) => "Each bar is the share of a room's votes that an answer got.",
            Self::Curves(_) => {
                "Each line follows one token's chance of coming next as the temperature rises from left to right."
            }
            Self::Layers(_) => {
                "The model works on the text in layers. This shows which next token would lead if it stopped after each one."
            }
            Self::Map(_) => {
                "This map follows the text where two tokens nearly tie. Each branch starts with one of them and its chance, and then goes on with the top token."
            }
            Self::Race(_) => {
                "Greedy always takes the top token, and a sampled run draws each token by chance. Under each text, a bar for each token gives the model's own chance for it."
            }
            Self::Sweep(_) => {
                "Texts were sampled at each value of one setting. Repetition is the share of three-token phrases that came before, and surprise grows as the model finds the tokens less likely."
            }
            Self::Outputs(_) => {
                "The same request was sent many times. Each different output is listed with how often it came, and ◆ marks where it parts from one above."
            }
            Self::Precisions(_) => {
                "Each row computes the same scores in another number format. ≠ marks a format whose rounding puts another token first."
            }
            Self::Experts(_) => {
                "This model picks a few of its experts in each layer. The table shows how often rounding makes it pick others, and what that does to its best token."
            }
            Self::Noise(_) => {
                "Simulated noise is added to every score. This shows how often each token then comes first, and how the chance of another reply adds up."
            }
            Self::Audit(_) => {
                "Each prompt was answered, and checked for whether its answer could change from run to run. The worst come first; open one to see its prompt, its reply and its closest race between two tokens."
            }
            Self::Explain(_) => {
                "The reply is scored token by token. The darker a token's ground, the less likely the model found it, and ✗ marks one that these settings could not have written."
            }
            Self::Diff(_) => {
                "Two models read the same text. The darker a token's ground, the more their chances differ at that place, and ≠ marks where their top tokens differ."
            }
        }
    }
}
