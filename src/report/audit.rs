//! An audit: each prompt's reply and margin, and which wording leaves the fewest fragile.

use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::audit_changes::{Changes, VERSION};
use super::margin::{MarginFields, NO_DRIFT, measure, quoted};
use super::{Report, Request, Table, table};
use crate::analysis::Job;
use crate::analysis::audit::{Audit, Finding, Tally};
use crate::analysis::labels::LabelChances;
use crate::analysis::margin::Measure;
use crate::scorer::Input;
use crate::text::format::{self, count, counted, percent};
use crate::text::{cells, one_line};
use crate::token::ChatMessage;

#[derive(Serialize)]
struct Body<'a> {
    version: u64,
    summary: Tally,
    /// False if it was stopped part-way.
    complete: bool,
    templates: Vec<TemplateTally<'a>>,
    prompts: Vec<Prompt<'a>>,
    errors: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    against: Option<&'a Changes>,
}

#[derive(Serialize)]
struct TemplateTally<'a> {
    template: &'a str,
    #[serde(flatten)]
    tally: Tally,
}

#[derive(Serialize)]
struct Prompt<'a> {
    index: usize,
    line: usize,
    template: Option<&'a str>,
    prompt: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    messages: Option<Vec<ChatMessage>>,
    reply: String,
    margin: MarginFields,
    labels: Option<Value>,
}

pub fn report(request: &Request, audit: &Audit, changes: Option<&Changes>) -> Result<Report> {
    let set = &audit.plan.set;
    let templates = set.templates.iter().enumerate();
    let body = Body {
        version: VERSION,
        summary: audit.tally(None),
        complete: audit.is_done(),
        templates: templates
            .map(|(index, wording)| TemplateTally { template: &wording.source, tally: audit.tally(Some(index)) })
            .collect(),
        prompts: audit.findings.iter().map(|finding| prompt(request, audit, finding)).collect(),
        errors: audit.problems().iter().map(|(line, message)| json!({ "line": line, "message": message })).collect(),
        against: changes,
    };
    let is_chat = set.sample().is_chat();
    let settings = json!({
        "n": audit.plan.length,
        "template": body.templates.iter().map(|tally| tally.template).collect::<Vec<_>>(),
        "labels": audit.plan.labels.as_ref().map(|labels| labels.names()),
        "chat": is_chat,
        "date": set.frame.date.filter(|_| is_chat),
    });
    let text = text(request, audit, &body)? + &changes.map(|changes| format!("\n{changes}")).unwrap_or_default();
    request.report(settings, &body, csv(audit), &text)
}

fn label_names(audit: &Audit) -> &[String] {
    audit.plan.labels.as_ref().map_or(&[], |labels| labels.names())
}

fn prompt<'a>(request: &Request, audit: &'a Audit, finding: &Finding) -> Prompt<'a> {
    let case = audit.case(finding);
    let labels = |chances: &LabelChances| {
        let named = label_names(audit).iter().cloned().zip(chances.probabilities.iter().map(|&chance| chance.into()));
        json!({ "position": chances.position, "probabilities": named.collect::<Map<String, Value>>(), "gap": chances.gap() })
    };
    Prompt {
        index: case.index,
        line: case.line(),
        template: case.template.map(|template| &audit.plan.set.templates[template].source[..]),
        prompt: case.text(),
        messages: if let Input::Chat(chat) = case.input() { Some(chat.messages) } else { None },
        reply: request.vocabulary.text(&finding.reply),
        margin: MarginFields::of(request, &finding.margin),
        labels: finding.labels.as_ref().map(labels),
    }
}

fn csv(audit: &Audit) -> Table {
    let mut order: Vec<usize> = (0..audit.findings.len()).collect();
    order.sort_by(|&a, &b| audit.findings[a].margin.by_fragility(&audit.findings[b].margin));
    let rows = move |report: &Value| order.iter().map(|&place| report["prompts"][place].clone()).collect();
    let mut table = Table::new(&["index", "line", "template", "prompt", "reply"], rows);
    for name in ["verdict", "position", "first", "second", "gap", "wobble", "smallest_gap"] {
        let is_token = matches!(name, "first" | "second");
        table = if is_token { table.and(name, &["margin", name, "label"]) } else { table.and(name, &["margin", name]) };
    }
    for name in label_names(audit) {
        table = table.and(&format!("probability_{name}"), &["labels", "probabilities", name]);
    }
    if audit.plan.labels.is_some() { table.and("label_gap", &["labels", "gap"]) } else { table }
}

/// `3 of 12 prompts are fragile: 2 flip, 1 at risk.`
pub fn summary(tally: &Tally) -> String {
    let all = counted(tally.count, "prompt");
    match tally.fragile() {
        0 => format!("Of {all}, none is fragile."),
        fragile => {
            let [verb, flip] = [(fragile, "is", "are"), (tally.flips, "flips", "flip")]
                .map(|(n, one, many)| if n == 1 { one } else { many });
            format!(
                "Of {all}, {} {verb} fragile: {} {flip}, {} at risk.",
                count(fragile),
                count(tally.flips),
                count(tally.at_risk)
            )
        }
    }
}

pub fn saw_no_drift(audit: &Audit) -> bool {
    !audit.findings.is_empty() && audit.findings.iter().all(|finding| finding.margin.wobble == 0.0)
}

/// Of several templates: which leaves the smallest share fragile.
pub fn firmest(audit: &Audit) -> Option<String> {
    let shares: Vec<f64> = (0..audit.plan.set.templates.len())
        .map(|template| audit.tally(Some(template)))
        .map(|tally| tally.fragile() as f64 / tally.count as f64)
        .collect();
    let least = shares.iter().copied().reduce(f64::min).filter(|_| shares.len() > 1)?;
    let best: Vec<String> =
        (1..).zip(&shares).filter(|&(_, &share)| share == least).map(|(number, _)| count(number)).collect();
    match &best[..] {
        [] => None,
        [only] => Some(format!("Template {only} leaves the fewest fragile.")),
        _ => Some(format!("Templates {} are level.", best.join(" and "))),
    }
}

fn text(request: &Request, audit: &Audit, body: &Body) -> Result<String> {
    let against = measure(if request.server.is_some() { Measure::RealRepeats } else { Measure::SimulatedServer });
    let among = if request.server.is_some() && audit.plan.labels.is_some() {
        " A label's chance is among the tokens that it showed."
    } else {
        ""
    };
    let mut text = format!("{}\nEach greedy reply was measured against {against}.{among}\n\n", summary(&body.summary));
    if let partial @ 1.. = audit.findings.iter().filter(|finding| finding.margin.unmeasured > 0).count() {
        writeln!(
            text,
            "In {} of them, the server gave no figures for some token, such as the last.\n",
            count(partial)
        )?;
    }
    if saw_no_drift(audit) {
        writeln!(text, "{NO_DRIFT}\n")?;
    }
    if !body.complete {
        writeln!(
            text,
            "Stopped part-way, after {} of {}.\n",
            count(body.summary.count),
            count(audit.plan.set.case_count())
        )?;
    }
    if let Some(firmest) = firmest(audit) {
        let row = |(number, TemplateTally { template, tally }): (usize, &TemplateTally)| {
            let [number, flips, at_risk, holds] = [number, tally.flips, tally.at_risk, tally.holds].map(count);
            [number, flips, at_risk, holds, quoted(template, 90)]
        };
        let headings = [">template", ">flips", ">at risk", ">holds", ""];
        writeln!(text, "{}{firmest}\n", table(headings, (1..).zip(&body.templates).map(row)))?;
    }
    let is_numbered = body.templates.len() > 1;
    let row = |finding: &Finding| {
        let case = audit.case(finding);
        let race = finding.margin.closest;
        let [first, second] = [race.first, race.second].map(|id| cells::head(&request.vocabulary.label(id), 12));
        let template = case.template.filter(|_| is_numbered).map(|template| format!("/{}", template + 1));
        let chances = finding.labels.iter().flat_map(|chances| label_names(audit).iter().zip(&chances.probabilities));
        let chances: Vec<String> = chances
            .map(|(name, &chance)| format!("{} {}", one_line(name), chance.map_or("?".into(), percent)))
            .collect();
        [
            finding.margin.verdict.name().into(),
            format::gap(Some(race.gap)),
            format::gap(Some(finding.margin.wobble)),
            format!("{first} / {second}"),
            format!("{}{}", case.line(), template.unwrap_or_default()),
            cells::head(&one_line(&case.gist()), 32),
            cells::head(request.line(&finding.reply).trim(), 32),
            chances.join(", "),
        ]
    };
    let line = if is_numbered { ">line/template" } else { ">line" };
    let headings = ["verdict", ">gap", ">wobble", "closest race", line, "prompt", "reply", ""];
    Ok(text + &table(headings, audit.most_fragile_first().into_iter().map(row)))
}
