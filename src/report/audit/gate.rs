//! Decides whether an audit passes or fails, so that it can be used as a check in CI.

use super::changes::Changes;
use crate::analysis::audit::{Audit, Finding, Grade};
use crate::analysis::verdict::Verdict;
use crate::text::format::{count, counted, percent};
use crate::view::audit::sentences::{summary, verb};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum FailOn {
    /// An answer is wrong, or missing
    Wrong,
    /// An answer was right in the earlier audit, and isn't now
    Worse,
    /// A reply differs from the earlier audit's, or a row is new or gone
    Changed,
    /// An answer flips
    Flips,
    /// An answer is at risk, or flips
    #[value(alias = "at_risk")]
    AtRisk,
}

pub struct Gate<'a> {
    pub fail_on: &'a [FailOn],
    /// The smallest fraction of all rows that must be right for the audit to pass, as set by `--min-right`.
    pub min_right: Option<f64>,
    pub changes: Option<&'a Changes>,
}

impl Gate<'_> {
    fn has(&self, kind: FailOn) -> bool {
        self.fail_on.contains(&kind)
    }

    /// Returns whether `verdict` makes the audit fail under the `--fail-on` conditions. A missing verdict is treated
    /// like "flips", because an answer that couldn't be measured may be just as fragile.
    fn fails_verdict(&self, verdict: Option<Verdict>) -> bool {
        match verdict {
            Some(Verdict::Flips) | None => self.has(FailOn::Flips) || self.has(FailOn::AtRisk),
            Some(Verdict::AtRisk) => self.has(FailOn::AtRisk),
            Some(Verdict::Holds) => false,
        }
    }

    /// Lists what is wrong with one prompt's result, in a few words for each fault. An answer that isn't right, or that
    /// has got worse since the baseline, is always listed. A changed reply or a fragile verdict is listed only if
    /// `--fail-on` makes that a reason to fail.
    pub fn faults(&self, audit: &Audit, finding: &Finding) -> Vec<&'static str> {
        let change = self.changes.and_then(|changes| changes.of_case(finding.case));
        let grade = audit.outcome(finding);
        let verdict = finding.verdict();
        let faults = [
            (audit.set().has_expected() && grade != Grade::Right, grade.into()),
            (change.is_some_and(|change| change.is_worse), "worse than before"),
            (self.has(FailOn::Changed) && change.is_some_and(|change| change.reply_changed), "changed"),
            (self.fails_verdict(verdict), verdict.map_or("no margin", Verdict::name)),
        ];
        faults.into_iter().filter(|&(applies, _)| applies).map(|(_, name)| name).collect()
    }

    /// Returns every reason why the audit fails, each as a sentence that never quotes a prompt or a reply. An empty
    /// vector means that the audit passes.
    pub fn reasons(&self, audit: &Audit) -> Vec<String> {
        let tally = audit.tally(None);
        let mut reasons = Vec::new();
        if tally.unchecked > 0 {
            reasons.push(format!("{} couldn't be checked.", counted(tally.unchecked, "row")));
        }
        let has_failing_verdict = audit.findings().any(|finding| self.fails_verdict(finding.verdict()));
        if has_failing_verdict || (self.has(FailOn::Wrong) && tally.right != Some(tally.count)) {
            reasons.push(summary(&tally));
        }
        let right = tally.right.unwrap_or(0);
        let share = right as f64 / tally.rows as f64;
        // A fraction such as 70% isn't exact in floating point. The small tolerance makes sure that 7 right out of 10
        // meets a minimum of 70%.
        if let Some(least) = self.min_right.filter(|least| share < least - 1e-12) {
            let [share, least] = [share, least].map(percent);
            reasons.push(format!(
                "{} of {} right is {share}, under the {least} of --min-right.",
                count(right),
                count(tally.rows)
            ));
        }
        reasons.extend(self.changes.map(|changes| self.reasons_since(changes)).unwrap_or_default());
        reasons
    }

    fn reasons_since(&self, changes: &Changes) -> Vec<String> {
        let mut reasons = Vec::new();
        if self.has(FailOn::Worse) && changes.worse > 0 {
            reasons.push(format!("{} got worse.", verb(changes.worse, "answer has", "answers have")));
        }
        if self.has(FailOn::Worse) && changes.compared == 0 {
            reasons.push(
                "No prompt is in the earlier audit. Rows are matched by their id column, or without one by their text."
                    .into(),
            );
        }
        if !self.has(FailOn::Changed) {
            return reasons;
        }
        if changes.changed_replies() > 0 {
            reasons.push(format!("{} changed.", verb(changes.changed_replies(), "reply has", "replies have")));
        }
        if changes.added > 0 {
            reasons.push(format!("The earlier audit lacks {}.", counted(changes.added, "prompt")));
        }
        if changes.removed > 0 {
            reasons.push(format!("The file lacks {} of the earlier audit.", counted(changes.removed, "prompt")));
        }
        if changes.added + changes.removed > 0 {
            reasons.push("If that is meant, write the earlier audit anew with --json.".into());
        }
        reasons
    }
}
