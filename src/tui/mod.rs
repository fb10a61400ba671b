//! The terminal interface. A key press becomes an action, the action updates the state, and the state is rendered. The
//! model runs on another thread.

// Each folder uses only those listed above it.
mod binding;
mod widgets;
mod screens;
mod app;
mod runtime;
#[cfg(test)]
mod tests;

pub use self::app::state::App;
pub use self::runtime::event_loop::{LastState, run};
#[cfg(any(test, feature = "internal-bench"))]
pub use self::runtime::headless::Headless;
pub use self::runtime::preferences::Preferences;
pub use self::widgets::theme::ThemeChoice;
