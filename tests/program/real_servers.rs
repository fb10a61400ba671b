//! GPT-2 on a real llama-server and a real Ollama, which must be on the path. `.ci/run` installs them.

use std::io::{BufWriter, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use candle_core::quantized::GgmlDType;
use safetensors::SafeTensors;
use serde_json::{Value, json};

use crate::real_servers_families::assert_same_chart;
use crate::sandbox::{Sandbox, assert_near, list};
use crate::tiny::Tiny;
use crate::tiny_gguf::{TinyGguf, with_sentencepiece};

/// GPT-2 in f32, in llama.cpp's format. Every tensor's size is a multiple of the format's alignment.
fn write_gguf(sandbox: &Sandbox) {
    sandbox.ok("next a");
    let cached = |name| {
        std::fs::read(hf_hub::Cache::from_env().model("openai-community/gpt2".into()).get(name).unwrap()).unwrap()
    };
    let weights = cached("model.safetensors");
    let weights = SafeTensors::deserialize(&weights).unwrap();
    let bpe = serde_json::from_slice::<Value>(&cached("tokenizer.json")).unwrap()["model"].take();

    let size = |n: usize| (n as u64).to_le_bytes().to_vec();
    let word = |n: u32| n.to_le_bytes().to_vec();
    let string = |text: &str| [size(text.len()), text.into()].concat();
    let number = |n| [word(4), word(n)].concat();
    let text = |text| [word(8), string(text)].concat();
    let texts =
        |all: Vec<&str>| [word(9), word(8), size(all.len()), all.into_iter().flat_map(string).collect()].concat();
    let mut tokens: Vec<(&String, &Value)> = bpe["vocab"].as_object().unwrap().iter().collect();
    tokens.sort_by_key(|(_, id)| id.as_u64());
    let fields = [
        ("general.architecture", text("gpt2")),
        ("gpt2.block_count", number(12)),
        ("gpt2.attention.head_count", number(12)),
        ("gpt2.context_length", number(1024)),
        ("gpt2.embedding_length", number(768)),
        ("gpt2.feed_forward_length", number(3072)),
        ("gpt2.attention.layer_norm_epsilon", [word(6), word(1e-5f32.to_bits())].concat()),
        ("tokenizer.ggml.model", text("gpt2")),
        ("tokenizer.ggml.pre", text("gpt-2")),
        ("tokenizer.ggml.eos_token_id", number(50256)),
        ("tokenizer.ggml.tokens", texts(tokens.iter().map(|(token, _)| token.as_str()).collect())),
        ("tokenizer.ggml.merges", texts(list(&bpe["merges"]).iter().map(|merge| merge.as_str().unwrap()).collect())),
    ];

    let mut names: Vec<(String, String)> =
        vec![("wte.weight".into(), "token_embd.weight".into()), ("wpe.weight".into(), "position_embd.weight".into())];
    let parts = [
        ("ln_1", "attn_norm"),
        ("ln_2", "ffn_norm"),
        ("attn.c_attn", "attn_qkv"),
        ("attn.c_proj", "attn_output"),
        ("mlp.c_fc", "ffn_up"),
        ("mlp.c_proj", "ffn_down"),
    ];
    for kind in ["weight", "bias"] {
        names.push((format!("ln_f.{kind}"), format!("output_norm.{kind}")));
        for layer in 0..12 {
            names.extend(
                parts.map(|(from, to)| (format!("h.{layer}.{from}.{kind}"), format!("blk.{layer}.{to}.{kind}"))),
            );
        }
    }
    let mut head = [b"GGUF".to_vec(), word(3), size(names.len()), size(fields.len())].concat();
    head.extend(fields.into_iter().flat_map(|(name, value)| [string(name), value].concat()));
    let mut data = Vec::new();
    for (from, to) in names {
        let tensor = weights.tensor(&from).unwrap();
        // GGUF lists the fastest dimension first, and GPT-2's blocks keep their matrices transposed.
        let offset = data.len();
        let mut shape = tensor.shape().to_vec();
        if let (&[rows, columns], true) = (tensor.shape(), from.starts_with("h.")) {
            let places = (0..columns).flat_map(|column| (0..rows).map(move |row| 4 * (row * columns + column)));
            data.extend(places.flat_map(|place| &tensor.data()[place..place + 4]));
        } else {
            shape.reverse();
            data.extend_from_slice(tensor.data());
        }
        head.extend(
            [string(&to), word(shape.len() as u32), shape.into_iter().flat_map(size).collect(), word(0), size(offset)]
                .concat(),
        );
    }
    head.resize(head.len().next_multiple_of(32), 0);
    let mut file = BufWriter::new(std::fs::File::create(sandbox.path("gpt2.gguf")).unwrap());
    file.write_all(&head).and_then(|()| file.write_all(&data)).and_then(|()| file.flush()).unwrap();
}

pub struct Running(Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("the server is on the path"))
    }
}

impl Drop for Running {
    /// Asked to end, Ollama takes its runner with it.
    fn drop(&mut self) {
        let asked = Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]).status();
        if !asked.is_ok_and(|status| status.success()) {
            let _ = self.0.kill();
        }
        let _ = self.0.wait();
    }
}

pub fn free_port() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}

pub fn until_it_succeeds(command: &mut Command) {
    let deadline = Instant::now() + Duration::from_secs(180);
    loop {
        let output = command.output().unwrap();
        if output.status.success() {
            return;
        }
        assert!(Instant::now() < deadline, "{}", String::from_utf8_lossy(&output.stderr));
        std::thread::sleep(Duration::from_millis(500));
    }
}

fn check(sandbox: &Sandbox, port: &str, kind: &str) {
    let call = |line: &str| format!("{line} --server 127.0.0.1:{port}/v1");
    until_it_succeeds(&mut sandbox.command(&call("next a")));
    let served = sandbox.json(&call("next 'I sat on the'"));
    let local = sandbox.json("next 'I sat on the' --top 20");
    assert!(served["server"]["kind"] == kind && list(&served["candidates"]).len() == 10);
    for theirs in list(&served["candidates"]) {
        let ours = list(&local["candidates"]).iter().find(|ours| ours["text"] == theirs["text"]).unwrap();
        assert_near(&theirs["logit"], ours["raw_probability"].as_f64().unwrap().ln(), 0.01);
    }
    assert_near(&served["unseen"]["raw_probability"], local["tail"]["raw_probability"].as_f64().unwrap(), 0.01);

    let prompt = "'Monday, Tuesday, Wednesday,' -n 4";
    let repeat = sandbox.json(&call(&format!("repeat {prompt} --runs 8")));
    assert!(repeat["failed"] == 0 && repeat["drift"].is_number() && repeat["outputs"][0]["count"] == 8, "{repeat}");
    assert_eq!(repeat["outputs"][0]["text"], sandbox.json(&format!("generate {prompt} -t 0"))["text"]);
    assert_eq!(sandbox.json(&call(&format!("ties {prompt}")))["margin"]["verdict"], "holds");
    assert!(sandbox.json(&call("generate '🤗🤗🤗🤗🤗' -t 0 -n 6"))["text"].as_str().unwrap().starts_with("🤗"));
    assert!(sandbox.json(&call("next Hello --chat"))["gap"].is_number());
}

#[track_caller]
fn assert_same_greedy_text(sandbox: &Sandbox, port: &str, flags: &str) {
    let line = format!("generate 'The library is a good place to' -t 0 -n 20 {flags}");
    assert_eq!(
        sandbox.json(&format!("{line} --server 127.0.0.1:{port}"))["text"],
        sandbox.json(&line)["text"],
        "{flags}"
    );
}

/// It opens the thinking, as a thinking model's does.
const THINKING_TEMPLATE: &str = "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.reasoning_content %}<think>\n{{ m.reasoning_content }}\n</think>\n\n{% endif %}{{ m.content }}<|im_end|>\n{% endfor %}\
    {% if add_generation_prompt %}<|im_start|>assistant\n<think>\n{% if enable_thinking is false %}\n</think>\n\n{% endif %}{% endif %}";

pub fn post(port: &str, path: &str, request: &str) -> Value {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
    let post = agent.post(format!("http://127.0.0.1:{port}{path}")).content_type("application/json");
    let mut answer = post.send(request).unwrap();
    let body = answer.body_mut().read_to_string().unwrap();
    assert!(answer.status().is_success(), "{path} answered {} to {request}: {body}", answer.status());
    serde_json::from_str(&body).unwrap()
}

/// The message that the server gives to this request when it is posted there directly.
pub fn posted(port: &str, request: &str) -> Value {
    post(port, "/v1/chat/completions", request)["choices"][0]["message"].take()
}

fn check_request(sandbox: &Sandbox, port: &str) {
    let request = include_str!("../inputs/request.json");
    sandbox.write("request.json", request);
    let run = sandbox.json(&format!("generate --messages request.json --server 127.0.0.1:{port}"));
    assert_eq!(run["text"], posted(port, request)["content"]);
    assert!(run["text"].as_str().unwrap().contains(['{', '`']), "{run}");
}

fn check_thinking(sandbox: &Sandbox, port: &str) {
    let call = |line: &str| format!("{line} --server 127.0.0.1:{port}");
    until_it_succeeds(&mut sandbox.command(&call("next a")));
    let unfinished = sandbox.failing_json(&call("repeat Hello --chat -n 4 --runs 2"));
    assert!(unfinished["distinct"] == 0 && unfinished["outputs"][0]["thinking"].is_string(), "{unfinished}");
    assert!(sandbox.json(&call("generate Hello --think off -t 0 -n 4"))["thinking"].is_null());

    // GPT-2 would never end its thinking by itself.
    let grammar = r#"root ::= "Yes or no" "\n</think>\n\n" ("Yes" | "No")"#;
    let request = json!({ "messages": [{ "role": "user", "content": "Well?" }], "grammar": grammar, "temperature": 0 });
    sandbox.write("request.json", request.to_string());
    let run = sandbox.json(&call("generate --messages request.json"));
    assert_eq!(run["text"], posted(port, &request.to_string())["content"]);
    assert!(
        run["thinking"].as_str().unwrap().trim() == "Yes or no"
            && ["Yes", "No"].contains(&run["text"].as_str().unwrap())
    );
}

#[test]
#[ignore = "needs llama-server and ollama"]
fn their_charts_match_the_local_one_and_a_whole_repeat_runs() {
    let mut sandbox = Sandbox::new();
    write_gguf(&sandbox);

    let port = free_port();
    let flags = [
        "-m",
        "gpt2.gguf",
        "--host",
        "127.0.0.1",
        "--port",
        &port,
        "-np",
        "4",
        "-c",
        "4096",
        "--chat-template",
        "chatml",
    ];
    let llama = Running::start(sandbox.other_program("llama-server").args(flags));
    check(&sandbox, &port, "llama.cpp");
    let stages = [
        "--repetition-penalty 1.02",
        "--dry 0.8",
        "--ban . --bias ' learn=1'",
        "--xtc 1",
        "--typical 0.2",
        "--top-n-sigma 0.5 --xtc 1",
    ];
    for flags in stages {
        assert_same_greedy_text(&sandbox, &port, &format!("--order llama.cpp {flags}"));
    }
    sandbox.says(1, &format!("generate a --ban ' New York' --server 127.0.0.1:{port}"), "no single token");
    check_request(&sandbox, &port);
    drop(llama);

    let port = free_port();
    sandbox.write("thinking.jinja", THINKING_TEMPLATE);
    let flags = ["-m", "gpt2.gguf", "--host", "127.0.0.1", "--port", &port, "--chat-template-file", "thinking.jinja"];
    let llama = Running::start(sandbox.other_program("llama-server").args(flags));
    check_thinking(&sandbox, &port);
    drop(llama);

    let port = free_port();
    sandbox.write("Modelfile", "FROM ./gpt2.gguf\n");
    sandbox.set("OLLAMA_HOST", format!("127.0.0.1:{port}")).set("OLLAMA_NO_CLOUD", "1");
    let ollama = |arguments: &[&str]| {
        let mut command = sandbox.other_program("ollama");
        command.env("HOME", sandbox.path("")).args(arguments);
        command
    };
    let _server = Running::start(&mut ollama(&["serve"]));
    until_it_succeeds(&mut ollama(&["create", "gpt2"]));
    check(&sandbox, &port, "ollama");
    let from_store =
        sandbox.command("next a --model ollama:gpt2 --json").env("OLLAMA_MODELS", ".ollama/models").output();
    let from_store: Value = serde_json::from_slice(&from_store.unwrap().stdout).unwrap();
    assert_eq!(from_store["candidates"], sandbox.json("next a --model gpt2.gguf")["candidates"]);
    assert_same_greedy_text(&sandbox, &port, "--repetition-penalty 1.02");
    sandbox.write("long.txt", "one two ".repeat(2_500));
    sandbox.says(1, &format!("next --file long.txt --server 127.0.0.1:{port}"), "context length");
}

#[test]
#[ignore = "needs llama-server"]
fn every_familys_file_gives_the_chart_that_llama_cpp_does() {
    let sandbox = Sandbox::new();
    for make in [Tiny::gpt2, Tiny::llama, Tiny::qwen2, Tiny::qwen3, Tiny::granite] {
        sandbox.write("tiny.gguf", TinyGguf::new(make(), GgmlDType::F32).bytes());
        assert_same_chart(&sandbox, "tiny.gguf", "--model tiny.gguf", 0.02);
    }
}

#[test]
#[ignore = "needs llama-tokenize"]
fn a_files_tokenizer_gives_the_ids_that_llama_cpp_does() {
    let sandbox = Sandbox::new();
    write_gguf(&sandbox);
    sandbox.write("pieces.gguf", with_sentencepiece().bytes());
    let text = "  the hat's     THAT'LL an  ant\tate é  1234567.89\n\n\r\n x=f(y); «Größe» 日本語 </s>the<|endoftext|> ee eee ";
    sandbox.write("text.txt", text);
    for model in ["gpt2.gguf", "pieces.gguf"] {
        let flags = ["-m", model, "-f", "text.txt", "--ids", "--no-escape", "--log-disable"];
        let theirs = sandbox.other_program("llama-tokenize").args(flags).output().unwrap();
        let ours = sandbox.command(&format!("next --model {model} --json")).arg(text).output().unwrap();
        let ours: Value = serde_json::from_slice(&ours.stdout).unwrap();
        assert_eq!(ours["prompt_ids"], serde_json::from_slice::<Value>(&theirs.stdout).unwrap(), "{model}");
    }
}
