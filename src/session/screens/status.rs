//! Builds the one-sentence summary for a screen whose results come from a background task.

use crate::session::tasks::slots::Status;
use crate::text::one_line;
use crate::view::remark::{Remark, Tone};

/// Returns a sentence about a background task's status, such as its progress or its error. Once the task is done, the
/// sentence comes from `conclusion`. `progress` formats the sentence for a running task from a whole-number percentage.
pub fn sentence(
    status: Option<&Status>,
    progress: fn(f64) -> String,
    conclusion: impl FnOnce() -> Option<String>,
) -> Remark {
    match status {
        Some(Status::Running(share)) => Remark::of(progress((share * 100.0).floor()), Tone::Working),
        Some(Status::Held) => {
            Remark::of("Each run is a request to the server, and may cost money. Enter sends them.", Tone::Caution)
        }
        Some(Status::Stopped) => Remark::of("Stopped part-way. Enter runs it again.", Tone::Caution),
        Some(Status::Failed(error)) => Remark::of(one_line(&format!("! {error}")), Tone::Error),
        Some(Status::Done) | None => Remark::of(conclusion().unwrap_or_default(), Tone::Plain),
    }
}

pub fn running(percent: f64) -> String {
    format!("Running: {percent}%. Esc stops.")
}
