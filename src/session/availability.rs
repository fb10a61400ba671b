//! Decides when each action is available. The key handling, the footer, the help and the menu all use this one check.

use crate::analysis::beam::BeamSearch;
use crate::analysis::diff;
use crate::analysis::given::Given;
use crate::analysis::influence::NEEDS_EVERY_SCORE;
use crate::exploration::ScreenId;
use crate::scorer::ScorerId;
use crate::session::action::Action;
use crate::session::slider::Slider;
use crate::session::workspace::state::Workspace;
use crate::session::workspace::watching;

impl Action {
    /// Checks that this action is available on `screen` in the current state. The error is a sentence that tells the
    /// user why it isn't.
    pub fn check(self, screen: ScreenId, workspace: &Workspace) -> Result<(), &'static str> {
        use Action::*;
        let capabilities = workspace.capabilities();
        let (is_available, why) = match self {
            Draw | Take | Play | NextTie | Deal | Pin | Steps
                if screen == ScreenId::Explore && watching::filled_blank(workspace).is_some() =>
            {
                (false, watching::HAS_BLANK)
            }
            FillBlank => return crate::analysis::watch::Watch::check(capabilities),
            Draw | Take | Back | ToPrompt | ToEnd | Play | NextTie | PreviousTie | Colour => (
                screen.shows_cursor(),
                "That key moves along the text, which this view doesn't show. 1 goes to Explore.",
            ),
            Lessons => (
                capabilities.scores_every_token,
                "Lessons need a local model, not a server. “model” in the : menu chooses one.",
            ),
            OpenRoom => (
                ScorerId::of(workspace.model()).capabilities().scores_every_token,
                "A room needs a local model: a server may charge for every student's request, and shows too few scores.",
            ),
            CloseRoom | Invite | AskRoom => {
                (workspace.audience().is_some(), "No room is open. “open the room” in the : menu opens one.")
            }
            Votes => (
                workspace.audience().is_some_and(|audience| audience.ballot.is_some()),
                "A room votes on a lesson's questions, and there is no vote now.",
            ),
            LetAllThrough => (screen == ScreenId::Room, "That is for the room's guesses, which 6 shows."),
            Influence => (capabilities.scores_every_token, NEEDS_EVERY_SCORE),
            Beams => return BeamSearch::check(capabilities),
            Yours => return Given::check(capabilities),
            Explain => (capabilities.reads_text, "Typed-in scores read no text, so they have no reply to explain."),
            Diff | DiffText => return diff::check_scorer(capabilities),
            Layers | Show(ScreenId::Layers) => return capabilities.hidden_layers.map_or(Ok(()), Err),
            Tokens => (capabilities.shows_tokenizer, "A server splits the text and applies its template out of sight."),
            NextMessage => {
                (workspace.document.chat().is_some(), "This prompt isn't a chat. “chat” in the : menu makes it one.")
            }
            NextPrecision | NextSplit | NewServerSeed | Busy | Coin | Nudge(Slider::Noise, _) => {
                (capabilities.takes_arithmetic, "A server has its own arithmetic and its own load.")
            }
            _ => return Ok(()),
        };
        if is_available { Ok(()) } else { Err(why) }
    }
}
