use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::*;
use crate::backend::Model;
use crate::model::Kernels;
use crate::testing::{Tiny, assert_says, load};
use crate::text::mask::Mask;

const TURNS: &str = "{{ bos_token }}{% for m in messages %}[{{ m.role }}]{{ m.content }}{{ eos_token }}{% endfor %}\
                     {% if add_generation_prompt %}[assistant]{% endif %}";

fn with_template(template: &str) -> Arc<Model> {
    Tiny::llama().load_beside(&[("chat_template.jinja", template)])
}

fn text(model: &Model, chat: &Chat) -> Result<String> {
    let tokenizer = &model.info.tokenizer;
    Ok(tokenizer.vocabulary.pieces(&tokenizer.encode_chat(chat)?.ids).concat())
}

fn folded(model: &Model, chat: &Chat) -> String {
    let Prompt { ids, transcript, .. } = model.info.tokenizer.encode_chat(chat).unwrap();
    Spelling::new(model.info.tokenizer.vocabulary.clone(), Mask::Off).line(&ids, transcript.as_deref())
}

#[test]
fn a_template_is_found_in_each_of_its_places() -> Result<()> {
    let plain = json!({ "chat_template": TURNS, "bos_token": { "content": "<" }, "eos_token": ">" }).to_string();
    let named = json!({
        "chat_template": [{ "name": "tool_use", "template": "no" }, { "name": "default", "template": TURNS }],
        "bos_token": "<", "eos_token": ">",
    });
    let overruled = json!({ "chat_template": "no", "bos_token": "<", "eos_token": ">" }).to_string();
    let cases: [&[(&str, &str)]; 3] = [
        &[("tokenizer_config.json", &plain)],
        &[("tokenizer_config.json", &named.to_string())],
        &[("tokenizer_config.json", &overruled), ("chat_template.jinja", &format!("\u{FEFF}{TURNS}\r\n"))],
    ];
    for files in cases {
        assert_eq!(text(&Tiny::llama().load_beside(files), &Chat::asking("Hi"))?, "<[user]Hi>[assistant]");
    }
    Ok(())
}

#[test]
fn a_start_token_that_both_template_and_tokenizer_add_comes_once() -> Result<()> {
    let mut tokenizer: serde_json::Value = serde_json::from_slice(&Tiny::llama().files()[1].1)?;
    let start = json!({ "SpecialToken": { "id": "s", "type_id": 0 } });
    tokenizer["post_processor"] = json!({
        "type": "TemplateProcessing", "single": [start, { "Sequence": { "id": "A", "type_id": 0 } }], "pair": [],
        "special_tokens": { "s": { "id": "s", "ids": [256], "tokens": ["<|endoftext|>"] } },
    });
    let model =
        Tiny::llama().load_beside(&[("tokenizer.json", &tokenizer.to_string()), ("chat_template.jinja", TURNS)]);
    let ids = |text| model.info.tokenizer.encode(text).map(|prompt| prompt.ids);
    assert_eq!([ids("a")?, ids("<|endoftext|>a")?], [[256, 64]; 2]);
    assert_eq!(ids("<|endoftext|><|endoftext|>a")?, [256, 256, 64]);
    assert_eq!(text(&model, &Chat::asking("a"))?, "<|endoftext|>[user]a<|endoftext|>[assistant]");
    Ok(())
}

#[test]
fn what_real_templates_use_works() -> Result<()> {
    let template = "{%- set ns = namespace(last=0) %}
        {% for m in messages[::-1] %}
          {% if m.content is string and not m.content.startswith('<') %}{% set ns.last = loop.index %}{% break %}{% endif %}
        {% endfor %}
        {%- generation %}{{ messages[-1].content.split('-')[-1].strip() | tojson }}{% endgeneration -%}
        {{ ns.last }} {{ strftime_now('%d %b %Y') }} {{ tools is none }}";
    let chat = Chat { date: jiff::civil::date(2024, 7, 6), ..Chat::asking("a- b") };
    assert_eq!(text(&with_template(template), &chat)?, "\"b\"1 06 Jul 2024 True");
    Ok(())
}

/// The expected strings in this test are what the `transformers` library renders for the same templates.
#[test]
fn json_and_absent_tools_are_rendered_as_in_python() -> Result<()> {
    for (template, right) in [
        ("{% if tools is iterable and tools | length > 0 %}some{% else %}none{% endif %}", "none"),
        ("{{ messages | tojson }}", r#"[{"role": "user", "content": "<é'&>"}]"#),
        ("{{ messages[0].content | tojson(ensure_ascii=true) }}", r#""<\u00e9'&>""#),
        ("{{ {'b': [1, none], 'a': {}} | tojson(separators=(',', ':'), sort_keys=true) }}", r#"{"a":{},"b":[1,null]}"#),
        ("{{ {'b': [1.5, true]} | tojson(indent=1) }}", "{\n \"b\": [\n  1.5,\n  true\n ]\n}"),
    ] {
        let model = with_template(template);
        let tokenizer = &model.info.tokenizer;
        assert_eq!(tokenizer.vocabulary.text(&tokenizer.encode_chat(&Chat::asking("<é'&>"))?.ids), right);
    }
    Ok(())
}

#[test]
fn a_reply_is_continued_as_far_as_the_template_keeps_its_spaces() -> Result<()> {
    let chat = Chat::asking("Q").continued("A ");
    assert!(text(&with_template(TURNS), &chat)?.ends_with("[assistant]A "));
    assert!(text(&with_template(&TURNS.replace("m.content", "m.content | trim")), &chat)?.ends_with("[assistant]A"));
    Ok(())
}

#[test]
fn messages_are_told_from_a_template_that_has_the_same_words_or_cuts_them() {
    let mut chat = Chat::asking("user").with_system("s").continued("<think>hm</think>é");
    chat.messages.push(ChatMessage::new(USER, "assistant"));
    let model = with_template(&TURNS.replace("m.content", "m.content.split('</think>')[-1]"));
    assert_eq!(folded(&model, &chat), "system: s  user: user  assistant: é  user: assistant  assistant: ");
    // This chat template doesn't output the message's text, so the message can't be located in the output. In that case
    // the whole output is shown to the user.
    assert_eq!(folded(&with_template("{{ messages[0].content | length }} letters"), &Chat::asking("abc")), "3 letters");
}

#[test]
fn the_token_that_ends_a_turn_stops_a_run_although_the_config_lacks_it() {
    let tiny = Tiny::llama().with(json!({ "eos_token_id": null }));
    assert!(!tiny.load().info.tokenizer.vocabulary.is_stop(256));
    let template = TURNS.replace("{{ eos_token }}", "<|endoftext|>");
    assert!(tiny.load_beside(&[("chat_template.jinja", &template)]).info.tokenizer.vocabulary.is_stop(256));
}

#[test]
fn a_bad_template_gives_its_cause_and_leaves_plain_text_alone() {
    let cases = [
        ("{{ raise_exception('Roles must alternate') }}", "fails on these messages: Roles must alternate"),
        ("\n{% for %}", "doesn't parse: line 2"),
        (
            "{% for a in range(9999) %}{% for b in range(9999) %}{% for c in range(9999) %}{% endfor %}{% endfor %}{% endfor %}",
            "doesn't come to an end",
        ),
        (
            "{% set n = namespace(s='a') %}{% for a in range(99) %}{% set n.s = n.s + n.s %}{% endfor %}",
            "doesn't come to an end",
        ),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recursion limit"),
        ("", "writes nothing"),
    ];
    for (template, words) in cases {
        let model = with_template(template);
        assert_says(text(&model, &Chat::asking("Hi")), words);
        assert!(model.info.tokenizer.encode("Hi").is_ok());
    }
    let folder = tempfile::tempdir().unwrap();
    Tiny::llama().write(folder.path());
    std::fs::write(folder.path().join("tokenizer_config.json"), "{").unwrap();
    assert_says(load(&folder.path().to_string_lossy(), Kernels::Exact), "tokenizer_config.json is damaged");
}

#[test]
fn the_parts_of_a_message_are_joined_by_line_breaks() -> Result<()> {
    let parts =
        json!([{ "role": "user", "content": [{ "type": "text", "text": "a" }, { "type": "text", "text": "b" }] }]);
    assert_eq!(serde_json::from_value::<Vec<ChatMessage>>(parts)?, [ChatMessage::new(USER, "a\nb")]);
    Ok(())
}
