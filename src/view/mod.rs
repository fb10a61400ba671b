//! What a view shows, decided once as plain data. The terminal, slides, pages and printed text only lay it out.

// Each module uses only those listed above it.
pub mod chart;
pub mod steps;
pub mod watched;
pub mod chart_rows;
