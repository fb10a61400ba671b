//! The screens that the user can switch between. Each screen has a file or a folder with its state, its actions, the
//! background tasks that it needs, and the views that it shows.

// Each module uses only those listed above it.
pub mod screen;
pub mod status;
pub mod greedy;
pub mod experiment;
pub mod passage;
pub mod explore;
pub mod layers;
pub mod tree;
pub mod compare;
pub mod lab;
pub mod audit;
pub mod explain;
pub mod diff;
pub mod room;
pub mod all;
