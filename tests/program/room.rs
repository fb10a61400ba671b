//! `neartie serve`: its figures, its refusals, and what reaches the teacher's screen.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, list};

struct Served {
    program: Child,
    address: String,
}

impl Served {
    fn start(sandbox: &Sandbox, flags: &str) -> Self {
        let mut program =
            sandbox.command(&format!("serve {flags}")).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let address = BufReader::new(program.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { program, address }
    }

    fn connect(&self) -> TcpStream {
        TcpStream::connect(self.address.split('/').nth(2).unwrap()).unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.program.kill().unwrap();
        self.program.wait().unwrap();
    }
}

/// Gives the status and the body. A null body makes it a GET, and an empty name leaves the phone out.
fn send(address: &str, phone: &str, body: &Value) -> (u16, String) {
    let agent: ureq::Agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
    let mut response = match body {
        Value::Null => agent.get(address).header("x-phone", phone).call(),
        _ => agent.post(address).header("x-phone", phone).send(body.to_string()),
    }
    .unwrap();
    (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
}

#[track_caller]
pub fn ok(address: &str, route: &str, phone: &str, body: Value) -> Value {
    let (status, answer) = send(&format!("{address}{route}"), phone, &body);
    assert_eq!(status, 200, "{answer}");
    serde_json::from_str(&answer).unwrap()
}

#[test]
fn a_served_chart_has_the_figures_of_next_whatever_else_is_served() {
    let sandbox = Sandbox::new();
    let room = Served::start(&sandbox, "");
    assert!(room.address.starts_with("http://127.0.0.1:") && room.address.ends_with('/'));
    let long = "The dog ran over the hill and far away. ".repeat(14) + "Then it";
    let requests = [
        ("I sat on the", 0.7, 40, 0.9),
        ("Monday, Tuesday,", 1.0, 0, 1.0),
        (&long, 0.0, 0, 1.0),
        ("שלום <b>", 2.0, 3, 1.0),
    ];
    let expected = requests.map(|(prompt, t, k, p)| sandbox.json(&format!("next '{prompt}' -t {t} -k {k} -p {p}")));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            assert!(
                ok(&room.address, "race", "", json!({ "prompt": "Once upon a" }))["html"]
                    .as_str()
                    .unwrap()
                    .contains("greedy")
            )
        });
        for (&(prompt, temperature, top_k, top_p), next) in requests.iter().zip(&expected).cycle().take(16) {
            let address = &room.address;
            scope.spawn(move || {
                let served = ok(
                    address,
                    "next",
                    "",
                    json!({ "prompt": prompt, "temperature": temperature, "top_k": top_k, "top_p": top_p }),
                );
                assert_eq!(served, json!({ "prompt_ids": next["prompt_ids"], "candidates": next["candidates"] }));
            });
        }
    });
    let taken = ok(&room.address, "place", "", json!({ "prompt": "I sat on the", "take": 2 }));
    assert_eq!((&taken["label"], &taken["reply"][0]), (&json!("␣floor"), &expected[0]["candidates"][1]["id"]));
}

#[test]
fn a_chat_model_is_served_without_the_teachers_system_message() {
    let sandbox = Sandbox::new();
    let model = "--model HuggingFaceTB/SmolLM2-135M-Instruct --chat";
    let room = Served::start(&sandbox, &format!("{model} --system PLANTED"));
    let next = sandbox.json(&format!("next 'Name a colour.' {model}"));
    let served = ok(&room.address, "next", "", json!({ "prompt": "Name a colour." }));
    assert_eq!((&served["prompt_ids"], &served["candidates"]), (&next["prompt_ids"], &next["candidates"]));
    assert!(!send(&room.address, "", &Value::Null).1.contains("PLANTED"));
}

#[test]
fn a_wrong_secret_and_bad_requests_are_refused_and_the_room_goes_on() {
    let sandbox = Sandbox::new();
    let room = Served::start(&sandbox, "--model tiny");
    let (base, secret) = room.address.trim_end_matches('/').rsplit_once('/').unwrap();
    assert!(secret.len() * 5 >= 64);
    let ab = json!({ "prompt": "ab" });
    for path in ["", "next", "wrong/", "wrong/next", &format!("{}/next", &secret[1..]), &format!("{secret}x/next")] {
        for body in [&ab, &Value::Null] {
            let (status, answer) = send(&format!("{base}/{path}"), "", body);
            assert!(status == 404 && answer.contains("no room at this address") && !answer.contains(secret), "{path}");
        }
    }
    for (route, body, status, words) in [
        ("tiny/config.json", Value::Null, 404, "no such page"),
        ("next", json!({ "prompt": "a".repeat(1001) }), 413, "1,000 characters"),
        ("next", json!({ "prompt": "a".repeat(200_000) }), 413, "16,384 bytes"),
        ("place", json!({ "prompt": "a", "reply": vec![1; 400] }), 413, "400 tokens"),
        ("place", json!({ "prompt": "a", "reply": [4_000_000] }), 400, "no such token"),
        ("place", json!({ "prompt": "a", "take": 4_000_000 }), 400, "no such token"),
        ("next", json!({ "prompt": "a", "temperature": -1 }), 400, "temperature"),
        ("next", json!({ "prompt": "a", "model": "other" }), 400, "unknown field"),
        ("next", json!("text"), 400, "can't be done"),
        ("answer", json!({ "poll": 1, "choice": 0 }), 409, "closed"),
    ] {
        let answer = send(&format!("{}{route}", room.address), "one-phone", &body);
        assert!(answer.0 == status && answer.1.contains(words), "{route}: {answer:?}");
    }
    assert_eq!(list(&ok(&room.address, "next", "", ab)["candidates"]).len(), 10);
}

#[test]
fn a_flood_and_clients_that_stall_are_refused_while_others_are_served() {
    let sandbox = Sandbox::new();
    let room = Served::start(&sandbox, "");
    let path = room.address.splitn(4, '/').last().unwrap();
    let starts = ["POST /".to_owned(), format!("POST /{path}next HTTP/1.1\r\ncontent-length: 99\r\n\r\n{{")];
    let stalled = starts.map(|start| {
        let mut stream = room.connect();
        stream.write_all(start.as_bytes()).unwrap();
        stream
    });
    std::thread::scope(|scope| {
        let request = |number| {
            let address = &room.address;
            scope.spawn(move || {
                send(
                    &format!("{address}next"),
                    "busy-phone",
                    &json!({ "prompt": format!("{number} is a number. ").repeat(40) }),
                )
            })
        };
        let flood: Vec<_> = (0..40).map(request).collect();
        assert_eq!(
            ok(&room.address, "next", "quiet-phone", json!({ "prompt": "I sat on the" }))["candidates"][0]["text"],
            " couch"
        );
        let answers: Vec<(u16, String)> = flood.into_iter().map(|request| request.join().unwrap()).collect();
        assert!(
            answers
                .iter()
                .all(|(status, words)| *status == 200 || (*status == 429 && words.contains("too much at once")))
        );
        assert!(answers.iter().any(|(status, _)| *status == 429));
    });
    for mut stream in stalled {
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 408") && answer.contains("took too long"), "{answer}");
    }
}

#[test]
fn a_port_in_use_a_server_and_a_bad_address_are_refused_before_a_model_loads() {
    let sandbox = Sandbox::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    sandbox.says(
        1,
        &format!("serve --model no-such-folder --listen {address}"),
        &format!("port {} is in use", address.port()),
    );
    sandbox.says(2, &format!("serve --server http://{address}"), "may charge");
    sandbox.says(2, "serve --listen everywhere", "give an IP address");
    sandbox.says(2, "serve --public-url example.edu", "give an address such as");
    sandbox.says(2, "serve --lesson basics", "needs a terminal");
}

#[test]
fn behind_a_proxy_the_address_is_the_public_one_and_the_proxys_path_may_stay() {
    let sandbox = Sandbox::new();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let room =
        Served::start(&sandbox, &format!("--model tiny --listen {port} --public-url https://example.edu/class/"));
    let path = room.address.strip_prefix("https://example.edu/class/").unwrap();
    for prefix in ["", "class/"] {
        assert!(
            send(&format!("http://{port}/{prefix}{}", path.trim_end_matches('/')), "", &Value::Null)
                .1
                .contains("What comes next?")
        );
    }
}

#[cfg(unix)]
pub fn address_on(pty: &mut crate::pty::Pty) -> String {
    pty.wait_for("Join the room")
        .wait_for("shows this again")
        .text()
        .split_whitespace()
        .find(|word| word.starts_with("http://"))
        .unwrap()
        .into()
}

/// The poll that is open, as soon as there is one.
#[cfg(unix)]
pub fn open_poll(address: &str) -> Value {
    let mut news = Value::Null;
    while news["poll"].is_null() {
        news = ok(address, &format!("news?seen={}", news["version"]), "", Value::Null);
    }
    news["poll"].take()
}

#[cfg(unix)]
#[test]
fn guesses_reach_the_screen_only_as_the_rule_allows_and_can_be_cooled_drawn_saved_and_exported() {
    let sandbox = Sandbox::first_start();
    let mut pty = sandbox.pty("serve 'I sat on the' --seed 7 --mask off --save work.json");
    let address = address_on(&mut pty);
    pty.send("\r").wait_for("␣couch").send("A").wait_for("What is the next word?");
    let poll = open_poll(&address);
    assert_eq!(poll["words"], "I sat on the");
    ok(&address, "place", "phone-00", json!({ "prompt": "My private text" }));
    // The first phone changes its mind, and only its last guess counts.
    let guesses = ["zebra", "Moon.", "moon", "moon", "sofa", "xylophone", "kumquat", "fuck", "fuck"];
    for (phone, guess) in [0, 0, 1, 2, 3, 4, 5, 6, 7].into_iter().zip(guesses) {
        ok(&address, "answer", &format!("phone-0{phone}"), json!({ "poll": poll["id"], "guess": guess }));
    }
    assert_eq!(
        send(&format!("{address}answer"), "phone-08", &json!({ "poll": poll["id"], "guess": "two words" })).0,
        400
    );
    assert!(!pty.wait_for("8 guesses so far").text().contains("moon"));
    pty.send("\r").wait_for("␣moon").wait_for("37.5%").wait_for("␣sofa").wait_for("4 guesses are held back");
    pty.send("ykumquat\r").wait_for("␣kumquat").wait_for("3 guesses are held back");
    // At half the temperature, the counts of 3, 2, 1, 1 and 1 are squared.
    pty.send("=0.5\r")
        .wait_for("56.2%")
        .send("0")
        .wait_for("100%")
        .send(" ")
        .wait_for("fell on “moon”")
        .wait_for("I sat on the moon");
    // Asking about another text loses nothing until a guess for that has come.
    pty.send("A").wait_for("0 guesses so far").send("\r").wait_for("3 said it").send("A").wait_for("8 guesses so far");
    assert_eq!(pty.send("q").finish(), 0);

    sandbox.ok("export work.json --slide -o slide.svg");
    sandbox.ok("export work.json -o data.json");
    let data: Value = serde_json::from_str(&sandbox.read("data.json")).unwrap();
    assert_eq!(
        (&data["guesses"][0]["text"], &data["guesses"][0]["count"], &data["held_back"]),
        (&json!("moon"), &json!(3), &json!(3))
    );
    assert!(sandbox.read("slide.svg").contains("the room: 8 guesses"));
    let screen = String::from_utf8_lossy(&pty.raw).into_owned();
    for output in [screen, sandbox.read("work.json"), sandbox.read("slide.svg")] {
        assert!(["zebra", "xylophone", "fuck", "private"].iter().all(|word| !output.contains(word)));
    }
    assert!(!sandbox.read("work.json").contains(address.rsplit('/').nth(1).unwrap()));
}

#[cfg(unix)]
#[test]
fn the_menu_asks_who_may_join_and_votes_stay_hidden_until_they_are_shown() {
    let sandbox = Sandbox::first_start();
    let mut pty = sandbox.pty("'I sat on the'");
    pty.wait_for("␣couch")
        .send(":open the room\r")
        .wait_for("► Only this computer")
        .wait_for("Every device on this network")
        .send("\r");
    let address = address_on(&mut pty);
    assert!(address.starts_with("http://127.0.0.1:"));
    pty.send("\rL\r").wait_for("0 votes · V shows them");
    let poll = open_poll(&address);
    assert_eq!(poll["choices"], json!(["One", "Three", "Ten"]));
    for (phone, choice) in [("phone-01", 0), ("phone-01", 1), ("phone-02", 1), ("phone-03", 2)] {
        ok(&address, "answer", phone, json!({ "poll": poll["id"], "choice": choice }));
    }
    assert!(!pty.wait_for("3 votes").wait_for("3 joined").text().contains('▇'));
    assert!(!pty.send("V").wait_for("The room's 3 votes").text().contains("✓"));
    pty.send("\x1b[6~").wait_for(" 2  ✓ right");
    pty.send("\x18").wait_for("Export").send("\r\r").wait_for("Export to").send("votes.svg\r").wait_for("Wrote");
    assert!(
        sandbox.read("votes.svg").contains("How many tokens")
            && sandbox.read("votes.svg").contains("The farmer planted")
    );
    assert_eq!(send(&format!("{address}answer"), "phone-04", &json!({ "poll": poll["id"], "choice": 0 })).0, 409);
    pty.send("\x1b[6~")
        .wait_for("0 votes")
        .send("\x1b[5~")
        .wait_for("3 votes")
        .send("\x1b")
        .wait_for("Back at your own work");
    pty.send(":close the room\r").wait_for("The room has closed.");
    assert!(TcpStream::connect(address.split('/').nth(2).unwrap()).is_err());
}
