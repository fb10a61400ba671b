//! Right and wrong answers in an audit, its exit code, and the audit as saved work.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use serde_json::{Value, json};

use crate::json::assert_holds;
use crate::mock_server::Kind::*;
use crate::mock_server::{Mock, Seen, entry, http, ok};
use crate::sandbox::{Sandbox, list};

const ROWS: &str = "text,label\nYes.,Yes\nNo.,No\nno.,Yes\nMaybe.,No\nYes.,Perhaps\n";

/// An Ollama that writes these tokens, each with its rivals and their log-probabilities.
fn writes(tokens: &[&[(&str, f64)]]) -> Option<String> {
    let entries: Vec<Value> = tokens.iter().map(|top| entry(top[0], top)).collect();
    let text: String = tokens.iter().map(|top| top[0].0).collect();
    ok(json!({ "response": text, "logprobs": entries, "done": true, "done_reason": "stop" }))
}

/// It firmly replies with the first word of its prompt.
fn echo(seen: &Seen) -> Option<String> {
    writes(&[&[(seen.body["prompt"].as_str()?.split(' ').next()?, -0.1), ("Other", -9.0)]])
}

fn with_rows() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p.csv", ROWS);
    sandbox
}

#[test]
fn every_output_tells_right_wrong_unanswered_and_unchecked_apart() {
    let sandbox = with_rows();
    let call = Mock::with(Ollama, echo).call("audit p.csv --labels Yes,No --expect label");
    let audit = sandbox.failing_json(&call);
    let row =
        |answer: Value, expected, is_right| json!({ "answer": answer, "expected": expected, "is_right": is_right });
    let cell = |expected, answer: Value| json!({ "expected": expected, "answer": answer, "count": 1 });
    let expected = json!({
        "complete": false,
        "summary": {
            "rows": 5, "right": 2, "wrong": 1, "unanswered": 1, "unchecked": 1,
            "confusion": [cell("Yes", json!("Yes")), cell("Yes", json!("No")), cell("No", json!("No")), cell("No", Value::Null)],
        },
        "prompts": [row(json!("Yes"), "Yes", true), row(json!("No"), "No", true), row(json!("No"), "Yes", false), row(Value::Null, "No", false)],
        "unchecked": [{ "line": 6, "error": "its expected answer, “Perhaps”, isn't among --labels" }],
    });
    assert_holds(&audit, &expected, "");

    let summary = "Of 5 prompts: 2 right, 1 wrong, 1 unanswered, 1 unchecked.";
    let [text, _] = sandbox.exits(1, &format!("{call} --save work.json"));
    assert!(
        text.contains(summary) && text.contains("1 reply gives no label.") && text.contains("Unchecked, line 6"),
        "{text}"
    );
    let [csv, _] = sandbox.exits(1, &format!("{call} --csv"));
    let records = csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap);
    let results: Vec<String> = records.map(|row| row[row.len() - 2].into()).collect();
    assert_eq!(results, ["wrong", "unanswered", "right", "right", "unchecked"]);
    #[cfg(unix)]
    sandbox.pty("open work.json").wait_for(summary).wait_for("unanswered").wait_for("no label").wait_for("Perhaps");
}

#[test]
fn without_labels_the_whole_reply_is_the_answer() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "p.csv",
        "text,right\n\"Monday, Tuesday, Wednesday,\",thursday\nI sat on the,roof\nI live in New,York City\n",
    );
    let audit = sandbox.json("audit p.csv --expect right -n 1");
    let row = |reply, is_right| json!({ "reply": reply, "is_right": is_right });
    let expected = json!({ "prompts": [row(" Thursday,", true), row(" couch", false), row(" York City,", true)] });
    assert_holds(&audit, &expected, "");
}

#[test]
fn a_template_that_answers_nothing_or_always_the_same_wins_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("p.csv", "text,label\nNo,Yes\nYes,Yes\nYes,No\nNo,Yes\n");
    let mock = Mock::with(Ollama, echo);
    let call = |flags: &str| {
        mock.call(&format!(
            "audit p.csv --labels Yes,No --template 'Yes {{text}}' --template 'Ticket {{text}}' {flags}"
        ))
    };
    for flags in ["--template '{text}' --expect label", "--template '{text}'"] {
        let warned = [json!("Every reply gives “Yes”."), json!("No reply gives any label."), Value::Null];
        let expected =
            json!({ "best_templates": [2], "templates": warned.map(|warning| json!({ "warning": warning })) });
        assert_holds(&sandbox.json(&call(flags)), &expected, flags);
    }
    assert!(sandbox.ok(&call("")).contains("No template tells the rows apart, so none wins."));
}

#[test]
fn right_answers_count_before_fragility() {
    let sandbox = Sandbox::new();
    sandbox.write("p.csv", "text,other,label\nYes,No,Yes\nNo,Yes,No\n");
    let mock = Mock::with(Ollama, |seen| {
        let (word, rest) = seen.body["prompt"].as_str()?.split_once(' ')?;
        writes(&[&[(word, -0.7), ("Other", if rest == "shaky" { -0.7 } else { -9.0 })]])
    });
    let best = |templates: &str| {
        sandbox.json(&mock.call(&format!("audit p.csv --expect label {templates}")))["best_templates"].clone()
    };
    assert_eq!(best("--template '{other} firm' --template '{text} shaky'"), json!([1]));
    assert_eq!(best("--template '{text} firm' --template '{text} shaky'"), json!([0]));
}

#[test]
fn on_a_server_too_a_race_counts_only_if_it_can_change_the_label() {
    let sandbox = Sandbox::new();
    sandbox.write("p.txt", "a");
    let verdict = |rival: &'static str| {
        let mock = Mock::with(Ollama, move |seen| match seen.body["prompt"].as_str()? {
            "a" => writes(&[
                &[("Yes", -0.8), (rival, -0.8), ("No", -5.0)],
                &[(".", -0.1), ("!", -9.0)],
                &[(" A", -0.7), (" B", -0.7)],
            ]),
            _ => writes(&[&[("es.", -0.1), ("ikes", -9.0)]]),
        });
        sandbox.json(&mock.call("audit p.txt --labels Yes,No"))["prompts"][0]["margin"]["verdict"].clone()
    };
    assert_eq!([" Y", " N"].map(verdict), ["holds", "flips"]);
}

#[test]
fn fail_on_takes_a_list_and_catches_wrong_changed_and_uncompared_replies() {
    let sandbox = Sandbox::new();
    sandbox.write("p.csv", "text,label\nYes,Yes\nNo,Yes\n");
    let mock = Mock::with(Ollama, echo);
    let call = |flags: &str| mock.call(&format!("audit p.csv {flags}"));
    sandbox.write("then.json", sandbox.ok(&call("--json")));
    sandbox.ok(&call("--against then.json --fail-on changed,at-risk"));
    sandbox.says(1, &call("--expect label --fail-on flips,wrong"), "1 right, 1 wrong");
    sandbox.says(
        1,
        &call("--against then.json --fail-on changed --template '{text} '"),
        "The earlier audit lacks 2 prompts",
    );
    let other = Mock::with(Ollama, |_| writes(&[&[("Yes", -0.1), ("No", -9.0)]]));
    sandbox.ok(&other.call("audit p.csv --against then.json --fail-on flips"));
    sandbox.says(1, &other.call("audit p.csv --against then.json --fail-on changed"), "1 reply has changed");
    sandbox.says(0, &call("--against then.json --save work.json"), "doesn't hold what has changed");
    sandbox.says(1, &call("--against work.json"), "it is an exploration");
    sandbox.says(2, &call("--fail-on changed"), "add --against");
    sandbox.says(2, &call("--fail-on wrong"), "--expect");
}

#[test]
fn a_short_outage_is_outlasted_and_a_long_one_is_never_an_all_clear() {
    let sandbox = Sandbox::new();
    sandbox.write("p.txt", (0..30).map(|row| format!("row{row}\n")).collect::<String>());
    let failing = |requests: std::ops::Range<usize>| {
        Mock::with(Ollama, move |seen| {
            requests.contains(&seen.number).then(|| http(502, "retry-after-ms: 30\r\n", "")).or_else(|| echo(seen))
        })
    };
    sandbox.write("then.json", sandbox.ok(&failing(0..12).call("audit p.txt --json")));
    let [text, error] = sandbox.exits(1, &failing(36..9999).call("audit p.txt --against then.json --traffic off"));
    assert!(
        error.contains("18 rows couldn't be checked") && text.contains("Of 30 prompts, 18 are unchecked."),
        "{text}"
    );
    assert!(text.contains("0 of 12 prompts changed") && text.contains("18 unchecked"), "{text}");

    sandbox.write("runs.json", sandbox.ok(&failing(0..0).call("repeat a --runs 4 --json")));
    let repeat = sandbox.failing_json(&failing(1..9999).call("repeat --against runs.json --traffic off"));
    assert_holds(&repeat, &json!({ "complete": false, "unchecked": 3, "distinct": 1 }), "");
}

#[test]
fn a_reply_that_was_cut_short_or_biased_out_of_sight_gets_no_verdict() {
    let sandbox = with_rows();
    let filtered = Mock::with(Ollama, |_| {
        let entries = [entry(("Yes", -0.1), &[("Yes", -0.1), ("No", -9.0)])];
        ok(json!({ "response": "Yes", "logprobs": entries, "done": true, "done_reason": "content_filter" }))
    });
    for call in ["audit p.csv", "ties Hi", "repeat Hi --runs 2"] {
        let [text, error] = sandbox.exits(1, &filtered.call(call));
        assert!((text + &error).contains("cut the reply short"), "{error}");
    }
    let biased = json!({ "messages": [{ "role": "user", "content": "Hi" }], "logit_bias": { "5": 3 } });
    sandbox.write("biased.json", biased.to_string());
    for call in ["audit biased.json --fail-on flips", "ties --messages biased.json"] {
        assert!(sandbox.exits(1, &Mock::of(Vllm).call(call)).concat().contains("before the request's logit_bias"));
    }
}

#[test]
fn a_saved_audit_exports_as_it_was_printed_without_the_file_or_any_work() {
    let sandbox = with_rows();
    let printed = sandbox.failing_json("audit p.csv --model tiny -n 3 --labels Yes,No --expect label --template '{text}!' --template 'a{text}' --save work.json");
    std::fs::remove_file(sandbox.path("p.csv")).unwrap();
    sandbox.ok("export work.json -o again.json");
    let again: Value = serde_json::from_str(&sandbox.read("again.json")).unwrap();
    for field in ["summary", "templates", "prompts", "unchecked", "errors", "complete", "fingerprint"] {
        assert_eq!(again[field], printed[field], "{field}");
    }
    // With other weights, the same prompts are checked anew.
    crate::tiny::Tiny::llama().write(&sandbox.path("llama"));
    sandbox.ok("export work.json -o other.json --model llama");
    let other: Value = serde_json::from_str(&sandbox.read("other.json")).unwrap();
    assert!(
        other["prompts"][7]["prompt"] == "aMaybe." && other["prompts"][7]["margin"] != printed["prompts"][7]["margin"]
    );

    sandbox.write("bad.json", sandbox.read("work.json").replace(r#""case":7"#, r#""case":70"#));
    sandbox.says(1, "export bad.json -o bad.csv", "a finding for no prompt");
}

#[test]
fn a_version_4_exploration_and_a_version_2_audit_open_whole() {
    let sandbox = Sandbox::new();
    sandbox.write("work.json", include_str!("../fixtures/exploration-v4.json"));
    sandbox.write("then.json", include_str!("../fixtures/audit-v2.json"));
    sandbox.ok("export work.json -o again.json");
    let [again, then] =
        ["again.json", "then.json"].map(|name| serde_json::from_str::<Value>(&sandbox.read(name)).unwrap());
    assert_holds(&again["prompts"], &then["prompts"], "");
    sandbox.write("p.txt", "Monday, Tuesday, Wednesday,\nI sat on the\n");
    assert_eq!(sandbox.json("audit p.txt --against then.json --fail-on changed")["against"]["compared"], 2);
}

#[cfg(unix)]
#[test]
fn an_audit_on_screen_is_saved_with_the_users_own_prompts() {
    let sandbox = with_rows();
    let mut pty = sandbox.pty("audit p.csv --model tiny --open");
    assert_eq!(pty.wait_for("Of 5 prompts").send("s\r").wait_for("Wrote exploration.json").send("q").finish(), 0);
    for line in ["open exploration.json", "open"] {
        sandbox.pty(line).wait_for("Of 5 prompts").wait_for("Maybe.");
    }
}

#[cfg(unix)]
#[test]
fn what_is_done_is_written_however_a_run_is_stopped() {
    let sandbox = Sandbox::new();
    sandbox.write("p.txt", (0..30).map(|row| format!("row{row}\n")).collect::<String>());
    let hangs = Arc::new(AtomicBool::new(true));
    let stop = |line: &str, answered: usize, signal: &str| {
        let (tell, told) = mpsc::channel();
        let hangs = hangs.clone();
        let mock = Mock::with(Ollama, move |seen| {
            if seen.number >= answered && hangs.load(SeqCst) {
                tell.send(()).unwrap();
                std::thread::park();
            }
            echo(seen)
        });
        let mut command =
            sandbox.command(&mock.call(&format!("{line} --traffic off --parallel 1 --json --save {signal}.json")));
        let child = command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::null()).spawn().unwrap();
        told.recv().unwrap();
        sandbox.other_program("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
        let output = child.wait_with_output().unwrap();
        (output.status.code().unwrap(), serde_json::from_slice::<Value>(&output.stdout).unwrap(), mock)
    };
    let (code, repeat, _) = stop("repeat a", 3, "INT");
    assert!(code == 130 && repeat["outputs"][0]["count"] == 3 && repeat["unchecked"] == 17, "{repeat}");
    let (code, compare, _) = stop("compare a", 3, "HUP");
    assert!(code == 129 && list(&compare["runs"]).len() == 2, "{compare}");
    let (code, audit, mock) = stop("audit p.txt", 36, "TERM");
    assert!(code == 143 && audit["complete"] == false && audit["summary"]["unchecked"] == 18, "{audit}");

    hangs.store(false, SeqCst);
    let mut pty = sandbox.pty(&mock.call("open TERM.json"));
    pty.wait_for("18 are unchecked").send("C").wait_for("Of 30 prompts, none is fragile");
}
