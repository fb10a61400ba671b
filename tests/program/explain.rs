//! `neartie explain`

use serde_json::{Value, json};

use crate::mock_server::{Kind, Mock, chat, entry, ok};
use crate::sandbox::{Sandbox, assert_near, list};

const FARMER: &str = "explain 'The farmer planted a field of' --reply ' sunflowers, because'";

fn column(report: &Value, field: &str) -> Value {
    list(&report["tokens"]).iter().map(|token| token[field].clone()).collect()
}

#[test]
fn ranks_chances_and_perplexity_match_transformers() {
    let reference: Value = serde_json::from_str(include_str!("../reference/given-text.json")).unwrap();
    let [prompt, reply] = ["prompt", "reply"].map(|field| reference[field].as_str().unwrap());
    let report = Sandbox::new().json(&format!("explain '{prompt}' --reply '{reply}'"));
    let expected = &reference["explain"];
    assert_eq!(column(&report, "rank"), expected["ranks"]);
    for (seen, expected) in list(&column(&report, "raw_probability")).iter().zip(list(&expected["raw_probabilities"])) {
        assert_near(seen, expected.as_f64().unwrap(), 1e-4);
    }
    assert_near(&report["perplexity"], expected["perplexity"].as_f64().unwrap(), 0.01);
    assert_near(&report["greedy_share"], 3.0 / 14.0, 1e-12);
    assert_eq!([&report["possible"], &report["split"]], [&json!(true), &json!("afresh")]);
    assert!(report["tokens"][0]["position"] == 6 && report["tokens"][0]["best"]["text"] == " wheat");
}

#[test]
fn the_answer_names_the_cut_the_departure_and_the_least_likely_token() {
    let sandbox = Sandbox::new();
    let text = sandbox.ok(&format!("{FARMER} -k 40"));
    for words in [
        "These settings could not have written this: top-k cuts ␣sun (token 1), and 1 more is cut.",
        "It leaves the greedy path at ␣sun (token 1), where greedy takes ␣wheat.",
        "Least likely is ␣because (token 5)",
        "split into tokens afresh",
    ] {
        assert!(text.contains(words), "{text}");
    }
    let cut_by = |flags: &str| column(&sandbox.json(&format!("{FARMER} {flags}")), "cut_by");
    assert_eq!(cut_by("-k 100"), json!([null, null, null, null, "top-k"]));
    assert!(cut_by("--ban ,")[3].is_string());
    assert_eq!(sandbox.json(&format!("{FARMER} --stop ,"))["possible"], false);
    assert_eq!(sandbox.json("explain Hi --reply ' there<|endoftext|> more'")["possible"], false);
    sandbox.says(0, "explain 'a field of' --reply wheat", "has no space before it");
}

#[test]
fn a_token_that_a_schema_may_have_forced_is_not_called_impossible() {
    let sandbox = Sandbox::new();
    sandbox.write("log.json", include_str!("../inputs/log-forced-token.json"));
    assert!(sandbox.json("explain --log log.json")["possible"].is_null());
    assert!(sandbox.ok("explain --log log.json").contains("the request's “response_format” may have forced it"));
}

#[test]
fn a_final_assistant_message_is_the_reply_and_it_is_saved_and_exported() {
    let sandbox = Sandbox::new();
    sandbox.write("tiny/chat_template.jinja", "{% for m in messages %}{{ m.content }}|{% endfor %}");
    sandbox.write("chat.json", r#"[{"role":"user","content":"Hi"},{"role":"assistant","content":"=1<b>"}]"#);
    let report = sandbox.json("explain --messages chat.json --model tiny -k 3 --save work.json");
    assert_eq!(column(&report, "text"), json!(["=", "1", "<", "b", ">"]));
    assert_eq!(list(&report["prompt_ids"]).len(), 3);
    for output in ["a.json", "a.csv", "a.svg --slide", "a.html"] {
        sandbox.ok(&format!("export work.json -o {output}"));
    }
    assert_eq!(serde_json::from_str::<Value>(&sandbox.read("a.json")).unwrap()["tokens"], report["tokens"]);
    assert!(sandbox.read("a.csv").contains(",'=,"));
    assert!(["a.svg", "a.html"].iter().all(|name| sandbox.read(name).contains("could not have written")));
    assert!(!sandbox.read("a.html").contains("1<b>"));
    sandbox.write("short.json", format!(r#"{{"max_tokens":2,"messages":{}}}"#, sandbox.read("chat.json")));
    assert!(
        sandbox.ok("explain --messages short.json --model tiny").contains("it has 5 tokens, and the request allows 2")
    );
}

#[test]
fn a_log_is_explained_by_its_own_figures_and_settings_or_by_a_model() {
    let sandbox = Sandbox::new();
    let top = [("a", -0.5), ("b", -1.5)];
    let log =
        |request: Value, entries: Value| json!({ "request": request, "response": chat("abc", entries) }).to_string();
    let entries = json!([entry(top[0], &top), entry(top[1], &top), entry(("c", -6.0), &top)]);
    sandbox.write("log.json", log(json!({ "prompt": "x", "temperature": 0 }), entries));
    let own = sandbox.json("explain --log log.json --save work.json");
    assert_eq!([column(&own, "rank"), own["possible"].clone()], [json!([1, 2, null]), json!(false)]);
    assert_near(&own["perplexity"], (8.0_f64 / 3.0).exp(), 1e-9);
    sandbox.ok("export work.json -o again.json");
    assert_eq!(serde_json::from_str::<Value>(&sandbox.read("again.json")).unwrap()["tokens"], own["tokens"]);
    assert_eq!(sandbox.json("explain --log log.json -t 1")["possible"], true);
    assert!(sandbox.json("explain --log log.json -t 0.7 -k 40")["possible"].is_null());

    // GPT-2 has a token for “abc”, which the log's pieces overrule.
    let scored = sandbox.json("explain --log log.json --model openai-community/gpt2");
    assert_eq!([column(&scored, "text"), scored["split"].clone()], [json!(["a", "b", "c"]), json!("as_written")]);
    sandbox.write("bare.json", log(json!({ "prompt": "x" }), Value::Null));
    sandbox.says(1, "explain --log bare.json", "no log-probabilities; name a model");
    let scored = sandbox.json("explain --log bare.json --model openai-community/gpt2");
    assert_eq!([column(&scored, "text"), scored["split"].clone()], [json!(["abc"]), json!("afresh")]);
}

#[test]
fn a_server_that_scores_a_given_text_is_used_and_another_is_refused_by_name() {
    let sandbox = Sandbox::new();
    let vllm = Mock::with(Kind::Vllm, |seen| {
        let token = |text, logprob, rank| json!({ "decoded_token": text, "logprob": logprob, "rank": rank });
        let best = json!({ " red": -0.5, " blue": -2.0 });
        ok(match &seen.path[..] {
            "/v1/completions" => json!({ "choices": [{ "logprobs": {
                "tokens": ["A", " blue", "!"], "token_logprobs": [null, -2.0, -1.0], "top_logprobs": [null, best, {}],
            } }] }),
            _ => json!({ "prompt_logprobs": [null, { "7": token(" blue", -2.0, 2), "3": token(" red", -0.5, 1) }] }),
        })
    });
    for line in ["explain A --reply ' blue'", "explain A --chat --reply ' blue'"] {
        let report = sandbox.json(&vllm.call(line));
        assert!(column(&report, "rank") == json!([2]) && report["tokens"][0]["best"]["text"] == " red", "{report}");
    }
    assert!(vllm.bodies()[0]["prompt"] == "A blue" && vllm.bodies().len() == 2);
    sandbox.says(1, &vllm.call("explain A --reply green"), "don't spell the reply");
    for (kind, name) in [(Kind::LlamaCpp, "llama.cpp"), (Kind::Ollama, "Ollama")] {
        let server = Mock::of(kind);
        sandbox.says(1, &server.call("explain A --reply blue"), &format!("{name} scores only what it writes itself"));
        assert!(server.bodies().is_empty());
    }
}

#[test]
fn a_long_reply_is_read_in_windows_that_say_so() {
    let sandbox = Sandbox::new();
    let text: String = (0..340).map(|number| format!("{number}-")).collect();
    let line = format!("explain '(' --reply '{text}' --model tiny");
    let report = sandbox.json(&format!("{line} --save long.json"));
    assert!(report["windows"] == 4 && list(&report["tokens"]).len() == text.len());
    // The second window starts 300 tokens in, and scores from position 401 on.
    let from = 400 + text[400..].find('-').unwrap();
    let alone = sandbox.json(&format!("explain --model tiny --reply {} {}", &text[from..from + 10], &text[299..from]));
    assert_eq!(list(&column(&alone, "raw_probability")), &list(&column(&report, "raw_probability"))[from..from + 10]);
    assert!(sandbox.ok(&line).contains("read in 4 windows of 400 tokens"));
    sandbox.ok("export long.json -o long.csv");
    assert_eq!(sandbox.read("long.csv").lines().count(), text.len() + 1);
}

#[test]
fn a_missing_or_empty_reply_is_a_wrong_call() {
    let sandbox = Sandbox::new();
    sandbox.says(2, "explain a --reply ''", "the reply is empty");
    sandbox.says(2, "explain a", "give the reply");
    sandbox.says(1, "explain --log tiny/config.json", "it isn't a server's response");
}

#[test]
fn saved_work_of_version_4_opens_whole() {
    let sandbox = Sandbox::new();
    let exported = |saved: &str| -> Value {
        sandbox.write("work.json", saved);
        sandbox.ok("export work.json -o data.json --force");
        serde_json::from_str(&sandbox.read("data.json")).unwrap()
    };
    let explained = exported(include_str!("../fixtures/exploration-v4-explain.json"));
    assert_eq!(
        [column(&explained, "rank"), column(&explained, "cut_by")],
        [json!([91, 2, 1]), json!(["top-k", null, null])]
    );
    let diff = exported(include_str!("../fixtures/exploration-v4-diff.json"));
    assert!(diff["settings"]["versus"] == "distilbert/distilgpt2" && diff["count"] == 3);
    assert_near(&diff["positions"][0]["kl"], 3.033, 0.001);
}
