//! All that the program needs to know of one stage.

use std::ops::RangeInclusive;

use crate::sampling::candidates::Candidates;
use crate::token::TokenId;

pub struct Definition {
    /// On screen, in `--order`, and as its flag.
    pub name: &'static str,
    /// In JSON.
    pub field: &'static str,
    /// Its slider's key, and its name where there is no room.
    pub letter: char,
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
    /// With the stage's value, and the text so far.
    pub apply: fn(&mut Candidates, f64, &[TokenId]),
}

pub fn twentieths(range: RangeInclusive<u32>) -> impl Iterator<Item = f64> {
    range.map(|n| f64::from(n) / 20.0)
}
