//! Computes the content of each view as plain data. The code for the terminal, slides, pages and printed text only lays
//! that data out, so they all show the same thing.

// Each module uses only those listed above it.
pub mod remark;
pub mod grid;
pub mod margin;
pub mod colouring;
pub mod text;
pub mod chart;
pub mod steps;
pub mod watched;
pub mod chart_rows;
pub mod strip;
pub mod pins;
pub mod curves;
pub mod layers;
pub mod map_layout;
pub mod map;
pub mod runs;
pub mod race_words;
pub mod race;
pub mod sweep;
pub mod outputs;
pub mod precisions;
pub mod experts;
pub mod noise;
pub mod audit;
pub mod passage;
pub mod explain;
pub mod diff;
pub mod guesses;
pub mod votes;
pub mod exhibit;
