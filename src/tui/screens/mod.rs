//! One file a screen, with its state, keys, tasks, drawing and export.

// Each module uses only those listed above it.
pub mod screen;
pub mod status;
pub mod ties;
pub mod influence;
pub mod experiment;
pub mod lab;
pub mod experts;
pub mod pinned;
pub mod explore_sentence;
pub mod explore;
pub mod layers;
pub mod map_moves;
pub mod tree_parts;
pub mod tree;
pub mod lanes;
pub mod compare;
pub mod precision;
pub mod noise;
pub mod repeat;
pub mod audit;
pub mod passage;
pub mod explain;
pub mod diff;
pub mod all;
