//! An audit as text: the conclusions, the templates side by side, and then every prompt.

use std::fmt::Write;

use anyhow::Result;

use super::sentences::{saw_no_drift, summary, warning, winner};
use crate::analysis::audit::{Audit, Confusion, Finding};
use crate::analysis::margin::Measure;
use crate::report::margin::{NO_DRIFT, measure, quoted};
use crate::report::{Request, table};
use crate::text::format::{self, count, percent};
use crate::text::{cells, one_line};
use crate::token::ReplyContent;

/// With more labels, a confusion table is too wide, and only its mistakes are listed.
const WIDEST_CONFUSION: usize = 8;
const MOST_UNCHECKED: usize = 20;

pub fn text(request: &Request, audit: &Audit) -> Result<String> {
    let mut text = format!("{}\n", summary(&audit.tally(None)));
    let against = audit.findings().next().map_or(Measure::SimulatedServer, |finding| finding.margin.measure);
    let subject = if audit.label_names().is_empty() { "reply" } else { "reply's label" };
    write!(text, "Each greedy {subject} was measured against {}.", measure(against))?;
    if against != Measure::SimulatedServer && !audit.label_names().is_empty() {
        text += " A label's chance is among the tokens that it showed.";
    }
    text += "\n\n";
    if let partial @ 1.. = audit.findings().filter(|finding| finding.margin.unmeasured > 0).count() {
        writeln!(
            text,
            "In {} of them, the server gave no figures for some token, such as the last.\n",
            count(partial)
        )?;
    }
    if saw_no_drift(audit) {
        writeln!(text, "{NO_DRIFT}\n")?;
    }
    match winner(audit) {
        None => text += &answers(audit, None),
        Some(winner) => {
            writeln!(text, "{}{winner}\n", templates(audit))?;
            for template in 0..audit.set().templates.len() {
                let answers = answers(audit, Some(template));
                if !answers.is_empty() {
                    write!(text, "Template {}\n{answers}", template + 1)?;
                }
            }
        }
    }
    Ok(text + &findings(request, audit) + &unchecked(audit))
}

fn templates(audit: &Audit) -> String {
    let row = |template: usize| {
        let tally = audit.tally(Some(template));
        let answers = [tally.right, tally.wrong].map(|n| n.map(count).unwrap_or_default());
        let rest = [tally.unanswered, tally.unchecked, tally.flips, tally.at_risk, tally.holds].map(count);
        let source = quoted(&audit.set().templates[template].source, 60);
        [count(template + 1)].into_iter().chain(answers).chain(rest).chain([source]).collect::<Vec<_>>()
    };
    let headings = [">template", ">right", ">wrong", ">unanswered", ">unchecked", ">flips", ">at risk", ">holds", ""];
    table_of_filled(&headings, (0..audit.set().templates.len()).map(row).collect())
}

/// Without the columns that have nothing in them.
fn table_of_filled(headings: &[&str], rows: Vec<Vec<String>>) -> String {
    let filled: Vec<usize> =
        (0..headings.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    let headings: Vec<&str> = filled.iter().map(|&column| headings[column]).collect();
    table(headings, rows.iter().map(|row| filled.iter().map(|&column| row[column].clone()).collect::<Vec<_>>()))
}

fn answers(audit: &Audit, template: Option<usize>) -> String {
    let confusion = audit.confusion(template).map(|table| confusion(&table, audit.label_names()));
    let warning = warning(audit, template).map(|warning| warning + "\n");
    Some(confusion.unwrap_or_default() + &warning.unwrap_or_default())
        .filter(|text| !text.is_empty())
        .map(|text| text + "\n")
        .unwrap_or_default()
}

fn confusion(confusion: &Confusion, labels: &[String]) -> String {
    let name = |label: &str| cells::head(&one_line(label), 20);
    let given: Vec<String> = labels.iter().map(|label| name(label)).chain(["no label".into()]).collect();
    let rows = confusion.rows.iter().map(|(expected, counts)| (expected.map_or("all".into(), name), counts));
    if labels.len() > WIDEST_CONFUSION {
        let cells = rows.flat_map(|(expected, counts)| {
            given.iter().zip(counts).map(move |(given, &n)| (expected.clone(), given, n))
        });
        let mistakes = cells.filter(|(expected, given, n)| *n > 0 && expected != *given);
        return table(
            ["expected", "answered", ">times"],
            mistakes.map(|(expected, given, n)| [expected, given.clone(), count(n)]),
        );
    }
    let corner = if confusion.rows[0].0.is_some() { "expected ↓ answered →" } else { "answered →" };
    let headings: Vec<String> =
        [corner.into()].into_iter().chain(given.iter().map(|label| format!(">{label}"))).collect();
    let row = |(expected, counts): (String, &Vec<usize>)| {
        [expected].into_iter().chain(counts.iter().map(|&n| count(n))).collect::<Vec<_>>()
    };
    table(headings.iter().map(String::as_str).collect::<Vec<_>>(), rows.map(row))
}

fn place(audit: &Audit, line: usize, template: Option<usize>) -> String {
    match template.filter(|_| audit.set().templates.len() > 1) {
        Some(template) => format!("{line}/{}", template + 1),
        None => line.to_string(),
    }
}

fn findings(request: &Request, audit: &Audit) -> String {
    let shows_result = audit.set().has_expected() || audit.findings().any(|finding| finding.answer.is_none());
    let row = |finding: &Finding| {
        let case = audit.case(finding);
        let race = finding.margin.closest;
        let [first, second] = [race.first, race.second].map(|id| cells::head(&request.vocabulary.label(id), 12));
        let chances = finding.labels.iter().flat_map(|chances| audit.label_names().iter().zip(&chances.probabilities));
        let chances: Vec<String> = chances
            .map(|(name, chance)| format!("{} {}", one_line(name), chance.map_or("?".into(), percent)))
            .collect();
        vec![
            if shows_result { <&str>::from(audit.outcome(finding)).into() } else { String::new() },
            finding.margin.verdict.name().into(),
            format::gap(Some(race.gap)),
            format::gap(Some(finding.margin.wobble)),
            format!("{first} / {second}"),
            place(audit, case.line(), case.template),
            cells::head(&one_line(&case.gist()), 32),
            cells::head(&one_line(case.expected().unwrap_or_default()), 20),
            cells::head(
                one_line(&ReplyContent { thinking: None, ..finding.message(request.vocabulary) }.shown()).trim(),
                32,
            ),
            chances.join(", "),
        ]
    };
    let line = if audit.set().templates.len() > 1 { ">line/template" } else { ">line" };
    let headings = ["result", "verdict", ">gap", ">wobble", "closest race", line, "prompt", "expected", "reply", ""];
    table_of_filled(&headings, audit.worst_first().into_iter().map(row).collect())
}

fn unchecked(audit: &Audit) -> String {
    let all = audit.unchecked();
    let listed = all.iter().take(MOST_UNCHECKED);
    let mut text: String = listed
        .map(|row| format!("\nUnchecked, line {}: {}", place(audit, row.line, row.template), one_line(row.why())))
        .collect();
    if all.len() > MOST_UNCHECKED {
        text += &format!("\nAnd {} more; --json and --csv list them all.", count(all.len() - MOST_UNCHECKED));
    }
    if all.is_empty() { text } else { text + "\n" }
}
