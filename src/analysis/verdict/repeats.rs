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

/// To measure a reply's margin on a server, its request is first repeated this many times. More repeats follow only if
/// the verdict is then still in doubt.
const FIRST_REPEATS: usize = 2;
/// The total number of times that a request is repeated on a server to measure its margin, if the first few repeats
/// (`FIRST_REPEATS`) leave the verdict in doubt.
pub const MOST_REPEATS: usize = 4;

/// A request is repeated in two rounds to measure its margin, and the first round may return identical
/// log-probabilities by luck. If it does, the second round is still sent if some race has a gap smaller than this.
const DOUBTFUL_GAP: f64 = 1.0;
/// A log-probability below this is treated as missing. Servers write such a value as a placeholder for a token whose
/// log-probability they don't have.
const LEAST_REAL_FIGURE: f64 = -100.0;

#[derive(Clone, Debug)]
pub struct Repeats {
    /// The server's first reply to the request. The margin that is being measured is this reply's.
    first: Run,
    judge: Option<Arc<Judge>>,
    races: Vec<TokenRace>,
    repeats: Runs,
    measure: Measure,
    /// The wobble that the same server has shown for other prompts, or 0 if it has shown none.
    pub wobble_elsewhere: f64,
    /// Continues the reply from the rival of each race that is close enough to flip, to see whether the answer changes.
    /// It starts once the server has answered the first few repeats of the request, and only if an answer is being
    /// extracted from the reply.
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
        // `judge`, which compares the answers of two replies, is given when answers matter, as in an audit. The answer
        // of every repeated request is then evidence, so the request is repeated even if no token of the reply has a
        // rival whose gap could be measured.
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

    /// Returns each distinct list of top tokens and gaps that the server showed, over all repeats of the request, at
    /// the reply's token with index `step`. A repeat counts only if it matches the first reply up to that token.
    /// Duplicate lists are dropped, because a server that takes a whole prompt from its cache repeats its
    /// log-probabilities exactly, which is no new evidence.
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

    /// Groups the reply's races by the token of the reply that they contest. Each item is that token's index in the
    /// reply, with its races.
    fn races_by_step(&self) -> impl Iterator<Item = (usize, &[TokenRace])> {
        self.races.chunk_by(|a, b| a.position == b.position).map(|races| (races[0].step_in(&self.first), races))
    }

    /// Returns the mean wobble over the reply's tokens at which the server's log-probabilities differed between runs.
    /// Returns `None` if they differed nowhere.
    pub fn wobble(&self) -> Option<f64> {
        let each: Vec<f64> =
            self.races_by_step().filter_map(|(step, _)| pooled_wobble(&self.figures_at(step))).collect();
        (!each.is_empty()).then(|| mean(&each))
    }

    /// Returns the wobble and the chance of a flip for every race in the server's first reply to the repeated request.
    pub fn risks(&self) -> Vec<RaceRisk> {
        let assumed = self.wobble().unwrap_or(0.0).max(self.wobble_elsewhere);
        let mut risks = Vec::new();
        for (step, races) in self.races_by_step() {
            let figures = self.figures_at(step);
            let wobble = pooled_wobble(&figures).unwrap_or(assumed).max(LEAST_WOBBLE);
            // If every run so far showed the same log-probabilities at this token, the next run probably will too, so
            // the chance of a flip is scaled down.
            let moves_at_all = if figures.len() > 1 { 1.0 } else { 1.0 / (self.runs().len() + 2) as f64 };
            for &race in races {
                let gap_in = |summary: &&Summary| Some(behind(summary, race.second)? - behind(summary, race.first)?);
                let gaps: Vec<f64> = figures.iter().filter_map(gap_in).collect();
                // The gap in a future run varies around the true mean gap, but the mean of a few observed gaps is
                // itself uncertain. The wobble is widened to allow for that.
                let spread = wobble * (1.0 + 1.0 / gaps.len() as f64).sqrt();
                // Above T = 0, the token that was drawn may have a lower logit than its rival, which makes the gap
                // negative. In another run that rival could then take the token's place only through random sampling.
                // `DrawRisk` counts that chance separately, so it is 0 here.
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

    /// Finds the server's replies that differ from its first reply, and returns the position of the first differing
    /// token in each. If answers are being compared, a reply counts only if it differs in any of `parts`, which are
    /// some JSON fields of the answer or the whole answer.
    fn changes(&self, parts: Parts) -> Vec<usize> {
        let has_changed = |other: &&Run| match &self.judge {
            Some(judge) => judge.changes_in_run(other).overlaps(parts),
            None => other.reply_key() != self.first.reply_key(),
        };
        let ids = self.first.ids();
        let leaves_at = |other: &Run| self.first.start.ids.len() + shared_start(&ids, &other.ids());
        self.replies().filter(has_changed).map(leaves_at).collect()
    }

    /// Whether the server's log-probabilities are enough to tell how likely the reply's token at index `step` is to
    /// change.
    fn is_measured(&self, step: usize) -> bool {
        let Run { start, settings, steps, .. } = &self.first;
        let has_race = self.races.iter().any(|race| race.position == start.ids.len() + step);
        let rank = steps[step].rank;
        if settings.sampling.schema.is_some() {
            // Under a schema, the server may have shown no rival that the schema allows. The token's risk of changing
            // still counts as known if `rank` is set. `rank` is set only if none of the allowed tokens that the server
            // left out can be close to the token.
            return has_race || rank.is_some();
        }
        let is_constrained =
            start.transcript.as_ref().is_some_and(|transcript| transcript.chat.extras.constraint().is_some());
        // If the server chose a token other than its top one at T = 0, it must have applied a penalty of its own. The
        // gaps that it showed are then not the ones that decided its choice.
        let has_all_settings = settings.sampling.given.is_none();
        has_race && (rank == Some(1) || has_all_settings || is_constrained || !self.first.is_greedy())
    }

    /// Returns the indices of the reply's tokens that could change `parts` (some JSON fields of the answer, or the
    /// whole answer), but for which the server's log-probabilities don't show the gap to a rival.
    fn unmeasured(&self, parts: Parts) -> Vec<usize> {
        let is_in_time = |step: &usize| {
            self.judge.as_ref().is_none_or(|judge| judge.open_at(self.first.start.ids.len() + step).overlaps(parts))
        };
        let deciding = (0..deciding_steps(&self.first, self.judge.as_deref())).filter(is_in_time);
        deciding.filter(|&step| !self.is_measured(step)).collect()
    }

    /// Whether a race that is close enough to flip may have been missed. `unmeasured` has the indices of the reply's
    /// tokens for which the server showed no usable gap. The end-of-text token doesn't count, because most servers give
    /// no log-probabilities for it.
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
            // Above T = 0, the share of repeats whose reply changed isn't used as the chance of another answer. The
            // log-probabilities give the chance of drawing another token far more precisely than a few runs do.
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

    /// Whether the verdict on the answer, or on any of its JSON fields, is still uncertain enough to be worth sending
    /// the request again.
    fn is_in_doubt(&self) -> bool {
        let risks = self.risks();
        let is_doubtful =
            |risk: &RaceRisk| risk.is_close() || (risk.wobble <= LEAST_WOBBLE && risk.race.gap < DOUBTFUL_GAP);
        let is_part_in_doubt = |part: Parts| {
            // If log-probabilities are missing, the only evidence is whether the repeated replies differ, so more
            // repeats are always worth sending.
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

/// Returns how far `token`'s logit is below the top token's, or `None` if the server didn't show that token.
fn behind(summary: &Summary, token: TokenId) -> Option<f64> {
    summary.leaders.iter().find(|&&(id, _)| id == token).map(|&(_, gap)| gap)
}

/// Estimates the wobble at one token of the reply. `figures` has each run's top tokens and their log-probabilities at
/// that position. The estimate is averaged over the top tokens that all of those runs show. Returns `None` if there are
/// fewer than two runs, or fewer than two such tokens.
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
