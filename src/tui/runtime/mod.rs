//! The parts of the terminal interface that do I/O: the event loop, the background threads, saving files and
//! controlling the terminal.

// Each module uses only those listed above it.

pub mod worker;
pub mod saver;
pub mod preferences;
pub mod terminal;
pub mod held_keys;
mod windows_keys;
pub mod keyboard;
#[cfg(any(test, feature = "internal-bench"))]
pub mod headless;

mod hosting;
pub mod event_loop;
