//! Helpers for text: formatting numbers, measuring widths, escaping, masking, and reading and saving files.

pub mod cells;
mod escape;
pub mod fields;
pub mod files;
pub mod format;
pub mod inputs;
pub mod mask;
pub mod saving;

pub use self::escape::{in_type, is_control, is_right_to_left, joins_previous, one_line, printable, readable, visible};
