//! The three panels of the Lab tab, which show why a reply can change: Precision, Noise and Repeat.

// Each module uses only those listed above it.
pub mod shared;
pub mod experts;
pub mod precision;
pub mod noise;
pub mod repeat;
