//! Servers that differ from their relatives, as mocks after their sources.

use serde_json::{Value, json};

use crate::mock_server::{Mock, Seen, chat, entry, http};
use crate::sandbox::{Sandbox, list};

/// A server that lists one model of this owner's, gives Ollama's answer about its version, and leaves the rest to `answer`.
fn server(owner: &'static str, answer: impl Fn(&Seen) -> (u16, Value) + Send + Sync + 'static) -> Mock {
    Mock::answering(move |seen| {
        let (status, body) = match &seen.path[..] {
            "/v1/models" => (200, json!({ "data": [{ "id": "toy:Q4", "owned_by": owner }] })),
            "/api/version" => (200, json!({ "version": "0.33.0" })),
            _ => answer(seen),
        };
        http(status, "", body)
    })
}

fn not_found() -> (u16, Value) {
    (404, json!({ "error": { "message": "this model is only supported in v1/responses" } }))
}

#[test]
fn a_newer_ollama_has_no_figures_for_joined_tokens_or_with_tools() {
    let sandbox = Sandbox::new();
    let mock = server("library", |seen| {
        if seen.body["tools"].is_array() && seen.body["logprobs"] == true {
            return (400, json!({ "error": "logprobs is not supported with tools + stream" }));
        }
        let entries =
            [entry(("a", -0.1), &[("a", -0.1), ("b", -3.0)]), entry(("<b", -0.2), &[("b", -0.2), ("c", -2.0)])];
        let figures = (seen.body["logprobs"] == true).then_some(entries);
        (200, json!({ "message": { "content": "a<b" }, "logprobs": figures, "done": true, "done_reason": "length" }))
    });
    let run = sandbox.json(&mock.call("generate Hi --chat -t 0 --model toy:q4"));
    assert!(run["text"] == "a<b" && run["steps"][0]["gap"].is_number(), "{run}");
    assert!(list(&run["steps"])[1..].iter().all(|token| token["gap"].is_null()), "{run}");
    assert!(mock.last_body().get("shift").is_none());

    let tools = json!([{ "type": "function", "function": { "name": "f" } }]);
    sandbox
        .write("tools.json", json!({ "messages": [{ "role": "user", "content": "Hi" }], "tools": tools }).to_string());
    assert_eq!(sandbox.json(&mock.call("generate --messages tools.json"))["text"], "a<b");
}

#[test]
fn a_model_that_only_the_responses_api_serves_gives_its_text() {
    let mock = server("system", |seen| match &seen.path[..] {
        "/v1/responses" if seen.body.get("include").is_some() => {
            (400, json!({ "error": { "message": "no logprobs" } }))
        }
        "/v1/responses" => (200, json!({ "status": "completed", "output": [{ "content": [{ "text": "Red" }] }] })),
        _ => not_found(),
    });
    assert_eq!(Sandbox::new().json(&mock.call("generate Hi --chat"))["text"], "Red");
}

#[test]
fn koboldcpp_is_not_taken_for_ollama() {
    let mock = server("koboldcpp", |seen| match &seen.path[..] {
        "/v1/chat/completions" => (200, chat("Red", json!([entry(("Red", -0.1), &[("Red", -0.1), ("Tan", -3.0)])]))),
        _ => not_found(),
    });
    let run = Sandbox::new().json(&mock.call("generate Hi --chat -n 1"));
    assert_eq!([&run["text"], &run["server"]["kind"]], ["Red", "other"]);
}

#[test]
fn sglangs_latin_1_parts_spell_their_character() {
    let mock = server("sglang", |_| {
        let logprobs = json!({ "tokens": ["a", " é", " â\u{88}", "\u{9a}", "."], "token_logprobs": [null, -1.0, -2.0, -0.5, -1.0] });
        (200, json!({ "choices": [{ "text": "a é √.", "logprobs": logprobs }] }))
    });
    let explained = Sandbox::new().json(&mock.call("explain a --reply ' é √'"));
    let labels: Vec<&Value> = list(&explained["tokens"]).iter().map(|token| &token["label"]).collect();
    assert_eq!(labels, ["␣é", "␣‹E2›‹88›", "‹9A›"]);
}
