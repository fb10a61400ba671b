//! The computation that an audit runs on each generated reply, to find the reply's margin and the chance of each label.

use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::plan::Plan;
use super::record::{Finding, OtherReply};
use crate::analysis::Job;
use crate::analysis::answer::{Judge, Parts, Reading};
use crate::analysis::labels::ScoreLabels;
use crate::analysis::runs::{Run, Stop};
use crate::analysis::verdict::{MarginCheck, why_no_margin};
use crate::scorer::Engine;
use crate::token::Vocabulary;

#[derive(Clone)]
pub struct Check {
    pub case: usize,
    reply: Run,
    answer: Option<String>,
    judge: Arc<Judge>,
    labels: Option<ScoreLabels>,
    pub margin: MarginCheck,
}

impl Check {
    /// Sets up the computation of this reply's margin and of each label's chance. Fails if it can't be told what the
    /// reply's answer is, for example because the reply was cut off in the middle of its answer.
    pub fn new(plan: &Plan, case: usize, reading: Reading, reply: Run) -> Result<Self> {
        let answer = reading.answer(&reply)?;
        let Reading { reader, lengths, vocabulary } = reading;
        let labels = plan.labels.as_ref().map(|labels| ScoreLabels::new(labels, &reader, &reply));
        let judge = Arc::new(Judge::new(reader, &reply, lengths, &vocabulary));
        Ok(Self { case, margin: MarginCheck::new(&reply, Some(&judge)), reply, answer, judge, labels })
    }

    /// Returns the audit's result for this prompt: its reply, answer, margins and labels' chances. Call this only once
    /// the margins and the chances have been computed.
    pub fn finding(&self, vocabulary: &Vocabulary) -> Finding {
        let reply = &self.reply;
        let message = reply.message(vocabulary);
        let margin = self.margin.margin();
        let fields = (0..self.judge.reader.field_names().count()).map(Parts::only);
        Finding {
            case: self.case,
            prompt_length: reply.start.ids.len(),
            why_no_margin: margin.is_none().then(|| why_no_margin(reply).into()),
            margin,
            field_margins: fields.map(|field| self.margin.margin_of(field)).collect(),
            reply: reply.ids(),
            message: (message.shown() != vocabulary.text(&reply.ids())).then(|| (*message).clone()),
            answer: self.answer.clone(),
            other_replies: self.other_replies(vocabulary),
            labels: self.labels.as_ref().map(ScoreLabels::result),
            grades: OnceLock::new(),
        }
    }

    /// Returns each distinct reply that the server gave to repeats of this request and that differs from the first
    /// reply, with how often the server gave it.
    fn other_replies(&self, vocabulary: &Vocabulary) -> Vec<OtherReply> {
        let own = self.reply.message(vocabulary).answer();
        let mut others: Vec<OtherReply> = Vec::new();
        let all = [&self.reply].into_iter().chain(self.margin.repeats()).flat_map(Run::choices);
        for run in all.filter(|run| run.has_reply() && run.stop != Some(Stop::Server)) {
            let reply = run.message(vocabulary).answer();
            match others.iter_mut().find(|other| other.reply == reply) {
                Some(other) => other.count += 1,
                None if reply == own => {}
                None => {
                    let answer = self.judge.answer_of(run);
                    others.push(OtherReply {
                        reply,
                        is_complete: answer.is_some(),
                        answer: answer.flatten(),
                        count: 1,
                    });
                }
            }
        }
        others
    }
}

impl Job for Check {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        // On a server, the labels' chances are computed while the measurement of the margin is waiting for the
        // responses to its repeated requests.
        let can_margin_go_on = !self.margin.is_done() && !self.margin.is_waiting();
        match &mut self.labels {
            Some(labels) if !labels.is_done() && !can_margin_go_on => labels.step(engine),
            _ if self.margin.is_done() => Ok(()),
            _ => self.margin.step(engine),
        }
    }

    fn is_waiting(&self) -> bool {
        self.margin.is_waiting() && self.labels.as_ref().is_none_or(Job::is_done)
    }

    fn progress(&self) -> f64 {
        let labels = self.labels.as_ref().map_or(1.0, Job::progress);
        self.margin.progress().min(labels)
    }
}
