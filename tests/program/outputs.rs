//! No output replaces a file that the command reads.

use crate::mock_server::chat;
use crate::sandbox::Sandbox;

/// The call is refused with and without `--force`, never advises that flag, and leaves the file as it was.
#[track_caller]
fn assert_protected(sandbox: &Sandbox, call: &str, file: &str) {
    let before = std::fs::read(sandbox.path(file)).unwrap();
    for force in ["", "--force"] {
        let [_, error] = sandbox.exits(2, &format!("{call} {force}"));
        assert!(error.contains("which this command reads") && !error.contains("--force"), "{call}: {error}");
    }
    assert!(std::fs::read(sandbox.path(file)).unwrap() == before, "{call}");
}

#[test]
fn no_output_replaces_the_prompts_a_request_a_log_or_a_baseline() {
    let sandbox = Sandbox::new();
    sandbox.write("p.txt", "a b\n");
    sandbox.write("request.json", r#"[{"role": "user", "content": "a"}]"#);
    let entries = serde_json::json!([crate::mock_server::entry(("a", -0.1), &[("a", -0.1), ("b", -3.0)])]);
    sandbox.write("log.json", chat("a", entries).to_string());
    sandbox.write("audit.json", sandbox.ok("audit p.txt --model tiny -n 1 --json"));
    sandbox.write("repeat.json", sandbox.ok("repeat a --model tiny -n 1 --runs 2 --json"));
    sandbox.ok("generate a --model tiny -n 1 --save work.json");
    for (call, file) in [
        ("audit p.txt --model tiny --save ./p.txt", "p.txt"),
        ("generate --file p.txt --model tiny --save p.txt", "p.txt"),
        ("generate --messages request.json --model tiny --save request.json", "request.json"),
        ("explain --log log.json --save log.json", "log.json"),
        ("export log.json -o log.json", "log.json"),
        ("export work.json -o work.json", "work.json"),
        ("audit p.txt --model tiny --against audit.json --save audit.json", "audit.json"),
        ("repeat --against repeat.json --save repeat.json", "repeat.json"),
    ] {
        assert_protected(&sandbox, call, file);
    }
}

#[test]
fn no_output_replaces_a_file_of_a_model() {
    let sandbox = Sandbox::new();
    sandbox.write("m.gguf", include_bytes!("../inputs/eog-file-sep.gguf"));
    sandbox.ok("generate a --model tiny -n 1 --save work.json");
    for (call, file) in [
        ("generate a --model m.gguf --save m.gguf", "m.gguf"),
        ("a --model m.gguf --save m.gguf", "m.gguf"),
        ("diff a --model tiny --versus m.gguf --save m.gguf", "m.gguf"),
        ("ties a --model tiny --save tiny/model.safetensors", "tiny/model.safetensors"),
        ("export work.json -o tiny/config.json", "tiny/config.json"),
    ] {
        assert_protected(&sandbox, call, file);
    }
}

#[cfg(unix)]
#[test]
fn an_input_is_known_through_a_link_and_as_standard_input() {
    let sandbox = Sandbox::new();
    sandbox.write("p.txt", "a b\n");
    std::os::unix::fs::symlink("p.txt", sandbox.path("link.json")).unwrap();
    assert_protected(&sandbox, "audit p.txt --model tiny --save link.json", "p.txt");
    if cfg!(target_os = "linux") {
        let mut command = sandbox.command("audit - --model tiny --save p.txt --force");
        let output = command.stdin(std::fs::File::open(sandbox.path("p.txt")).unwrap()).output().unwrap();
        assert_eq!((output.status.code(), &sandbox.read("p.txt")[..]), (Some(2), "a b\n"));
    }
}
