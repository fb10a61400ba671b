//! The tests reuse the packages that `cargo run --release` has compiled.

use std::collections::BTreeSet;
use std::process::Command;

/// Each package with its features.
fn packages(edges: &str) -> BTreeSet<String> {
    let arguments = ["tree", "--offline", "--prefix", "none", "--format", "{p} {f}", "--edges", edges];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let lines = String::from_utf8(output.stdout).unwrap();
    lines.lines().filter(|line| !line.starts_with("neartie ")).map(|line| line.replace(" (*)", "")).collect()
}

#[test]
fn no_test_package_changes_the_features_of_a_shared_one() {
    let program = packages("normal,build");
    let changed: Vec<String> = program.difference(&packages("normal,build,dev")).cloned().collect();
    assert!(program.len() > 100 && changed.is_empty(), "the tests would compile these again: {changed:#?}");
}
