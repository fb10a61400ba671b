//! Servers that are down, slow, busy or hostile, and where the key goes.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::mock_server::Kind::*;
use crate::mock_server::{Mock, entry, http};
use crate::sandbox::{Sandbox, closed_port};

const KEY: &str = "sk-not-a-real-key-123";

#[test]
fn a_server_that_is_down_slow_cut_off_or_endless_gets_a_clear_error() {
    let sandbox = Sandbox::new();
    let (closed, _held) = closed_port();
    sandbox.says(1, &format!("next A --server {closed}"), &format!("can't reach http://{closed}"));
    let says = |words, answer: fn() -> String| {
        let flags = if words == "no whole answer in 1 s" { "next A --timeout 1" } else { "next A" };
        sandbox.says(1, &Mock::with(LlamaCpp, move |_| Some(answer())).call(flags), words);
    };
    says("no whole answer in 1 s", || {
        std::thread::sleep(Duration::from_secs(30));
        String::new()
    });
    says("was cut off", || "HTTP/1.1 200 OK\r\ncontent-length: 500\r\n\r\n{\"content\":".into());
    says("isn't JSON, or was cut off", || "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{\"content\":".into());
    says("isn't JSON", || http(200, "", "<html>Sign in</html>"));
    says("holds no reply", || http(200, "", "[1]"));
    says("sent over 64 MB", || http(200, "", " ".repeat(64_000_001)));
}

#[test]
fn a_busy_server_is_asked_again_as_it_wishes_within_a_bound() {
    let sandbox = Sandbox::new();
    let busy = |status, headers: &'static str, body: &'static str, times| {
        Mock::with(LlamaCpp, move |seen| (seen.number < times).then(|| http(status, headers, body)))
    };
    let start = Instant::now();
    sandbox.ok(&busy(429, "retry-after: 2\r\n", "", 1).call("next A"));
    assert!(start.elapsed() >= Duration::from_secs(2));
    sandbox.ok(&busy(503, "", "", 1).call("next A"));
    for (mock, words, requests) in [
        (busy(503, "retry-after-ms: 1\r\n", "", 99), "in 5 tries", 5),
        (busy(502, "retry-after-ms: 1\r\n", "", 99), "in 5 tries", 5),
        (busy(429, "retry-after: 3600\r\n", "", 99), "asks for a wait of 3600 s", 1),
        (busy(429, "", r#"{"error":{"message":"no credit","code":"insufficient_quota"}}"#, 99), "no credit", 1),
        (busy(500, "", "", 99), "answered 500", 1),
    ] {
        sandbox.says(1, &mock.call("next A"), words);
        assert_eq!(mock.seen().iter().filter(|seen| seen.body.is_object()).count(), requests, "{words}");
    }
}

#[test]
fn as_many_requests_are_out_as_parallel_allows() {
    let most = Arc::new(AtomicUsize::new(0));
    let seen_most = most.clone();
    let out = AtomicUsize::new(0);
    let three = Barrier::new(3);
    let mock = Mock::with(LlamaCpp, move |_| {
        seen_most.fetch_max(out.fetch_add(1, SeqCst) + 1, SeqCst);
        three.wait();
        out.fetch_sub(1, SeqCst);
        None
    });
    let report = Sandbox::new().json(&mock.call("repeat A --runs 9 --parallel 3 --timeout 30 --traffic off"));
    assert!(report["failed"] == 0 && report["settings"]["parallel"] == 3 && most.load(SeqCst) == 3);
}

#[test]
fn the_key_goes_to_the_named_server_and_nowhere_else() {
    let mut sandbox = Sandbox::new();
    sandbox.set("NEARTIE_API_KEY", format!("{KEY}\n")).set("OPENAI_API_KEY", "other").set("HF_TOKEN", "other");
    let mock = Mock::of(OpenAi);
    let output = sandbox.ok(&mock.call("repeat A --chat --runs 1 --json --save saved.json"));
    assert!(mock.seen().iter().all(|seen| seen.head.contains(&format!("authorization: bearer {KEY}\r\n"))));
    assert!(!output.contains(KEY) && !sandbox.read("saved.json").contains(KEY));

    let other_host = Mock::of(OpenAi);
    let location = format!("location: {}/v1/models\r\n", other_host.address);
    sandbox.says(1, &Mock::answering(move |_| http(307, &location, "")).call("next A"), "no redirect is followed");
    sandbox.set("ALL_PROXY", &other_host.address).unset("NO_PROXY").unset("no_proxy").ok(&mock.call("next A --chat"));
    assert!(other_host.seen().is_empty());

    let echo = Mock::answering(|_| http(401, "", json!({ "error": { "message": format!("wrong key {KEY}") } })));
    let parrot = Mock::with(Ollama, |_| {
        Some(http(200, "", json!({ "response": KEY, "system_fingerprint": KEY }).to_string().replace('-', "\\u002d")))
    });
    let in_address = format!("next A --server http://me:{KEY}@127.0.0.1:1");
    for (code, line) in [(1, echo.call("next A")), (0, parrot.call("repeat A --runs 1")), (2, in_address)] {
        assert!(!sandbox.exits(code, &line).concat().contains(KEY), "{line}");
    }
    sandbox.says(1, &echo.call("next A"), "NEARTIE_API_KEY");
    sandbox.unset("NEARTIE_API_KEY").ok(&mock.call("next A --chat"));
    assert!(!mock.seen().pop().unwrap().head.contains("authorization"));
}

/// The sandbox fails any output that holds a control.
#[test]
fn a_servers_text_stays_text() {
    const HOSTILE: &str = "\u{1b}]0;x\u{7}\u{9b}2J";
    let sandbox = Sandbox::new();
    let mock = Mock::answering(|seen| match &seen.path[..] {
        "/v1/models" => http(200, "", json!({ "data": [{ "id": HOSTILE, "owned_by": "llamacpp" }] })),
        _ if seen.body["prompt"] == "fail" => http(500, "", json!({ "error": HOSTILE })),
        _ => {
            let entries = [entry((HOSTILE, -1.0), &[(HOSTILE, -1.0), ("=1+1", -2.0)])];
            http(
                200,
                "",
                json!({ "content": HOSTILE, "completion_probabilities": entries, "system_fingerprint": HOSTILE }),
            )
        }
    });
    for command in ["next", "generate", "ties", "compare", "repeat --runs 1"] {
        for format in ["", "--json", "--csv"] {
            assert!(!sandbox.ok(&mock.call(&format!("{command} A {format}"))).is_empty());
        }
    }
    sandbox.says(1, &mock.call("next fail"), "answered 500");
}

#[test]
fn a_cloud_model_behind_ollama_may_charge_and_gets_no_traffic() {
    for (name, may_charge) in [("big:120b-cloud", true), ("big:cloud", true), ("cloud:7b", false)] {
        let mock = Mock::answering(move |seen| {
            let answer = match &seen.path[..] {
                "/v1/models" => serde_json::json!({ "data": [{ "id": name, "owned_by": "library" }] }),
                "/api/version" => serde_json::json!({ "version": "0.24.0" }),
                _ => serde_json::json!({ "response": "a", "done": true, "done_reason": "length" }),
            };
            crate::mock_server::http(200, "", answer)
        });
        let [_, notes] = Sandbox::new().exits(0, &mock.call(&format!("repeat A --runs 2 --model ollama:{name}")));
        assert_eq!(notes.contains("may charge"), may_charge, "{name}");
        assert_eq!(mock.bodies().len(), if may_charge { 2 } else { 4 }, "{name}");
    }
}
