//! Files in the newest version of each format, as a release wrote them, open whole.

use serde_json::{Value, json};

use crate::json::assert_holds;
use crate::sandbox::Sandbox;

#[test]
fn an_exploration_of_version_5_keeps_its_schema_and_its_path() {
    let sandbox = Sandbox::new();
    sandbox.write("work.json", include_str!("../fixtures/exploration-v5-schema.json"));
    sandbox.ok("export work.json -o data.json");
    let exported: Value = serde_json::from_str(&sandbox.read("data.json")).unwrap();
    assert_eq!(exported["settings"]["schema"]["required"], json!(["drink", "cups"]));
    sandbox.ok("export work.json -o slide.svg");
    assert!(sandbox.read("slide.svg").contains("coffee"));
}

#[test]
fn an_exploration_of_version_5_keeps_the_rooms_guesses() {
    let sandbox = Sandbox::new();
    sandbox.write("work.json", include_str!("../fixtures/exploration-v5-room.json"));
    sandbox.ok("export work.json -o data.json");
    let exported: Value = serde_json::from_str(&sandbox.read("data.json")).unwrap();
    let guesses = json!([{ "text": "moon", "count": 3 }, { "text": "sofa", "count": 1 }]);
    assert_holds(&exported, &json!({ "guesses": guesses, "held_back": 1 }), "");
}

#[test]
fn an_exploration_of_version_5_keeps_its_table_of_watched_words() {
    let sandbox = Sandbox::new();
    sandbox.write("work.json", include_str!("../fixtures/exploration-v5-watched.json"));
    sandbox.ok("export work.json -o slide.svg");
    let slide = sandbox.read("slide.svg");
    for shown in ["nurse", "engineer", "she", "14.9%"] {
        assert!(slide.contains(shown), "{shown} is not on the slide");
    }
}

#[test]
fn an_audit_of_version_3_is_a_baseline_by_its_ids_and_fields() {
    let sandbox = Sandbox::new();
    sandbox.write("then.json", include_str!("../fixtures/audit-v3.json"));
    sandbox.write("p.jsonl", r#"{"id": "b", "prompt": "One coffee:", "expected": {"drink": "coffee", "cups": 1}}"#);
    sandbox.write("schema.json", r#"{"const": {"drink": "coffee", "cups": 2}}"#);
    let audit = sandbox.json("audit p.jsonl --expect expected --schema schema.json -n 20 --against then.json");
    assert_holds(&audit["against"], &json!({ "compared": 1, "removed": 1, "worse": 1 }), "");
}

#[test]
fn a_repeat_report_of_version_4_is_checked_again() {
    let sandbox = Sandbox::new();
    sandbox.write("then.json", include_str!("../fixtures/repeat-v4.json"));
    assert!(sandbox.ok("repeat --against then.json").contains("The outputs are the same."));
}
