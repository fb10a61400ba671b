//! What the commands make of thinking, chunks, tool calls, refusals, several choices and missing figures.

use serde_json::{Value, json};

use crate::json::assert_holds;
use crate::mock_server::Kind::*;
use crate::mock_server::{Mock, chat, entry, ok};
use crate::sandbox::{Sandbox, assert_near};

/// A hosted API that gives these messages in turn, without figures.
fn in_turn(messages: Vec<Value>) -> Mock {
    Mock::with(OpenAi, move |seen| ok(json!({ "choices": [{ "message": messages[seen.number % messages.len()] }] })))
}

#[test]
fn replies_of_every_kind_are_compared() {
    let chunks = |text| json!({ "content": [{ "type": "text", "text": text }] });
    let call = |id, name| json!({ "tool_calls": [{ "id": id, "function": { "name": name, "arguments": "{}" } }] });
    for (messages, distinct) in [
        (vec![chunks("Red"), chunks("Blue")], 2),
        (vec![call(1, "find"), call(2, "find")], 1),
        (vec![call(1, "find"), call(1, "buy")], 2),
    ] {
        assert_eq!(Sandbox::new().json(&in_turn(messages).call("repeat A --chat --runs 4"))["distinct"], distinct);
    }
    let choices = Mock::with(OpenAi, |_| {
        ok(json!({ "choices": [{ "message": { "content": "a" } }, { "message": { "content": "b" } }] }))
    });
    assert_eq!(Sandbox::new().json(&choices.call("repeat A --chat --runs 1"))["distinct"], 2);
    assert!(Sandbox::new().ok(&choices.call("generate A --chat")).contains("Choice 2: b"));
}

#[test]
fn a_reply_without_an_answer_is_no_agreement() {
    let sandbox = Sandbox::new();
    for (message, why) in [
        (json!({ "content": "", "reasoning": "Let me" }), "raise -n"),
        (json!({ "refusal": "No." }), "refused"),
        (json!({ "content": null }), "empty"),
    ] {
        let call = in_turn(vec![message]).call("repeat A --chat --runs 3");
        assert_holds(&sandbox.failing_json(&call), &json!({ "distinct": 0, "unanswered": 3, "complete": false }), "");
        sandbox.says(1, &call, why);
    }
}

#[test]
fn a_label_is_read_after_the_thinking_whose_races_count_too() {
    let sandbox = Sandbox::new();
    sandbox.write("p.txt", "A\n");
    let thinking = |gap: f64, answer: &'static str| {
        Mock::with(Ollama, move |_| {
            let leads = |token, gap: f64| entry((token, -1.0), &[(token, -1.0), ("x", -1.0 - gap)]);
            let entries: Vec<Value> =
                [leads("No", gap)].into_iter().chain((!answer.is_empty()).then(|| leads(answer, 5.0))).collect();
            ok(json!({ "message": { "thinking": "No", "content": answer }, "logprobs": entries, "done": true }))
        })
    };
    let call = "audit p.txt --chat --labels Yes,No";
    for (gap, verdict) in [(5.0, "holds"), (0.02, "at_risk")] {
        let expected = json!({ "reply": "Yes", "thinking": "No", "answer": "Yes", "margin": { "verdict": verdict } });
        assert_holds(&sandbox.json(&thinking(gap, "Yes").call(call))["prompts"][0], &expected, "");
    }
    sandbox.says(1, &thinking(5.0, "").call(call), "raise -n");
}

#[test]
fn a_tiny_gap_an_exact_tie_with_the_end_and_a_forced_token_never_hold() {
    let verdict = |text: &'static str, last: Value| {
        let mock = Mock::with(Vllm, move |_| {
            let mut answer = chat(text, json!([entry(("a", -1.0), &[("a", -1.0), ("b", -9.0)]), last]));
            answer["choices"][0]["finish_reason"] = if text == "a" { "stop" } else { "length" }.into();
            ok(answer)
        });
        Sandbox::new().json(&mock.call("ties A --chat --tie-gap 0"))["margin"]["verdict"].clone()
    };
    assert_eq!(verdict("ab", entry(("b", -1.0), &[("b", -1.0), ("c", -1.000_001)])), "flips");
    assert_eq!(verdict("a", entry(("", -1.0), &[("", -1.0), ("c", -1.0)])), "flips");
    assert_eq!(verdict("ab", entry(("b", -9.0), &[("c", -1.0), ("d", -2.0)])), "at_risk");
    assert_eq!(verdict("ab", entry(("b", -2.0), &[("c", -1.0), ("b", -2.0), ("d", -4.0)])), "holds");
}

#[test]
fn each_label_is_followed_to_its_end_where_the_server_can_go_on() {
    let sandbox = Sandbox::new();
    sandbox.write("p.txt", "A\n");
    let mock = Mock::with(Ollama, |seen| {
        let top = match seen.body["prompt"].as_str()? {
            "A B" => [("illing", 0.5f64), ("ad", 0.4)],
            "A Sh" => [("ip", 0.5), ("ip", 0.0)],
            "A Ship" => [("ping", 0.8), ("s", 0.1)],
            _ => [(" B", 0.6), (" Sh", 0.3)],
        };
        let top = top.map(|(token, chance)| (token, chance.ln()));
        ok(json!({ "response": top[0].0, "logprobs": [entry(top[0], &top)], "done": true }))
    });
    let audit = sandbox.json(&mock.call("audit p.txt -n 1 --labels Billing,Shipping"));
    let chances = &audit["prompts"][0]["labels"]["probabilities"];
    assert_near(&chances["Billing"], 0.3, 1e-12);
    assert_near(&chances["Shipping"], 0.12, 1e-12);
}

#[test]
fn figures_that_follow_the_temperature_serve_where_zero_counts_as_one_and_otherwise_say_why_not() {
    let following = |at_zero: f64| {
        Mock::with(Vllm, move |seen| {
            let temperature = seen.body["temperature"].as_f64().filter(|&value| value > 0.0).unwrap_or(at_zero);
            ok(chat("a", json!([entry(("a", -0.5), &[("a", -0.5), ("b", -0.5 - 1.0 / temperature)])])))
        })
    };
    assert_eq!(Sandbox::new().json(&following(1.0).call("ties A --chat"))["margin"]["gap"], 1.0);
    Sandbox::new().says(1, &following(0.01).call("ties A --chat"), "error: this server's log-probabilities come after");
}

#[test]
fn a_draft_models_tokens_are_not_called_equal() {
    let mock = Mock::with(LlamaCpp, |_| {
        let entries = [entry(("a", -1.0), &[("a", -1.0), ("b", -9.0)]), entry(("c", 0.0), &[])];
        ok(json!({ "content": "ac", "completion_probabilities": entries }))
    });
    let sandbox = Sandbox::new();
    assert!(sandbox.ok(&mock.call("repeat A --runs 2")).contains("The drift is unknown: the server gave certainty"));
    assert!(sandbox.json(&mock.call("generate A"))["steps"][1]["raw_probability"].is_null());
    assert_eq!(sandbox.json(&mock.call("ties A"))["margin"]["verdict"], "at_risk");
}
