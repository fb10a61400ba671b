//! The Lab's three panels in the terminal.

// Each module uses only those listed above it.
mod shared;
pub mod precision;
pub mod noise;
pub mod repeat;
