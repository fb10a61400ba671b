//! Builds the strip that illustrates a draw. The tokens' chances are laid end to end from 0 to 1, and a random number
//! picks the token on whose segment it falls.

use std::ops::Range;

use super::chart::{BARS, Chart, Marker};
use crate::token::Spelling;

#[derive(Clone, Debug)]
pub struct StripPart {
    pub rank: usize,
    /// Where this token's segment of the strip ends, from 0 to 1. The segment starts where the previous one ends.
    pub end: f64,
    pub is_hit: bool,
}

#[derive(Clone, Debug)]
pub struct StripView {
    pub name: String,
    /// The strip's segments for the best tokens. The remainder of the strip, up to 1, stands for all other tokens.
    pub parts: Vec<StripPart>,
    /// The position of the marker for the draw's random number, from 0 to 1. It is `None` if the marker is hidden.
    pub marker: Option<f64>,
    /// The result of the draw: a phrase to show after the random number, such as " fell on ", and the spelling of the
    /// token that is picked. It is `None` while the marker is hidden or moving.
    pub outcome: Option<(&'static str, String)>,
}

impl StripView {
    pub fn of(chart: &Chart, spelling: &Spelling, marker: Marker) -> Self {
        let (name, place, verb) = match marker {
            Marker::Hidden => ("the draw", None, None),
            Marker::Pending => ("next draw", Some(chart.draw), Some(" would hit ")),
            Marker::Running(place) => ("the draw", Some(place), None),
            Marker::Landed => ("the draw", Some(chart.draw), Some(" fell on ")),
        };
        let among = if chart.distribution.keeps_unseen() {
            format!(" among the top {}", chart.scores().len())
        } else {
            String::new()
        };
        let part = |(rank, stretch): (usize, Range<f64>)| StripPart {
            rank,
            end: stretch.end,
            is_hit: chart.marked(marker) == Some(rank),
        };
        Self {
            name: format!("{name}{among}"),
            parts: chart.distribution.stretches().take(BARS).map(part).collect(),
            marker: place,
            outcome: verb.map(|verb| (verb, spelling.label(chart.token_at(chart.pick.0)))),
        }
    }

    /// Formats the draw's random number with two decimals, and never rounds it up to 1. The string is empty if the
    /// marker is hidden.
    pub fn number(&self) -> String {
        self.marker.map(|place| format!("{:.2}", place.min(0.99))).unwrap_or_default()
    }

    pub fn in_words(&self) -> String {
        let outcome = self.outcome.as_ref().map(|(verb, label)| format!(": {}{verb}{label}", self.number()));
        format!("{}{}", self.name, outcome.unwrap_or_default())
    }
}
