//! One HTML file that needs no network and no model: recorded scores, a small script, and a lesson's questions.

// Each module uses only those listed above it.
mod ladder;
mod recording;
mod html;

pub use self::html::{Page, Section, View};
pub use self::recording::LiveChart;
