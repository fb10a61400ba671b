//! Threads, files and the terminal.

// Each module uses only those listed above it.
pub mod scheduler;
pub mod worker;
pub mod saver;
pub mod preferences;
pub mod terminal;
pub mod held_keys;
mod windows_keys;
pub mod keyboard;
pub mod headless;
pub mod pages;
pub mod event_loop;
