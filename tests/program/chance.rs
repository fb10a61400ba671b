//! The chance of another answer: what it predicts, how it is said, and what it costs on a server.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::mock_server::Kind::*;
use crate::mock_server::{Mock, Seen, entry, ok};
use crate::sandbox::{Sandbox, assert_near, list};

fn chance(margin: &Value) -> f64 {
    margin["change_probability"].as_f64().unwrap()
}

#[test]
fn an_audit_is_sorted_by_the_chance_whose_bands_are_the_verdicts() {
    let sandbox = Sandbox::new();
    sandbox.write("p.txt", "Monday, Tuesday, Wednesday,\nI sat on the\nOne, two, three,\nThe capital of France is\n");
    let audit = sandbox.json("audit p.txt -n 2");
    let margins: Vec<&Value> = list(&audit["prompts"]).iter().map(|row| &row["margin"]).collect();
    for margin in &margins {
        let band = match chance(margin) {
            0.05.. => "flips",
            0.001.. => "at_risk",
            _ => "holds",
        };
        assert!(margin["verdict"] == band && margin["seen"].is_null(), "{margin}");
    }
    assert!(audit["summary"]["flips"] != 0 && audit["summary"]["holds"] != 0, "{}", audit["summary"]);
    assert_near(&audit["summary"]["change_probability"], margins.iter().map(|it| chance(it)).sum::<f64>() / 4.0, 1e-12);

    let csv = sandbox.ok("audit p.txt -n 2 --csv");
    let mut table = csv::Reader::from_reader(csv.as_bytes());
    let column = table.headers().unwrap().iter().position(|name| name == "change_probability").unwrap();
    let chances: Vec<f64> = table.records().map(|row| row.unwrap()[column].parse().unwrap()).collect();
    assert!(chances.len() == 4 && chances.is_sorted_by(|a, b| a >= b), "{csv}");

    let text = sandbox.ok("audit p.txt -n 2");
    assert!(
        text.contains("expect another answer in about ") && text.contains("simulated, not seen on a server"),
        "{text}"
    );
    assert!(text.contains("<1 in 1,000"), "{text}");
}

#[test]
fn the_chance_is_about_the_share_of_a_busy_servers_runs_that_change() {
    let sandbox = Sandbox::new();
    let prompts = ["I sat on the", "The capital of France is", "My favourite animal is the", "She opened the door and"];
    let (mut predicted, mut observed) = (0.0, 0);
    for prompt in prompts {
        let found = sandbox.json(&format!("ties '{prompt}' -n 1"));
        predicted += 20.0 * chance(&found["margin"]);
        let repeat = sandbox.json(&format!("repeat '{prompt}' -n 1 -t 0 --runs 20 --busy --server-seed 1"));
        let others = list(&repeat["outputs"]).iter().filter(|output| output["text"] != found["text"]);
        observed += others.map(|output| output["count"].as_u64().unwrap()).sum::<u64>();
    }
    assert!(observed >= 10 && (0.5..2.0).contains(&(predicted / observed as f64)), "{predicted} against {observed}");
}

#[test]
fn ties_includes_the_draw_once_a_temperature_is_given() {
    let sandbox = Sandbox::new();
    let prompt = "'Monday, Tuesday, Wednesday,'";
    assert_eq!(sandbox.json(&format!("ties {prompt} -n 1"))["margin"]["verdict"], "holds");
    let best = &sandbox.json(&format!("next {prompt} -t 1.2"))["candidates"][0];
    let margin = &sandbox.json(&format!("ties {prompt} -n 1 -t 1.2"))["margin"];
    assert_near(&margin["change_probability"], 1.0 - best["probability"].as_f64().unwrap(), 1e-9);
    assert!(sandbox.ok(&format!("ties {prompt} -n 1 -t 1.2")).contains("the draw included"));
}

/// A reply of one token, in which "a" leads "b" by this gap.
fn with_gap(gap: f64) -> Option<String> {
    let top = [("a", -1.0), ("b", -1.0 - gap)];
    let winner = top[usize::from(gap < 0.0)];
    ok(json!({ "response": winner.0, "logprobs": [entry(winner, &top)] }))
}

fn prompt_of(seen: &Seen) -> String {
    seen.body["prompt"].as_str().unwrap().to_owned()
}

/// A server whose gap for each prompt goes through these values, one a request, and then stays at the last.
fn with_gaps(prompts: &'static [(&str, &[f64])]) -> Mock {
    let sent = Mutex::new(Vec::new());
    Mock::with(Ollama, move |seen| {
        let (_, gaps) = prompts.iter().find(|(prompt, _)| *prompt == prompt_of(seen))?;
        let mut sent = sent.lock().unwrap();
        let turn = sent.iter().filter(|&earlier| *earlier == prompt_of(seen)).count();
        sent.push(prompt_of(seen));
        with_gap(gaps[turn.min(gaps.len() - 1)])
    })
}

#[test]
fn a_server_gets_two_repeats_for_a_far_race_and_four_for_a_close_one() {
    const PROMPTS: &[(&str, &[f64])] =
        &[("Far", &[3.0, 3.1, 2.9]), ("Close", &[0.3, 0.4, 0.2, 0.35, 0.25]), ("Lost", &[0.1, -0.1, 0.2])];
    let sandbox = Sandbox::new();
    sandbox.write("p.txt", "Far\nClose\nLost\n");
    let call = "audit p.txt -n 1 --traffic off --parallel 1";
    let mock = with_gaps(PROMPTS);
    let audit = sandbox.json(&mock.call(call));
    for (row, (verdict, runs, changed)) in
        list(&audit["prompts"]).iter().zip([("holds", 3, 0), ("at_risk", 5, 0), ("flips", 3, 1)])
    {
        assert!(
            row["margin"]["verdict"] == verdict && row["margin"]["seen"] == json!({ "runs": runs, "changed": changed }),
            "{row}"
        );
        assert_eq!(mock.bodies().iter().filter(|body| body["prompt"] == row["prompt"]).count(), runs);
    }
    assert!(sandbox.ok(&with_gaps(PROMPTS).call(call)).contains("On the server, 1 answer was seen to change."));

    let ties = |prompt: &str| sandbox.ok(&with_gaps(PROMPTS).call(&format!("ties {prompt} -n 1 --traffic off")));
    assert!(ties("Lost").contains("A change was seen on the server, in 1 of 3 runs."));
    assert!(ties("Close").contains("That is estimated: no change was seen in 5 runs."));
}

#[test]
fn a_prompt_whose_figures_stand_still_takes_the_wobble_of_the_others() {
    let sandbox = Sandbox::new();
    let verdict_of_the_last = |rows: &str| {
        sandbox.write("p.txt", rows);
        let mock = with_gaps(&[("Restless", &[3.0, 3.2, 2.8]), ("Still", &[0.3])]);
        let audit = sandbox.json(&mock.call("audit p.txt -n 1 --traffic off --parallel 1"));
        list(&audit["prompts"]).last().unwrap()["margin"]["verdict"].clone()
    };
    assert_eq!([verdict_of_the_last("Still\n"), verdict_of_the_last("Restless\nStill\n")], ["holds", "at_risk"]);
}

#[test]
fn several_prompts_checks_go_out_at_once_up_to_the_limit() {
    #[derive(Default)]
    struct Load {
        answered_once: HashSet<String>,
        repeats_out: usize,
        most: usize,
    }
    let load = Arc::new(Mutex::new(Load::default()));
    let shared = load.clone();
    let mock = Mock::with(Ollama, move |seen| {
        let lock = || shared.lock().unwrap();
        if lock().answered_once.insert(prompt_of(seen)) || !prompt_of(seen).starts_with("Row") {
            return with_gap(3.0);
        }
        let mut load = lock();
        load.repeats_out += 1;
        load.most = load.most.max(load.repeats_out);
        drop(load);
        // A repeat is held until the limit has been reached, so a program that sends fewer at once is found out.
        let start = Instant::now();
        while lock().most < 5 && start.elapsed() < Duration::from_secs(10) {
            std::thread::sleep(Duration::from_millis(5));
        }
        std::thread::sleep(Duration::from_millis(300));
        lock().repeats_out -= 1;
        with_gap(3.0)
    });
    let sandbox = Sandbox::new();
    sandbox.write("p.txt", (0..6).map(|row| format!("Row{row}\n")).collect::<String>());
    assert_eq!(sandbox.json(&mock.call("audit p.txt -n 1 --traffic off --parallel 5"))["summary"]["holds"], 6);
    // Each prompt has only two repeats, so five at once belong to three prompts.
    assert_eq!(load.lock().unwrap().most, 5);
}

#[test]
fn llama_cpp_applies_a_chats_template_once_for_all_its_paths() {
    let mock = Mock::of(LlamaCpp);
    Sandbox::new().ok(&mock.call("ties A --chat --tie-gap 1 --parallel 1 --traffic off"));
    let sent_to = |path: &str| mock.seen().iter().filter(|seen| seen.path == path).count();
    assert!(sent_to("/completion") > 3 && sent_to("/apply-template") == 1, "{:?}", mock.seen());
}
