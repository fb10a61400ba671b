//! A server on loopback that answers as llama.cpp, Ollama, vLLM, LM Studio or OpenAI would, from a toy model.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// At each position of a reply: the best token, with 50%, and the second, with 30%.
pub const TOY: [[&str; 2]; 4] = [[" red", " blue"], [" fox", " bird"], [" runs", " sings"], [" far", " well"]];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    LlamaCpp,
    Ollama,
    Vllm,
    LmStudio,
    OpenAi,
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub path: String,
    /// In lower case.
    pub head: String,
    pub body: Value,
    /// How many requests with a body came before it.
    pub number: usize,
}

pub struct Mock {
    pub address: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

/// A whole HTTP answer.
pub fn http(status: u16, headers: &str, body: impl ToString) -> String {
    let body = body.to_string();
    format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n{body}", body.len())
}

pub fn ok(body: Value) -> Option<String> {
    Some(http(200, "", body))
}

impl Mock {
    pub fn of(kind: Kind) -> Self {
        Self::with(kind, |_| None)
    }

    /// `change` may answer a request with a body in the toy's place.
    pub fn with(kind: Kind, change: impl Fn(&Seen) -> Option<String> + Send + Sync + 'static) -> Self {
        Self::answering(move |seen| {
            seen.body.is_object().then(|| change(seen)).flatten().unwrap_or_else(|| usual(kind, seen))
        })
    }

    pub fn answering(answer: impl Fn(&Seen) -> String + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { address: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let shared = Arc::new((mock.seen.clone(), answer));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || {
                    let Some(mut request) = read(&stream) else { return };
                    let mut seen = shared.0.lock().unwrap();
                    request.number = seen.iter().filter(|earlier| earlier.body.is_object()).count();
                    seen.push(request.clone());
                    drop(seen);
                    let _ = stream.write_all(shared.1(&request).as_bytes());
                });
            }
        });
        mock
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn last_body(&self) -> Value {
        self.seen().pop().unwrap().body
    }

    /// Those of all requests that had one.
    pub fn bodies(&self) -> Vec<Value> {
        self.seen().into_iter().map(|seen| seen.body).filter(Value::is_object).collect()
    }

    /// A command line for it.
    pub fn call(&self, line: &str) -> String {
        format!("{line} --server {}", self.address)
    }
}

fn read(stream: &TcpStream) -> Option<Seen> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|&read| read > 0)?;
    }
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    Some(Seen {
        path: head.split(' ').nth(1)?.into(),
        head,
        body: serde_json::from_slice(&body).unwrap_or_default(),
        number: 0,
    })
}

/// One position in the list shape. The chosen token needn't be in `top`.
pub fn entry((token, log_probability): (&str, f64), top: &[(&str, f64)]) -> Value {
    let candidate =
        |&(token, logprob): &(&str, f64)| json!({ "token": token, "logprob": logprob, "bytes": token.as_bytes() });
    let mut entry = candidate(&(token, log_probability));
    entry["top_logprobs"] = top.iter().map(candidate).collect();
    entry
}

/// A chat's answer in the list shape.
pub fn chat(text: &str, entries: Value) -> Value {
    let logprobs = if entries.is_null() { entries } else { json!({ "content": entries }) };
    json!({ "model": "toy", "choices": [{ "message": { "content": text }, "logprobs": logprobs, "finish_reason": "length" }] })
}

/// The toy's reply, which goes on from any of its own tokens in the request. With an odd seed above T = 0, it takes the second best.
fn toy(body: &Value) -> Vec<Value> {
    let options = if body["options"].is_object() { &body["options"] } else { body };
    let limits = ["n_predict", "num_predict", "max_tokens", "max_completion_tokens", "max_output_tokens"];
    let length = limits.iter().find_map(|limit| options[limit].as_u64()).unwrap() as usize;
    let given = format!("{}{}", body["prompt"], body["messages"]);
    let ids = body["prompt"].as_array().map_or(0, |parts| parts.len() - 1);
    let so_far = ids + TOY.iter().flatten().filter(|token| given.contains(**token)).count();
    let pick =
        usize::from(options["temperature"].as_f64() > Some(0.0) && options["seed"].as_u64().unwrap_or(0) % 2 == 1);
    let position = |[best, second]: &[&str; 2]| {
        // Out of order, as nothing promises one.
        let top = [(*second, 0.3f64.ln()), (*best, 0.5f64.ln())];
        entry(top[1 - pick], &top)
    };
    TOY.iter().skip(so_far).take(length).map(position).collect()
}

fn usual(kind: Kind, seen: &Seen) -> String {
    let owner = match kind {
        Kind::LlamaCpp => "llamacpp",
        Kind::Ollama => "library",
        Kind::Vllm => "vllm",
        Kind::LmStudio => "organization_owner",
        Kind::OpenAi => "system",
    };
    let mut entries = if seen.body["stream"] == false { toy(&seen.body) } else { Vec::new() };
    let text: String = entries.iter().map(|entry| entry["token"].as_str().unwrap()).collect();
    let has_ended = entries.is_empty() || TOY[3].iter().any(|last| text.ends_with(last));
    let reason = if has_ended { "stop" } else { "length" };
    let mut answer = match (kind, &seen.path[..]) {
        (_, "/v1/models") => json!({ "data": [{ "id": "toy", "owned_by": owner }] }),
        (Kind::Ollama, "/api/version") => json!({ "version": "0.20.7" }),
        (Kind::LlamaCpp, "/apply-template") => json!({ "prompt": format!("<chat>{}", seen.body["messages"]) }),
        (Kind::LlamaCpp, path @ ("/completion" | "/v1/chat/completions")) => {
            let id = |token: &Value| TOY.iter().flatten().position(|known| token == known);
            for entry in &mut entries {
                entry["id"] = json!(id(&entry["token"]));
                for other in entry["top_logprobs"].as_array_mut().unwrap() {
                    other["id"] = json!(id(&other["token"]));
                }
            }
            let native = json!({ "content": text, "completion_probabilities": entries, "stop_type": if has_ended { "eos" } else { "limit" } });
            if path == "/completion" { native } else { chat(&text, json!(entries)) }
        }
        (Kind::Ollama, "/api/generate") => {
            json!({ "response": text, "logprobs": entries, "done": true, "done_reason": reason })
        }
        (Kind::Ollama, "/api/chat") => {
            json!({ "message": { "content": text }, "logprobs": entries, "done": true, "done_reason": reason })
        }
        (Kind::Vllm, "/v1/completions") => {
            let field = |name: &str| Value::from_iter(entries.iter().map(|entry| entry[name].clone()));
            let pair = |other: &Value| (other["token"].as_str().unwrap().to_owned(), other["logprob"].clone());
            let maps: Value = entries
                .iter()
                .map(|entry| Value::from_iter(entry["top_logprobs"].as_array().unwrap().iter().map(pair)))
                .collect();
            json!({ "choices": [{ "text": text, "logprobs": { "tokens": field("token"), "token_logprobs": field("logprob"), "top_logprobs": maps } }] })
        }
        (Kind::Vllm | Kind::OpenAi, "/v1/chat/completions") => chat(&text, json!(entries)),
        (Kind::LmStudio, "/v1/chat/completions") => chat(&text, Value::Null),
        (Kind::LmStudio, "/v1/completions") => json!({ "choices": [{ "text": text, "logprobs": null }] }),
        (Kind::LmStudio, "/v1/responses") => {
            json!({ "status": "completed", "output": [{ "content": [{ "text": text, "logprobs": entries }] }] })
        }
        _ => return http(404, "", json!({ "error": { "message": "no such endpoint" } })),
    };
    if let Some(choice) = answer.pointer_mut("/choices/0") {
        choice["finish_reason"] = reason.into();
    }
    answer["system_fingerprint"] = "fp_toy".into();
    http(200, "", answer)
}
