//! All that the program needs to know of one stage.

use std::ops::RangeInclusive;

use crate::sampling::Context;
use crate::sampling::candidates::Candidates;

pub struct Definition {
    /// In `--order`, and as its flag.
    pub name: &'static str,
    /// On screen.
    pub label: &'static str,
    /// In JSON.
    pub field: &'static str,
    pub access: SliderAccess,
    pub kind: StageKind,
    /// A server's best few log-probabilities aren't enough for it.
    pub needs_every_score: bool,
    /// Most filters keep the best token. One that may not comes last, unless the order says otherwise.
    pub may_cut_best: bool,
    pub short_flag: Option<char>,
    pub value_name: &'static str,
    pub help: &'static str,
    pub range: RangeInclusive<f64>,
    pub is_whole: bool,
    /// The range in words.
    pub accepts: &'static str,
    /// The default, at which the stage does nothing and is skipped.
    pub off: f64,
    /// Where its slider stops, from left to right. Infinity stands for `off`.
    pub notches: fn() -> Vec<f64>,
    /// With the stage's value.
    pub apply: fn(&mut Candidates, f64, &Context),
}

/// How the user gets at its slider.
pub enum SliderAccess {
    Key(char),
    /// It is out of sight until this entry of the menu adds it, at a usual value.
    Menu {
        entry: &'static str,
        start: f64,
    },
    /// Only a flag or a request can add it.
    Flag,
}

#[derive(PartialEq)]
pub enum StageKind {
    /// It changes single logits, and so the ranking and greedy's choice.
    Adjusts,
    /// It cuts or rescales, and leaves the ranking as it is.
    Shapes,
    /// Its value is the chance that it acts at all.
    ShapesByChance,
}

pub fn twentieths(range: RangeInclusive<u32>) -> impl Iterator<Item = f64> {
    range.map(|n| f64::from(n) / 20.0)
}
