//! One HTML file that needs no network and no model: recorded scores, a small script, and a lesson's questions.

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
