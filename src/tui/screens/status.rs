//! The sentence of a screen whose work takes a while.

use crate::text::one_line;
use crate::tui::tasks::slots::Status;
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::theme::{PLAIN, Theme};

/// How far the slot's task is, or else its `conclusion`. `progress` words a whole percentage.
pub fn sentence(
    status: Option<&Status>,
    theme: &Theme,
    progress: fn(f64) -> String,
    conclusion: impl FnOnce() -> Option<String>,
) -> Flow {
    match status {
        Some(Status::Running(share)) => Flow::of(progress((share * 100.0).floor()), theme.accent),
        Some(Status::Held) => {
            Flow::of("Each run is a request to the server, and may cost money. Enter sends them.", theme.tie)
        }
        Some(Status::Stopped) => Flow::of("Stopped part-way. Enter runs it again.", theme.tie),
        Some(Status::Failed(error)) => Flow::of(one_line(&format!("! {error}")), theme.error),
        Some(Status::Done) | None => Flow::of(conclusion().unwrap_or_default(), PLAIN),
    }
}

pub fn running(percent: f64) -> String {
    format!("Running: {percent}%. Esc stops.")
}
