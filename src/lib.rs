//! neartie shows how a language model's scores become a word.
//!
//! The product is the `neartie` program. Its commands, flags and JSON are the stable interface;
//! this library offers only [`run`].

// Each module below may import only from the modules that are listed before it.
mod limits;
mod text;
mod http;
mod token;
mod kernels;
mod sampling;
mod model;
mod server;
mod backend;
mod scorer;
mod prompts;
mod analysis;
mod exploration;
mod view;
mod report;
mod drawing;
mod page;
mod lesson;
mod session;
mod room;
mod tui;
mod cli;

#[cfg(feature = "internal-bench")]
#[doc(hidden)]
pub mod bench;
#[cfg(test)]
mod testing;

pub use cli::run;
