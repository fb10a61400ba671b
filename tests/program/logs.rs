//! Logged responses, as people's programs write them.

use serde_json::{Value, json};

use crate::json::assert_holds;
use crate::sandbox::{Sandbox, assert_near, first_path, list};

fn export(log: &str, flags: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("log", log);
    sandbox.ok(&format!("export log -o out.json {flags}"));
    serde_json::from_str(&sandbox.read("out.json")).unwrap()
}

#[test]
fn each_shape_of_log_opens_whole() {
    for log in [
        include_str!("../inputs/log-infinity.jsonl"),
        include_str!("../inputs/log-responses.sse"),
        include_str!("../inputs/log-wrapped.json"),
        include_str!("../inputs/log-gemini.json"),
    ] {
        assert_eq!(first_path(&export(log, "--view tree")), "The sky is blue.");
        assert_near(&export(log, "")["gap"], 2.4, 1e-9);
    }
    assert_eq!(export(include_str!("../inputs/log-tool-call.json"), "")["candidates"][0]["text"], "<tool_call>");
}

#[test]
fn a_word_of_the_answer_has_its_own_chart_and_not_that_in_the_thinking() {
    let chart = export(include_str!("../inputs/log-thinking.json"), "");
    assert_near(&chart["candidates"][0]["probability"], 0.507, 5e-4);
    assert_near(&chart["gap"], 0.03, 1e-9);
}

#[test]
fn a_forced_token_has_its_row_and_the_settings_are_the_requests() {
    let chart = export(include_str!("../inputs/log-forced-token.json"), "");
    let last = list(&chart["candidates"]).last().unwrap();
    assert!(last["text"] == "`" && last["rank"].is_null() && chart["settings"]["temperature"] == 0.0, "{chart}");
    assert_near(&last["raw_probability"], 0.000_15, 1e-5);
}

#[test]
fn a_model_scores_a_log_with_figures_or_without() {
    let log = json!({ "request": { "prompt": "I sat on the" }, "response": { "choices": [{ "text": " floor, unsleeping" }] } });
    let flags = "--model openai-community/gpt2";
    assert_holds(&export(&log.to_string(), flags)["candidates"][0], &json!({ "id": 18507, "text": " couch" }), "");
    assert!(first_path(&export(&log.to_string(), &format!("{flags} --view tree"))).starts_with(" floor, unsleeping"));
    let forced = export(include_str!("../inputs/log-forced-token.json"), "--model HuggingFaceTB/SmolLM2-135M-Instruct");
    assert!(forced["candidates"][0]["text"] == "The" && forced["entropy_bits"].is_number(), "{forced}");

    let sandbox = Sandbox::new();
    sandbox.write("log", log["response"].to_string());
    sandbox.says(1, &format!("export log -o out.json {flags}"), "the log has no prompt");
}

/// What `explain --log` prints for one of the files in tests/inputs.
fn explained(name: &str, code: i32, flags: &str) -> [String; 2] {
    Sandbox::new().exits(code, &format!("explain --log '{}/tests/inputs/{name}' {flags}", env!("CARGO_MANIFEST_DIR")))
}

fn explained_tokens(name: &str) -> Value {
    serde_json::from_str::<Value>(&explained(name, 0, "--json")[0]).unwrap()["tokens"].take()
}

#[test]
fn an_echoed_prompt_is_no_part_of_the_reply() {
    assert_holds(&explained_tokens("log-echo.json"), &json!([{ "text": " blue", "rank": 1 }]), "");
    let sandbox = Sandbox::new();
    let log: Value = serde_json::from_str(include_str!("../inputs/log-echo.json")).unwrap();
    sandbox.write("alone.json", log["response"].to_string());
    sandbox.says(1, "explain --log alone.json", "an echo of its prompt");
}

#[test]
fn a_log_probability_over_zero_is_named_as_damage() {
    assert!(explained("log-positive-logprob.json", 1, "")[1].contains("damaged: “Deep” has the log-probability 0.7"));
}

#[test]
fn the_written_token_keeps_its_own_chance_beside_a_namesake() {
    let token = &explained_tokens("log-same-label.json")[0];
    assert_near(&token["raw_probability"], 0.202, 0.001);
    assert_eq!(token["rank"], 3);
}

#[test]
fn a_log_from_geminis_python_library_is_read() {
    assert_near(&explained_tokens("log-gemini-python.json")[0]["gap"], 1.1, 1e-9);
}

#[test]
fn a_token_outside_the_servers_list_is_the_least_likely() {
    let [text, _] = explained("log-9999.json", 0, "");
    assert!(
        text.contains("Least likely is “Mauve” (token 1), which lies outside the server's list, at 1.3% or less"),
        "{text}"
    );
}

#[test]
fn a_temperature_that_the_log_lacks_is_called_an_assumption() {
    let is_assumed = |name, flags| explained(name, 0, flags)[0].contains("so 1 is assumed");
    assert!(is_assumed("log-same-label.json", ""));
    assert!(!is_assumed("log-same-label.json", "-t 1") && !is_assumed("log-9999.json", ""));
}

#[test]
fn a_reply_that_is_longer_than_its_request_allows_could_not_have_been_written() {
    let sandbox = Sandbox::new();
    let mut log: Value = serde_json::from_str(include_str!("../inputs/log-wrapped.json")).unwrap();
    log["request"] = json!({ "messages": [{ "role": "user", "content": "Hi" }], "max_tokens": 2 });
    sandbox.write("log.json", log.to_string());
    assert_eq!(sandbox.json("explain --log log.json")["possible"], false);

    sandbox.write(
        "request.json",
        json!({ "messages": [{ "role": "user", "content": "Hi" }], "max_tokens": 2 }).to_string(),
    );
    let explain = |reply: &str| sandbox.ok(&format!("explain --messages request.json --reply '{reply}'"));
    assert!(
        explain("Hello there, friend")
            .contains("could not have written this: it has 4 tokens, and the request allows 2")
    );
    assert!(explain("Hello there").contains("could have written this"));
}
