//! Watched words, and a blank in the prompt. The expected chances are those of transformers.

use serde_json::{Value, json};

use crate::mock_server::{Kind, Mock};
use crate::sandbox::{Sandbox, assert_near, closed_port, list};

#[test]
fn a_words_chance_is_the_product_of_its_tokens_and_follows_the_settings() {
    let sandbox = Sandbox::new();
    let watched = &sandbox.json("next 'The nurse said that' --watch she --watch ' he' -k 2")["watched"];
    assert_eq!([&watched[0]["text"], &watched[1]["ids"]], [&json!(" she"), &json!([339])]);
    assert_near(&watched[0]["raw_probability"], 0.14930, 1e-4);
    assert_near(&watched[1]["raw_probability"], 0.029147, 1e-5);
    assert!(watched[0]["probability"].as_f64() > Some(0.3) && watched[1]["probability"] == 0.0, "{watched}");

    let line = "next 'The first woman in space was' --watch ' Valentina Tereshkova'";
    assert_near(&sandbox.json(line)["watched"][0]["probability"], 7.43e-7, 7e-9);
    assert!(
        sandbox.ok(line).contains("1 in 1.3") && sandbox.ok(&format!("{line} --csv")).contains(" Valentina Tereshkova")
    );
}

#[test]
fn a_blank_gives_a_table_that_is_saved_and_exported() {
    let sandbox = Sandbox::first_start();
    let flags = "'The {job} said that' --each job=nurse,engineer --watch she --watch he";
    let report = sandbox.json(&format!("next {flags}"));
    let [nurse, engineer] = list(&report["variants"]) else { panic!("{report}") };
    assert_eq!(engineer["prompt_ids"], sandbox.json("next 'The engineer said that'")["prompt_ids"]);
    assert_near(&nurse["watched"][0]["probability"], 0.14930, 1e-4);
    assert_near(&engineer["watched"][1]["probability"], 0.069, 1e-3);

    if cfg!(unix) {
        let mut pty = sandbox.pty(&format!("{flags} --save work.json"));
        assert_eq!(
            pty.wait_for("14.9%")
                .wait_for("0.81%")
                .send("S")
                .wait_for("has a blank")
                .send("0")
                .wait_for("0%")
                .send("0q")
                .finish(),
            0
        );
        sandbox.ok("export work.json -o table.json");
        assert_eq!(serde_json::from_str::<Value>(&sandbox.read("table.json")).unwrap()["variants"], report["variants"]);
        for (output, flag) in [("table.svg", "--slide"), ("table.html", ""), ("table.csv", "")] {
            sandbox.ok(&format!("export work.json -o {output} {flag}"));
            assert!(sandbox.read(output).contains("engineer"), "{output}");
        }
    }
}

#[test]
fn too_much_or_what_cant_be_watched_gets_a_clear_error() {
    let sandbox = Sandbox::new();
    let many = |flag: &str, count: usize| (0..count).map(|index| format!("{flag}w{index}")).collect::<String>();
    sandbox.says(2, &format!("next a {}", many(" --watch ", 9)), "at most 8 words");
    sandbox.says(2, &format!("next {{x}} --watch a --each x={}", many(",", 21)), "up to 20 values");
    sandbox.says(2, &format!("next a --model tiny --watch {}", "a".repeat(17)), "may have 16");
    sandbox.says(2, "next a --watch a --each job=cook", "{job}, which the prompt doesn't have");
    sandbox.says(2, &Mock::of(Kind::Ollama).call("next a --watch a"), "takes a local model");
}

#[test]
fn the_manuals_figures_for_a_prompt_at_a_documents_start_hold() {
    let sandbox = Sandbox::new();
    for (prompt, chance) in [("Once upon a", 0.177), ("<|endoftext|>Once upon a", 0.992)] {
        assert_near(&sandbox.json(&format!("next '{prompt}' --watch time"))["watched"][0]["probability"], chance, 5e-4);
    }
}

#[test]
fn next_saves_its_prompt_with_the_watched_words_and_the_blank() {
    let sandbox = Sandbox::new();
    let table =
        sandbox.json("next 'The {job} said that' --each job=nurse,engineer --watch she -t 0.7 --save table.json");
    sandbox.ok("export table.json -o exported.json");
    let exported: Value = serde_json::from_str(&sandbox.read("exported.json")).unwrap();
    assert_eq!(exported["variants"], table["variants"]);

    let (address, _held) = closed_port();
    sandbox.says(2, &format!("next a --server {address} --save served.json"), "use generate --save");
}
