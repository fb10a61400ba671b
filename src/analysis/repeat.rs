//! The computation behind the `repeat` command. It runs the same request many times, counts the different replies, and
//! says why they diverge.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::Job;
use super::forecast::{Forecast, NoiseForecast};
use super::runs::{Draw, Mode, Run, Runs, Step};
use crate::sampling::Settings;
use crate::scorer::{Arithmetic, Engine, Prefix, ScorerId};
use crate::token::{Spelling, TokenId, shared_start};

#[derive(Clone, PartialEq)]
pub struct RepeatCheck {
    pub runs: Runs,
    pub length: usize,
    forecast: Option<Forecast>,
}

/// Returns how many tokens each repeated run should have. That is `wanted` for a model, but 1 for typed-in scores,
/// which don't depend on the text.
pub fn run_length(scorer: &ScorerId, wanted: usize) -> usize {
    if scorer.reads_text() { wanted } else { 1 }
}

impl RepeatCheck {
    pub fn new(start: &Prefix, settings: &Settings, runs: usize, length: usize) -> Self {
        let length = run_length(&start.source.scorer, length);
        let prefix = |run| start.under(Arithmetic { run, ..start.source.arithmetic });
        let runs = Runs::new((0..runs).map(|run| Run::new(prefix(run), settings.clone(), Mode::Isolated, length)))
            .outlasting_failures();
        Self { runs, length, forecast: Forecast::new(start, settings, length) }
    }

    pub fn noise_forecast(&self) -> Option<NoiseForecast> {
        self.forecast.as_ref().filter(|forecast| forecast.is_done())?.against(&self.runs.runs)
    }
}

impl Job for RepeatCheck {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        match &mut self.forecast {
            Some(forecast) if self.runs.is_done() => forecast.step(engine),
            _ => self.runs.step(engine),
        }?;
        match &self.runs.requests.failures[..] {
            all @ [(_, why), ..] if all.len() == self.runs.runs.len() => bail!("every request failed: {why}"),
            _ => Ok(()),
        }
    }

    fn abandon(&mut self, engine: &mut Engine) {
        self.runs.abandon(engine);
    }

    fn progress(&self) -> f64 {
        match &self.forecast {
            Some(forecast) => (3.0 * self.runs.progress() + forecast.progress()) / 4.0,
            None => self.runs.progress(),
        }
    }
}

pub struct Output<'a> {
    /// The runs of a repeat check are grouped by their reply. This is the first run in this group.
    pub run: &'a Run,
    pub ids: Vec<TokenId>,
    pub count: usize,
    /// Where this reply diverges from the most similar reply that is listed before it, when the distinct replies are
    /// listed with the commonest first. It is `None` for the first reply in that list, or if one of the two replies is
    /// just the beginning of the other.
    pub fork: Option<Fork<'a>>,
}

/// The point at which two different replies to the same request diverge. A reply is compared with the most similar
/// reply that is listed before it in the report. `from` is the index of that earlier reply, `theirs` is the earlier
/// reply's token at the fork, and `ours` is the later reply's token.
pub struct Fork<'a> {
    pub from: usize,
    pub step: usize,
    pub theirs: &'a Step,
    pub ours: &'a Step,
}

pub fn hash(ids: &[TokenId]) -> String {
    let bytes: Vec<u8> = ids.iter().flat_map(|id| id.to_le_bytes()).collect();
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&bytes))
}

/// Groups the runs by their reply. The commonest reply comes first, and equally common replies are in the order of
/// their runs. A run whose request is pending or has failed is left out.
pub fn outputs(runs: &[Run]) -> Vec<Output<'_>> {
    let mut outputs = Vec::new();
    let mut index_of = HashMap::new();
    for run in runs.iter().flat_map(Run::choices).filter(|run| run.has_reply()) {
        let index = *index_of.entry(run.reply_key()).or_insert_with(|| {
            outputs.push(Output { run, ids: run.ids(), count: 0, fork: None });
            outputs.len() - 1
        });
        outputs[index].count += 1;
    }
    outputs.sort_by_key(|output| std::cmp::Reverse(output.count));

    // This hash map is a trie of the replies' tokens. For each token that follows a given beginning of a reply, it
    // stores the index of the first reply that has that token there.
    let mut first_to_take: HashMap<(usize, usize, TokenId), usize> = HashMap::new();
    for index in 0..outputs.len() {
        let run = outputs[index].run;
        let mut from = 0;
        for (step, ours) in run.steps.iter().enumerate() {
            let next = *first_to_take.entry((from, step, ours.id)).or_insert(index);
            if next == index && from != index {
                outputs[index].fork = outputs[from].run.steps.get(step).map(|theirs| Fork { from, step, theirs, ours });
            }
            from = next;
        }
    }
    outputs
}

/// Counts the distinct replies that have an answer. A reply without one, such as a refusal, can't be compared with the
/// others, and so isn't counted.
pub fn distinct(outputs: &[Output]) -> usize {
    outputs.iter().filter(|output| output.run.why_no_answer().is_none()).count()
}

pub fn shared_prefix(outputs: &[Output]) -> usize {
    outputs.iter().map(|output| shared_start(&outputs[0].ids, &output.ids)).min().unwrap_or(0)
}

impl Fork<'_> {
    /// Returns a phrase for the user that explains why two runs of the same request chose different tokens at this
    /// fork.
    pub fn cause(&self, greedy: bool, spelling: &Spelling) -> String {
        let theirs = spelling.mention(self.theirs.id);
        let ours = spelling.mention(self.ours.id);
        match (&self.ours.draw, &self.theirs.draw) {
            _ if greedy && self.ours.standing.and(self.theirs.standing).is_some() => {
                let lead = |step: &Step| match step.summary.gap() {
                    Some(0.0) => "won an exact tie".to_owned(),
                    _ => format!("led by {}", step.summary.shown_gap()),
                };
                format!("{ours} {} here, {theirs} {} there", lead(self.ours), lead(self.theirs))
            }
            (Some(here), Some(there)) => {
                let stretch = |draw: &Draw| format!("{:.4}–{:.4}", draw.stretch.start, draw.stretch.end);
                let [draw, here, there] = [format!("{:.4}", here.value), stretch(here), stretch(there)];
                format!("the same draw {draw} fell in {ours} ({here}) here, in {theirs} ({there}) there")
            }
            _ => format!("the server chose {ours} here, {theirs} there"),
        }
    }
}
