//! Writes an audit as JSON and CSV, with each prompt's reply, answer and margin, and the rows that couldn't be checked.

pub mod baseline;
pub mod changes;
pub mod gate;
pub mod junit;
pub mod markdown;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value, json};

use self::changes::Changes;
use super::data::items;
use super::margin::MarginFields;
use super::{Report, Request, Table};
use crate::analysis::answer::Expected;
use crate::analysis::audit::{Audit, Finding, Grade, OtherReply, Tally, Unchecked};
use crate::analysis::labels::LabelChances;
use crate::limits;
use crate::sampling::Sampling;
use crate::scorer::Input;
use crate::token::ChatMessage;
use crate::view::audit::{listing, sentences};

const VERSION: u64 = 3;

#[derive(Serialize)]
struct Body<'a> {
    version: u64,
    summary: Score<'a>,
    /// Whether every row of the audit was checked.
    complete: bool,
    templates: Vec<Score<'a>>,
    /// The indexes in `templates` of the templates that did best. This is `None` if the templates weren't all checked
    /// on the same rows.
    best_templates: Option<Vec<usize>>,
    prompts: Vec<Prompt<'a>>,
    unchecked: Vec<Value>,
    errors: Vec<Value>,
    notes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    against: Option<&'a Changes>,
}

#[derive(Serialize)]
struct Score<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    template: Option<&'a str>,
    #[serde(flatten)]
    tally: Tally,
    warning: Option<String>,
    confusion: Option<Vec<Value>>,
    /// If the expected answers are JSON objects, this maps each field's name to its counts, such as how often it was
    /// right.
    fields: Option<Map<String, Value>>,
}

#[derive(Serialize)]
struct Prompt<'a> {
    index: usize,
    line: usize,
    id: Option<&'a str>,
    template: Option<&'a str>,
    prompt: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    messages: Option<Vec<ChatMessage>>,
    reply: String,
    read_on: bool,
    thinking: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<String>,
    answer: Option<&'a str>,
    expected: Option<&'a str>,
    is_right: Option<bool>,
    result: Grade,
    margin: Option<MarginFields>,
    #[serde(skip_serializing_if = "Option::is_none")]
    why_no_margin: Option<&'a str>,
    labels: Option<Value>,
    fields: Option<Map<String, Value>>,
    other_replies: &'a [OtherReply],
}

/// Makes an audit's report. `width` is that of the terminal, if the printed text goes to one.
pub fn report(request: &Request, audit: &Audit, changes: Option<&Changes>, width: Option<usize>) -> Result<Report> {
    let set = audit.set();
    let summary = score(audit, None);
    let body = Body {
        version: VERSION,
        complete: summary.tally.unchecked == 0,
        summary,
        templates: (0..set.templates.len()).map(|template| score(audit, Some(template))).collect(),
        best_templates: audit.best_templates(),
        prompts: audit.findings().map(|finding| prompt(request, audit, finding)).collect(),
        unchecked: audit.unchecked().iter().map(|row| unchecked(audit, row)).collect(),
        errors: audit.errors().iter().map(|(line, message)| json!({ "line": line, "message": message })).collect(),
        notes: &set.notes,
        against: changes,
    };
    let is_chat = set.sample().is_chat();
    let settings = json!({
        "n": audit.plan.subject.length,
        "template": set.templates,
        "labels": audit.plan.subject.labels,
        "answer": audit.plan.subject.rule,
        "chat": is_chat,
        "request": Some(&set.frame.extras).filter(|extras| !extras.is_empty()),
        "date": set.frame.date.filter(|_| is_chat),
    });
    let text = listing::text(audit, width) + &changes.map(|changes| format!("\n{changes}")).unwrap_or_default();
    request.report_on_rows(&kinds_of_sampling(request, audit), settings, &body, csv(audit), &text)
}

/// Returns the distinct sampling settings among the audit's rows, as a row may be a request with settings of its own.
/// The vector is empty for a local model.
fn kinds_of_sampling(request: &Request, audit: &Audit) -> Vec<Sampling> {
    let mut kinds: Vec<Sampling> = Vec::new();
    for case in audit.set().cases().filter(|_| request.capabilities().writes_replies) {
        let sampling = audit.plan.settings(case).sampling;
        if kinds.iter().all(|kind| kind.given != sampling.given) {
            kinds.push(sampling);
        }
    }
    kinds
}

fn source(audit: &Audit, template: Option<usize>) -> Option<&str> {
    template.map(|template| &audit.set().templates[template].source[..])
}

fn score(audit: &Audit, template: Option<usize>) -> Score<'_> {
    let confusion = audit.confusion(template).map(|confusion| {
        let cells = confusion.rows.iter().flat_map(|(expected, counts)| {
            let filled = counts.iter().enumerate().filter(|&(_, &count)| count > 0);
            filled.map(move |(label, count)| json!({ "expected": expected, "answer": audit.label_names().get(label), "count": count }))
        });
        cells.collect()
    });
    Score {
        template: source(audit, template),
        tally: audit.tally(template),
        warning: sentences::warning(audit, template),
        confusion,
        fields: non_empty(
            audit.field_tallies(template).iter().map(|tally| (tally.name.into(), json!(tally))).collect(),
        ),
    }
}

fn non_empty(fields: Map<String, Value>) -> Option<Map<String, Value>> {
    (!fields.is_empty()).then_some(fields)
}

fn fields(request: &Request, audit: &Audit, finding: &Finding) -> Option<Map<String, Value>> {
    let expected = Expected::parse(audit.case(finding).expected()?);
    let given = expected.fields_in(finding.answer.as_deref());
    let field = |(index, (name, is_right)): (usize, &(String, bool))| {
        let margin =
            finding.field_margins.get(index).and_then(|margin| Some(MarginFields::of(request, margin.as_ref()?)));
        let field = json!({ "answer": given[index], "expected": expected.fields[name], "is_right": is_right, "margin": margin });
        (name.clone(), field)
    };
    non_empty(audit.field_outcomes(finding).iter().enumerate().map(field).collect())
}

fn prompt<'a>(request: &Request, audit: &'a Audit, finding: &'a Finding) -> Prompt<'a> {
    let case = audit.case(finding);
    let labels = |chances: &LabelChances| {
        let named = audit.label_names().iter().cloned().zip(chances.probabilities.iter().map(|&chance| chance.into()));
        json!({ "position": chances.position, "probabilities": named.collect::<Map<String, Value>>(), "gap": chances.gap() })
    };
    let result = audit.outcome(finding);
    let message = finding.message(request.vocabulary);
    Prompt {
        index: case.index,
        line: case.line(),
        id: case.id(),
        template: source(audit, case.template),
        prompt: case.text(),
        messages: if let Input::Chat(chat) = case.input() { Some(chat.messages) } else { None },
        reply: message.answer(),
        read_on: audit.was_read_on(finding),
        thinking: message.thinking,
        refusal: message.refusal,
        answer: finding.answer.as_deref(),
        expected: case.expected(),
        is_right: case.expected().map(|_| result == Grade::Right),
        result,
        margin: finding.margin.as_ref().map(|margin| MarginFields::of(request, margin)),
        why_no_margin: finding.why_no_margin.as_deref(),
        labels: finding.labels.as_ref().map(labels),
        fields: fields(request, audit, finding),
        other_replies: &finding.other_replies,
    }
}

fn unchecked(audit: &Audit, row: &Unchecked) -> Value {
    json!({
        "index": row.case.map(|case| case.index),
        "line": row.line,
        "id": row.case.and_then(|case| case.id()),
        "template": source(audit, row.template),
        "prompt": row.case.map(|case| case.text()),
        "expected": row.case.and_then(|case| case.expected()),
        "result": "unchecked",
        "error": row.why(),
    })
}

/// Makes the audit's CSV table. The worst prompts come first, and the unchecked rows last.
fn csv(audit: &Audit) -> Table {
    let cases: Vec<usize> = audit.findings().map(|finding| finding.case).collect();
    let order: Vec<usize> =
        audit.worst_first().iter().filter_map(|finding| cases.binary_search(&finding.case).ok()).collect();
    let rows = move |report: &Value| {
        let rows = order.iter().map(|&place| &report["prompts"][place]).chain(items(&report["unchecked"]));
        // CSV has no place for a summary, so the audit's totals for each field of the JSON answers are repeated in
        // every row.
        let with_counts = |row: &Value| {
            let mut row = row.clone();
            row["field_counts"] = report["summary"]["fields"].clone();
            row
        };
        rows.map(with_counts).collect()
    };
    let mut table = Table::new(&["index", "line", "template", "prompt", "reply"], rows);
    for name in ["verdict", "position", "first", "second", "gap", "wobble", "smallest_gap", "change_probability"] {
        let is_token = matches!(name, "first" | "second");
        table = if is_token { table.and(name, &["margin", name, "label"]) } else { table.and(name, &["margin", name]) };
    }
    for name in audit.label_names() {
        table = table.and(&format!("probability_{name}"), &["labels", "probabilities", name]);
    }
    if !audit.label_names().is_empty() {
        table = table.and("label_gap", &["labels", "gap"]);
    }
    for name in ["answer", "expected", "is_right", "result", "error"] {
        table = table.and(name, &[name]);
    }
    if audit.set().cases().any(|case| case.id().is_some()) {
        table = table.and("id", &["id"]);
    }
    for field in audit.field_tallies(None).iter().take(limits::REPORTED_FIELDS) {
        let name = field.name;
        table = table
            .and(&format!("{name}.answer"), &["fields", name, "answer"])
            .and(&format!("{name}.is_right"), &["fields", name, "is_right"])
            .and(&format!("{name}.verdict"), &["fields", name, "margin", "verdict"])
            .and(&format!("{name}.right_in_all"), &["field_counts", name, "right"]);
    }

    if audit.findings().any(|finding| finding.margin.is_none()) {
        table = table.and("why_no_margin", &["why_no_margin"]);
    }
    if audit.findings().any(|finding| !finding.other_replies.is_empty()) {
        table = table.and("other_reply", &["other_replies", "0", "reply"]);
    }
    table
}
