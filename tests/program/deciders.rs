//! `ties --labels` and `ties --answer`: the tokens that decide a reply's answer.

use serde_json::{Value, json};

use crate::json::assert_holds;
use crate::mock_server::Kind::*;
use crate::mock_server::{Mock, entry, ok};
use crate::sandbox::{Sandbox, list};

const CHAT: &str = "--chat --model HuggingFaceTB/SmolLM2-135M-Instruct";

/// A server that goes on from any start of “Q two so 2”. Only its first word decides the number, and after “ever” it never ends.
fn reasoning() -> Mock {
    Mock::with(Ollama, |seen| {
        let prompt = seen.body["prompt"].as_str().filter(|prompt| prompt.starts_with('Q'))?;
        let number = if prompt.contains("three") { " 3" } else { " 2" };
        let steps = [
            vec![(" two", -1.0), (" three", -1.05), (" four", -9.0)],
            vec![(" so", -1.5), (" thus", -1.52), (" ever", -1.58), (" but", -9.0)],
            vec![(number, -0.01), (" 9", -9.0)],
        ];
        let mut entries: Vec<Value> =
            steps.iter().skip(prompt.matches(' ').count()).map(|top| entry(top[0], top)).collect();
        let is_endless = prompt.contains("ever");
        if is_endless {
            let length = seen.body["options"]["num_predict"].as_u64()? as usize;
            entries = vec![entry((" on", -0.01), &[(" on", -0.01), (" off", -9.0)]); length];
        }
        let text: String = entries.iter().map(|entry| entry["token"].as_str().unwrap()).collect();
        ok(
            json!({ "response": text, "logprobs": entries, "done": true, "done_reason": if is_endless { "length" } else { "stop" } }),
        )
    })
}

#[test]
fn only_a_rival_that_ends_in_another_answer_decides() {
    let sandbox = Sandbox::new();
    let mock = reasoning();
    let call = mock.call("ties Q --answer last-number --traffic off");
    let found = sandbox.json(&call);
    let decider = json!({ "position": 1, "first": { "text": " two" }, "second": { "text": " three" }, "answer": "3" });
    assert_holds(
        &found,
        &json!({ "answer": "2", "deciders": [decider], "close_rivals": 3, "unfinished_rivals": 1 }),
        "",
    );
    assert_eq!(list(&found["deciders"]).len(), 1);
    let text = sandbox.ok(&call);
    assert!(
        text.contains("Answer: “2”. Of 3 close rivals, 1 ends in another answer. 1 couldn't be followed"),
        "{text}"
    );

    assert!(sandbox.json(&mock.call("ties Q --traffic off")).get("deciders").is_none());
    sandbox.says(2, &mock.call("ties Q --answer last-label"), "add --labels");
    sandbox.says(1, &mock.call("ties 'Q ever' --answer last-number -n 4"), "its answer hadn't ended");
}

#[test]
fn a_label_is_decided_by_its_first_token_and_has_the_audits_margin() {
    let sandbox = Sandbox::new();
    let prompt = "Classify the sentiment of this review as Positive or Negative. Answer with one word.\nReview: Worth every penny.";
    sandbox.write("p.jsonl", json!(prompt).to_string());
    let flags = format!("{CHAT} --labels Positive,Negative -n 4");
    let found = sandbox.json(&format!("ties '{prompt}' {flags}"));
    let decider = json!({ "position": list(&found["prompt_ids"]).len(), "answer": "Positive" });
    assert_holds(&found, &json!({ "answer": "Negative", "deciders": [decider] }), "");
    assert_eq!(found["margin"], sandbox.json(&format!("audit p.jsonl {flags}"))["prompts"][0]["margin"]);
}

#[test]
fn each_decider_of_a_reply_that_reasons_gives_its_answer_when_it_is_forced() {
    let sandbox = Sandbox::new();
    let question = "'Tom has 12 apples and eats 5. How many are left?'";
    let found = sandbox.json(&format!("ties {question} {CHAT} --answer last-number --tie-gap 0.3"));
    let deciders = list(&found["deciders"]);
    assert!(!deciders.is_empty() && deciders.len() < found["close_rivals"].as_u64().unwrap() as usize, "{found}");
    let reply = list(&found["steps"]).iter().map(|step| &step["id"]);
    let ids: Vec<&Value> = list(&found["prompt_ids"]).iter().chain(reply).collect();
    let prompt_length = list(&found["prompt_ids"]).len();
    for decider in deciders {
        let position = decider["position"].as_u64().unwrap() as usize;
        let forced: Vec<&Value> = ids[..position].iter().copied().chain([&decider["second"]["id"]]).collect();
        let model = "--model HuggingFaceTB/SmolLM2-135M-Instruct";
        let rest = sandbox.json(&format!("generate --ids {} {model} -t 0 -n 256", json!(forced)));
        let before = list(&found["steps"])[..position - prompt_length].iter().map(|step| &step["text"]);
        let text: String =
            before.chain([&decider["second"]["text"], &rest["text"]]).map(|it| it.as_str().unwrap()).collect();
        let last_number = text.rsplit(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty());
        assert!(decider["answer"] == json!(last_number) && decider["answer"] != found["answer"], "{decider}: {text}");
    }
}

#[cfg(unix)]
#[test]
fn the_map_shows_each_answer_and_marks_only_the_fork_that_decides() {
    let sandbox = Sandbox::first_start();
    sandbox.ok(&reasoning().call("ties Q --answer last-number --traffic off --save work.json"));
    let mut pty = sandbox.pty("open work.json");
    let terminal = pty.wait_for("→ 3").text();
    let row = |word: &str| terminal.lines().find(|row| row.contains(word) && row.contains('→')).unwrap_or_default();
    assert!(row(" two").contains("Q ◆") && row(" two").contains('┬') && row(" two").contains("→ 2"), "{terminal}");
    assert!(row("thus").contains("→ 2") && row("ever").contains("→ …") && row("three").contains("→ 3"), "{terminal}");

    sandbox.ok("export work.json --slide -o slide.svg");
    sandbox.ok("export work.json -o page.html");
    for file in ["slide.svg", "page.html"].map(|name| sandbox.read(name)) {
        assert!(file.contains(" → 2") && file.contains(" → 3") && file.contains("> ◆<"), "{file}");
    }
}

#[cfg(unix)]
#[test]
fn a_row_that_is_opened_from_an_audit_brings_its_labels_to_the_map() {
    let sandbox = Sandbox::first_start();
    sandbox.write("p.txt", "I sat on the\n");
    let mut pty = sandbox.pty("audit p.txt -n 1 --labels couch,floor --open");
    pty.wait_for("Of 1 prompt").send("\r").wait_for("␣couch").send("2").wait_for("→ couch");
    pty.wait_for("→ no answer").wait_for("couch ◆");
}
