//! Playing a lesson on the real screens.

// Each module uses only those listed above it.
pub mod figures;
pub mod scenes;
pub mod player;
