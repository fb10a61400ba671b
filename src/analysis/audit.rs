//! The greedy reply and the margin of many prompts. A few are worked on at a time, so that memory doesn't grow with their number.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::Job;
use super::labels::{LabelChances, Labels, ScoreLabels};
use super::margin::{Margin, MarginCheck, NO_FIGURES, Verdict};
use super::runs::{Mode, Run, Runs};
use crate::kernels::Interrupted;
use crate::model::ModelInfo;
use crate::prompts::{Case, PromptSet};
use crate::sampling::{Sampling, Settings};
use crate::scorer::{Arithmetic, Engine, Prefix};
use crate::token::TokenId;

pub const DEFAULT_LENGTH: usize = 16;
/// Prompts whose replies are generated together.
const BATCH: usize = 12;

pub struct Finding {
    /// Its index among the set's cases.
    pub case: usize,
    pub prompt_length: usize,
    pub reply: Vec<TokenId>,
    pub margin: Margin,
    pub labels: Option<LabelChances>,
}

/// What an audit asks of each prompt.
#[derive(Clone)]
pub struct Plan {
    pub set: Arc<PromptSet>,
    pub model: Arc<ModelInfo>,
    pub arithmetic: Arithmetic,
    /// Greedy, with any penalties and bias.
    pub sampling: Sampling,
    pub length: usize,
    pub labels: Option<Arc<Labels>>,
}

impl Plan {
    /// With any warning about how it was read.
    pub fn prompt(&self, case: Case) -> Result<(Prefix, Option<&'static str>)> {
        case.input().read(Some(&self.model), self.arithmetic).context("there is no model")?
    }
}

/// A reply that is being scored again.
#[derive(Clone)]
struct Check {
    case: usize,
    prompt_length: usize,
    reply: Vec<TokenId>,
    labels: Option<ScoreLabels>,
    margin: MarginCheck,
}

#[derive(Clone)]
pub struct Audit {
    pub plan: Plan,
    /// How many cases have been taken up.
    taken: usize,
    /// The case of each run.
    generating: Vec<usize>,
    replies: Runs,
    checks: VecDeque<Check>,
    /// In the order of the cases.
    pub findings: Vec<Arc<Finding>>,
    /// The cases that the model can't take, and why.
    pub failures: Vec<(usize, Arc<str>)>,
    /// About how prompts were read, each with the first line that it fits.
    pub warnings: Vec<(usize, &'static str)>,
}

impl PartialEq for Audit {
    fn eq(&self, Self { plan: other, .. }: &Self) -> bool {
        let plan = &self.plan;
        Arc::ptr_eq(&plan.set, &other.set)
            && (&plan.model.spec, plan.arithmetic, plan.length) == (&other.model.spec, other.arithmetic, other.length)
            && (&plan.labels, &plan.sampling) == (&other.labels, &other.sampling)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Tally {
    pub count: usize,
    pub flips: usize,
    pub at_risk: usize,
    pub holds: usize,
}

impl Tally {
    pub fn fragile(&self) -> usize {
        self.flips + self.at_risk
    }
}

impl Audit {
    pub fn new(plan: Plan) -> Self {
        Self {
            plan,
            taken: 0,
            generating: Vec::new(),
            replies: Runs::default(),
            checks: VecDeque::new(),
            findings: Vec::new(),
            failures: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn case(&self, finding: &Finding) -> Case<'_> {
        self.plan.set.case(finding.case)
    }

    pub fn most_fragile_first(&self) -> Vec<&Finding> {
        let mut findings: Vec<&Finding> = self.findings.iter().map(Arc::as_ref).collect();
        findings.sort_by(|a, b| a.margin.by_fragility(&b.margin));
        findings
    }

    /// Of one template, or of all.
    pub fn tally(&self, template: Option<usize>) -> Tally {
        let counted =
            || self.findings.iter().filter(|finding| template.is_none() || self.case(finding).template == template);
        let [flips, at_risk, holds] =
            Verdict::ALL.map(|verdict| counted().filter(|finding| finding.margin.verdict == verdict).count());
        Tally { count: flips + at_risk + holds, flips, at_risk, holds }
    }

    /// The rows that are left out, by their lines in the file.
    pub fn problems(&self) -> Vec<(usize, &str)> {
        let set = &self.plan.set;
        let unread = set.bad_rows.iter().map(|row| (row.line, &row.why[..]));
        let mut all: Vec<_> =
            unread.chain(self.failures.iter().map(|(case, why)| (set.case(*case).line(), &why[..]))).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    fn take_up_batch(&mut self) {
        let mut runs = Vec::new();
        for (index, case) in self.plan.set.cases().enumerate().skip(self.taken).take(BATCH) {
            self.taken += 1;
            match self.plan.prompt(case) {
                Ok((prompt, warning)) => {
                    if let Some(warning) =
                        warning.filter(|warning| self.warnings.iter().all(|(_, known)| known != warning))
                    {
                        self.warnings.push((case.line(), warning));
                    }
                    runs.push(Run::new(
                        prompt,
                        Settings::of(self.plan.sampling.clone()),
                        Mode::Greedy,
                        self.plan.length,
                    ));
                    self.generating.push(index);
                }
                Err(error) => self.failures.push((index, format!("{error:#}").into())),
            }
        }
        self.replies = Runs::new(runs).outlasting_failures();
    }

    fn generate(&mut self, engine: &mut Engine) -> Result<()> {
        self.replies.step(engine)?;
        if self.replies.is_done() {
            for (case, (index, run)) in self.generating.drain(..).zip(self.replies.runs.iter().enumerate()) {
                match self.replies.requests.failures.iter().find(|(failed, _)| *failed == index) {
                    Some((_, why)) => self.failures.push((case, why.clone())),
                    None => self.checks.push_back(Check {
                        case,
                        prompt_length: run.start.ids.len(),
                        reply: run.ids(),
                        labels: self.plan.labels.as_ref().map(|labels| ScoreLabels::new(labels, run)),
                        margin: MarginCheck::of_answer(run, self.plan.labels.as_ref()),
                    }),
                }
            }
            if self.replies.requests.failures.len() == BATCH {
                let why: Arc<str> = format!("not sent, as {BATCH} requests in a row had failed").into();
                self.failures.extend((self.taken..self.plan.set.case_count()).map(|case| (case, why.clone())));
                self.taken = self.plan.set.case_count();
            }
            self.replies = Runs::default();
        }
        Ok(())
    }

    fn check(&mut self, engine: &mut Engine) -> Result<()> {
        let Some(check) = self.checks.front_mut() else { return Ok(()) };
        let stepped = match &mut check.labels {
            Some(labels) if !labels.is_done() => labels.step(engine),
            _ if check.margin.is_done() => Ok(()),
            _ => check.margin.step(engine),
        };
        match stepped {
            Err(error) if error.is::<Interrupted>() => return Err(error),
            Err(error) => self.failures.push((check.case, format!("{error:#}").into())),
            Ok(()) if !check.margin.is_done() => return Ok(()),
            Ok(()) if let Some(margin) = check.margin.margin() => self.findings.push(Arc::new(Finding {
                case: check.case,
                prompt_length: check.prompt_length,
                margin,
                reply: std::mem::take(&mut check.reply),
                labels: check.labels.as_ref().map(ScoreLabels::result),
            })),
            Ok(()) => self.failures.push((check.case, NO_FIGURES.into())),
        }
        self.checks.pop_front();
        Ok(())
    }
}

impl Job for Audit {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        if !self.checks.is_empty() {
            self.check(engine)
        } else if !self.generating.is_empty() {
            self.generate(engine)?;
            match self.failures.first() {
                Some((_, why)) if self.is_done() && self.findings.is_empty() => {
                    bail!("no prompt could be checked: {why}")
                }
                _ => Ok(()),
            }
        } else {
            self.take_up_batch();
            Ok(())
        }
    }

    fn progress(&self) -> f64 {
        (self.findings.len() + self.failures.len()) as f64 / self.plan.set.case_count() as f64
    }
}
