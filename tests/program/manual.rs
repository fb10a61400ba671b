//! The manual's examples and pictures are what the program really makes.

use std::path::Path;

use crate::sandbox::{PROGRAM, Sandbox};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn shell(sandbox: &mut Sandbox, script: &str) -> String {
    let path = format!("{}:{}", Path::new(PROGRAM).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let output = sandbox.set("PATH", path).other_program("sh").args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn read(file: &str) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(file)).unwrap()
}

fn blocks(page: &str, language: &str) -> Vec<String> {
    read(page).split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect()
}

/// Runs a page's examples in one shell. White space doesn't count, and `…` in an example stands for anything.
fn assert_examples_hold(sandbox: &mut Sandbox, page: &str, at_least: usize) {
    let text = format!("\n{}", blocks(page, "console").concat());
    // A command goes on to the next line while a quote is open.
    let split = |example: &str| {
        let example = format!("{example}\n");
        let mut ends = example.match_indices('\n').map(|(end, _)| end);
        let end = ends.find(|&end| example[..end].matches('\'').count() % 2 == 0).unwrap();
        (example[..end].to_owned(), example[end..].to_owned())
    };
    let examples: Vec<(String, String)> = text.split("\n$ ").skip(1).map(split).collect();
    assert!(examples.len() >= at_least);
    let script: String =
        examples.iter().map(|(command, _)| format!("{{ {command}\n}} || exit\necho '<end>'\n")).collect();
    let outputs = shell(sandbox, &script);
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    for ((command, shown), output) in examples.iter().zip(outputs.split("<end>")) {
        let found =
            shown.split('…').try_fold(squeeze(output), |rest, part| Some(rest.split_once(&squeeze(part))?.1.into()));
        assert!(found.is_some(), "{command} gives\n{output}");
    }
}

#[test]
fn every_example_gives_the_output_shown() {
    assert_examples_hold(&mut Sandbox::new(), "docs/commands.md", 6);
    assert_examples_hold(&mut Sandbox::new(), "docs/explain.md", 2);
}

#[test]
fn the_worked_audit_runs_as_printed() {
    let mut sandbox = Sandbox::new();
    sandbox.write("assets/tickets.csv", read("assets/tickets.csv"));
    assert_examples_hold(&mut sandbox, "docs/audit.md", 6);
}

#[test]
fn the_example_lesson_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("example.toml", &blocks("docs/lessons.md", "toml")[0]);
    sandbox.pty("lesson example.toml --model tiny").wait_for("1 of 2").send("1\r").wait_for("2 of 2");
}

/// If this fails, run assets/pictures.sh as CONTRIBUTING.md says.
#[test]
fn the_pictures_are_current() {
    let mut sandbox = Sandbox::new();
    shell(&mut sandbox, &format!("sh '{ROOT}/assets/pictures.sh' ."));
    for view in ["explore", "tree", "compare", "repeat", "slide"] {
        assert!(sandbox.read(&format!("{view}.svg")) == read(&format!("assets/{view}.svg")), "{view}");
    }
}
