//! Background tasks, such as scoring a text: how the screens request them from the thread that runs the model, how they
//! are scheduled, and how their results come back.

// Each module uses only those listed above it.
pub mod protocol;
pub mod slots;
pub mod scheduler;
