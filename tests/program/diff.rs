//! `neartie diff`

use serde_json::Value;

use crate::mock_server::{Kind, Mock};
use crate::sandbox::{Sandbox, assert_near, list};
use crate::tiny::Tiny;

#[test]
fn divergences_match_transformers() {
    let reference: Value = serde_json::from_str(include_str!("../reference/given-text.json")).unwrap();
    let text = ["prompt", "reply"].map(|field| reference[field].as_str().unwrap()).concat();
    let report = Sandbox::new().json(&format!("diff '{text}' --versus distilbert/distilgpt2"));
    let expected = &reference["diff"];
    assert_eq!([&report["count"], &report["same_top"]], [&expected["count"], &expected["same_top"]]);
    assert_near(&report["mean_kl"], expected["mean_kl"].as_f64().unwrap(), 1e-4);
    for (seen, expected) in list(&report["positions"]).iter().zip(list(&expected["kl"])) {
        assert_near(&seen["kl"], expected.as_f64().unwrap(), 2e-4);
    }
    let total = |field: &str| list(&report["by_gap"]).iter().map(|band| band[field].as_u64().unwrap()).sum::<u64>();
    assert_eq!([total("count"), total("flips")], [20, 9]);
}

#[test]
fn a_long_file_is_compared_in_windows_saved_and_exported() {
    let sandbox = Sandbox::new();
    Tiny::llama().write(&sandbox.path("llama"));
    sandbox.write("text.txt", "one two ".repeat(100));
    let line = "diff --file text.txt --model tiny --versus llama";
    let report = sandbox.json(&format!("{line} --save work.json"));
    assert!(report["count"] == 800 && report["windows"] == 3 && report["complete"] == true);
    let text = sandbox.ok(line);
    assert!(text.contains("tiny and llama have the same top token at") && text.contains("3 windows"), "{text}");
    for output in ["a.json", "a.png --slide", "a.html"] {
        sandbox.ok(&format!("export work.json -o {output}"));
    }
    assert_eq!(serde_json::from_str::<Value>(&sandbox.read("a.json")).unwrap()["positions"], report["positions"]);
    assert!(sandbox.read("a.html").contains("Where they part"));
}

#[test]
fn what_cannot_be_compared_is_refused_with_the_reason() {
    let sandbox = Sandbox::new();
    sandbox.says(1, "diff a --versus tiny", "gpt2 and tiny have different vocabularies");
    sandbox.says(1, "diff '' --model tiny --versus f16", "the text is empty");
    sandbox.says(2, "diff a --versus ggml", "--model must name such a file");
    sandbox.says(2, "diff a --versus f16 -t 0.5", "drop the sampling flags");
    sandbox.says(2, &Mock::of(Kind::Vllm).call("diff a --versus f16"), "a server shows only its best few");
    sandbox.write("long.txt", "a".repeat(100_001));
    sandbox.says(1, "diff --file long.txt --model tiny --versus f16", "100,001 tokens, and the limit is 100,000");
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_what_is_done() {
    let sandbox = Sandbox::new();
    sandbox.write("text.txt", "one two ".repeat(4_000));
    let mut pty = sandbox.pty("diff --file text.txt --versus f16 --save work.json");
    pty.wait_for("Working").wait_for("1%").send("\x03").wait_for("stopped part-way");
    let saved: Value = serde_json::from_str(&sandbox.read("work.json")).unwrap();
    assert!((1..8_000).contains(&list(&saved["desk"]["diff"]["found"]["places"]).len()));
}

#[test]
fn one_tokenizer_with_two_paddings_is_compared_on_the_tokens_that_both_have() {
    let sandbox = Sandbox::new();
    crate::tiny::Tiny::gpt2().padded_by(7).write(&sandbox.path("padded"));
    for call in ["diff 'a b c' --model tiny --versus padded", "diff 'a b c' --model padded --versus tiny"] {
        let diff = sandbox.json(call);
        assert!(diff["same_top"] == 1.0 && diff["mean_kl"].as_f64() < Some(1e-9), "{diff}");
        assert!(sandbox.ok(call).contains("tokens that both have"));
    }
}
