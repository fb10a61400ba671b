//! The commands on mocks of each kind of server: the shapes of their answers, and their traps.

use serde_json::{Value, json};

use crate::json::assert_holds;
use crate::mock_server::Kind::*;
use crate::mock_server::{Mock, chat, entry, http, ok};
use crate::sandbox::{Sandbox, assert_near, first_path, list};

fn column<'a>(rows: &'a Value, name: &str) -> Vec<&'a Value> {
    list(rows).iter().map(|row| &row[name]).collect()
}

/// With no hub to download from.
fn offline() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("HF_HUB_OFFLINE", "1").set("HF_HUB_CACHE", "empty");
    sandbox
}

#[test]
fn every_command_gives_the_same_on_every_shape() {
    let sandbox = offline();
    sandbox.write("p.txt", "One\nTwo\n");
    let plain = [LlamaCpp, Ollama, Vllm].map(|kind| (kind, ""));
    let chats = [LlamaCpp, Ollama, Vllm, LmStudio, OpenAi].map(|kind| (kind, "--chat"));
    for (kind, flag) in plain.into_iter().chain(chats) {
        let mock = Mock::of(kind);
        let run = |line: &str| sandbox.json(&mock.call(&format!("{line} {flag}")));
        let next = run("next A");
        assert_eq!(column(&next["candidates"], "text"), [" red", " blue"], "{kind:?}");
        assert_near(&next["candidates"][0]["probability"], 0.5, 1e-12);
        assert_near(&next["candidates"][1]["logit"], 0.3f64.ln(), 1e-12);
        assert_near(&next["unseen"]["raw_probability"], 0.2, 1e-12);
        assert_holds(
            &next,
            &json!({ "model": "toy", "kept": null, "entropy_bits": null, "server": { "requests": mock.seen().len() } }),
            "",
        );
        assert_holds(&run("generate A -t 0"), &json!({ "text": " red fox runs far", "stop": "end_of_text" }), "");
        assert_holds(&run("ties A -n 2")["margin"], &json!({ "verdict": "holds", "wobble": 0.01 }), "");
        assert_near(&run("compare A -n 2 --runs 2 --seed 0")["greedy_probability"], 0.25, 1e-12);
        let audit = run("audit p.txt -n 2 --labels blue,green");
        assert_near(&audit["prompts"][1]["labels"]["probabilities"]["blue"], 0.3, 1e-12);
        assert!(audit["summary"]["holds"] == 2 && audit["prompts"][0]["labels"]["probabilities"]["green"].is_null());
    }
}

#[test]
fn a_figure_that_needs_the_unseen_tokens_is_null_or_labelled() {
    let sandbox = offline();
    let mock = Mock::of(LlamaCpp);
    let best =
        |flags: &str| sandbox.json(&mock.call(&format!("next A {flags}")))["candidates"][0]["probability"].clone();
    for needs_them in ["-t 0.5", "-k 40", "-p 0.9", "-p 0.7 -t 0.5 -k 5", "--min-p 0.1"] {
        assert!(best(needs_them).is_null(), "{needs_them}");
        assert!(sandbox.ok(&mock.call(&format!("next A {needs_them}"))).contains("among the top 2"));
    }
    for cuts_them in ["-t 0", "-k 1 -t 2", "-p 0.45", "--min-p 0.7"] {
        assert_eq!(best(cuts_them), 1.0, "{cuts_them}");
    }
    let text = sandbox.ok(&mock.call("next A"));
    assert!(text.lines().any(|line| line.split_whitespace().eq(["(unseen)", "20.0%", "20.0%"])), "{text}");
    assert!(sandbox.json(&mock.call("compare A -t 0.7 -n 2"))["greedy_probability"].is_null());
}

#[test]
fn a_further_stage_is_sent_or_refused_by_name() {
    let sandbox = offline();
    let llama = Mock::of(LlamaCpp);
    let flags =
        "--repetition-penalty 1.1 --presence-penalty 0.5 --penalty-window 9 --dry 0.8 --xtc 0.5 --order llama.cpp";
    let generated = sandbox.json(&llama.call(&format!("generate A -n 2 {flags}")));
    assert!(generated["steps"][0]["gap"].is_null() && generated["steps"][0]["raw_probability"].is_number());
    let samplers = ["penalties", "dry", "top_k", "top_p", "min_p", "xtc", "temperature"];
    let expected = json!({ "repeat_penalty": 1.1, "repeat_last_n": 9, "dry_multiplier": 0.8, "xtc_probability": 0.5, "samplers": samplers });
    assert_holds(&llama.last_body(), &expected, "");
    sandbox.says(2, &llama.call("next A --repetition-penalty 1.1"), "only whole runs have it");
    sandbox.says(1, &llama.call("ties A --presence-penalty 1"), "before penalties and bias");
    let biased = sandbox.json(&llama.call("next A --bias ' blue=2'"));
    assert!(biased["candidates"][0]["text"] == " blue" && biased["candidates"][0]["probability"].is_null());

    let hosted = Mock::of(OpenAi);
    sandbox.ok(&hosted.call("generate A --chat --frequency-penalty 0.5"));
    assert!(hosted.last_body()["frequency_penalty"] == 0.5 && hosted.last_body().get("presence_penalty").is_none());
    sandbox.says(1, &hosted.call("generate A --chat --repetition-penalty 1.1"), "takes no repetition-penalty");
    sandbox.says(1, &Mock::of(Ollama).call("generate A --dry 1"), "takes no dry");
}

#[test]
fn every_sampler_value_is_sent_in_the_servers_own_words() {
    let sandbox = offline();
    let sent = |kind, flags: &str| {
        let mock = Mock::of(kind);
        sandbox.ok(&mock.call(&format!("generate A -n 3 -t 0.7 --seed 4294967295 {flags}")));
        mock.last_body()
    };
    let all = json!({ "temperature": 0.7, "top_k": 0, "top_p": 1.0, "min_p": 0.0, "presence_penalty": 0.0, "seed": 2147483647 });
    let llama = sent(LlamaCpp, "--order llama.cpp");
    assert_holds(&llama, &all, "");
    assert_eq!(llama["samplers"], json!(["top_k", "top_p", "min_p", "temperature"]));
    let ollama = sent(Ollama, "");
    assert_holds(&ollama["options"], &all, "");
    assert!(ollama["raw"] == true && ollama["options"]["repeat_penalty"] == 1.0);
    let vllm = sent(Vllm, "--reply-start Well");
    assert_holds(&vllm, &all, "");
    assert!(vllm["continue_final_message"] == true && vllm["add_generation_prompt"] == false);
    let hosted = sent(OpenAi, "--chat");
    assert!(
        hosted["max_completion_tokens"] == 3
            && ["top_k", "top_p", "n", "max_tokens"].iter().all(|field| hosted.get(field).is_none())
    );
}

#[test]
fn what_a_server_cannot_do_is_said() {
    let sandbox = offline();
    let hosted = Mock::of(OpenAi);
    sandbox.says(1, &hosted.call("next A"), "continues no plain text; try --chat");
    sandbox.says(1, &hosted.call("next A --reply-start B"), "can't continue a reply");
    sandbox.says(1, &hosted.call("generate A --chat -k 5"), "takes no top-k");
    sandbox.says(1, &hosted.call("next --ids 1,2"), "as text, not as ids");
    sandbox.says(2, &hosted.call("repeat A --busy"), "has its own arithmetic");
    sandbox.says(2, &hosted.call("ties A --chat --influence"), "shows only its best");
    sandbox.says(2, &hosted.call("lesson"), "drop --server");
    let ties = sandbox.json(&hosted.call("ties A --chat --tie-gap 1 -n 1"));
    assert_eq!(ties["ties"][0]["second"]["continuation"], " blue");
    let ties = sandbox.json(&Mock::of(LlamaCpp).call("ties A --chat --tie-gap 1 -n 1"));
    assert_eq!(ties["ties"][0]["second"]["continuation"], " blue fox runs far");
}

#[test]
fn several_models_are_listed_and_an_address_may_end_anywhere() {
    let sandbox = offline();
    let two = Mock::answering(|seen| match &seen.path[..] {
        "/v1/models" => http(200, "", json!({ "data": [{ "id": "a:latest" }, { "id": "b\u{1b}[2J" }] })),
        "/api/version" => http(200, "", json!({ "version": "1" })),
        _ => http(200, "", json!({ "response": "x", "logprobs": [entry(("x", -1.0), &[("x", -1.0)])] })),
    });
    sandbox.says(1, &two.call("next A"), "name one with --model: a:latest, b");
    sandbox.says(1, &two.call("next A --model c"), "has no model c; it has a:latest");
    assert_eq!(sandbox.json(&(two.call("next A --model a") + "/v1/chat/completions"))["server"]["kind"], "ollama");
}

/// The steps of a run on a server that always gives this answer.
fn steps(kind: crate::mock_server::Kind, flags: &str, answer: Value) -> Value {
    let mock = Mock::with(kind, move |seen| {
        ok(answer.clone()).filter(|_| seen.body["seed"] == 5 || seen.body["options"]["seed"] == 5)
    });
    offline().json(&mock.call(&format!("generate A --seed 5 {flags}")))
}

#[test]
fn a_character_in_several_tokens_keeps_its_text_and_gets_no_wrong_figures() {
    let after = entry(("!", -1.0), &[("!", -1.0), ("?", -2.0)]);
    let whole = json!({ "id": 245, "token": "🤗", "bytes": [240, 159, 164, 151], "logprob": -0.1,
        "top_logprobs": [{ "id": 245, "token": "�", "bytes": [151], "logprob": -0.1 }] });
    let parts = [entry(("", -0.5), &[("", -0.5)]), entry(("🤗", -0.1), &[("🤗", -0.1)]), after.clone()];
    for run in [
        steps(LlamaCpp, "", json!({ "content": "🤗!", "completion_probabilities": [whole, after] })),
        steps(
            Ollama,
            "",
            json!({ "response": "🤗!", "logprobs": [entry(("�", -0.2), &[("�", -0.2), ("�", -3.0)]), after] }),
        ),
        steps(Ollama, "", json!({ "response": "🤗!", "logprobs": [after] })),
        steps(Vllm, "--chat", chat("🤗!", json!(parts))),
    ] {
        assert_eq!(column(&run["steps"], "text"), ["🤗", "!"]);
        assert_eq!(column(&run["steps"], "gap"), [&Value::Null, &json!(1.0)]);
    }
    let no_entry = Mock::with(LlamaCpp, |_| ok(json!({ "content": "", "tokens": [8582], "stop_type": "limit" })));
    offline().says(1, &no_entry.call("next A"), "a part of a character");
}

#[test]
fn a_token_outside_the_top_has_no_rank_and_no_value_is_none() {
    let top = [("a", -1.0), ("b", -2.0)];
    let listed_first = entry(("z", -7.0), &[("z", -7.0), top[0], top[1]]);
    let mut no_value = entry(("y", -9999.0), &[top[0], top[1], ("c", -3.4e38)]);
    no_value["bytes"] = Value::Null;
    let run = steps(Vllm, "--chat", chat("zy", json!([listed_first, no_value])));
    assert_holds(&run["steps"][0], &json!({ "text": "z", "rank": null, "logit": -7.0, "gap": 1.0, "draw": null }), "");
    assert_holds(&run["steps"][1], &json!({ "text": "y", "rank": null, "logit": null, "gap": 1.0 }), "");
}

#[test]
fn a_reply_may_end_without_an_entry_with_an_empty_token_or_be_cut() {
    let special = json!({ "id": 2, "token": "", "bytes": [], "logprob": -1.0, "top_logprobs": [{ "id": 2, "token": "", "bytes": [], "logprob": -1.0 }] });
    let llama =
        steps(LlamaCpp, "", json!({ "content": "", "completion_probabilities": [special], "stop_type": "eos" }));
    assert_holds(&llama, &json!({ "ids": [2], "text": "", "stop": "end_of_text" }), "");
    let ollama = steps(Ollama, "", json!({ "response": "", "done": true, "done_reason": "stop" }));
    assert_holds(&ollama["steps"][0], &json!({ "label": "‹end›", "probability": null }), "");
    let repetition = steps(Ollama, "", json!({ "response": " ha ha", "done": false }));
    assert_holds(&repetition, &json!({ "text": " ha ha", "stop": "server" }), "");
}

#[test]
fn values_from_after_the_temperature_and_logits_are_not_taken_for_the_models_own() {
    let sandbox = offline();
    let processed = Mock::with(Vllm, |seen| {
        let gap = 1.0 / seen.body["temperature"].as_f64()?.max(0.01);
        ok(chat("a", json!([entry(("a", -0.5), &[("a", -0.5), ("b", -0.5 - gap)])])))
    });
    assert_eq!(sandbox.json(&processed.call("next A --chat"))["gap"], 1.0);
    assert!(sandbox.json(&processed.call("generate A --chat -t 0.5"))["steps"][0]["gap"].is_null());
    sandbox.says(0, &processed.call("next A --chat"), "come after its sampling");
    let logits = Mock::with(Vllm, |_| ok(chat("a", json!([entry(("a", 17.0), &[("a", 17.0), ("b", 16.0)])]))));
    sandbox.says(1, &logits.call("next A --chat"), "no log-probabilities");
}

#[test]
fn a_server_that_allows_fewer_alternatives_or_none_is_asked_for_what_it_gives() {
    let sandbox = offline();
    let refusing = |most: u64| {
        Mock::with(OpenAi, move |seen| (seen.body["top_logprobs"].as_u64() > Some(most)).then(|| http(400, "", "{}")))
    };
    let five = refusing(5);
    assert!(sandbox.json(&five.call("next A --chat"))["gap"].is_number() && five.last_body()["top_logprobs"] == 5);
    let none = refusing(0);
    assert!(
        sandbox.json(&none.call("repeat A --chat --runs 2"))["distinct"] == 1
            && none.last_body().get("logprobs").is_none()
    );
}

/// Its requests give `a` with a drifting log-probability, then fail, then give `b`, in turns of four.
fn unsteady() -> Mock {
    Mock::with(Ollama, |seen| {
        let first = |value| entry(("x", value), &[("x", value), ("y", -3.0)]);
        let (value, second, top) = match seen.number % 4 {
            0 => (-1.0, "a", [("a", -1.0), ("b", -1.01)]),
            1 => (-1.04, "a", [("a", -1.0), ("b", -1.01)]),
            2 => return Some(http(500, "", json!({ "error": "out of memory" }))),
            _ => (-1.0, "b", [("b", -1.0), ("a", -1.02)]),
        };
        let logprobs = [first(value), entry((second, -1.0), &top)];
        ok(
            json!({ "response": format!("x{second}"), "logprobs": logprobs, "system_fingerprint": format!("fp{}", seen.number % 2) }),
        )
    })
}

#[test]
fn repeat_gives_the_replies_their_fork_the_drift_and_the_failures_apart() {
    let sandbox = offline();
    let report = sandbox.failing_json(&unsteady().call("repeat A --runs 8 --traffic off"));
    assert_holds(
        &report,
        &json!({ "distinct": 2, "failed": 2, "shared_prefix": 1, "server_fingerprints": ["fp0", "fp1"] }),
        "",
    );
    assert_eq!(column(&report["outputs"], "count"), [4, 2]);
    assert_near(&report["drift"], 0.04, 1e-9);
    assert_near(&report["outputs"][1]["fork"]["here"]["gap"], 0.02, 1e-9);
    let [text, _] = sandbox.exits(1, &unsteady().call("repeat A --runs 8 --traffic off"));
    for words in
        ["2 distinct outputs in 6 runs", "at token 2", "drifted by up to 0.040", "2 requests that failed", "fp0, fp1"]
    {
        assert!(text.contains(words), "no {words} in {text}");
    }
    let broken = Mock::with(Ollama, |_| Some(http(500, "", json!({ "error": "out of memory" }))));
    sandbox.says(1, &broken.call("repeat A --runs 2"), "every request failed");
}

#[test]
fn repeat_works_on_text_alone() {
    let sandbox = offline();
    let mock = Mock::of(LmStudio);
    let report = sandbox.json(&mock.call("repeat A --runs 3 -n 2"));
    assert!(
        report["drift"].is_null() && report["outputs"][0]["text"] == " red fox" && report["outputs"][0]["count"] == 3
    );
    sandbox.says(0, &mock.call("repeat A --runs 1"), "no log-probabilities");
    sandbox.says(1, &mock.call("ties A"), "the repeat check works on its text alone");
}

#[test]
fn a_report_is_checked_again_only_on_a_server_that_is_named() {
    let sandbox = offline();
    let mock = Mock::of(Ollama);
    sandbox.write("now.json", sandbox.ok(&mock.call("repeat 'A b' --runs 2 --json")));
    let before = mock.seen().len();
    sandbox.says(2, "repeat --against now.json", &format!("add --server {}", mock.address));
    assert_eq!(mock.seen().len(), before);
    assert!(
        sandbox
            .ok(&mock.call("repeat --against now.json --traffic off"))
            .contains("The fingerprint is the same. The outputs are the same.")
    );
    assert_eq!(mock.last_body()["prompt"], "A b");
    sandbox.write("then.json", include_str!("../fixtures/repeat-v1-server.json"));
    sandbox.says(
        1,
        &unsteady().call("repeat --against then.json --model toy"),
        "The outputs changed, first at token 1",
    );
}

#[test]
fn the_margin_uses_the_measured_drift() {
    let sandbox = offline();
    let margin = |gap: f64, flips_at: usize| {
        let mock = Mock::with(Ollama, move |seen| {
            let best = -1.0 - 0.01 * seen.number.min(4) as f64;
            let token = if seen.number == flips_at { "b" } else { "a" };
            ok(json!({ "response": token, "logprobs": [entry((token, best), &[("a", best), ("b", -1.0 - gap)])] }))
        });
        sandbox.json(&mock.call("ties A -n 1 --tie-gap 0 --traffic off"))["margin"].clone()
    };
    // The standard deviation of three gaps that lie 0.01 apart.
    let far = margin(0.5, 99);
    assert_near(&far["wobble"], 0.01, 1e-9);
    assert_holds(&far, &json!({ "verdict": "holds", "measured_against": "the drift in repeats on the server" }), "");
    assert_eq!([&margin(0.06, 99)["verdict"], &margin(0.5, 2)["verdict"]], ["at_risk", "flips"]);
}

#[test]
fn a_row_that_the_server_refuses_is_reported_and_the_rest_go_on() {
    let sandbox = offline();
    sandbox.write("p.txt", "One\nLong\nThree\n");
    let mock = Mock::with(Ollama, |seen| {
        (seen.body["prompt"] == "Long").then(|| http(400, "", json!({ "error": "too long" })))
    });
    let audit = sandbox.failing_json(&mock.call("audit p.txt -n 1"));
    assert!(audit["summary"]["count"] == 2 && audit["errors"][0]["line"] == 2, "{audit}");
}

#[test]
fn a_label_of_several_tokens_has_the_chance_of_the_replys_own_spelling() {
    let sandbox = offline();
    sandbox.write("p.txt", "One\n");
    let first =
        entry(("Neg", 0.5f64.ln()), &[("Neg", 0.5f64.ln()), ("Positive", 0.2f64.ln()), (" positive", 0.1f64.ln())]);
    let second = entry(("ative", 0.8f64.ln()), &[("ative", 0.8f64.ln()), ("ate", -3.0)]);
    let mock = Mock::with(OpenAi, move |_| ok(chat("Negative", json!([first, second]))));
    let audit = sandbox.json(&mock.call("audit p.txt --chat --labels Positive,Negative"));
    let chances = &audit["prompts"][0]["labels"]["probabilities"];
    assert_near(&chances["Positive"], 0.3, 1e-12);
    assert_near(&chances["Negative"], 0.4, 1e-12);

    let unfollowed = entry(("Positive", -0.7), &[("Positive", -0.7), ("Neg", -0.8), ("negative", -7.0)]);
    let mock = Mock::with(OpenAi, move |_| ok(chat("Positive", json!([unfollowed]))));
    let labels = &sandbox.json(&mock.call("audit p.txt --chat --labels Positive,Negative"))["prompts"][0]["labels"];
    assert!(labels["probabilities"]["Negative"].is_null() && labels["gap"].is_null(), "{labels}");
}

#[test]
fn a_log_opens_in_each_form_that_people_keep() {
    let sandbox = offline();
    let entries =
        [entry(("Yes", -0.5), &[("Yes", -0.5), ("No", -1.5)]), entry((".", -0.1), &[(".", -0.1), ("!", -3.0)])];
    let answer = chat("Yes.", json!(entries));
    let chunk = |entry: &Value| json!({ "choices": [{ "delta": { "content": entry["token"] }, "logprobs": { "content": [entry] } }] });
    let request = json!({ "messages": [{ "role": "user", "content": "Is it?" }] });
    for log in [
        format!("{answer:#}"),
        json!({ "request": request, "response": answer }).to_string(),
        json!({ "custom_id": "1", "response": { "status_code": 200, "body": answer } }).to_string(),
        format!("data: {}\r\n\r\ndata: {}\r\n\r\ndata: [DONE]\r\n", chunk(&entries[0]), chunk(&entries[1])),
        json!({ "response": "Yes.", "logprobs": entries, "done": true }).to_string(),
    ] {
        sandbox.write("log.json", &log);
        sandbox.ok("export log.json -o chart.json --force");
        let chart: Value = serde_json::from_str(&sandbox.read("chart.json")).unwrap();
        assert!(column(&chart["candidates"], "text") == ["Yes", "No"] && chart["gap"] == 1.0, "{log}");
        sandbox.ok("export log.json --view tree -o tree.csv --force");
        assert!(sandbox.read("tree.csv").contains("Yes."), "{log}");
    }
    sandbox.write("log.json", chat("Yes.", Value::Null).to_string());
    sandbox.says(1, "export log.json -o other.json", "send the request with logprobs");
    sandbox.write("log.json", format!("{answer}\n{answer}\n"));
    sandbox.says(1, "export log.json -o other.json", "it holds 2 replies");
}

#[test]
fn a_saved_exploration_of_a_server_opens_whole_without_it() {
    let sandbox = offline();
    sandbox.write("saved.json", include_str!("../fixtures/exploration-v2-server.json"));
    sandbox.ok("export saved.json --view explore -o chart.json");
    let chart: Value = serde_json::from_str(&sandbox.read("chart.json")).unwrap();
    assert_holds(
        &chart,
        &json!({ "settings": { "prompt": "I sat on the" }, "server": { "requests": 0 }, "unseen": { "after": 20 } }),
        "",
    );
    assert_eq!(column(&chart["candidates"], "text")[..3], [" couch", " floor", " bench"]);
    assert_near(&chart["candidates"][0]["logit"], -2.4305, 1e-3);
    sandbox.ok("export saved.json --view tree -o tree.json");
    assert!(first_path(&serde_json::from_str(&sandbox.read("tree.json")).unwrap()).starts_with(" couch and"));
}

#[test]
fn figures_stay_with_their_tokens_after_thinking_or_a_trimmed_space() {
    let tied = entry((" Yes", -1.0), &[(" Yes", -1.0), (" No", -1.0)]);
    let sure = |token| entry((token, -0.1), &[(token, -0.1), ("x", -6.1)]);
    let gaps = |entries| {
        Value::from_iter(column(&steps(Vllm, "--chat", chat("Yes.", entries))["steps"], "gap").into_iter().cloned())
    };
    assert_eq!(
        gaps(json!([sure("<think>"), sure("Yes"), sure("</think>"), tied, sure(".")])),
        json!([6.0, 6.0, 6.0, 0.0, 6.0])
    );
    assert_eq!(gaps(json!([tied, sure(".")])), json!([0.0, 6.0]));
}

#[test]
fn one_text_is_one_reply_and_an_error_with_status_200_is_none() {
    let mock = Mock::with(Vllm, |seen| match seen.number {
        2 => ok(chat(" red fox", Value::Null)),
        3 => ok(json!({ "choices": [{ "message": { "content": null } }], "error": { "message": "overloaded" } })),
        4 => ok(chat(" red fox", json!([entry((" r", -1.0), &[(" r", -1.0)])]))),
        _ => None,
    });
    let report = offline().failing_json(&mock.call("repeat A --chat -n 2 --runs 5 --traffic off"));
    assert!(report["distinct"] == 1 && report["failed"] == 1, "{report}");
}

#[test]
fn a_verdict_says_how_many_tokens_had_no_figures() {
    let text = offline().ok(&Mock::of(Ollama).call("ties A"));
    assert!(text.contains("The reply holds") && text.contains("1 token had no figures"), "{text}");
}

#[test]
fn an_audit_stops_asking_a_server_that_fails_every_request() {
    let sandbox = offline();
    sandbox.write("p.txt", "A\n".repeat(50));
    let mock = Mock::with(Ollama, |_| Some(http(500, "", "")));
    sandbox.says(1, &mock.call("audit p.txt"), "no prompt could be checked: the server answered 500");
    assert_eq!(mock.seen().iter().filter(|seen| seen.body.is_object()).count(), 12);
}
