//! An audit's conclusions in words, for the text and the screen.

use crate::analysis::audit::{Audit, Flaw, Tally};
use crate::report::margin::quoted;
use crate::text::format::{count, counted};

fn verb(n: usize, one: &str, many: &str) -> String {
    format!("{} {}", count(n), if n == 1 { one } else { many })
}

/// `Of 12 prompts, 3 are fragile: 2 flip, 1 at risk.` Nothing is said of those that weren't checked but their number.
pub fn summary(tally: &Tally) -> String {
    let all = counted(tally.rows, "prompt");
    let fragile = match tally.fragile() {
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

/// About replies that give no answer, or all the same one.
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

/// Of several templates.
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
        _ if best.len() > 1 => format!("Templates {name} are level."),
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
    audit.findings().next().is_some() && audit.findings().all(|finding| finding.margin.saw_no_drift())
}
