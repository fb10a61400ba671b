//! Model folders as people have them.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, list};

fn edit_json(sandbox: &Sandbox, file: &str, edit: impl FnOnce(&mut Value)) {
    let mut content = serde_json::from_str(&sandbox.read(file)).unwrap();
    edit(&mut content);
    sandbox.write(file, content.to_string());
}

fn remove(sandbox: &Sandbox, file: &str) {
    std::fs::remove_file(sandbox.path(file)).unwrap();
}

#[test]
fn a_stop_id_in_the_generation_config_stops_a_run_and_stays_in_its_text() {
    const GENERATE: &str = "generate a -t 0 -n 8 --seed 1 --model tiny";
    let sandbox = Sandbox::new();
    let whole = sandbox.json(GENERATE);
    assert_eq!(list(&whole["steps"]).len(), 8);
    let first = &whole["steps"][0];
    for stops in [json!([256, first["id"]]), first["id"].clone()] {
        sandbox.write("tiny/generation_config.json", json!({ "eos_token_id": stops, "top_k": 3 }).to_string());
        let stopped = sandbox.json(GENERATE);
        assert_eq!(list(&stopped["steps"]), std::slice::from_ref(first));
        assert_eq!(stopped["text"], first["text"]);
    }
    sandbox.write("tiny/generation_config.json", "{");
    sandbox.says(1, GENERATE, "generation_config.json");
}

#[test]
fn what_was_found_in_place_of_the_weights_is_named_with_the_way_out() {
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:248dfc39\nsize 548105171\n";
    let cases = [
        ("model.safetensors", pointer, "is only a git-lfs pointer; run git lfs pull"),
        ("pytorch_model.bin", "PK", "has pytorch_model.bin but no model.safetensors; neartie reads only safetensors"),
        ("tiny.Q4_K_M.gguf", "GGUF", "has tiny.Q4_K_M.gguf but no model.safetensors; give --model that file"),
        ("adapter_model.safetensors", "", "that is an adapter, so merge it"),
        ("model-00001-of-00002.safetensors", "", "shards need their model.safetensors.index.json"),
        ("tuned.safetensors", "", "if that is the model, name it model.safetensors"),
    ];
    for (file, content, words) in cases {
        let sandbox = Sandbox::new();
        remove(&sandbox, "tiny/model.safetensors");
        sandbox.write(&format!("tiny/{file}"), content);
        sandbox.says(1, "next a --model tiny", words);
    }
}

#[test]
fn a_path_that_is_near_the_model_says_where_the_model_is() {
    let sandbox = Sandbox::new();
    sandbox.says(1, "next a --model .", "has tiny/config.json but no config.json; give --model the folder that holds");
    sandbox.says(1, "next a --model tiny/model.safetensors", "it is a file; give --model the folder");
    sandbox.write("gguf/tiny.gguf", "GGUF");
    sandbox.says(1, "next a --model gguf", "has tiny.gguf but no config.json; give --model that file");
    remove(&sandbox, "tiny/tokenizer.json");
    sandbox.says(1, "next a --model tiny", "has no tokenizer.json; add that of the base model");
}

#[test]
fn a_tokenizers_training_options_are_off() {
    const NEXT: &str = "next ababababababababababababab --model tiny --seed 1 --server-seed 1";
    let sandbox = Sandbox::new();
    edit_json(&sandbox, "tiny/tokenizer.json", |tokenizer| {
        let vocab = tokenizer["model"]["vocab"].as_object_mut().unwrap();
        let id = vocab.remove("!").unwrap();
        vocab.insert("ab".into(), id);
        tokenizer["model"]["merges"] = json!([["a", "b"]]);
    });
    let plain = sandbox.json(NEXT);
    assert_eq!(list(&plain["prompt_ids"]).len(), 13);
    edit_json(&sandbox, "tiny/tokenizer.json", |tokenizer| {
        tokenizer["model"]["dropout"] = json!(0.9);
        tokenizer["truncation"] = json!({ "max_length": 4, "strategy": "LongestFirst", "stride": 0 });
        tokenizer["padding"] = json!({
            "strategy": { "Fixed": 64 }, "direction": "Right", "pad_id": 256, "pad_type_id": 0, "pad_token": "<pad>",
        });
    });
    assert_eq!(sandbox.json(NEXT), plain);
}
