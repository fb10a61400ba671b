//! The colour themes, which give a style for each purpose. Every colour is from the fixed part of the 256-colour
//! palette, which all terminals show alike.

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
    /// The style of secondary text. It is dimmed, but can still be read from the back of a classroom.
    pub dim: Style,
    /// The style of boxes' borders and sliders' tracks.
    pub faint: Style,
    pub accent: Style,
    pub tie: Style,
    pub fork: Style,
    pub error: Style,
    /// The first style is that of every bar in a chart. The second is another shade, which alternates with it to tell
    /// neighbouring tokens apart in the strip that shows a random draw.
    pub bar: [Style; 2],
    /// The style of the token that a random draw picks.
    pub drawn: Style,
    /// The style, usually a background colour, that shows where each token starts and ends when a text is shown as
    /// separate tokens.
    pub token: Style,
    /// The colours that tell apart the curves in a plot, or several charts side by side.
    series: [Style; 5],
    /// The five styles of the heat scale that colours tokens by a measure such as their gap or probability, from no
    /// highlight to the strongest.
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
