//! The calibration of the verdict on a real llama-server, whose address is in NEARTIE_SERVER.
//! `cargo bench --bench server` reports on prompts that the factors weren't fitted to; `-- fit` on those that they were.
//! If NEARTIE_GGUF names the server's file, the verdict that is simulated on that file is reported too.
//! If NEARTIE_RUNS names a file, the server's replies are kept there, and a later call reads them in place of posting again.

#[path = "common/calibration.rs"]
mod calibration;

use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use self::calibration::{Outcome, RUNS};

const LENGTHS: [usize; 3] = [2, 4, 8];
const CLIENTS: usize = 4;

fn main() -> Result<()> {
    let address =
        std::env::var("NEARTIE_SERVER").context("set NEARTIE_SERVER to an address like http://localhost:8080")?;
    let is_fit = std::env::args().any(|argument| argument == "fit");
    let prompts = if is_fit { include_str!("prompts/chat.txt") } else { include_str!("prompts/held-out/chat.txt") };
    let prompts: Vec<&str> = prompts.lines().take(100).collect();
    let kept = std::env::var("NEARTIE_RUNS").ok();
    let replies = match kept.as_ref().and_then(|path| std::fs::read(path).ok()) {
        Some(bytes) => serde_json::from_slice(&bytes)?,
        None => replies_under_traffic(&address, &prompts)?,
    };
    if let Some(path) = kept {
        std::fs::write(path, json!(replies).to_string())?;
    }
    for (flag, model) in [("--server", Some(address)), ("--model", std::env::var("NEARTIE_GGUF").ok())] {
        if let Some(model) = model {
            report(&[flag, &model], &prompts, &replies)?;
        }
    }
    Ok(())
}

/// A run has changed if its reply differs from the audit's.
fn report(model: &[&str], prompts: &[&str], replies: &[(usize, Value)]) -> Result<()> {
    let mut outcomes = Vec::new();
    for (turn, length) in LENGTHS.into_iter().enumerate() {
        let numbers: Vec<usize> = (turn..prompts.len()).step_by(LENGTHS.len()).collect();
        let audit = audit(model, &numbers.iter().map(|&number| prompts[number]).collect::<Vec<_>>(), length)?;
        for (number, found) in numbers.into_iter().zip(audit["prompts"].as_array().context("no prompts")?) {
            let changed = replies.iter().filter(|(prompt, reply)| *prompt == number && *reply != found["reply"]);
            outcomes.push(Outcome::new(found, changed.count())?);
        }
    }
    calibration::print(model[0], &outcomes);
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
        (0..prompts.len() * RUNS).map(|turn| (turn % prompts.len(), random.random_bool(0.75))).collect();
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
