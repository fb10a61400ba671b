//! The commands still give the JSON in tests/pinned, which a released version wrote.

use serde_json::Value;

use crate::json::assert_holds;
use crate::sandbox::Sandbox;

#[test]
fn every_pinned_call_gives_the_same_fields_and_values() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pinned")).unwrap();
    let files: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() >= 8);
    let sandbox = Sandbox::new();
    for file in files {
        let pinned: Value = serde_json::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
        let command = pinned["command"].as_str().unwrap();
        assert_holds(&sandbox.json(command), &pinned["output"], command);
    }
}
