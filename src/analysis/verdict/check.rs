//! Finds a reply's margin, by simulating a busy server on a local model, or by repeating the request on a real server.

use std::sync::Arc;

use anyhow::Result;

use super::detours::Detours;
use super::draw_risk::DrawRisk;
use super::margin::Margin;
use super::repeats::Repeats;
use super::rescore::Rescore;
use super::token_race::TokenRace;
use crate::analysis::Job;
use crate::analysis::answer::{Judge, Parts};
use crate::analysis::runs::Run;
use crate::scorer::Engine;

/// The two ways to find how likely a server's rounding is to change a reply: a simulation for a local model, or
/// repeated requests for a real server.
#[derive(Clone, Debug, PartialEq)]
enum RoundingCheck {
    Local(Box<Rescore>),
    Served(Box<Repeats>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct MarginCheck {
    rounding: RoundingCheck,
    draw: Option<DrawRisk>,
}

impl MarginCheck {
    /// Sets up the computation of how likely a server's rounding alone is to change the reply, ignoring random
    /// sampling. `judge` compares the answers of two replies. If it is given, a race counts only if its two tokens lead
    /// to different answers.
    pub fn at_zero(reply: &Run, judge: Option<&Arc<Judge>>) -> Self {
        let rounding = if reply.start.source.scorer.capabilities().takes_arithmetic {
            RoundingCheck::Local(Box::new(Rescore::new(reply, judge)))
        } else {
            RoundingCheck::Served(Box::new(Repeats::new(reply, judge)))
        };
        Self { rounding, draw: None }
    }

    /// Sets up the computation of how likely the reply is to change under its own sampling settings. It allows for a
    /// server's rounding and, above T = 0, for random sampling too.
    pub fn new(reply: &Run, judge: Option<&Arc<Judge>>) -> Self {
        Self { draw: DrawRisk::new(reply, judge), ..Self::at_zero(reply, judge) }
    }

    /// Returns the margin of the whole answer. Call this once the computation has finished. It returns `None` if no
    /// token of the reply has a rival.
    pub fn margin(&self) -> Option<Margin> {
        self.margin_of(Parts::ALL)
    }

    /// Returns the margin of only the given `parts` of the answer, such as one field of a JSON object.
    pub fn margin_of(&self, parts: Parts) -> Option<Margin> {
        let margin = match &self.rounding {
            RoundingCheck::Local(rescore) => rescore.margin(parts),
            RoundingCheck::Served(repeats) => repeats.margin(parts),
        }?;
        Some(self.draw.as_ref().map_or(margin, |draw| draw.added_to(margin, parts)))
    }

    /// The wobble that a real server has shown for this reply so far.
    pub fn servers_wobble(&self) -> Option<f64> {
        match &self.rounding {
            RoundingCheck::Local(_) => None,
            RoundingCheck::Served(repeats) => repeats.wobble(),
        }
    }

    /// Records the wobble that the server has shown for other prompts. It is used at tokens where the repeats of this
    /// reply all have the same log-probabilities.
    pub fn learn_servers_wobble(&mut self, wobble: f64) {
        if let RoundingCheck::Served(repeats) = &mut self.rounding {
            repeats.wobble_elsewhere = wobble;
        }
    }

    /// The replies that a real server gave when the request was sent again.
    pub fn repeats(&self) -> &[Run] {
        match &self.rounding {
            RoundingCheck::Local(_) => &[],
            RoundingCheck::Served(repeats) => repeats.runs(),
        }
    }

    /// Returns the races that rounding may flip, whether or not a flip would change the answer.
    pub(super) fn close_races(&self) -> Vec<TokenRace> {
        let risks = match &self.rounding {
            RoundingCheck::Local(rescore) => rescore.risks(),
            RoundingCheck::Served(repeats) => repeats.risks(),
        };
        risks.iter().filter(|risk| risk.is_close()).map(|risk| risk.race).collect()
    }

    /// Returns the greedy run that continues the reply after this race's rival, or `None` if no such run was generated
    /// while the margin was computed.
    pub(super) fn path_after(&self, race: &TokenRace) -> Option<&Run> {
        self.detours()?.path_after(race)
    }

    /// Whether this race's rival was followed, and counts towards the verdict as one that may change the answer.
    pub(super) fn counts(&self, race: &TokenRace) -> bool {
        let changes = self.detours().and_then(|detours| detours.changes_by(race.position, race.second));
        changes.is_some_and(|parts| parts != Parts::NONE)
    }

    fn detours(&self) -> Option<&Detours> {
        match &self.rounding {
            RoundingCheck::Local(rescore) => rescore.detours(),
            RoundingCheck::Served(repeats) => repeats.detours(),
        }
    }

    fn rounding_job(&self) -> &dyn Job {
        match &self.rounding {
            RoundingCheck::Local(rescore) => &**rescore,
            RoundingCheck::Served(repeats) => &**repeats,
        }
    }
}

impl Job for MarginCheck {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        match (&mut self.draw, &mut self.rounding) {
            (Some(draw), _) if !draw.is_done() => draw.step(engine),
            (_, RoundingCheck::Local(rescore)) => rescore.step(engine),
            (_, RoundingCheck::Served(repeats)) => repeats.step(engine),
        }
    }

    fn is_waiting(&self) -> bool {
        self.rounding_job().is_waiting() || self.draw.as_ref().is_some_and(Job::is_waiting)
    }

    fn progress(&self) -> f64 {
        self.rounding_job().progress().min(self.draw.as_ref().map_or(1.0, Job::progress))
    }
}
