//! `compare` with a beam search, the user's own text and a sweep.

use serde_json::{Value, json};

use crate::mock_server::Kind::LlamaCpp;
use crate::mock_server::Mock;
use crate::sandbox::{Sandbox, assert_near, list};

#[test]
fn the_beam_and_your_text_match_transformers() {
    let reference: Value = serde_json::from_str(include_str!("../reference/given-text.json")).unwrap();
    let [prompt, reply] = ["prompt", "reply"].map(|field| reference[field].as_str().unwrap());
    for yours in [reply, reply.trim_start()] {
        let found = Sandbox::new().json(&format!("compare '{prompt}' -n 12 --runs 1 --beams 4 --yours '{yours}'"));
        assert_eq!((&found["beam"]["ids"], &found["yours"]["text"]), (&reference["beam"]["ids"], &json!(reply)));
        let [ours, theirs] = [&found["yours"], &reference["explain"]].map(|run| list(&run["raw_probabilities"]));
        assert_eq!(ours.len(), theirs.len());
        ours.iter().zip(theirs).for_each(|(ours, theirs)| assert_near(ours, theirs.as_f64().unwrap(), 0.0002));
        assert!(found["beam"]["mean_log_probability"].as_f64() >= found["greedy"]["mean_log_probability"].as_f64());
        assert!(found["sweep"].is_null() && !list(&found["beam"]["dropped"]).is_empty());
    }
}

#[test]
fn each_point_of_a_sweep_is_what_compare_gives_at_its_value() {
    let sandbox = Sandbox::new();
    let call = |flags: &str| sandbox.json(&format!("compare ab --model tiny -n 24 --runs 3 --seed 5 {flags}"));
    for (swept, flag) in [("temperature", "-t"), ("top-p", "-p")] {
        for point in list(&call(&format!("--sweep {swept}"))["sweep"]).iter().step_by(4) {
            let alone = call(&format!("{flag} {}", point["value"]));
            let runs = list(&alone["runs"]);
            assert_eq!(point["distinct"], alone["distinct"]);
            assert_eq!(point["loops"], runs.iter().filter(|run| !run["loop"].is_null()).count());
            for field in ["repetition", "mean_log_probability"] {
                assert_near(&point[field], runs.iter().map(|run| run[field].as_f64().unwrap() / 3.0).sum(), 1e-9);
            }
        }
    }
}

#[test]
fn what_was_saved_exports_as_the_command_printed_it() {
    let sandbox = Sandbox::new();
    let line = "compare ab --model tiny -n 8 --runs 2 --beams 3 --yours =cd --sweep top-p --save work.json";
    let printed = sandbox.json(line);
    sandbox.ok("export work.json -o again.json");
    let again: Value = serde_json::from_str(&sandbox.read("again.json")).unwrap();
    for field in ["greedy", "runs", "beam", "yours", "sweep"] {
        assert_eq!(again[field], printed[field], "{field}");
    }
    let csv = sandbox.ok("compare ab --model tiny -n 8 --runs 2 --beams 3 --yours =cd --csv");
    assert!(csv.contains(",beam,") && csv.contains(",'=cd,yours,"), "{csv}");
}

#[test]
fn a_saved_race_opens_whole() {
    let sandbox = Sandbox::new();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/exploration-v4-race.json");
    sandbox.ok(&format!("export '{fixture}' -o race.json"));
    let race: Value = serde_json::from_str(&sandbox.read("race.json")).unwrap();
    let texts = [&race["beam"]["text"], &race["yours"]["text"]];
    assert_eq!((texts, list(&race["sweep"]).len()), ([&json!(" corn, which he"), &json!(" sunflowers")], 10));
}

#[test]
fn a_bad_text_or_count_is_refused_by_name() {
    let sandbox = Sandbox::new();
    sandbox.says(2, "compare ab --model tiny --yours ' '", "your text is empty");
    sandbox.says(2, &format!("compare ab --model tiny --yours {}", "a".repeat(4001)), "limit of 4,000 bytes");
    sandbox.says(1, &format!("compare ab --model tiny --yours {}", "a".repeat(4000)), "the model has room for");
    sandbox.says(2, "compare ab --model tiny --beams 17", "from 1 to 16");
    sandbox.says(2, "compare ab --model tiny --sweep top-p --runs 2000", "past the limit");
}

#[test]
fn a_server_sweeps_and_refuses_the_other_two_by_name() {
    let mock = Mock::of(LlamaCpp);
    let sandbox = Sandbox::new();
    sandbox.says(2, &mock.call("compare A --beams 2"), "--beams: beam search needs every token's score");
    sandbox.says(2, &mock.call("compare A --yours B"), "--yours: a server scores only what it writes");
    let found = sandbox.json(&mock.call("compare A -n 2 --runs 1 --sweep temperature"));
    assert_near(&found["greedy"]["raw_probabilities"][0], 0.5, 1e-12);
    assert_near(&found["sweep"][0]["mean_log_probability"], 0.5_f64.ln(), 1e-9);
    assert!(list(&found["sweep"]).len() == 9 && mock.bodies().iter().any(|body| body["temperature"] == 1.75));
}
