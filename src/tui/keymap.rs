//! Every key, once. The help and the footer are made from this table.

use crossterm::event::KeyCode::{self, *};

use super::slider::Slider;
use crate::exploration::ScreenId;
use crate::sampling::Stage;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Nudge(Slider, bool),
    Focus(bool),
    TypeValue,
    Greedy,
    Reset,
    Order,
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
    Tie(bool),
    Colour,
    Scale,
    BigText,
    Curves,
    Precision,
    Show(ScreenId),
    Lab,
    Save,
    Export,
    Lessons,
    Help,
    Quit,
    Open,
    Cancel,
    Grow,
    Fold,
    Remove,
    Undo,
    Ladder,
    Runs(bool),
    Length(bool),
    Busy,
    Split,
    TieBreak,
    ServerSeed,
    NextFlip,
    FollowGreedy,
}

pub struct Binding {
    pub keys: &'static [(KeyCode, Action)],
    /// Empty for all.
    screens: &'static [ScreenId],
    pub help: &'static str,
    pub short: &'static str,
}

const fn bind(
    screens: &'static [ScreenId],
    keys: &'static [(KeyCode, Action)],
    short: &'static str,
    help: &'static str,
) -> Binding {
    Binding { keys, screens, help, short }
}

const fn nudge(down: char, up: char, slider: Slider) -> [(KeyCode, Action); 2] {
    [(Char(down), Action::Nudge(slider, false)), (Char(up), Action::Nudge(slider, true))]
}

const ALL: &[ScreenId] = &[];
const TREE: &[ScreenId] = &[ScreenId::Tree];
const RUNS: &[ScreenId] = &[ScreenId::Compare, ScreenId::Repeat];
const SERVER: &[ScreenId] = &[ScreenId::Noise, ScreenId::Repeat];

#[rustfmt::skip]
pub const BINDINGS: &[Binding] = &[
    bind(ALL, &nudge('t', 'T', Slider::Stage(Stage::Temperature)), "temperature", "lower, raise temperature"),
    bind(ALL, &nudge('k', 'K', Slider::Stage(Stage::TopK)), "top-k", "lower, raise top-k"),
    bind(ALL, &nudge('p', 'P', Slider::Stage(Stage::TopP)), "top-p", "lower, raise top-p"),
    bind(ALL, &nudge('m', 'M', Slider::Stage(Stage::MinP)), "min-p", "lower, raise min-p"),
    bind(ALL, &nudge('[', ']', Slider::TieGap), "threshold", "near-tie threshold"),
    bind(ALL, &[(Tab, Action::Focus(true)), (BackTab, Action::Focus(false))], "focus", "focus a slider"),
    bind(ALL, &[(Char('='), Action::TypeValue)], "value", "type its exact value"),
    bind(ALL, &[(Char('0'), Action::Greedy)], "greedy", "greedy on and off"),
    bind(ALL, &[(Char('R'), Action::Reset)], "reset", "reset the sliders"),
    bind(ALL, &[(Char('o'), Action::Order)], "order", "next order of the stages"),
    bind(ALL, &[(Up, Action::Select(-1)), (Down, Action::Select(1))], "select", "select"),
    bind(ALL, &[(PageUp, Action::Select(-10)), (PageDown, Action::Select(10))], "page", "select ten away"),
    bind(ALL, &[(Char('/'), Action::Find)], "find", "find any token"),
    bind(ALL, &[(Char(' '), Action::Draw)], "draw", "let the sampler draw"),
    bind(ALL, &[(Right, Action::Take)], "take", "take the selected token"),
    bind(ALL, &[(Left, Action::Back)], "back", "step back; the branch stays"),
    bind(ALL, &[(Home, Action::ToPrompt), (End, Action::ToEnd)], "jump", "to the prompt, to the end"),
    bind(ALL, &[(Char('g'), Action::Play)], "play", "play, pause"),
    bind(ALL, &[(Char('r'), Action::Reseed)], "new seed", "new seed"),
    bind(ALL, &[(Char('d'), Action::Deal)], "deal", "deal 100 draws here"),
    bind(ALL, &[(Char('e'), Action::Edit), (Char('E'), Action::Examples)], "prompt", "edit the prompt, examples"),
    bind(ALL, &[(Char('n'), Action::Tie(true)), (Char('N'), Action::Tie(false))], "ties", "next, previous near-tie"),
    bind(ALL, &[(Char('c'), Action::Colour)], "colour", "what the text's colour shows"),
    bind(ALL, &[(Char('z'), Action::Scale)], "scale", "refit the axis, then log"),
    bind(ALL, &[(Char('f'), Action::BigText), (Char('v'), Action::Curves)], "layout", "big text, curves against T"),
    bind(ALL, &[(Char('a'), Action::Precision)], "precision", "next precision"),
    bind(ALL, &[(Char('1'), Action::Show(ScreenId::Explore)), (Char('2'), Action::Show(ScreenId::Tree)), (Char('3'), Action::Show(ScreenId::Compare)), (Char('4'), Action::Lab)], "views", "views"),
    bind(ALL, &[(Char('s'), Action::Save), (Char('x'), Action::Export)], "save", "save, export"),
    bind(ALL, &[(Char('L'), Action::Lessons)], "lessons", "lessons"),
    bind(ALL, &[(Esc, Action::Cancel)], "stop", "stop what is running"),
    bind(ALL, &[(Char('?'), Action::Help)], "help", "this help"),
    bind(ALL, &[(Char('q'), Action::Quit)], "quit", "quit (also Ctrl-C)"),
    bind(ALL, &[(Enter, Action::Open)], "open", "open in Explore"),
    bind(TREE, &[(Char('G'), Action::Grow)], "grow", "grow at every near-tie"),
    bind(TREE, &[(Char('F'), Action::Fold)], "fold", "fold, unfold"),
    bind(TREE, &[(Char('D'), Action::Remove), (Delete, Action::Remove)], "delete", "delete the branch"),
    bind(TREE, &[(Char('u'), Action::Undo)], "undo", "undo a delete"),
    bind(&[ScreenId::Compare], &[(Char('l'), Action::Ladder)], "ladder", "seeds or a ladder of T"),
    bind(RUNS, &[(Char('-'), Action::Runs(false)), (Char('+'), Action::Runs(true))], "runs", "fewer, more runs"),
    bind(RUNS, &[(Char('<'), Action::Length(false)), (Char('>'), Action::Length(true))], "length", "shorter, longer runs"),
    bind(&ScreenId::LAB, &[(Char('l'), Action::Lab)], "next panel", "next Lab panel"),
    bind(&ScreenId::LAB, &[(Char('i'), Action::Split)], "split", "next split of the sums"),
    bind(&[ScreenId::Precision], &[(Char('j'), Action::NextFlip)], "next flip", "jump to the next flip"),
    bind(&[ScreenId::Noise], &[(Char('G'), Action::FollowGreedy)], "greedy text", "follow the greedy text"),
    bind(SERVER, &nudge('w', 'W', Slider::Noise), "noise", "less, more noise"),
    bind(SERVER, &[(Char('S'), Action::ServerSeed)], "server seed", "new server seed"),
    bind(&[ScreenId::Repeat], &[(Char('b'), Action::Busy)], "busy", "busy or batch-invariant"),
    bind(&[ScreenId::Repeat], &[(Char('y'), Action::TieBreak)], "coin", "exact ties: first or coin"),
];

/// The footer's keys, most useful first, by their `short`.
fn footer_order(screen: ScreenId) -> &'static [&'static str] {
    match screen {
        ScreenId::Explore => &[
            "draw", "take", "back", "prompt", "play", "lessons", "ties", "deal", "greedy", "find", "colour", "scale",
            "save",
        ],
        ScreenId::Tree => &["select", "ties", "grow", "open", "fold", "delete", "undo", "colour", "save"],
        ScreenId::Compare => &["select", "open", "ladder", "new seed", "runs", "length", "greedy", "prompt"],
        ScreenId::Precision => &["next panel", "next flip", "back", "take", "open", "precision", "split"],
        ScreenId::Noise => &["next panel", "noise", "back", "take", "ties", "server seed", "precision"],
        ScreenId::Repeat => {
            &["next panel", "busy", "greedy", "select", "open", "precision", "server seed", "coin", "runs", "length"]
        }
    }
}

pub fn bindings(screen: ScreenId) -> impl Iterator<Item = &'static Binding> {
    BINDINGS.iter().filter(move |binding| binding.screens.is_empty() || binding.screens.contains(&screen))
}

pub fn action(screen: ScreenId, key: KeyCode) -> Option<Action> {
    bindings(screen).flat_map(|binding| binding.keys).find(|(bound, _)| *bound == key).map(|&(_, action)| action)
}

pub fn by_short(screen: ScreenId, short: &str) -> Option<&'static Binding> {
    bindings(screen).find(|binding| binding.short == short)
}

pub fn footer(screen: ScreenId) -> impl Iterator<Item = &'static Binding> {
    footer_order(screen).iter().filter_map(move |short| by_short(screen, short))
}

/// The keys of a slider, as `t T`.
pub fn keys_of(slider: Slider) -> String {
    BINDINGS
        .iter()
        .find(|binding| binding.keys[0].1 == Action::Nudge(slider, false))
        .map(Binding::label)
        .unwrap_or_default()
}

impl Binding {
    pub fn label(&self) -> String {
        let name = |&(key, _): &(KeyCode, Action)| match key {
            Char(' ') => Some("Space".into()),
            Char(c) => Some(c.to_string()),
            Up | Down | Left | Right => [(Up, "↑"), (Down, "↓"), (Left, "←"), (Right, "→")]
                .iter()
                .find(|arrow| arrow.0 == key)
                .map(|arrow| arrow.1.into()),
            PageUp => Some("PgUp".into()),
            PageDown => Some("PgDn".into()),
            BackTab | Delete => None,
            other => Some(format!("{other:?}")),
        };
        self.keys.iter().filter_map(name).collect::<Vec<_>>().join(" ")
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    #[test]
    fn no_key_clashes_and_every_footer_entry_is_bound() {
        for &screen in ScreenId::value_variants() {
            let keys: Vec<KeyCode> = bindings(screen).flat_map(|binding| binding.keys).map(|&(key, _)| key).collect();
            assert_eq!(keys.iter().collect::<std::collections::HashSet<_>>().len(), keys.len(), "{screen:?}");
            assert_eq!(footer(screen).count(), footer_order(screen).len(), "{screen:?}");
        }
    }
}
