//! Text as people read and save it: numbers, widths, escaping and files.

pub mod cells;
mod escape;
pub mod fields;
pub mod files;
pub mod format;
pub mod inputs;
pub mod mask;
pub mod saving;

pub use self::escape::{is_control, joins_previous, one_line, printable, readable, visible};
