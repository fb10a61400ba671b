//! What the user can move and ask for: sliders, actions, and the keys that are bound to them.

// Each module uses only those listed above it.
pub mod slider;
pub mod action;
pub mod binding;
