//! What all screens show and change: the document, the model, the settings and the chart.

// Each module uses only those listed above it.
pub mod document;
pub mod model_state;
pub mod editor;
pub mod state;
pub mod recording;
pub mod pending;
pub mod scoring;
pub mod pins;
pub mod navigation;
