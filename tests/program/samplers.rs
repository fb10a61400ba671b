//! Penalties, bias and the further filters in each command, and `layers`.

use serde_json::json;

use crate::json::assert_holds;
use crate::sandbox::{Sandbox, assert_near, list};
use crate::tiny::Tiny;

const PROMPT: &str = "'The library is a good place to'";

#[test]
fn next_ranks_after_the_bias_and_keeps_the_models_own_figures() {
    let next = Sandbox::new().json("next --probs a=.5,b=.3,c=.2 --ban a --bias c=1 --penalty-window 8");
    let [first, second, last] = list(&next["candidates"]) else { panic!("{next}") };
    assert!(first["text"] == "c" && second["text"] == "b" && last["cut_by"] == "ban" && next["kept"] == 2);
    assert_near(&first["logit"], 0.2f64.ln(), 1e-12);
    assert_near(&first["raw_probability"], 0.2, 1e-12);
    assert_near(&first["probability"], 0.2 / (0.2 + 0.3 / 1f64.exp()), 1e-12);
    assert_near(&next["gap"], 1.0 + (0.2f64 / 0.3).ln(), 1e-12);
    let settings =
        json!({ "ban": ["a"], "bias": { "c": 1.0 }, "penalty_window": 8, "dry": 0.0, "repetition_penalty": 1.0 });
    assert_holds(&next["settings"], &settings, "");
}

#[test]
fn every_command_gives_the_same_greedy_text_under_a_penalty() {
    let sandbox = Sandbox::new();
    sandbox.write("p.txt", PROMPT.trim_matches('\''));
    let call = |line: &str| sandbox.json(&format!("{line} -n 12 --repetition-penalty 1.02"));
    let generated = call(&format!("generate {PROMPT} -t 0"));
    let text = &generated["text"];
    assert!(text.as_str().unwrap().starts_with(" start.\n\nIf you're"));
    assert!(list(&generated["steps"]).iter().all(|step| step["rank"] == 1));
    assert_eq!(&call(&format!("compare {PROMPT} --runs 1"))["greedy"]["text"], text);
    assert_eq!(&call(&format!("repeat {PROMPT} --runs 2"))["outputs"][0]["text"], text);
    let ties = call(&format!("ties {PROMPT}"));
    let audit = call("audit p.txt");
    assert_eq!([&ties["text"], &audit["prompts"][0]["reply"]], [text; 2]);
    assert_eq!(ties["margin"], audit["prompts"][0]["margin"]);
    assert_eq!(ties["steps"][4]["gap"], generated["steps"][4]["gap"]);
}

#[test]
fn a_ban_of_the_rival_makes_a_tie_hold() {
    let ties = |flags: &str| Sandbox::new().json(&format!("ties 'The tour went on for' -n 1 --influence {flags}"));
    assert_eq!(ties("")["margin"]["verdict"], "flips");
    assert_eq!(ties("--bias ' three=5'")["margin"]["verdict"], "holds");
    assert_ne!(ties("--ban ' a'")["margin"]["second"]["text"], " a");
}

#[test]
fn presence_spares_the_prompt_and_repetition_does_not() {
    let sandbox = Sandbox::new();
    let text = |flag: &str| sandbox.json(&format!("generate 'a a a a a a a a' -t 0 -n 2 {flag}"))["text"].clone();
    assert_eq!(text(""), " a a");
    assert!(text("--presence-penalty 50").as_str().unwrap().strip_prefix(" a").is_some_and(|rest| rest != " a"));
    assert!(!text("--repetition-penalty 2").as_str().unwrap().starts_with(" a"));
}

#[test]
fn a_wrong_value_or_token_is_named() {
    let sandbox = Sandbox::new();
    for (flags, words) in [
        ("--repetition-penalty 0", "from 0.01 to 100"),
        ("--presence-penalty nan", "from -100 to 100"),
        ("--dry -1", "from 0 (off) to 100"),
        ("--typical 0", "above 0"),
        ("--xtc 50", "from 0 (off) to 1"),
        ("--top-n-sigma -2", "0 or -1 is off"),
        ("--penalty-window 0", "from 1 to"),
        ("--bias cat", "= and a number"),
        ("--bias ' New York=2'", "as 2 tokens: ␣New ␣York"),
        ("--ban couch", "\" couch\" is one"),
        ("--ban '\u{1b}[2J'", "one token"),
    ] {
        sandbox.says(2, &format!("next Hi {flags}"), words);
    }
    sandbox.says(0, "next Hi --bias 262=-100", "id 262 is ␣the, which is named with --bias '␣the=-100'");
    sandbox.says(2, "next Hi --ban 18507", "id 18507 is ␣couch, which is named with --ban '␣couch'");
    sandbox.says(0, "next Hi --ban the", "no space before it");
    sandbox.says(2, "next --probs a=.5,b=.5 --ban c", "c isn't among the typed-in scores");
    sandbox.says(2, "next --probs a=.5,b=.5 --ban a --ban b", "every token that could come next is banned");
    sandbox.says(1, "repeat --probs a=.5,b=.5 --ban a --ban b", "every token that could come next is banned");
}

#[test]
fn a_version_2_report_is_repeated_with_its_stages() {
    let sandbox = Sandbox::new();
    sandbox.write("earlier.json", include_str!("../fixtures/repeat-v2.json"));
    let again = sandbox.json("repeat --against earlier.json");
    let expected =
        json!({ "version": 4, "against": { "outputs_changed": false }, "settings": { "dry": 0.8, "ban": ["."] } });
    assert_holds(&again, &expected, "");
    sandbox.says(1, "repeat --against earlier.json --ban ' start'", "The outputs changed");
}

#[test]
fn the_last_layer_is_nexts_chart() {
    let sandbox = Sandbox::new();
    Tiny::granite().write(&sandbox.path("granite"));
    for model in ["tiny", "granite --precision bf16 -t 0.7 --repetition-penalty 1.3"] {
        let layers = sandbox.json(&format!("layers abc --model {model}"));
        let last = list(&layers["layers"]).last().unwrap();
        assert!(layers["layers"][0]["layer"] == 1 && list(&last["candidates"]).len() == 5);
        assert_holds(
            &sandbox.json(&format!("next abc --top 5 --model {model}"))["candidates"],
            &last["candidates"],
            "",
        );
        assert_eq!(last["router"]["gap"].is_number(), model != "tiny");
        let rows = sandbox.ok(&format!("layers abc --top 2 --csv --model {model}")).lines().count();
        assert_eq!(rows, 1 + 2 * list(&layers["layers"]).len());
    }
    sandbox.says(2, "layers abc --model tiny --kernels stock", "doesn't show the layers");
    sandbox.says(2, "layers abc --server 127.0.0.1:1", "a server doesn't show its layers");
}
