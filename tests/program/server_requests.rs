//! The user's own request, sent whole or applied locally, and what a server is told and not told.

use serde_json::{Value, json};

use crate::json::assert_holds;
use crate::mock_server::Kind::*;
use crate::mock_server::{Mock, Seen, chat, entry, http, ok};
use crate::sandbox::Sandbox;

const REQUEST: &str = include_str!("../inputs/request.json");
const TEMPLATE: &str = "{% for m in messages %}{{ m.content }}{% endfor %}{% for t in tools or [] %}{{ t.name }}{% endfor %}{{ 'no' if enable_thinking is false else '<think>' }}";

fn with_request(more: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut request: Value = serde_json::from_str(REQUEST).unwrap();
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    sandbox.write("request.json", request.to_string());
    sandbox
}

#[test]
fn a_request_is_sent_whole_also_from_a_saved_report() {
    let tools = json!([{ "type": "function", "function": { "name": "find" } }]);
    let sandbox = with_request(json!({ "tools": tools, "chat_template_kwargs": { "enable_thinking": false } }));
    let mut request: Value = serde_json::from_str(&sandbox.read("request.json")).unwrap();
    request.as_object_mut().unwrap().retain(|name, _| !["model", "logprobs", "top_logprobs"].contains(&name.as_str()));
    request["temperature"] = 0.0.into();
    for kind in [LlamaCpp, Vllm, LmStudio] {
        let mock = Mock::of(kind);
        sandbox.write("report.json", sandbox.ok(&mock.call("repeat --messages request.json --runs 1 --json")));
        assert_holds(&mock.last_body(), &request, "");
        sandbox.ok(&mock.call("repeat --against report.json"));
        assert_holds(&mock.last_body(), &request, "");
    }
    let ollama = Mock::of(Ollama);
    sandbox.ok(&ollama.call("generate --messages request.json -n 3"));
    let schema = &request["response_format"]["json_schema"]["schema"];
    let options = json!({ "stop": ["\n\n"], "temperature": 0.0, "num_predict": 3 });
    let expected = json!({ "format": schema, "tools": tools, "think": false, "truncate": false, "options": options });
    assert_holds(&ollama.last_body(), &expected, "");
    with_request(json!({ "grammar": "a" })).says(1, &ollama.call("next --messages request.json"), "“grammar”");

    sandbox.write("old.json", include_str!("../fixtures/repeat-v3.json"));
    let mock = Mock::of(LlamaCpp);
    sandbox.says(1, &mock.call("repeat --against old.json --model toy"), "The outputs changed");
    assert_eq!(mock.last_body()["response_format"], request["response_format"]);
}

#[test]
fn a_batch_files_rows_are_sent_whole() {
    let sandbox = Sandbox::new();
    let row =
        |more: &str| format!(r#"{{"custom_id":"a","body":{{"messages":[{{"role":"user","content":"Hi"}}],{more}}}}}"#);
    sandbox.write("p.jsonl", row(r#""stop":"!","guided_choice":["a"]"#) + "\n" + &row(r#""presence_penalty":1"#));
    let mock = Mock::of(Vllm);
    sandbox.ok(&mock.call("audit p.jsonl --traffic off"));
    assert!(mock.bodies().iter().any(|body| body["stop"] == json!(["!"]) && body["guided_choice"] == json!(["a"])));
    let penalised: Vec<Value> = mock.bodies().into_iter().filter(|body| body["presence_penalty"] == 1.0).collect();
    assert!(!penalised.is_empty() && penalised.iter().all(|body| body["stop"].is_null()));
}

#[test]
fn a_rows_data_is_never_sent_and_no_field_is_dropped_in_silence() {
    let sandbox = Sandbox::new();
    let mock = Mock::of(Vllm);
    let messages = json!([{ "role": "user", "content": "Hi" }]);
    let batch =
        json!({ "custom_id": "a", "body": { "messages": messages, "min_tokens": 2 }, "label": "x", "email": "y" });
    let plain = json!({ "messages": messages, "extra_body": { "min_tokens": 2 }, "label": "x", "email": "y" });
    for row in [batch, plain] {
        sandbox.write("p.jsonl", row.to_string());
        let [_, notes] = sandbox.exits(0, &mock.call("audit p.jsonl --traffic off --expect label -n 64"));
        let sent = mock.last_body();
        assert!(sent["min_tokens"] == 2 && sent["label"].is_null() && sent["email"].is_null(), "{sent}");
        assert_eq!(notes.contains("not sent: “email”;"), row["body"].is_null(), "{notes}");
    }
}

#[test]
fn on_a_local_model_each_field_is_applied_or_refused_by_name() {
    let local = |more: Value, template: &str| {
        let sandbox = with_request(more);
        sandbox.write("tiny/chat_template.jinja", template);
        sandbox
    };
    let call = "generate --messages request.json --model tiny";
    let short = |mut more: Value| {
        more["messages"] = json!([{ "role": "user", "content": "Hi" }]);
        more["response_format"] = Value::Null;
        more
    };
    local(short(json!({ "grammar": "a" })), TEMPLATE).says(1, call, "can't apply the request's “grammar”");
    local(short(json!({ "n": 2 })), TEMPLATE).says(1, call, "“n”");
    let with_tools = short(json!({ "tools": [{ "name": "find" }] }));
    local(with_tools.clone(), "{{ messages[0].content }}").says(1, call, "no use of the request's “tools”");
    local(short(json!({})), "{{ messages[0].content }}").says(
        1,
        &format!("{call} --think on"),
        "no switch for thinking",
    );

    let sandbox = local(with_tools, TEMPLATE);
    let run = sandbox.json(&format!("{call} --think off"));
    assert_eq!(run["prompt_ids"], sandbox.json("next Hifindno --model tiny")["prompt_ids"]);
    assert_holds(&run, &json!({ "thinking": null, "settings": { "n": 20, "temperature": 0.0, "stop": ["\n\n"] } }), "");
    let thinking = sandbox.json(call);
    assert!(thinking["text"] == "" && thinking["thinking"].is_string(), "{thinking}");
    sandbox.says(1, "repeat --messages request.json --model tiny --runs 2", "raise -n");
}

#[test]
fn a_stop_text_ends_a_local_run_and_is_no_part_of_its_text() {
    let run = Sandbox::new().json("generate 'Monday, Tuesday,' -t 0 --stop 'day, Fri' --stop Sunday");
    assert_holds(&run, &json!({ "text": " Wednesday, Thurs", "stop": "stop_text" }), "");
}

#[test]
fn think_goes_in_each_servers_own_words() {
    for (kind, field, value) in [
        (LlamaCpp, "/chat_template_kwargs/enable_thinking", json!(false)),
        (Ollama, "/think", json!(false)),
        (OpenAi, "/reasoning_effort", json!("none")),
    ] {
        let mock = Mock::of(kind);
        Sandbox::new().ok(&mock.call("generate A --think off"));
        assert_eq!(mock.last_body().pointer(field), Some(&value));
    }
}

#[test]
fn only_the_users_own_server_gets_other_traffic_and_any_other_is_told_of() {
    let sandbox = Sandbox::new();
    let own = Mock::of(LlamaCpp);
    let [text, notes] = sandbox.exits(0, &own.call("repeat 'A b c d' --runs 4 --parallel 1"));
    assert!(text.contains("cache cold, partly warm and warm") && notes.is_empty(), "{text}{notes}");
    let bodies = own.bodies();
    let sent = |index: usize| bodies[index]["prompt"].as_str().unwrap();
    assert!(!sent(0).starts_with('A') && sent(2).starts_with('A') && sent(2) != sent(3) && sent(4) == sent(5));
    assert_eq!([1, 3, 5].map(|index| bodies[index]["cache_prompt"] == false), [true, false, false]);

    let hosted = Mock::of(OpenAi);
    sandbox.says(0, &hosted.call("repeat A --chat --runs 4"), "may charge; sending 4 repeats");
    assert_eq!(hosted.bodies().iter().filter(|body| body["max_completion_tokens"] != 1).count(), 4);
}

#[test]
fn a_refusal_that_names_its_way_out_is_followed() {
    let refusal = |status, words: &str| Some(http(status, "", json!({ "error": { "message": words } })));
    let picky = Mock::answering(move |Seen { body, .. }| {
        let answer = match body {
            Value::Null => refusal(403, "this key can't list models"),
            _ if body.get("top_p").is_some() => refusal(400, "Unsupported parameter"),
            _ if body.get("logprobs").is_some() => {
                refusal(403, "You are not allowed to request logprobs from this model")
            }
            _ if body.get("max_tokens").is_some() => refusal(400, "Use 'max_completion_tokens' instead."),
            _ if body["max_completion_tokens"] == 1 => refusal(400, "max_tokens or model output limit was reached"),
            _ if body.get("seed").is_some() => {
                Some(http(422, "", json!({ "detail": [{ "loc": ["seed"], "msg": "Extra inputs" }] })))
            }
            _ => ok(chat("Red", Value::Null)),
        };
        answer.unwrap()
    });
    let sandbox = Sandbox::new();
    let report = sandbox.json(&picky.call("repeat A --chat --runs 2 --model m"));
    assert!(report["outputs"][0]["count"] == 2 && report["settings"].get("seed").is_none(), "{report}");
    sandbox.says(1, &picky.call("repeat A --chat"), "name one with --model");
}

#[test]
fn azure_gets_its_version_and_its_own_header() {
    let mock = Mock::answering(|_| http(200, "", chat("a", json!([entry(("a", -1.0), &[("a", -1.0), ("b", -2.0)])]))));
    let path = "/openai/deployments/mine/chat/completions?api-version=2024-10-21";
    let next = Sandbox::new().set("NEARTIE_API_KEY", "k").json(&(mock.call("next A --chat") + path));
    let last = mock.seen().pop().unwrap();
    assert!(next["model"] == "mine" && last.path == path && last.head.contains("api-key: k\r\n"), "{last:?}");
}

#[test]
fn a_setting_is_sent_or_reported_as_the_servers_own() {
    let mock = Mock::of(LmStudio);
    let run = Sandbox::new().json(&mock.call("generate A --chat -k 5"));
    assert!(mock.last_body()["top_k"] == 5 && run["settings"]["top_k"] == 5, "{run}");
    assert!(run["settings"].get("min_p").is_none() && run["server"]["own_settings"].to_string().contains("min_p"));
}

#[test]
fn a_ban_goes_to_the_token_with_those_bytes() {
    let mock = Mock::with(LlamaCpp, |seen| match seen.body["content"].as_str()? {
        "ing" => ok(json!({ "tokens": [{ "id": 1, "piece": " ing" }] })),
        _ => ok(
            json!({ "tokens": [{ "id": 2, "piece": " " }, { "id": 3, "piece": "\n" }, { "id": 4, "piece": "ing" }] }),
        ),
    });
    Sandbox::new().ok(&mock.call("generate A --ban ing"));
    assert_eq!(mock.last_body()["logit_bias"], json!([[4, false]]));
}
