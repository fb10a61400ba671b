//! Defines the view of an audit, which has the audit's counts and its prompts, sorted from worst to best.

// Each module uses only those listed above it.
pub mod sentences;
pub mod listing;
pub mod rows;

use std::ops::Range;

use self::rows::AuditRow;
use crate::analysis::audit::{Audit, FieldTally, Finding, Tally};
use crate::analysis::verdict::Verdict;
use crate::text::one_line;
use crate::token::Spelling;

/// The bins of the histogram of gaps. Each has a label and an exclusive upper bound for the gap.
const BINS: [(&str, f64); 7] = [
    ("<0.1", 0.1),
    ("0.1-0.25", 0.25),
    ("0.25-0.5", 0.5),
    ("0.5-1", 1.0),
    ("1-2", 2.0),
    ("2-4", 4.0),
    ("4+", f64::INFINITY),
];

/// The audit's results for one field of the expected JSON answers: how often it was right, and how often fragile.
pub struct FieldRow {
    pub name: String,
    pub right: usize,
    pub count: usize,
    pub fragile: usize,
}

/// A confusion matrix, which counts for each expected label how often the model gave each label.
pub struct ConfusionView {
    pub title: String,
    /// The column headings: every label that the model could give, and then "no label".
    pub given: Vec<String>,
    /// The rows of the matrix, each with an expected label and a count for each column. If the audit has no expected
    /// answers, there is a single row, whose label is `None`.
    pub rows: Vec<(Option<String>, Vec<usize>)>,
}

pub struct AuditView {
    pub tally: Tally,
    pub has_expected: bool,
    /// A sentence that says how the audit extracts the answer from a reply.
    pub rule: String,
    /// Whether each row's result, such as "right" or "unanswered", is worth showing. It is false if there are no
    /// expected answers and every reply has an answer.
    pub shows_results: bool,
    /// The text of each of the audit's templates.
    pub templates: Vec<String>,
    /// How many prompts have been checked.
    pub checked: usize,
    /// The checked prompts in the range that the caller of `AuditView::of` asked for, worst first.
    pub rows: Vec<AuditRow>,
    /// A line for each unchecked prompt, which says why it wasn't checked.
    pub unchecked: Vec<String>,
    /// The results for each field of the expected JSON answers. These results, and the confusion matrix in `confusion`,
    /// cover only the prompts that have the same template as the selected row. If no row is selected, they cover all
    /// templates.
    pub fields: Vec<FieldRow>,
    pub confusion: Option<ConfusionView>,
    /// A histogram of the prompts by the gap of their closest race. Each entry has a bin's label and the verdicts of
    /// the prompts in that bin, the most fragile first.
    pub histogram: Vec<(&'static str, Vec<Verdict>)>,
}

impl AuditView {
    /// Makes the view of `audit`, with the prompts sorted from worst to best. `wanted` is the range of that sorted list
    /// to include, and `selected` is the index in it of the selected prompt.
    pub fn of(audit: &Audit, wanted: Range<usize>, selected: Option<usize>, spelling: &Spelling) -> Self {
        let ranked = audit.worst_first();
        let shown = |text: &str| spelling.mask.apply(&one_line(text));
        let template = selected.and_then(|place| audit.case(ranked.get(place)?).template);
        let field = |field: FieldTally| FieldRow {
            name: shown(field.name),
            right: field.right,
            count: field.count,
            fragile: field.flips + field.at_risk,
        };
        let confusion = audit.confusion(template).map(|table| ConfusionView {
            title: match template {
                Some(template) if audit.set().templates.len() > 1 => {
                    format!("The labels that were given, template {}", template + 1)
                }
                _ => "The labels that were given".into(),
            },
            given: audit.label_names().iter().map(|label| shown(label)).chain(["no label".into()]).collect(),
            rows: table.rows.into_iter().map(|(expected, counts)| (expected.map(shown), counts)).collect(),
        });
        let mut histogram: Vec<_> = BINS.iter().map(|&(name, _)| (name, Vec::new())).collect();
        for margin in ranked.iter().filter_map(|finding| finding.margin.as_ref()) {
            let bin = BINS.iter().position(|&(_, end)| margin.closest.gap < end).unwrap_or(BINS.len() - 1);
            histogram[bin].1.push(margin.verdict);
        }
        let rows = ranked.iter().enumerate().take(wanted.end).skip(wanted.start);
        Self {
            tally: audit.tally(None),
            checked: ranked.len(),
            unchecked: listing::unchecked(audit)
                .take(wanted.end)
                .map(|why| shown(&audit.without_address(&why)))
                .collect(),
            has_expected: audit.set().has_expected(),
            rule: shown(&sentences::how_answers_are_read(audit)),
            shows_results: audit.set().has_expected()
                || ranked.iter().any(|finding: &&Finding| finding.answer.is_none()),
            templates: audit.set().templates.iter().map(|template| shown(&template.source)).collect(),
            rows: rows.map(|(place, finding)| AuditRow::of(audit, place, finding, spelling)).collect(),
            fields: audit.field_tallies(template).into_iter().map(field).collect(),
            confusion,
            histogram,
        }
    }
}
