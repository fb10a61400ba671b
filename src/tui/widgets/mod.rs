//! The widgets from which the screens are built. Each widget paints the data that it is given in a theme's colours, and
//! doesn't depend on `App`.

// Each module uses only those listed above it.
pub mod theme;
pub mod canvas;
pub mod svg;

pub mod flow;
pub mod axis;
pub mod stage_marks;
pub mod draw_strip;
pub mod plain_bars;
pub mod bars;
pub mod side_by_side;
pub mod word_table;
pub mod plot;
pub mod curves;
pub mod layers;
pub mod sliders;
pub mod pipeline;
pub mod line;
pub mod editor;
pub mod text;
pub mod passage;
pub mod futures;

pub mod map;
pub mod timeline;
pub mod routers;
pub mod precisions;
pub mod runs;
pub mod race;
pub mod sweep;
pub mod confusion;
pub mod fields;
pub mod findings;
pub mod votes;
pub mod invitation;
pub mod chrome;
pub mod overlay;
