//! What has changed since an earlier audit: replies, verdicts, and answers that have got worse or better.

use std::fmt;

use serde::Serialize;

use super::baseline::{Baseline, EarlierPrompt, Pairing};
use crate::analysis::audit::{Audit, Finding, Grade};
use crate::analysis::verdict::Verdict;
use crate::report::Request;
use crate::text::format::{count, counted};
use crate::view::margin::quoted;

#[derive(Serialize)]
pub struct Changes {
    earlier_fingerprint: String,
    fingerprint_changed: bool,
    pub changed: Vec<Change>,
    /// How many prompts both audits checked.
    pub compared: usize,
    /// The number of prompts that only the current audit has. `removed` is the number of the baseline's prompts that
    /// are no longer in the file.
    pub added: usize,
    pub removed: usize,
    /// The number of the baseline's prompts that the current audit skipped because of `--limit`.
    left_out: usize,
    /// The number of prompts that the current audit couldn't check.
    unchecked: usize,
    /// The number of prompts whose answer, or one field of a JSON answer, was right in the baseline and isn't now.
    /// `better` is the number whose answer wasn't right in the baseline and is now.
    pub worse: usize,
    pub better: usize,
}

#[derive(Serialize)]
pub struct Change {
    #[serde(skip)]
    pub case: usize,
    index: usize,
    line: usize,
    id: Option<String>,
    prompt: String,
    #[serde(skip)]
    gist: String,
    /// The prompt's reply in the current audit. If sending the prompt several times gave different replies, this is the
    /// first that the baseline doesn't have, or the very first if the baseline has them all.
    pub reply: String,
    pub earlier_reply: String,
    pub reply_changed: bool,
    verdict: Option<Verdict>,
    earlier_verdict: Option<Verdict>,
    is_right: Option<bool>,
    earlier_is_right: Option<bool>,
    /// Whether the prompt's answer, or one field of a JSON answer, was right in the baseline and isn't now.
    pub is_worse: bool,
}

impl Change {
    fn is_better(&self) -> bool {
        (self.earlier_is_right, self.is_right) == (Some(false), Some(true))
    }

    /// Compares one prompt's result in the current audit (`finding`) with its result in the baseline (`earlier`).
    /// Returns `None` if nothing has changed.
    fn of(audit: &Audit, finding: &Finding, earlier: &EarlierPrompt) -> Option<Self> {
        let case = audit.case(finding);
        let first = finding.message(&audit.plan.model.tokenizer.vocabulary).answer();
        // An audit may generate past the token limit `-n` to reach the end of an answer. If only one of the two audits
        // did so, a reply that merely extends the other reply counts as the same.
        let only_one_read_on = audit.was_read_on(finding) != earlier.read_on;
        let is_same = |now: &str, then: &str| {
            now == then || (only_one_read_on && (now.starts_with(then) || then.starts_with(now)))
        };
        let seen_before = || [&earlier.reply].into_iter().chain(earlier.other_replies.iter().map(|other| &other.reply));
        let others = finding.other_replies.iter().map(|other| other.reply.clone());
        let new_reply =
            [first.clone()].into_iter().chain(others).find(|now| !seen_before().any(|then| is_same(now, then)));

        let is_right = case.expected().map(|_| audit.outcome(finding) == Grade::Right);
        let field_was_right =
            |name| earlier.fields.as_ref().and_then(|fields| fields.get(name)).is_some_and(|field| field.is_right);
        let has_worse_field =
            audit.field_outcomes(finding).iter().any(|(name, is_right)| !is_right && field_was_right(name));
        let change = Self {
            case: finding.case,
            index: case.index,
            line: case.line(),
            id: case.id().map(Into::into),
            prompt: case.text(),
            gist: case.gist(),
            reply_changed: new_reply.is_some(),
            reply: new_reply.unwrap_or(first),
            earlier_reply: earlier.reply.clone(),
            verdict: finding.verdict(),
            earlier_verdict: earlier.margin.as_ref().map(|margin| margin.verdict),
            is_right,
            earlier_is_right: earlier.is_right,
            is_worse: has_worse_field || (earlier.is_right, is_right) == (Some(true), Some(false)),
        };
        let differs =
            change.reply_changed || change.verdict != change.earlier_verdict || change.is_worse || change.is_better();
        differs.then_some(change)
    }
}

impl Changes {
    /// Compares `audit` with the baseline. `pairs` has, for every prompt in the file of prompts, the index of the same
    /// prompt in the baseline. `audit` may cover only the file's first rows.
    pub fn new(baseline: &Baseline, Pairing(pairs): &Pairing, request: &Request, audit: &Audit) -> Self {
        let paired = || audit.findings().filter_map(|finding| Some((finding, &baseline.prompts[pairs[finding.case]?])));
        let changed: Vec<Change> =
            paired().filter_map(|(finding, earlier)| Change::of(audit, finding, earlier)).collect();
        Self {
            earlier_fingerprint: baseline.fingerprint.clone(),
            fingerprint_changed: baseline.fingerprint != request.fingerprint(),
            compared: paired().count(),
            added: audit.findings().count() - paired().count(),
            removed: baseline.prompts.len() - pairs.iter().flatten().count(),
            left_out: pairs[audit.set().case_count()..].iter().flatten().count(),
            unchecked: audit.tally(None).unchecked,
            worse: changed.iter().filter(|change| change.is_worse).count(),
            better: changed.iter().filter(|change| change.is_better()).count(),
            changed,
        }
    }

    /// Returns the number of prompts whose reply differs from the baseline's. A prompt where only the verdict changed
    /// isn't counted.
    pub fn changed_replies(&self) -> usize {
        self.changed.iter().filter(|change| change.reply_changed).count()
    }

    pub fn of_case(&self, case: usize) -> Option<&Change> {
        self.changed.binary_search_by_key(&case, |change| change.case).ok().map(|place| &self.changed[place])
    }

    /// Summarises the changes since the baseline in a few sentences. They contain only counts, and never quote a prompt
    /// or a reply.
    pub fn summary(&self) -> String {
        let mut words = match self.compared {
            0 => "Against the earlier audit: no prompt could be compared.".into(),
            compared => format!(
                "Against the earlier audit: {} of {} changed.",
                count(self.changed.len()),
                counted(compared, "prompt")
            ),
        };
        if self.changed_replies() < self.changed.len() {
            words += &format!(" The reply itself changed for {} of them.", count(self.changed_replies()));
        }
        if self.worse + self.better > 0 {
            words += &format!(" {} got worse, and {} better.", count(self.worse), count(self.better));
        }
        words +=
            if self.fingerprint_changed { " The fingerprint has changed." } else { " The fingerprint is the same." };
        if self.added + self.removed + self.unchecked > 0 {
            let [added, removed, unchecked] = [self.added, self.removed, self.unchecked].map(count);
            words += &format!(" Not compared: {added} new, {removed} gone, {unchecked} unchecked.");
        }
        if self.left_out > 0 {
            words += &format!(" --limit left out {} of its prompts.", count(self.left_out));
        }
        words
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.summary())?;
        for change in &self.changed {
            let trend = match (change.is_worse, change.is_better()) {
                (true, _) => " got worse",
                (false, true) => " got better",
                (false, false) => "",
            };
            let id = change.id.as_ref().map(|id| format!(" (id {})", quoted(id, 30))).unwrap_or_default();
            writeln!(f, "  line {}{id}: {}{trend}", change.line, quoted(&change.gist, 60))?;
            // A reply that merely continues further than the baseline's reply counts as unchanged, but its answer may
            // still have got worse or better. Print the old and the new reply in that case too.
            if change.reply_changed || (!trend.is_empty() && change.reply != change.earlier_reply) {
                writeln!(f, "    was {}\n    now {}", quoted(&change.earlier_reply, 200), quoted(&change.reply, 200))?;
            }
            if change.verdict != change.earlier_verdict {
                writeln!(f, "    {} → {}", Verdict::name_of(change.earlier_verdict), Verdict::name_of(change.verdict))?;
            }
        }
        Ok(())
    }
}
