//! The calibration of the verdict on a real llama-server, whose address is in NEARTIE_SERVER.
//! `cargo bench --bench server` reports on prompts that the factors weren't fitted to; `-- fit` on those that they were.
//! If NEARTIE_GGUF names the server's file, the verdict that is simulated on that file is reported too.

use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

const LENGTHS: [usize; 3] = [2, 4, 8];
/// How often each prompt is posted.
const ROUNDS: usize = 8;
const CLIENTS: usize = 4;

fn main() -> Result<()> {
    let address =
        std::env::var("NEARTIE_SERVER").context("set NEARTIE_SERVER to an address like http://localhost:8080")?;
    let is_fit = std::env::args().any(|argument| argument == "fit");
    let prompts = if is_fit { include_str!("prompts/chat.txt") } else { include_str!("prompts/held-out/chat.txt") };
    let prompts: Vec<&str> = prompts.lines().take(100).collect();
    let replies = replies_under_traffic(&address, &prompts)?;
    for (flag, model) in [("--server", Some(address)), ("--model", std::env::var("NEARTIE_GGUF").ok())] {
        if let Some(model) = model {
            report(&[flag, &model], &prompts, &replies)?;
        }
    }
    Ok(())
}

/// A prompt has changed if any of the server's replies to it differs from the audit's.
fn report(model: &[&str], prompts: &[&str], replies: &[(usize, Value)]) -> Result<()> {
    let mut outcomes = Vec::new();
    for (turn, length) in LENGTHS.into_iter().enumerate() {
        let numbers: Vec<usize> = (turn..prompts.len()).step_by(LENGTHS.len()).collect();
        let audit = audit(model, &numbers.iter().map(|&number| prompts[number]).collect::<Vec<_>>(), length)?;
        for (number, found) in numbers.into_iter().zip(audit["prompts"].as_array().context("no prompts")?) {
            let has_changed = replies.iter().any(|(prompt, reply)| *prompt == number && *reply != found["reply"]);
            outcomes.push((has_changed, found["margin"]["verdict"].clone()));
        }
    }
    for (kind, has_changed) in [("changed", true), ("left alone", false)] {
        let [flips, at_risk, holds] = ["flips", "at_risk", "holds"]
            .map(|verdict| outcomes.iter().filter(|outcome| outcome.0 == has_changed && outcome.1 == verdict).count());
        println!("{}, {kind}: {flips} flips, {at_risk} at risk, {holds} holds", model[0]);
    }
    Ok(())
}

fn audit(model: &[&str], prompts: &[&str], length: usize) -> Result<Value> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, prompts.join("\n"))?;
    let flags = ["--chat", "--json", "-n", &length.to_string()];
    let output =
        Command::new(env!("CARGO_BIN_EXE_neartie")).arg("audit").arg(file.path()).args(flags).args(model).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Each prompt's number with one of its replies. Several clients post all prompts directly, shuffled, one in four without the cache.
fn replies_under_traffic(address: &str, prompts: &[&str]) -> Result<Vec<(usize, Value)>> {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut queue: Vec<(usize, bool)> =
        (0..prompts.len() * ROUNDS).map(|turn| (turn % prompts.len(), random.random_bool(0.75))).collect();
    queue.shuffle(&mut random);
    let queue = Mutex::new(queue);
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).max_idle_connections(0).build().into();
    let client = || -> Result<Vec<(usize, Value)>> {
        let post = |(number, uses_cache): (usize, bool)| {
            let request = json!({
                "messages": [{ "role": "user", "content": prompts[number] }],
                "max_tokens": LENGTHS[number % LENGTHS.len()], "temperature": 0, "cache_prompt": uses_cache,
            });
            let post = agent.post(format!("{address}/v1/chat/completions")).content_type("application/json");
            let mut answer: Value =
                serde_json::from_str(&post.send(request.to_string())?.body_mut().read_to_string()?)?;
            Ok((number, answer["choices"][0]["message"]["content"].take()))
        };
        std::iter::from_fn(|| queue.lock().ok()?.pop()).map(post).collect()
    };
    std::thread::scope(|scope| {
        let clients: Vec<_> = (0..CLIENTS).map(|_| scope.spawn(client)).collect();
        let replies = clients.into_iter().map(|client| client.join().ok().context("a client panicked")?);
        Ok(replies.collect::<Result<Vec<_>>>()?.concat())
    })
}
