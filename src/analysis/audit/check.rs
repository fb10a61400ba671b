//! The work on one reply once it is written: its labels' chances, and its margin.

use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::plan::Plan;
use super::record::{Finding, OtherReply};
use crate::analysis::Job;
use crate::analysis::answer::{Judge, Parts, Reader};
use crate::analysis::labels::ScoreLabels;
use crate::analysis::margin::{MarginCheck, why_no_figures};
use crate::analysis::runs::{Run, Stop};
use crate::scorer::Engine;
use crate::token::Vocabulary;

#[derive(Clone)]
pub struct Check {
    pub case: usize,
    reply: Run,
    answer: Option<String>,
    judge: Arc<Judge>,
    labels: Option<ScoreLabels>,
    margin: MarginCheck,
}

impl Check {
    /// Fails if the reply can't be graded.
    pub fn new(plan: &Plan, case: usize, reader: Reader, reply: Run) -> Result<Self> {
        let answer = plan.answer(&reader, &reply)?;
        let labels = plan.labels.as_ref().map(|labels| ScoreLabels::new(labels, &reader, &reply));
        let lengths = plan.lengths(&reader);
        let judge = Arc::new(Judge::new(reader, &reply, lengths, &plan.model.tokenizer.vocabulary));
        Ok(Self { case, margin: MarginCheck::of_answer(&reply, Some(&judge)), reply, answer, judge, labels })
    }

    /// What has been found, once the check is done.
    pub fn finding(&self, vocabulary: &Vocabulary) -> Result<Finding> {
        let Self { reply, margin, .. } = self;
        let message = reply.message(vocabulary);
        Ok(Finding {
            case: self.case,
            prompt_length: reply.start.ids.len(),
            margin: margin.margin().ok_or_else(|| anyhow::anyhow!(why_no_figures(reply)))?,
            field_margins: (0..self.judge.reader.field_names().count())
                .map(|field| margin.margin_of(Parts::only(field)))
                .collect(),
            reply: reply.ids(),
            message: (message.shown() != vocabulary.text(&reply.ids())).then(|| (*message).clone()),
            answer: self.answer.clone(),
            other_replies: self.other_replies(vocabulary),
            labels: self.labels.as_ref().map(ScoreLabels::result),
            grades: OnceLock::new(),
        })
    }

    /// The different replies that the server gave to the same request.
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
        match &mut self.labels {
            Some(labels) if !labels.is_done() => labels.step(engine),
            _ if self.margin.is_done() => Ok(()),
            _ => self.margin.step(engine),
        }
    }

    fn progress(&self) -> f64 {
        self.margin.progress().min(self.labels.as_ref().map_or(1.0, Job::progress))
    }
}
