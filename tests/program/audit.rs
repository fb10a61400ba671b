//! The margin, influence and `audit`.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_near, list};

const CHAT: &str = "--chat --model HuggingFaceTB/SmolLM2-135M-Instruct";
const TEMPLATE: &str =
    "Classify the sentiment of this review as Positive or Negative. Answer with one word.\nReview: {text}";

#[test]
fn the_prompt_that_a_fixed_threshold_called_stable_is_fragile() {
    let sandbox = Sandbox::new();
    let prompt = format!("'{}' {CHAT} -t 0", TEMPLATE.replace("{text}", "Worth every penny."));
    let found = sandbox.json(&format!("ties {prompt}"));
    let margin = &found["margin"];
    assert_eq!([&margin["verdict"], &found["unstable_by"], &margin["first"]["text"]], ["flips", "ties", "Negative"]);
    assert_near(&margin["gap"], 0.118, 0.001);
    assert!(
        margin["change_probability"].as_f64() >= Some(0.05)
            && list(&found["ties"]).iter().all(|tie| tie["in_prompt"] == true)
    );
    assert_eq!(sandbox.json(&format!("repeat {prompt} --busy -n 4 --server-seed 1"))["distinct"], 2);

    let text = sandbox.ok(&format!("ties {prompt}"));
    let answer: Vec<&str> = text.lines().skip(3).take(2).collect();
    assert!(answer[0] == "Greedy: Negative" && answer[1].ends_with("would be “Positive”."), "{text}");
    assert!(text.contains("The reply flips: it changes in about ") && !text.contains("stable"), "{text}");
    assert!(text.contains("That is simulated, not seen on a server.\nMeasured against bf16"), "{text}");
}

/// Token `id`'s logit after these ids, and the best other one.
fn lead(sandbox: &Sandbox, ids: &[Value], id: &Value, flags: &str) -> f64 {
    let ids: Vec<String> = ids.iter().map(Value::to_string).collect();
    let next = sandbox.json(&format!("next --ids {} --model tiny --top 257 {flags}", ids.join(",")));
    let logit = |is_it: bool| {
        list(&next["candidates"]).iter().find(|token| (token["id"] == *id) == is_it).unwrap()["logit"].as_f64()
    };
    logit(true).unwrap() - logit(false).unwrap()
}

#[test]
fn the_margins_gap_is_what_next_gives_whatever_the_cache_holds() {
    let sandbox = Sandbox::new();
    let found = sandbox.json("ties 'one two' --model tiny -n 11");
    let margin = &found["margin"];
    let reply = list(&found["steps"]).iter().map(|step| step["id"].clone());
    let ids: Vec<Value> = list(&found["prompt_ids"]).iter().cloned().chain(reply).collect();
    let before = &ids[..margin["position"].as_u64().unwrap() as usize];
    let gap = lead(&sandbox, before, &margin["first"]["id"], "");
    assert_near(&margin["gap"], gap, 1e-9);
    let smallest = list(&found["steps"]).iter().filter_map(|step| step["gap"].as_f64()).fold(f64::INFINITY, f64::min);
    assert_eq!(margin["smallest_gap"], smallest);

    assert_eq!(sandbox.json("ties 'one two' --model tiny -n 11 --cache-mb 1")["margin"], *margin);
    assert_eq!(sandbox.json("ties a --model tiny --kernels stock")["margin"], Value::Null);
}

#[test]
fn a_words_influence_is_the_change_that_leaving_it_out_makes() {
    let sandbox = Sandbox::new();
    let found = sandbox.json("ties 'one two three' --model tiny -n 1 --influence");
    let margin = &found["margin"];
    let words: Vec<&Value> = list(&found["influence"]).iter().map(|word| &word["word"]).collect();
    assert_eq!(words, ["one", "two", "three"]);
    let next = sandbox.json("next 'one three' --model tiny --top 257");
    let logit = |which: &str| {
        list(&next["candidates"]).iter().find(|token| token["id"] == margin[which]["id"]).unwrap()["logit"]
            .as_f64()
            .unwrap()
    };
    assert_near(
        &found["influence"][1]["gap_change"],
        logit("first") - logit("second") - margin["gap"].as_f64().unwrap(),
        1e-9,
    );
}

#[test]
fn an_audit_gives_each_prompt_what_ties_gives_and_lists_the_most_fragile_first() {
    let sandbox = Sandbox::new();
    let rows: Vec<String> = (0..15).map(|row| format!("=row {row}")).collect();
    sandbox.write("p.txt", rows.join("\r\n"));
    let audit = sandbox.json("audit p.txt --model tiny --template '{text}!' --template 'Say {text}'");
    assert_eq!([&audit["summary"]["count"], &audit["templates"][1]["count"]], [30, 15]);
    for (place, index, prompt) in [(0, 0, "=row 0!"), (27, 13, "Say =row 13")] {
        let ties = sandbox.json(&format!("ties '{prompt}' --model tiny -n 16"));
        let expected = json!({ "index": index, "prompt": prompt, "reply": ties["text"], "margin": ties["margin"], "labels": null });
        crate::json::assert_holds(&audit["prompts"][place], &expected, prompt);
    }

    sandbox.write("p.txt", "Monday, Tuesday, Wednesday,\n=row 0\nOne, two, three,\n");
    let csv = sandbox.ok("audit p.txt -n 3 --csv");
    let records: Vec<_> = csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap).collect();
    let ranks: Vec<_> = records
        .iter()
        .map(|row| ["flips", "at_risk", "holds"].iter().position(|&verdict| verdict == &row[5]))
        .collect();
    assert!(ranks.is_sorted() && ranks[0] < ranks[2] && records[0][3].starts_with("'=row"), "{csv}");
}

#[test]
fn labels_have_the_chance_of_their_whole_spellings() {
    let sandbox = Sandbox::new();
    sandbox.write("p.txt", "x");
    let labels = &sandbox.json("audit p.txt --model tiny -n 1 --labels 1,10,a")["prompts"][0]["labels"];
    let chance = |text: &str| -> f64 {
        let found = sandbox.json(&format!("ties 'x{text}' --model tiny -n 1"));
        list(&found["prompt_tokens"]).iter().filter_map(|token| token["raw_probability"].as_f64()).product()
    };
    let ten = chance("10") + chance(" 10");
    assert_near(&labels["probabilities"]["10"], ten, 1e-12);
    assert_near(&labels["probabilities"]["1"], chance("1") + chance(" 1") - ten, 1e-12);
    assert_near(&labels["probabilities"]["a"], ["a", " a", "A", " A"].map(chance).iter().sum(), 1e-12);
}

#[test]
fn labels_are_read_where_the_reply_gives_one() {
    let sandbox = Sandbox::new();
    sandbox.write("p.jsonl", r#"[{"role": "user", "content": "What is the capital of France?"}]"#);
    let found = &sandbox.json(&format!("audit p.jsonl {CHAT} --labels Lyon,paris --answer last-label"))["prompts"][0];
    // 37 tokens of prompt, and then "The capital of France is".
    assert_eq!(
        [&found["reply"], &found["labels"]["position"]],
        [&json!("The capital of France is Paris."), &json!(42)]
    );
    assert!(
        found["labels"]["probabilities"]["paris"].as_f64() > Some(0.9) && found["labels"]["gap"].as_f64() > Some(5.0)
    );
}

#[test]
fn a_race_between_two_spellings_of_one_label_is_not_fragile() {
    let sandbox = Sandbox::new();
    let verdict = |prompt: &str, flags: &str| {
        sandbox.write("p.txt", prompt);
        sandbox.json(&format!("audit p.txt -n 4 {flags}"))["prompts"][0]["margin"]["verdict"].clone()
    };
    assert_eq!(verdict("I sat on the", "--labels couch,floor"), "flips");
    let level = "--bias ' Yes=10' --bias ' yes=10.2'";
    assert_eq!(sandbox.json(&format!("ties 'Answer yes or no:' -n 1 {level}"))["margin"]["verdict"], "flips");
    assert_eq!(verdict("Answer yes or no:", &format!("{level} --labels yes,no")), "holds");
}

#[test]
fn a_tie_that_the_greedy_token_always_wins_flips_only_if_a_coin_settles_ties() {
    let verdict =
        |flags: &str| Sandbox::new().json(&format!("ties 'Salt and' -n 1 {flags}"))["margin"]["verdict"].clone();
    assert_eq!([verdict(""), verdict("--tie-break coin")], ["holds", "flips"]);
}

#[test]
fn the_help_shows_what_an_audit_needs() {
    let help = Sandbox::new().ok("audit --help");
    assert!(help.contains("--expect") && help.contains("--server") && !help.contains("--top-k"), "{help}");
}

#[test]
fn bad_rows_are_reported_and_fail_on_sets_the_exit_code() {
    let sandbox = Sandbox::new();
    sandbox.write("p.csv", format!("id,prompt\n1,abc\n2,\n3,{}\n4,d\n", "x".repeat(500)));
    let [printed, warnings] = sandbox.exits(1, "audit p.csv --model tiny -n 1");
    assert!(
        printed.contains("Of 4 prompts, 2 are unchecked.") && warnings.contains("p.csv, line 3: its prompt is empty"),
        "{warnings}"
    );
    assert!(warnings.contains("line 4: the prompt has 500 tokens"), "{warnings}");
    sandbox.says(1, "audit p.csv --model tiny -n 1 --fail-on flips", "2 rows couldn't be checked");

    sandbox.write("firm.txt", "Monday, Tuesday, Wednesday,");
    sandbox.write("fragile.txt", "I sat on the");
    sandbox.ok("audit firm.txt -n 1 --fail-on at-risk");
    sandbox.says(1, "audit fragile.txt -n 1 --fail-on flips", "1 is fragile");
    sandbox.says(2, "audit firm.txt --template 'no hole'", "needs {text}");
    sandbox.says(2, "audit firm.txt --labels yes,Yes", "different labels");
}

#[test]
fn against_lists_what_changed_since_a_version_1_audit() {
    let sandbox = Sandbox::new();
    sandbox.write("then.json", include_str!("../fixtures/audit-v1.json"));
    sandbox.write("p.txt", "A new row\nMonday, Tuesday, Wednesday,\nI sat on the\n");
    let same = &sandbox.json("audit p.txt --against then.json")["against"];
    crate::json::assert_holds(
        same,
        &json!({ "fingerprint_changed": false, "changed": [], "added": 1, "removed": 0 }),
        "",
    );

    let other = sandbox.json("audit p.txt --against then.json --model HuggingFaceTB/SmolLM2-135M");
    let change = list(&other["against"]["changed"]).iter().find(|change| change["line"] == 3).unwrap();
    assert!(change["earlier_reply"] == " couch and" && change["reply"] == other["prompts"][2]["reply"], "{change}");
    assert!(
        sandbox.ok("audit p.txt --against then.json --model HuggingFaceTB/SmolLM2-135M").contains("was “couch and”")
    );
    sandbox.says(1, "audit p.txt --against p.txt", "isn't a readable report from audit --json");
}

#[cfg(unix)]
#[test]
fn ctrl_c_writes_what_is_done() {
    let sandbox = Sandbox::new();
    sandbox.write("p.txt", (0..20_000).map(|row| format!("row {row}\n")).collect::<String>());
    let mut command = sandbox.pty_command("audit p.txt --model tiny --json");
    command.get_argv_mut().splice(0..0, ["sh", "-c", "exec \"$@\" > out.json", "sh"].map(Into::into));
    let mut pty = crate::pty::Pty::start(command);
    pty.wait_until("progress", |pty| pty.text().contains("Working") && !pty.text().contains(" 0%")).send("\x03");
    assert_eq!(pty.finish(), 130);
    let audit: Value = serde_json::from_str(&sandbox.read("out.json")).unwrap();
    assert!(audit["complete"] == false && (100..20_000).contains(&list(&audit["prompts"]).len()));
}

#[cfg(unix)]
#[test]
fn a_file_opens_on_the_fifth_screen_from_the_command_and_from_inside() {
    let sandbox = Sandbox::first_start();
    sandbox.write("a.csv", "prompt\nalpha\nbeta\n");
    sandbox.write("b.txt", "gamma\n");
    let mut pty = sandbox.pty("audit a.csv --model tiny --open");
    pty.wait_for("Of 2 prompts").send("inone.txt\r").wait_for("can't read").send("ib.txt\r").wait_for("Of 1 prompt,");
    pty.send("\r").wait_for("all others").wait_for("gamma");
}

#[test]
fn a_row_that_would_be_misread_is_named() {
    let sandbox = Sandbox::new();
    let rows = [r#"{"id": 1}"#, r#"{"id": 2, "prompt": "I\u00a0sat"}"#, r#"{"id": 3, "prompt": "I sat "}"#];
    sandbox.write("p.jsonl", rows.join("\n"));
    for cause in
        ["line 1: which column holds the prompts?", "line 2: The prompt has a no-break", "line 3: The final space"]
    {
        sandbox.says(1, "audit p.jsonl -n 1", cause);
    }
    sandbox.write("p.txt", "The cafe\u{301} is");
    sandbox.says(0, "audit p.txt -n 1", "line 1: The prompt has an accent stored apart");
}

mod big_models {
    use super::*;

    /// The first changes in one run of twenty, and the second's race is a little over two wobbles.
    #[test]
    #[ignore = "downloads 724 MB"]
    fn replies_that_seldom_change_are_not_said_to_hold() {
        let sandbox = Sandbox::new();
        let prompts = [
            "Which team should get this ticket: Billing, Technical or Sales? Answer with one word. Ticket: Where is my refund?",
            "Is this message Polite or Rude? Answer with one word. Message: Could you please take a look?",
        ];
        sandbox.write("p.txt", prompts.join("\n"));
        let audit = sandbox.json("audit p.txt --chat -n 2");
        assert!(audit["summary"]["count"] == 2 && audit["summary"]["holds"] == 0, "{audit}");
    }
}
