//! Figures that are drawn from the data, with shapes and proportional type. One layout serves slides and pages.

// Each module uses only those listed above it.
mod metrics;
mod sheet;
mod prose;
mod bars;
mod plot;
mod map;
mod race;
mod table;
mod body;
mod frame;
mod of_text;
mod of_runs;
mod of_audit;
mod of_view;
pub mod png;
#[cfg(test)]
mod tests;

pub use self::bars::{Bar, BarKind, Bars};
pub use self::body::{Body, Panel};
pub use self::frame::{Drawing, PageFigure};

pub use self::plot::{Plot, Series};
pub use self::prose::{Piece, PieceKind};
pub use self::race::{Lanes, Trace};
pub use self::sheet::{Ink, Palette, escaped};
