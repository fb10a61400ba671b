//! Writes a page: one HTML file that needs no network and no model. The file contains scores that were computed in
//! advance, a small script, and a lesson's questions.

// Each module uses only those listed above it.
mod ladder;
pub mod place;
pub mod markup;
mod audit;
pub mod live_chart;
mod recording;
pub mod parts;
mod html;

pub use self::html::{Answer, Page, Section, Shown, Task, ThenPart};
