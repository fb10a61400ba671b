//! Reads an earlier audit, and lists the replies and verdicts that have changed since.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::analysis::audit::Audit;
use crate::analysis::margin::Verdict;
use crate::limits;
use crate::report::Request;
use crate::report::earlier::check_label;
use crate::report::margin::quoted;
use crate::text::format::{count, counted};
use crate::text::{fields, files};

pub(super) const VERSION: u64 = 3;

/// What `audit --json` wrote.
#[derive(Deserialize)]
pub struct EarlierAudit {
    fingerprint: String,
    pub settings: EarlierSettings,
    prompts: Vec<EarlierPrompt>,
}

#[derive(Deserialize)]
pub struct EarlierSettings {
    #[serde(deserialize_with = "fields::up_to::<{ limits::TOKENS }, _>")]
    pub n: usize,
    pub date: Option<Date>,
}

#[derive(Deserialize)]
struct EarlierPrompt {
    prompt: String,
    reply: String,
    margin: EarlierMargin,
}

#[derive(Deserialize)]
struct EarlierMargin {
    verdict: Verdict,
}

#[derive(Serialize)]
pub struct Changes {
    earlier_fingerprint: String,
    fingerprint_changed: bool,
    changed: Vec<Change>,
    /// How many prompts both audits checked.
    compared: usize,
    /// How many only this audit has, and how many only the earlier one.
    pub added: usize,
    removed: usize,
    /// How many this audit couldn't check.
    unchecked: usize,
}

impl Changes {
    /// A changed verdict alone doesn't count.
    pub fn changed_replies(&self) -> usize {
        self.changed.iter().filter(|change| change.reply != change.earlier_reply).count()
    }
}

#[derive(Serialize)]
struct Change {
    index: usize,
    line: usize,
    prompt: String,
    #[serde(skip)]
    gist: String,
    reply: String,
    earlier_reply: String,
    verdict: Verdict,
    earlier_verdict: Verdict,
}

/// Each prompt with how often it has come before, as chats may differ only in their earlier turns.
fn numbered<'a>(prompts: impl Iterator<Item = &'a str>) -> impl Iterator<Item = (&'a str, usize)> {
    let mut seen: HashMap<&str, usize> = HashMap::new();
    prompts.map(move |prompt| (prompt, *seen.entry(prompt).and_modify(|times| *times += 1).or_default()))
}

impl EarlierAudit {
    pub fn open(path: &Path) -> Result<Self> {
        let text = files::read_text(path, limits::JSON_BYTES)?;
        let parsed = check_label(&text, VERSION).and_then(|()| fields::from_json(&text));
        parsed.with_context(|| format!("{} isn't a readable report from audit --json", path.display()))
    }

    /// Prompts are matched by their text, so rows may come, go and move.
    pub fn compare(&self, request: &Request, audit: &Audit) -> Changes {
        let then: HashMap<_, _> =
            numbered(self.prompts.iter().map(|then| &then.prompt[..])).zip(&self.prompts).collect();
        let texts: Vec<String> = audit.set().cases().map(|case| case.text()).collect();
        let now: Vec<_> = numbered(texts.iter().map(String::as_str)).collect();
        let mut changed = Vec::new();
        let mut compared = 0;
        for finding in audit.findings() {
            let Some(earlier) = then.get(&now[finding.case]) else { continue };
            compared += 1;
            let case = audit.case(finding);
            let reply = finding.message(request.vocabulary).answer();
            if reply != earlier.reply || finding.margin.verdict != earlier.margin.verdict {
                changed.push(Change {
                    index: case.index,
                    line: case.line(),
                    prompt: earlier.prompt.clone(),
                    gist: case.gist(),
                    reply,
                    earlier_reply: earlier.reply.clone(),
                    verdict: finding.margin.verdict,
                    earlier_verdict: earlier.margin.verdict,
                });
            }
        }
        let kept = now.iter().filter(|prompt| then.contains_key(prompt)).count();
        Changes {
            earlier_fingerprint: self.fingerprint.clone(),
            fingerprint_changed: self.fingerprint != request.fingerprint(),
            changed,
            compared,
            added: audit.findings().count() - compared,
            removed: then.len() - kept,
            unchecked: audit.tally(None).unchecked,
        }
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fingerprint = if self.fingerprint_changed { "has changed" } else { "is the same" };
        match self.compared {
            0 => write!(f, "Against the earlier audit: no prompt could be compared.")?,
            compared => write!(
                f,
                "Against the earlier audit: {} of {} changed.",
                count(self.changed.len()),
                counted(compared, "prompt")
            )?,
        }
        write!(f, " The fingerprint {fingerprint}.")?;
        if self.added + self.removed + self.unchecked > 0 {
            let [added, removed, unchecked] = [self.added, self.removed, self.unchecked].map(count);
            write!(f, " Not compared: {added} new, {removed} gone, {unchecked} unchecked.")?;
        }
        writeln!(f)?;
        for change in &self.changed {
            writeln!(f, "  line {}: {}", change.line, quoted(&change.gist, 60))?;
            if change.reply != change.earlier_reply {
                writeln!(f, "    was {}\n    now {}", quoted(&change.earlier_reply, 200), quoted(&change.reply, 200))?;
            }
            if change.verdict != change.earlier_verdict {
                writeln!(f, "    {} → {}", change.earlier_verdict.name(), change.verdict.name())?;
            }
        }
        Ok(())
    }
}
