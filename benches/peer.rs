//! neartie beside llama.cpp on one GGUF file, warm and in turn. docs/performance.md says how to build the peer.
//! `cargo bench --bench peer -- LLAMA_BIN_FOLDER FILE.gguf [MODEL]`. With MODEL, neartie runs that in the file's place.
//! Both get two threads and are timed by the clock, so run it on an idle machine. `--one-path` leaves out the step
//! of 20 paths.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

const ROUNDS: usize = 5;
const THREADS: &str = "2";
const IDS: &str = "40,3332,319,262";

/// One kind of work, as each program is asked for it.
struct Work {
    name: &'static str,
    /// How many times a call does it.
    count: f64,
    neartie: String,
    /// The peer's program and its flags.
    peer: &'static str,
    /// Reads the milliseconds of the whole call from the peer's report.
    reported: fn(&Value) -> Option<f64>,
}

fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_by(f64::total_cmp);
    values
}

struct Rivals {
    peer_folder: String,
    file: String,
    model: String,
    precisions: &'static [&'static str],
}

/// Gives the command's milliseconds and its report.
fn run(command: &mut Command) -> Result<(f64, Value)> {
    let start = Instant::now();
    let output = command.output()?;
    let milliseconds = start.elapsed().as_secs_f64() * 1e3;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok((milliseconds, serde_json::from_slice(&output.stdout)?))
}

impl Rivals {
    /// The milliseconds of a whole call, with its sampling and output, less those of one that only starts.
    fn neartie(&self, precision: &str, work: &Work) -> Result<f64> {
        let timed = |call: &str| {
            let shared = ["--model", &self.model, "--precision", precision, "--threads", THREADS, "--json"];
            Ok(run(Command::new(env!("CARGO_BIN_EXE_neartie")).args(call.split(' ')).args(shared))?.0)
        };
        // The first of these also takes any wait for memory that a virtual machine has given back.
        let starts = sorted((0..3).map(|_| timed(&format!("next --ids {IDS}"))).collect::<Result<_>>()?);
        Ok(timed(&work.neartie)? - starts[1])
    }

    fn llama_cpp(&self, work: &Work) -> Result<f64> {
        let (program, flags) = work.peer.split_once(' ').context("no flags")?;
        let mut command = Command::new(format!("{}/{program}", self.peer_folder));
        command.args(["-m", &self.file, "-t", THREADS]).args(flags.split(' '));
        (work.reported)(&run(&mut command)?.1).context("llama.cpp gave no figure")
    }

    fn compare(&self, work: &Work) -> Result<()> {
        let (mut ours, mut theirs) = (vec![Vec::new(); self.precisions.len()], Vec::new());
        for _ in 0..ROUNDS {
            for (times, precision) in ours.iter_mut().zip(self.precisions) {
                times.push(self.neartie(precision, work)? / work.count);
            }
            theirs.push(self.llama_cpp(work)? / work.count);
        }
        for (ours, precision) in ours.into_iter().zip(self.precisions) {
            let ratios = sorted(ours.iter().zip(&theirs).map(|(ours, theirs)| ours / theirs).collect());
            let [ours, theirs] = [ours, theirs.clone()].map(|times| sorted(times)[ROUNDS / 2]);
            let (name, least, median, most) = (work.name, ratios[0], ratios[ROUNDS / 2], ratios[ROUNDS - 1]);
            println!(
                "{name:20} {precision:5} {ours:8.1} ms, llama.cpp {theirs:8.1} ms: {median:.2} × ({least:.2}–{most:.2})"
            );
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let (flags, arguments): (Vec<String>, Vec<String>) =
        std::env::args().skip(1).partition(|word| word.starts_with("--"));
    let [peer_folder, file, model @ ..] = &arguments[..] else { bail!("give llama.cpp's bin folder and a GGUF file") };
    let rivals = Rivals {
        peer_folder: peer_folder.clone(),
        file: file.clone(),
        model: model.first().unwrap_or(file).clone(),
        precisions: if model.is_empty() { &["f32", "ggml"] } else { &["f32"] },
    };
    let of_llama_bench: fn(&Value) -> Option<f64> = |report| Some(report[0]["avg_ns"].as_f64()? / 1e6);
    let all = [
        Work {
            name: "step, 1 path",
            count: 128.0,
            neartie: format!("generate --ids {IDS} -t 0 -n 129"),
            peer: "llama-bench -p 0 -n 128 -r 1 -o json",
            reported: of_llama_bench,
        },
        Work {
            name: "step, 20 paths",
            count: 32.0,
            neartie: format!("compare --ids {IDS} --runs 19 -n 33 --seed 1 -k 40 -t 2"),
            peer: "llama-batched-bench -c 4096 -npp 4 -ntg 32 -npl 20 --output-format jsonl",
            reported: |report| Some(report["t_tg"].as_f64()? * 1e3),
        },
        Work {
            name: "1,000-token prompt",
            count: 1.0,
            neartie: format!("next --ids {}", [IDS; 250].join(",")),
            peer: "llama-bench -p 1000 -n 0 -r 1 -o json",
            reported: of_llama_bench,
        },
    ];
    let skips_paths = flags.iter().any(|flag| flag == "--one-path");
    all.iter().filter(|work| !(skips_paths && work.name.ends_with("paths"))).try_for_each(|work| rivals.compare(work))
}
