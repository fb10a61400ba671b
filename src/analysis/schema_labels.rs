//! Computes the chance of each label when a schema constrains the reply. At each position, the chances are renormalised
//! over the tokens that the schema allows. If the schema leaves only one way to finish a partly written label, that
//! label gets the chance without further scoring.

use std::sync::Arc;

use anyhow::Result;

use super::Job;
use super::runs::Step;
use crate::sampling::{Sampling, Schema, Scores, Stage};
use crate::scorer::{Engine, Prefix};
use crate::token::{Chat, TokenId, Transcript, Vocabulary};

const CHARTS_A_LABEL: usize = 4;
/// When the labels' chances are computed under a schema, only this many of the likeliest tokens that the schema allows
/// are examined at each position.
const TOKENS: usize = 64;
/// A token sequence that is only the beginning of a label isn't continued to see which label it becomes if the
/// sequence's chance is no more than this.
const NEGLIGIBLE: f64 = 1e-4;
/// A label's chance is reported as unknown if the chance that couldn't be assigned to any label is more than this share
/// of the label's chance. The unassigned chance belongs to tokens that a server didn't show, and to beginnings of
/// labels that weren't continued.
const TOLERATED: f64 = 0.1;

/// A sequence of tokens that could be the beginning of a label, with the chance that the model writes it.
#[derive(Clone)]
struct Start {
    ids: Vec<TokenId>,
    chance: f64,
}

#[derive(Clone)]
pub struct SchemaLabels {
    /// The labels, in lower case.
    names: Vec<String>,
    schema: Arc<Schema>,
    vocabulary: Arc<Vocabulary>,
    /// The prompt and the reply, up to the position at which the label begins.
    text: Prefix,
    /// The tokens of the model's actual reply, with their scores, from where the label begins. They are used for a
    /// server that can't continue a partly written reply, and so can give no other scores.
    steps: Vec<Step>,
    chances: Vec<f64>,
    unfollowed: Vec<Start>,
    /// The total chance that can't be assigned to a label. It belongs to allowed tokens that a server didn't show, or
    /// to partly written labels that can't be scored further.
    unknown: f64,
    charts_left: usize,
}

/// Returns `text` with the schema and any other constraints removed from its chat request. A server reports its
/// log-probabilities from before the schema is applied, so they stay the same, and the server can then continue from
/// any token.
fn without_constraints(text: &Prefix) -> Prefix {
    let free = |transcript: &Arc<Transcript>| {
        let chat = Chat { extras: transcript.chat.extras.of_prompt(), ..transcript.chat.clone() };
        Arc::new(Transcript { chat, ..(**transcript).clone() })
    };
    Prefix { transcript: text.transcript.as_ref().map(free), ..text.clone() }
}

impl SchemaLabels {
    pub fn new(
        names: &[String],
        schema: &Arc<Schema>,
        vocabulary: &Arc<Vocabulary>,
        text: &Prefix,
        steps: &[Step],
    ) -> Self {
        Self {
            names: names.iter().map(|name| name.to_lowercase()).collect(),
            schema: schema.clone(),
            vocabulary: vocabulary.clone(),
            text: without_constraints(text),
            steps: steps.into(),
            chances: vec![0.0; names.len()],
            unfollowed: vec![Start { ids: Vec::new(), chance: 1.0 }],
            unknown: 0.0,
            charts_left: CHARTS_A_LABEL * names.len(),
        }
    }

    /// Returns each label's chance, or `None` for a label whose chance is too uncertain. If the chance that couldn't be
    /// assigned to any label is at most one in a thousand, every label's chance is given.
    pub fn chances(&self) -> Vec<Option<f64>> {
        let open = self.unknown + self.unfollowed.iter().map(|start| start.chance).sum::<f64>();
        self.chances.iter().map(|&chance| (open <= (TOLERATED * chance).max(1e-3)).then_some(chance)).collect()
    }

    fn scores_after(&self, start: &Start, engine: &mut Engine) -> Result<Option<Arc<Scores>>> {
        let text = self.text.then(&start.ids);
        if engine.info(&text.source)?.capabilities.continues(&text) {
            return engine.next_of_more_tokens(&text).map(Some);
        }
        let is_along_reply = self.steps.iter().map(|step| step.id).take(start.ids.len()).eq(start.ids.iter().copied());
        let step = self.steps.get(start.ids.len()).filter(|_| is_along_reply);
        Ok(step.and_then(|step| Scores::of_summary(step.summary.own())).map(Arc::new))
    }

    fn follow(&mut self, start: &Start, scores: Arc<Scores>) {
        let mut sampling = Sampling::default();
        sampling.schema = Some(self.schema.clone());
        let chart = self.text.then(&start.ids).distribution(scores.clone(), &sampling, &self.vocabulary);
        if chart.problem().is_some() {
            self.unknown += start.chance;
            return;
        }
        if scores.unseen().is_some() {
            // A token that the schema allows but the server didn't show can be no likelier than the last token that the
            // server did show.
            let shown = chart.sum(&Vec::from_iter(1..=chart.left_by(Stage::Schema))).raw_probability;
            let last = scores.raw_probability(scores.at_rank(scores.ranked().max(1)));
            self.unknown += start.chance * last / (shown + last);
        }
        for rank in 1..=chart.kept().min(TOKENS) {
            let ids = [&start.ids[..], &[chart.token_at(rank)]].concat();
            self.count(Start { ids, chance: start.chance * chart.probability(rank) });
        }
    }

    /// If the tokens in `start` complete a label, adds their chance to that label's. If they are only the beginning of
    /// a label, queues them to be scored further.
    fn count(&mut self, start: Start) {
        let forced = self.schema.forced_after(&self.text.then(&start.ids).reply_bytes(&self.vocabulary));
        let written = String::from_utf8_lossy(&[self.vocabulary.joined(&start.ids), forced].concat()).to_lowercase();
        let written = written.trim_start_matches(|c: char| c.is_whitespace() || "\":".contains(c));
        // A label is complete only if it is followed by a character that ends a JSON value, or that starts an end token
        // such as `<|im_end|>`.
        let ends_value = |rest: &str| rest.starts_with(['"', ',', '}', ']', '\n', '<']);
        match self.names.iter().position(|name| written.strip_prefix(name).is_some_and(ends_value)) {
            Some(label) => self.chances[label] += start.chance,
            None if self.names.iter().any(|name| name.starts_with(written)) => self.unfollowed.push(start),
            None => {}
        }
    }

    fn likeliest(&self) -> Option<usize> {
        let starts = self.unfollowed.iter().enumerate().filter(|(_, start)| start.chance > NEGLIGIBLE);
        starts.max_by(|a, b| a.1.chance.total_cmp(&b.1.chance)).map(|(place, _)| place)
    }
}

impl Job for SchemaLabels {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        let Some(place) = self.likeliest() else { return Ok(()) };
        let scores = self.scores_after(&self.unfollowed[place], engine)?;
        let start = self.unfollowed.swap_remove(place);
        match scores {
            Some(scores) => self.follow(&start, scores),
            None => self.unknown += start.chance,
        }
        self.charts_left -= 1;
        Ok(())
    }

    fn progress(&self) -> f64 {
        if self.charts_left == 0 || self.likeliest().is_none() { 1.0 } else { 0.0 }
    }
}
