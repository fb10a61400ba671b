//! Work is never lost.

use crate::pty::Pty;
use crate::sandbox::Sandbox;
use crate::terminal::eventually;

fn autosaves(sandbox: &Sandbox) -> Vec<String> {
    let files = std::fs::read_dir(sandbox.path("state/neartie")).into_iter().flatten().flatten();
    let whole = files.filter(|file| file.path().extension().is_some_and(|ending| ending == "json"));
    whole.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect()
}

/// The rows from the one with `first` to the one with `last`, once both are there.
fn rows(pty: &mut Pty, first: &str, last: &str) -> Vec<String> {
    let text = pty.wait_for(first).wait_for(last).text();
    text.lines()
        .skip_while(|row| !row.contains(first))
        .take_while(|row| !row.contains(last))
        .map(str::to_owned)
        .collect()
}

#[test]
fn after_a_kill_the_same_tree_and_chart_come_back() {
    let sandbox = Sandbox::new();
    let mut pty = sandbox.pty("'I sat on the' --seed 7 -k 30");
    let right = "\x1b[C";
    let left = "\x1b[D";
    let down = "\x1b[B";
    pty.wait_for("␣couch").send(right).wait_for("couch▌");
    pty.send(left).wait_for("►␣couch").send(down).send(right).wait_for("floor▌");
    pty.send(left).wait_for("►␣floor").send(down).send(right).wait_for("bench▌");
    // The old chart stays up until the text with "bench" is scored.
    pty.wait_for("␣with").send("t").wait_for("0.95");
    let look = |pty: &mut Pty| {
        let chart = rows(pty.send("1").wait_for("␣with").wait_for("would hit"), "Next token", "entropy");
        (chart, rows(pty.send("2").wait_for("closest"), "Paths", " nodes"))
    };
    let before = look(&mut pty);
    eventually(|| autosaves(&sandbox).concat().contains(r#""view":"tree""#));
    pty.signal("KILL").finish();
    let after = look(sandbox.pty("open").wait_for(" nodes"));
    assert_eq!(after, before);
    assert!(["couch", "floor", "bench"].iter().all(|word| after.1.concat().contains(word)));
}

#[test]
fn instances_keep_their_own_saves_and_a_quick_start_hides_nothing() {
    let sandbox = Sandbox::new();
    sandbox.says(1, "open", "no saved work");
    let mut both = ["one", "two"].map(|word| (word, sandbox.pty(&format!("--probs {word}=1"))));
    for (word, pty) in &mut both {
        pty.wait_for("100%").send(" ").wait_for(&format!("{word}▌"));
    }
    eventually(|| autosaves(&sandbox).len() == 2);
    both.iter_mut().for_each(|(_, pty)| assert_eq!(pty.send("q").finish(), 0));
    let saves = autosaves(&sandbox);
    assert_eq!(sandbox.pty("--probs three=1").wait_for("100%").send("tq").finish(), 0);
    sandbox.ok("generate a --model tiny --save other.json");
    assert_eq!(sandbox.pty("open other.json").wait_for("247 more").send("q").finish(), 0);
    assert_eq!(autosaves(&sandbox), saves);
    sandbox.pty("open").wait_until("real work", |pty| pty.text().contains("one▌") || pty.text().contains("two▌"));
}

#[test]
fn trivial_starts_push_out_only_their_like_and_all_saves_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    sandbox.ok("generate a --model tiny --save real.json");
    sandbox.write("state/neartie/autosave-0.json", sandbox.read("real.json"));
    (1..=110).for_each(|start| sandbox.write(&format!("state/neartie/autosave-1{start:03}.json"), "{}"));
    assert_eq!(sandbox.pty("--probs go=1").wait_for("100%").send(" ").wait_for("go▌").send("q").finish(), 0);
    let saves = autosaves(&sandbox);
    assert!(saves.len() == 101 && saves.contains(&sandbox.read("real.json")), "{} saves", saves.len());

    let mode = |path: std::path::PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    let files = std::fs::read_dir(sandbox.path("state/neartie")).unwrap().map(|file| file.unwrap().path());
    assert!(files.filter(|path| path.extension().is_some()).all(|path| mode(path) == 0o600));
    assert_eq!(mode(sandbox.path("state/neartie")), 0o700);
}

#[test]
fn a_save_asks_before_replacing_a_file_that_it_did_not_open() {
    let sandbox = Sandbox::new();
    sandbox.write("exploration.json", "mine");
    sandbox.says(1, "generate a --model tiny --save exploration.json", "add --force");
    let mut pty = sandbox.pty("--probs go=1");
    pty.wait_for("100%").send("s\r").wait_for("Replace it?").send("n").wait_for("Nothing was written");
    assert_eq!(sandbox.read("exploration.json"), "mine");
    pty.send("s\r").wait_for("Replace it?").send("y").wait_for("Wrote exploration.json");
    sandbox.pty("open exploration.json").wait_for("100%").send(" ").wait_for("go▌").send("s\r").wait_for("Wrote");
    assert!(sandbox.read("exploration.json").contains("drawn"));
}

#[test]
fn a_long_list_of_scores_is_pasted_whole_or_not_at_all() {
    let paste = |text: &str| format!("\x1b[200~{text}\x1b[201~");
    let scores: Vec<String> = (0..200).map(|number| format!("word{number}=0.005")).collect();
    let sandbox = Sandbox::new();
    let mut pty = sandbox.pty("--probs go=1");
    pty.wait_for("100%").send(&paste(&"a=1,".repeat(20_000))).wait_for("nothing was pasted");
    pty.send(&paste(&scores.join(","))).send("\r").wait_for("190 more").wait_for("0.50%");
}

#[test]
fn text_in_the_editor_outlives_a_hang_up() {
    let sandbox = Sandbox::new();
    sandbox
        .pty("a --model tiny")
        .wait_for("247 more")
        .send("eHalf a tho")
        .wait_for("Half a tho")
        .signal("HUP")
        .finish();
    sandbox.pty("open").wait_for("Half a tho").send("ught\r").wait_for("Half a thought▌");
}

#[test]
fn an_export_asks_before_replacing_a_file() {
    let sandbox = Sandbox::new();
    sandbox.ok("repeat --probs go=1 --save work.json");
    sandbox.write("prompts.csv", "mine");
    sandbox.says(1, "export work.json -o prompts.csv", "add --force");
    assert_eq!(sandbox.pty("export work.json -o prompts.csv").wait_for("Replace prompts.csv?").send("n\r").finish(), 1);
    assert_eq!(sandbox.read("prompts.csv"), "mine");
    sandbox.ok("export work.json -o prompts.csv --force");
    assert!(sandbox.read("prompts.csv").starts_with("hash,"));
}

#[cfg(target_os = "linux")]
#[test]
fn work_is_saved_although_the_output_fails() {
    let sandbox = Sandbox::new();
    let full = std::fs::File::create("/dev/full").unwrap();
    let output = sandbox.command("generate a --model tiny --save work.json").stdout(full).output().unwrap();
    assert!(output.status.code() == Some(1) && sandbox.read("work.json").contains("drawn"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_save_is_shown_and_one_can_save_elsewhere() {
    let sandbox = Sandbox::first_start();
    sandbox.write("state", "a file, where the folder of automatic saves should be");
    let mut pty = sandbox.pty("--probs go=1");
    pty.wait_for("100%").send(" ").wait_for("the automatic save failed");
    pty.send("\x13\x15/dev/full\r").wait_for("No space left").send("\x13\r").wait_for("Wrote exploration.json");
    pty.send("\x18\r\r").wait_for("Wrote neartie-explore.svg");
    assert!(sandbox.read("neartie-explore.svg").starts_with("<svg"));
    pty.send("\x18\r\x15slide.jpg\r")
        .wait_for("must end in .svg or .png")
        .send("\x15slide\r")
        .wait_for("Wrote slide.svg");
    std::fs::remove_file(sandbox.path("state")).unwrap();
    assert_eq!((pty.send("q").finish(), autosaves(&sandbox).len()), (0, 1));
}

#[test]
fn a_damaged_newer_or_foreign_file_is_explained_and_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.ok("generate a --model tiny --save work.json");
    let whole = sandbox.read("work.json");
    for (content, words) in
        [(&whole[..200], "it is damaged"), (&whole.replace("\"version\":", "\"version\":9"), "upgrade neartie")]
    {
        sandbox.write("bad.json", content);
        sandbox.says(1, "open bad.json", words);
        assert_eq!(sandbox.read("bad.json"), content);
    }
    crate::tiny::Tiny::llama().write(&sandbox.path("llama"));
    sandbox.pty("open work.json --model llama").wait_for("Saved with tiny (fingerprint").send("q").finish();
    assert_eq!(sandbox.read("work.json"), whole);
}

#[test]
fn a_save_swaps_in_a_whole_new_file_and_never_writes_into_the_old_one() {
    let sandbox = Sandbox::new();
    sandbox.write("work.json", "old");
    std::fs::hard_link(sandbox.path("work.json"), sandbox.path("old.json")).unwrap();
    sandbox.ok("generate a --model tiny --save work.json --force");
    assert!(sandbox.read("work.json").contains("neartie exploration") && sandbox.read("old.json") == "old");
}

#[test]
fn save_on_the_interactive_program_asks_first_and_writes_at_the_end() {
    let sandbox = Sandbox::new();
    sandbox.write("work.json", "old");
    let mut pty = sandbox.pty("--probs go=1 --save work.json");
    pty.wait_for("Replace work.json?").send("y\r").wait_for("100%").send(" ").wait_for("go▌").send("q");
    assert!(pty.finish() == 0 && sandbox.read("work.json").contains("drawn"));
}

#[test]
fn a_save_asks_when_another_program_has_changed_the_file() {
    let sandbox = Sandbox::new();
    sandbox.ok("repeat --probs go=1 --save work.json");
    let [mut first, mut second] = [(); 2].map(|()| sandbox.pty("open work.json"));
    second.wait_for(" 1 output ");
    first.wait_for(" 1 output ").send("1=0.25\rs\r").wait_for("Wrote work.json");
    second.send("1=0.75\rs\r").wait_for("work.json has changed on disk").send("n").wait_for("Nothing was written");
    assert!(sandbox.read("work.json").contains(r#""temperature":0.25"#));
    second.send("s\r").wait_for("has changed on disk").send("y").wait_for("Wrote work.json");
    second.send("=0.5\r").wait_for("0.50").send("s\r").wait_for("Wrote work.json");
    eventually(|| sandbox.read("work.json").contains(r#""temperature":0.5,"#));
}

#[test]
fn save_at_the_end_asks_if_the_file_came_meanwhile_from_another_program() {
    let sandbox = Sandbox::new();
    let mut pty = sandbox.pty("--probs go=1 --save work.json");
    pty.wait_for("100%").send("s\r").wait_for("Wrote work.json");
    sandbox.write("work.json", "theirs");
    pty.send("q").wait_for("has changed on disk").send("n\r");
    assert_eq!((pty.finish(), sandbox.read("work.json").as_str()), (1, "theirs"));

    let mut pty = sandbox.pty("--probs go=1 --save own.json");
    assert_eq!(pty.wait_for("100%").send("s\r").wait_for("Wrote own.json").send("q").finish(), 0);
}

#[test]
fn a_save_sweeps_up_after_killed_saves_and_leaves_all_else() {
    let sandbox = Sandbox::new();
    let names = [".neartie-killed.tmp", ".neartie-in-use.tmp", ".work.json.backup", "neartie-notes.tmp"];
    for name in names {
        sandbox.write(name, "{");
    }
    let in_use = std::fs::File::open(sandbox.path(names[1])).unwrap();
    in_use.lock().unwrap();
    sandbox.ok("repeat --probs go=1 --save work.json");
    assert_eq!(names.map(|name| sandbox.path(name).exists()), [false, true, true, true]);
}

/// The program on a pty, under a limit that `ulimit` sets.
fn limited(sandbox: &Sandbox, limit: &str, line: &str) -> Pty {
    let mut command = sandbox.pty_command(line);
    let shell = ["/bin/sh".into(), "-c".into(), format!("ulimit {limit}; exec \"$0\" \"$@\"").into()];
    command.get_argv_mut().splice(0..0, shell);
    Pty::start(command)
}

#[test]
fn a_limit_on_file_sizes_gives_a_message_and_leaves_nothing_behind() {
    let sandbox = Sandbox::first_start();
    let mut pty = limited(&sandbox, "-f 0", "--probs go=1");
    pty.wait_for("100%")
        .send(" ")
        .wait_for("the automatic save failed")
        .send("\x13\r")
        .wait_for("can't write exploration.json");
    assert!(pty.send("q").finish() == 0 && pty.is_restored());
    assert_eq!(std::fs::read_dir(sandbox.path("state/neartie")).unwrap().count(), 0);
    assert!(!sandbox.path("exploration.json").exists());
}

/// Held in memory, each of these fields would take over 500 MB.
#[cfg(target_os = "linux")]
#[test]
fn a_huge_unknown_field_is_skipped_as_it_is_read() {
    let sandbox = Sandbox::new();
    sandbox.write("report.json", sandbox.ok("repeat --probs go=1 --save work.json --json"));
    let huge = format!("{{\"unknown\":[{}0],", "0,".repeat(16_000_000));
    let cases = [
        ("work.json", "export big.json -o out.csv --force", &["", "\"settings\":", "\"desk\":", "\"roots\":["][..]),
        ("report.json", "repeat --against big.json", &["", "\"settings\":"]),
    ];
    for (file, line, places) in cases {
        for place in places {
            sandbox.write("big.json", sandbox.read(file).replacen(&format!("{place}{{"), &format!("{place}{huge}"), 1));
            let mut pty = limited(&sandbox, "-d 400000", &format!("{line} --threads 1"));
            assert_eq!(pty.finish(), 0, "{place} {}", pty.text());
        }
    }
}

#[test]
fn a_model_that_is_cut_short_while_it_is_open_is_named_and_the_work_is_saved() {
    let sandbox = Sandbox::new();
    sandbox.write("m.gguf", include_bytes!("../inputs/eog-file-sep.gguf"));
    let mut pty = sandbox.pty("ab --model m.gguf --save work.json");
    pty.wait_for("file_sep");
    std::fs::File::options().write(true).open(sandbox.path("m.gguf")).unwrap().set_len(100).unwrap();
    pty.send("e").wait_for("when you're done").send("a b a b\r").wait_for("m.gguf was cut short or changed").send("q");
    assert!(pty.finish() == 0 && pty.is_restored());
    sandbox.write("m.gguf", include_bytes!("../inputs/eog-file-sep.gguf"));
    sandbox.ok("export work.json -o tree.csv --view tree");
    assert!(sandbox.read("tree.csv").contains("a b a b"));
}

#[test]
fn the_trees_data_holds_the_saved_paths_and_nothing_that_the_map_has_grown() {
    let sandbox = Sandbox::new();
    let run = sandbox.json("generate 'The dog and the' -n 8 --seed 3 --save work.json");
    sandbox.ok("export work.json --view tree -o tree.json");
    let tree: serde_json::Value = serde_json::from_str(&sandbox.read("tree.json")).unwrap();
    let [prompt, drawn] = crate::sandbox::list(&tree["branches"]) else { panic!("{tree}") };
    assert_eq!((&prompt["ids"], &drawn["ids"]), (&run["prompt_ids"], &run["ids"]));
    assert_eq!(drawn["how_each"], serde_json::json!(vec!["drawn"; 8]));
}
