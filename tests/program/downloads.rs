//! Downloads, against a mock hub on loopback.

use std::io::Read;
use std::process::Stdio;

use crate::mock_hub::{FIRST_COMMIT, Fault, Hub, SECOND_COMMIT, WEIGHTS, etag, second_model};
use crate::sandbox::{Sandbox, closed_port};
use crate::tiny::Tiny;

const NEXT: &str = "next a --model class/tiny";
const CACHE: &str = "hf/hub/models--class--tiny";

#[track_caller]
fn assert_is_the_tiny_model(sandbox: &Sandbox, command: &str) {
    let [fetched, local] = [command, "next a --model tiny"].map(|command| sandbox.json(command));
    assert!(fetched["fingerprint"].is_string());
    assert_eq!([&fetched["fingerprint"], &fetched["candidates"]], [&local["fingerprint"], &local["candidates"]]);
}

fn weights() -> Vec<u8> {
    let [_, _, (_, content)] = Tiny::gpt2().files();
    content
}

fn partial_weights() -> String {
    format!("{CACHE}/blobs/{}.incomplete", etag(WEIGHTS, &weights()))
}

#[test]
fn a_model_is_fetched_once_and_then_never_needs_the_network() {
    let (hub, mut sandbox) = Hub::start(Fault::None);
    assert_is_the_tiny_model(&sandbox, NEXT);
    // A HEAD and a GET for each file, a HEAD for each of five optional files, and one for the weights' size.
    assert_eq!([hub.count(""), hub.count(" /class/tiny/resolve/")], [12, 12]);
    assert_eq!(sandbox.read(&format!("{CACHE}/refs/main")), FIRST_COMMIT);
    let linked = sandbox.path(&format!("{CACHE}/snapshots/{FIRST_COMMIT}/{WEIGHTS}"));
    assert!(std::fs::read(&linked).unwrap() == weights());
    #[cfg(unix)]
    assert!(linked.canonicalize().unwrap().ends_with(format!("blobs/{}", etag(WEIGHTS, &weights()))));
    sandbox.ok(NEXT);
    sandbox.ok(&format!("{NEXT} --revision {FIRST_COMMIT}"));
    assert_eq!(hub.count(""), 12);
    sandbox.set("HF_HUB_CACHE", "elsewhere").ok(&format!("{NEXT} --revision v2"));
    assert!(sandbox.path("elsewhere/models--class--tiny/refs/v2").is_file() && hub.count("/resolve/v2/") == 1);
}

#[test]
fn a_model_that_another_client_cached_is_reused_and_a_damaged_one_is_fetched_again() {
    let (hub, sandbox) = Hub::start(Fault::None);
    let snapshot = format!("{CACHE}/snapshots/{FIRST_COMMIT}");
    sandbox.write(&format!("{CACHE}/refs/main"), FIRST_COMMIT);
    Tiny::gpt2().write(&sandbox.path(&snapshot));
    sandbox.ok(NEXT);
    assert_eq!(hub.count(""), 0);
    sandbox.write(&format!("{snapshot}/{WEIGHTS}"), &weights()[..9000]);
    sandbox.says(1, &format!("next a --model {snapshot}"), "needs a fresh copy: it is cut off at 9,000 of");
    sandbox.says(1, &format!("{NEXT} --offline"), "model.safetensors is damaged in the cache");
    sandbox.ok(NEXT);
    assert_eq!(hub.count("get "), 1);
    sandbox.write(&format!("{snapshot}/config.json"), r#"{"message":"Forbidden"}"#);
    assert_is_the_tiny_model(&sandbox, NEXT);
    assert_eq!(hub.count("get "), 2);
}

/// A link to itself can't be read even by root.
#[cfg(unix)]
#[test]
fn a_cached_file_that_cannot_be_read_is_named_and_stays() {
    for (file, _) in Tiny::gpt2().files() {
        let (hub, sandbox) = Hub::start(Fault::None);
        sandbox.ok(NEXT);
        let blob = sandbox.path(&format!("{CACHE}/snapshots/{FIRST_COMMIT}/{file}")).canonicalize().unwrap();
        std::fs::remove_file(&blob).unwrap();
        std::os::unix::fs::symlink(&blob, &blob).unwrap();
        let [_, message] = sandbox.exits(1, NEXT);
        assert!(message.contains("can't read") && message.contains(file), "{message}");
        assert!(blob.is_symlink() && hub.count("get ") == 3);
    }
}

#[test]
fn a_cut_download_goes_on_from_the_cut_however_often_it_is_cut() {
    let size = weights().len();
    for (piece, resumes) in [(size * 9 / 10, 1), (size.div_ceil(20), 19)] {
        let (hub, sandbox) = Hub::start(Fault::CutsAfter(piece));
        assert_is_the_tiny_model(&sandbox, NEXT);
        assert_eq!([hub.count("range: "), hub.count(&format!("range: bytes={piece}-"))], [resumes, 1]);
    }
    assert_is_the_tiny_model(&Hub::start(Fault::CutsOnceAndIgnoresRange).1, NEXT);
}

#[cfg(unix)]
#[test]
fn a_download_resumes_after_a_kill_or_ctrl_c() {
    for signal in ["KILL", "INT"] {
        let (hub, sandbox) = Hub::start(Fault::StallsBody);
        let sent = weights().len() as u64 * 9 / 10;
        let mut pty = sandbox.pty(NEXT);
        while !sandbox.path(&partial_weights()).metadata().is_ok_and(|file| file.len() == sent) {
            assert!(pty.child.try_wait().unwrap().is_none());
            std::thread::yield_now();
        }
        assert_ne!(pty.signal(signal).finish(), 0);
        hub.set(Fault::None);
        assert_is_the_tiny_model(&sandbox, NEXT);
        assert_eq!([hub.count("get "), hub.count(&format!("range: bytes={sent}-"))], [4, 1]);
    }
}

#[test]
fn a_wrong_start_from_an_earlier_try_fails_the_hash_and_is_fetched_again() {
    for length in [1000, weights().len(), weights().len() + 1] {
        let (_hub, sandbox) = Hub::start(Fault::None);
        sandbox.write(&partial_weights(), vec![7; length]);
        assert_is_the_tiny_model(&sandbox, NEXT);
    }
}

#[cfg(unix)]
#[test]
fn a_slow_download_outlasts_the_time_out_with_a_moving_bar() {
    let (hub, mut sandbox) = Hub::start(Fault::Trickles);
    let mut padded = Tiny::gpt2();
    padded.tensors.push(("unused".into(), vec![750_000], vec![0.0; 750_000]));
    *hub.files.lock().unwrap() = padded.files().into();
    let mut pty = sandbox.set("HF_HUB_DOWNLOAD_TIMEOUT", "2").pty(NEXT);
    assert_eq!(pty.finish(), 0);
    let output = String::from_utf8_lossy(&pty.raw);
    let mut figures: Vec<&str> = output.split(" of 3.2 MB").filter_map(|text| text.rsplit(' ').next()).collect();
    figures.dedup();
    assert!(figures.len() > 3, "{output}");
}

#[test]
fn a_refused_or_wrong_body_is_reported_and_nothing_of_it_is_kept() {
    for (file, content) in Tiny::gpt2().files() {
        let bad = format!("the hub sent a bad {file}");
        let cases = [
            (Fault::Refuses(file, 403), "refused it (403"),
            (Fault::Refuses(file, 200), &bad),
            (Fault::Corrupts(file), &bad),
        ];
        for (fault, words) in cases {
            let (hub, sandbox) = Hub::start(fault);
            sandbox.says(1, NEXT, words);
            let blob = sandbox.path(&format!("{CACHE}/blobs/{}", etag(file, &content)));
            assert!(!blob.exists() && !blob.with_extension("incomplete").exists(), "{fault:?}");
            hub.set(Fault::None);
            assert_is_the_tiny_model(&sandbox, NEXT);
        }
    }
}

#[test]
fn all_files_come_from_one_commit_while_main_moves() {
    let (hub, sandbox) = Hub::start(Fault::MovesMain);
    assert_is_the_tiny_model(&sandbox, NEXT);
    assert_is_the_tiny_model(&sandbox, &format!("{NEXT} --offline"));
    assert_eq!(hub.count("/resolve/main/"), 1);

    second_model().write(&sandbox.path("tiny"));
    assert_is_the_tiny_model(&sandbox, &format!("{NEXT} --revision {SECOND_COMMIT}"));
    assert_eq!(sandbox.read(&format!("{CACHE}/refs/main")), FIRST_COMMIT);
}

#[test]
fn a_half_cached_commit_is_not_mixed_with_a_newer_one() {
    let (_hub, sandbox) = Hub::start(Fault::None);
    let [(name, config), ..] = second_model().files();
    sandbox.write(&format!("{CACHE}/refs/main"), SECOND_COMMIT);
    sandbox.write(&format!("{CACHE}/snapshots/{SECOND_COMMIT}/{name}"), config);
    assert_is_the_tiny_model(&sandbox, NEXT);
    assert_is_the_tiny_model(&sandbox, &format!("{NEXT} --offline"));
}

#[test]
fn a_busy_hub_is_waited_for_as_long_as_it_asks() {
    let cases = [(429, "Retry-After: 3", 3), (429, "RateLimit: \"resolvers\";r=0;t=2", 2), (503, "Server: mock", 1)];
    for (status, header, seconds) in cases {
        let (_hub, sandbox) = Hub::start(Fault::BusyOnce(status, header));
        sandbox.says(0, NEXT, &format!("Waiting {seconds} s to try again: the hub is busy ({status}"));
    }
    Hub::start(Fault::BusyOnce(429, "Retry-After: 3600")).1.says(1, NEXT, "asks for a pause of 60 minutes");
}

#[test]
fn redirects_are_followed_and_the_token_stays_with_the_hub() {
    let (storage, _) = Hub::start(Fault::None);
    let renamed = [true, false].map(|is_absolute| Fault::Renamed { is_absolute });
    for fault in renamed.into_iter().chain([Fault::StoresAt(storage.address)]) {
        let (hub, mut sandbox) = Hub::start(fault);
        assert_is_the_tiny_model(sandbox.set("HF_TOKEN", "secret"), NEXT);
        assert_eq!(hub.count("authorization: bearer secret"), hub.count(""));
    }
    assert_eq!([storage.count("get "), storage.count("secret")], [1, 0]);
}

#[test]
fn an_expired_token_is_named_and_keeps_nobody_from_a_public_model() {
    let (hub, mut sandbox) = Hub::start(Fault::RefusesToken);
    sandbox.set("HF_TOKEN", "old").says(0, NEXT, "refused your token");
    assert_eq!(hub.count("authorization:"), 1);
    hub.set(Fault::Status(401));
    sandbox.set("HF_HUB_CACHE", "other").says(1, NEXT, "hasn't expired");
}

#[test]
fn each_way_to_stay_offline_holds() {
    for (variable, value) in [("HF_HUB_OFFLINE", "1"), ("HF_HUB_OFFLINE", "Yes"), ("TRANSFORMERS_OFFLINE", "1")] {
        let (hub, mut sandbox) = Hub::start(Fault::None);
        sandbox.says(1, &format!("{NEXT} --offline"), "start once without --offline");
        sandbox.set(variable, value).says(1, NEXT, variable);
        assert_eq!(hub.count(""), 0);
        sandbox.set(variable, "0").ok(NEXT);
    }
}

#[cfg(unix)]
#[test]
fn the_variables_are_read_as_the_python_client_reads_them() {
    let (hub, mut sandbox) = Hub::start(Fault::None);
    let home = sandbox.path("home");
    sandbox.write("home/hf/token", "saved\n");
    sandbox.set("HOME", home).set("HF_HOME", "~/hf").set("HF_HUB_DOWNLOAD_TIMEOUT", "0").ok(NEXT);
    assert!(sandbox.path(&format!("home/{CACHE}")).is_dir() && !sandbox.path("~").exists());
    assert_eq!(hub.count("authorization: bearer saved"), 12);

    sandbox
        .set("HF_HUB_CACHE", "$HOME/other")
        .set("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        .set("HF_TOKEN", "set")
        .ok(NEXT);
    assert!(sandbox.path("home/other/models--class--tiny").is_dir());
    assert_eq!([hub.count(""), hub.count("authorization")], [24, 12]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_certificate_that_cannot_be_verified_is_named_and_a_schools_own_works() {
    let (hub, mut sandbox) = Hub::start_with_own_authority();
    sandbox.unset("SSL_CERT_").says(1, NEXT, "certificate can't be verified");
    sandbox.write("none/empty.pem", "");
    sandbox.set("SSL_CERT_FILE", "none/empty.pem").set("SSL_CERT_DIR", "none");
    sandbox.says(1, NEXT, "No CA certificates were loaded from the system");
    assert_eq!(hub.count("head "), 0);
    assert_is_the_tiny_model(sandbox.set("SSL_CERT_FILE", "school.pem"), NEXT);
}

#[cfg(target_os = "linux")]
#[test]
fn a_trusted_certificate_that_is_marked_as_an_authority_gets_its_real_cause() {
    let (hub, mut sandbox) = Hub::start_self_signed();
    sandbox.set("SSL_CERT_FILE", "school.pem");
    for command in [NEXT.into(), format!("next a --server https://{}", hub.address)] {
        let [_, message] = sandbox.exits(1, &command);
        assert!(message.contains("CA:FALSE") && !message.contains("SSL_CERT_FILE"), "{message}");
    }
}

#[test]
fn a_proxy_is_used_unless_no_proxy_names_the_hub() {
    let (proxy, _) = Hub::start(Fault::None);
    let (hub, mut sandbox) = Hub::start(Fault::None);
    sandbox.set("HTTP_PROXY", format!("http://{}", proxy.address)).ok(NEXT);
    assert_eq!([proxy.count("get "), hub.count("")], [3, 0]);
    sandbox.set("NO_PROXY", "127.0.0.1").set("HF_HUB_CACHE", "other").ok(NEXT);
    assert_eq!([proxy.count("get "), hub.count("get ")], [3, 3]);
}

#[test]
fn a_pasted_address_is_a_name() {
    let (hub, sandbox) = Hub::start(Fault::None);
    let pasted = sandbox.json("next a --model https://huggingface.co/class/tiny/tree/v2 --seed 1 --server-seed 1");
    assert_eq!(pasted, sandbox.json(&format!("{NEXT} --revision v2 --seed 1 --server-seed 1")));
    assert_eq!([hub.count("/class/tiny/resolve/v2/"), hub.count("get ")], [1, 3]);
}

#[test]
fn a_hub_model_in_another_format_is_named_without_being_fetched() {
    for (file, way_out) in [("pytorch_model.bin", "save_pretrained"), ("tiny-q4.gguf", "as in OWNER/REPO:Q4_K_M")] {
        let (hub, sandbox) = Hub::start(Fault::None);
        hub.files.lock().unwrap().remove(WEIGHTS);
        hub.files.lock().unwrap().insert(file, vec![0; 9]);
        sandbox.says(1, NEXT, &format!("the hub has {file} but no model.safetensors"));
        sandbox.says(1, NEXT, way_out);
        assert_eq!(hub.count(file), 0);
    }
}

#[test]
fn a_mistyped_or_gated_model_and_a_wrong_hub_are_explained() {
    let cases = [
        (Fault::Status(404), "under that name"),
        (Fault::Status(401), "check the name"),
        (Fault::Status(403), "accept its terms and set HF_TOKEN"),
        (Fault::Portal, "wants you to sign in"),
    ];
    for (fault, words) in cases {
        Hub::start(fault).1.says(1, NEXT, words);
    }
    let (_hub, mut sandbox) = Hub::start(Fault::None);
    sandbox.says(1, "next a --model ../absent", "neither a folder nor a hub name");
    sandbox.set("HF_ENDPOINT", "not an address").says(1, NEXT, "HF_ENDPOINT isn't a web address");
}

#[test]
fn a_stall_or_no_network_ends_in_a_message() {
    let (hub, mut sandbox) = Hub::start(Fault::StallsHead);
    sandbox.set("HF_HUB_DOWNLOAD_TIMEOUT", "1").says(1, NEXT, "stalled for 1 s; check the network");
    hub.set(Fault::None);
    sandbox.unset("HF_HUB_DOWNLOAD_TIMEOUT").ok(NEXT);

    let (closed, _held) = closed_port();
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
fn a_download_by_another_client_is_waited_for() {
    let (_hub, sandbox) = Hub::start(Fault::None);
    let (name, content) = &Tiny::gpt2().files()[0];
    let lock = &format!("hf/hub/.locks/models--class--tiny/{}.lock", etag(name, content));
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
    pty.wait_for("Downloading").wait_for("recorded").wait_for("␣wheat").send("\r0").wait_for("100%").send("q");
    assert!(pty.finish() == 0 && pty.is_restored());
}

#[cfg(unix)]
#[test]
fn a_failed_download_is_shown_and_can_be_tried_again() {
    let (hub, sandbox) = Hub::start(Fault::Corrupts(WEIGHTS));
    let mut pty = sandbox.pty("a --model class/tiny");
    pty.wait_for("the hub sent a bad");
    hub.set(Fault::None);
    pty.send("\r").wait_for("247 more");
}
