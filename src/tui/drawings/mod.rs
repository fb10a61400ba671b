//! The screens' data as figures, for slides and pages.

// Each module uses only those listed above it.
pub mod text;
pub mod chart;
pub mod map;
pub mod runs;
pub mod layers;
pub mod audit;
