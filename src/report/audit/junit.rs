//! Writes an audit as JUnit XML, which CI services show as a list of tests. Each row of the file of prompts is one
//! test. If the audit has several templates, each row has one test for each template.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::gate::Gate;
use crate::analysis::audit::{Audit, Finding};
use crate::prompts::Case;
use crate::text::{cells, one_line, printable};

const NAME: &str = "neartie audit";
/// Two strings that every JUnit report of neartie's contains, near its start and at its end. They are used to recognise
/// an existing file as an earlier report.
pub const MARKS: [&str; 2] = ["<testsuites name=\"neartie audit\"", "</testsuites>"];

pub fn report(audit: &Audit, gate: &Gate) -> Result<String> {
    let checked = audit.findings().map(|finding| {
        let case = audit.case(finding);
        (case.template, case.line(), of_finding(audit, gate, finding))
    });
    let unchecked = audit.unchecked();
    let unchecked = unchecked.iter().map(|row| {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_type("unchecked").set_message(text(&audit.without_address(row.why())));
        (row.template, row.line, TestCase::new(name(row.line, row.case), status))
    });
    let mut tests: Vec<_> = checked.chain(unchecked).collect();
    tests.sort_by_key(|&(template, line, _)| (template, line));

    let set = audit.set();
    let mut report = Report::new(NAME);
    for tests in tests.chunk_by(|a, b| a.0 == b.0) {
        let template =
            tests[0].0.filter(|_| set.templates.len() > 1).map(|template| format!(", template {}", template + 1));
        let suite_name = one_line(&set.name) + &template.unwrap_or_default();
        let mut suite = TestSuite::new(suite_name.as_str());
        for (_, _, test) in tests {
            let mut test = test.clone();
            test.set_classname(suite_name.as_str());
            suite.add_test_case(test);
        }
        report.add_test_suite(suite);
    }
    // An audit can fail although no single test does, for example if no row could be compared with the baseline. A
    // failing test is then added, so that the report doesn't look like a pass.
    let reasons = gate.reasons(audit);
    if report.failures + report.errors == 0 && !reasons.is_empty() {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_type("gate").set_message(text(&reasons.join(" ")));
        let mut suite = TestSuite::new("gate");
        suite.add_test_case(TestCase::new("the audit as a whole", status));
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}

/// Makes `text` safe for XML, which can't represent control characters or the code points U+FFFE and U+FFFF.
fn text(text: &str) -> String {
    printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// Returns the name of the JUnit test for one row of the file of prompts. This is the row's id if the file gives one,
/// since that stays the same from audit to audit. Otherwise it is the row's line number and the start of its text.
fn name(line: usize, case: Option<Case>) -> String {
    match case {
        Some(case) => {
            case.id().map_or_else(|| format!("line {line}: {}", cells::head(&one_line(&case.gist()), 80)), one_line)
        }
        None => format!("line {line}"),
    }
}

fn of_finding(audit: &Audit, gate: &Gate, finding: &Finding) -> TestCase {
    let case = audit.case(finding);
    let reply = finding.message(&audit.plan.model.tokenizer.vocabulary).answer();
    let mut lines = vec![("prompt", case.text()), ("reply", reply)];
    lines.extend(finding.other_replies.iter().map(|other| ("reply in a repeat", other.reply.clone())));
    lines.extend(finding.answer.clone().map(|answer| ("answer", answer)));
    lines.extend(case.expected().map(|expected| ("expected", expected.into())));
    let wrong_fields = audit.field_outcomes(finding).iter().filter(|(_, is_right)| !is_right);
    lines.extend(wrong_fields.map(|(name, _)| ("wrong field", name.clone())));
    lines.extend(finding.verdict().map(|verdict| ("verdict", verdict.name().into())));
    lines.extend(finding.why_no_margin.clone().map(|why| ("no margin", why)));
    let details: String = lines.iter().map(|(name, value)| format!("{name}: {}\n", text(value))).collect();

    let faults = gate.faults(audit, finding);
    let mut status = TestCaseStatus::success();
    if let Some(&first) = faults.first() {
        status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_type(first).set_message(faults.join(", ")).set_description(details.as_str());
    }
    let mut test = TestCase::new(name(case.line(), Some(case)), status);
    if faults.is_empty() {
        test.set_system_out(details);
    }
    test
}
