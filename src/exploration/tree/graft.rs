//! Adds the results of an analysis, such as generated runs, to the tree of paths. Both the commands and the interactive
//! screens use these functions.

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
    /// Adds the run's prompt to the tree of paths, if the tree doesn't have it yet, and then the run's tokens. Returns
    /// the node of the run's last token.
    pub fn graft(&mut self, run: &Run) -> Result<NodeId> {
        let start = self.add_prompt(&run.start)?;
        self.extend(start, run)
    }

    /// Adds the run's tokens as a path below `node`, and returns the node of the last token.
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

    /// Adds to the tree of paths the part of the text `passage` that the model reads when it scores the token at
    /// `position`. A text that is longer than the context is read in overlapping parts, which `windows` describes, and
    /// only the part with `position` is added. Returns the node just before the token at `position`.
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

    /// Adds `run`, which continues the text of `node`, as a path below `node`, and returns the path's last node. Each
    /// root of the tree stores scores for one arithmetic. If the run used a different arithmetic from the root above
    /// `node`, only the run's tokens are copied, without their scores.
    pub fn extend_or_carry(&mut self, node: NodeId, run: &Run) -> Result<NodeId> {
        if run.start.source.arithmetic.effective() == self.root_of(node).source.arithmetic.effective() {
            return self.extend(node, run);
        }
        run.ids().into_iter().try_fold(node, |node, token| self.add(node, Edge::carried(token)))
    }

    /// Adds each run to the tree of paths, together with its prompt. Returns the node at which the first run's prompt
    /// ends.
    pub fn graft_all<'a>(&mut self, runs: impl IntoIterator<Item = &'a Run>) -> Result<NodeId> {
        let ends = runs.into_iter().flat_map(Run::choices).map(|run| self.graft(run)).collect::<Result<Vec<_>>>()?;
        Ok(self.root_of(*ends.first().context("there are no runs")?).prompt_end)
    }

    /// Adds the two runs `other` and `run` to the tree of paths, and marks `run` as the path that the user last
    /// visited. Returns the node at which the two runs fork.
    pub fn graft_fork(&mut self, run: &Run, other: &Run) -> Result<NodeId> {
        self.graft(other)?;
        let end = self.graft(run)?;
        self.visit(end);
        Ok(self.path(end)[run.start.ids.len() + compare::divergence(run, other).unwrap_or(0)])
    }

    /// Adds to the tree of paths the greedy run from `found`, a finished search for near-ties, with a branch for each
    /// rival token. Returns the node before the deciding token that has the smallest gap, or the end of the prompt if
    /// there is no deciding token.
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

/// Computes the rank and the model's own chance of a token that has this `rank` and trails the top token by `gap`.
/// `best` is the greedy run's record of the top token at the same position. Returns `None` if the chance can't be
/// derived from the gap.
fn standing_behind(best: &Step, rank: usize, gap: f64) -> Option<RankAndChance> {
    // If a penalty or a bias has changed the scores, the gap is between the changed scores, so it doesn't give the
    // model's own rank or chance.
    if best.summary.own.is_some() {
        return None;
    }
    Some(RankAndChance { rank, raw_probability: best.raw_probability()? * (-gap).exp() })
}
