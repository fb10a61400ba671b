//! The margin on a real server, which is measured by sending the same request again.

use std::sync::Arc;

use anyhow::Result;

use super::chance::{self, AT_RISK, FLIPS, RaceRisk};
use super::detours::{self, Detours};
use super::margin::{LEAST_WOBBLE, Margin, Measure, Seen};
use super::obstacles::why_misleading;
use super::token_race::{TokenRace, deciding_steps};
use super::wobble::{POOLED_TOKENS, gap_variance_between, mean};
use crate::analysis::Job;
use crate::analysis::answer::{Judge, Parts};
use crate::analysis::runs::{Mode, Run, Runs, Stop};
use crate::sampling::{Settings, Summary};
use crate::scorer::Engine;
use crate::token::{TokenId, shared_start};

/// How often a request is sent again at first.
const FIRST_REPEATS: usize = 2;
/// How often it is sent again in all, if the first repeats leave its verdict in doubt.
pub const MOST_REPEATS: usize = 4;

/// The first repeats may all have the same figures by luck. A smaller gap than this then still gets the other repeats.
const DOUBTFUL_GAP: f64 = 1.0;
/// Servers write a log-probability below this for a token that they have no figure for.
const LEAST_REAL_FIGURE: f64 = -100.0;

#[derive(Clone, Debug)]
pub struct Repeats {
    /// The reply whose margin this is.
    first: Run,
    judge: Option<Arc<Judge>>,
    races: Vec<TokenRace>,
    repeats: Runs,
    measure: Measure,
    /// The wobble that the same server has shown for other prompts, or 0 if it has shown none.
    pub wobble_elsewhere: f64,
    /// With a judge, the rivals of the close races are followed after the first repeats.
    detours: Option<Detours>,
}

impl PartialEq for Repeats {
    fn eq(&self, other: &Self) -> bool {
        self.repeats == other.repeats && self.first.ids() == other.first.ids()
    }
}

impl Repeats {
    pub fn new(first: &Run, judge: Option<&Arc<Judge>>) -> Self {
        let races = match why_misleading(first) {
            Some(_) => Vec::new(),
            None => TokenRace::deciding(first, judge.map(Arc::as_ref)),
        };
        // An audit grades every reply, and so sends the request again even if there is no race to measure.
        let count = if races.is_empty() && judge.is_none() { 0 } else { FIRST_REPEATS };
        let repeats = Runs::new(vec![repeat_of(first); count]);
        Self {
            first: first.clone(),
            judge: judge.cloned(),
            races,
            repeats,
            measure: Measure::RealRepeats,
            wobble_elsewhere: 0.0,
            detours: None,
        }
    }

    pub fn runs(&self) -> &[Run] {
        &self.repeats.runs
    }

    pub fn detours(&self) -> Option<&Detours> {
        self.detours.as_ref()
    }

    /// The different figures that the runs show at this step, among the runs that got there by the same tokens.
    /// A server that takes a whole prompt from its cache repeats its figures exactly, which says nothing new.
    fn figures_at(&self, step: usize) -> Vec<&Summary> {
        let ids = self.first.ids();
        let mut different = vec![&self.first.steps[step].summary];
        for run in self.runs().iter().filter(|run| shared_start(&ids, &run.ids()) >= step) {
            if let Some(own) = run.steps.get(step).map(|step| &step.summary)
                && own.gap().is_some()
                && different.iter().all(|known| known.leaders != own.leaders)
            {
                different.push(own);
            }
        }
        different
    }

    /// The races, step by step.
    fn races_by_step(&self) -> impl Iterator<Item = (usize, &[TokenRace])> {
        self.races.chunk_by(|a, b| a.position == b.position).map(|races| (races[0].step_in(&self.first), races))
    }

    /// The mean wobble of the steps whose figures have moved. It is `None` if none has.
    pub fn wobble(&self) -> Option<f64> {
        let each: Vec<f64> =
            self.races_by_step().filter_map(|(step, _)| pooled_wobble(&self.figures_at(step))).collect();
        (!each.is_empty()).then(|| mean(&each))
    }

    /// The risk of every race.
    pub fn risks(&self) -> Vec<RaceRisk> {
        let assumed = self.wobble().unwrap_or(0.0).max(self.wobble_elsewhere);
        let mut risks = Vec::new();
        for (step, races) in self.races_by_step() {
            let figures = self.figures_at(step);
            let wobble = pooled_wobble(&figures).unwrap_or(assumed).max(LEAST_WOBBLE);
            // If every run so far had the same figures here, the next one probably has them too.
            let moves_at_all = if figures.len() > 1 { 1.0 } else { 1.0 / (self.runs().len() + 2) as f64 };
            for &race in races {
                let gap_in = |summary: &&Summary| Some(behind(summary, race.second)? - behind(summary, race.first)?);
                let gaps: Vec<f64> = figures.iter().filter_map(gap_in).collect();
                // A further run lies around the true mean, which the mean of so few gaps misses by a part of the wobble.
                let spread = wobble * (1.0 + 1.0 / gaps.len() as f64).sqrt();
                // A drawn token may trail its rival. That rival can then only win by the draw, which is counted apart.
                let chance = if race.gap < 0.0 { 0.0 } else { moves_at_all * chance::of_losing(mean(&gaps), spread) };
                risks.push(RaceRisk { race, wobble, chance });
            }
        }
        risks
    }

    fn changing(&self, risks: &[RaceRisk], parts: Parts) -> Vec<RaceRisk> {
        detours::changing(self.judge.as_deref(), self.detours.as_ref(), risks, parts)
    }

    /// Every reply that the server has given to the request.
    fn replies(&self) -> impl Iterator<Item = &Run> {
        self.runs().iter().chain([&self.first]).flat_map(Run::choices).filter(|run| run.has_reply())
    }

    /// For each reply that differs from the first, or with a judge answers otherwise, the position at which it leaves.
    fn changes(&self, parts: Parts) -> Vec<usize> {
        let has_changed = |other: &&Run| match &self.judge {
            Some(judge) => judge.changes_in_run(other).overlaps(parts),
            None => other.reply_key() != self.first.reply_key(),
        };
        let ids = self.first.ids();
        let leaves_at = |other: &Run| self.first.start.ids.len() + shared_start(&ids, &other.ids());
        self.replies().filter(has_changed).map(leaves_at).collect()
    }

    /// Whether the server's figures show how safe this token of the reply was.
    fn is_measured(&self, step: usize) -> bool {
        let Run { start, settings, steps, .. } = &self.first;
        let has_race = self.races.iter().any(|race| race.position == start.ids.len() + step);
        let rank = steps[step].rank;
        if settings.sampling.schema.is_some() {
            // Without an allowed rival in sight, a token has its rank only if no unseen one can be near it.
            return has_race || rank.is_some();
        }
        let is_constrained =
            start.transcript.as_ref().is_some_and(|transcript| transcript.chat.extras.constraint().is_some());
        // If T = 0 took another token than the best, then a penalty of the server's own has decided the race.
        let has_all_settings = settings.sampling.given.is_none();
        has_race && (rank == Some(1) || has_all_settings || is_constrained || !self.first.is_greedy())
    }

    /// The steps that come in time to change these parts of the answer, but whose races the server hasn't shown.
    fn unmeasured(&self, parts: Parts) -> Vec<usize> {
        let is_in_time = |step: &usize| {
            self.judge.as_ref().is_none_or(|judge| judge.open_at(self.first.start.ids.len() + step).overlaps(parts))
        };
        let deciding = (0..deciding_steps(&self.first, self.judge.as_deref())).filter(is_in_time);
        deciding.filter(|&step| !self.is_measured(step)).collect()
    }

    /// Whether one of those steps may hide a race. The token that ends a reply doesn't count, as most servers give no figures for it.
    fn may_hide_a_race(&self, unmeasured: &[usize]) -> bool {
        let is_end = |&step: &usize| step + 1 == self.first.steps.len() && self.first.stop == Some(Stop::EndOfText);
        !unmeasured.iter().all(is_end)
    }

    pub fn margin(&self, parts: Parts) -> Option<Margin> {
        let changes = self.changes(parts);
        let seen = Seen { runs: self.replies().count(), changed: changes.len() };
        let unmeasured = self.unmeasured(parts);
        let least_chance = match seen.changed {
            0 if self.may_hide_a_race(&unmeasured) => AT_RISK,
            0 => 0.0,
            changed if self.first.is_greedy() => FLIPS.max(changed as f64 / seen.runs as f64),
            // The chance of a draw is known far better from the figures than from a few runs.
            _ => FLIPS,
        };

        let risks = self.risks();
        let counted = self.changing(&risks, parts);
        let mut margin = match Margin::of(self.measure, &counted) {
            Some(margin) => margin,
            None if parts == Parts::ALL || least_chance > 0.0 => Margin::of_harmless(self.measure, &risks)?,
            None => return None,
        };
        let first_change = changes.iter().min();
        if let Some(lost) = counted.iter().find(|risk| Some(&risk.race.position) == first_change) {
            (margin.closest, margin.wobble) = (lost.race, lost.wobble);
        }
        Some(Margin { unmeasured: unmeasured.len(), seen: Some(seen), ..margin.at_least(least_chance) })
    }

    /// Whether more repeats could tell something new about any part of the answer.
    fn is_in_doubt(&self) -> bool {
        let risks = self.risks();
        let is_doubtful =
            |risk: &RaceRisk| risk.is_close() || (risk.wobble <= LEAST_WOBBLE && risk.race.gap < DOUBTFUL_GAP);
        let is_part_in_doubt = |part: Parts| {
            // Where there are no figures, the repeats' texts are the only evidence.
            let lacks_figures = self.races.is_empty() || self.may_hide_a_race(&self.unmeasured(part));
            lacks_figures || (self.changes(part).is_empty() && self.changing(&risks, part).iter().any(is_doubtful))
        };
        let all = self.judge.as_ref().map_or(Parts::only(0), |judge| judge.all_parts());
        (0..Parts::MOST).map(Parts::only).filter(|part| part.overlaps(all)).any(is_part_in_doubt)
    }
}

fn repeat_of(first: &Run) -> Run {
    let settings = match first.mode {
        Mode::Greedy => Settings::of(first.settings.sampling.to_greedy()),
        _ => first.settings.clone(),
    };
    Run::new(first.start.clone(), settings, Mode::Isolated, first.length)
}

/// How far this token trails the best one, if the server has shown it.
fn behind(summary: &Summary, token: TokenId) -> Option<f64> {
    summary.leaders.iter().find(|&&(id, _)| id == token).map(|&(_, gap)| gap)
}

/// The wobble at one step, pooled over the best tokens that every run shows. It is `None` if there is nothing to compare.
fn pooled_wobble(figures: &[&Summary]) -> Option<f64> {
    let figure_in = |summary: &Summary, token| behind(summary.own(), token).filter(|&gap| -gap > LEAST_REAL_FIGURE);
    let best = figures.first()?.own().leaders.iter().map(|&(id, _)| id);
    let is_in_all = |&token: &TokenId| figures.iter().all(|summary| figure_in(summary, token).is_some());
    let pool: Vec<TokenId> = best.filter(is_in_all).take(POOLED_TOKENS).collect();
    if pool.len() < 2 {
        return None;
    }
    let of_run = |summary: &&Summary| pool.iter().filter_map(|&token| figure_in(summary, token)).collect();
    gap_variance_between(&figures.iter().map(of_run).collect::<Vec<_>>()).map(f64::sqrt)
}

impl Job for Repeats {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        match &mut self.detours {
            Some(detours) if !detours.is_done() => detours.step(engine)?,
            _ => self.repeats.step(engine)?,
        }
        let capabilities = engine.info(&self.first.start.source)?.capabilities;
        if capabilities.adds_traffic {
            self.measure = Measure::RealTraffic;
        }
        if let Some(judge) = &self.judge
            && self.repeats.is_done()
            && self.detours.is_none()
        {
            let may_generate = capabilities.continues(&self.first.start);
            self.detours = Some(Detours::of_close_races(judge, &self.first, &self.risks(), may_generate));
        }
        if self.is_done() && self.runs().len() == FIRST_REPEATS && self.is_in_doubt() {
            self.repeats.runs.resize(MOST_REPEATS, repeat_of(&self.first));
        }
        Ok(())
    }

    fn is_waiting(&self) -> bool {
        self.repeats.is_waiting() || self.detours.as_ref().is_some_and(Job::is_waiting)
    }

    fn progress(&self) -> f64 {
        if self.detours.as_ref().is_some_and(|detours| !detours.is_done()) { 0.9 } else { self.repeats.progress() }
    }
}
