//! An audit: its counts, and its prompts with the worst first.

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

/// Each bin of the histogram, by its name and the gap under which it ends.
const BINS: [(&str, f64); 7] = [
    ("<0.1", 0.1),
    ("0.1-0.25", 0.25),
    ("0.25-0.5", 0.5),
    ("0.5-1", 1.0),
    ("1-2", 2.0),
    ("2-4", 4.0),
    ("4+", f64::INFINITY),
];

/// How one expected field has fared.
pub struct FieldRow {
    pub name: String,
    pub right: usize,
    pub count: usize,
    pub fragile: usize,
}

/// For each expected label, how often each label was given.
pub struct ConfusionView {
    pub title: String,
    /// The labels, and last the words for giving none.
    pub given: Vec<String>,
    /// Each row's expected label and its counts. Without expected answers, there is one row without a label.
    pub rows: Vec<(Option<String>, Vec<usize>)>,
}

pub struct AuditView {
    pub tally: Tally,
    pub has_expected: bool,
    /// Says how an answer is read out of a reply.
    pub rule: String,
    /// Whether a row's result says more than that it was answered.
    pub shows_results: bool,
    /// The source of each template that wraps the rows.
    pub templates: Vec<String>,
    /// How many prompts have been checked.
    pub checked: usize,
    /// Those of the checked prompts that were asked for.
    pub rows: Vec<AuditRow>,
    /// Says of each prompt that wasn't checked why not.
    pub unchecked: Vec<String>,
    /// This and the confusion table are of the selected row's template, or else of all.
    pub fields: Vec<FieldRow>,
    pub confusion: Option<ConfusionView>,
    /// For each range of the closest race's gap, its name and the verdicts of its prompts, the most fragile first.
    pub histogram: Vec<(&'static str, Vec<Verdict>)>,
}

impl AuditView {
    /// `wanted` are places in the order from the worst to the best, as is `selected`.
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
