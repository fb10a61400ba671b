//! The repeat check.

use crate::sandbox::{Sandbox, assert_near, list};
use crate::tiny::Tiny;

const FEYNMAN: &str = "repeat 'Tell me about Richard Feynman' -n 64";

#[test]
fn a_busy_server_gives_several_outputs_by_its_own_seed() {
    let sandbox = Sandbox::new();
    let busy = |seeds| sandbox.json(&format!("{FEYNMAN} --busy {seeds}"));
    let first = busy("--server-seed 1 --seed 1");
    assert!(list(&first["outputs"]).len() > 1 && first["settings"]["precision"] == "bf16");
    assert_eq!(first["rows_computed"], 20 * (list(&first["prompt_ids"]).len() + 63));
    assert_eq!(busy("--server-seed 1 --seed 2")["outputs"][0], first["outputs"][0]);
    assert_ne!(busy("--server-seed 2 --seed 1")["outputs"], first["outputs"]);
}

#[test]
fn the_batch_invariant_server_gives_one_output_and_really_computes_it() {
    let report = Sandbox::new().json(&format!("{FEYNMAN} --precision bf16"));
    assert_eq!([&report["distinct"], &report["shared_prefix"]], [1, 64]);
    assert_eq!(report["rows_computed"], 20 * (list(&report["prompt_ids"]).len() + 63));
}

#[test]
fn a_fixed_seed_does_not_rescue_a_busy_server() {
    let report = Sandbox::new().json("repeat 'Once upon a time' -n 16 --runs 6 -t 1 --seed 7 --busy --server-seed 1");
    assert!(report["outputs"][1]["fork"]["cause"].as_str().unwrap().starts_with("the same draw"));
}

#[test]
fn noise_flips_as_often_as_predicted() {
    let sandbox = Sandbox::new();
    let plain = sandbox.json("repeat --logits three=2.005,four=2 --runs 1000");
    assert!(plain["distinct"] == 1 && plain["outputs"][0]["text"] == "three");
    for (request, share) in [
        ("--logits three=2.005,four=2 --noise 0.01 --runs 10000", 0.36),
        ("'I sat on the' -n 1 --noise 0.1 --runs 600", 0.57),
    ] {
        let report = sandbox.json(&format!("repeat {request} --server-seed 1"));
        assert_near(&report["noise"]["predicted_change"], share, 0.005);
        assert_near(&report["noise"]["measured_change"], share, 0.05);
    }
}

#[test]
fn a_coin_settles_the_ties_that_rounding_makes() {
    let sandbox = Sandbox::new();
    let distinct =
        |flags| sandbox.json(&format!("repeat --logits a=100.1,b=100 --server-seed 1 {flags}"))["distinct"].clone();
    assert_eq!(["--tie-break coin", "--precision bf16", "--precision bf16 --tie-break coin"].map(distinct), [1, 1, 2]);
}

#[test]
fn against_tells_what_changed() {
    let sandbox = Sandbox::new();
    sandbox.write("earlier.json", sandbox.ok("repeat abc --model tiny -t 1 --busy --json"));
    assert!(
        sandbox.ok("repeat --against earlier.json").contains("The fingerprint is the same. The outputs are the same.")
    );
    sandbox.write("steady.json", sandbox.ok("repeat abc --model tiny --runs 4 --precision f16 --busy --json"));
    sandbox.ok("repeat --against steady.json --runs 5 --busy");
    sandbox.says(2, "repeat --against steady.json --split 4", "drop --split");
    sandbox.says(1, "repeat --against steady.json --model openai-community/gpt2", "can't be compared");
    let mut upgraded = Tiny::gpt2();
    upgraded.tensors[0].2.reverse();
    upgraded.write(&sandbox.path("tiny"));
    let [report, error] = sandbox.exits(1, "repeat --against earlier.json");
    assert!(report.contains("The fingerprint changed") && error.contains("The outputs changed, first at token"));
    sandbox.write("other.json", sandbox.ok("next abc --model tiny --json"));
    sandbox.says(1, "repeat --against other.json", "isn't a readable report from repeat --json");
}

#[test]
fn a_report_from_the_first_release_repeats_exactly() {
    let sandbox = Sandbox::new();
    sandbox.write("earlier.json", include_str!("../fixtures/repeat-v1.json"));
    let report = sandbox.json("repeat --against earlier.json");
    assert_eq!([&report["against"]["fingerprint_changed"], &report["against"]["outputs_changed"]], [false, false]);
}

#[test]
fn a_wrong_value_in_a_report_is_named_with_its_line_and_range() {
    let sandbox = Sandbox::new();
    let report: serde_json::Value = serde_json::from_str(include_str!("../fixtures/repeat-v1.json")).unwrap();
    let cases = [
        ("/settings/top_p", "a number from 0 to 1 (off), such as 0.9 (in settings.top_p)"),
        ("/settings/noise", "a number from 0 to 100, such as 0.01 (in settings.noise)"),
        ("/settings/split", "a whole number from 1 to 64 (in settings.split)"),
        ("/settings/runs", "a whole number from 1 to 10,000 (in settings.runs)"),
        ("/settings/seed", "a whole number from 0 to 18446744073709551615 (in settings.seed)"),
        ("/outputs/0/ids/2", "a whole number from 0 to 4294967295 (in outputs[0].ids[2])"),
    ];
    for (pointer, range) in cases {
        let mut damaged = report.clone();
        *damaged.pointer_mut(pointer).unwrap() = serde_json::Value::Null;
        let text = serde_json::to_string_pretty(&damaged).unwrap();
        let line = 1 + text.lines().position(|line| line.contains("null")).unwrap();
        sandbox.write("damaged.json", text);
        sandbox.says(1, "repeat --against damaged.json", &format!("line {line}: invalid type: null, expected {range}"));
    }
}

#[test]
fn an_exported_repeat_check_is_the_commands_json() {
    let sandbox = Sandbox::new();
    for request in ["ab --model tiny -n 6", "--logits a=2.005,b=2"] {
        let printed = sandbox.json(&format!("repeat {request} --runs 9 --noise 0.5 --save work.json --force"));
        sandbox.ok("export work.json -o exported.json --force");
        assert!(printed["noise"]["predicted_change"].is_f64());
        assert_eq!(serde_json::from_str::<serde_json::Value>(&sandbox.read("exported.json")).unwrap(), printed);
    }
}
