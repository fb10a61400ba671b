//! Wrong calls, limits, and files as people really save them.

use std::io::Write;
use std::process::Stdio;

use crate::sandbox::{Sandbox, list};

#[test]
fn a_wrong_call_says_what_is_accepted() {
    let cases = [
        ("next a -t -1", "a number from 0 up"),
        ("next a -t NaN", "a number from 0 up"),
        ("next a -t 0,7", "with a point"),
        ("next a -p 90", "from 0 to 1"),
        ("next a -k -1", "a whole number from 0"),
        ("next a --order top-k", "in any order"),
        ("next --probs a=.5,a=.5", "is there twice"),
        ("next --probs a=0,b=0", "all the probabilities are zero"),
        ("next --logits a=inf", "name=number"),
        ("next --ids 1,x", "whole numbers"),
        ("next a --logits a=1", "cannot be used with"),
        ("next", "give a prompt"),
        ("genrate", "did you mean generate?"),
        ("next a --kernels stock --split 2", "f32 without a split"),
        ("next --probs a=1 --precision int8", "act inside a model"),
        ("export a.json -o a.csv --slide", "are for pictures"),
        ("next a --top 1000001", "1 to 1,000,000"),
        ("next a --threads 257", "1 to 256"),
        ("next a --split 65", "1 to 64"),
        ("generate a -n 8193", "1 to 8,192"),
        ("compare a --runs 10001", "1 to 10,000"),
        ("repeat a --runs 10000 -n 51", "500,000 tokens"),
        ("compare a --runs 4000 --save big.json", "--save holds 83,615 tokens"),
        ("", "needs a terminal; for pipes and scripts use next"),
    ];
    let mut sandbox = Sandbox::new();
    cases.into_iter().for_each(|(line, words)| sandbox.says(2, line, words));
    sandbox.set("NEARTIE_SIMD", "mmx").says(2, "next --logits a=1", "has only: portable");
}

/// With a byte-order mark, with CRLF, and as UTF-16 either way round.
fn as_editors_save(text: &str) -> [Vec<u8>; 4] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    [text.into(), windows.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
}

#[test]
fn files_from_any_editor_give_the_same_result() {
    let sandbox = Sandbox::new();
    let flags = "--model tiny --seed 1 --server-seed 1";
    let expected = sandbox.json(&format!("next 'héllo\n世界\n' {flags}"));
    for bytes in as_editors_save("héllo\n世界\n\n") {
        sandbox.write("prompt.txt", bytes);
        assert_eq!(sandbox.json(&format!("next --file prompt.txt {flags}")), expected);
    }
    sandbox.ok(&format!("generate héllo {flags} --save work.json"));
    let pictures = as_editors_save(&sandbox.read("work.json")).map(|bytes| {
        sandbox.write("work.json", bytes);
        sandbox.ok("export work.json -o out.svg --force");
        sandbox.read("out.svg")
    });
    assert!(pictures.iter().all(|picture| *picture == pictures[0]));
    for bytes in as_editors_save("title = \"Thé\"\n[[step]]\nsay = \"\"\"\nOne\ntwo\"\"\"\nthen = \"{é}\"\n") {
        sandbox.write("lesson.toml", bytes);
        sandbox.says(1, "lesson lesson.toml", "lesson.toml, line 6: there is no figure {é}");
    }
}

#[test]
fn a_file_that_is_no_prompt_is_refused_with_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("latin.txt", b"caf\xe9");
    sandbox.says(1, "next --file latin.txt", "isn't Unicode text; save it as UTF-8");
    sandbox.says(1, "next --file tiny", "it is a folder");
    sandbox.says(1, "next --file absent.txt", "can't read absent.txt");
    let mut child = sandbox.command("next --file -").stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while child.stdin.as_mut().unwrap().write_all(&[b'y'; 4096]).is_ok() {}
    assert!(String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap().contains("over the limit of 1 MB"));
}

#[test]
fn the_context_takes_1024_tokens_and_no_more() {
    let sandbox = Sandbox::new();
    sandbox.write("full.txt", " a".repeat(1024));
    let run = sandbox.json("generate --file full.txt -t 0");
    assert!(list(&run["ids"]).len() == 1 && run["stop"] == "context");
    sandbox.write("over.txt", " a".repeat(1025));
    sandbox.says(1, "next --file over.txt", "1,025 tokens and the model reads at most 1,024");
    sandbox.says(1, "next --ids 1,257 --model tiny", "id 257 is past the vocabulary");
}

#[test]
fn odd_prompts_get_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.says(0, "next 'sat on the ' --model tiny", "final space skews");
    sandbox.says(0, "next '' --model tiny", "starts from its end-of-text token");
}

/// `Sandbox::exits` checks that no control gets out.
#[test]
fn controls_never_reach_the_terminal() {
    let (sandbox, evil) = (Sandbox::new(), "'\x1b]0;x\x07\u{9b}2J'");
    for command in ["next --top 257", "generate -t 9", "ties --tie-gap 9", "compare -t 9", "repeat -t 9"] {
        for format in ["", "--json", "--csv"] {
            assert!(!sandbox.ok(&format!("{command} {evil} --model tiny {format}")).is_empty());
        }
    }
    for (code, line) in
        [(2, "next a -t"), (2, "next --logits"), (1, "next --file"), (1, "next a --model"), (1, "open"), (1, "lesson")]
    {
        sandbox.says(code, &format!("{line} {evil}"), "‹U+009B›");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::new();
    for line in ["next a --model tiny", "--help", "man", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(line).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}");
    }
}
