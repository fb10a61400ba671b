//! The audit: generates a reply to each of many prompts, and finds its answer and its margin. Only a few prompts are in
//! progress at a time, so that working memory doesn't grow with the number of prompts.

mod check;
mod plan;
mod record;
mod score;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use anyhow::{Result, bail};

use self::check::Check;
pub use self::plan::Plan;
pub use self::record::{Finding, OtherReply, Record, Results, Subject};
pub use self::score::{Confusion, FieldTally, Flaw, Grade, Tally, Unchecked};
use super::Job;
use super::answer::Reading;

use super::runs::{Run, Runs, Stop};
use crate::kernels::Interrupted;
use crate::prompts::{Case, PromptSet};
use crate::scorer::{Engine, wait_until};
use crate::server::host_and_port;

pub const DEFAULT_LENGTH: usize = 16;
/// The most prompts whose replies are generated together.
const BATCH: usize = 12;
/// A server's typical wobble is averaged over at most this many prompts: the most recently audited ones for which the
/// server showed any wobble.
const WOBBLES_KEPT: usize = 32;

#[derive(Clone)]
pub struct Audit {
    pub plan: Plan,
    pub results: Arc<Results>,
    /// The index of the next prompt to start on. Every earlier prompt is finished or in progress.
    taken: usize,
    /// For each run in `replies`, the index of its prompt, and the rules for reading an answer out of its reply.
    generating: Vec<(usize, Reading)>,
    replies: Runs,
    checks: VecDeque<Check>,
    /// The wobble that the server showed for each recently audited prompt, keyed by the prompt's index. The values are
    /// averaged to estimate the server's typical wobble.
    wobbles: BTreeMap<usize, f64>,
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

    /// Creates an audit that keeps `results`, and checks only the prompts that have no result there yet.
    pub fn resume(plan: Plan, results: Arc<Results>) -> Self {
        Self {
            plan,
            results,
            taken: 0,
            generating: Vec::new(),
            replies: Runs::default(),
            checks: VecDeque::new(),
            wobbles: BTreeMap::new(),
        }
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

    /// Returns an error message with the server's address replaced by "the server". It is for exported pictures and
    /// pages, which must not reveal that address.
    pub fn without_address(&self, message: &str) -> String {
        match self.plan.model.spec.host.address() {
            Some(address) => {
                let root = address.split('?').next().unwrap_or(address);
                let host = host_and_port(address);
                // The URL's path is hidden too, because a gateway's path can contain an account name, and a server may
                // quote it in an error. The usual short path, `/v1/`, reveals nothing and is left alone.
                let path = root.split_once(host).map(|(_, path)| path).filter(|path| path.len() > "/v1/".len());
                [address, root, host]
                    .into_iter()
                    .chain(path)
                    .fold(message.into(), |text: String, name| text.replace(name, "the server"))
            }
            None => message.into(),
        }
    }

    fn fail(&mut self, case: usize, why: impl Into<Arc<str>>) {
        Arc::make_mut(&mut self.results).failures.insert(case, why.into());
    }

    /// Returns the indices of the prompts that the audit hasn't started on, leaving out those that have a result from
    /// before the audit was resumed.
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
            let reading = self.plan.reading(case);
            let begin = || -> Result<_> {
                reading.reader.check_expected()?;
                let (prompt, warning) = self.plan.prompt(case)?;
                Ok((self.plan.first_run(case, prompt, reading.lengths)?, warning))
            };
            match begin() {
                Ok((run, warning)) => {
                    if let Some(warning) = warning.filter(|&warning| !self.results.warnings.contains_key(warning)) {
                        Arc::make_mut(&mut self.results).warnings.insert(warning.into(), case.line());
                    }
                    runs.push(run);
                    self.generating.push((number, reading));
                }
                Err(error) => self.fail(number, format!("{error:#}")),
            }
        }
        self.replies = Runs::new(runs).outlasting_failures();
    }

    fn generate(&mut self, engine: &mut Engine) -> Result<()> {
        self.replies.step(engine)?;
        for ((_, reading), run) in self.generating.iter().zip(&mut self.replies.runs) {
            reading.end_if_far_enough(run);
        }
        if !self.replies.is_done() {
            return Ok(());
        }
        let Runs { runs, requests, .. } = std::mem::take(&mut self.replies);
        let mut longer = Vec::new();
        for (index, ((case, reading), mut run)) in
            std::mem::take(&mut self.generating).into_iter().zip(runs).enumerate()
        {
            let longest = reading.lengths.longest;
            if let Some((_, why)) = requests.failures.iter().find(|(failed, _)| *failed == index) {
                self.fail(case, why.clone());
            } else if run.stop == Some(Stop::Length) && run.length < longest && !reading.is_far_enough(&run) {
                // The reply reached its token limit before its answer was complete. Few servers can continue a partly
                // written reply, so the request is sent again with a higher limit.
                longer.push(Run::new(run.start, run.settings, run.mode, longest));
                self.generating.push((case, reading));
            } else {
                reading.cut_after_answer(&mut run);
                match Check::new(&self.plan, case, reading, run) {
                    Ok(check) => self.checks.push_back(check),
                    Err(error) => self.fail(case, error.to_string()),
                }
            }
        }
        self.replies = Runs::new(longer).outlasting_failures();
        if requests.failures.len() == BATCH {
            let why: Arc<str> = format!("not sent, as {BATCH} requests in a row had failed").into();
            self.due().collect::<Vec<_>>().into_iter().for_each(|case| self.fail(case, why.clone()));
            self.taken = self.set().case_count();
        }
        Ok(())
    }

    /// Does one small unit of work on computing the margin and the labels' chances for one reply. On a server, several
    /// replies take turns, up to the limit on parallel requests.
    fn check(&mut self, engine: &mut Engine) -> Result<()> {
        let at_once = self.plan.model.server.as_ref().map_or(1, |server| server.request_limits.parallel);
        let at_once = at_once.min(self.checks.len());
        let first_ready = || self.checks.iter().take(at_once).position(|check| !check.is_waiting());
        wait_until(&engine.compute, || first_ready().is_some())?;
        let Some(turn) = first_ready() else { return Ok(()) };
        // `checks` is a queue with one margin computation for each reply. The active ones take turns round-robin, so
        // the one that is about to run moves behind the other active ones.
        self.checks.make_contiguous()[turn..at_once].rotate_left(1);
        let check = &mut self.checks[at_once - 1];
        check.margin.learn_servers_wobble(self.wobbles.values().sum::<f64>() / self.wobbles.len().max(1) as f64);
        let stepped = check.step(engine);
        if let Some(wobble) = check.margin.servers_wobble() {
            self.wobbles.insert(check.case, wobble);
            if self.wobbles.len() > WOBBLES_KEPT {
                self.wobbles.pop_first();
            }
        }
        let found = match stepped {
            Err(error) if error.is::<Interrupted>() => return Err(error),
            Ok(()) if !check.is_done() => return Ok(()),
            stepped => stepped.map(|()| check.finding(&self.plan.model.tokenizer.vocabulary)),
        };
        let case = check.case;
        match found {
            Ok(finding) => Arc::make_mut(&mut self.results).add(finding),
            Err(error) => self.fail(case, format!("{error:#}")),
        }
        self.checks.remove(at_once - 1);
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
