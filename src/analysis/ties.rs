//! Finds the near-ties in a prompt and in its greedy reply, and what would follow if each of them went the other way.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::Job;
use super::answer::{Judge, Reading};
use super::runs::{Chance, Mode, Run, Runs};
use super::scan::Scan;
use super::verdict::{self, Deciders, Margin, MarginCheck};
use crate::sampling::{Sampling, Settings, Summary};
use crate::scorer::{Engine, Prefix, ScorerInfo};
use crate::text::format::{counted, percent};
use crate::token::TokenId;

const FUTURE_TOKENS: usize = 12;
/// The texts that follow two contenders of a near-tie count as having become the same text again if they share at least
/// this many tokens in a row. Shorter matches happen by coincidence.
const REJOIN_TOKENS: usize = 5;

/// Whether the model is able to score the next token after `text`. It can't, for example, after an end-of-text token or
/// beyond its context.
pub fn can_go_on(text: &Prefix, ScorerInfo { vocabulary, context, capabilities }: &ScorerInfo) -> bool {
    let Some(&last) = text.ids.last().filter(|_| text.reply_length > 0 && capabilities.reads_text) else { return true };
    // A server is sent text and not tokens, so it can't continue after a token that is only a part of a UTF-8
    // character.
    let is_part = vocabulary.is_byte_piece(last) || vocabulary.token_text(last).contains('\u{fffd}');
    capabilities.continues(text)
        && !vocabulary.is_stop(last)
        && text.ids.len() <= *context
        && (capabilities.shows_tokenizer || !is_part)
}

/// Returns one short greedy run for each contender of a near-tie. Each run continues `prefix` after that contender.
fn futures(prefix: &Prefix, contenders: &[TokenId], sampling: &Sampling, scorer: &ScorerInfo) -> Vec<Run> {
    let settings = Settings::of(sampling.to_greedy());
    let future = |&id| {
        let start = prefix.then(&[id]);
        let goes_on = scorer.capabilities.reads_text && can_go_on(&start, scorer);
        Run::new(start, settings.clone(), Mode::Greedy, if goes_on { FUTURE_TOKENS } else { 0 })
    };
    contenders.iter().map(future).collect()
}

/// Returns the tokens of one branch of a near-tie: the contender that the run `future` starts after, followed by the
/// run's own tokens.
pub fn future_ids(future: &Run) -> Vec<TokenId> {
    future.start.ids.last().copied().into_iter().chain(future.ids()).collect()
}

/// Finds where two different continuations of a text become the same again. Returns the earliest indices in `a` and `b`
/// from which their tokens are equal until either continuation ends, provided that covers at least `REJOIN_TOKENS`
/// tokens.
pub fn rejoin(a: &[TokenId], b: &[TokenId]) -> Option<(usize, usize)> {
    let starts = (0..a.len()).flat_map(|i| (0..b.len()).map(move |j| (i, j)));
    let agree = |&(i, j): &(usize, usize)| {
        let overlap = (a.len() - i).min(b.len() - j);
        overlap >= REJOIN_TOKENS && a[i..i + overlap] == b[j..j + overlap]
    };
    starts.filter(agree).min_by_key(|&(i, j)| i + j)
}

/// Whether two continuations end with the same tokens, for at least their last `REJOIN_TOKENS` tokens.
pub fn end_alike(a: &[TokenId], b: &[TokenId]) -> bool {
    a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count() >= REJOIN_TOKENS
}

/// Returns a phrase that says whether two continuations from a near-tie become the same text again. The phrase
/// completes a sentence that starts with "they", as in "they meet again".
pub fn course_of(a: &[TokenId], b: &[TokenId]) -> &'static str {
    match rejoin(a, b) {
        _ if end_alike(a, b) => "meet again",
        Some(_) => "share words, but end apart",
        None => "stay apart",
    }
}

/// The chances that a sampled run differs from the greedy run's text, broken down by the token at which it first
/// differs, and by whether a near-tie is the cause.
pub struct Departures {
    /// For each token of the greedy run, the chance that a sampled run first differs there. That is the chance of
    /// drawing the greedy token at every earlier position, times the chance of drawing another token at this position.
    pub first_at: Vec<f64>,
    /// The chance that a sampled run first departs from the greedy text by drawing a rival in a near-tie.
    pub by_ties: f64,
    /// The chance that a sampled run first departs from the greedy text by drawing a token that isn't in a near-tie.
    pub by_spread: f64,
    /// The chance that a sampled run reproduces the whole greedy text.
    pub stays: f64,
    /// The natural logarithm of `stays`, the chance that a sampled run reproduces the whole greedy text. It remains
    /// usable when `stays` underflows to 0.
    pub log_stays: f64,
    pub ties: usize,
}

impl Departures {
    /// Computes the chances that a sampled run departs from this greedy run. Returns `None` if a server didn't show
    /// enough for the chance of one of its tokens to be known.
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

    /// Returns the index of the token at which a sampled run is likeliest to first depart from the greedy text, or
    /// `None` if it can't depart anywhere.
    pub fn likeliest(&self) -> Option<usize> {
        (0..self.first_at.len())
            .rev()
            .filter(|&step| self.first_at[step] > 0.0)
            .max_by(|&a, &b| self.first_at[a].total_cmp(&self.first_at[b]))
    }

    /// Names the main reason why runs of this prompt can differ: `spread` for draws of tokens outside near-ties, `ties`
    /// for near-ties, or `nothing`.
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
    /// The index of the contested token in the whole text, counting from the start of the prompt.
    pub position: usize,
    pub in_prompt: bool,
    pub gap: f64,
    /// The tokens that are in this near-tie, from the highest logit down.
    pub contenders: Vec<TokenId>,
}

/// Returns the near-ties among `positions`. Those in the reply come before those in the prompt, because the prompt's
/// tokens are fixed and can't flip. Within each group, the smallest gap comes first.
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

/// Selects what the search for near-ties (`Ties`) computes in addition to the greedy run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scope {
    /// Whether to look for near-ties inside the prompt, as well as in the reply.
    pub prompt: bool,
    /// Whether to generate a short greedy continuation after each contender of each near-tie.
    pub futures: bool,
    pub margin: bool,
    /// Whether the margin includes the chance of drawing another token at the user's temperature. If false, the margin
    /// is for T = 0.
    pub draw: bool,
}

impl Scope {
    /// The options that make the search for near-ties also compute the near-ties inside the prompt, a short
    /// continuation after each contender, and the margin. The margin is for T = 0.
    pub const ALL: Self = Self { prompt: true, futures: true, margin: true, draw: false };
}

/// Generates a prompt's greedy reply, and finds its near-ties and its margin. The work is a series of smaller
/// computations, each of which is set up when the earlier ones have finished.
#[derive(Clone, Debug, PartialEq)]
pub struct Ties {
    scope: Scope,
    greedy: Runs,
    pub prompt: Option<Scan>,
    /// A short greedy continuation after each contender of each near-tie. They are ordered by position, so that
    /// neighbouring runs share most of their text in the cache.
    futures: Option<Runs>,
    check: Option<MarginCheck>,
    /// The rules for reading an answer out of the reply. If they are set, the margin is about a change of that answer.
    /// If this is `None`, it is about a change of any token.
    reading: Option<Reading>,
    deciders: Option<Deciders>,
    /// The greedy continuation after the rival in the race that is likeliest to change the reply, which is the race
    /// that the margin names.
    runner_up: Option<Runs>,
    is_planned: bool,
}

impl Ties {
    pub fn new(start: Prefix, settings: &Settings, length: usize, scope: Scope) -> Self {
        Self {
            scope: Scope { margin: scope.margin && verdict::check_scorer(&start.source.scorer).is_ok(), ..scope },
            greedy: Runs::new([Run::new(start, settings.clone(), Mode::Greedy, length)]),
            prompt: None,
            futures: None,
            check: None,
            reading: None,
            deciders: None,
            runner_up: None,
            is_planned: false,
        }
    }

    /// Makes the search for near-ties also extract an answer from the reply, and find the reply's deciding tokens. The
    /// reply is extended beyond the requested length, if need be, until its answer is complete.
    pub fn with_reading(mut self, reading: Reading) -> Self {
        self.greedy.runs[0].length = reading.lengths.longest;
        Self { reading: Some(reading), ..self }
    }

    /// Returns the finished search for the reply's deciding tokens. Returns `None` until that search is done, or if no
    /// answer is being extracted from the reply.
    pub fn deciders(&self) -> Option<&Deciders> {
        self.deciders.as_ref().filter(|deciders| deciders.is_done())
    }

    /// Builds the `Judge` that compares other replies' answers with the greedy reply's, or returns `None` if no answer
    /// is being extracted. Fails if it can't be told what the greedy reply's answer is, as when the reply stopped in
    /// the middle of its answer.
    fn judge(&self) -> Result<Option<Arc<Judge>>> {
        let Some(reading) = &self.reading else { return Ok(None) };
        reading.answer(self.greedy()).context("the reply can't be read")?;
        Ok(Some(Arc::new(Judge::new(reading.reader.clone(), self.greedy(), reading.lengths, &reading.vocabulary))))
    }

    /// Returns the greedy run, which may still be unfinished.
    pub fn greedy(&self) -> &Run {
        &self.greedy.runs[0]
    }

    /// Returns the prompt, followed by the tokens of the greedy run so far.
    pub fn text(&self) -> Prefix {
        self.greedy().start.then(&self.greedy().ids())
    }

    pub fn near_ties(&self) -> Vec<NearTie> {
        let Run { start, settings, steps, .. } = self.greedy();
        let given = self.prompt.iter().flat_map(|scan| (scan.from..start.ids.len()).zip(&scan.readings[0]));
        let given = given
            .map(|(position, reading)| (position, &reading.summary))
            .filter(|&(position, _)| !start.transcript.as_ref().is_some_and(|chat| chat.is_template(position)));
        let chosen = (start.ids.len()..).zip(steps.iter().map(|step| &step.summary));
        near_ties(given.chain(chosen), start.ids.len(), settings.tie_gap)
    }

    /// Returns the greedy continuation after each contender of the near-tie at this position. The continuations may
    /// still be unfinished.
    pub fn futures_at(&self, position: usize) -> Vec<&Run> {
        self.futures.iter().flat_map(|all| &all.runs).filter(|run| run.start.ids.len() == position + 1).collect()
    }

    /// Returns the reply's margin. Returns `None` if the margin wasn't asked for or isn't computed yet, if the model
    /// doesn't support the arithmetics that simulate a busy server, or if no token of the reply has a rival.
    pub fn margin(&self) -> Option<Margin> {
        self.check.as_ref().filter(|check| check.is_done())?.margin()
    }

    /// Returns the first tokens of the reply that the model would write if the race that the margin names flipped.
    /// Returns `None` if that reply hasn't been generated.
    pub fn other_reply(&self) -> Option<Vec<TokenId>> {
        let future = &self.runner_up.as_ref()?.runs[0];
        let mut ids = [&future.start.ids[self.greedy().start.ids.len()..], &future.ids()].concat();
        ids.truncate(self.greedy().length);
        Some(ids)
    }

    /// Fails with the reason if the greedy run can't be given a verdict, for example because a server gave no usable
    /// log-probabilities for it.
    fn check_greedy(&self) -> Result<()> {
        let greedy = self.greedy();
        let has_figures = greedy.steps.iter().any(|step| step.summary.gap().is_some());
        ensure!(
            has_figures && verdict::why_misleading(greedy).is_none(),
            "{}; the repeat check works on its text alone",
            verdict::why_no_margin(greedy)
        );
        if let Some(why) = greedy.why_no_answer().filter(|_| greedy.answer_start > 0) {
            bail!("there is no verdict, as {why}");
        }
        Ok(())
    }

    /// The search for near-ties is a series of smaller computations. This sets up the next of them, or sets
    /// `is_planned` to true if none is left.
    fn plan(&mut self, scorer: &ScorerInfo) -> Result<()> {
        let Run { start, settings, .. } = self.greedy();
        let text = self.text();
        let futures_of =
            |position, contenders: &[TokenId]| futures(&text.cut(position), contenders, &settings.sampling, scorer);
        if self.scope.margin || self.scope.prompt {
            self.check_greedy()?;
        }
        let judge = self.judge()?;
        if self.scope.prompt && self.prompt.is_none() && scorer.capabilities.scores_every_token {
            let scan = Scan::new(vec![start.clone()], start.source.first_scored(), scorer.context, 0.0);
            self.prompt = Some(scan.under(&settings.sampling));
        } else if self.scope.futures && self.futures.is_none() {
            let mut ties = self.near_ties();
            ties.sort_by_key(|tie| tie.position);
            self.futures = Some(Runs::new(ties.iter().flat_map(|tie| futures_of(tie.position, &tie.contenders))));
        } else if self.scope.margin && self.check.is_none() {
            let check = if self.scope.draw { MarginCheck::new } else { MarginCheck::at_zero };
            self.check = Some(check(self.greedy(), judge.as_ref()));
        } else if let Some((reading, judge)) = self.reading.as_ref().zip(judge)
            && self.deciders.is_none()
        {
            let can_follow = |text: &Prefix| can_go_on(text, scorer);
            self.deciders = Some(Deciders::new(self.greedy(), reading, &judge, self.check.as_ref(), can_follow));
        } else if let Some(Margin { closest, .. }) = self.margin()
            && self.scope.futures
            && self.runner_up.is_none()
        {
            self.runner_up = Some(Runs::new(futures_of(closest.position, &[closest.second])));
        } else {
            self.is_planned = true;
        }
        Ok(())
    }

    fn unfinished_part(&mut self) -> Option<&mut dyn Job> {
        let parts: [Option<&mut dyn Job>; 6] = [
            Some(&mut self.greedy),
            self.prompt.as_mut().map(|part| part as _),
            self.futures.as_mut().map(|part| part as _),
            self.check.as_mut().map(|part| part as _),
            self.deciders.as_mut().map(|part| part as _),
            self.runner_up.as_mut().map(|part| part as _),
        ];
        parts.into_iter().flatten().find(|part| !part.is_done())
    }
}

impl Job for Ties {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        if let Some(part) = self.unfinished_part() {
            part.step(engine)?;
        }
        if let Some(reading) = &self.reading {
            reading.end_if_far_enough(&mut self.greedy.runs[0]);
        }
        while !self.is_planned && self.unfinished_part().is_none() {
            self.plan(&engine.info(&self.greedy().start.source)?)?;
        }
        Ok(())
    }

    fn progress(&self) -> f64 {
        let Scope { prompt, futures, margin, .. } = self.scope;
        let later = [
            self.prompt.as_ref().map(Job::progress),
            self.futures.as_ref().map(Job::progress),
            self.check.as_ref().map(Job::progress),
            self.deciders.as_ref().map(Job::progress),
        ];
        let done = self.greedy.progress() + later.into_iter().flatten().sum::<f64>();
        let parts =
            1.0 + f64::from(prompt) + f64::from(futures) + f64::from(margin) + f64::from(self.reading.is_some());
        if self.is_planned { 1.0 } else { (done / parts).min(0.99) }
    }
}
