//! Background tasks: how a session requests them from the worker thread, how they are scheduled, and how their results
//! come back.

// Each module uses only those listed above it.
pub mod protocol;
pub mod slots;
pub mod scheduler;
