//! Adds the chances of watched words, which the user has asked about by name, to the report of the `next` command.

use serde_json::{Value, json};

use super::data::items;
use super::{Report, Table};
use crate::analysis::watch::{Blank, WordChance};
use crate::scorer::Prefix;
use crate::text::mask::{Mask, Masker};
use crate::view::grid::{Block, Grid};
use crate::view::watched::{WordTable, figure, grid, label};

/// Returns the CSV rows for a prompt whose blank is filled with several values: one row for each combination of a value
/// and a watched word.
fn rows_of_variants(report: &Value) -> Vec<Value> {
    let mut rows = Vec::new();
    for variant in items(&report["variants"]) {
        for mut row in items(&variant["watched"]).iter().cloned() {
            row["value"] = variant["value"].clone();
            rows.push(row);
        }
    }
    rows
}

impl Report {
    /// Adds the chances of the watched `words` to the report. In CSV, their rows follow those of the top tokens, and
    /// have no rank.
    pub fn with_watched(mut self, words: &[WordChance]) -> Self {
        self.json["watched"] = json!(words);
        let row = |word: &WordChance| {
            [label(&word.text), word.ids.len().to_string(), figure(word.raw_probability), figure(word.probability)]
        };
        let grid = Grid::new(["watched", ">tokens", ">model", ">now"], words.iter().map(row));
        self.text += &format!("\n{}", Block::text(&[Block::Table(grid)]));
        Self { table: self.table.followed_by("watched"), ..self }
    }

    /// Adds the watched words' chances after each variant of the prompt. `blank` is a placeholder in the prompt with
    /// its list of values, and `texts` has the prompt filled in with each value. In printed text and in CSV, these
    /// chances replace the list of top tokens.
    pub fn with_variants(mut self, blank: &Blank, texts: &[Prefix], chances: &[Vec<WordChance>]) -> Self {
        let variant = |((value, text), words): ((&String, &Prefix), &Vec<WordChance>)| json!({ "value": value, "prompt_ids": text.ids, "watched": words });
        self.json["watched"] = json!(chances.first());
        self.json["variants"] = blank.values.iter().zip(texts).zip(chances).map(variant).collect();
        let table = WordTable::new(blank, chances, &Masker::from(Mask::Off));
        let heading = self.text.lines().next().unwrap_or_default();
        self.text =
            format!("{heading}\n\n{}", Block::text(&[Block::Table(grid(&table)), Block::Words(table.sentence())]));
        Self { table: Table::new(&["value", "text", "raw_probability", "probability"], rows_of_variants), ..self }
    }
}
