//! GGUF files: by path, by Ollama's name and from the hub.

use candle_core::quantized::GgmlDType;
use candle_core::quantized::gguf_file::Value;
use serde_json::json;

use crate::mock_hub::{Fault, Hub};
use crate::sandbox::{Sandbox, list};
use crate::tiny::Tiny;
use crate::tiny_gguf::TinyGguf;

const TEMPLATE: &str = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}[reply]";

fn file() -> Vec<u8> {
    TinyGguf::new(Tiny::llama(), GgmlDType::Q4K).with("tokenizer.chat_template", Value::String(TEMPLATE.into())).bytes()
}

fn with_file() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("tiny.gguf", file());
    sandbox
}

#[track_caller]
fn assert_is_the_file(sandbox: &Sandbox, name: &str) {
    let [named, by_path] = [name, "tiny.gguf"].map(|model| sandbox.json(&format!("next a --model {model}")));
    assert_eq!([&named["fingerprint"], &named["candidates"]], [&by_path["fingerprint"], &by_path["candidates"]]);
}

fn add_to_ollama(sandbox: &mut Sandbox) {
    let layer = |kind: &str, digest: &str| json!({ "mediaType": format!("application/vnd.ollama.image.{kind}"), "digest": digest });
    let manifest = json!({ "layers": [layer("model", "sha256:aa"), layer("template", "sha256:bb"), layer("system", "sha256:cc"), layer("params", "sha256:dd")] });
    sandbox.write("ollama/blobs/sha256-bb", "{{ range .Messages }}{{ .Role }}:{{ .Content }};{{ end }}");
    sandbox.write("ollama/blobs/sha256-cc", "Hi");
    sandbox.write("ollama/blobs/sha256-dd", r#"{"stop": [";"], "top_k": 5, "num_ctx": 4096, "num_predict": 3}"#);
    sandbox.write("ollama/manifests/registry.ollama.ai/library/tiny/latest", manifest.to_string());
    sandbox.write("ollama/blobs/sha256-aa", file());
    sandbox.set("OLLAMA_MODELS", "ollama");
}

#[test]
fn a_file_chats_shows_its_layers_and_is_judged_as_llama_cpp_runs_it() {
    let sandbox = with_file();
    let ids = |prompt: &str| sandbox.json(&format!("next {prompt} --model tiny.gguf"))["prompt_ids"].take();
    assert_eq!(ids("Hi --chat"), ids("[user]Hi[reply]"));
    assert_eq!(list(&sandbox.json("layers a --model tiny.gguf")["layers"]).len(), 2);
    sandbox.write("prompts.txt", "one\ntwo\n");
    let audit = sandbox.ok("audit prompts.txt -n 3 --model tiny.gguf --save audit.json");
    assert!(audit.contains("llama.cpp"), "{audit}");
    sandbox.ok("export audit.json -o audit.csv");
    assert!(sandbox.read("audit.csv").contains("two"));
    let busy = sandbox.json("repeat a -n 3 --runs 4 --busy --model tiny.gguf");
    assert_eq!(busy["settings"]["precision"], "ggml");
    let mean_kl = sandbox.json("diff abcdef --model tiny.gguf --versus ggml")["mean_kl"].as_f64().unwrap();
    assert!(mean_kl > 0.0 && mean_kl < 0.01, "{mean_kl}");
}

#[test]
fn a_chat_with_ollamas_model_has_its_template_and_parameters() {
    let mut sandbox = with_file();
    add_to_ollama(&mut sandbox);
    let run = sandbox.json("generate a --chat --model ollama:TINY:Latest --top-p 0.5");
    assert_eq!(run["prompt_ids"], sandbox.json("next 'system:Hi;user:a;' --model tiny.gguf")["prompt_ids"]);
    let settings = json!({
        "temperature": 0.8, "top_k": 5, "top_p": 0.5, "repetition_penalty": 1.1, "penalty_window": 64, "stop": [";"], "n": 3,
    });
    crate::json::assert_holds(&run["settings"], &settings, "");

    sandbox.write("ollama/blobs/sha256-dd", r#"{"mirostat": 2}"#);
    sandbox.says(1, "next a --chat --model ollama:tiny", "“mirostat” can't be applied here; ask Ollama itself");
    assert_is_the_file(&sandbox, "ollama:tiny");
}

#[test]
fn ollamas_name_reads_its_store() {
    let mut sandbox = with_file();
    add_to_ollama(&mut sandbox);
    assert_is_the_file(&sandbox, "ollama:tiny");

    sandbox.says(1, "next a --model ollama:tiny:1b", "has no tiny:1b; run `ollama pull tiny:1b`");
    sandbox.says(1, "next a --model ollama:../tiny", "isn't a name");
}

#[test]
fn the_hub_gives_the_file_of_the_named_type_once() {
    let (hub, sandbox) = Hub::start(Fault::None);
    sandbox.write("tiny.gguf", file());
    *hub.files.lock().unwrap() = [("tiny-q4_k_m.gguf", file()), ("tiny-q4_k_s.gguf", Vec::new())].into();
    assert_is_the_file(&sandbox, "class/tiny:Q4_K_M");
    let requests = hub.count("");
    sandbox.ok("next a --model class/tiny:q4_k_m");
    assert_eq!(hub.count(""), requests);
    sandbox.says(1, "next a --model class/tiny:Q8_0", "no Q8_0 file in class/tiny, but only: tiny-q4_k_m.gguf");
}

#[cfg(unix)]
#[test]
fn the_picker_lists_other_programs_files_and_one_can_stand_beside_a_pin() {
    let mut sandbox = Sandbox::new();
    add_to_ollama(&mut sandbox);
    sandbox.write(".lmstudio/models/maker/own/studio.gguf", file());
    let home = sandbox.path("");
    sandbox.set("HOME", &home).set("HF_HOME", &home);
    let mut pty = sandbox.pty("a --model tiny");
    pty.wait_for("247 more").send("|:model\r").wait_for("ollama:tiny:latest").wait_for("LM Studio");
    pty.send("\x1b[A\r").wait_for("now: ollama:tiny:latest");
}

#[test]
fn a_reply_ends_at_every_token_that_llama_cpp_knows_as_an_end() {
    let sandbox = Sandbox::new();
    sandbox.write("m.gguf", include_bytes!("../inputs/eog-file-sep.gguf"));
    let run = sandbox.json("generate 'ab a b' -t 0 -n 4 --model m.gguf");
    assert_eq!((run["stop"].as_str(), run["ids"].as_array().map(Vec::len)), (Some("end_of_text"), Some(1)), "{run}");
}
