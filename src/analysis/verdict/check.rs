//! The job that finds a reply's margin, by simulation on a local model and by repeats on a server.

use std::sync::Arc;

use anyhow::Result;

use super::margin::Margin;
use super::repeats::Repeats;
use super::rescore::Rescore;
use crate::analysis::Job;
use crate::analysis::answer::{Judge, Parts};
use crate::analysis::runs::Run;
use crate::scorer::Engine;

#[derive(Clone, Debug, PartialEq)]
pub enum MarginCheck {
    Local(Box<Rescore>),
    Served(Box<Repeats>),
}

impl MarginCheck {
    pub fn new(greedy: &Run) -> Self {
        Self::of_answer(greedy, None)
    }

    /// With a judge, a race counts only if its sides end in different answers.
    pub fn of_answer(greedy: &Run, judge: Option<&Arc<Judge>>) -> Self {
        if greedy.start.source.scorer.capabilities().takes_arithmetic {
            Self::Local(Box::new(Rescore::new(greedy, judge)))
        } else {
            Self::Served(Box::new(Repeats::new(greedy, judge)))
        }
    }

    /// The margin of the whole answer, once the check is done. `None` for a reply without a race.
    pub fn margin(&self) -> Option<Margin> {
        self.margin_of(Parts::ALL)
    }

    /// The same for some parts of the answer.
    pub fn margin_of(&self, parts: Parts) -> Option<Margin> {
        match self {
            Self::Local(rescore) => rescore.margin(parts),
            Self::Served(repeats) => repeats.margin(parts),
        }
    }

    /// The replies that a real server gave when the request was sent again.
    pub fn repeats(&self) -> &[Run] {
        match self {
            Self::Local(_) => &[],
            Self::Served(repeats) => repeats.runs(),
        }
    }
}

impl Job for MarginCheck {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        match self {
            Self::Local(rescore) => rescore.step(engine),
            Self::Served(repeats) => repeats.step(engine),
        }
    }

    fn progress(&self) -> f64 {
        match self {
            Self::Local(rescore) => rescore.progress(),
            Self::Served(repeats) => repeats.progress(),
        }
    }
}
