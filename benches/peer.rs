//! neartie beside llama.cpp on one GGUF file, warm and in turn. docs/performance.md says how to build the peer.
//! `cargo bench --bench peer -- LLAMA_BIN_FOLDER FILE.gguf [MODEL]`. With MODEL, neartie runs that in the file's place.
//! Both get two threads and are timed by the clock. With `--cpu-time`, for a busy machine, both get one thread and are
//! timed by the CPU time that they use. `--one-path` leaves out the step of 20 paths.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

const ROUNDS: usize = 5;
const IDS: &str = "40,3332,319,262";

/// One kind of work, as each program is asked for it.
struct Work {
    name: &'static str,
    /// How many times a call does it.
    count: f64,
    neartie: String,
    /// The peer's program and its flags, in which `N` stands for the number of tokens.
    peer: &'static str,
    peer_tokens: usize,
    /// Reads the milliseconds of the whole call from the peer's report.
    reported: fn(&Value) -> Option<f64>,
}

fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_by(f64::total_cmp);
    values
}

/// The CPU time of all the programs that have ended so far, in milliseconds.
#[cfg(unix)]
fn children_cpu_time() -> Result<f64> {
    // SAFETY: zeros are a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        ensure!(libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage) == 0, "the system doesn't tell the CPU time");
        usage
    };
    Ok([usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 * 1e3 + time.tv_usec as f64 / 1e3).sum())
}

#[cfg(not(unix))]
fn children_cpu_time() -> Result<f64> {
    bail!("--cpu-time works only on Unix")
}

struct Rivals {
    peer_folder: String,
    file: String,
    model: String,
    precisions: &'static [&'static str],
    by_cpu_time: bool,
}

impl Rivals {
    fn threads(&self) -> &'static str {
        if self.by_cpu_time { "1" } else { "2" }
    }

    /// Gives the command's milliseconds and its report.
    fn run(&self, command: &mut Command) -> Result<(f64, Value)> {
        let start = Instant::now();
        let now = || if self.by_cpu_time { children_cpu_time() } else { Ok(start.elapsed().as_secs_f64() * 1e3) };
        let before = now()?;
        let output = command.output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok((now()? - before, serde_json::from_slice(&output.stdout)?))
    }

    /// The milliseconds of a whole call, with its sampling and output, less those of one that only starts.
    fn neartie(&self, precision: &str, work: &Work) -> Result<f64> {
        let timed = |call: &str| {
            let shared = ["--model", &self.model, "--precision", precision, "--threads", self.threads(), "--json"];
            Ok(self.run(Command::new(env!("CARGO_BIN_EXE_neartie")).args(call.split(' ')).args(shared))?.0)
        };
        // The first of these also takes any wait for memory that a virtual machine has given back.
        let starts = sorted((0..3).map(|_| timed(&format!("next --ids {IDS}"))).collect::<Result<_>>()?);
        Ok(timed(&work.neartie)? - starts[1])
    }

    fn llama_cpp(&self, work: &Work) -> Result<f64> {
        let (program, flags) = work.peer.split_once(' ').context("no flags")?;
        let call = |tokens: usize| {
            let mut command = Command::new(format!("{}/{program}", self.peer_folder));
            command.args(["-m", &self.file, "-t", self.threads()]);
            command.args(flags.replace('N', &tokens.to_string()).split(' '));
            if self.by_cpu_time && program == "llama-bench" {
                command.arg("--no-warmup");
            }
            self.run(&mut command)
        };
        if self.by_cpu_time {
            // The peer reports no CPU time, so a call of one token is taken from a call of one more than is wanted.
            Ok(call(work.peer_tokens + 1)?.0 - call(1)?.0)
        } else {
            (work.reported)(&call(work.peer_tokens)?.1).context("llama.cpp gave no figure")
        }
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
        by_cpu_time: flags.iter().any(|flag| flag == "--cpu-time"),
    };
    let of_llama_bench: fn(&Value) -> Option<f64> = |report| Some(report[0]["avg_ns"].as_f64()? / 1e6);
    let all = [
        Work {
            name: "step, 1 path",
            count: 128.0,
            neartie: format!("generate --ids {IDS} -t 0 -n 129"),
            peer: "llama-bench -p 0 -n N -r 1 -o json",
            peer_tokens: 128,
            reported: of_llama_bench,
        },
        Work {
            name: "step, 20 paths",
            count: 32.0,
            neartie: format!("compare --ids {IDS} --runs 19 -n 33 --seed 1 -k 40 -t 2"),
            peer: "llama-batched-bench -c 4096 -npp 4 -ntg N -npl 20 --output-format jsonl",
            peer_tokens: 32,
            reported: |report| Some(report["t_tg"].as_f64()? * 1e3),
        },
        Work {
            name: "1,000-token prompt",
            count: 1.0,
            neartie: format!("next --ids {}", [IDS; 250].join(",")),
            peer: "llama-bench -p N -n 0 -r 1 -o json",
            peer_tokens: 1000,
            reported: of_llama_bench,
        },
    ];
    let skips_paths = flags.iter().any(|flag| flag == "--one-path");
    all.iter().filter(|work| !(skips_paths && work.name.ends_with("paths"))).try_for_each(|work| rivals.compare(work))
}
