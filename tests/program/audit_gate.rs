//! The gates that fail a CI job, and the reports that such a job shows.

use serde_json::{Value, json};

use crate::audit_grading::obedient;
use crate::json::assert_holds;
use crate::sandbox::Sandbox;

const AUDIT: &str = "audit p.csv --labels yes,no --expect right";

/// Writes a row for each id, with the reply that it will get. Every row expects "yes".
fn write_rows(sandbox: &Sandbox, rows: &[(&str, &str)]) {
    let rows: String = rows.iter().map(|(id, reply)| format!("{id},Say: {reply},yes\n")).collect();
    sandbox.write("p.csv", format!("id,text,right\n{rows}"));
}

fn with_baseline(rows: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    write_rows(&sandbox, rows);
    sandbox.write("before.json", sandbox.ok(&obedient().call(&format!("{AUDIT} --json"))));
    sandbox
}

fn against(sandbox: &Sandbox, code: i32, flags: &str) -> Value {
    let [report, _] = sandbox.exits(code, &obedient().call(&format!("{AUDIT} --against before.json --json {flags}")));
    serde_json::from_str::<Value>(&report).unwrap()["against"].take()
}

#[test]
fn worse_passes_an_answer_that_got_better_and_finds_rows_by_their_id() {
    let sandbox = with_baseline(&[("a", "yes"), ("b", "no"), ("c", "no")]);
    write_rows(&sandbox, &[("c", "no"), ("b", "yes"), ("a", "yes")]);
    assert_holds(&against(&sandbox, 0, "--fail-on worse"), &json!({ "compared": 3, "better": 1, "worse": 0 }), "");
    against(&sandbox, 1, "--fail-on changed");

    write_rows(&sandbox, &[("a", "maybe"), ("b", "yes"), ("c", "no")]);
    let changes = against(&sandbox, 1, "--fail-on worse");
    assert_holds(&changes, &json!({ "worse": 1, "changed": [{ "id": "a", "is_worse": true }, { "id": "b" }] }), "");

    // A gate that has compared nothing has checked nothing.
    write_rows(&sandbox, &[("z", "no")]);
    assert_eq!(against(&sandbox, 1, "--fail-on worse")["compared"], 0);
}

#[test]
fn rows_that_are_gone_count_as_a_change_unless_the_limit_left_them_out() {
    let sandbox = with_baseline(&[("a", "yes"), ("b", "no"), ("c", "yes")]);
    let counts = json!({ "compared": 1, "removed": 0, "left_out": 2 });
    assert_holds(&against(&sandbox, 0, "--fail-on changed --limit 1"), &counts, "");
    write_rows(&sandbox, &[("a", "yes"), ("b", "no")]);
    for limit in ["", "--limit 1"] {
        assert_eq!(against(&sandbox, 1, &format!("--fail-on changed {limit}"))["removed"], 1);
    }
}

#[test]
fn min_right_is_a_share_of_all_rows() {
    let sandbox = Sandbox::new();
    write_rows(&sandbox, &[[("", "yes")].repeat(7), [("", "no")].repeat(3)].concat());
    let mock = obedient();
    sandbox.ok(&mock.call(&format!("{AUDIT} --min-right 70%")));
    sandbox.says(1, &mock.call(&format!("{AUDIT} --min-right 0.75")), "7 of 10 right is 70.0%, under the 75.0%");
    for (flags, words) in [
        ("--expect right --min-right 90", "such as 0.9"),
        ("--expect right --min-right nan", "such as 0.9"),
        ("--min-right 0.9", "needs the right answers"),
        ("--expect right --fail-on worse", "add --against"),
        ("--limit 0", "from 1 to"),
    ] {
        sandbox.says(2, &format!("audit p.csv --model no/such-model --offline {flags}"), words);
    }
}

const HOSTILE: &str = "</failure>]]> `` <b>@all</b> [a](http://x) \u{1b}[2J\u{ffff}";

fn with_reports() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    write_rows(&sandbox, &[("a", "yes"), ("<b>&", HOSTILE), ("c", "yes,too many cells")]);
    let call = obedient().call(&format!("{AUDIT} --junit report.xml --markdown summary.md"));
    sandbox.exits(1, &call);
    (sandbox, call)
}

#[test]
fn junit_has_a_test_case_for_each_row_and_replies_stay_text() {
    let (sandbox, _) = with_reports();
    let xml = sandbox.read("report.xml");
    let document = resvg::usvg::roxmltree::Document::parse(&xml).unwrap();
    let tests = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let outcomes: Vec<_> =
        tests.map(|test| (test.attribute("name").unwrap(), test.first_element_child().unwrap())).collect();
    let names: Vec<_> = outcomes.iter().map(|(name, outcome)| (*name, outcome.tag_name().name())).collect();
    assert_eq!(names, [("a", "system-out"), ("<b>&", "failure"), ("line 4", "error")]);
    assert!(outcomes[1].1.text().unwrap().contains("reply: </failure>]]> `` <b>@all</b> [a](http://x) ‹1B›[2J"));
}

#[test]
fn markdown_has_the_outcome_and_keeps_replies_in_code_spans() {
    let (sandbox, _) = with_reports();
    let summary = sandbox.read("summary.md");
    assert!(summary.contains("## The audit of `p.csv` on `toy on a server` failed"), "{summary}");
    assert!(summary.contains("Of 3 prompts: 1 right, 0 wrong, 1 unanswered, 1 unchecked."));
    assert!(
        summary.contains("- reply: ``` </failure>]]> `` <b>@all</b> [a](http://x) ‹1B›[2J‹U+FFFF› ```\n"),
        "{summary}"
    );
}

#[test]
fn a_report_replaces_an_earlier_report_but_no_other_file() {
    let (sandbox, call) = with_reports();
    sandbox.says(1, &call, "1 row couldn't be checked");
    sandbox.write("summary.md", sandbox.read("summary.md") + "My notes");
    sandbox.says(1, &call, "summary.md exists");
    sandbox.write("summary.md", "My notes");
    sandbox.says(1, &call, "summary.md exists");
    assert_eq!(sandbox.read("summary.md"), "My notes");
    sandbox.says(1, &format!("{call} --force"), "1 row couldn't be checked");
    sandbox.says(2, "audit p.csv --junit p.csv --force", "which this command reads");
    sandbox.says(2, "audit p.csv --junit a --markdown ./a", "a file of their own");
}
