//! Plays a lesson by driving the same screens that the user normally works in.

// Each module uses only those listed above it.
pub mod figures;
pub mod scenes;
pub mod player;
