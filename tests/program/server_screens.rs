//! The interface on a server: what it asks, and when.

use std::sync::Mutex;
use std::sync::mpsc::channel;

use serde_json::json;

use crate::mock_server::Kind::*;
use crate::mock_server::{Mock, chat, entry};
use crate::sandbox::Sandbox;

const RIGHT: &str = "\x1b[C";
const LEFT: &str = "\x1b[D";
const DOWN: &str = "\x1b[B";

#[test]
fn only_a_step_or_enter_sends_a_request_and_the_screen_counts_them() {
    let mock = Mock::of(LlamaCpp);
    let sandbox = Sandbox::first_start();
    let mut pty = sandbox.pty(&mock.call("A --tie-gap 1"));
    pty.wait_for("␣red")
        .wait_for("all unseen tokens")
        .wait_for("20.0%")
        .wait_for("toy at 127.0.0.1")
        .wait_for("3 requests");
    pty.send("t")
        .wait_for("among the top 2")
        .send("T.2")
        .wait_for("only when you press G")
        .send("4")
        .wait_for("its own arithmetic");
    pty.send("3").wait_for("Enter sends them").send("5").wait_for("fragile first").send("1.e typed").wait_for("typed");
    pty.send("\x1b").wait_for("␣red").send(DOWN).send(RIGHT).wait_for("␣fox").wait_for("4 requests");
    assert_eq!((mock.seen().len(), &mock.last_body()["prompt"]), (4, &json!(["A", 1])));
    pty.send(LEFT).wait_for("␣red").send("3").wait_for("Enter sends them").send("\r").wait_for("2 sampled runs gave");
    pty.send("t").wait_for("Enter sends them");
    assert_eq!(mock.seen().len(), 7);
    pty.send(":margin\r").wait_for("The greedy text holds");
    pty.send("444").wait_for("real server");
    assert!(!pty.text().contains("b busy"), "{}", pty.text());
}

#[test]
fn keys_answer_while_a_request_is_out_and_it_is_sent_once() {
    let (release, released) = channel();
    let released = Mutex::new(released);
    let mock = Mock::with(LlamaCpp, move |_| released.lock().unwrap().recv().err().map(|_| String::new()));
    let sandbox = Sandbox::first_start();
    let mut pty = sandbox.pty(&mock.call("A"));
    pty.wait_for("Asking the server")
        .send("t")
        .wait_for("0.95")
        .send("e")
        .wait_for("Enter sends")
        .send("\x1b")
        .wait_for("Asking");
    release.send(()).unwrap();
    pty.wait_for("␣red");
    assert_eq!(mock.seen().len(), 3);
    assert_eq!(pty.send(RIGHT).wait_for("Asking").send("q").finish(), 0);
}

#[test]
fn a_hosted_chat_has_figures_along_its_own_reply_and_says_why_not_elsewhere() {
    let mock = Mock::of(OpenAi);
    let sandbox = Sandbox::first_start();
    let mut pty = sandbox.pty(&mock.call("A --chat"));
    pty.wait_for("␣red").send(RIGHT).wait_for("␣fox").send(RIGHT).wait_for("␣runs").send(DOWN).send(RIGHT);
    pty.wait_for("can't continue a reply");
}

#[test]
fn a_saved_file_shows_its_charts_and_contacts_its_server_only_when_told() {
    let mock = Mock::of(LlamaCpp);
    let sandbox = Sandbox::first_start();
    sandbox.ok(&mock.call("generate A -t 0 -n 2 --save saved.json"));
    let before = mock.seen().len();
    let mut pty = sandbox.pty("open saved.json");
    pty.wait_for("␣red")
        .wait_for("not connected")
        .send(RIGHT)
        .wait_for("␣fox")
        .send(RIGHT)
        .wait_for("No figures were saved");
    pty.send("3\r").send("3").wait_for("needs a server").send("1:connect\r").wait_for("Address");
    assert_eq!(mock.seen().len(), before);
    pty.send("\r").wait_for("␣runs");
    assert_eq!(mock.last_body()["prompt"], "A red fox");
}

#[test]
fn a_pin_sets_a_server_beside_a_local_model() {
    let mock = Mock::with(Ollama, |_| {
        crate::mock_server::ok(
            json!({ "response": " couch", "logprobs": [entry((" couch", -2.0), &[(" couch", -2.0)])] }),
        )
    });
    let sandbox = Sandbox::first_start();
    let mut pty = sandbox.pty("'I sat on the'");
    pty.wait_for("␣couch").send("|:connect\r").wait_for("Address").send(&mock.address).send("\r");
    pty.wait_for("pinned: gpt2")
        .wait_for("now: toy on a server")
        .wait_for("unseen")
        .wait_for("␣couch went from 8.8% to 13.5%");
}

#[test]
fn a_log_is_walked_and_never_replaced() {
    let sandbox = Sandbox::first_start();
    let entries =
        [entry(("Yes", -0.5), &[("Yes", -0.5), ("No", -1.5)]), entry((".", -0.9), &[(".", -0.9), ("!", -0.91)])];
    sandbox.write("log.json", chat("Yes.", json!(entries)).to_string());
    let mut pty = sandbox.pty("open log.json");
    pty.wait_for("logged toy")
        .wait_for("60.7%")
        .send("n")
        .wait_for("Near-tie")
        .send(DOWN)
        .send(RIGHT)
        .wait_for("The log has no figures");
    pty.send("\x13").wait_for("exploration.json").send("log.json\r").wait_for("would replace");
}

#[test]
fn the_map_of_a_server_grows_on_request_and_is_kept() {
    let mock = Mock::of(LlamaCpp);
    let sandbox = Sandbox::first_start();
    let mut pty = sandbox.pty(&mock.call("A --tie-gap 1"));
    pty.wait_for("␣red").send("2").wait_for("30.0% blue").wait_for("the model's own chances");
    assert_eq!(mock.seen().len(), 3);
    pty.send("G").wait_for("now includes the map").wait_for("runs");
    pty.send(":beam").wait_for("No action has those words");
}

/// The fields of a report that hold its results.
fn results(mut report: serde_json::Value) -> serde_json::Value {
    report
        .as_object_mut()
        .unwrap()
        .retain(|name, _| !["model", "fingerprint", "server", "settings"].contains(&name.as_str()));
    report
}

#[test]
fn runs_that_cost_requests_are_saved_whole_and_need_no_server_to_open() {
    let sandbox = Sandbox::new();
    let mock = Mock::of(LlamaCpp);
    // Fifty runs are more than the screen would make itself.
    for command in [
        "repeat A -n 3 --runs 50 -t 1 --seed 1",
        "compare A -n 3 --runs 3 --seed 1 --presence-penalty 1",
        "compare A -n 3 --runs 2 --seed 1 --ladder",
        "compare A -n 3 --runs 2 --seed 1 --sweep temperature",
    ] {
        let printed = sandbox.json(&mock.call(&format!("{command} --save work.json --force")));
        let requests = mock.seen().len();
        sandbox.ok("export work.json -o report.json --force");
        assert_eq!(results(serde_json::from_str(&sandbox.read("report.json")).unwrap()), results(printed), "{command}");
        sandbox.ok("export work.json -o slide.svg --slide --force");
        assert_eq!(mock.seen().len(), requests);
    }
}

#[test]
fn runs_from_the_screen_are_in_the_automatic_save() {
    let sandbox = Sandbox::first_start();
    let mock = Mock::of(LlamaCpp);
    let mut pty = sandbox.pty(&mock.call("A"));
    pty.wait_for("␣red").send("3").wait_for("Enter sends them").send("\r").wait_for("red fox runs far");
    assert_eq!(pty.wait_until("the runs have ended", |pty| !pty.text().contains("Running")).send("q").finish(), 0);
    sandbox.pty("open").wait_for("not connected").wait_for("red fox runs far");
}

#[test]
fn a_servers_verdict_is_saved_from_the_command_and_from_the_screen() {
    let sandbox = Sandbox::first_start();
    let mock = Mock::of(LlamaCpp);
    let printed = sandbox.json(&mock.call("ties A -n 3 --save ties.json"));
    let mut pty = sandbox.pty(&mock.call("A --save screen.json"));
    assert_eq!(pty.wait_for("␣red").send(":margin\r").wait_for("The greedy text holds").send("q").finish(), 0);

    let requests = mock.seen().len();
    sandbox.ok("export ties.json -o tree.json");
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&sandbox.read("tree.json")).unwrap()["margin"],
        printed["margin"]
    );
    sandbox.pty("open ties.json").wait_for("The greedy text holds");
    let mut opened = sandbox.pty("open screen.json");
    opened.wait_for("not connected").wait_for("␣red").send(":margin\r").wait_for("The greedy text holds");
    assert_eq!(mock.seen().len(), requests);
}
