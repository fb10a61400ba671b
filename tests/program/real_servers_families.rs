//! The newer families and block types beside a real llama-server. `LLAMA_CPP_SOURCE` must name llama.cpp's source.

use std::path::Path;

use candle_core::quantized::GgmlDType;
use serde_json::{Value, json};

use crate::converted::FAMILIES;
use crate::families::with_family;
use crate::real_servers::{Running, free_port, post, until_it_succeeds};
use crate::sandbox::{Sandbox, assert_near, list};
use crate::tiny::Tiny;
use crate::tiny_gguf::TinyGguf;

const TEXT: &str = "The river rose all night, and by morning the lower town stood in brown water to the";

/// Gives the server and its port.
fn serve(sandbox: &Sandbox, file: &str, more: &[&str]) -> (Running, String) {
    let port = free_port();
    let flags = ["-m", file, "--host", "127.0.0.1", "--port", &port, "--threads", "1"];
    let server = Running::start(sandbox.other_program("llama-server").args(flags).args(more));
    // These models write stray bytes, for which the server shows nothing; the bias makes them write a letter.
    until_it_succeeds(&mut sandbox.command(&format!("generate a -n 1 --bias a=100 --server 127.0.0.1:{port}")));
    (server, port)
}

fn quantise(sandbox: &Sandbox, to: &str, kind: &str) {
    let output = sandbox.other_program("llama-quantize").args(["model.gguf", to, kind]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// The server splits the text for itself, so this checks the tokens too.
pub fn assert_same_chart(sandbox: &Sandbox, served_file: &str, flags: &str, tolerance: f64) {
    let (_server, port) = serve(sandbox, served_file, &[]);
    let request = json!({ "prompt": TEXT, "n_predict": 1, "n_probs": 10, "logit_bias": [["a", 100]] });
    let served = post(&port, "/completion", &request.to_string());
    let served = list(&served["completion_probabilities"][0]["top_logprobs"]);
    let local = sandbox.json(&format!("next '{TEXT}' {flags} --top 300"));
    assert_eq!(served.len(), 10);
    for theirs in served {
        let ours = list(&local["candidates"]).iter().find(|ours| ours["id"] == theirs["id"]).unwrap();
        assert_near(&theirs["logprob"], ours["raw_probability"].as_f64().unwrap().ln(), tolerance);
    }
}

#[test]
#[ignore = "needs llama-server"]
fn each_converted_file_gives_the_chart_that_llama_cpp_does() {
    for family in FAMILIES {
        println!("{family}");
        let sandbox = with_family(family);
        // On weights in bf16, the server would round its activations to that too.
        quantise(&sandbox, "f32.gguf", "F32");
        assert_same_chart(&sandbox, "f32.gguf", "--model model.gguf", 0.01);
    }
}

#[test]
#[ignore = "needs llama-server"]
fn quantised_files_give_the_chart_that_llama_cpp_does_in_f32_and_in_ggml() {
    let sandbox = Sandbox::new();
    let file = TinyGguf::new(Tiny::llama(), GgmlDType::F32);
    sandbox.write("model.gguf", file.bytes());
    for kind in ["IQ4_NL", "IQ4_XS", "Q4_K", "Q8_0"] {
        quantise(&sandbox, "small.gguf", kind);
        // The server's rounding scatters it around f32. In ggml, both sides scatter.
        for (precision, tolerance) in [("f32", 0.1), ("ggml", 0.2)] {
            println!("{kind} in {precision}");
            assert_same_chart(
                &sandbox,
                "small.gguf",
                &format!("--model small.gguf --precision {precision}"),
                tolerance,
            );
        }
    }
}

#[test]
#[ignore = "needs llama-server"]
fn the_families_real_chat_templates_give_the_prompts_that_llama_cpp_does() {
    let source = std::env::var_os("LLAMA_CPP_SOURCE").expect("LLAMA_CPP_SOURCE names llama.cpp's source");
    let turns = [("system", "Be brief."), ("user", "Hi"), ("assistant", "Hello."), ("user", "Name a colour.")];
    let messages: Value = turns.iter().map(|(role, content)| json!({ "role": role, "content": content })).collect();
    let templates =
        [("gemma4", "google-gemma-4-31B-it"), ("qwen3_5", "Qwen3.5-4B"), ("granite4", "ibm-granite-granite-4.0")];
    for (family, name) in templates {
        let sandbox = with_family(family);
        let template = std::fs::read(Path::new(&source).join(format!("models/templates/{name}.jinja"))).unwrap();
        sandbox.write("model/chat_template.jinja", template);
        let (_server, port) = serve(&sandbox, "model.gguf", &["--chat-template-file", "model/chat_template.jinja"]);
        let switches: &[bool] = if family == "granite4" { &[] } else { &[false, true] };
        let variables = switches.iter().map(|thinks| json!({ "enable_thinking": thinks }));
        for variables in variables.chain(switches.is_empty().then(|| json!({}))) {
            let request = json!({ "messages": messages, "chat_template_kwargs": variables }).to_string();
            sandbox.write("request.json", &request);
            let prompt = post(&port, "/apply-template", &request)["prompt"].take();
            let theirs = post(&port, "/tokenize", &json!({ "content": prompt, "add_special": true }).to_string());
            let ours = sandbox.json("next --messages request.json --model model");
            assert_eq!(ours["prompt_ids"], theirs["tokens"], "{family} with {variables}: {prompt}");
        }
    }
}

fn edit_config(sandbox: &Sandbox, edit: impl FnOnce(&mut Value)) {
    let mut config: Value = serde_json::from_str(&sandbox.read("model/config.json")).unwrap();
    edit(&mut config);
    sandbox.write("model/config.json", config.to_string());
}

/// Has a real Ollama convert the sandbox's checkpoint into the model `tiny`. Gives the server and its port.
fn make_with_ollama(sandbox: &mut Sandbox, family: &str, modelfile_lines: &str) -> (Running, String) {
    // Ollama reads the size of Gemma 4's larger heads only under this older name.
    edit_config(sandbox, |config| config["text_config"]["global_head_dim"] = json!(32));
    let tokens = json!({ "bos_token": "<bos>", "eos_token": "<eos>", "add_bos_token": family == "gemma4" });
    sandbox.write("model/tokenizer_config.json", tokens.to_string());
    sandbox.write("Modelfile", format!("FROM ./model\n{modelfile_lines}"));
    let (store, port) = (sandbox.path("store"), free_port());
    sandbox.set("OLLAMA_HOST", format!("127.0.0.1:{port}")).set("OLLAMA_NO_CLOUD", "1");
    sandbox.set("OLLAMA_MODELS", store);
    let ollama = |arguments: &[&str]| {
        let mut command = sandbox.other_program("ollama");
        command.env("HOME", sandbox.path("")).args(arguments);
        command
    };
    let server = Running::start(&mut ollama(&["serve"]));
    until_it_succeeds(&mut ollama(&["create", "tiny"]));
    (server, port)
}

#[test]
#[ignore = "needs ollama"]
fn ollamas_built_in_renderers_write_the_prompts_that_neartie_does() {
    let chats: [&[(&str, &str)]; 4] = [
        &[("user", " Name a colour.\n")],
        &[("system", "Answer in French. "), ("user", "Hi"), ("assistant", " Salut. "), ("user", "Name a colour.")],
        &[("user", "Hi"), ("user", "Anyone there?"), ("system", "Be kind."), ("user", "Hello?")],
        &[("user", "Hi"), ("assistant", "THINKING Hello."), ("user", "Name a colour.")],
    ];
    let families =
        [("gemma4", "gemma4", "<|channel>thought\nHm<channel|>"), ("qwen3_5", "qwen3.5", "<think>Hm</think>")];
    for (family, renderer, thinking) in families {
        let modelfile = format!("RENDERER {renderer}\nPARSER {renderer}\nSYSTEM Be brief.\n");
        let mut sandbox = with_family(family);
        if family == "qwen3_5" {
            // Ollama loads a model before it renders a prompt, and reserves room for the largest picture. The generated
            // vision tower has such small patches that this picture would be 131,000 tokens, and Ollama would crash.
            edit_config(&sandbox, |config| config.as_object_mut().unwrap().retain(|name, _| name != "vision_config"));
        }
        let (_server, port) = make_with_ollama(&mut sandbox, family, &modelfile);
        for (chat, think) in chats.iter().flat_map(|chat| [None, Some(false), Some(true)].map(|think| (chat, think))) {
            let message =
                |(role, text): &(&str, &str)| json!({ "role": role, "content": text.replace("THINKING ", thinking) });
            let mut request = json!({ "messages": chat.iter().map(message).collect::<Value>() });
            if let Some(think) = think {
                request["think"] = json!(think);
            }
            sandbox.write("request.json", request.to_string());
            let ours = sandbox.json("next --messages request.json --model ollama:tiny");

            request["model"] = json!("tiny");
            request["_debug_render_only"] = json!(true);
            let answer = post(&port, "/api/chat", &request.to_string());
            // `--file` drops the last line end of its file.
            sandbox.write("prompt.txt", format!("{}\n", answer["_debug_info"]["rendered_template"].as_str().unwrap()));
            let theirs = sandbox.json("next --model ollama:tiny --file prompt.txt");
            assert_eq!(ours["prompt_ids"], theirs["prompt_ids"], "{family}, {request}: {answer}");
        }
    }
}

/// Ollama has a converter of its own, whose files differ from llama.cpp's and hold the vision tower too.
#[test]
#[ignore = "needs ollama"]
fn what_ollama_makes_of_a_checkpoint_gives_the_checkpoints_chart() {
    for family in ["gemma4", "qwen3_5"] {
        let mut sandbox = with_family(family);
        let _server = make_with_ollama(&mut sandbox, family, "");
        let [made, original] =
            ["ollama:tiny", "model"].map(|model| sandbox.json(&format!("next '{TEXT}' --model {model}")));
        assert_eq!(made["prompt_ids"], original["prompt_ids"], "{family}");
        assert_eq!(list(&made["candidates"]).len(), 10);
        for (made, original) in list(&made["candidates"]).iter().zip(list(&original["candidates"])) {
            assert_near(&made["logit"], original["logit"].as_f64().unwrap(), 0.002);
        }
    }
}
