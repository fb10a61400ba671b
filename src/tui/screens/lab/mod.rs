//! The keys and layout of the Lab's three screens (Precision, Noise and Repeat), which show how arithmetic can change a
//! reply.

// Each module uses only those listed above it.
mod shared;
pub mod precision;
pub mod noise;
pub mod repeat;
