//! The workspace is the state that all screens share and can change: the user's prompts and paths, the models, the
//! settings and the chart.

// Each module uses only those listed above it.
pub mod history;
pub mod document;
pub mod models;
pub mod editor;
pub mod made_draw;
pub mod watched;
pub mod moves;
pub mod charts;
pub mod desk;
pub mod consent;
pub mod audience;
pub mod state;
pub mod recording;
pub mod pending;
pub mod chat;
pub mod scoring;
pub mod watching;
pub mod pins;
pub mod navigation;
pub mod pipeline;
