//! What the interface asks of the worker. Each lane holds one task, and the newest replaces it.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use crate::analysis::flips::Contender;
use crate::analysis::grow::Branch;
use crate::analysis::runs::{Run, Runs};
use crate::analysis::scan::Scan;
use crate::sampling::Scores;
use crate::scorer::Prefix;

/// Most urgent first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    Chart,
    Grow,
    /// The prompt's greedy continuation.
    Survey,
    Trial,
    /// Figures that the text on screen still lacks.
    Line,
    Lab,
    Compare,
    Repeat,
    /// What follows each visible candidate and the pending draw.
    Ahead,
    Rank,
    Futures,
}

impl Lane {
    pub const ALL: [Self; 11] = {
        use Lane::*;
        [Chart, Grow, Survey, Trial, Line, Lab, Compare, Repeat, Ahead, Rank, Futures]
    };
}

#[derive(Clone, Debug, PartialEq)]
pub enum Task {
    Scores(Vec<Prefix>),
    /// Sorts the whole vocabulary before a slider needs it.
    Rank(Prefix),
    Runs(Vec<Run>),
    Scan(Scan),
    Grow {
        start: Prefix,
        tie_gap: f64,
    },
    Trial {
        prefix: Prefix,
        sigma: f64,
        server_seed: u64,
    },
}

/// A task's results so far.
#[derive(Clone, Debug)]
pub enum Outcome {
    Nothing,
    Scores(Vec<(Prefix, Arc<Scores>)>),
    Runs(Runs),
    Scan(Scan),
    /// Only those since the last reply.
    Branches(Vec<Branch>),
    Trial(Vec<Contender>),
}

#[derive(Clone, Debug)]
pub struct Order {
    pub lane: Lane,
    pub ticket: u64,
    /// `None` cancels.
    pub task: Option<Task>,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub lane: Lane,
    pub ticket: u64,
    /// With the progress, where 1 is done.
    pub result: Result<(Outcome, f64), String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Status {
    #[default]
    Done,
    Running(f64),
    Cancelled,
    Failed(String),
}

#[derive(Default)]
pub struct Slot {
    pub task: Option<Task>,
    /// Replies with another ticket are late, and are dropped.
    pub ticket: u64,
    pub status: Status,
    pub outcome: Option<Outcome>,
}

impl Slot {
    pub fn is_running(&self) -> bool {
        matches!(self.status, Status::Running(_))
    }

    pub fn runs(&self) -> Option<&Runs> {
        if let Some(Outcome::Runs(runs)) = &self.outcome { Some(runs) } else { None }
    }

    pub fn finished_runs(&self) -> Option<&[Run]> {
        self.runs().filter(|_| self.status == Status::Done).map(|runs| &runs.runs[..])
    }

    pub fn scan(&self) -> Option<&Scan> {
        if let Some(Outcome::Scan(scan)) = &self.outcome { Some(scan) } else { None }
    }

    pub fn trial(&self) -> Option<&[Contender]> {
        if let Some(Outcome::Trial(contenders)) = &self.outcome { Some(contenders) } else { None }
    }
}

#[derive(Default)]
pub struct Lanes([Slot; Lane::ALL.len()]);

impl Index<Lane> for Lanes {
    type Output = Slot;

    fn index(&self, lane: Lane) -> &Slot {
        &self.0[lane as usize]
    }
}

impl IndexMut<Lane> for Lanes {
    fn index_mut(&mut self, lane: Lane) -> &mut Slot {
        &mut self.0[lane as usize]
    }
}

impl Lanes {
    /// The order that makes `task` the lane's, unless it already is.
    pub fn want(&mut self, lane: Lane, task: Option<Task>) -> Option<Order> {
        let slot = &mut self[lane];
        if slot.task == task {
            return None;
        }
        let concerns_worker = task.is_some() || slot.is_running();
        let status = if task.is_some() { Status::Running(0.0) } else { Status::Done };
        *slot = Slot { task: task.clone(), ticket: slot.ticket + 1, status, outcome: None };
        concerns_worker.then_some(Order { lane, ticket: slot.ticket, task })
    }

    /// Stops the lane's work and keeps what it has.
    pub fn cancel(&mut self, lane: Lane) -> Option<Order> {
        let slot = Some(&mut self[lane]).filter(|slot| slot.is_running())?;
        (slot.ticket, slot.status) = (slot.ticket + 1, Status::Cancelled);
        Some(Order { lane, ticket: slot.ticket, task: None })
    }
}
