//! Sets the chances that audits have predicted beside the changes that real runs then showed.

use anyhow::{Context, Result};
use serde_json::Value;

/// How often each prompt is run after its audit.
pub const RUNS: usize = 20;

/// One prompt's prediction, and what became of it.
pub struct Outcome {
    verdict: String,
    chance: f64,
    /// How many of the runs gave another reply than the audit's.
    changed: usize,
}

impl Outcome {
    /// `found` is the prompt's entry in an audit's JSON.
    pub fn new(found: &Value, changed: usize) -> Result<Self> {
        let margin = &found["margin"];
        let verdict = margin["verdict"].as_str().context("no verdict")?.into();
        Ok(Self { verdict, chance: margin["change_probability"].as_f64().context("no chance")?, changed })
    }

    fn predicted(&self) -> f64 {
        RUNS as f64 * self.chance
    }

    /// The variance of the count of changed runs, if they were independent.
    fn variance(&self) -> f64 {
        self.predicted() * (1.0 - self.chance)
    }
}

/// Prints a row for each band of chance.
///
/// The chance error is two standard deviations of the count, if every run were independent. A real server's runs of one
/// prompt tend to agree, so the counts scatter more than that. The last line says how many times more.
pub fn print(name: &str, outcomes: &[Outcome]) {
    println!("{name}\n  band     prompts  that changed  predicted runs  observed runs  chance error");
    for band in ["flips", "at_risk", "holds"] {
        let in_band = || outcomes.iter().filter(|outcome| outcome.verdict == band);
        let (prompts, changed) = (in_band().count(), in_band().filter(|outcome| outcome.changed > 0).count());
        let predicted: f64 = in_band().map(Outcome::predicted).sum();
        let observed = in_band().map(|outcome| outcome.changed).sum::<usize>() as f64;
        let variance: f64 = in_band().map(Outcome::variance).sum();
        let error = 2.0 * variance.sqrt();
        let agrees = (predicted / 2.0..=predicted * 2.0).contains(&observed) || (observed - predicted).abs() <= error;
        let remark = if agrees { "" } else { "  out of bounds" };
        println!("  {band:8} {prompts:7} {changed:13} {predicted:15.1} {observed:14} {error:13.1}{remark}");
    }
    let squares: f64 = outcomes.iter().map(|outcome| (outcome.changed as f64 - outcome.predicted()).powi(2)).sum();
    let variance: f64 = outcomes.iter().map(Outcome::variance).sum();
    println!(
        "  The prompts' counts scatter {:.1} times as far as those of independent runs.",
        (squares / variance).sqrt()
    );
}
