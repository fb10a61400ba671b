//! The state of the user interface: which screen is shown, which slider has the focus, and how the text is displayed.

use crate::analysis::answer::AnswerRule;
use crate::exploration::ScreenId;
use crate::sampling::Stage;
use crate::session::slider::Slider;
use crate::view::chart::RowNote;
use crate::view::colouring::Colouring;
use crate::view::map::{PAGE_ROOM, SLIDE_ROOM};
use crate::view::map_layout::MapRoom;

pub struct Desk {
    pub screen: ScreenId,
    /// Whether the screens use their detailed display, with more numbers and sliders. Otherwise they use their simpler,
    /// plain display.
    pub details: bool,
    pub focus: Slider,
    /// Whether the pipeline panel, which lists the stages in the order in which they are applied, is shown in place of
    /// the usual sliders.
    pub shows_pipeline: bool,
    /// The rule by which the map extracts an answer from the reply on each path, or `None` if the map shows no answers.
    /// The rule comes from the `ties` command, or from the audit whose row the user opened.
    pub answers: Option<AnswerRule>,
    pub notice: Option<Notice>,
    pub space: FrontEndSpace,
}

/// The space that the user interface has for displaying views. It is used to compute no more than can be shown.
#[derive(Clone, Copy)]
pub struct FrontEndSpace {
    /// Whether the screen is wide enough to show the curves of chance against temperature beside the chart.
    pub is_wide: bool,
    /// The size at which the map is displayed now. The arrow keys move through the map as it is laid out at this size.
    pub map: MapRoom,
    /// A second size at which the map may be displayed next. Enough of the map's tokens are generated to fill this size
    /// too.
    pub other_map: MapRoom,
}

impl Default for Desk {
    fn default() -> Self {
        Self {
            screen: ScreenId::Explore,
            details: false,
            focus: Slider::Stage(Stage::Temperature),
            shows_pipeline: false,
            answers: None,
            notice: None,
            // Without a terminal, the map is exported as a page or a slide, so use those two sizes by default.
            space: FrontEndSpace { is_wide: false, map: PAGE_ROOM, other_map: SLIDE_ROOM },
        }
    }
}

/// Display options, which change only how the text and the chart are rendered.
#[derive(Clone, Default)]
pub struct Look {
    pub colouring: Colouring,
    pub big_text: bool,
    /// Whether the text is displayed with visible boundaries between its tokens, including the tokens that a chat
    /// template adds.
    pub shows_tokens: bool,
    /// Whether a marker shows where the next draw would fall on the strip that lays the chart's bars end to end. This
    /// is switched on after a batch of draws, for example.
    pub shows_next_draw: bool,
    /// Whether the seed is shown even in the plain display. This becomes true once the user has made a draw or changed
    /// the seed.
    pub shows_seed: bool,
    /// Whether the Precision panel shows how rounding changes the experts that a mixture-of-experts model picks, in
    /// place of its usual comparison. Recorded results are shown if the current model has no experts.
    pub shows_routers: bool,
    /// Whether a lesson has hidden the chart, so that only the text is shown. A lesson can also set `row_note`, which
    /// adds a value beside each bar, and `watched`, which names a token for the learner to watch.
    pub hides_chart: bool,
    pub row_note: Option<RowNote>,
    pub watched: Option<String>,
}

/// A message to the user, which is shown until the next key.
#[derive(Clone, Debug)]
pub struct Notice {
    pub text: String,
    pub is_error: bool,
}
