//! The `Definition` type, which has everything that the program needs to know about one sampling stage.

use std::ops::RangeInclusive;

use crate::sampling::Context;
use crate::sampling::candidates::Candidates;

pub struct Definition {
    /// The stage's name in `--order`, which is also the name of its command-line flag.
    pub name: &'static str,
    /// The stage's name as it is shown on screen.
    pub label: &'static str,
    /// The name of the JSON field that has the stage's value.
    pub field: &'static str,
    pub access: SliderAccess,
    pub kind: StageKind,
    /// `true` if the stage needs the logit of every token, so that the few log-probabilities from a server aren't
    /// enough.
    pub needs_every_score: bool,
    /// `true` if this stage is a filter that may cut the top token. Most filters never cut it. Such a filter is applied
    /// last, unless the user's order of the stages places it elsewhere.
    pub may_cut_best: bool,
    pub short_flag: Option<char>,
    pub value_name: &'static str,
    pub help: &'static str,
    pub range: RangeInclusive<f64>,
    pub is_whole: bool,
    /// Describes the stage's valid values in words, for error messages.
    pub accepts: &'static str,
    /// The stage's default value, at which it does nothing and is skipped.
    pub off: f64,
    /// The function that lists the values which the stage's slider can take, from left to right. Infinity stands for
    /// the value that switches the stage off.
    pub notches: fn() -> Vec<f64>,
    /// The function that applies the stage to the remaining tokens. Its `f64` argument is the value that the stage is
    /// set to.
    pub apply: fn(&mut Candidates, f64, &Context),
}

/// How the user brings up a stage's slider in the terminal interface.
pub enum SliderAccess {
    Key(char),
    /// The stage's slider is hidden until the user chooses the menu item `entry`. That switches the stage on at
    /// `start`, a commonly used value.
    Menu {
        entry: &'static str,
        start: f64,
    },
    /// The stage has no keyboard shortcut and no menu item. Only a command-line flag, or a server request that the user
    /// supplies, can switch it on.
    Flag,
}

#[derive(PartialEq)]
pub enum StageKind {
    /// A stage of this kind changes the logits of individual tokens, so it can change their ranking and the token that
    /// greedy decoding takes.
    Adjusts,
    /// A stage of this kind cuts tokens or rescales all the logits, and doesn't change the order of the tokens.
    Shapes,
    /// A stage of this kind cuts tokens, but only some of the time. The stage's value is the chance that it acts.
    ShapesByChance,
}

pub fn twentieths(range: RangeInclusive<u32>) -> impl Iterator<Item = f64> {
    range.map(|n| f64::from(n) / 20.0)
}
