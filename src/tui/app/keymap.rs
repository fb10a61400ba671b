//! The key bindings that work on every screen. Each screen adds bindings of its own to these.

use crossterm::event::KeyCode;
use crossterm::event::KeyCode::*;

use crate::analysis::sweep::Swept;
use crate::exploration::ScreenId;
use crate::sampling::Stage;
use crate::sampling::stages::SliderAccess;
use crate::session::Session;
use crate::session::action::Action;
use crate::session::slider::{FOCUS_KEYS, Slider};
use crate::session::way::Way;
use crate::session::workspace::state::Workspace;
use crate::tui::binding::{Binding, bind, nudge};
use crate::tui::screens;

#[rustfmt::skip]
fn shared() -> Vec<Binding> {
    vec![
        bind(nudge(Slider::TieGap), "threshold", "near-tie threshold").named(["lower the near-tie threshold", "raise the near-tie threshold"]),
        bind([(Tab, Action::Focus(Way::Forward)), (BackTab, Action::Focus(Way::Back))], "focus", "focus a slider for ← → - +"),
        bind([(Char(FOCUS_KEYS[0]), Action::NudgeFocused(Way::Back)), (Char(FOCUS_KEYS[1]), Action::NudgeFocused(Way::Forward)), (Char('('), Action::NudgeFocused(Way::Back)), (Char(')'), Action::NudgeFocused(Way::Forward))], "nudge", "lower, raise that slider").named(["lower the focused slider", "raise the focused slider"]),
        bind([(Char('='), Action::TypeValue)], "value", "type that slider's value").named(["type a slider's exact value"]),
        bind([(Char('0'), Action::Greedy)], "greedy", "greedy on and off"),
        bind([(Char('R'), Action::Reset)], "reset", "reset the sliders"),
        bind([(Char('o'), Action::NextOrder)], "order", "next order of the samplers"),
        bind([(Up, Action::Select(-1)), (Down, Action::Select(1))], "select", "select").named(["select the row above", "select the row below"]),
        bind([(PageUp, Action::Select(-10)), (PageDown, Action::Select(10))], "page", "select ten rows up, down").named(["select ten rows up", "select ten rows down"]),
        bind([(Char('/'), Action::Watch)], "watch", "watch a word or a phrase"),
        bind([(Char(' '), Action::Draw)], "draw", "let the sampler draw"),
        bind([(Right, Action::Take)], "take", "take the selected token"),
        bind([(Left, Action::Back), (Backspace, Action::Back)], "back", "step back; the branch stays"),
        bind([(Home, Action::ToPrompt), (End, Action::ToEnd)], "jump", "to the prompt, to the end").named(["jump to the prompt", "jump to the end of the text"]),
        bind([(Char('g'), Action::Play)], "play", "play, pause"),
        bind([(Char('r'), Action::Reseed)], "new seed", "new seed"),
        bind([(Char('d'), Action::Deal)], "deal", "deal 100 draws, count wins"),
        bind([(Char('e'), Action::Edit)], "your own text", "edit the text").named(["edit the prompt, or add to the text"]),
        bind([(Char('E'), Action::Examples)], "examples", "example prompts"),
        bind([(Char('#'), Action::Tokens)], "tokens", "show the tokens").named(["show the tokens, and a chat's template"]),
        bind([(Char('u'), Action::Undo), (Char('U'), Action::Redo)], "undo", "undo, redo").named(["undo", "redo"]),
        bind([(Char('S'), Action::Steps)], "steps", "steps from score to chance"),
        bind([(Char('|'), Action::Pin)], "pin", "pin this chart, or unpin it"),
        bind([(Char('.'), Action::Details)], "details", "details on and off"),
        bind([(Char(':'), Action::Palette)], "more", "find any action by name"),
        bind([(Char('n'), Action::NextTie), (Char('N'), Action::PreviousTie)], "ties", "next, previous near-tie").named(["go to the next near-tie", "go to the previous near-tie"]),
        bind([(Char('c'), Action::Colour)], "colour", "what the text's colour shows"),
        bind([(Char('z'), Action::Scale)], "scale", "refit the axis; log scale").named(["refit the axis, then make it logarithmic"]),
        bind([(Char('f'), Action::BigText), (Char('v'), Action::Curves)], "layout", "big text; temperature curves").named(["big text on and off", "curves against temperature on and off"]),
        bind([(Char('a'), Action::NextPrecision)], "precision", "next precision of numbers"),
        bind([(Char('1'), Action::Show(ScreenId::Explore)), (Char('2'), Action::Show(ScreenId::Tree)), (Char('3'), Action::Show(ScreenId::Compare)), (Char('4'), Action::Lab), (Char('5'), Action::Show(ScreenId::Audit)), (Char('6'), Action::Show(ScreenId::Room))], "views", "views").named(["show Explore", "show the Tree of paths", "show Compare: greedy against sampled", "show the Lab", "show Audit: many prompts", "show the room's guesses"]),
        bind([(Char('s'), Action::Save), (Char('x'), Action::Export)], "save", "save, export (Ctrl-S, -X)").named(["save the exploration", "export a picture or data"]),
        bind([(Char('A'), Action::AskRoom)], "ask the room", "ask the room for a word").named(["ask the room for the next word"]),
        bind([(Char('V'), Action::Votes)], "votes", "show, hide the room's votes"),
        bind([(Char('J'), Action::Invite)], "address", "the room's address, to join"),
        bind([(Char('L'), Action::Lessons)], "lessons", "lessons"),
        bind([(Esc, Action::Cancel)], "stop", "stop what is running"),
        bind([(Char('?'), Action::Help)], "help", "this help").named(["help: list the keys"]),
        bind([(Char('q'), Action::Quit)], "quit", "quit (also Ctrl-C)"),
        bind([(Enter, Action::Open)], "open", "take or open the selection"),
    ]
}

/// The actions that have no key and can be chosen only from the `:` menu, each with its name in that menu.
pub const MENU_ONLY: [(Action, &str); 24] = [
    (Action::Find, "find any token"),
    (Action::FillBlank, "fill a blank in the prompt: a table of prompts against watched words"),
    (Action::StopWatching, "stop watching all words"),
    (Action::TypeSeed, "type a seed"),
    (Action::Models, "choose a model"),
    (Action::Server, "connect to a server"),
    (Action::Chat, "chat: on and off"),
    (Action::NextMessage, "chat: write the next message"),
    (Action::Closest, "margin: go to the greedy text's closest race"),
    (Action::Influence, "influence of the prompt's words: on and off"),
    (Action::Pipeline, "pipeline: move or remove samplers, unban tokens"),
    (Action::Layers, "layers inside the model: on and off"),
    (Action::Explain, "explain a reply: why did it say that?"),
    (Action::Diff, "diff: where two models or precisions part"),
    (Action::Beams, "beam search: a row in Compare"),
    (Action::Sweep(Swept::Temperature), "sweep the temperature: on and off"),
    (Action::Sweep(Swept::TopP), "sweep top-p: on and off"),
    (Action::CutTail, "Compare's own top-k for its samples: on and off"),
    (Action::OpenRoom, "open the room: students join with their phones"),
    (Action::CloseRoom, "close the room"),
    (Action::LetAllThrough, "let all held-back guesses through, except masked words"),
    (Action::Slide, "export a slide"),
    (Action::Mask, "mask obscene words: on and off"),
    (Action::Unpin, "remove all pins"),
];

/// Returns the entries of the `:` menu that add a sampling stage, ban a token, or limit penalties to recent tokens. The
/// sliders for these settings are hidden until the user adds them.
pub fn additions() -> impl Iterator<Item = (Action, &'static str)> {
    let entry = |stage: Stage| match stage.definition().access {
        SliderAccess::Menu { entry, .. } => Some((Action::AddStage(stage), entry)),
        SliderAccess::Key(_) | SliderAccess::Flag => None,
    };
    let more =
        [(Action::Ban, "ban the selected token"), (Action::AddWindow, "add a window: penalise only recent tokens")];
    Stage::all().filter_map(entry).chain(more)
}

/// Returns the key bindings of the pipeline panel, which lists the sampling stages in order. While that panel is open,
/// these bindings override any others for the same keys.
#[rustfmt::skip]
pub fn pipeline() -> Vec<Binding> {
    vec![
        bind([(Esc, Action::Pipeline)], "close", ""),
        bind([(Up, Action::Focus(Way::Back)), (Down, Action::Focus(Way::Forward))], "select", ""),
        bind([(Left, Action::NudgeFocused(Way::Back)), (Right, Action::NudgeFocused(Way::Forward))], "set", ""),
        bind([(Char('<'), Action::MoveStage(Way::Back)), (Char('>'), Action::MoveStage(Way::Forward))], "move", ""),
        bind([(Char(' '), Action::SwitchStage)], "on, off", ""),
        bind([(Char('D'), Action::RemoveStage), (Delete, Action::RemoveStage)], "remove", ""),
        bind([(Char('o'), Action::NextOrder)], "engine", ""),
    ]
}

/// Returns all the key bindings of a screen: the shared ones, and then the screen's own. A key that the screen binds
/// itself is removed from the shared bindings.
pub fn bindings(screen: ScreenId) -> Vec<Binding> {
    let stage = |stage: Stage| {
        bind(nudge(Slider::Stage(stage)), stage.name(), format!("lower, raise {}", stage.name()))
            .named(["lower", "raise"].map(|way| format!("{way} {}", stage.name())))
    };
    let own = (screens::of(screen).keys)();
    let is_taken = |key: KeyCode| own.iter().flat_map(|binding| &binding.keys).any(|&(own, _)| own == key);
    let mut all: Vec<Binding> = Stage::BASIC.into_iter().map(stage).chain(shared()).collect();
    all.iter_mut().for_each(|binding| binding.keys.retain(|&(key, _)| !is_taken(key)));
    [all, own].concat()
}

/// Returns the current screen's key bindings that have at least one action that can be carried out now.
pub fn available(workspace: &Workspace) -> Vec<Binding> {
    let screen = workspace.desk.screen;
    let mut all = bindings(screen);
    all.retain(|binding| binding.keys.iter().any(|(_, action)| action.check(screen, workspace).is_ok()));
    all
}

/// The actions whose keys the help lists in the plain view, in addition to the current screen's own keys. The detailed
/// view lists every available key.
const FIRST_KEYS: [Action; 21] = {
    use Action::*;
    [
        Nudge(Slider::Stage(Stage::Temperature), Way::Forward),
        Nudge(Slider::Stage(Stage::TopK), Way::Forward),
        Nudge(Slider::Stage(Stage::TopP), Way::Forward),
        Focus(Way::Forward),
        Select(1),
        Draw,
        Open,
        Back,
        Edit,
        Tokens,
        Steps,
        Watch,
        Undo,
        Lessons,
        AskRoom,
        Votes,
        Invite,
        Pin,
        Details,
        Palette,
        Quit,
    ]
};

pub fn for_help(workspace: &Workspace) -> Vec<Binding> {
    let own = (screens::of(workspace.desk.screen).keys)();
    let is_first =
        |&(_, action): &(KeyCode, Action)| FIRST_KEYS.contains(&action) || own.iter().any(|own| own.has(action));
    let mut all = available(workspace);
    all.retain(|binding| workspace.desk.details || binding.keys.iter().any(is_first));
    all
}

/// Returns the action for `key` pressed with Ctrl, if there is one. These shortcuts work whether the prompt editor or
/// the chart has the focus.
pub fn with_control(key: KeyCode) -> Option<Action> {
    match key {
        Char('s') => Some(Action::Save),
        Char('x') => Some(Action::Export),
        _ => None,
    }
}

/// If the key for `action` is disabled, returns a message that tells the user another way to do the action. Some keys
/// are disabled in the plain view, so that a stray letter can't open a file dialog or change a setting that isn't on
/// screen.
pub fn held_back(action: Action, session: &Session) -> Option<&'static str> {
    let (workspace, conditions) = (&session.workspace, session.conditions());
    let is_hidden = |slider: Slider| !conditions.shown_sliders(workspace).contains(&slider);
    match action {
        _ if workspace.desk.details || conditions.shows_pipeline(workspace) => None,
        Action::Save => Some("Ctrl-S saves. To type your own text, press e first."),
        Action::Export => Some("Ctrl-X exports. To type your own text, press e first."),
        Action::NextPrecision if workspace.desk.screen.is_lab() || workspace.desk.screen == ScreenId::Diff => None,
        Action::NextPrecision | Action::NextOrder => Some(OUT_OF_SIGHT),
        Action::Nudge(slider @ Slider::Stage(_), _) if is_hidden(slider) => Some(OUT_OF_SIGHT),
        _ => None,
    }
}

const OUT_OF_SIGHT: &str =
    "That key's setting is among the details, which . shows. To type your own text, press e first.";

pub fn action(session: &Session, arrows_move_slider: bool, key: KeyCode) -> Option<Action> {
    if arrows_move_slider && matches!(key, Left | Right) {
        return Some(Action::NudgeFocused(if key == Right { Way::Forward } else { Way::Back }));
    }
    let screen = session.workspace.desk.screen;
    let first = if session.conditions().shows_pipeline(&session.workspace) { pipeline() } else { Vec::new() };
    let mut keys = first.into_iter().chain(bindings(screen)).flat_map(|binding| binding.keys);
    keys.find(|(bound, _)| *bound == key).map(|(_, action)| action)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use strum::VariantArray;

    #[test]
    fn no_key_clashes_and_every_footer_entry_is_bound() {
        for &screen in ScreenId::VARIANTS {
            let keys: Vec<KeyCode> =
                bindings(screen).into_iter().flat_map(|binding| binding.keys).map(|(key, _)| key).collect();
            assert_eq!(keys.iter().collect::<HashSet<_>>().len(), keys.len(), "{screen:?}");
            assert!(
                screens::of(screen)
                    .footer
                    .iter()
                    .all(|&action| bindings(screen).iter().any(|binding| binding.has(action)))
            );
        }
    }
}
