//! The bars laid end to end from 0 to 1, with the random number that falls on one of them.

use std::ops::Range;

use super::chart::{BARS, Chart, Marker};
use crate::token::Spelling;

#[derive(Clone, Debug)]
pub struct StripPart {
    pub rank: usize,
    /// Where this part ends, from 0 to 1. It starts where the one before it ends.
    pub end: f64,
    pub is_hit: bool,
}

#[derive(Clone, Debug)]
pub struct StripView {
    pub name: String,
    /// The best tokens. All others fill what is left.
    pub parts: Vec<StripPart>,
    /// Where the marker stands, if it shows.
    pub marker: Option<f64>,
    /// The words that follow the number, and the label of the token that it picks.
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

    /// The random number, which is never rounded up to 1.
    pub fn number(&self) -> String {
        self.marker.map(|place| format!("{:.2}", place.min(0.99))).unwrap_or_default()
    }

    pub fn in_words(&self) -> String {
        let outcome = self.outcome.as_ref().map(|(verb, label)| format!(": {}{verb}{label}", self.number()));
        format!("{}{}", self.name, outcome.unwrap_or_default())
    }
}
