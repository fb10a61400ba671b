//! The Lab's three panels.

// Each module uses only those listed above it.
pub mod shared;
pub mod experts;
pub mod precision;
pub mod noise;
pub mod repeat;
