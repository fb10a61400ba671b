//! Defines the session, which is the explorer's state (the user's work, the screens and a lesson's progress),
//! independent of how that state is displayed. Both the terminal interface and the `export` command drive a session.

// Each module uses only those listed above it.
pub mod way;
pub mod slider;
pub mod action;
pub mod tasks;
pub mod workspace;
pub mod screens;
pub mod lesson;
mod availability;
mod state;
mod news;
mod polls;
mod reconcile;
mod actions;
pub mod answers;
mod runner;
pub mod export;

pub use self::actions::Handled;

pub use self::news::{News, Work};

pub use self::runner::Runner;
pub use self::state::Session;
