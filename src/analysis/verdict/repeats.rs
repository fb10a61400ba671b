//! The margin on a real server, which is measured by sending the same request again.

use std::sync::Arc;

use anyhow::Result;

use super::detours::{self, Detours};
use super::margin::{LEAST_WOBBLE, Margin, Measure, Verdict};
use super::obstacles::why_misleading;
use super::token_race::{TokenRace, deciding_steps};
use crate::analysis::Job;
use crate::analysis::answer::{Judge, Parts};
use crate::analysis::runs::{Mode, Run, Runs, Stop};
use crate::sampling::Settings;
use crate::scorer::Engine;
use crate::token::shared_start;

/// How often a greedy request is sent again for its margin.
pub const REPEATS: usize = 4;
/// The same where a race is close, on a server that the user hosts.
pub const MOST_REPEATS: usize = 12;
// These three are fitted to benches/prompts and assets/tickets.csv, and `cargo bench --bench server` tries them on others.
/// After the first repeats, a race that is within this many wobbles of a loss is close.
const CLOSE_WOBBLES: f64 = 8.0;
/// A dozen repeats can show as little as two thirds of a server's real scatter, so three wobbles would be too few.
const AT_RISK_WOBBLES: f64 = 5.0;

/// The margin on a server, where the wobble is measured.
#[derive(Clone, Debug)]
pub struct Repeats {
    greedy: Run,
    judge: Option<Arc<Judge>>,
    races: Vec<TokenRace>,
    runs: Runs,
    measure: Measure,
    /// With a judge, these are followed once the wobble is known.
    detours: Option<Detours>,
}

impl PartialEq for Repeats {
    fn eq(&self, other: &Self) -> bool {
        self.runs == other.runs && self.greedy.ids() == other.greedy.ids()
    }
}

impl Repeats {
    pub fn new(greedy: &Run, judge: Option<&Arc<Judge>>) -> Self {
        let races = match why_misleading(greedy) {
            Some(_) => Vec::new(),
            None => TokenRace::deciding(greedy, judge.map(Arc::as_ref)),
        };
        // An audit grades every reply, and so sends the request again even if there is no race to measure.
        let runs = Runs::new(vec![repeat_of(greedy); if races.is_empty() && judge.is_none() { 0 } else { REPEATS }]);
        Self {
            greedy: greedy.clone(),
            judge: judge.cloned(),
            races,
            runs,
            measure: Measure::RealRepeats,
            detours: None,
        }
    }

    /// The race's gap in each run that got there, once for each different result.
    fn gaps(&self, race: &TokenRace) -> Vec<f64> {
        let step = race.position - self.greedy.start.ids.len();
        let ids = self.greedy.ids();
        let in_run = |run: &Run| {
            let leaders = &run.steps.get(step).filter(|_| shared_start(&ids, &run.ids()) >= step)?.summary.leaders;
            let behind = |token| leaders.iter().find(|&&(id, _)| id == token).map(|&(_, gap)| gap);
            Some(behind(race.second)? - behind(race.first)?)
        };
        let mut gaps: Vec<f64> = self.runs.runs.iter().filter_map(in_run).chain([race.gap]).collect();
        gaps.sort_by(f64::total_cmp);
        gaps.dedup();
        gaps
    }

    /// The standard deviation of a gap between identical requests. All rivals at a position count, as one has too few values.
    fn wobble(&self, position: usize) -> f64 {
        let (mut squares, mut freedom) = (0.0, 0.0);
        for gaps in self.races.iter().filter(|race| race.position == position).map(|race| self.gaps(race)) {
            squares += gaps.iter().map(|gap| (gap - mean(&gaps)).powi(2)).sum::<f64>();
            freedom += gaps.len() as f64 - 1.0;
        }
        (squares / f64::max(freedom, 1.0)).sqrt().max(LEAST_WOBBLE)
    }

    pub fn runs(&self) -> &[Run] {
        &self.runs.runs
    }

    /// The races that may change these parts of the answer, each with its wobble.
    fn counted(&self, parts: Parts) -> Vec<(TokenRace, f64)> {
        let counts = |race: &&TokenRace| {
            detours::counts(self.judge.as_deref(), self.detours.as_ref(), race.position, race.second, parts)
        };
        let with_wobble = |races: &[TokenRace]| {
            let wobble = self.wobble(races[0].position);
            races.iter().filter(counts).map(|&race| (race, wobble)).collect::<Vec<_>>()
        };
        self.races.chunk_by(|a, b| a.position == b.position).flat_map(with_wobble).collect()
    }

    /// Those of the counted races whose mean lead is at most so many wobbles.
    fn within(&self, wobbles: f64, parts: Parts) -> Vec<(TokenRace, f64)> {
        self.counted(parts).into_iter().filter(|(race, wobble)| mean(&self.gaps(race)) <= wobbles * wobble).collect()
    }

    /// The first position at which a repeat with another reply, or with a judge another answer, leaves the greedy run.
    fn first_change(&self, parts: Parts) -> Option<usize> {
        let has_changed = |other: &&Run| match &self.judge {
            Some(judge) => judge.changes_in_run(other).overlaps(parts),
            None => other.reply_key() != self.greedy.reply_key(),
        };
        let others = self.runs.runs.iter().chain([&self.greedy]).flat_map(Run::choices).filter(|run| run.has_reply());
        let ids = self.greedy.ids();
        others.filter(has_changed).map(|other| self.greedy.start.ids.len() + shared_start(&ids, &other.ids())).min()
    }

    /// Whether the server's figures show how safe this token of the reply was.
    fn is_measured(&self, step: usize) -> bool {
        let has_race = self.races.iter().any(|race| race.position == self.greedy.start.ids.len() + step);
        let rank = self.greedy.steps[step].rank;
        let is_constrained = self
            .greedy
            .start
            .transcript
            .as_ref()
            .is_some_and(|transcript| transcript.chat.extras.constraint().is_some());
        if self.greedy.settings.sampling.schema.is_some() {
            // Without an allowed rival in sight, a token has its rank only if no unseen one can be near it.
            return has_race || rank.is_some();
        }
        // If T = 0 took another token than the best, then a penalty of the server's own has decided the race.
        let has_all_settings = self.greedy.settings.sampling.given.is_none();
        has_race && (rank == Some(1) || has_all_settings || is_constrained || !self.greedy.is_greedy())
    }

    pub fn margin(&self, parts: Parts) -> Option<Margin> {
        let mut races = self.counted(parts);
        let first_change = self.first_change(parts);
        let is_in_time = |step: &usize| {
            self.judge.as_ref().is_none_or(|judge| judge.open_at(self.greedy.start.ids.len() + step).overlaps(parts))
        };
        let deciding = (0..deciding_steps(&self.greedy, self.judge.as_deref())).filter(is_in_time);
        let unmeasured: Vec<usize> = deciding.filter(|&step| !self.is_measured(step)).collect();
        // Most servers give no figures for the token that ends a reply.
        let is_end = |&step: &usize| step + 1 == self.greedy.steps.len() && self.greedy.stop == Some(Stop::EndOfText);
        let verdict = if first_change.is_some() || races.iter().any(|(race, _)| race.gap <= 0.0) {
            Verdict::Flips
        } else if !self.within(AT_RISK_WOBBLES, parts).is_empty() || !unmeasured.iter().all(is_end) {
            Verdict::AtRisk
        } else {
            Verdict::Holds
        };
        let changed = races.iter().map(|&(race, _)| race).find(|race| Some(race.position) == first_change);
        if races.is_empty() && (parts == Parts::ALL || verdict != Verdict::Holds) {
            // No race that was seen can change the answer, so the margin names the closest of those that can't.
            races = self.races.iter().map(|&race| (race, self.wobble(race.position))).collect();
        }
        let margin = Margin::new(verdict, self.measure, races)?;
        Some(Margin { unmeasured: unmeasured.len(), closest: changed.unwrap_or(margin.closest), ..margin })
    }
}

fn repeat_of(greedy: &Run) -> Run {
    let settings = match greedy.mode {
        Mode::Greedy => Settings::of(greedy.settings.sampling.to_greedy()),
        _ => greedy.settings.clone(),
    };
    Run::new(greedy.start.clone(), settings, Mode::Isolated, greedy.length)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

impl Job for Repeats {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        match &mut self.detours {
            Some(detours) if !detours.is_done() => detours.step(engine)?,
            _ => self.runs.step(engine)?,
        }
        let capabilities = engine.info(&self.greedy.start.source)?.capabilities;
        if capabilities.adds_traffic {
            self.measure = Measure::RealTraffic;
        }
        if let Some(judge) = &self.judge
            && self.runs.is_done()
            && self.detours.is_none()
        {
            let close = self.within(CLOSE_WOBBLES, Parts::ALL);
            let close_gap = CLOSE_WOBBLES * close.iter().map(|&(_, wobble)| wobble).fold(0.0, f64::max);
            let close = close.into_iter().map(|(race, _)| race).filter(|race| !race.stands_for_the_rest(&self.greedy));
            let may_generate = capabilities.continues(&self.greedy.start);
            self.detours = Some(Detours::new(judge, &self.greedy, close.collect(), close_gap, may_generate));
        }
        let all = self.judge.as_ref().map_or(Parts::only(0), |judge| judge.all_parts());
        let is_undecided =
            |part: Parts| self.first_change(part).is_none() && !self.within(CLOSE_WOBBLES, part).is_empty();
        let is_open = || (0..Parts::MOST).map(Parts::only).filter(|part| part.overlaps(all)).any(is_undecided);
        if self.is_done() && capabilities.adds_traffic && self.runs.runs.len() == REPEATS && is_open() {
            self.runs.runs.resize(MOST_REPEATS, repeat_of(&self.greedy));
        }
        Ok(())
    }

    fn progress(&self) -> f64 {
        if self.detours.as_ref().is_some_and(|detours| !detours.is_done()) { 0.9 } else { self.runs.progress() }
    }
}
