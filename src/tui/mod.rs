//! The interactive program: key → action → update → draw, with the model on another thread.

// Each folder uses only those listed above it.
mod input;
mod widgets;
mod tasks;
mod workspace;
mod drawings;
mod screens;
mod app;
mod runtime;
#[cfg(test)]
mod tests;

pub use self::app::export_kind::{ExportKind, Picture};
pub use self::app::message::PageOrder;
pub use self::app::state::App;
pub use self::runtime::event_loop::{LastState, run};
pub use self::runtime::headless::Headless;
pub use self::runtime::pages::make as make_page;
pub use self::runtime::preferences::Preferences;
pub use self::widgets::theme::ThemeChoice;
pub use self::workspace::document::{OpenFile, Pending};
