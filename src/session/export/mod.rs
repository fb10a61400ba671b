//! What leaves a session: data, slides, pages, decks and moving pictures.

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
