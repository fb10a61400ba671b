//! Writes the report of the guesses that students in a room made for the next word.

use anyhow::Result;
use serde_json::json;

use super::{Report, Request, Table};
use crate::analysis::watch::WordChance;
use crate::exploration::RoomGuesses;
use crate::token::TokenId;

const COLUMNS: &[&str] = &["text", "count", "raw_probability", "probability", "model_probability"];

/// Reports the students' guesses for the next word. `words` has the model's chances for the first few words of
/// `guesses.shown`, in the same order.
pub fn report(request: &Request, guesses: &RoomGuesses, words: &[WordChance]) -> Result<Report> {
    let room = guesses.distribution(&request.setup.settings.sampling);
    let guess = |(index, (text, count)): (usize, &(String, usize))| {
        json!({
            "text": text,
            "count": count,
            "raw_probability": *count as f64 / guesses.total() as f64,
            "probability": room.as_ref().map(|room| room.probability_of(index as TokenId)),
            "model_probability": words.get(index).map(|word| word.probability),
        })
    };
    let body = json!({
        "guesses": guesses.shown.iter().enumerate().map(guess).collect::<Vec<_>>(),
        "held_back": guesses.held_back.iter().sum::<usize>(),
    });
    request.report(json!({}), &body, Table::of_fields(&["guesses"], COLUMNS), "")
}
