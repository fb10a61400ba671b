//! `next`, `generate`, `ties`, `compare` and `export`, and the fields that they promise.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_near, list};
use crate::tiny::Tiny;

#[track_caller]
fn assert_has(object: &Value, fields: &str) {
    fields.split(' ').for_each(|field| assert!(object.get(field).is_some(), "no {field} in {object}"));
}

#[test]
fn every_promised_field_is_there() {
    let token = "id bytes text label";
    let promised = [
        ("next", "", "kept gap odds raw_entropy_bits entropy_bits"),
        ("next", "/candidates/0", &format!("{token} logit raw_probability probability cut_by")),
        ("next", "/tail", "count raw_probability probability"),
        ("generate", "", "ids text stop"),
        ("generate", "/steps/0", &format!("{token} rank logit probability gap draw")),
        ("ties", "", "prompt_perplexity"),
        ("ties", "/ties/0", "position in_prompt gap"),
        ("ties", "/ties/0/first", &format!("{token} continuation")),
        ("ties", "/ties/0/second", &format!("{token} continuation")),
        ("ties", "/steps/0", &format!("{token} gap leave_probability")),
        ("ties", "/prompt_tokens/0", &format!("{token} rank raw_probability")),
        ("compare", "", "distinct greedy_probability"),
        ("compare", "/greedy", "ids text loop"),
        ("compare", "/runs/0", "seed ids text diverges_at"),
        ("repeat", "", "distinct shared_prefix rows_computed"),
        ("repeat", "/outputs/0", "hash count ids text"),
    ];
    let sandbox = Sandbox::new();
    for (command, pointer, fields) in promised {
        let report = sandbox.json(&format!("{command} abc --model tiny --tie-gap 0.5"));
        assert_has(report.pointer(pointer).unwrap(), fields);
        assert_has(&report, "model fingerprint prompt_ids");
        assert_has(
            &report["settings"],
            "temperature top_k top_p min_p order seed tie_gap model revision offline threads",
        );
        assert_has(&report["settings"], "cache_mb precision split noise tie_break server_seed kernels");
    }
}

#[test]
fn every_command_writes_a_whole_table_for_both_families() {
    let sandbox = Sandbox::new();
    Tiny::llama().write(&sandbox.path("llama"));
    for (command, field, more) in [
        ("next", "candidates", 0),
        ("generate", "steps", 0),
        ("ties", "ties", 0),
        ("compare", "runs", 1),
        ("repeat", "outputs", 0),
    ] {
        for model in ["tiny --kernels stock", "llama --kernels stock", "llama --precision int8 --split 3"] {
            let line = format!("{command} abc --model {model} --seed 1 --tie-gap 0.5");
            let table = sandbox.ok(&format!("{line} --csv"));
            let rows = csv::Reader::from_reader(table.as_bytes()).into_records().map(Result::unwrap).count();
            assert_eq!(rows, list(&sandbox.json(&line)[field]).len() + more, "{line}");
        }
    }
}

#[test]
fn cut_rows_show_zero_and_their_stage() {
    let next = Sandbox::new().json("next 'I sat on the' -k 3");
    let rows = list(&next["candidates"]);
    assert_eq!([&rows[0]["label"], &rows[2]["cut_by"], &next["kept"]], [&json!("␣couch"), &Value::Null, &json!(3)]);
    assert!(rows[3..].iter().all(|row| row["probability"] == 0.0 && row["cut_by"] == "top-k"));
    for column in ["probability", "raw_probability"] {
        assert_near(
            &next["tail"][column],
            1.0 - rows.iter().filter_map(|row| row[column].as_f64()).sum::<f64>(),
            1e-12,
        );
    }
}

#[test]
fn typed_scores_need_no_model() {
    let mut sandbox = Sandbox::new();
    sandbox.unset("HF_").set("HF_HOME", "nowhere").set("HF_HUB_OFFLINE", "1");
    for (typed, best) in [("a=.5,b=0,c=.5", 0.5), ("a=.2", 1.0), ("a=1,b=3", 0.75)] {
        assert_near(&sandbox.json(&format!("next --probs {typed}"))["candidates"][0]["probability"], best, 1e-12);
    }
    assert_near(&sandbox.json("next --logits three=2.005,four=2 -t 0.1")["odds"], 1.05, 0.002);
    assert_eq!(sandbox.json("next --logits three=2.005,four=2 -t 0")["odds"], Value::Null);
}

#[test]
fn ties_finds_three_against_a() {
    let [plain, details] =
        ["", "--details"].map(|flag| Sandbox::new().ok(&format!("ties 'The tour went on for' {flag}")));
    for words in ["inside the prompt", "Sampled runs mostly leave"] {
        assert!(
            details.contains(words) && !plain.contains(words) && details.contains(plain.split_once('\n').unwrap().1)
        );
    }
    let found = Sandbox::new().json("ties 'The tour went on for'");
    let tie = &found["ties"][0];
    assert_eq!(
        [&tie["first"]["label"], &tie["second"]["label"], &tie["position"]],
        [&json!("␣three"), &json!("␣a"), &json!(5)]
    );
    assert_near(&tie["gap"], 0.0045, 0.0002);
    assert_near(&found["prompt_perplexity"], 92.9128, 0.01);
    assert_eq!(list(&tie["first"]["continuation_ids"])[12], found["steps"][12]["id"]);
    assert!(tie["second"]["continuation"].as_str().unwrap().starts_with(" a "));
}

#[test]
fn run_i_of_compare_is_generate_with_seed_plus_i() {
    let sandbox = Sandbox::new();
    let compared = sandbox.json("compare 'I sat on the' --runs 3 --seed 40 -p 0.9");
    assert_eq!(list(&compared["runs"]).len(), 3);
    for (seed, run) in (40..).zip(list(&compared["runs"])) {
        assert!(!list(&run["ids"]).is_empty());
        assert_eq!(sandbox.json(&format!("generate 'I sat on the' --seed {seed} -p 0.9"))["ids"], run["ids"]);
    }
    assert!(compared["greedy"]["loop"]["period"].is_u64());
}

#[test]
fn greedy_probability_is_the_share_of_many_runs() {
    let compared = Sandbox::new().json("compare 'I sat on the' -n 3 --runs 1000 -t 0.3 -k 20 --seed 1");
    let greedy = list(&compared["runs"]).iter().filter(|run| run["diverges_at"].is_null()).count();
    assert!(greedy > 50);
    assert_near(&compared["greedy_probability"], greedy as f64 / 1000.0, 0.04);
}

#[test]
fn flags_may_come_before_the_command() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.json("--seed 7 -t 0.5 --offline --top=1 next --logits a=1")["settings"]["seed"], 7);
    sandbox.says(2, "--seed 7 -- next", "needs a terminal");
}

#[test]
fn the_fingerprint_follows_what_can_change_a_bit() {
    let mut sandbox = Sandbox::new();
    let fingerprint =
        |sandbox: &Sandbox, flags| sandbox.json(&format!("next a --model tiny {flags}"))["fingerprint"].to_string();
    let changed = ["", "--precision f16", "--split 2", "--kernels stock", "--noise 0.1"]
        .map(|flags| fingerprint(&sandbox, flags));
    assert_eq!(fingerprint(sandbox.set("NEARTIE_SIMD", "portable"), "--threads 3 --cache-mb 1 -t 2"), changed[0]);
    assert_eq!(std::collections::HashSet::from(changed).len(), 5);
}

#[test]
fn every_view_exports_in_every_format() {
    let sandbox = Sandbox::new();
    sandbox.ok("ties abc --model tiny --save work.json");
    for view in ["explore", "tree", "compare", "lab", "noise", "repeat"] {
        for output in ["out.svg", "light.svg --theme light", "out.csv", "out.json"] {
            sandbox.ok(&format!("export work.json --view {view} --noise 0.1 -o {output} --force"));
        }
        assert!(sandbox.read("out.svg").contains(">tiny<") && sandbox.read("light.svg").contains("#ffffff"));
        assert!(sandbox.read("out.csv").lines().count() > 1);
        assert_has(&serde_json::from_str(&sandbox.read("out.json")).unwrap(), "fingerprint settings");
    }
    sandbox.ok("compare abc --model tiny --runs 2 -n 3 --save small.json");
    assert!(
        sandbox
            .command("export ../small.json -o ../out.json --force")
            .current_dir(sandbox.path("tiny"))
            .status()
            .unwrap()
            .success()
    );
    let exported: Value = serde_json::from_str(&sandbox.read("out.json")).unwrap();
    assert_eq!([list(&exported["runs"]).len(), list(&exported["greedy"]["ids"]).len()], [2, 3]);
    sandbox.says(2, "export work.json -o work.json", "would replace work.json, which this command reads");
    sandbox.says(2, "export work.json -o out.bmp", ".svg, .png, .gif, .html, .csv or .json");
}

#[test]
fn every_view_works_on_llama() {
    let sandbox = Sandbox::new();
    Tiny::llama().write(&sandbox.path("llama"));
    sandbox.ok("generate abc --model llama --save work.json");
    for view in ["explore", "tree", "compare", "precision", "noise --noise 0.1", "repeat --busy"] {
        sandbox.ok(&format!("export work.json -o out.csv --view {view} --force"));
        assert!(sandbox.read("out.csv").lines().count() > 1, "{view}");
    }
}

#[test]
fn help_completions_and_the_man_page_know_the_flags() {
    let sandbox = Sandbox::new();
    for line in ["repeat --help-all", "completions bash", "completions zsh", "completions fish", "man"] {
        let text = String::from_utf8(sandbox.command(line).output().unwrap().stdout).unwrap().replace('\\', "");
        assert!(text.contains("against") && text.contains("tie-gap"), "{line}");
    }
    assert!(sandbox.ok("--help").contains("Examples:"));
}

#[test]
fn help_lists_what_a_command_needs_and_the_other_flags_still_work() {
    let sandbox = Sandbox::new();
    let flags = |line: &str| sandbox.ok(line).lines().filter(|line| line.trim_start().starts_with('-')).count();
    for command in ["", "next", "layers", "generate", "ties", "compare", "repeat", "explain", "diff", "lesson", "open"]
    {
        assert!(flags(&format!("{command} --help")) <= 28, "{command}");
    }
    assert!(flags("export --help") <= 18 && flags("export --help-all") >= 40);
    let short = sandbox.ok("next --help");
    assert!(short.contains("--top-k") && short.contains("--help-all") && !short.contains("--dry"), "{short}");
    assert!(sandbox.ok("repeat --help").split_whitespace().collect::<String>().contains("own,or0]"));
    assert!(sandbox.ok("next --help-all").contains("--dry"));
    assert_eq!(sandbox.json("next a --model tiny --dry 0.5")["settings"]["dry"], 0.5);
}
