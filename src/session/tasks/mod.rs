//! Background work: what is asked of the worker, and what has come back.

// Each module uses only those listed above it.
pub mod protocol;
pub mod slots;
pub mod scheduler;
