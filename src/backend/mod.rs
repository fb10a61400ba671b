//! What stands behind a model's name: weights that run here, a server that writes replies, or a server's log.

// Each module uses only those listed above it.
mod spec;
mod loaded;

pub use self::loaded::{Backend, Model, ModelInfo, Reach};
pub use self::spec::{Host, ModelSpec, public_title};
