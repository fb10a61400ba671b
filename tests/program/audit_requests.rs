//! An audit and a repeat check are about the request that the user's own program sends.

use serde_json::{Value, json};

use crate::json::assert_holds;
use crate::mock_server::Kind::*;
use crate::mock_server::{Mock, chat, entry, ok};
use crate::sandbox::{Sandbox, assert_near, list};

fn with_request(fields: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut request = fields;
    request["messages"] = json!([{ "role": "system", "content": "Answer." }]);
    sandbox.write("request.json", request.to_string());
    sandbox.write("p.csv", "text,label\nHi,Yes\n");
    sandbox
}

/// A hosted API that always writes these tokens. Each comes with the chances of the tokens that it lists there.
fn writing(tokens: Vec<(&'static str, Vec<(&'static str, f64)>)>) -> Mock {
    let figures = |(token, top): &(&'static str, Vec<(&'static str, f64)>)| {
        let top: Vec<(&str, f64)> = top.iter().map(|&(text, chance)| (text, chance.ln())).collect();
        entry(top.iter().copied().find(|(text, _)| text == token).unwrap_or((token, -30.0)), &top)
    };
    let mut answer =
        chat(&tokens.iter().map(|(token, _)| *token).collect::<String>(), tokens.iter().map(figures).collect());
    answer["choices"][0]["finish_reason"] = "stop".into();
    Mock::with(OpenAi, move |seen| seen.body.to_string().contains("Answer.").then(|| ok(answer.clone())).flatten())
}

#[test]
fn only_what_the_user_set_is_sent_and_the_rest_is_named() {
    let sandbox = with_request(json!({ "temperature": 0, "top_p": 1, "max_tokens": 2 }));
    for command in ["audit p.csv", "repeat Hi --runs 2"] {
        let mock = Mock::of(Ollama);
        let report = sandbox.json(&mock.call(&format!("{command} --messages request.json")));
        let options = json!({ "temperature": 0.0, "top_p": 1.0, "num_predict": 2 });
        assert!(mock.bodies().iter().any(|body| body["options"] == options), "{:?}", mock.bodies());
        assert!(mock.bodies().iter().all(|body| body["options"]["repeat_penalty"].is_null()));
        let left = list(&report["server"]["own_settings"]);
        assert!(["top_k", "repetition_penalty", "seed"].iter().all(|name| left.contains(&json!(name))), "{left:?}");
        assert!(!left.contains(&json!("top_p")) && report["settings"]["repetition_penalty"].is_null());
    }
}

#[test]
fn a_batch_files_rows_keep_their_own_settings() {
    let sandbox = Sandbox::new();
    let body =
        json!({ "messages": [{ "role": "user", "content": "Hi" }], "temperature": 0.5, "max_tokens": 3, "seed": 2 });
    sandbox.write("batch.jsonl", json!({ "custom_id": "1", "body": body }).to_string());
    let mock = Mock::of(Ollama);
    sandbox.ok(&mock.call("audit batch.jsonl"));
    assert_eq!(mock.bodies()[0]["options"], json!({ "temperature": 0.5, "seed": 2, "num_predict": 3 }));
    let mock = Mock::of(Ollama);
    sandbox.ok(&mock.call("audit batch.jsonl -t 0 -n 1"));
    assert_eq!(mock.bodies()[0]["options"], json!({ "temperature": 0.0, "seed": 2, "num_predict": 1 }));
}

#[test]
fn a_setting_that_a_row_sends_is_not_said_to_be_left_to_the_server() {
    let sandbox = Sandbox::new();
    let row = |mut body: Value| {
        body["messages"] = json!([{ "role": "user", "content": "Hi" }]);
        json!({ "body": body }).to_string()
    };
    sandbox.write("batch.jsonl", [row(json!({ "seed": 2, "top_p": 0.9 })), row(json!({ "seed": 3 }))].join("\n"));
    let call = Mock::of(Ollama).call("audit batch.jsonl -n 1");
    let server = &sandbox.json(&call)["server"];
    let left = list(&server["own_settings"]);
    assert!(
        left.contains(&json!("top_k")) && !left.contains(&json!("seed")) && !left.contains(&json!("top_p")),
        "{server}"
    );
    assert_eq!(server["own_settings_in_some_rows"], json!(["top_p"]));
    assert!(sandbox.ok(&call).contains("Set by the rows' own requests: seed, top_p\n"));
}

#[test]
fn a_reply_is_graded_where_no_margin_can_be_measured() {
    let sandbox = Sandbox::new();
    sandbox.write("p.csv", "text,label\nHi,red\n");
    let call = Mock::of(Ollama).call("audit p.csv --expect label --answer 'regex:red|blue' --repetition-penalty 1.1");
    let why = "a server shows its scores from before penalties and bias";
    let row = json!({ "is_right": true, "margin": null, "why_no_margin": why });
    assert_holds(&sandbox.json(&call), &json!({ "summary": { "right": 1, "no_margin": 1 }, "prompts": [row] }), "");
    assert!(sandbox.ok(&format!("{call} --fail-on wrong --save work.json")).contains(why));
    sandbox.says(1, &format!("{call} --fail-on flips"), "1 has no margin");
    sandbox.ok("export work.json -o page.html");
    #[cfg(unix)]
    sandbox.pty("open work.json").wait_for("unknown");
}

#[test]
fn a_request_that_draws_its_tokens_is_fragile_by_the_draws_chance() {
    let sandbox = with_request(json!({ "temperature": 1 }));
    let mock = writing(vec![("Yes", vec![("Yes", 0.61), ("No", 0.37), ("yes", 0.02)])]);
    let row = &sandbox.json(&mock.call("audit p.csv --messages request.json --labels Yes,No"))["prompts"][0];
    assert!(row["margin"]["verdict"] == "flips" && row["margin"]["second"]["text"] == "No", "{row}");
    assert_near(&row["margin"]["change_probability"], 0.37, 1e-6);
    assert_eq!(mock.last_body()["temperature"], 1.0);

    // On a local model, the chance is the share of sampled runs that give another answer.
    sandbox.write("p.txt", "Monday, Tuesday, Wednesday,");
    let row = &sandbox.json("audit p.txt -n 1 -t 0.8")["prompts"][0];
    let best = &sandbox.json("next 'Monday, Tuesday, Wednesday,' -t 0.8")["candidates"][0];
    assert_near(&row["margin"]["change_probability"], 1.0 - best["probability"].as_f64().unwrap(), 0.01);
}

#[test]
fn on_a_server_only_allowed_tokens_race_and_share_a_labels_chance() {
    let format = json!({ "type": "json_schema", "json_schema": { "name": "a", "schema": { "enum": ["Yes", "No"] } } });
    let sandbox = with_request(json!({ "temperature": 0, "response_format": format }));
    let audit = |answer: Vec<(&'static str, f64)>| {
        let quote = || ("\"", vec![("Sure", 0.9), ("\"", 0.05), ("I", 0.0499)]);
        let mock = writing(vec![quote(), ("Y", answer), ("es", vec![("ikes", 0.9), ("ay", 0.1)]), quote()]);
        sandbox.json(&mock.call("audit p.csv --messages request.json --labels Yes,No"))["prompts"][0].take()
    };
    let row = audit(vec![("Maybe", 0.9), ("Y", 0.03), ("Well", 0.0299), ("No", 0.01), ("Hm", 1e-7)]);
    assert!(row["margin"]["verdict"] == "holds" && row["margin"]["second"]["text"] == "No", "{row}");
    assert_near(&row["labels"]["probabilities"]["Yes"], 0.75, 1e-6);

    let row = audit(vec![("Maybe", 0.9), ("Well", 0.05), ("Hm", 0.01)]);
    assert!(row["answer"] == "Yes" && row["labels"]["probabilities"]["Yes"].is_null(), "{row}");
    assert_eq!(row["why_no_margin"], "the server showed too few of the tokens that the schema allows");
}

#[test]
fn the_report_says_when_max_tokens_has_cut_off_a_reply_without_an_answer() {
    let sandbox = with_request(json!({ "temperature": 0, "max_tokens": 2 }));
    let report = sandbox.ok(&Mock::of(Ollama).call("audit p.csv --messages request.json --answer json:team"));
    assert!(report.contains("The request's max_tokens cut 1 such reply off."), "{report}");
}
