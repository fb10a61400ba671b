//! Turns each view into a `Drawing`, which is built from a few kinds of part, such as bars, plots and tables. This
//! module renders drawings as SVG slides, and the `page` module renders them as HTML.

// Each module uses only those listed above it.
mod metrics;
mod sheet;
mod piece;
mod right_to_left;
mod prose;
mod bars;
mod plot;
mod map;
mod race;
mod table;
mod controls;
mod body;
mod frame;
mod of_text;
mod of_runs;
mod of_audit;
mod of_view;
pub mod png;
pub mod gif;
#[cfg(test)]
mod tests;

pub use self::bars::{Bar, BarKind, Bars};
pub use self::body::{Body, Panel};
pub use self::controls::DrawnSlider;
pub use self::frame::Drawing;
pub use self::map::MapLine;

pub use self::piece::{Piece, PieceKind};
pub use self::plot::{Plot, Series};
pub use self::race::{Lanes, Trace};
pub use self::sheet::{Ink, Palette, escaped};
