//! Text as people read and save it: numbers, widths, escaping and files.

pub mod cells;
mod escape;
pub mod fields;
pub mod files;
pub mod format;
pub mod saving;

pub use self::escape::{is_control, one_line, printable, visible};
