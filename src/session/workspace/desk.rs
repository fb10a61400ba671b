//! What the user has before them: the screen, the slider in focus, and how the text is drawn.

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
    /// Whether the details are on. Otherwise the screens show their plain view.
    pub details: bool,
    pub focus: Slider,
    /// Whether the pipeline stands in the place of the sliders.
    pub shows_pipeline: bool,
    /// How the map reads an answer out of each path. It comes from `ties`, or from the audit whose row was opened.
    pub answers: Option<AnswerRule>,
    pub notice: Option<Notice>,
    pub space: FrontEndSpace,
}

/// How much the front end can show. The session needs this to know how much is worth computing.
#[derive(Clone, Copy)]
pub struct FrontEndSpace {
    /// Whether the curves fit beside the chart.
    pub is_wide: bool,
    /// The room in which the map is shown now. The arrows move within that map.
    pub map: MapRoom,
    /// Another room that the map may get next, and is grown for too.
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
            // Without a terminal, what is wanted is a page or a slide.
            space: FrontEndSpace { is_wide: false, map: PAGE_ROOM, other_map: SLIDE_ROOM },
        }
    }
}

/// Choices that change only how the text and the chart are drawn.
#[derive(Clone, Default)]
pub struct Look {
    pub colouring: Colouring,
    pub big_text: bool,
    /// Whether each token is set apart from the next, with those of a chat's template.
    pub shows_tokens: bool,
    /// Whether the strip shows where the next draw would fall, as after a deal.
    pub shows_next_draw: bool,
    /// Whether the plain view shows the seed, which it does once chance has had a part.
    pub shows_seed: bool,
    /// Whether the Lab's precisions give way to the experts, recorded if the model has none.
    pub shows_routers: bool,
    /// Whether a lesson shows the text alone. A lesson may also set a note beside each bar, or a token to watch.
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
