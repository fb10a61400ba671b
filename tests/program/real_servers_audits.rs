//! Audits of SmolLM2-135M-Instruct on real servers, checked against the same requests posted there directly.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::real_servers::{Running, free_port, post, posted, until_it_succeeds};
use crate::sandbox::{Sandbox, list};
use crate::smol_gguf;

const ORDERS: &str = "audit orders.csv --messages orders-request.json --expect expected";
const FIELDS: [&str; 3] = ["name", "intent", "quantity"];

/// The model's GGUF file, which is written once for all these tests.
fn model_file() -> &'static Path {
    static FILE: OnceLock<PathBuf> = OnceLock::new();
    FILE.get_or_init(|| {
        Sandbox::new().ok(&format!("next a --model {}", smol_gguf::MODEL));
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("smol.gguf");
        smol_gguf::write(&file);
        file
    })
}

fn with_orders() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("orders.csv", include_str!("../inputs/orders.csv"));
    sandbox.write("orders-request.json", include_str!("../inputs/orders-request.json"));
    sandbox
}

/// Starts llama-server on the model's file, and gives its port once it answers.
fn llama_server(sandbox: &Sandbox) -> (Running, String) {
    let port = free_port();
    let flags = ["--host", "127.0.0.1", "--port", &port, "-np", "4", "-c", "4096"];
    let server = Running::start(sandbox.other_program("llama-server").arg("-m").arg(model_file()).args(flags));
    until_it_succeeds(&mut sandbox.command(&format!("next a --server 127.0.0.1:{port}")));
    (server, port)
}

/// The request in this file of the sandbox, with a user's message added.
fn request_with(sandbox: &Sandbox, file: &str, message: &Value) -> String {
    let mut request: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
    request["messages"].as_array_mut().unwrap().push(json!({ "role": "user", "content": message }));
    request.to_string()
}

/// Null for a text that isn't JSON.
fn parsed(text: &Value) -> Value {
    serde_json::from_str(text.as_str().unwrap()).unwrap_or_default()
}

fn is_same_value(a: &Value, b: &Value) -> bool {
    let plain = |value: &Value| value.as_str().map(|text| text.trim().to_lowercase());
    a == b || (a.is_string() && plain(a) == plain(b))
}

#[test]
#[ignore = "needs llama-server"]
fn each_fields_count_is_that_of_parsing_the_replies() {
    let sandbox = with_orders();
    let (_server, port) = llama_server(&sandbox);
    let report = sandbox.json(&format!("{ORDERS} --server 127.0.0.1:{port}"));
    let rows = list(&report["prompts"]);
    assert_eq!(rows.len(), 16);
    // A field counts as right only if it is right in every reply that the server gave.
    let is_right = |row: &Value, field: &str| {
        let mut replies = [row].into_iter().chain(list(&row["other_replies"]));
        replies.all(|seen| is_same_value(&parsed(&seen["reply"])[field], &parsed(&row["expected"])[field]))
    };
    for field in FIELDS {
        let right = rows.iter().filter(|row| is_right(row, field)).count();
        println!("{field}: {right} of 16 right");
        assert!(right > 0 && report["summary"]["fields"][field]["right"] == right, "{field}: {}", report["summary"]);
    }
    let whole = rows.iter().filter(|row| FIELDS.iter().all(|field| is_right(row, field))).count();
    assert_eq!(report["summary"]["right"], whole);

    for row in rows.iter().filter(|row| row["margin"]["verdict"] == "holds") {
        let message = &list(&row["messages"])[1]["content"];
        let direct = posted(&port, &request_with(&sandbox, "orders-request.json", message));
        assert_eq!(parsed(&row["reply"]), parsed(&direct["content"]), "{message}");
    }
}

#[test]
#[ignore = "needs llama-server"]
fn under_a_schema_the_file_gives_the_servers_fields_wherever_they_hold() {
    let sandbox = with_orders();
    let (_server, port) = llama_server(&sandbox);
    let local = sandbox.json(&format!("{ORDERS} --model '{}'", model_file().display()));
    let (mut equal, mut firm) = (0, 0);
    for row in list(&local["prompts"]) {
        let message = &list(&row["messages"])[1]["content"];
        let theirs = posted(&port, &request_with(&sandbox, "orders-request.json", message));
        let ours = parsed(&row["reply"]);
        assert!(ours["name"].as_str().unwrap().chars().count() <= 12 && ours["quantity"].is_i64(), "{ours}");
        for field in FIELDS {
            let is_equal = is_same_value(&ours[field], &parsed(&theirs["content"])[field]);
            let verdict = &row["fields"][field]["margin"]["verdict"];
            equal += usize::from(is_equal);
            firm += usize::from(verdict == "holds");
            if !is_equal {
                println!("{field} ({verdict}): {} here, and {} there", row["reply"], theirs["content"]);
            }
            assert!(is_equal || verdict != "holds", "{message}");
        }
    }
    println!("{equal} of 48 fields are equal, and {firm} hold");
    assert!(firm > 24);
}

#[test]
#[ignore = "needs llama-server"]
fn a_labels_chance_is_its_share_among_the_allowed_tokens() {
    let sandbox = Sandbox::new();
    sandbox.write("request.json", include_str!("../inputs/intent-request.json"));
    sandbox.write("p.txt", "Please return it.");
    let (_server, port) = llama_server(&sandbox);
    let audit = "audit p.txt --messages request.json --labels order,cancel,refund --answer json:intent";
    let [served, local] = [format!("--server 127.0.0.1:{port}"), format!("--model '{}'", model_file().display())]
        .map(|model| sandbox.json(&format!("{audit} {model}"))["prompts"][0]["labels"]["probabilities"].take());
    println!("on the server {served}, and from the file {local}");
    let chance = |chances: &Value| chances["refund"].as_f64().unwrap();
    assert!((0.3..0.7).contains(&chance(&served)) && (chance(&served) - chance(&local)).abs() < 0.1);
}

const MODELFILE: &str = r#"
TEMPLATE """{{- range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
SYSTEM You are a terse clerk.
PARAMETER stop <|im_start|>
PARAMETER stop .
"#;

#[test]
#[ignore = "needs ollama"]
fn ollamas_replies_are_those_of_the_direct_request_also_from_its_store() {
    let mut sandbox = Sandbox::new();
    sandbox.write("reviews.csv", include_str!("../inputs/reviews.csv"));
    sandbox.write("request.json", include_str!("../inputs/reviews-request.json"));
    sandbox.write("Modelfile", format!("FROM {}{MODELFILE}", model_file().display()));
    let port = free_port();
    sandbox.set("OLLAMA_HOST", format!("127.0.0.1:{port}")).set("OLLAMA_NO_CLOUD", "1");
    let store = sandbox.path("store");
    sandbox.set("OLLAMA_MODELS", store);
    let ollama = |arguments: &[&str]| {
        let mut command = sandbox.other_program("ollama");
        command.env("HOME", sandbox.path("")).args(arguments);
        command
    };
    let _server = Running::start(&mut ollama(&["serve"]));
    until_it_succeeds(&mut ollama(&["create", "smol"]));
    let ask = |request: &str| {
        let mut request: Value = serde_json::from_str(request).unwrap();
        request["model"] = "smol".into();
        post(&port, "/v1/chat/completions", &request.to_string())
    };

    let audit = "audit reviews.csv --messages request.json";
    let served = sandbox.json(&format!("{audit} --server 127.0.0.1:{port}"));
    let local = sandbox.json(&format!("{audit} --model ollama:smol"));
    assert_eq!([list(&served["prompts"]).len(), list(&local["prompts"]).len()], [24, 24]);
    let (mut same_served, mut same_local) = (0, 0);
    for (served, local) in list(&served["prompts"]).iter().zip(list(&local["prompts"])) {
        let message = &list(&served["messages"]).last().unwrap()["content"];
        let direct = &ask(&request_with(&sandbox, "request.json", message))["choices"][0]["message"]["content"];
        same_served += usize::from(served["reply"] == *direct);
        same_local += usize::from(local["reply"] == *direct);
        // Ollama's own replies can differ with what its cache holds, and then the audit must have seen that.
        assert!(served["reply"] == *direct || served["margin"]["verdict"] != "holds", "{direct} against {served}");
        assert!(local["reply"] == *direct || local["margin"]["verdict"] != "holds", "{direct} against {local}");
    }
    println!("of 24 replies, {same_served} through --server and {same_local} from the store equal the direct ones");
    assert!(same_served >= 23 && same_local >= 20);

    for question in ["Name a colour.", "Why is the sky blue?"] {
        let request =
            json!({ "messages": [{ "role": "user", "content": question }], "temperature": 0, "max_tokens": 12 });
        sandbox.write("question.json", request.to_string());
        let (direct, local) =
            (ask(&request.to_string()), sandbox.json("ties --messages question.json --model ollama:smol"));
        assert_eq!(direct["usage"]["prompt_tokens"], list(&local["prompt_ids"]).len());
        assert!(local["text"] == direct["choices"][0]["message"]["content"] || local["margin"]["verdict"] != "holds");
    }
}
