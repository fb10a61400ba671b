//! neartie shows how a language model's scores become a word.
//!
//! The product is the `neartie` program. Its commands, flags and JSON are the stable interface;
//! this library offers only [`run`].

// Each module uses only those listed above it.
mod limits;
mod format;
mod cells;
mod files;
mod token;
mod sampling;
mod settings;
mod kernels;
mod model;
mod typed;
mod source;
mod engine;
mod setup;
mod analysis;
mod tree;
mod exploration;
mod report;
mod lesson;
mod tui;
mod cli;

#[cfg(feature = "internal-bench")]
#[doc(hidden)]
pub mod bench;
#[cfg(test)]
mod testing;

pub use cli::run;
