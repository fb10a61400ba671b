//! Text as people read and save it: numbers, widths, escaping and files.

pub mod cells;
mod escape;
pub mod fields;
pub mod files;
pub mod format;
pub mod inputs;
pub mod mask;
pub mod saving;

pub use self::escape::{in_type, is_control, is_right_to_left, joins_previous, one_line, printable, readable, visible};
