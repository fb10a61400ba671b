//! The guesses that the students in a room have made for the next word of a text.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::limits;
use crate::sampling::{Distribution, Sampling, Scores, Stage};
use crate::scorer::Prefix;
use crate::token::{TokenId, Vocabulary};

/// The students' guesses for the next word. A guess that may be shown to the class is stored with its word and its
/// count. For a guess that must stay hidden, such as an obscene word, only the count is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct RoomGuesses {
    /// The tokens of the text whose next word the students were asked to guess.
    pub ids: Vec<TokenId>,
    /// Each guessed word that may be shown, with the number of students who guessed it. The commonest word comes first.
    pub shown: Vec<(String, usize)>,
    /// For each guessed word that is hidden from the class, the number of students who guessed it.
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
    /// Returns how many students made each different guess for the next word. The words that may be shown to the class
    /// come first, and then the hidden words, such as obscene ones.
    pub fn counts(&self) -> impl Iterator<Item = usize> {
        self.shown.iter().map(|&(_, count)| count).chain(self.held_back.iter().copied())
    }

    pub fn total(&self) -> usize {
        self.counts().sum()
    }

    /// Treats the students' guesses as a language model, in which each different guess is a token whose logit is the
    /// logarithm of its count. Returns that model's chances after the temperature, top-k, top-p and min-p of
    /// `sampling`, or `None` if nobody has guessed. A guess's token id is its index in the result of `counts`.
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
