//! Downloads, against a mock hub on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::{Arc, Condvar, Mutex};

use crate::sandbox::Sandbox;
use crate::tiny::Tiny;

const NEXT: &str = "next a --model class/tiny";
const COMMIT: &str = "0123456789012345678901234567890123456789";

#[derive(Clone, Copy, Default, PartialEq)]
enum Fault {
    #[default]
    None,
    /// For every request.
    Status(u16),
    /// HEAD answers 200 for this file, and GET 403.
    Refuses(&'static str),
    /// GET sends half of this file, and ends as if that were all.
    Halves(&'static str),
    /// GET sends half of the weights, and the rest once the fault is lifted.
    StallsBody,
    /// Nothing is answered until the fault is lifted.
    StallsHead,
}

#[derive(Default)]
struct Hub {
    fault: Mutex<Fault>,
    changed: Condvar,
    /// The head of each request, in lower case.
    requests: Mutex<Vec<String>>,
}

impl Hub {
    fn start(fault: Fault) -> (Arc<Self>, Sandbox) {
        let (hub, listener) = (Arc::new(Self::default()), TcpListener::bind("127.0.0.1:0").unwrap());
        let mut sandbox = Sandbox::new();
        let (endpoint, home) = (format!("http://{}", listener.local_addr().unwrap()), sandbox.path("hf"));
        sandbox.unset("HF_").unset("HUGGINGFACE_").set("NO_PROXY", "127.0.0.1");
        sandbox.set("HF_ENDPOINT", endpoint).set("HF_HOME", home);
        hub.set(fault);
        let server = hub.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.answer(stream));
            }
        });
        (hub, sandbox)
    }

    fn set(&self, fault: Fault) {
        *self.fault.lock().unwrap() = fault;
        self.changed.notify_all();
    }

    fn wait_out(&self, stall: Fault) {
        drop(self.changed.wait_while(self.fault.lock().unwrap(), |fault| *fault == stall));
    }

    fn count(&self, words: &str) -> usize {
        self.requests.lock().unwrap().iter().filter(|request| request.contains(words)).count()
    }

    fn answer(&self, mut stream: TcpStream) -> std::io::Result<()> {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let request = lines.collect::<Vec<_>>().join("\n").to_lowercase();
        self.requests.lock().unwrap().push(request.clone());
        self.wait_out(Fault::StallsHead);
        let found = Tiny::gpt2().files().into_iter().find(|(name, _)| request.contains(&format!("/{name} ")));
        let (name, content) = found.unwrap_or_default();
        let (is_get, half) = (request.starts_with("get"), content.len() / 2);
        let (status, body) = match *self.fault.lock().unwrap() {
            Fault::Status(status) => (status, &[][..]),
            Fault::Refuses(file) if is_get && file == name => (403, &br#"{"error":"Forbidden"}"#[..]),
            Fault::Halves(file) if is_get && file == name => (200, &content[..half]),
            _ => (if name.is_empty() { 404 } else { 200 }, &content[..]),
        };
        let headers = format!("ETag: \"{name}\"\r\nX-Repo-Commit: {COMMIT}\r\nConnection: close");
        write!(stream, "HTTP/1.1 {status} \r\n{headers}\r\nContent-Length: {}\r\n\r\n", body.len())?;
        if is_get {
            stream.write_all(&body[..body.len() / 2])?;
            if name.ends_with("safetensors") {
                self.wait_out(Fault::StallsBody);
            }
            stream.write_all(&body[body.len() / 2..])?;
        }
        Ok(())
    }
}

#[test]
fn a_model_is_fetched_once_and_then_never_needs_the_network() {
    let (hub, mut sandbox) = Hub::start(Fault::None);
    sandbox.says(1, &format!("{NEXT} --offline"), "start once without --offline");
    sandbox.set("HF_HUB_OFFLINE", "1").says(1, NEXT, "HF_HUB_OFFLINE");
    assert_eq!(hub.count(""), 0);
    let fetched = sandbox.unset("HF_HUB_OFFLINE").set("HF_TOKEN", "secret").json(NEXT);
    assert_eq!(fetched["fingerprint"], sandbox.json("next a --model tiny")["fingerprint"]);
    assert!(sandbox.path("hf/hub/models--class--tiny").is_dir());
    sandbox.ok(NEXT);
    assert_eq!([hub.count(""), hub.count("authorization: bearer secret")], [6, 6]);
    sandbox.set("HF_HUB_CACHE", "elsewhere").ok(&format!("{NEXT} --revision v2"));
    assert!(sandbox.path("elsewhere/models--class--tiny").is_dir() && hub.count("/resolve/v2/") == 6);
}

#[test]
fn a_model_that_python_cached_is_reused_and_a_damaged_one_is_fetched_again() {
    let (hub, sandbox) = Hub::start(Fault::None);
    let snapshot = format!("hf/hub/models--class--tiny/snapshots/{COMMIT}");
    sandbox.write("hf/hub/models--class--tiny/refs/main", COMMIT);
    Tiny::gpt2().write(&sandbox.path(&snapshot));
    sandbox.ok(NEXT);
    assert_eq!(hub.count(""), 0);
    sandbox.write(&format!("{snapshot}/model.safetensors"), &Tiny::gpt2().files()[2].1[..9000]);
    sandbox.says(1, &format!("next a --model {snapshot}"), "needs a fresh copy: it is cut off at 9,000 of");
    sandbox.ok(NEXT);
    assert_eq!(hub.count("get "), 1);
}

#[test]
fn a_bad_body_is_reported_and_does_not_break_the_next_start() {
    for (file, _) in Tiny::gpt2().files() {
        for fault in [Fault::Refuses(file), Fault::Halves(file)] {
            let (hub, sandbox) = Hub::start(fault);
            sandbox.says(1, NEXT, &format!("the hub sent a bad {file}"));
            hub.set(Fault::None);
            sandbox.ok(NEXT);
        }
    }
}

#[test]
fn a_mistyped_or_gated_model_is_explained() {
    for (status, words) in
        [(404, "under that name"), (401, "check the name"), (403, "accept its terms and set HF_TOKEN")]
    {
        Hub::start(Fault::Status(status)).1.says(1, NEXT, words);
    }
    Hub::start(Fault::None).1.says(1, "next a --model ../absent", "neither a folder nor a hub name");
}

#[test]
fn a_stall_or_no_network_ends_in_a_message() {
    for stall in [Fault::StallsHead, Fault::StallsBody] {
        let (hub, mut sandbox) = Hub::start(stall);
        sandbox.set("HF_HUB_DOWNLOAD_TIMEOUT", "2").says(1, NEXT, "stalled for 2 s; check the network");
        hub.set(Fault::None);
        sandbox.unset("HF_HUB_DOWNLOAD_TIMEOUT").ok(NEXT);
    }
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    Hub::start(Fault::None).1.set("HF_ENDPOINT", format!("http://{closed}")).says(1, NEXT, "check the network");
}

#[track_caller]
fn assert_says_why_it_waits(program: &mut std::process::Child) {
    let mut note = [0; 45];
    program.stderr.as_mut().unwrap().read_exact(&mut note).unwrap();
    assert_eq!(&note, b"note: Waiting: another program is downloading");
}

#[test]
fn a_second_start_waits_for_the_first_and_says_why() {
    let (hub, sandbox) = Hub::start(Fault::StallsBody);
    let mut first = sandbox.command(NEXT).stdout(Stdio::null()).spawn().unwrap();
    while hub.count("get ") < 3 {
        assert!(first.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    let mut second = sandbox.command(NEXT).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    assert_says_why_it_waits(&mut second);
    hub.set(Fault::None);
    assert!(first.wait().unwrap().success() && second.wait().unwrap().success());
    assert_eq!(hub.count("get "), 3);
}

#[test]
fn a_download_by_another_client_is_waited_for_past_hf_hubs_own_patience() {
    let (_hub, sandbox) = Hub::start(Fault::None);
    let lock = "hf/hub/.locks/models--class--tiny/config.json.lock";
    sandbox.write(lock, "");
    let lock = std::fs::File::open(sandbox.path(lock)).unwrap();
    lock.lock().unwrap();
    let mut waiting = sandbox.command(NEXT).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    assert_says_why_it_waits(&mut waiting);
    drop(lock);
    assert!(waiting.wait().unwrap().success());
}

#[test]
fn without_home_the_cache_is_still_the_python_clients() {
    let (_, mut sandbox) = Hub::start(Fault::None);
    sandbox.unset("HF_HOME").unset("HOME").unset("XDG_CACHE_HOME");
    let [_, error] = sandbox.exits(1, &format!("{NEXT} --offline"));
    let folder = std::path::Path::new(error.split("the cache at ").nth(1).unwrap().split(';').next().unwrap());
    assert!(
        folder.is_absolute() && folder.ends_with(".cache/huggingface/hub") && !folder.starts_with(std::env::temp_dir())
    );
}

#[cfg(unix)]
#[test]
fn the_first_start_has_a_recorded_chart_and_quits_during_a_stall() {
    let (_hub, sandbox) = Hub::start(Fault::StallsHead);
    let mut pty = sandbox.pty("");
    pty.wait_for("Downloading").wait_for("recorded").wait_for("␣couch").send("0").wait_for("100%").send("q");
    assert!(pty.finish() == 0 && pty.is_restored());
}

#[cfg(unix)]
#[test]
fn a_failed_download_is_shown_and_can_be_tried_again() {
    let (hub, sandbox) = Hub::start(Fault::Refuses("model.safetensors"));
    let mut pty = sandbox.pty("a --model class/tiny");
    pty.wait_for("the hub sent a bad");
    hub.set(Fault::None);
    pty.send("\r").wait_for("247 more");
}
