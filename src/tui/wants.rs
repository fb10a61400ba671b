//! Keeps the worker's tasks in step with the screen: after every message, each lane's task is
//! derived from the state afresh, and only differences become orders.

use super::app::{App, Effect, ModelState};
use super::chart::{BARS, Chart};
use super::lanes::{Lane, Outcome, Reply, Status, Task};
use crate::analysis::grow::Branch;
use crate::analysis::runs::{Mode, Run};
use crate::analysis::scan::Scan;
use crate::analysis::{compare, repeat, ties};
use crate::exploration::ScreenId;
use crate::exploration::tree::{Edge, How, NodeId};
use crate::kernels::Precision;
use crate::model::{Kernels, Progress};
use crate::sampling::Settings;
use crate::scorer::{Arithmetic, OUTPUTS_A_PASS, Prefix, ScorerInfo};

const RECENT: usize = 32;
const SURVEY_TOKENS: usize = 32;

impl App {
    pub(super) fn sync(&mut self) {
        if matches!(self.model, ModelState::NotAsked) && (self.needs_model() || self.is_editing()) {
            self.model = ModelState::Loading(Progress::Reading);
            self.effects.push(Effect::LoadModel);
        }
        self.show_pending();
        self.sync_chart();
        while self.follow_intent() {
            self.sync_chart();
        }
        self.continue_bare_prompt();
        self.sync_tour();
        self.follow_screen();
        let prefix = self.prefix();
        let can_score =
            prefix.as_ref().is_some_and(|prefix| !prefix.source.scorer.reads_text() || self.model_info().is_some());
        for lane in Lane::ALL {
            let task = prefix.as_ref().filter(|_| can_score).and_then(|prefix| self.task(lane, prefix));
            self.effects.extend(self.lanes.want(lane, task).map(Effect::Order));
        }
        self.settle_words();
        let now = (self.settings(), self.work.cursor);
        self.work.is_real |= self.work.as_opened.is_some_and(|then| then != now || self.work.edits > 0);
    }

    /// A key, a lesson or an opened file may have changed the screen.
    fn follow_screen(&mut self) {
        if self.screen.is_lab() {
            self.last_lab = self.screen;
        }
        if !self.sliders().contains(&self.focus) {
            self.focus = self.sliders()[0];
        }
    }

    pub(super) fn sync_chart(&mut self) {
        let (prefix, settings, is_editing) = (self.prefix(), self.settings(), self.is_editing());
        self.chart = self.chart.take().filter(|chart| Some(&chart.prefix) == prefix.as_ref()).or_else(|| {
            let (prefix, scores) = self.recent.iter().find(|(known, _)| Some(known) == prefix.as_ref())?.clone();
            let tree = &self.work.tree;
            let onward = tree[self.work.cursor].next.and_then(|next| tree[next].edge()).filter(|_| !is_editing);
            Some(Chart::new(prefix, scores, settings, onward.map(|edge| edge.token)))
        });
        if let Some(chart) = &mut self.chart {
            chart.follow(settings);
            if !is_editing {
                self.work.tree[self.work.cursor].summary.get_or_insert_with(|| chart.scores().summary());
            }
        }
    }

    /// The Tree and the Lab look along a text, so a prompt without one gets its greedy continuation.
    fn continue_bare_prompt(&mut self) {
        let end = self.work.prompt_end();
        let is_bare = self.work.tree[end].children.is_empty()
            && self.work.source().scorer.reads_text()
            && !self.work.surveyed.contains(&end);
        if is_bare && self.looks_along_text() && self.survey().is_some() {
            self.work.surveyed.push(end);
            self.graft_survey();
        }
    }

    /// The Noise panel's figures are about the greedy text without the noise.
    fn survey_start(&self) -> Prefix {
        let prompt = self.work.prompt();
        if self.screen == ScreenId::Noise {
            prompt.under(self.quiet_lab(self.setup.arithmetic.precision))
        } else {
            prompt
        }
    }

    fn survey(&self) -> Option<&Run> {
        self.lanes[Lane::Survey].finished_runs()?.first().filter(|greedy| greedy.start == self.survey_start())
    }

    fn graft_survey(&mut self) -> Option<NodeId> {
        let (greedy, end) = (self.survey()?.clone(), self.work.prompt_end());
        let grafted = self.work.tree.extend_or_carry(end, &greedy);
        self.attempt(grafted)
    }

    pub(super) fn follow_survey(&mut self) {
        if let Some(end) = self.graft_survey() {
            self.work.tree.visit(end);
            self.go(self.work.prompt_end());
        }
    }

    fn looks_along_text(&self) -> bool {
        matches!(self.screen, ScreenId::Tree | ScreenId::Precision | ScreenId::Noise)
    }

    fn task(&self, lane: Lane, prefix: &Prefix) -> Option<Task> {
        let (settings, lab) = (self.settings(), self.setup.arithmetic);
        let length =
            |length: usize| if !prefix.source.scorer.reads_text() && lane != Lane::Compare { 1 } else { length };
        let unchanged = || self.lanes[lane].task.clone();
        // With the stock kernels, extra rows would change the last bits of the real ones.
        let may_idle = self.screen == ScreenId::Explore && self.setup.capabilities(&prefix.source.scorer).looks_ahead;
        match lane {
            Lane::Chart => {
                (self.chart.is_none() && !self.is_context_full()).then(|| Task::Scores(vec![prefix.clone()]))
            }
            Lane::Grow => self.growing.map(|node| {
                unchanged()
                    .unwrap_or_else(|| Task::Grow { start: self.work.tree.prefix(node), tie_gap: settings.tie_gap })
            }),
            Lane::Compare | Lane::Repeat if self.is_editing() => unchanged(),
            _ if self.is_editing() => None,
            Lane::Survey if self.looks_along_text() => Some(Task::Runs(vec![Run::new(
                self.survey_start(),
                Settings { seed: 0, ..settings },
                Mode::Greedy,
                length(SURVEY_TOKENS),
            )])),
            Lane::Trial if self.screen == ScreenId::Noise && !self.is_context_full() => Some(Task::Trial {
                prefix: prefix.under(self.quiet_lab(lab.precision)),
                sigma: lab.noise,
                server_seed: lab.server_seed,
            }),
            Lane::Line => self.unscored_piece().map(Task::Scan),
            Lane::Lab if self.screen == ScreenId::Precision => Some(self.lab_scan(&Precision::ALL, 0.0)),
            Lane::Lab if self.screen == ScreenId::Noise => Some(self.lab_scan(&[lab.precision], lab.noise)),
            Lane::Compare if self.screen == ScreenId::Compare => Some(Task::Runs(compare::plan(
                &self.work.prompt(),
                settings,
                self.experiments.lineup(),
                length(self.experiments.compare.length),
            ))),
            Lane::Repeat if self.screen == ScreenId::Repeat => Some(Task::Runs(repeat::plan(
                &self.work.prompt().under(lab),
                settings,
                self.experiments.repeat.runs,
                length(self.experiments.repeat.length),
            ))),
            // An experiment goes on, and its results stay, while the user looks elsewhere.
            Lane::Compare | Lane::Repeat => unchanged(),
            Lane::Ahead if may_idle => self.look_ahead(),
            Lane::Rank if may_idle && !self.playing && self.chart.is_some() => Some(Task::Rank(prefix.clone())),
            Lane::Futures
                if matches!(self.screen, ScreenId::Explore | ScreenId::Tree)
                    && !self.playing
                    && prefix.source.scorer.reads_text() =>
            {
                let summary = self.work.tree[self.work.cursor]
                    .summary
                    .as_ref()
                    .filter(|summary| summary.is_tie(settings.tie_gap))?;
                let contenders = summary.contenders(settings.tie_gap).map(|(id, _)| id).collect::<Vec<_>>();
                let scorer = ScorerInfo {
                    vocabulary: self.vocabulary(),
                    context: self.context(),
                    capabilities: self.setup.capabilities(&prefix.source.scorer),
                };
                Some(Task::Runs(ties::futures(prefix, &contenders, &scorer)))
            }
            _ => None,
        }
    }

    pub(super) fn quiet_lab(&self, precision: Precision) -> Arithmetic {
        Arithmetic { precision, ..self.setup.arithmetic }.steady()
    }

    /// Along the line, leaving out the far start of a long prompt.
    fn lab_scan(&self, precisions: &[Precision], sigma: f64) -> Task {
        let line = self.work.tree.prefix(self.work.tree.end(self.work.cursor));
        let earliest = self.work.position().min(self.work.reply_start());
        let from = (earliest / OUTPUTS_A_PASS * OUTPUTS_A_PASS).max(line.source.first_scored());
        Task::Scan(Scan::new(
            precisions.iter().map(|&precision| line.under(self.quiet_lab(precision))).collect(),
            from,
            self.context(),
            sigma,
        ))
    }

    fn unscored_piece(&self) -> Option<Scan> {
        let (tree, line) = (&self.work.tree, self.work.line());
        let first = usize::from(self.work.source().scorer.reads_text());
        let lacks = |&position: &usize| {
            tree[line[position]].summary.is_none()
                || tree[line[position + 1]].edge().is_some_and(|edge| edge.standing.is_none())
        };
        let from = (first..line.len() - 1).find(lacks)?;
        let last = (from..(from + OUTPUTS_A_PASS - 1).min(line.len() - 1)).rfind(lacks)?;
        Some(Scan::new(vec![tree.prefix(line[last + 1])], from, self.context(), 0.0))
    }

    fn look_ahead(&self) -> Option<Task> {
        let chart = self.chart.as_ref().filter(|chart| chart.prefix.ids.len() < self.context())?;
        let mut ranks = if self.playing { Vec::new() } else { chart.ranks(BARS) };
        ranks.extend(Some(chart.pick.0).filter(|pick| !ranks.contains(pick)));
        let prefixes = ranks.into_iter().map(|rank| chart.prefix.then(&[chart.scores().at_rank(rank)]));
        let unknown: Vec<Prefix> =
            prefixes.filter(|prefix| self.recent.iter().all(|(known, _)| known != prefix)).collect();
        (!unknown.is_empty()).then_some(Task::Scores(unknown))
    }

    pub(super) fn receive(&mut self, Reply { lane, ticket, result }: Reply) {
        if ticket != self.lanes[lane].ticket {
            return;
        }
        self.lanes[lane].status = match &result {
            Ok((_, progress)) if *progress < 1.0 => Status::Running(*progress),
            Ok(_) => Status::Done,
            Err(error) => Status::Failed(error.clone()),
        };
        match result.map(|(outcome, _)| outcome) {
            Ok(Outcome::Scores(scores)) => {
                self.recent.extend(scores);
                self.recent.drain(..self.recent.len().saturating_sub(RECENT));
            }
            Ok(Outcome::Scan(scan)) if lane == Lane::Line => {
                self.work.tree.record(self.work.tree.end(self.work.cursor), &scan)
            }
            Ok(Outcome::Branches(branches)) => branches.into_iter().for_each(|branch| self.add_shoot(branch)),
            Ok(outcome) => self.lanes[lane].outcome = Some(outcome),
            // Work that nobody asked for fails in silence; the error shows if the user goes there.
            Err(_) if matches!(lane, Lane::Ahead | Lane::Rank) => {}
            Err(error) => {
                self.halt();
                self.complain(error);
            }
        }
        if lane == Lane::Grow && !self.lanes[lane].is_running() {
            self.growing = None;
        }
    }

    fn add_shoot(&mut self, branch: Branch) {
        let Some(start) = self.growing else { return };
        let added = self.work.tree.graft_branch(start, &branch);
        if self.attempt(added).is_none() {
            self.growing = None;
        }
    }
}
