//! What a key can ask for.

use super::slider::Slider;
use crate::exploration::ScreenId;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// Up if true.
    Nudge(Slider, bool),
    /// The next slider if true, else the one before.
    Focus(bool),
    TypeValue,
    Greedy,
    Reset,
    NextOrder,
    Select(isize),
    Find,
    Draw,
    Take,
    Back,
    ToPrompt,
    ToEnd,
    Play,
    Reseed,
    Deal,
    Edit,
    Examples,
    NextTie,
    PreviousTie,
    Colour,
    Scale,
    BigText,
    Curves,
    NextPrecision,
    Show(ScreenId),
    Lab,
    Save,
    Export,
    Lessons,
    Details,
    Pin,
    Unpin,
    Mask,
    Influence,
    Closest,
    ReadPrompts,
    Models,
    Chat,
    NextMessage,
    Template,
    Slide,
    Palette,
    Help,
    Quit,
    Open,
    Cancel,
    /// The screen's own, by its place among the keys of that screen.
    OfScreen(usize),
}
