//! Adding the results of an analysis to the tree, for the commands and the screens alike.

use anyhow::{Context, Result};

use super::{ChosenBy, Edge, NodeId, Tree};
use crate::analysis::compare;
use crate::analysis::passage::{Passage, Split};
use crate::analysis::runs::{Mode, Run, Step};
use crate::analysis::ties::Ties;
use crate::analysis::verdict::{Deciders, Rival};
use crate::analysis::windows::Windows;
use crate::sampling::{RankAndChance, Settings};
use crate::scorer::Source;

impl Tree {
    /// Adds a run that starts at a prompt, and gives its last node.
    pub fn graft(&mut self, run: &Run) -> Result<NodeId> {
        let start = self.add_prompt(&run.start)?;
        self.extend(start, run)
    }

    /// Adds a run that starts at `node`, and gives its last node.
    pub fn extend(&mut self, node: NodeId, run: &Run) -> Result<NodeId> {
        let how = match run.mode {
            Mode::Beam => ChosenBy::Beam,
            Mode::Given => ChosenBy::Hand,
            _ if run.is_greedy() => ChosenBy::Greedy,
            _ => ChosenBy::Drawn,
        };
        self.add_steps(
            node,
            &run.steps,
            how,
            (run.mode != Mode::Greedy || run.settings.sampling.adjusts()).then_some(&run.settings),
        )
    }

    /// Adds as much of a passage as the model reads with this position, and gives the node before that.
    pub fn graft_passage(
        &mut self,
        passage: &Passage,
        windows: Windows,
        position: usize,
        source: &Source,
    ) -> Result<NodeId> {
        if position > windows.length {
            return self.add_prompt(&windows.before(&passage.text(source), position));
        }
        let end = passage.ids.len().min(windows.length);
        let mut node = self.add_prompt(&passage.before(passage.prompt_length.min(end), source))?;
        for (index, &token) in passage.ids[..end].iter().skip(passage.prompt_length).enumerate() {
            let seen = passage.seen.get(index).filter(|seen| !seen.leaders.is_empty());
            self[node].summary = self[node].summary.take().or(seen.cloned());
            let how = if passage.split == Split::AsWritten { ChosenBy::Logged } else { ChosenBy::Hand };
            node = self.add(node, Edge { how, ..Edge::given(token) })?;
        }
        self.visit(node);
        self.path(node).get(position).copied().context("the text has no such place")
    }

    pub fn add_steps(
        &mut self,
        node: NodeId,
        steps: &[Step],
        how: ChosenBy,
        under: Option<&Settings>,
    ) -> Result<NodeId> {
        steps.iter().try_fold(node, |node, step| {
            match under.filter(|under| under.sampling.adjusts_first()) {
                Some(under) if !step.summary.leaders.is_empty() => self.note(node, &step.summary, &under.sampling),
                _ if !step.summary.own().leaders.is_empty() => self[node].summary = Some(step.summary.own().clone()),
                _ => {}
            }
            self.add(node, Edge { token: step.id, how, under: under.cloned(), standing: step.standing })
        })
    }

    /// Adds a run that starts at `node`'s text. If it ran under another arithmetic, its figures don't
    /// hold here, and only its tokens are carried over.
    pub fn extend_or_carry(&mut self, node: NodeId, run: &Run) -> Result<NodeId> {
        if run.start.source.arithmetic.effective() == self.root_of(node).source.arithmetic.effective() {
            return self.extend(node, run);
        }
        run.ids().into_iter().try_fold(node, |node, token| self.add(node, Edge::carried(token)))
    }

    /// Adds runs that start at a prompt, and gives the end of the first one's prompt.
    pub fn graft_all<'a>(&mut self, runs: impl IntoIterator<Item = &'a Run>) -> Result<NodeId> {
        let ends = runs.into_iter().flat_map(Run::choices).map(|run| self.graft(run)).collect::<Result<Vec<_>>>()?;
        Ok(self.root_of(*ends.first().context("there are no runs")?).prompt_end)
    }

    /// Adds `run` beside `other`, makes it the path last visited, and gives the node at which they part.
    pub fn graft_fork(&mut self, run: &Run, other: &Run) -> Result<NodeId> {
        self.graft(other)?;
        let end = self.graft(run)?;
        self.visit(end);
        Ok(self.path(end)[run.start.ids.len() + compare::divergence(run, other).unwrap_or(0)])
    }

    /// Adds the greedy run with a branch for each rival. It gives the node before the closest token that decides the
    /// answer, or else the end of the prompt.
    pub fn graft_ties(&mut self, found: &Ties) -> Result<NodeId> {
        let greedy = found.greedy();
        let end = self.graft(greedy)?;
        found.prompt.iter().for_each(|scan| self.record(end, scan));
        let path = self.path(end);
        for tie in found.near_ties().iter().filter(|tie| !tie.in_prompt) {
            let best = &greedy.steps[tie.position - greedy.start.ids.len()];
            let futures = found.futures_at(tie.position);
            for ((future, &(token, gap)), rank) in futures.into_iter().zip(&best.summary.leaders).zip(1..) {
                let standing = standing_behind(best, rank, gap);
                let how = if rank == 1 { ChosenBy::Greedy } else { ChosenBy::Grown };
                let contender = self.add(path[tie.position], Edge { token, how, under: None, standing })?;
                self.extend(contender, future)?;
            }
        }
        for Rival { race, path: rivals_path, .. } in found.deciders().into_iter().flat_map(Deciders::rivals) {
            let best = &greedy.steps[race.step_in(greedy)];
            let place = best.summary.leaders.iter().position(|&(id, _)| id == race.second);
            let standing = place.and_then(|place| standing_behind(best, place + 1, race.gap));
            let edge = Edge { token: race.second, how: ChosenBy::Grown, under: None, standing };
            let rival = self.add(path[race.position], edge)?;
            self.extend(rival, rivals_path)?;
        }
        match found.deciders().and_then(|deciders| deciders.deciding().next()) {
            Some(closest) => Ok(path[closest.race.position]),
            None => Ok(self.root_of(end).prompt_end),
        }
    }
}

/// Where the model put the token of this rank, which trails a greedy step's own by this gap.
fn standing_behind(best: &Step, rank: usize, gap: f64) -> Option<RankAndChance> {
    // After a penalty, a gap no longer tells where the model itself put a token.
    if best.summary.own.is_some() {
        return None;
    }
    Some(RankAndChance { rank, raw_probability: best.raw_probability()? * (-gap).exp() })
}
