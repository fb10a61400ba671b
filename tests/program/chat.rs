//! Chats, from the command line and on a pty.

use serde_json::{Value, json};

use crate::mock_hub::{Fault, Hub, WEIGHTS};
use crate::sandbox::Sandbox;
use crate::tiny::Tiny;

const SMOLLM2: &str = "--model HuggingFaceTB/SmolLM2-135M-Instruct";
const DATED: &str = "{{ strftime_now('%Y-%m-%d') }}{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}\
                     {{ '[assistant]' if add_generation_prompt }}";

/// Its `tiny` is a Qwen3 with a template that writes the date.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    Tiny::qwen3().write(&sandbox.path("tiny"));
    sandbox.write("tiny/chat_template.jinja", DATED);
    sandbox
}

#[test]
fn the_flags_and_a_file_give_the_ids_of_transformers() {
    let sandbox = Sandbox::new();
    let reference: Value = serde_json::from_str(include_str!("../reference/chat/smollm2.json")).unwrap();
    let ids = |flags: &str| sandbox.json(&format!("next {SMOLLM2} {flags}"))["prompt_ids"].clone();
    let expected = |case: usize| reference["cases"][case]["prompt_ids"].clone();
    assert_eq!(ids("--chat 'Name a colour.'"), expected(0));
    assert_eq!(ids(r#"'Who wrote Emma?' --system 'Answer in JSON.' --reply-start '{"author": "'"#), expected(3));
    sandbox.write("whole.json", reference["cases"][3]["messages"].to_string());
    assert_eq!(ids("--messages whole.json"), expected(3));

    let parts = json!([{ "type": "text", "text": "Hi!" }]);
    let messages = json!([{ "role": "user", "content": parts }, { "role": "assistant", "content": "Hello." }]);
    sandbox.write("request.json", format!("\u{FEFF}{:#}\r\n", json!({ "model": "any", "messages": messages })));
    assert_eq!(ids("'Name a fruit.' --messages request.json --system 'Be brief.'"), expected(2));
}

#[test]
fn every_command_takes_a_chat_and_saves_it_with_its_date() {
    let sandbox = sandbox();
    let chat = "Hi --system S --reply-start R --date 2024-02-29 --model tiny";
    let messages = json!([
        { "role": "system", "content": "S" }, { "role": "user", "content": "Hi" }, { "role": "assistant", "content": "R" },
    ]);
    let expected =
        json!({ "chat": true, "system": "S", "reply_start": "R", "date": "2024-02-29", "messages": messages });
    let first = sandbox.json(&format!("next {chat}"));
    for command in ["generate", "ties", "compare", "repeat"] {
        let printed = sandbox.json(&format!("{command} {chat} -n 3 --save work.json --force"));
        sandbox.ok("export work.json -o out.json --force");
        for report in [printed, serde_json::from_str(&sandbox.read("out.json")).unwrap()] {
            crate::json::assert_holds(&report["settings"], &expected, command);
            assert!(report["prompt_ids"].as_array().unwrap().starts_with(first["prompt_ids"].as_array().unwrap()));
        }
    }
    assert!(sandbox.ok(&format!("next {chat}")).contains("Prompt: system: S  user: Hi  assistant: R\n"));
}

#[test]
fn a_report_is_checked_again_with_its_own_date() {
    let sandbox = sandbox();
    sandbox.write("then.json", sandbox.ok("repeat --chat Hi --date 2020-01-01 --model tiny --json"));
    let again = sandbox.json("repeat --against then.json");
    assert_eq!(
        [&again["settings"]["date"], &again["against"]["outputs_changed"]],
        [&json!("2020-01-01"), &json!(false)]
    );
}

#[test]
fn wrong_chats_are_explained() {
    let sandbox = sandbox();
    sandbox.says(1, "next --chat Hi --model openai-community/gpt2", "gpt2 has no chat template");
    sandbox.says(2, "next --chat --model tiny", "--messages FILE");
    sandbox.says(2, "next --chat --ids 1,2 --model tiny", "a chat is made of text");
    sandbox.says(2, "next --chat Hi --date 31/12/2024", "like 2025-03-31");
    let files = [
        ("[]", "there are no messages"),
        (r#"[{"role": "human", "content": "Hi"}]"#, "message 1 has the role \"human\""),
        (r#"[{"role": "user", "content": null}]"#, "content must be text"),
        ("[{\"role\": \"user\"\n}]", "line 2: a message's content must be text, and this one has none"),
    ];
    for (content, words) in files {
        sandbox.write("bad.json", content);
        sandbox.says(1, "next --messages bad.json --model tiny", words);
    }
}

#[test]
fn a_model_that_was_cached_without_its_template_gets_it_for_a_chat_and_no_sooner() {
    let (hub, sandbox) = Hub::start(Fault::None);
    sandbox.ok("next Hi --model class/tiny");
    hub.files.lock().unwrap().insert("tokenizer_config.json", json!({ "chat_template": DATED }).to_string().into());
    let before = hub.count("");
    sandbox.ok("next Hi --model class/tiny");
    sandbox.says(1, "next --chat Hi --model class/tiny --offline", "isn't in the cache");
    assert_eq!(hub.count(""), before);
    sandbox.ok("next --chat Hi --model class/tiny");
    sandbox.ok("next --chat Hi --model class/tiny --offline");
}

#[test]
fn a_model_that_is_larger_than_the_memory_is_refused_before_its_download() {
    let (hub, sandbox) = Hub::start(Fault::HasHugeWeights);
    sandbox.says(1, "next Hi --model class/tiny", "needs about 110000.0 GB of memory");
    assert_eq!(hub.count(&format!("get /class/tiny/resolve/{}/{WEIGHTS}", crate::mock_hub::FIRST_COMMIT)), 0);
    hub.set(Fault::None);
    sandbox.ok("next Hi --model class/tiny");
    assert_eq!(hub.count(&format!("get /class/tiny/resolve/{}/{WEIGHTS}", crate::mock_hub::FIRST_COMMIT)), 1);
}

#[cfg(unix)]
#[test]
fn one_can_type_a_message_draw_to_the_end_of_the_reply_and_send_another() {
    let sandbox = Sandbox::first_start();
    let mut pty = sandbox.pty(&format!("--chat -t 0 {SMOLLM2}"));
    pty.wait_for("Name a colour.").send("What is the capital of France?\r").wait_for("assistant  ▌");
    pty.send("g").wait_for("The capital of France is Paris. ‹end›").wait_for("Enter writes your next message");
    pty.send("\rAnd of Spain?\r").wait_for("# tokens").send("g").wait_for("Madrid").send("q");
    assert_eq!(pty.finish(), 0);
    sandbox.pty("open").wait_for("And of Spain?").wait_for("Madrid");
}

#[cfg(unix)]
#[test]
fn the_picker_shows_the_cache_and_loads_a_typed_folder() {
    let (_hub, sandbox) = Hub::start(Fault::None);
    Tiny::granite().write(&sandbox.path("experts"));
    let mut pty = sandbox.pty("abc --model class/tiny");
    pty.wait_for("247 more").send("|:model\r").wait_for("class/tiny").send("\x1b[A\x1b[A\rexperts\r");
    pty.wait_for("pinned: tiny").wait_for("now: experts");
}

mod big_models {
    use super::*;

    #[test]
    #[ignore = "downloads 724 MB"]
    fn a_chat_without_a_model_goes_to_the_default_one() {
        let reply = Sandbox::new().json("generate --chat 'What is the capital of France?' -t 0");
        let expected = ["HuggingFaceTB/SmolLM2-360M-Instruct", "The capital of France is Paris.", "end_of_text"];
        assert_eq!([&reply["model"], &reply["text"], &reply["stop"]], expected);
    }
}
