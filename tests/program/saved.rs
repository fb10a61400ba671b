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
    let mut pty = sandbox.pty("--seed 7 -k 30");
    let (right, left, down) = ("\x1b[C", "\x1b[D", "\x1b[B");
    pty.wait_for("␣couch").send(right).wait_for("couch▌");
    pty.send(left).wait_for("►␣couch").send(down).send(right).wait_for("floor▌");
    pty.send(left).wait_for("►␣floor").send(down).send(right).wait_for("bench▌").send("t").wait_for("0.95");
    let look = |pty: &mut Pty| {
        let chart = rows(pty.send("1").wait_for("u 0."), "Next token", "entropy");
        (chart, rows(pty.send("2").wait_for("near-tied rival"), "Paths", "8 nodes"))
    };
    let before = look(&mut pty);
    eventually(|| autosaves(&sandbox).concat().contains(r#""view":"tree""#));
    pty.signal("KILL").finish();
    let after = look(sandbox.pty("open").wait_for("8 nodes"));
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

#[cfg(target_os = "linux")]
#[test]
fn a_failed_save_is_shown_and_one_can_save_elsewhere() {
    let sandbox = Sandbox::new();
    sandbox.write("state", "a file, where the folder of automatic saves should be");
    let mut pty = sandbox.pty("--probs go=1");
    pty.wait_for("100%").send(" ").wait_for("the automatic save failed");
    pty.send("s\x15/dev/full\r").wait_for("No space left").send("s\r").wait_for("Wrote exploration.json");
    pty.send("x\r\r").wait_for("Wrote neartie-explore.svg");
    assert!(sandbox.read("neartie-explore.svg").starts_with("<svg"));
    pty.send("x\r\x15slide.png\r").wait_for("must end in .svg").send("\x15slide\r").wait_for("Wrote slide.svg");
    std::fs::remove_file(sandbox.path("state")).unwrap();
    assert_eq!((pty.send("q").finish(), autosaves(&sandbox).len()), (0, 1));
}

#[test]
fn a_damaged_newer_or_foreign_file_is_explained_and_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.ok("generate a --model tiny --save work.json");
    let whole = sandbox.read("work.json");
    for (content, words) in
        [(&whole[..200], "it is damaged"), (&whole.replace("\"version\":1", "\"version\":2"), "upgrade neartie")]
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
