//! Words an audit's conclusions as sentences, which both the printed report and the screen use.

use std::collections::BTreeMap;

use crate::analysis::answer::Rule;
use crate::analysis::audit::{Audit, Finding, Flaw, Tally};
use crate::analysis::verdict::Margin;
use crate::text::format::{count, counted, share_of_runs};
use crate::text::one_line;
use crate::view::margin::{SIMULATED, quoted};

/// Formats the count `n`, followed by the singular words `one` or the plural words `many`, as in `1 reply has` and `2
/// replies have`.
pub fn verb(n: usize, one: &str, many: &str) -> String {
    format!("{} {}", count(n), if n == 1 { one } else { many })
}

/// Summarises an audit's counts, as in `Of 12 prompts, 3 are fragile: 2 flip, 1 at risk.` Unchecked prompts are only
/// counted, and nothing else is claimed about them.
pub fn summary(tally: &Tally) -> String {
    let all = counted(tally.rows, "prompt");
    let mut fragile = match tally.fragile() {
        0 if tally.no_margin > 0 => String::new(),
        0 => "none is fragile".into(),
        fragile => {
            format!(
                "{} fragile: {}, {} at risk",
                verb(fragile, "is", "are"),
                verb(tally.flips, "flips", "flip"),
                count(tally.at_risk)
            )
        }
    };
    if tally.no_margin > 0 {
        let joint = if fragile.is_empty() { "" } else { "; " };
        fragile += &format!("{joint}{} no margin, and may be fragile", verb(tally.no_margin, "has", "have"));
    }
    let answers = match tally.right.zip(tally.wrong) {
        None if tally.unchecked == 0 => return format!("Of {all}, {fragile}."),
        None => format!("Of {all}, {} unchecked.", verb(tally.unchecked, "is", "are")),
        Some((right, wrong)) => {
            let [right, wrong, unanswered, unchecked] = [right, wrong, tally.unanswered, tally.unchecked].map(count);
            format!("Of {all}: {right} right, {wrong} wrong, {unanswered} unanswered, {unchecked} unchecked.")
        }
    };
    match tally.count {
        0 => answers,
        checked => format!("{answers} Of the {} checked, {fragile}.", count(checked)),
    }
}

/// Returns a sentence that says how the audit extracts the answer from a reply.
pub fn how_answers_are_read(audit: &Audit) -> String {
    let has_fields = audit.findings().any(|finding| !audit.field_outcomes(finding).is_empty());
    let answer = match &audit.plan.subject.rule {
        None if !audit.label_names().is_empty() => "the label that it starts with".into(),
        None if has_fields => "its JSON object, field by field".into(),
        None => "its whole text".into(),
        Some(Rule::LastLabel) => "the last label that it names".into(),
        Some(Rule::LastNumber) => "its last number".into(),
        Some(Rule::Json(path)) => format!("the field {} of its JSON", quoted(&path.join("."), 60)),
        Some(Rule::Regex(pattern)) => format!("the last match of {}", quoted(pattern.as_str(), 60)),
    };
    format!("A reply's answer is {answer}.")
}

/// Returns a sentence on how many replies were generated past the token limit `-n` to reach the end of their answer, or
/// `None` if no reply was.
pub fn read_on(audit: &Audit) -> Option<String> {
    let length = audit.plan.subject.length;
    let longer = audit.findings().filter(|finding| audit.was_read_on(finding)).count();
    (longer > 0).then(|| {
        format!("{} read on past -n {length}, to see the answer end.", verb(longer, "reply was", "replies were"))
    })
}

/// Returns a sentence on how many prompts got a different reply when they were sent to the server again, or `None` if
/// no prompt did.
pub fn varying(audit: &Audit) -> Option<String> {
    let varying = audit.findings().filter(|finding| !finding.other_replies.is_empty()).count();
    let grading = if audit.set().has_expected() { " A prompt is right only if all its replies are." } else { "" };
    (varying > 0)
        .then(|| format!("{} another reply when sent again.{grading}", verb(varying, "prompt got", "prompts got")))
}

/// Quotes a few replies in which the audit found no answer, and suggests how to change the way answers are extracted,
/// with `--answer`. Returns `None` if there is no such reply to quote.
pub fn unanswered_examples(audit: &Audit, template: Option<usize>) -> Option<String> {
    const EXAMPLES: usize = 3;
    let mut examples: Vec<String> = Vec::new();
    for finding in audit.findings_of(template).filter(|finding| finding.answer.is_none()) {
        let reply = finding.message(&audit.plan.model.tokenizer.vocabulary).answer();
        let example = quoted(reply.trim(), 60);
        if examples.len() < EXAMPLES && !reply.trim().is_empty() && !examples.contains(&example) {
            examples.push(example);
        }
    }
    let is_cut = |finding: &&Finding| finding.answer.is_none() && audit.was_cut_by_request(finding);
    let cut = match audit.findings_of(template).filter(is_cut).count() {
        0 => String::new(),
        cut => format!(" The request's max_tokens cut {} off.", verb(cut, "such reply", "such replies")),
    };
    let way_out = match audit.plan.subject.rule {
        None => {
            "If the answer stands elsewhere in a reply, say where with --answer: last-label, last-number, json:PATH or regex:PATTERN."
        }
        Some(_) => "Check that --answer and any --labels fit such replies.",
    };
    (!examples.is_empty())
        .then(|| format!("No answer was found in replies such as {}.{cut} {way_out}", examples.join(", ")))
}

/// Returns a warning if some replies contain no answer, or if all the answers are the same. Otherwise it returns
/// `None`.
pub fn warning(audit: &Audit, template: Option<usize>) -> Option<String> {
    let answer = if audit.label_names().is_empty() { "answer" } else { "label" };
    let without = Some(audit.tally(template).unanswered).filter(|&n| n > 0);
    let without = without.map(|n| format!("{} no {answer}.", verb(n, "reply gives", "replies give")));
    match (audit.flaw(template), without) {
        (Some(Flaw::NoAnswer), _) => Some(format!("No reply gives any {answer}.")),
        (Some(Flaw::OneAnswer(only)), None) => Some(format!("Every reply gives {}.", quoted(only, 40))),
        (Some(Flaw::OneAnswer(only)), Some(without)) => {
            Some(format!("{without} All the rest give {}.", quoted(only, 40)))
        }
        (None, without) => without,
    }
}

/// Returns a sentence on which of the audit's templates did best, or on why none wins. Returns `None` if there are
/// fewer than two templates.
pub fn winner(audit: &Audit) -> Option<String> {
    let templates = 0..audit.set().templates.len();
    if templates.len() < 2 {
        return None;
    }
    let Some(best) = audit.best_templates() else {
        return Some("The templates weren't checked on the same rows, so none wins.".into());
    };
    let Some(&first) = best.first() else { return Some("No template tells the rows apart, so none wins.".into()) };
    let numbers =
        |templates: &[usize]| templates.iter().map(|template| count(template + 1)).collect::<Vec<_>>().join(" and ");
    let (flawed, sound): (Vec<usize>, Vec<usize>) =
        templates.partition(|&template| audit.flaw(Some(template)).is_some());
    let answers = |template| {
        let tally = audit.tally(Some(template));
        tally.right.unwrap_or(tally.count - tally.unanswered)
    };
    let is_by_answers = sound.iter().all(|&other| best.contains(&other) || answers(other) < answers(first));
    let tally = audit.tally(Some(first));
    let right = tally.right.map(|right| format!("{} of {} right", count(right), count(tally.rows)));
    let name = numbers(&best);
    Some(match right {
        _ if best.len() > 1 => format!("Templates {name} do equally well."),
        right if sound.len() == 1 => {
            let right = right.map(|right| format!(", with {right}")).unwrap_or_default();
            format!("Only template {name} tells the rows apart{right}.")
        }
        right => {
            let but = if flawed.is_empty() { String::new() } else { format!(", leaving out {}", numbers(&flawed)) };
            match (right, is_by_answers) {
                (Some(right), true) => format!("Template {name} is best{but}: {right}."),
                (Some(right), false) => format!("Template {name} is best{but}: {right}, and the fewest fragile."),
                (None, true) => format!("Template {name} gives the most answers{but}."),
                (None, false) => format!("Template {name} leaves the fewest fragile{but}."),
            }
        }
    })
}

pub fn saw_no_drift(audit: &Audit) -> bool {
    audit.margins().next().is_some() && audit.margins().all(Margin::saw_no_drift)
}

/// Returns a sentence for each reason why some prompts have no margin, with the number of prompts that it applies to.
pub fn without_margin(audit: &Audit) -> Vec<String> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for why in audit.findings().filter_map(|finding| finding.why_no_margin.as_deref()) {
        *counts.entry(why).or_default() += 1;
    }
    let sentence =
        |(why, n)| format!("{} graded without a margin: {}.", verb(n, "prompt is", "prompts are"), one_line(why));
    counts.into_iter().map(sentence).collect()
}

/// Returns sentences on what fraction of runs, over all prompts, can be expected to give a different answer, and on
/// whether such a change was actually seen on a server.
pub fn share_of_changes(audit: &Audit) -> Option<String> {
    let share = share_of_runs(audit.tally(None).change_probability?);
    let seen = || audit.margins().filter_map(|margin| margin.seen);
    let evidence = match seen().filter(|seen| seen.changed > 0).count() {
        _ if seen().next().is_none() => SIMULATED.into(),
        0 => "That is estimated from the server's figures: no answer was seen to change.".into(),
        changed => format!("On the server, {} seen to change.", verb(changed, "answer was", "answers were")),
    };
    Some(format!("Over all prompts, expect another answer in {share}. {evidence}"))
}

/// Returns a note that, for prompts with a temperature above 0, the chance of another answer includes the randomness of
/// the draw. Returns `None` if there are no such prompts.
pub fn drawn(audit: &Audit) -> Option<String> {
    let drawn: Vec<&Margin> = audit.margins().filter(|margin| margin.includes_draw).collect();
    let graded =
        if drawn.first()?.measure.is_simulated() { " The likeliest reply is the one that is graded." } else { "" };
    let prompts = verb(drawn.len(), "prompt is", "prompts are");
    Some(format!("{prompts} above T = 0, so the chance of another answer includes the draw.{graded}"))
}
