//! Builds the view of what simulated noise in the logits does: how often each token comes first at one position, and
//! how the chance of a changed reply grows from token to token.

use crate::analysis::flips::{Contender, TRIALS};
use crate::analysis::forecast;
use crate::analysis::scan::Scan;
use crate::text::format::{count, percent};
use crate::token::Spelling;

/// A token of the reply is highlighted if noise flips its race with at least this chance.
const JUMP: f64 = 0.01;

pub struct ChangeSoFar {
    /// The chance that noise has changed the reply at this token or at an earlier one.
    pub chance: f64,
    pub is_jump: bool,
}

pub struct NoiseView {
    /// The tokens that noise could put first, each with its on-screen spelling, best first. The vector is empty until
    /// the simulation, which adds random noise to the logits many times, has finished.
    pub contenders: Vec<(String, Contender)>,
    /// A line of text on how often noise makes the best token lose, both as predicted by a formula and as counted when
    /// random noise is added to the logits many times.
    pub losses: Option<String>,
    /// The index of the reply's first token in the whole text, which includes the prompt.
    pub reply_start: usize,
    /// For each token of the reply, the chance that noise has changed the reply up to that token.
    pub changes: Vec<ChangeSoFar>,
}

impl NoiseView {
    pub fn of(contenders: &[Contender], scan: Option<&Scan>, reply_start: usize, spelling: &Spelling) -> Self {
        let losses = contenders.first().map(|best| {
            let [predicted, measured] = [best.predicted, best.measured].map(|stays| percent(1.0 - stays));
            format!(
                "{} loses: {predicted} predicted, {measured} in {} trials",
                spelling.mention(best.id),
                count(TRIALS)
            )
        });
        let mut changes = Vec::new();
        if let Some(scan) = scan {
            for (position, chance) in (reply_start..).zip(forecast::changes(scan, 0, reply_start)) {
                let is_jump = scan.at(0, position).is_some_and(|reading| reading.flip_probability >= JUMP);
                changes.push(ChangeSoFar { chance, is_jump });
            }
        }
        let contenders = contenders.iter().map(|&contender| (spelling.label(contender.id), contender)).collect();
        Self { contenders, losses, reply_start, changes }
    }
}
