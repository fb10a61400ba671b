//! The audit's speed and memory, and the calibration of its verdicts, through the real binary.
//! `cargo bench --bench audit -- margin` (or `speed`, `answers`, `tickets`, `scale`) runs one group. A language model wrote the prompts.
//! The verdict's factors are fitted to those in prompts/, and `margin` reports on those in prompts/held-out/.

#[path = "common/calibration.rs"]
mod calibration;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use self::calibration::{Outcome, RUNS};

const PROGRAM: &str = env!("CARGO_BIN_EXE_neartie");
const CHAT: [&str; 3] = ["--chat", "--model", "HuggingFaceTB/SmolLM2-135M-Instruct"];
const TEXTS: &str = include_str!("prompts/text.txt");
const TICKETS: &str = include_str!("../assets/tickets.csv");

fn main() -> Result<()> {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    for (name, group) in [
        ("speed", speed as fn() -> _),
        ("answers", answers),
        ("tickets", tickets),
        ("scale", scale),
        ("margin", margin),
    ] {
        if wanted.as_deref().is_none_or(|wanted| wanted == name) {
            group()?;
        }
    }
    Ok(())
}

fn neartie(arguments: &[&str], model: &[&str]) -> Result<Value> {
    json_of(PROGRAM, arguments, model)
}

fn json_of(program: &str, arguments: &[&str], model: &[&str]) -> Result<Value> {
    let output = Command::new(program).args(arguments).args(model).args(["--json", "--threads", "2"]).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn file_of(lines: &[impl AsRef<str>]) -> Result<tempfile::TempPath> {
    let file = tempfile::NamedTempFile::new()?.into_temp_path();
    std::fs::write(&file, lines.iter().map(AsRef::as_ref).collect::<Vec<_>>().join("\n"))?;
    Ok(file)
}

fn speed() -> Result<()> {
    let template =
        "Classify the sentiment of this review as Positive or Negative. Answer with one word.\nReview: {text}";
    let rows: Vec<&str> = TEXTS.lines().take(50).collect();
    let file = file_of(&rows)?;
    let start = Instant::now();
    neartie(&["audit", &file.to_string_lossy(), "--template", template], &CHAT)?;
    let together = start.elapsed().as_secs_f64();
    let start = Instant::now();
    for row in rows {
        neartie(&["ties", &template.replace("{text}", row), "-n", "16"], &CHAT)?;
    }
    let apart = start.elapsed().as_secs_f64();
    println!("50 prompts: audit {together:.1} s, ties {apart:.1} s, {:.2} ×", together / apart);
    Ok(())
}

/// Checking the answers, beside `--labels` alone. NEARTIE_BASELINE may name another build to do the latter.
fn answers() -> Result<()> {
    let baseline = std::env::var("NEARTIE_BASELINE").unwrap_or(PROGRAM.into());
    let again = TICKETS.lines().skip(1).take(20).map(|row| row.to_lowercase());
    let file = file_of(&TICKETS.lines().map(String::from).chain(again).collect::<Vec<_>>())?;
    let file = file.to_string_lossy();
    for template in ["Is this ticket about Billing, Technical or Shipping? {text}", "Write to this customer: {text}"] {
        let audit =
            ["audit", &file, "--column", "text", "--labels", "Billing,Technical,Shipping", "--template", template];
        let seconds = |program: &str, more: &[&str]| -> Result<f64> {
            let start = Instant::now();
            json_of(program, &[&audit[..], more].concat(), &CHAT).map(|_| start.elapsed().as_secs_f64())
        };
        let alone = seconds(&baseline, &[])?;
        let checked = seconds(PROGRAM, &["--expect", "label"])?;
        println!("50 × {template:?}: labels {alone:.1} s, with --expect {checked:.1} s, {:.2} ×", checked / alone);
    }
    Ok(())
}

/// The tickets after a few examples, beside the build that NEARTIE_BASELINE names: on safetensors, on the GGUF file in
/// NEARTIE_GGUF, and on the server in NEARTIE_SERVER. Without one of the last two, its row is left out.
fn tickets() -> Result<()> {
    let baseline = std::env::var("NEARTIE_BASELINE").unwrap_or(PROGRAM.into());
    let [tickets, examples] = ["assets/tickets.csv", "benches/prompts/tickets-examples.json"]
        .map(|file| format!("{}/{file}", env!("CARGO_MANIFEST_DIR")));
    let audit =
        ["audit", &tickets, "--messages", &examples, "--labels", "Billing,Technical,Shipping", "--expect", "label"];
    for (name, flag, model) in [
        ("GGUF", "--model", std::env::var("NEARTIE_GGUF").ok()),
        ("safetensors", "--model", Some(CHAT[2].into())),
        ("server", "--server", std::env::var("NEARTIE_SERVER").ok()),
    ] {
        let Some(model) = model else { continue };
        let cost = |program: &str| -> Result<[f64; 3]> {
            let (start, busy_before) = (Instant::now(), children_seconds());
            let report = json_of(program, &audit, &[flag, &model])?;
            let requests = report["server"]["requests"].as_f64().unwrap_or(0.0);
            Ok([start.elapsed().as_secs_f64(), children_seconds() - busy_before, requests])
        };
        let (then, now) = (cost(&baseline)?, cost(PROGRAM)?);
        for (index, unit) in ["s", "s of CPU time", "requests"].into_iter().enumerate() {
            let (then, now) = (then[index], now[index]);
            if then > 0.0 {
                println!("30 tickets, {name}: {now:.1} {unit} against {then:.1}, {:.2} ×", now / then);
            }
        }
    }
    Ok(())
}

/// The CPU time of all the programs that this one has run. It comes from /proc, and so is 0 on other systems than Linux.
fn children_seconds() -> f64 {
    let status = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let hundredths = status.split_whitespace().skip(15).take(2).filter_map(|field| field.parse::<f64>().ok());
    hundredths.sum::<f64>() / 100.0
}

/// Short prompts and replies, so that ten thousand take minutes. Memory comes from /proc, so needs Linux.
fn scale() -> Result<()> {
    for count in [1, 1_000, 10_000] {
        let rows: Vec<String> = (0..count).map(|row| format!("{} {}", row / 100, row % 100)).collect();
        let file = file_of(&rows)?;
        let start = Instant::now();
        let mut job = Command::new(PROGRAM)
            .args([
                "audit",
                &file.to_string_lossy(),
                "-n",
                "1",
                "--model",
                "distilbert/distilgpt2",
                "--json",
                "--threads",
                "2",
            ])
            .stdout(Stdio::null())
            .spawn()?;
        let mut peak = 0.0;
        while job.try_wait()?.is_none() {
            let status = std::fs::read_to_string(format!("/proc/{}/status", job.id())).unwrap_or_default();
            let kilobytes =
                status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next()?.parse::<f64>().ok());
            peak = kilobytes.map_or(peak, |kilobytes| kilobytes * 1024.0 / 1e6);
            std::thread::sleep(Duration::from_millis(20));
        }
        println!("{count:6} prompts: {:6.1} s, {peak:.0} MB at the peak", start.elapsed().as_secs_f64());
    }
    Ok(())
}

/// Each prompt's chance beside what twenty runs of `repeat --busy` do to it. The replies' lengths take turns.
fn outcomes(prompts: &str, model: &[&str]) -> Result<Vec<Outcome>> {
    let mut outcomes = Vec::new();
    for (turn, length) in ["2", "8", "16"].into_iter().enumerate() {
        let rows: Vec<&str> = prompts.lines().skip(turn).step_by(3).collect();
        let audit = neartie(&["audit", &file_of(&rows)?.to_string_lossy(), "-n", length], model)?;
        for (row, found) in rows.iter().zip(audit["prompts"].as_array().context("no prompts")?) {
            let runs = RUNS.to_string();
            let repeat =
                neartie(&["repeat", row, "-n", length, "--runs", &runs, "--busy", "--server-seed", "1"], model)?;
            let outputs = repeat["outputs"].as_array().context("no outputs")?;
            let others = outputs.iter().filter(|output| output["text"] != found["reply"]);
            let changed: u64 = others.filter_map(|output| output["count"].as_u64()).sum();
            outcomes.push(Outcome::new(found, changed as usize)?);
        }
    }
    Ok(outcomes)
}

fn margin() -> Result<()> {
    for (name, prompts, model) in [
        ("GPT-2", include_str!("prompts/held-out/text.txt"), &[][..]),
        ("SmolLM2-135M-Instruct", include_str!("prompts/held-out/chat.txt"), &CHAT),
        ("SmolLM2-360M-Instruct", include_str!("prompts/held-out/tasks.txt"), &CHAT[..1]),
    ] {
        calibration::print(name, &outcomes(prompts, model)?);
    }
    Ok(())
}
