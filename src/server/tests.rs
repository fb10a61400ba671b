//! Tests that each server's JSON format for responses is parsed correctly. No server is contacted.

use serde_json::{Value, json};

use super::client::error_message;
use super::reply::Background;
use super::shapes::Choice;
use super::{Ending, Log, Reply, UserRequest};
use crate::sampling::Stage;
use crate::testing::assert_says;
use crate::testing::mock_server::{chat, entry};
use crate::token::Learned;

/// Parses a server's response. Returns the reply, and for each of its tokens the token's text and the gap between the
/// top two tokens at that position.
fn read(answer: &Value) -> (Reply, Vec<(String, Option<f64>)>) {
    let learned = Learned::default();
    let background = Background { has_stop_texts: true, ..Background::default() };
    let reply = Reply::new(Choice::all_in(answer).unwrap(), background, &learned);
    let text = |id| String::from_utf8_lossy(learned.bytes(id).unwrap()).into_owned();
    let tokens =
        reply.tokens.iter().map(|token| (text(token.id), token.scores.as_ref().and_then(|scores| scores.gap())));
    let tokens = tokens.collect();
    (reply, tokens)
}

/// Builds the log-probability entry for one position, at which `token` was chosen and leads its only rival by `gap`.
fn leads(token: &str, gap: f64) -> Value {
    entry((token, -1.0), &[(token, -1.0), ("other", -1.0 - gap)])
}

fn of_message(message: Value, entries: Value, reason: &str) -> Value {
    json!({ "choices": [{ "message": message, "logprobs": { "content": entries }, "finish_reason": reason }] })
}

#[test]
fn every_kind_of_reply_is_read() {
    let message = |message| of_message(message, Value::Null, "stop");
    let call = json!([{ "id": "7", "function": { "name": "find", "arguments": "{}" } }]);
    let thought = json!({ "type": "thinking", "thinking": [{ "type": "text", "text": "Hm" }] });
    let output = json!([{ "type": "reasoning", "summary": [{ "text": "Hm" }] }, { "content": [{ "text": "Red" }] }]);
    for (answer, shown, has_answer) in [
        (message(json!({ "content": "Red", "reasoning_content": "Hm" })), "‹thinking: Hm› Red", true),
        (message(json!({ "content": null, "reasoning": "Hm" })), "‹thinking: Hm› ", false),
        (json!({ "message": { "content": "", "thinking": "Hm" }, "done": true }), "‹thinking: Hm› ", false),
        (message(json!({ "content": "<think>Hm</think>\nRed" })), "‹thinking: Hm› Red", true),
        (message(json!({ "content": [thought, { "type": "text", "text": "Red" }] })), "‹thinking: Hm› Red", true),
        (json!({ "output": output, "status": "completed" }), "‹thinking: Hm› Red", true),
        (message(json!({ "content": null, "tool_calls": call })), "find({})", true),
        (json!({ "content": [{ "type": "tool_use", "name": "find", "input": {} }] }), "find({})", true),
        (message(json!({ "content": null, "refusal": "No" })), "‹refusal: No›", false),
        (message(json!({ "content": "" })), "", false),
    ] {
        let (reply, _) = read(&answer);
        assert_eq!(
            (&reply.message.shown()[..], reply.message.why_no_answer().is_none()),
            (shown, has_answer),
            "{answer}"
        );
    }
}

#[test]
fn the_answer_begins_after_the_thinking_whether_or_not_its_marks_have_entries() {
    let message = json!({ "content": "Yes", "reasoning_content": "Yes or no" });
    let thinking = ["Yes", " or", " no"].map(|token| leads(token, 2.0));
    for mark in [vec![], vec![leads("</think>", 2.0), leads("\n\n", 2.0)]] {
        let entries = [&thinking[..], &mark, &[leads("Yes", 0.5)]].concat();
        let (reply, tokens) = read(&of_message(message.clone(), json!(entries), "length"));
        assert_eq!(tokens[reply.answer_start..], [("Yes".into(), Some(0.5))]);
    }
}

#[test]
fn tokens_in_a_tokenizers_own_spelling_keep_their_figures() {
    for [space, line] in [["Ġred", "Ċ"], ["▁red", "<0x0A>"]] {
        let (_, tokens) = read(&chat(" red\n", json!([leads(space, 1.0), leads(line, 2.0)])));
        assert_eq!(tokens, [(" red".into(), Some(1.0)), ("\n".into(), Some(2.0))]);
    }
    assert_eq!(read(&chat("Ġ", json!([leads("Ġ", 1.0)]))).1, [("Ġ".into(), Some(1.0))]);
}

#[test]
fn an_end_token_without_text_and_a_stop_text_keep_their_races() {
    let (reply, tokens) =
        read(&of_message(json!({ "content": "a" }), json!([leads("a", 1.0), leads("", 0.0)]), "stop"));
    assert_eq!((reply.ending, &tokens[1]), (Ending::Stop, &("‹end›".into(), Some(0.0))));
    let (reply, tokens) =
        read(&of_message(json!({ "content": "a" }), json!([leads("a", 1.0), leads(".", 0.5)]), "stop"));
    assert_eq!((reply.ending, &tokens[1..]), (Ending::StopText, &[(".".into(), Some(0.5))][..]));
}

#[test]
fn a_token_that_was_held_back_for_a_stop_text_has_its_own_text() {
    let sent = |id, text: &str, own: &str| {
        let top =
            [json!({ "id": id, "token": own, "logprob": -1.0 }), json!({ "id": 9, "token": "x", "logprob": -2.0 })];
        json!({ "id": id, "token": text, "logprob": -1.0, "top_logprobs": top })
    };
    let entries = json!([sent(1, "", "\n"), sent(2, "\na", "a"), sent(1, "", "\n")]);
    let (reply, tokens) = read(&of_message(json!({ "content": "\na" }), entries, "stop"));
    assert_eq!(
        (reply.ending, tokens),
        (Ending::StopText, ["\n", "a", "\n"].map(|text| (text.into(), Some(1.0))).into())
    );
}

#[test]
fn a_draft_models_certainty_is_no_figure() {
    let (reply, _) = read(&chat("a", json!([entry(("a", 0.0), &[])])));
    assert!(reply.tokens[0].log_probability.is_none() && reply.lacks_figures.unwrap().contains("draft model"));
}

#[test]
fn an_errors_reason_is_found_wherever_it_is() {
    let in_detail = json!({ "detail": [{ "loc": ["body", "seed"], "msg": "not allowed" }] });
    let in_list = json!([{ "error": { "message": "no quota" } }]);
    assert_eq!([in_detail, in_list].map(|error| error_message(&error).unwrap()), ["seed: not allowed", "no quota"]);
}

#[test]
fn a_stream_is_joined_choice_by_choice_and_a_damaged_line_is_named() {
    let chunk = |index, delta: Value| json!({ "choices": [{ "index": index, "delta": delta }] }).to_string();
    let call = |function| json!({ "tool_calls": [{ "function": function }] });
    let lines = [
        chunk(0, call(json!({ "name": "find", "arguments": "{" }))),
        chunk(1, json!({ "content": "-Infinity \"NaN" })),
        chunk(0, call(json!({ "arguments": "}" }))),
        json!({ "choices": [], "usage": {} }).to_string(),
    ];
    let read = |text: &str| Log::read(text, &Learned::default()).unwrap();
    let reply = read(&lines.join("\n")).unwrap().reply;
    assert_eq!([reply.message.shown(), reply.more_choices[0].message.shown()], ["find({})", "-Infinity \"NaN"]);
    assert_says(read(&lines.join("\n").replacen("\"index\":1", "\"index\"", 1)), "line 2");
}

#[test]
fn a_requests_samplers_become_settings_and_the_rest_stays() {
    let text = r#"{"messages":[{"role":"user","content":"Hi"}],"stream":true,"top_k":-1,"stop":"x","n":1,
        "options":{"temperature":0.5,"num_predict":9,"num_ctx":64},"tools":[1]}"#;
    let request = UserRequest::from_json(text).unwrap();
    assert_eq!((request.stages, request.length), (vec![(Stage::TopK, 0.0), (Stage::Temperature, 0.5)], Some(9)));
    assert_eq!(
        (json!(request.extras), json!(request.stop)),
        (json!({ "options": { "num_ctx": 64 }, "tools": [1] }), json!(["x"]))
    );
    assert_says(UserRequest::from_json(&text.replace("0.5", "\"hot\"")), "its “temperature” is \"hot\"");
}
