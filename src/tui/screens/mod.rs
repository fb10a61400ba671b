//! One file a screen, with its state, keys, tasks, drawing and export.

// Each module uses only those listed above it.
pub mod screen;
pub mod status;
pub mod futures;
pub mod greedy_text;
pub mod margin;
pub mod influence;
pub mod experiment;
pub mod lab;
pub mod experts;
pub mod pinned;
pub mod explore_sentence;
pub mod explore;
pub mod layers;
pub mod tree;
pub mod compare;
pub mod precision;
pub mod noise;
pub mod repeat;
pub mod audit;
pub mod all;
