//! Where a prompt is fragile, and whether that matters.

use anyhow::{Result, bail, ensure};

use super::Job;
use super::margin::{self, Margin, MarginCheck, Race};
use super::runs::{Chance, Mode, Run, Runs};
use super::scan::Scan;
use crate::sampling::{Sampling, Settings, Summary};
use crate::scorer::{Engine, Prefix, ScorerInfo};
use crate::text::format::{counted, percent};
use crate::token::TokenId;

const FUTURE_TOKENS: usize = 12;
/// Two futures have met again when they go on together for at least this long. Fewer match by chance.
const REJOIN_TOKENS: usize = 5;

/// One greedy run for each contender of a tie, starting after that contender.
pub fn futures(prefix: &Prefix, contenders: &[TokenId], sampling: &Sampling, scorer: &ScorerInfo) -> Vec<Run> {
    let settings = Settings::of(sampling.to_greedy());
    let future = |&id| {
        let goes_on = scorer.capabilities.continues(prefix)
            && !scorer.vocabulary.is_stop(id)
            && prefix.ids.len() < scorer.context;
        // A server that takes text can't go on from a part of a character.
        let is_part = scorer.vocabulary.is_byte_piece(id) || scorer.vocabulary.token_text(id).contains('\u{fffd}');
        let goes_on = goes_on && (scorer.capabilities.shows_tokenizer || !is_part);
        Run::new(prefix.then(&[id]), settings.clone(), Mode::Greedy, if goes_on { FUTURE_TOKENS } else { 0 })
    };
    contenders.iter().map(future).collect()
}

/// A contender and what follows it.
pub fn future_ids(future: &Run) -> Vec<TokenId> {
    future.start.ids.last().copied().into_iter().chain(future.ids()).collect()
}

/// The earliest indices from which two futures agree for as long as both go on.
pub fn rejoin(a: &[TokenId], b: &[TokenId]) -> Option<(usize, usize)> {
    let starts = (0..a.len()).flat_map(|i| (0..b.len()).map(move |j| (i, j)));
    let agree = |&(i, j): &(usize, usize)| {
        let overlap = (a.len() - i).min(b.len() - j);
        overlap >= REJOIN_TOKENS && a[i..i + overlap] == b[j..j + overlap]
    };
    starts.filter(agree).min_by_key(|&(i, j)| i + j)
}

/// How sampling would leave a greedy run.
pub struct Departures {
    /// For each step, the chance that a sampled run first leaves there: (1 − pᵢ) times the p before it.
    pub first_at: Vec<f64>,
    /// The chance that it first leaves for a rival in a near-tie.
    pub by_ties: f64,
    /// The chance that it first leaves for any other token.
    pub by_spread: f64,
    /// The chance that it never leaves.
    pub stays: f64,
    /// Its natural logarithm, which doesn't underflow.
    pub log_stays: f64,
    pub ties: usize,
}

impl Departures {
    /// `None` where that depends on figures that a server doesn't show.
    pub fn of(greedy: &Run) -> Option<Self> {
        let ties = greedy.steps.iter().filter(|step| step.summary.is_tie(greedy.settings.tie_gap)).count();
        let mut all = Self { first_at: Vec::new(), by_ties: 0.0, by_spread: 0.0, stays: 1.0, log_stays: 0.0, ties };
        for step in &greedy.steps {
            let Chance { own, rivals } = step.chance?;
            all.first_at.push(all.stays * (1.0 - own));
            all.by_ties += all.stays * rivals;
            all.by_spread += all.stays * (1.0 - own - rivals).clamp(0.0, 1.0);
            all.stays *= own;
            all.log_stays += own.ln();
        }
        Some(all)
    }

    /// The step that a sampled run is likeliest to leave at, if it can leave.
    pub fn likeliest(&self) -> Option<usize> {
        (0..self.first_at.len())
            .rev()
            .filter(|&step| self.first_at[step] > 0.0)
            .max_by(|&a, &b| self.first_at[a].total_cmp(&self.first_at[b]))
    }

    /// What makes the prompt unstable: `spread`, `ties` or `nothing`.
    pub fn cause(&self) -> &'static str {
        match self.likeliest() {
            Some(_) if self.by_spread > self.by_ties => "spread",
            _ if self.ties > 0 => "ties",
            _ => "nothing",
        }
    }

    pub fn in_words(&self) -> String {
        let ties = percent(self.by_ties);
        let spread = percent(self.by_spread);
        let within = counted(self.first_at.len(), "token");
        match (self.cause(), self.likeliest()) {
            ("spread", _) => format!(
                "Sampled runs mostly leave the greedy text (always the top token) at unlikely tokens: {spread} within {within}, and {ties} at near-ties."
            ),
            (_, Some(_)) => format!(
                "Sampled runs mostly leave the greedy text (always the top token) at near-ties: {ties} within {within}, and {spread} at unlikely tokens."
            ),
            ("ties", None) => {
                "Every run takes the top token here. Only a near-tie that tips could change the text.".into()
            }
            (_, None) => "Every run takes the top token here.".into(),
        }
    }
}

pub struct NearTie {
    /// Of the token being chosen.
    pub position: usize,
    pub in_prompt: bool,
    pub gap: f64,
    /// The best first.
    pub contenders: Vec<TokenId>,
}

/// The near-ties among these positions. Those after the prompt come first, as given tokens can't flip;
/// then the closest.
pub fn near_ties<'a>(
    positions: impl Iterator<Item = (usize, &'a Summary)>,
    prompt_length: usize,
    tie_gap: f64,
) -> Vec<NearTie> {
    let near_tie = |(position, summary): (usize, &Summary)| NearTie {
        position,
        in_prompt: position < prompt_length,
        gap: summary.gap().unwrap_or_default(),
        contenders: summary.contenders(tie_gap).map(|(id, _)| id).collect(),
    };
    let mut ties: Vec<NearTie> = positions.filter(|(_, summary)| summary.is_tie(tie_gap)).map(near_tie).collect();
    ties.sort_by(|a, b| a.in_prompt.cmp(&b.in_prompt).then(a.gap.total_cmp(&b.gap)));
    ties
}

/// A prompt, its greedy continuation, and the near-ties in both.
pub struct Ties {
    pub prompt: Scan,
    pub greedy: Run,
    /// Each with one future for each contender.
    pub ties: Vec<(NearTie, Vec<Run>)>,
    /// With the start of the reply that its second token leads to. `None` if the scorer has no other arithmetics.
    pub margin: Option<(Margin, Vec<TokenId>)>,
}

impl Ties {
    pub fn find(
        engine: &mut Engine,
        start: &Prefix,
        settings: &Settings,
        length: usize,
        report: &dyn Fn(f64),
    ) -> Result<Self> {
        let part = |part: f64| move |progress: f64| report((part + progress) / 4.0);
        margin::check_sampling(&start.source.scorer, &settings.sampling).map_err(anyhow::Error::msg)?;
        let scorer = engine.info(&start.source)?;
        let first_scored =
            if scorer.capabilities.scores_every_token { start.source.first_scored() } else { start.ids.len() + 1 };
        let prompt = Scan::new(vec![start.clone()], first_scored, scorer.context, 0.0)
            .under(&settings.sampling)
            .finish(engine, &part(0.0))?;
        let greedy = Runs::new([Run::new(start.clone(), settings.clone(), Mode::Greedy, length)])
            .finish(engine, &part(1.0))?
            .runs
            .remove(0);

        ensure!(greedy.steps.iter().any(|step| step.summary.gap().is_some()), margin::why_no_figures(&greedy));
        if let Some(why) = greedy.why_no_answer().filter(|_| greedy.answer_start > 0) {
            bail!("there is no verdict, as {why}");
        }
        let whole = start.then(&greedy.ids());
        let given = (prompt.from..start.ids.len())
            .zip(&prompt.readings[0])
            .map(|(position, reading)| (position, &reading.summary))
            .filter(|&(position, _)| !start.transcript.as_ref().is_some_and(|chat| chat.is_template(position)));
        let chosen = (start.ids.len()..).zip(greedy.steps.iter().map(|step| &step.summary));
        let found = near_ties(given.chain(chosen), start.ids.len(), settings.tie_gap);

        // In the order of the text, neighbouring runs share most of their start.
        let mut runs: Vec<Run> = found
            .iter()
            .flat_map(|tie| futures(&whole.cut(tie.position), &tie.contenders, &settings.sampling, &scorer))
            .collect();
        runs.sort_by_key(|run| run.start.ids.len());
        let runs = Runs::new(runs).finish(engine, &part(2.0))?.runs;
        let with_futures = |tie: NearTie| {
            let own = runs.iter().filter(|run| run.start.ids.len() == tie.position + 1).cloned().collect();
            (tie, own)
        };
        let ties = found.into_iter().map(with_futures).collect();
        let mut margin = None;
        if margin::check_scorer(&start.source.scorer).is_ok()
            && let Some(found) = MarginCheck::new(&greedy).finish(engine, &part(3.0))?.margin()
        {
            let Race { position, second, .. } = found.closest;
            let other = Runs::new(futures(&whole.cut(position), &[second], &settings.sampling, &scorer))
                .finish(engine, &|_| ())?;
            let mut other = [&whole.ids[start.ids.len()..position], &future_ids(&other.runs[0])].concat();
            other.truncate(length);
            margin = Some((found, other));
        }
        Ok(Self { prompt, greedy, ties, margin })
    }
}
