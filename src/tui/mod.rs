//! The interactive program: key → action → update → draw, with the model on another thread.

// State and its updates, without I/O.
mod lanes;
mod slider;
mod chart;
mod work;
mod app;
mod keymap;
mod pending;
mod wants;
mod walk;
mod actions;
mod editor;
mod dialog;
mod tour;
mod figures;
mod update;
mod recording;
// Drawing, which only reads.
mod theme;
mod canvas;
mod widgets;
mod views;
mod svg;
mod export;
// Threads and the terminal.
mod scheduler;
mod worker;
mod headless;
mod saver;
mod terminal;
mod runtime;
#[cfg(test)]
mod tests;

pub use self::app::App;
pub use self::export::ExportKind;
pub use self::headless::Headless;
pub use self::runtime::run;
pub use self::theme::ThemeChoice;
pub use self::work::Pending;
pub use crate::exploration::ScreenId;
