//! Resolves a model's name to what provides its scores: weights that run locally, a server that writes replies, or a
//! saved log of a server's response.

// Each module below may import only from the modules that are listed before it.
mod spec;
mod loaded;

pub use self::loaded::{Backend, Model, ModelInfo, Reach};
pub use self::spec::{Host, ModelSpec, public_title};
