//! The user's work and a lesson's progress, apart from any way of showing them. The terminal and `export` both drive it.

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
mod reconcile;
mod actions;
pub mod answers;
mod export_kind;
mod exports;
mod runner;
mod pages;
mod page_maker;

pub use self::actions::Handled;
pub use self::export_kind::{ExportKind, Picture};
pub use self::news::{News, Work};
pub use self::page_maker::make as make_page;
pub use self::pages::PageOrder;
pub use self::runner::Runner;
pub use self::state::Session;
