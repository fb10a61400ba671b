//! Paints the map of forking paths on a slide, from left to right. The likelier a branch's first token is, the thicker
//! is the line that leads to it.

use super::sheet::{Column, Ink, Sheet, Type};
use crate::text::cells;
use crate::view::map::DECIDES;

const ROW: f64 = 2.7;
const CURVE: f64 = 2.6;
/// The maximum width, in ems, of the answer that is shown at the end of a path.
const ANSWER: f64 = 8.0;

/// One branch of the map, with its text from one fork to the next. In a list of `MapLine`s, the first is the text
/// before any fork, and a parent comes before its children.
#[derive(Clone, Debug, Default)]
pub struct MapLine {
    pub parent: Option<usize>,
    /// The branch's first token.
    pub name: String,
    pub rest: String,
    pub chance: Option<f64>,
    pub chance_in_words: String,
    pub is_cut: bool,
    pub is_greedy: bool,
    /// The answer that the reply along this branch ends up giving, if the map shows one here. `has_other_answer` is
    /// true if that answer differs from the answer of the path in the map's first row.
    pub answer: Option<String>,
    pub has_other_answer: bool,
    /// Whether this branch ends in a fork whose paths lead to different answers.
    pub decides: bool,
}

impl MapLine {
    fn ink(&self) -> Ink {
        match (self.is_cut, self.is_greedy) {
            (true, _) => Ink::Dim,
            (false, true) => Ink::Blue,
            (false, false) => Ink::Text,
        }
    }

    /// Returns the annotation that follows the branch's text, and the annotation's colour. It is the answer that the
    /// path leads to, or else the symbol for a fork whose paths lead to different answers. It is empty if the map
    /// doesn't show answers.
    pub fn mark(&self) -> (String, Ink) {
        let words = match &self.answer {
            Some(answer) => format!(" → {}", cells::head(answer, 40)),
            None if self.decides => format!(" {DECIDES}"),
            None => String::new(),
        };
        (words, if self.decides || self.has_other_answer { Ink::Orange } else { Ink::Text })
    }

    /// Paints the branch's text and its chance, and returns the x coordinate at which the text ends.
    fn draw(&self, sheet: &mut Sheet, (x, middle): (f64, f64), right: f64) -> f64 {
        let [strong, plain] = [Type::BOLD, Type::PLAIN].map(|style| style.ink(self.ink()));
        let (mark, mark_ink) = self.mark();
        let mark_style = Type::BOLD.ink(mark_ink);
        let mark = mark_style.head(&mark, ANSWER);
        let right = right - mark_style.width(&mark);
        let name = strong.head(&self.name, right - x);
        let room = right - x - strong.width(&name);
        let rest = if room > 1.0 { plain.head(&self.rest, room) } else { String::new() };
        let end = x + strong.width(&name) + plain.width(&rest) + mark_style.width(&mark);
        let mut parts = vec![(name, strong), (rest, plain)];
        if !mark.is_empty() {
            parts.push((mark, mark_style));
        }
        sheet.line_of_text((x, middle), &parts);
        sheet.text((x, middle + 1.1), &self.chance_in_words, Type::SMALL);
        end
    }

    fn stroke(&self, likeliest: f64) -> (Ink, f64, &'static [f64]) {
        let thickness = 0.08 + 0.34 * self.chance.unwrap_or(0.0) / likeliest;
        match self.ink() {
            Ink::Dim => (Ink::Faint, 0.08, &[0.25, 0.2]),
            Ink::Blue => (Ink::Blue, thickness, &[]),
            _ => (Ink::Faint, thickness, &[]),
        }
    }
}

fn children(branches: &[MapLine], parent: usize) -> impl DoubleEndedIterator<Item = usize> {
    (0..branches.len()).filter(move |&index| branches[index].parent == Some(parent))
}

pub fn draw(sheet: &mut Sheet, column: Column, branches: &[MapLine]) -> f64 {
    let mut top_down = Vec::new();
    let mut waiting = Vec::from_iter(branches.first().map(|_| 0));
    while let Some(index) = waiting.pop() {
        top_down.push(index);
        waiting.extend(children(branches, index).rev());
    }
    let likeliest = branches.iter().filter_map(|branch| branch.chance).fold(f64::MIN_POSITIVE, f64::max);
    draw_across(sheet, column, branches, &top_down, likeliest)
}

/// Paints the branches from left to right, and returns the total height. A branch that forks is placed vertically
/// midway between its first and last child.
fn draw_across(sheet: &mut Sheet, column: Column, branches: &[MapLine], top_down: &[usize], likeliest: f64) -> f64 {
    let mut middles = vec![0.0; branches.len()];
    let mut height = 0.0;
    for &leaf in top_down.iter().filter(|&&index| children(branches, index).next().is_none()) {
        middles[leaf] = column.top + height + 0.9;
        height += ROW;
    }
    for &index in top_down.iter().rev() {
        if let Some((first, last)) = children(branches, index).next().zip(children(branches, index).next_back()) {
            middles[index] = f64::midpoint(middles[first], middles[last]);
        }
    }
    let for_answers = if branches.iter().any(|branch| branch.answer.is_some()) { ANSWER } else { 0.0 };
    let mut ends = vec![0.0; branches.len()];
    for &index in top_down {
        let branch = &branches[index];
        let mut x = column.left;
        if let Some(parent) = branch.parent {
            x = ends[parent] + CURVE;
            let (ink, thickness, dashes) = branch.stroke(likeliest);
            sheet.curve((ends[parent] + 0.3, middles[parent]), (x - 0.3, middles[index]), ink, thickness, dashes);
        }
        let is_fork = children(branches, index).next().is_some();
        let kept_for_ways = if is_fork { CURVE + 4.0 + for_answers } else { 0.0 };
        ends[index] = branch.draw(sheet, (x, middles[index]), column.right() - kept_for_ways);
    }
    height
}
