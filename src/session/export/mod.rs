//! Exports the user's work and lessons as CSV and JSON data, slides, pages, decks and animated GIFs.

// Each module uses only those listed above it.
mod kind;
mod still;
mod playthrough;
mod report_page;
mod lesson_page;
pub mod deck;
mod animation;
mod slow;

pub use self::kind::{Animation, ExportKind, Picture};
pub use self::slow::SlowExport;
