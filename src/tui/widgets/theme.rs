//! Colours by role. All are from the fixed part of the 256-colour palette, which every terminal shows alike.

use ratatui::style::{Color, Modifier, Style};
use terminal_colorsaurus::{QueryOptions, ThemeMode, theme_mode};

use crate::view::remark::Tone;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum ThemeChoice {
    /// Ask the terminal for its background
    #[default]
    Auto,
    Dark,
    Light,
}

pub struct Theme {
    pub is_light: bool,
    pub has_colour: bool,
    /// Secondary text, still readable from the back.
    pub dim: Style,
    /// Borders and tracks.
    pub faint: Style,
    pub accent: Style,
    pub tie: Style,
    pub fork: Style,
    pub error: Style,
    /// Every bar of a chart, and a shade of that for neighbours in the strip.
    pub bar: [Style; 2],
    /// The token that a draw picks.
    pub drawn: Style,
    /// Behind a token that is set apart from the next.
    pub token: Style,
    /// The colours of curves, and of charts side by side.
    series: [Style; 5],
    /// The five degrees of heat, from calm to hot.
    pub heat: [Style; 5],
}

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().add_modifier(Modifier::BOLD);
pub const REVERSED: Style = BOLD.add_modifier(Modifier::REVERSED);
const UNDERLINED: Style = Style::new().add_modifier(Modifier::UNDERLINED);

const fn ink(index: u8) -> Style {
    Style::new().fg(Color::Indexed(index))
}

const fn strong(index: u8) -> Style {
    ink(index).add_modifier(Modifier::BOLD)
}

const fn on(front: u8, back: u8) -> Style {
    ink(front).bg(Color::Indexed(back))
}

impl Theme {
    pub const DARK: Self = Self {
        is_light: false,
        has_colour: true,
        dim: ink(248),
        faint: ink(242),
        accent: strong(81),
        tie: strong(220),
        fork: strong(213),
        error: strong(203),
        bar: [ink(39), ink(25)],
        drawn: strong(120),
        token: Style::new().bg(Color::Indexed(238)),
        series: [ink(39), ink(78), ink(141), ink(216), ink(116)],
        heat: [PLAIN, on(231, 24), on(231, 97), on(16, 209), on(16, 221)],
    };

    pub const LIGHT: Self = Self {
        is_light: true,
        has_colour: true,
        dim: ink(240),
        faint: ink(246),
        accent: strong(25),
        tie: strong(130),
        fork: strong(127),
        error: strong(160),
        bar: [ink(26), ink(111)],
        drawn: strong(28),
        token: Style::new().bg(Color::Indexed(253)),
        series: [ink(26), ink(29), ink(92), ink(166), ink(31)],
        heat: [PLAIN, on(16, 153), on(16, 183), on(16, 209), on(231, 124)],
    };

    pub const MONO: Self = Self {
        is_light: false,
        has_colour: false,
        dim: Style::new().add_modifier(Modifier::DIM),
        faint: PLAIN,
        accent: BOLD,
        tie: BOLD,
        fork: BOLD,
        error: BOLD,
        bar: [PLAIN; 2],
        drawn: BOLD,
        token: UNDERLINED,
        series: [PLAIN; 5],
        heat: [
            PLAIN,
            UNDERLINED,
            UNDERLINED.add_modifier(Modifier::BOLD),
            Style::new().add_modifier(Modifier::REVERSED),
            REVERSED.add_modifier(Modifier::UNDERLINED),
        ],
    };

    pub fn choose(choice: ThemeChoice) -> Self {
        match choice {
            _ if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) => Self::MONO,
            ThemeChoice::Auto if theme_mode(QueryOptions::default()).is_ok_and(|mode| mode == ThemeMode::Light) => {
                Self::LIGHT
            }
            ThemeChoice::Auto | ThemeChoice::Dark => Self::DARK,
            ThemeChoice::Light => Self::LIGHT,
        }
    }

    pub fn tone(&self, tone: Tone) -> Style {
        match tone {
            Tone::Plain => PLAIN,
            Tone::Quiet => self.dim,
            Tone::Strong => BOLD,
            Tone::Working => self.accent,
            Tone::Caution => self.tie,
            Tone::Error => self.error,
        }
    }

    pub fn rank(&self, rank: usize) -> Style {
        self.series[(rank - 1) % self.series.len()]
    }
}
