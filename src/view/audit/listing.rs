//! Presents an audit as sentences and tables: first the conclusions, then a comparison of the templates, and then every
//! prompt.

use super::sentences::{
    drawn, how_answers_are_read, read_on, saw_no_drift, share_of_changes, summary, unanswered_examples, varying,
    warning, winner, without_margin,
};
use crate::analysis::answer::Expected;
use crate::analysis::audit::{Audit, Confusion, FieldTally, Finding};
use crate::analysis::verdict::Verdict;
use crate::limits;
use crate::text::format::{self, count, percent};
use crate::text::{cells, one_line};
use crate::token::ReplyContent;
use crate::view::grid::{Block, Grid};
use crate::view::margin::{NO_DRIFT, changes, measure, quoted, seen_changes};

/// The maximum number of labels for which the full table of expected against given labels is shown. With more labels it
/// would be too wide, so only the mistakes are listed.
const WIDEST_CONFUSION: usize = 8;

/// The maximum width of a prompt or a reply in the printed table, in terminal cells. `MOST_UNCHECKED` is the maximum
/// number of unchecked prompts that are printed.
const CELLS: usize = 32;
const MOST_UNCHECKED: usize = 20;

/// The columns that a narrow terminal does without, from the first to go.
const EXPENDABLE: [&str; 6] = [LABEL_CHANCES, "wobble", "closest race", "gap", "in a repeat", "seen"];
const LABEL_CHANCES: &str = "each label's chance";

/// Returns the audit as printed text. `width` is that of the terminal, if the text goes to one.
pub fn text(audit: &Audit, width: Option<usize>) -> String {
    let mut blocks = conclusions(audit);
    if audit.findings().next().is_some() {
        let whole = findings(audit);
        let all_columns = whole.columns().count();
        let shown = whole.fitted(width.unwrap_or(usize::MAX), &EXPENDABLE);
        let lacks_columns = shown.columns().count() < all_columns;
        blocks.push(Block::Table(shown));
        if lacks_columns {
            blocks.push(Block::Words("A wider window, or --csv, shows more columns.".into()));
        }
    }
    blocks.extend(unchecked(audit).take(MOST_UNCHECKED).map(Block::Words));
    if let more @ 1.. = audit.unchecked().len().saturating_sub(MOST_UNCHECKED) {
        blocks.push(Block::Words(format!("And {} more; --json and --csv list them all.", count(more))));
    }
    Block::text(&blocks)
}

/// Returns the sentences and tables that summarise the audit. They come before the list of prompts.
pub fn conclusions(audit: &Audit) -> Vec<Block> {
    let mut method = how_answers_are_read(audit);
    if let Some(margin) = audit.margins().next() {
        method += &format!(" Each answer was measured against {}.", measure(margin));
        if !margin.measure.is_simulated() && !audit.label_names().is_empty() {
            method += " A label's chance is among the tokens that it showed.";
        }
    }
    let mut blocks = vec![Block::Words(summary(&audit.tally(None)))];
    blocks.extend(share_of_changes(audit).map(Block::Words));
    blocks.push(Block::Words(method));
    if let partial @ 1.. = audit.margins().filter(|margin| margin.unmeasured > 0).count() {
        let example = match audit.plan.sampling.schema {
            Some(_) => "the last, or one where it showed too few of the tokens that the schema allows",
            None => "the last, or one that a penalty of its own has chosen",
        };
        let words = format!(
            "In {} of them, the server's figures don't show some token's race, such as {example}.",
            count(partial)
        );
        blocks.push(Block::Words(words));
    }
    blocks.extend(without_margin(audit).into_iter().map(Block::Words));
    blocks.extend([drawn(audit), read_on(audit), varying(audit)].into_iter().flatten().map(Block::Words));
    blocks.extend(saw_no_drift(audit).then(|| Block::Words(NO_DRIFT.into())));
    match winner(audit) {
        None => blocks.extend(answers(audit, None)),
        Some(winner) => {
            blocks.extend([Block::Table(templates(audit)), Block::Words(winner)]);
            for template in 0..audit.set().templates.len() {
                let answers = answers(audit, Some(template));
                blocks.extend((!answers.is_empty()).then(|| Block::Heading(format!("Template {}", template + 1))));
                blocks.extend(answers);
            }
        }
    }

    blocks
}

fn templates(audit: &Audit) -> Grid {
    let row = |template: usize| {
        let tally = audit.tally(Some(template));
        let answers = [tally.right, tally.wrong].map(|n| n.map(count).unwrap_or_default());
        let rest = [tally.unanswered, tally.unchecked, tally.flips, tally.at_risk, tally.holds].map(count);
        let source = quoted(&audit.set().templates[template].source, 60);
        [count(template + 1)].into_iter().chain(answers).chain(rest).chain([source]).collect::<Vec<_>>()
    };
    let headings = [">template", ">right", ">wrong", ">unanswered", ">unchecked", ">flips", ">at risk", ">holds", ""];
    Grid::new(headings, (0..audit.set().templates.len()).map(row)).filled()
}

fn answers(audit: &Audit, template: Option<usize>) -> Vec<Block> {
    let confusion = audit.confusion(template).map(|table| Block::Table(confusion(&table, audit.label_names())));
    let words =
        [warning(audit, template), unanswered_examples(audit, template)].into_iter().flatten().map(Block::Words);
    confusion.into_iter().chain(fields(audit, template).map(Block::Table)).chain(words).collect()
}

/// Returns a table with a row for each field of the expected JSON answers, which counts how often that field was right
/// or fragile. Returns `None` if the expected answers aren't JSON objects.
pub fn fields(audit: &Audit, template: Option<usize>) -> Option<Grid> {
    let tallies = audit.field_tallies(template);
    let row = |field: &FieldTally| {
        let right = format!("{} of {}", count(field.right), count(field.count));
        [cells::head(&one_line(field.name), 30), right, count(field.flips), count(field.at_risk)]
    };
    let rows = tallies.iter().take(limits::REPORTED_FIELDS).map(row);
    (!tallies.is_empty()).then(|| Grid::new(["field", ">right", ">flips", ">at risk"], rows))
}

fn confusion(confusion: &Confusion, labels: &[String]) -> Grid {
    let name = |label: &str| cells::head(&one_line(label), 20);
    let given: Vec<String> = labels.iter().map(|label| name(label)).chain(["no label".into()]).collect();
    let rows = confusion.rows.iter().map(|(expected, counts)| (expected.map_or("all".into(), name), counts));
    if labels.len() > WIDEST_CONFUSION {
        let cells = rows.flat_map(|(expected, counts)| {
            given.iter().zip(counts).map(move |(given, &n)| (expected.clone(), given, n))
        });
        let mistakes = cells.filter(|(expected, given, n)| *n > 0 && expected != *given);
        return Grid::new(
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
    Grid::new(headings.iter().map(String::as_str).collect::<Vec<_>>(), rows.map(row))
}

fn place(audit: &Audit, line: usize, template: Option<usize>) -> String {
    match template.filter(|_| audit.set().templates.len() > 1) {
        Some(template) => format!("{line}/{}", template + 1),
        None => line.to_string(),
    }
}

/// Returns the answer that a row of the audit expects, and the answer that was extracted from its reply. The extracted
/// answer is empty if it can be read straight off the reply, with no rule from `--answer`. If the expected answer is a
/// JSON object, both strings give only the fields that were wrong.
pub fn expected_and_answer(audit: &Audit, finding: &Finding) -> [String; 2] {
    let text = audit.case(finding).expected().unwrap_or_default();
    let outcomes = audit.field_outcomes(finding);
    if outcomes.is_empty() || finding.answer.is_none() {
        let answer = finding.answer.clone().filter(|_| audit.plan.subject.rule.is_some());
        return [text.into(), answer.unwrap_or_default()];
    }
    let expected = Expected::parse(text);
    let given = expected.fields_in(finding.answer.as_deref());
    let wrong =
        || outcomes.iter().zip(&given).filter(|((_, is_right), _)| !is_right).map(|((name, _), given)| (name, given));
    let shown = |value: Option<&serde_json::Value>| value.map_or("missing".into(), ToString::to_string);
    [
        wrong().map(|(name, _)| format!("{name}: {}", shown(expected.fields.get(name)))).collect::<Vec<_>>().join(", "),
        wrong().map(|(name, given)| format!("{name}: {}", shown(given.as_ref()))).collect::<Vec<_>>().join(", "),
    ]
}

fn findings(audit: &Audit) -> Grid {
    let vocabulary = &audit.plan.model.tokenizer.vocabulary;
    let shows_result = audit.set().has_expected() || audit.findings().any(|finding| finding.answer.is_none());
    let row = |finding: &Finding| {
        let case = audit.case(finding);
        let figures = finding.margin.map(|margin| {
            let race = margin.closest;
            [
                changes(&margin),
                seen_changes(&margin),
                format::gap(Some(race.gap)),
                format::gap(Some(margin.wobble)),
                [race.first, race.second].map(|id| cells::head(&vocabulary.label(id), 12)).join(" / "),
            ]
        });
        let [change, seen, gap, wobble, race] = figures.unwrap_or_default();
        let chances = finding.labels.iter().flat_map(|chances| audit.label_names().iter().zip(&chances.probabilities));
        let chances: Vec<String> = chances
            .map(|(name, chance)| format!("{} {}", one_line(name), chance.map_or("?".into(), percent)))
            .collect();
        let [expected, answer] = expected_and_answer(audit, finding);
        vec![
            if shows_result { <&str>::from(audit.outcome(finding)).into() } else { String::new() },
            Verdict::name_of(finding.verdict()).into(),
            change,
            seen,
            gap,
            wobble,
            race,
            place(audit, case.line(), case.template),
            cells::head(&one_line(&case.gist()), CELLS),
            cells::head(&one_line(&expected), CELLS * 5 / 8),
            cells::head(&one_line(&answer), CELLS * 5 / 8),
            cells::head(
                one_line(&ReplyContent { thinking: None, ..finding.message(vocabulary) }.shown()).trim(),
                CELLS,
            ),
            finding
                .other_replies
                .first()
                .map(|other| cells::head(one_line(&other.reply).trim(), CELLS))
                .unwrap_or_default(),
            chances.join(", "),
        ]
    };
    let line = if audit.set().templates.len() > 1 { ">line/template" } else { ">line" };
    let headings = [
        "result",
        "verdict",
        ">changes",
        ">seen",
        ">gap",
        ">wobble",
        "closest race",
        line,
        "prompt",
        "expected",
        "answer",
        "reply",
        "in a repeat",
        LABEL_CHANCES,
    ];
    Grid::new(headings, audit.worst_first().into_iter().map(row)).filled()
}

/// Returns a line for each unchecked prompt, with its line number in the file and the reason why it wasn't checked.
pub fn unchecked(audit: &Audit) -> impl Iterator<Item = String> {
    let all = audit.unchecked().into_iter();
    all.map(|row| format!("Unchecked, line {}: {}", place(audit, row.line, row.template), one_line(row.why())))
}
