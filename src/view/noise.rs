//! What simulated noise does: who comes first at one position, and how the chance of a change adds up over a reply.

use crate::analysis::flips::{Contender, TRIALS};
use crate::analysis::forecast;
use crate::analysis::scan::Scan;
use crate::text::format::{count, percent};
use crate::token::Spelling;

/// A token that flips with at least this chance makes a jump that is marked.
const JUMP: f64 = 0.01;

pub struct ChangeSoFar {
    /// The chance that the reply has changed by this token.
    pub chance: f64,
    pub is_jump: bool,
}

pub struct NoiseView {
    /// The contenders with their labels, the best first. There are none until the trials are done.
    pub contenders: Vec<(String, Contender)>,
    /// How often the best token loses, as predicted and as measured.
    pub losses: Option<String>,
    /// The position of the reply's first token.
    pub reply_start: usize,
    /// The chance of a change so far, at each token of the reply.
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
