//! Audits of SmolLM2-135M-Instruct on real servers, checked against the same requests posted there directly.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::real_servers::{Running, free_port, posted, until_it_succeeds};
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
