//! The interactive program on a real pseudo-terminal.

use std::io::Read;
use std::time::{Duration, Instant};

use portable_pty::{PtySize, native_pty_system};

use crate::pty::Pty;
use crate::sandbox::Sandbox;

const TINY: &str = "abc --model tiny --seed 1";

fn started(sandbox: &Sandbox) -> Pty {
    let mut pty = sandbox.pty(TINY);
    pty.wait_for("247 more");
    assert!(!pty.is_restored());
    pty
}

#[test]
fn one_can_move_each_slider_draw_step_back_and_take_another_token() {
    let sandbox = Sandbox::new();
    let mut pty = sandbox.pty("'I sat on the' --seed 7");
    pty.wait_for("Near-tie: ␣couch leads ␣floor by 0.007");
    pty.send("tttt").wait_for("0.80").send("kkk").wait_for("40 kept").send("pp").wait_for("18 kept").wait_for("19.2%");
    pty.send("MMMM").wait_for("0.10").wait_for("10 kept");
    pty.send("0 ").wait_for("I sat on the ≈couch▌");
    pty.send("\x1b[D").wait_for("I sat on the▌ ≈couch");
    pty.send("\x1b[B\x1b[C").wait_for("I sat on the ◆≈floor▌").send("q");
    assert!(pty.finish() == 0 && pty.is_restored());
}

#[test]
fn a_paste_goes_into_the_prompt_and_never_runs_as_keys() {
    let sandbox = Sandbox::new();
    let mut pty = started(&sandbox);
    pty.send("\x1b[200~q\r\nq\x1b]0;title\x07\x1b[201~")
        .wait_for("Edit the prompt")
        .wait_for("│ q↵")
        .wait_for("q‹1B›]0;title‹07›");
    pty.send("\r").wait_for("Text").send("\x03");
    assert!(pty.finish() == 0 && !pty.raw.windows(4).any(|bytes| bytes == b"\x1b]0;"));
}

#[test]
fn any_resize_is_survived() {
    let sandbox = Sandbox::new();
    let mut pty = started(&sandbox);
    pty.resize(0, 0).send(" ").resize(1, 1).send("2").resize(30, 8).wait_for("too small");
    pty.resize(160, 45).send("1").wait_for("Probability against temperature").send("q");
    assert_eq!(pty.finish(), 0);
}

#[test]
fn a_long_burst_of_keys_is_read_to_its_end() {
    let sandbox = Sandbox::new();
    started(&sandbox).send(&("tT".repeat(1500) + "T")).wait_for("1.05");
}

#[test]
fn a_signal_restores_the_terminal_and_keeps_the_work() {
    for signal in ["TERM", "INT", "HUP"] {
        let sandbox = Sandbox::new();
        let mut pty = started(&sandbox);
        pty.send("ed\r").wait_for("Text").wait_for("d▌").signal(signal).finish();
        assert!(pty.is_restored(), "{signal}");
        sandbox.pty("open").wait_for("d▌");
    }
}

#[test]
fn ctrl_z_gives_the_terminal_back_until_the_program_is_continued() {
    let sandbox = Sandbox::new();
    let mut pty = started(&sandbox);
    pty.send("\x1a")
        .wait_until("the shell's screen", |pty| !pty.screen().alternate_screen() && !pty.screen().hide_cursor());
    eventually(|| pty.is_restored());
    // The first signal may come just before the program has stopped.
    eventually(|| !pty.signal("CONT").is_restored());
    pty.wait_for("247 more").send("t").wait_for("0.95").send("q");
    assert!(pty.finish() == 0 && pty.is_restored());
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn the_program_ends_when_the_terminal_closes_with_or_without_a_signal() {
    for gets_signal in [true, false] {
        let sandbox = Sandbox::new();
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut command = sandbox.pty_command(&format!("{TINY} --theme dark"));
        command.set_controlling_tty(gets_signal);
        let mut child = pair.slave.spawn_command(command).unwrap();
        let mut output = pair.master.try_clone_reader().unwrap();
        let (mut seen, mut chunk) = (Vec::new(), [0; 4096]);
        while !String::from_utf8_lossy(&seen).contains("more") {
            let read = output.read(&mut chunk).unwrap();
            seen.extend(&chunk[..read]);
        }
        drop((output, pair));
        eventually(|| child.try_wait().unwrap().is_some());
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn the_theme_follows_the_background_and_no_color() {
    let mut sandbox = Sandbox::new();
    let bar_colour = |sandbox: &Sandbox, is_light, flags| {
        let mut pty = sandbox.pty(&format!("--logits a=2,b=1 --seed 1 {flags}"));
        pty.is_light = is_light;
        pty.wait_for("Clear leader");
        let mut cells = (0..24)
            .flat_map(|row| (0..80).map(move |column| (row, column)))
            .filter_map(|(row, column)| pty.screen().cell(row, column));
        cells.find(|cell| cell.contents() == "▇" || cell.contents() == "█").unwrap().fgcolor()
    };
    let dark = bar_colour(&sandbox, false, "");
    let light = bar_colour(&sandbox, true, "");
    assert!(dark != light && bar_colour(&sandbox, false, "--theme light") == light);
    assert_eq!(bar_colour(sandbox.set("NO_COLOR", "1"), false, ""), vt100::Color::Default);
}

#[test]
fn play_runs_until_it_is_paused() {
    let sandbox = Sandbox::new();
    sandbox
        .pty("--probs go=1")
        .wait_for("100%")
        .send("g")
        .wait_for("g pause")
        .wait_for("go go go")
        .send("g")
        .wait_until("no pause key", |pty| !pty.text().contains("g pause"));
}

#[test]
fn a_lesson_that_a_page_could_not_show_as_it_is_written_is_refused() {
    let sandbox = Sandbox::new();
    for (set, say, flags, code, words) in [
        (", ban = ['c']", "Hi", "", 1, "step 1 can't be recorded: c is no single token"),
        ("", "See {third}.", "", 1, "no value for a figure in “See ….”"),
        ("", "Hi", "-t 0.3", 2, "sets its own sampling"),
    ] {
        sandbox
            .write("own.toml", format!("title = 'T'\n[[step]]\nsay = '{say}'\nset = {{ probs = 'a=.6,b=.4'{set} }}"));
        sandbox.says(code, &format!("lesson own.toml -o page.html {flags}"), words);
    }
}

#[test]
fn a_teachers_lesson_runs_from_its_file() {
    let sandbox = Sandbox::new();
    sandbox.write("class.toml", "title = 'Mine'\n[[step]]\nset = { probs = 'a=3,b=1' }\nsay = 'It has {first.now}.'\ntry = { temperature = 0 }\nthen = 'Now {first.now}.'");
    sandbox
        .pty("lesson class.toml --model tiny")
        .wait_for("Mine · 1 of 1")
        .wait_for("It has 75.0%.")
        .send("0")
        .wait_for("Now 100%.");
}

#[test]
fn a_first_start_is_plain_and_the_details_are_remembered_but_not_in_a_lesson() {
    let sandbox = Sandbox::first_start();
    let mut pty = sandbox.pty(TINY);
    assert!(!pty.wait_for("all others").text().contains("entropy"));
    assert_eq!(pty.send(".").wait_for("entropy").send("q").finish(), 0);
    sandbox.pty(TINY).wait_for("entropy");
    assert!(!sandbox.pty("lesson temperature --model tiny").wait_for("all others").text().contains("entropy"));
    Sandbox::first_start().pty(&format!("{TINY} --details")).wait_for("entropy");
}

#[test]
fn a_dumb_terminal_is_pointed_to_the_commands() {
    let mut command = Sandbox::new().pty_command("--probs a=1");
    command.cwd("/");
    command.get_argv_mut().splice(0..0, ["/usr/bin/env".into(), "TERM=dumb".into()]);
    let mut pty = Pty::start(command);
    assert!(pty.finish() == 2 && pty.text().contains("use next, generate") && !pty.raw.contains(&0x1b));
}

#[test]
fn a_late_answer_about_colours_is_not_run_as_keys() {
    let sandbox = Sandbox::new();
    let mut pty = started(&sandbox);
    pty.send("\x1b]10;rgb:eeee/dddd/0000\x07\x1b]11;rgb:2222/3333/4444\x1b\\\x1b[?1;2c");
    pty.send("t").wait_for("0.95").wait_for("abc▌").wait_for("247 more");
    assert!(pty.text().lines().next().unwrap().trim_end().ends_with("seed 1"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_resize_after_an_unknown_key_is_drawn() {
    let sandbox = Sandbox::new();
    let mut pty = started(&sandbox);
    // Nothing on screen shows that the key has been read, but the system counts what a process reads.
    let counts = format!("/proc/{}/io", pty.pid());
    let bytes_read = || std::fs::read_to_string(&counts).unwrap().lines().next().map(String::from);
    let before = bytes_read();
    pty.send("\x1b[E");
    while bytes_read() == before {
        std::thread::sleep(Duration::from_millis(5));
    }
    pty.resize(160, 45).wait_for("Probability against temperature");
}

#[test]
fn a_sentence_typed_at_the_first_screen_becomes_the_prompt_and_changes_no_setting() {
    let sentences = [
        "My dog is",
        "The capital of France is",
        "Once upon a time",
        "Tomorrow we go",
        "Peter said",
        "a cat sat",
        "Every day",
        "Mr. Smith went",
        "some people say",
        "Let me",
        "make tea",
    ];
    let type_in = |sentence: &str, milliseconds| {
        let sandbox = Sandbox::first_start();
        let mut pty = sandbox.pty(&format!("{TINY} --save work.json"));
        pty.wait_for("e your own text").send("e");
        for letter in sentence.chars() {
            pty.send(&letter.to_string());
            std::thread::sleep(Duration::from_millis(milliseconds));
        }
        pty.wait_for("when you're done").send("\r").wait_for("e your own text").wait_for(&format!("{sentence}▌"));
        assert_eq!(pty.send("\x03").finish(), 0);
        let saved: serde_json::Value = serde_json::from_str(&sandbox.read("work.json")).unwrap();
        sandbox.ok(&format!("generate {TINY} -n 1 --save plain.json"));
        let plain: serde_json::Value = serde_json::from_str(&sandbox.read("plain.json")).unwrap();
        assert_eq!(saved["settings"], plain["settings"], "{sentence}");
        // Two roots with their prompts, a token for each byte, and nothing drawn.
        assert_eq!(saved["nodes"].as_array().unwrap().len(), 2 + "abc".len() + sentence.len(), "{sentence}");
    };
    std::thread::scope(|scope| {
        for (sentence, milliseconds) in sentences.into_iter().flat_map(|sentence| [(sentence, 30), (sentence, 550)]) {
            scope.spawn(move || type_in(sentence, milliseconds));
        }
    });
}

#[test]
fn a_draw_plays_by_itself_and_then_the_word_joins_the_text() {
    let sandbox = Sandbox::first_start();
    let mut pty = sandbox.pty("--probs go=1");
    pty.wait_for("100%").send(" ").wait_for("go▌").wait_for("fell on go");
    assert!(String::from_utf8_lossy(&pty.raw).contains("picks"));
}

#[test]
fn a_mouse_report_whose_escape_comes_early_does_nothing() {
    let sandbox = Sandbox::new();
    let mut pty = started(&sandbox);
    pty.send("ex").wait_for("Edit the prompt").send("\x1b");
    std::thread::sleep(Duration::from_millis(5));
    pty.send("[<0;10;10M").send("y\r").wait_for("xy▌");
    assert!(pty.text().contains("1.00") && !pty.text().contains("near-tie under"), "{}", pty.text());
}
