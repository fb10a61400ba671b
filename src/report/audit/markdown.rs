//! Writes an audit's summary in Markdown, short enough for a comment on a pull request.
//!
//! All text that a user or a model wrote is put in a code span, where it can't become a link, an @-mention or HTML.
//! Such text is never put into a table, because renderers disagree on how a `|` within a cell is escaped.

use super::gate::Gate;
use crate::analysis::audit::{Audit, Finding};
use crate::limits;
use crate::text::format::{count, counted};
use crate::text::{cells, one_line};
use crate::view::audit::listing::expected_and_answer;
use crate::view::audit::sentences::{summary, winner};

/// The HTML comments with which every Markdown summary begins and ends. They are used to recognise an existing file as
/// an earlier summary.
pub const MARKS: [&str; 2] = ["<!-- neartie audit -->", "<!-- end of neartie audit -->"];
const MOST_ROWS: usize = 20;
const LONGEST_QUOTE: usize = 160;

fn code(text: &str) -> String {
    let text = cells::head(&one_line(text.trim()), LONGEST_QUOTE);
    if text.is_empty() {
        return "*nothing*".into();
    }
    // A Markdown code span ends only at a sequence of as many backticks as began it, so the delimiter is made longer
    // than any sequence of backticks in the text.
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}

pub fn report(audit: &Audit, gate: &Gate, model: &str) -> String {
    let reasons = gate.reasons(audit);
    let outcome = if reasons.is_empty() { "passed" } else { "failed" };
    let tally = summary(&audit.tally(None));
    let [start, end] = MARKS;
    let mut parts = vec![format!("{start}\n## The audit of {} on {} {outcome}", code(&audit.set().name), code(model))];
    parts.extend(reasons.iter().filter(|reason| **reason != tally).map(|reason| format!("**{reason}**")));
    parts.push(tally);
    parts.extend(winner(audit));
    parts.extend(gate.changes.map(|changes| changes.summary()));
    parts.extend(audit.set().notes.iter().map(|note| format!("Note: {}", code(note))));

    let fields = audit.field_tallies(None);
    let fields = fields
        .iter()
        .map(|field| format!("- {}: {} of {} right", code(field.name), count(field.right), count(field.count)));
    parts.extend(section("Fields", fields, limits::REPORTED_FIELDS));

    let mut amiss: Vec<&Finding> =
        audit.worst_first().into_iter().filter(|finding| !gate.faults(audit, finding).is_empty()).collect();
    // Rows that have got worse since the baseline go first, because a reviewer most needs to see them.
    amiss.sort_by_key(|finding| {
        !gate.changes.and_then(|changes| changes.of_case(finding.case)).is_some_and(|change| change.is_worse)
    });
    parts.extend(section("Rows to look at", amiss.iter().map(|finding| row(audit, gate, finding)), MOST_ROWS));

    let unchecked = audit.unchecked();
    let unchecked =
        unchecked.iter().map(|row| format!("- Line {}: {}", row.line, code(&audit.without_address(row.why()))));
    parts.extend(section("Unchecked rows", unchecked, MOST_ROWS));
    parts.push(end.into());
    parts.join("\n\n") + "\n"
}

/// Formats a Markdown heading followed by at most `most` of the `entries`, and says how many were left out. Returns
/// `None` if there are no entries.
fn section(heading: &str, entries: impl ExactSizeIterator<Item = String>, most: usize) -> Option<String> {
    let more = entries.len().saturating_sub(most);
    let list = entries.take(most).collect::<Vec<_>>().join("\n");
    let ending =
        if more > 0 { format!("\n\nThe JSON and the CSV have {}.", counted(more, "more row")) } else { String::new() };
    (!list.is_empty()).then(|| format!("### {heading}\n\n{list}{ending}"))
}

fn row(audit: &Audit, gate: &Gate, finding: &Finding) -> String {
    let case = audit.case(finding);
    let id = case.id().map(|id| format!(", id {}", code(id))).unwrap_or_default();
    let template = case
        .template
        .filter(|_| audit.set().templates.len() > 1)
        .map(|template| format!(", template {}", template + 1));
    let faults = gate.faults(audit, finding).join(", ");
    let mut text =
        format!("- **{faults}** (line {}{id}{}): {}", case.line(), template.unwrap_or_default(), code(&case.gist()));
    let [expected, answer] = expected_and_answer(audit, finding);
    let change = gate.changes.and_then(|changes| changes.of_case(finding.case)).filter(|change| change.reply_changed);
    let details = [
        ("expected", Some(expected).filter(|text| !text.is_empty())),
        ("answer", Some(answer).filter(|text| !text.is_empty())),
        ("reply", Some(finding.message(&audit.plan.model.tokenizer.vocabulary).answer())),
        ("reply in a repeat", finding.other_replies.first().map(|other| other.reply.clone())),
        ("earlier reply", change.map(|change| change.earlier_reply.clone())),
    ];
    for (name, value) in details {
        if let Some(value) = value {
            text += &format!("\n  - {name}: {}", code(&value));
        }
    }
    text
}
