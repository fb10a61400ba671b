//! What a room has guessed for the next word of a text.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::limits;
use crate::sampling::{Distribution, Sampling, Scores, Stage};
use crate::scorer::Prefix;
use crate::token::{TokenId, Vocabulary};

/// Only the guesses that may be shown are kept with their words. Of the others, only the counts are kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct RoomGuesses {
    /// The tokens of the text that the room was asked about.
    pub ids: Vec<TokenId>,
    /// Each word with how many gave it, the commonest first.
    pub shown: Vec<(String, usize)>,
    /// How many gave each of the words that are held back.
    pub held_back: Vec<usize>,
}

#[derive(Deserialize)]
struct Unchecked {
    ids: Vec<TokenId>,
    shown: Vec<(String, usize)>,
    held_back: Vec<usize>,
}

impl TryFrom<Unchecked> for RoomGuesses {
    type Error = String;

    fn try_from(Unchecked { ids, shown, held_back }: Unchecked) -> Result<Self, String> {
        let guesses = Self { ids, shown, held_back };
        let is_count = |count: usize| (1..=limits::ROOM_PHONES).contains(&count);
        let is_word = |(word, _): &(String, usize)| (1..=limits::GUESS_CHARACTERS).contains(&word.chars().count());
        if guesses.counts().all(is_count) && guesses.total() <= limits::ROOM_PHONES && guesses.shown.iter().all(is_word)
        {
            Ok(guesses)
        } else {
            Err(format!(
                "a room has up to {} guesses, each of 1 to {} characters",
                limits::ROOM_PHONES,
                limits::GUESS_CHARACTERS
            ))
        }
    }
}

impl RoomGuesses {
    /// The count of each different guess: first those that are shown, and then those that are held back.
    pub fn counts(&self) -> impl Iterator<Item = usize> {
        self.shown.iter().map(|&(_, count)| count).chain(self.held_back.iter().copied())
    }

    pub fn total(&self) -> usize {
        self.counts().sum()
    }

    /// The room as a language model, under the four basic sliders. Its tokens are the guesses in the order of `counts`.
    pub fn distribution(&self, sampling: &Sampling) -> Option<Distribution> {
        if self.total() == 0 {
            return None;
        }
        let mut basic = Sampling::default();
        basic.order = sampling.order;
        Stage::BASIC.into_iter().for_each(|stage| basic.copy(stage, sampling));
        let scores = Scores::new(self.counts().map(|count| (count as f64).ln()));
        Some(Prefix::default().distribution(Arc::new(scores), &basic, &Vocabulary::default()))
    }
}
