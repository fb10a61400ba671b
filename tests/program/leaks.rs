//! Marked text is planted wherever a user keeps something private, and every kind of output is searched for it.

use serde_json::json;

use crate::mock_server::{Kind, Mock, chat, entry, http};
use crate::sandbox::Sandbox;

const KEYS: [&str; 4] = ["PLANTED-BODY-KEY", "PLANTED-HEADER", "PLANTED-ENVIRONMENT-KEY", "planted-flag"];
const SYSTEM: &str = "PLANTEDSYSTEM";
const FOLDER: &str = "planted-folder";

fn request() -> serde_json::Value {
    let system = format!("{SYSTEM} {}", "Keep to the rules of the house at all times. ".repeat(6));
    json!({
        "messages": [{ "role": "system", "content": system }, { "role": "user", "content": "Name an animal." }],
        "api_key": KEYS[0],
        "extra_headers": { "Authorization": format!("Bearer {}", KEYS[1]) },
    })
}

fn planted() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("NEARTIE_API_KEY", KEYS[2]).write("request.json", request().to_string());
    sandbox
}

#[track_caller]
fn assert_lacks(output: &str, planted: &[&str], origin: &str) {
    for text in planted {
        assert!(!output.contains(text), "{origin} holds {text}");
    }
}

/// Runs the command for each printed format and for a saved file, which is then exported in each way.
/// The keys must be in none of these, and what is `private` must be in no slide or page.
#[track_caller]
fn check_every_output(sandbox: &Sandbox, command: &str, code: i32, private: &[&str]) {
    for flags in ["", "--json", "--csv", "--save work.json --force"] {
        assert_lacks(&sandbox.exits(code, &format!("{command} {flags}")).concat(), &KEYS, command);
    }
    assert_lacks(&sandbox.read("work.json"), &KEYS, command);
    for (file, flags, is_passed_on) in [
        ("slide.svg", "--slide", true),
        ("page.html", "", true),
        ("screen.svg", "", false),
        ("data.json", "", false),
        ("data.csv", "", false),
    ] {
        sandbox.ok(&format!("export work.json -o {file} {flags} --force"));
        let origin = format!("{file} of {command}");
        assert_lacks(&sandbox.read(file), &KEYS, &origin);
        assert_lacks(&sandbox.read(file), if is_passed_on { private } else { &[] }, &origin);
    }
}

#[test]
fn no_output_about_a_server_has_a_key_and_no_slide_or_page_its_address_or_a_hidden_system_message() {
    let sandbox = planted();
    // The server drops one row's connection, so that an error names its address.
    let mock =
        Mock::with(Kind::LlamaCpp, |seen| seen.body.to_string().contains("broken").then(|| http(200, "", "no JSON")));
    let private = [SYSTEM, mock.address.trim_start_matches("http://")];
    for command in ["generate -n 2", "ties -n 2", "repeat -n 2 --runs 2", "compare -n 2 --runs 2"] {
        check_every_output(&sandbox, &mock.call(&format!("{command} --messages request.json")), 0, &private);
    }
    sandbox.write("p.txt", "fine\nbroken\n");
    check_every_output(&sandbox, &mock.call("audit p.txt -n 2 --messages request.json"), 1, &private);
    sandbox.write("batch.jsonl", json!({ "custom_id": "1", "body": request() }).to_string());
    check_every_output(&sandbox, &mock.call("audit batch.jsonl -n 2"), 0, &private);
    assert_lacks(&json!(mock.bodies()).to_string(), &KEYS, "a request's body");
}

#[test]
fn a_header_goes_to_its_server_and_into_no_output() {
    let sandbox = planted();
    let header = format!("--header 'X-Gateway: Token {}'", KEYS[3]);
    let mock = Mock::with(Kind::Vllm, |seen| {
        let echo = json!({ "error": format!("{} may not ask this", KEYS[3]) });
        seen.body.to_string().contains("broken").then(|| http(400, "", echo))
    });
    sandbox.write("p.txt", "fine\nbroken\n");
    check_every_output(&sandbox, &mock.call(&format!("audit p.txt -n 2 {header}")), 1, &[]);
    assert!(mock.seen().iter().all(|seen| seen.head.contains("x-gateway: token planted-flag\r\n")));

    let [_, error] = sandbox.exits(2, &mock.call("next a --header planted-flag"));
    assert!(error.contains("a name, a colon and a value") && !error.contains(KEYS[3]), "{error}");
    sandbox.says(2, &format!("next a {header}"), "add --server");
}

#[test]
fn no_output_about_a_log_has_its_key() {
    let sandbox = planted();
    let response = chat("Fox", json!([entry(("Fox", -0.5), &[("Fox", -0.5), ("Owl", -1.5)])]));
    let request = request();
    sandbox.write("log.json", json!({ "request": request, "response": response }).to_string());
    check_every_output(&sandbox, "explain --log log.json", 0, &[SYSTEM]);
}

#[test]
fn no_slide_or_page_about_a_local_model_has_its_path_or_a_hidden_system_message() {
    let sandbox = planted();
    let [first, second] = ["a", "b"].map(|name| format!("{FOLDER}/{name}/tiny"));
    for folder in [&first, &second] {
        crate::tiny::Tiny::gpt2().write(&sandbox.path(folder));
    }
    check_every_output(&sandbox, &format!("diff 'a b' --model {first} --versus {second}"), 0, &[FOLDER]);
    check_every_output(&sandbox, &format!("compare a -n 2 --model {first}"), 0, &[FOLDER]);
    let chat = "--messages request.json --model HuggingFaceTB/SmolLM2-360M-Instruct";
    check_every_output(&sandbox, &format!("generate -n 1 -t 0 {chat}"), 0, &[SYSTEM]);
}

#[test]
fn a_gateways_path_that_an_error_quotes_is_on_no_page() {
    let sandbox = Sandbox::new();
    let mock = Mock::with(Kind::OpenAi, |seen| {
        let error = json!({ "error": format!("no such route: {}", seen.path) });
        let reply = chat("Fox", json!([entry(("Fox", -0.5), &[("Fox", -0.5), ("Owl", -1.5)])]));
        Some(if seen.body.to_string().contains("broken") { http(400, "", error) } else { http(200, "", reply) })
    });
    sandbox.write("p.txt", "fine\nbroken\n");
    sandbox.says(
        1,
        &format!("audit p.txt --chat --model toy -n 2 --save work.json --server {}/{FOLDER}/v1", mock.address),
        FOLDER,
    );
    sandbox.ok("export work.json -o page.html");
    assert!(sandbox.read("page.html").contains("no such route"));
    assert_lacks(&sandbox.read("page.html"), &[FOLDER], "the page");
}

#[test]
fn the_note_on_secrets_names_every_one() {
    let sandbox = Sandbox::new();
    let names = ["api_key", "apiKey", "access_token", "client_secret", "password", "authorization"];
    let mut request = json!({ "messages": [{ "role": "user", "content": "Hi" }] });
    names.iter().for_each(|name| request[name] = KEYS[0].into());
    sandbox.write("request.json", request.to_string());
    let [_, notes] = sandbox.exits(0, &Mock::of(Kind::OpenAi).call("generate -n 1 --messages request.json"));
    assert!(names.iter().all(|name| notes.contains(&format!("“{name}”"))), "{notes}");
}
