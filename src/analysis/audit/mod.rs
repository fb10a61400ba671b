//! The greedy reply and the margin of many prompts. A few are worked on at a time, so that memory doesn't grow with their number.

mod record;
mod score;

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

pub use self::record::{Finding, Record, Results, Subject};
pub use self::score::{Confusion, Flaw, Grade, Tally, Unchecked};
use super::labels::{Labels, ScoreLabels};
use super::margin::{MarginCheck, why_no_figures};
use super::runs::{Mode, Run, Runs, Stop};
use super::{Job, answer};
use crate::kernels::Interrupted;
use crate::model::ModelInfo;
use crate::prompts::{Case, PromptSet};
use crate::sampling::{Sampling, Settings};
use crate::scorer::{Arithmetic, Engine, Prefix};
use crate::server::host_and_port;
use crate::text::cells;

pub const DEFAULT_LENGTH: usize = 16;
/// Prompts whose replies are generated together.
const BATCH: usize = 12;

/// What an audit asks of each prompt.
#[derive(Clone)]
pub struct Plan {
    pub subject: Subject,
    pub model: Arc<ModelInfo>,
    pub arithmetic: Arithmetic,
    /// Greedy, with any penalties and bias.
    pub sampling: Sampling,
    labels: Option<Arc<Labels>>,
}

impl Plan {
    pub fn new(subject: Subject, model: &Arc<ModelInfo>, arithmetic: Arithmetic, sampling: &Sampling) -> Result<Self> {
        let labels = subject.labels.as_ref().map(|names| Labels::new(names, model).map(Arc::new)).transpose()?;
        Ok(Self { subject, model: model.clone(), arithmetic, sampling: sampling.to_greedy(), labels })
    }

    /// With any warning about how it was read.
    pub fn prompt(&self, case: Case) -> Result<(Prefix, Option<&'static str>)> {
        case.input().read(Some(&self.model), self.arithmetic).context("there is no model")?
    }

    /// No reply could be right for a row whose expected answer is no label.
    fn check_expected(&self, case: Case) -> Result<()> {
        let Some((expected, labels)) = case.expected().zip(self.subject.labels.as_ref()) else { return Ok(()) };
        let is_label = labels.iter().any(|label| answer::plain(label) == answer::plain(expected));
        ensure!(is_label, "its expected answer, “{}”, isn't among --labels", cells::head(expected, 40));
        Ok(())
    }

    fn answer(&self, case: Case, reply: &Run) -> Result<Option<String>> {
        let message = reply.message(&self.model.tokenizer.vocabulary);
        if let Some(why) = message.why_no_answer().filter(|_| message.ends_in_thinking()) {
            bail!(why);
        }
        if let Some(labels) = &self.labels {
            return Ok(labels.answer_of(reply).map(|label| labels.names()[label].clone()));
        }
        let text = message.answer().trim().to_owned();
        let given = answer::plain(&text);
        let is_on_its_way =
            case.expected().map(answer::plain).is_some_and(|right| right != given && right.starts_with(&given));
        ensure!(
            !is_on_its_way || text.is_empty() || matches!(reply.stop, Some(Stop::EndOfText | Stop::AtText)),
            "its reply begins as expected, but was cut off; raise -n"
        );
        Ok(Some(text).filter(|text| !text.is_empty()))
    }
}

/// A reply that is being scored again.
#[derive(Clone)]
struct Check {
    case: usize,
    reply: Run,
    answer: Option<String>,
    labels: Option<ScoreLabels>,
    margin: MarginCheck,
}

#[derive(Clone)]
pub struct Audit {
    pub plan: Plan,
    pub results: Arc<Results>,
    /// How many cases have been taken up.
    taken: usize,
    /// The case of each run.
    generating: Vec<usize>,
    replies: Runs,
    checks: VecDeque<Check>,
}

impl PartialEq for Audit {
    fn eq(&self, Self { plan: other, .. }: &Self) -> bool {
        let plan = &self.plan;
        plan.subject == other.subject
            && (&plan.model.spec, plan.arithmetic, &plan.sampling)
                == (&other.model.spec, other.arithmetic, &other.sampling)
    }
}

impl Audit {
    pub fn new(plan: Plan) -> Self {
        Self::resume(plan, Arc::default())
    }

    /// It checks the prompts that these results have no finding for.
    pub fn resume(plan: Plan, results: Arc<Results>) -> Self {
        Self { plan, results, taken: 0, generating: Vec::new(), replies: Runs::default(), checks: VecDeque::new() }
    }

    pub fn set(&self) -> &PromptSet {
        &self.plan.subject.set
    }

    pub fn label_names(&self) -> &[String] {
        self.plan.subject.labels.as_deref().unwrap_or_default()
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.results.findings.iter().map(Arc::as_ref)
    }

    pub fn case(&self, finding: &Finding) -> Case<'_> {
        self.set().case(finding.case)
    }

    /// A failure's message for a picture or a page, which must not give away the server's address.
    pub fn without_address(&self, message: &str) -> String {
        match self.plan.model.spec.host.address() {
            Some(address) => {
                let root = address.split('?').next().unwrap_or(address);
                [address, root, host_and_port(address)]
                    .iter()
                    .fold(message.into(), |text: String, name| text.replace(name, "the server"))
            }
            None => message.into(),
        }
    }

    fn fail(&mut self, case: usize, why: impl Into<Arc<str>>) {
        Arc::make_mut(&mut self.results).failures.insert(case, why.into());
    }

    /// Those that are yet to be taken up.
    fn due(&self) -> impl Iterator<Item = usize> {
        (self.taken..self.set().case_count()).filter(|&case| self.results.place_of(case).is_err())
    }

    fn take_up_batch(&mut self) {
        let set = self.plan.subject.set.clone();
        let batch: Vec<usize> = self.due().take(BATCH).collect();
        self.taken = batch.last().map_or(set.case_count(), |last| last + 1);
        let mut runs = Vec::new();
        for number in batch {
            let case = set.case(number);
            match self.plan.check_expected(case).and_then(|()| self.plan.prompt(case)) {
                Ok((prompt, warning)) => {
                    if let Some(warning) = warning.filter(|&warning| !self.results.warnings.contains_key(warning)) {
                        Arc::make_mut(&mut self.results).warnings.insert(warning.into(), case.line());
                    }
                    let mut settings = Settings::of(self.plan.sampling.clone());
                    settings.sampling.stop = [&settings.sampling.stop, case.stop()].concat().into();
                    runs.push(Run::new(prompt, settings, Mode::Greedy, self.plan.subject.length));
                    self.generating.push(number);
                }
                Err(error) => self.fail(number, format!("{error:#}")),
            }
        }
        self.replies = Runs::new(runs).outlasting_failures();
    }

    fn generate(&mut self, engine: &mut Engine) -> Result<()> {
        self.replies.step(engine)?;
        if !self.replies.is_done() {
            return Ok(());
        }
        let Runs { runs, requests, .. } = std::mem::take(&mut self.replies);
        for (index, (case, run)) in std::mem::take(&mut self.generating).into_iter().zip(&runs).enumerate() {
            if let Some((_, why)) = requests.failures.iter().find(|(failed, _)| *failed == index) {
                self.fail(case, why.clone());
                continue;
            }
            match self.plan.answer(self.set().case(case), run) {
                Err(error) => self.fail(case, error.to_string()),
                Ok(answer) => self.checks.push_back(Check {
                    case,
                    reply: run.clone(),
                    answer,
                    labels: self.plan.labels.as_ref().map(|labels| ScoreLabels::new(labels, run)),
                    margin: MarginCheck::of_answer(run, self.plan.labels.as_ref()),
                }),
            }
        }
        if requests.failures.len() == BATCH {
            let why: Arc<str> = format!("not sent, as {BATCH} requests in a row had failed").into();
            self.due().collect::<Vec<_>>().into_iter().for_each(|case| self.fail(case, why.clone()));
            self.taken = self.set().case_count();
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
        let is_done = check.margin.is_done() && check.labels.as_ref().is_none_or(Job::is_done);
        let case = check.case;
        let vocabulary = &self.plan.model.tokenizer.vocabulary;
        let no_figures = why_no_figures(&check.reply);
        match stepped {
            Err(error) if error.is::<Interrupted>() => return Err(error),
            Err(error) => self.fail(case, format!("{error:#}")),
            Ok(()) if !is_done => return Ok(()),
            Ok(()) if let Some(margin) = check.margin.margin() => Arc::make_mut(&mut self.results).add(Finding {
                case,
                prompt_length: check.reply.start.ids.len(),
                margin,
                reply: check.reply.ids(),
                message: Some((*check.reply.message(vocabulary)).clone())
                    .filter(|message| message.shown() != vocabulary.text(&check.reply.ids())),
                answer: check.answer.take(),
                labels: check.labels.as_ref().map(ScoreLabels::result),
            }),
            Ok(()) => self.fail(case, no_figures),
        }
        self.checks.pop_front();
        Ok(())
    }
}

impl Job for Audit {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        if !self.checks.is_empty() {
            self.check(engine)?;
        } else if !self.generating.is_empty() {
            self.generate(engine)?;
        } else {
            self.take_up_batch();
        }
        match self.results.failures.values().next() {
            Some(why) if self.is_done() && self.results.findings.is_empty() => {
                bail!("no prompt could be checked: {why}")
            }
            _ => Ok(()),
        }
    }

    fn progress(&self) -> f64 {
        (self.taken - self.generating.len() - self.checks.len()) as f64 / self.set().case_count() as f64
    }
}
