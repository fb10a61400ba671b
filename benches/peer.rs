//! neartie beside llama.cpp on one GGUF file, warm and in turn, on two threads. docs/performance.md says how to build the peer.
//! `cargo bench --bench peer -- LLAMA_BIN_FOLDER FILE.gguf [MODEL]`. With MODEL, neartie runs that in the file's place.
//! `NEARTIE_PRECISIONS` lists the precisions to time, and is `f32,ggml` by default. `NEARTIE_THREADS` replaces the two.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

const ROUNDS: usize = 5;
const IDS: &str = "40,3332,319,262";

fn json_of(command: &mut Command) -> Result<Value> {
    let output = command.output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_by(f64::total_cmp);
    values
}

struct Rivals {
    peer_folder: String,
    file: String,
    model: String,
    threads: String,
    precisions: Vec<String>,
}

impl Rivals {
    /// The milliseconds of a whole call, with its sampling and output, less those of one that only starts.
    fn neartie(&self, precision: &str, call: &str) -> Result<f64> {
        let timed = |call: &str| {
            let start = Instant::now();
            let shared = ["--model", &self.model, "--precision", precision, "--threads", &self.threads, "--json"];
            json_of(Command::new(env!("CARGO_BIN_EXE_neartie")).args(call.split(' ')).args(shared))?;
            Ok(start.elapsed().as_secs_f64() * 1e3)
        };
        // The first of these also takes any wait for memory that a virtual machine has given back.
        let starts = sorted((0..3).map(|_| timed(&format!("next --ids {IDS}"))).collect::<Result<_>>()?);
        Ok(timed(call)? - starts[1])
    }

    fn llama_cpp(&self, call: &str, field: &str) -> Result<f64> {
        let (program, flags) = call.split_once(' ').context("no flags")?;
        let mut command = Command::new(format!("{}/{program}", self.peer_folder));
        let found = json_of(command.args(["-m", &self.file, "-t", &self.threads]).args(flags.split(' ')))?;
        found.pointer(field).and_then(Value::as_f64).context("llama.cpp gave no figure")
    }

    /// Times neartie's `call`, which takes so many `steps`, in each precision. `peer` gives llama.cpp's time for one.
    fn compare(&self, what: &str, call: &str, steps: f64, peer: impl Fn() -> Result<f64>) -> Result<()> {
        let (mut ours, mut theirs) = (vec![Vec::new(); self.precisions.len()], Vec::new());
        for _ in 0..ROUNDS {
            for (times, precision) in ours.iter_mut().zip(&self.precisions) {
                times.push(self.neartie(precision, call)? / steps);
            }
            theirs.push(peer()?);
        }
        for (ours, precision) in ours.into_iter().zip(&self.precisions) {
            let ratios = sorted(ours.iter().zip(&theirs).map(|(ours, theirs)| ours / theirs).collect());
            let [ours, theirs] = [ours, theirs.clone()].map(|times| sorted(times)[ROUNDS / 2]);
            let (least, median, most) = (ratios[0], ratios[ROUNDS / 2], ratios[ROUNDS - 1]);
            println!(
                "{what:20} {precision:5} {ours:8.1} ms, llama.cpp {theirs:8.1} ms: {median:.2} × ({least:.2}–{most:.2})"
            );
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let [peer_folder, file, model @ ..] = &arguments[..] else { bail!("give llama.cpp's bin folder and a GGUF file") };
    let setting = |name: &str, default: &str| std::env::var(name).unwrap_or_else(|_| default.into());
    let rivals = Rivals {
        peer_folder: peer_folder.clone(),
        file: file.clone(),
        model: model.first().unwrap_or(file).clone(),
        threads: setting("NEARTIE_THREADS", "2"),
        precisions: setting("NEARTIE_PRECISIONS", if model.is_empty() { "f32,ggml" } else { "f32" })
            .split(',')
            .map(String::from)
            .collect(),
    };
    rivals.compare("step, 1 path", &format!("generate --ids {IDS} -t 0 -n 129"), 128.0, || {
        Ok(1e3 / rivals.llama_cpp("llama-bench -p 0 -n 128 -r 1 -o json", "/0/avg_ts")?)
    })?;
    rivals.compare(
        "step, 20 paths",
        &format!("compare --ids {IDS} --runs 19 -n 33 --seed 1 -k 40 -t 2"),
        32.0,
        || {
            let call = "llama-batched-bench -c 4096 -npp 4 -ntg 32 -npl 20 --output-format jsonl";
            Ok(1e3 / 32.0 * rivals.llama_cpp(call, "/t_tg")?)
        },
    )?;
    rivals.compare("1,000-token prompt", &format!("next --ids {}", [IDS; 250].join(",")), 1.0, || {
        Ok(1e6 / rivals.llama_cpp("llama-bench -p 1000 -n 0 -r 1 -o json", "/0/avg_ts")?)
    })
}
