//! Builds the bar chart of how the students in a room voted on a lesson's question.

use super::passage::{BarPanel, LabelledBar};
use super::remark::{Remark, Tone};
use crate::text::format::{count, counted};
use crate::text::one_line;

/// Makes a bar for each choice of a question, which shows its share of the votes. `right` is the index of the correct
/// choice, or `None` while that isn't to be revealed.
pub fn bars(choices: &[String], votes: &[usize], right: Option<usize>) -> BarPanel {
    let total: usize = votes.iter().sum();
    let bar = |(index, choice): (usize, &String)| {
        let own = votes.get(index).copied().unwrap_or(0);
        LabelledBar {
            name: one_line(choice),
            label: String::new(),
            length: own as f64 / total.max(1) as f64,
            figure: count(own),
            note: if right == Some(index) { Remark::of("✓ right", Tone::Strong) } else { Remark::default() },
        }
    };
    BarPanel {
        title: format!("The room's {}", counted(total, "vote")),
        bars: choices.iter().enumerate().map(bar).collect(),
    }
}
