//! What a model costs in memory, and what a step back and a new branch cost beside a step, on two threads.
//! `cargo bench --bench branch -- FILE.gguf`. benches/shapes.py makes a file with the shape of Qwen3.5 0.8B.

use std::time::Instant;

use anyhow::{Context, Result};
use neartie::bench::Rig;

/// Enough for a recurrent model to replay every number of updates twice.
const STEPS: u32 = 66;

/// The most that this process has held, in MB. Only Linux tells it this way.
fn peak_memory() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kilobytes.parse::<f64>().ok()? * 1024.0 / 1e6)
}

fn milliseconds(rig: &mut Rig, text: Vec<u32>) -> Result<f64> {
    let start = Instant::now();
    rig.predict(&[text])?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn main() -> Result<()> {
    let file = std::env::args().skip(1).find(|argument| !argument.starts_with("--")).context("give a GGUF file")?;
    let mut rig = Rig::load(&file)?;
    rig.predict(&[vec![40]])?;
    if let Some(peak) = peak_memory() {
        let beyond = peak - std::fs::metadata(&file)?.len() as f64 / 1e6;
        println!("peak memory at the first chart: the file + {beyond:.0} MB");
    }

    let mut text: Vec<u32> = (1000..1200).collect();
    rig.predict(&[text.clone()])?;
    let (mut steps, mut branches) = (Vec::new(), Vec::new());
    for id in 0..STEPS {
        let branch = [&text[..], &[3000 + id]].concat();
        text.push(2000 + id);
        steps.push(milliseconds(&mut rig, text.clone())?);
        branches.push(milliseconds(&mut rig, branch)?);
    }
    // A branch from the middle of the prompt has no recurrent state near it.
    let distant = milliseconds(&mut rig, [&text[..100], &[7]].concat())?;
    steps.sort_by(f64::total_cmp);
    branches.sort_by(f64::total_cmp);
    let (step, median, slowest) = (steps[steps.len() / 2], branches[branches.len() / 2], branches[branches.len() - 1]);
    println!("a step: {step:.1} ms");
    println!("a step back and a new branch: {:.2} steps, and at most {:.2}", median / step, slowest / step);
    println!("a branch 100 tokens into the prompt: {:.1} steps", distant / step);
    Ok(())
}
