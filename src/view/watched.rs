//! Formats the chances of watched words, which the user has asked about by name. If the prompt has a placeholder with
//! several values, this builds a table of each word's chance for each value.

use super::grid::Grid;
use crate::analysis::watch::{Blank, WordChance};
use crate::text::format::{self, counted, percent};
use crate::text::mask::Masker;
use crate::text::{one_line, visible};
use crate::token::TokenId;

/// Spells a word in the way that the chart spells a token, with a leading space shown as `␣`.
pub fn label(word: &str) -> String {
    let text = visible(word.as_bytes());
    text.strip_prefix(' ').map_or(text.clone(), |rest| format!("␣{rest}"))
}

/// Returns a note such as "3 tokens" for a word that has several tokens, or `None` for a word that has one.
pub fn note(ids: &[TokenId]) -> Option<String> {
    (ids.len() > 1).then(|| counted(ids.len(), "token"))
}

/// Formats a word's chance as a percentage. A chance under 0.01%, which a long word may well have, is written in the
/// form "1 in N" instead.
pub fn figure(chance: f64) -> String {
    if chance > 0.0 && chance < 1e-4 { format::chance(chance.ln()) } else { percent(chance) }
}

#[derive(Clone, Debug)]
pub struct WordTable {
    /// The heading of the table's first column, which is the name of the placeholder in the prompt.
    pub corner: String,
    pub words: Vec<String>,
    /// One row for each value of the prompt's placeholder. A row has that value, and the chance of each of `words`
    /// after the prompt with that value filled in.
    pub rows: Vec<(String, Vec<f64>)>,
    /// The chance at which a bar fills the whole width of its table cell.
    pub axis: f64,
}

impl WordTable {
    /// Makes the table of the watched words' chances. `blank` is the prompt's placeholder with its values, and
    /// `chances` has the words' chances for each of those values.
    pub fn new(blank: &Blank, chances: &[Vec<WordChance>], mask: &Masker) -> Self {
        let row = |(value, words): (&String, &Vec<WordChance>)| {
            (mask.apply(&one_line(value)), words.iter().map(|word| word.probability).collect())
        };
        Self {
            corner: one_line(&blank.mark()),
            words: chances.iter().take(1).flatten().map(|word| mask.apply(&label(&word.text))).collect(),
            rows: blank.values.iter().zip(chances).map(row).collect(),
            axis: chances.iter().flatten().map(|word| word.probability).fold(f64::MIN_POSITIVE, f64::max),
        }
    }

    /// Returns sentences that explain how to read the table. As an example, they give the rows in which the first word
    /// has its highest and its lowest chance.
    pub fn sentence(&self) -> String {
        let by_chance = |a: &&(String, Vec<f64>), b: &&(String, Vec<f64>)| {
            a.1.first().partial_cmp(&b.1.first()).unwrap_or(std::cmp::Ordering::Equal)
        };
        let start = "Each figure is a word's chance of coming next.";
        match (self.words.first(), self.rows.iter().max_by(by_chance), self.rows.iter().min_by(by_chance)) {
            (Some(word), Some(most), Some(least)) if most.1[0] > least.1[0] => {
                format!(
                    "{start} {word} has {} with “{}”, and {} with “{}”.",
                    figure(most.1[0]),
                    most.0,
                    figure(least.1[0]),
                    least.0
                )
            }
            _ => start.into(),
        }
    }
}

pub fn grid(table: &WordTable) -> Grid {
    let headings: Vec<String> =
        [table.corner.clone()].into_iter().chain(table.words.iter().map(|word| format!(">{word}"))).collect();
    let row = |(value, chances): &(String, Vec<f64>)| {
        [value.clone()].into_iter().chain(chances.iter().map(|&chance| figure(chance))).collect::<Vec<_>>()
    };
    Grid::new(headings.iter().map(String::as_str).collect::<Vec<_>>(), table.rows.iter().map(row))
}
