//! How an audit reads and grades an answer, on a server that says what its prompt tells it to.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::json::assert_holds;
use crate::mock_server::Kind::Ollama;
use crate::mock_server::{Mock, Seen, entry, ok};
use crate::sandbox::{Sandbox, list};

/// Writes this script for an Ollama request, as far as the request's length allows. A bar parts its tokens.
/// In `a~b`, the token `a` has `b` as a rival that is as good as tied with it.
fn performs(script: &str, seen: &Seen) -> Option<String> {
    let limit = seen.body["options"]["num_predict"].as_u64()? as usize;
    let tokens: Vec<&str> = script.split('|').collect();
    let step = |token: &&str| match token.split_once('~') {
        Some((token, rival)) => entry((token, -0.7), &[(token, -0.7), (rival, -0.71), ("@", -9.0)]),
        None => entry((token, -0.1), &[(token, -0.1), ("@", -9.0)]),
    };
    let entries: Vec<Value> = tokens.iter().take(limit).map(step).collect();
    let text: String = entries.iter().filter_map(|entry| entry["token"].as_str()).collect();
    let reason = if tokens.len() < limit { "stop" } else { "length" };
    ok(
        json!({ "response": text, "message": { "content": text }, "logprobs": entries, "done": true, "done_reason": reason }),
    )
}

/// A server whose script is whatever follows "Say: " in the prompt, or in the last message.
pub fn obedient() -> Mock {
    Mock::with(Ollama, |seen| {
        let last_message = seen.body["messages"].as_array().and_then(|all| all.last()).map(|last| &last["content"]);
        let prompt = last_message.unwrap_or(&seen.body["prompt"]).as_str()?;
        performs(prompt.split_once("Say: ").map_or("other", |(_, script)| script), seen)
    })
}

/// Writes `p.jsonl` with a row for each script and its expected answer.
pub fn with_scripts(rows: &[(&str, Value)]) -> Sandbox {
    let sandbox = Sandbox::new();
    let row = |(script, expected): &(&str, Value)| {
        json!({ "text": format!("Say: {script}"), "right": expected }).to_string() + "\n"
    };
    sandbox.write("p.jsonl", rows.iter().map(row).collect::<String>());
    sandbox
}

fn results(audit: &Value) -> Vec<&str> {
    list(&audit["prompts"]).iter().map(|prompt| prompt["result"].as_str().unwrap()).collect()
}

#[test]
fn a_reply_that_only_mentions_a_label_is_unanswered_and_the_report_names_the_way_out() {
    let sandbox = with_scripts(&[("I have no idea", json!("no")), ("No.", json!("no"))]);
    let call = obedient().call("audit p.jsonl --labels yes,no --expect right");
    assert_eq!(results(&sandbox.json(&call)), ["unanswered", "right"]);
    let [text, _] = sandbox.exits(1, &format!("{call} --fail-on wrong"));
    assert!(text.contains("such as “I have no idea”") && text.contains("--answer"), "{text}");
}

#[test]
fn a_rule_finds_the_answer_after_the_reasoning() {
    let sandbox = with_scripts(&[("Sam has 7 pens. He gives 1 away. So, Sam has 6 pens now.", json!(7))]);
    let call = obedient().call("audit p.jsonl --labels 0,1,2,3,4,5,6,7,8,9,10 --expect right");
    assert_eq!(results(&sandbox.json(&call)), ["unanswered"]);
    assert_holds(
        &sandbox.json(&format!("{call} --answer last-number"))["prompts"],
        &json!([{ "answer": "6", "result": "wrong" }]),
        "",
    );
}

#[test]
fn answers_are_compared_as_values_and_a_list_means_any_of_its_entries() {
    let sandbox = with_scripts(&[("18.00", json!(18)), ("Zu\u{308}rich", json!("Zürich")), ("it’s", json!("it's"))]);
    let mock = obedient();
    assert_eq!(results(&sandbox.json(&mock.call("audit p.jsonl --expect right"))), ["right"; 3]);
    sandbox.write("p.jsonl", include_str!("../inputs/several-answers.jsonl"));
    assert_eq!(results(&sandbox.json(&mock.call("audit p.jsonl --expect target"))), ["right"; 2]);
}

#[test]
fn an_answer_that_n_cuts_off_is_read_on_unless_the_request_itself_cuts_it() {
    let sandbox = with_scripts(&[("1|0", json!("1"))]);
    let mock = obedient();
    for flags in ["--labels 1,10", ""] {
        let audit = sandbox.json(&mock.call(&format!("audit p.jsonl -n 1 --expect right {flags}")));
        assert_holds(&audit["prompts"], &json!([{ "reply": "10", "read_on": true, "result": "wrong" }]), "");
    }
    sandbox.write("request.json", r#"{"messages": [{"role": "system", "content": "Obey."}], "max_tokens": 1}"#);
    let audit = sandbox.json(&mock.call("audit p.jsonl --messages request.json --expect right --labels 1,10"));
    assert_holds(&audit["prompts"], &json!([{ "reply": "1", "result": "right" }]), "");

    let sandbox = with_scripts(&[(&"1 |".repeat(200), json!(1)), ("1", json!(1))]);
    let audit = sandbox.failing_json(&mock.call("audit p.jsonl -n 4 --expect right --answer last-number"));
    assert!(audit["unchecked"][0]["error"].as_str().unwrap().contains("hadn't ended after 132 tokens"), "{audit}");
}

#[test]
fn a_small_n_lets_no_reply_pass_that_fails_when_it_is_read_whole() {
    let sandbox = with_scripts(&[("yes|,| but| in| fact| no", json!("yes"))]);
    let audit = sandbox.json(&obedient().call("audit p.jsonl --chat -n 3 --expect right --labels yes,no"));
    assert_eq!(results(&audit), ["unanswered"]);
    let sandbox = with_scripts(&[("Paris|,| Texas", json!("Paris"))]);
    assert_eq!(results(&sandbox.json(&obedient().call("audit p.jsonl --chat -n 2 --expect right"))), ["wrong"]);
}

#[test]
fn a_local_model_that_is_writing_ten_has_not_answered_one() {
    let sandbox = Sandbox::new();
    sandbox.write("p.jsonl", r#"{"text": "2+2=4, 3+3=6, 5+5=", "right": "1"}"#);
    let audit = sandbox.json("audit p.jsonl -n 1 --labels 1,10 --expect right --model HuggingFaceTB/SmolLM2-135M");
    assert_holds(&audit["prompts"], &json!([{ "answer": "10", "result": "wrong" }]), "");
}

#[test]
fn an_object_is_graded_field_by_field_and_each_field_has_its_own_verdict() {
    let sandbox = with_scripts(&[
        (r#"{"~{|name|":| "~ |Mara|",| "|n|":| 2~ 3|}"#, json!({ "n": 2, "name": "mara" })),
        (r#"```json {"name": "Tom", "n": 4.0}```"#, json!({ "n": 4, "name": "Ines" })),
    ]);
    // A chat's reply can't be continued on Ollama, so these rivals are judged without being followed.
    let call = obedient().call("audit p.jsonl --chat --expect right");
    let audit = sandbox.json(&call);
    let field = |answer: Value, is_right, verdict| json!({ "answer": answer, "is_right": is_right, "margin": { "verdict": verdict } });
    let expected = json!({
        "summary": { "right": 1, "wrong": 1, "fields": { "n": { "count": 2, "right": 2 }, "name": { "count": 2, "right": 1 } } },
        "prompts": [
            { "margin": { "verdict": "at_risk" }, "fields": { "n": field(json!(2), true, "at_risk"), "name": field(json!("Mara"), true, "holds") } },
            { "fields": { "n": field(json!(4.0), true, "holds"), "name": field(json!("Tom"), false, "holds") } },
        ],
    });
    assert_holds(&audit, &expected, "");

    let text = sandbox.ok(&format!("{call} --save work.json")).split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(text.contains("n 2 of 2 0 1 name 1 of 2") && text.contains(r#"name: "Ines" name: "Tom""#), "{text}");
    let csv = sandbox.ok(&format!("{call} --csv"));
    let mut table = csv::Reader::from_reader(csv.as_bytes());
    let column = table.headers().unwrap().iter().position(|name| name == "name.right_in_all").unwrap();
    assert!(table.records().all(|row| &row.unwrap()[column] == "1"));
    sandbox.ok("export work.json -o screen.svg");
    assert!(sandbox.read("screen.svg").contains("1 of 2 right"));
    sandbox.ok("export work.json -o again.json");
    assert_eq!(serde_json::from_str::<Value>(&sandbox.read("again.json")).unwrap()["prompts"], audit["prompts"]);
}

#[test]
fn white_space_is_never_fragile() {
    let sandbox = with_scripts(&[
        ("Paris~ Paris| is~\nis| big", json!("Paris is big")),
        ("Paris~Lyon| is| big", json!("Paris is big")),
    ]);
    let audit = sandbox.json(&obedient().call("audit p.jsonl --chat --expect right"));
    assert_holds(
        &audit["prompts"],
        &json!([{ "margin": { "verdict": "holds" } }, { "margin": { "verdict": "at_risk" } }]),
        "",
    );
}

#[test]
fn every_reply_that_a_server_gave_is_graded_and_compared() {
    let sandbox = with_scripts(&[("yes", json!("yes"))]);
    let audit = "audit p.jsonl --labels yes,no --expect right --traffic off";
    sandbox.write("before.json", sandbox.ok(&obedient().call(&format!("{audit} --json"))));
    for gate in ["wrong", "changed", "worse"] {
        let requests = AtomicUsize::new(0);
        let fickle = Mock::with(Ollama, move |seen| {
            performs(if requests.fetch_add(1, SeqCst) == 0 { "yes" } else { "no" }, seen)
        });
        let report = sandbox.failing_json(&fickle.call(&format!("{audit} --against before.json --fail-on {gate}")));
        let expected =
            json!([{ "reply": "yes", "result": "wrong", "other_replies": [{ "answer": "no", "count": 2 }] }]);
        assert_holds(&report["prompts"], &expected, "");
    }
}

#[test]
fn a_bad_rule_is_refused_before_any_model_loads() {
    let sandbox = with_scripts(&[("a", json!("a"))]);
    for (flags, words) in [
        ("--answer 'regex:(a'", "unclosed group"),
        ("--answer json:", "a path is the names of fields"),
        ("--answer 'json:$.items[0]'", "json:items.0.name"),
        ("--answer first", "the rules are last-label"),
        ("--answer last-label", "add --labels"),
        ("--labels 1,1.0", "different labels"),
    ] {
        sandbox.says(2, &format!("audit p.jsonl --model no/such-model --offline {flags}"), words);
    }
}

#[test]
fn a_reply_that_n_cuts_inside_a_character_is_graded_at_that_characters_end() {
    let sandbox = Sandbox::new();
    sandbox.write("p.jsonl", r#"{"text": "我爱你，我爱你，我爱你，我", "right": "yes"}"#);
    let audit = sandbox.json("audit p.jsonl -n 1 --expect right");
    assert_holds(&audit["prompts"], &json!([{ "read_on": true, "result": "wrong" }]), "");
}

#[test]
fn rows_that_share_an_id_are_paired_by_their_text() {
    let (sandbox, mock) = (Sandbox::new(), obedient());
    sandbox.write("p.csv", "id,text,right\nA,Say: yes,yes\nA,Say: no,yes\n");
    let audit = "audit p.csv --expect right --labels yes,no";
    sandbox.write("then.json", sandbox.json(&mock.call(audit)).to_string());
    sandbox.write("p.csv", "id,text,right\nA,Say: no,yes\nA,Say: yes,yes\n");
    let swapped = sandbox.json(&mock.call(&format!("{audit} --against then.json --fail-on worse")));
    assert_holds(&swapped["against"], &json!({ "compared": 2, "worse": 0 }), "");
}

#[test]
fn junit_fails_with_the_gate_even_if_no_row_does() {
    let (sandbox, mock) = (Sandbox::new(), obedient());
    sandbox.write("p.csv", "id,text,right\nA,Say: yes,yes\n");
    let audit = "audit p.csv --expect right --labels yes,no";
    sandbox.write("then.json", sandbox.json(&mock.call(audit)).to_string());
    sandbox.write("p.csv", "id,text,right\nB,Say: yes,yes\n");
    let gate = mock.call(&format!("{audit} --against then.json --fail-on worse --junit report.xml"));
    sandbox.says(1, &gate, "No prompt is in the earlier audit");
    let report = sandbox.read("report.xml");
    assert!(report.contains("failures=\"1\"") && report.contains("the audit as a whole"), "{report}");
}
