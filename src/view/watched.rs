//! Watched words after each of the prompts that fill a blank: a table of prompts against words.

use super::grid::Grid;
use crate::analysis::watch::{Blank, WordChance};
use crate::text::format::{self, counted, percent};
use crate::text::mask::Masker;
use crate::text::{one_line, visible};
use crate::token::TokenId;

/// A word as the chart shows a token, with its space in sight.
pub fn label(word: &str) -> String {
    let text = visible(word.as_bytes());
    text.strip_prefix(' ').map_or(text.clone(), |rest| format!("␣{rest}"))
}

/// Says how many tokens a word has, if it has several.
pub fn note(ids: &[TokenId]) -> Option<String> {
    (ids.len() > 1).then(|| counted(ids.len(), "token"))
}

/// Writes a word's chance. A long word's may be far too small for a percentage, and is then given as one in so many.
pub fn figure(chance: f64) -> String {
    if chance > 0.0 && chance < 1e-4 { format::chance(chance.ln()) } else { percent(chance) }
}

#[derive(Clone, Debug)]
pub struct WordTable {
    /// The blank's name.
    pub corner: String,
    pub words: Vec<String>,
    /// Each value of the blank, with each word's chance after it.
    pub rows: Vec<(String, Vec<f64>)>,
    /// The chance of a bar that fills its cell.
    pub axis: f64,
}

impl WordTable {
    /// Makes the table. `chances` has an entry for each of the blank's values.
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

    /// Says how to read the table, by the first word's highest and lowest chance.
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
