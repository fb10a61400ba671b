//! Tracks which students' phones are in the room, which poll (a question from the teacher) is open, and how each phone
//! has answered. Only a phone's latest answer to a poll counts.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use hyper::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use super::refusal::Refusal;
use crate::limits;
use crate::session::workspace::audience::{Poll, RoomNews};
use crate::text::format::count;

/// How long a phone still counts as present in the room after its last request. The student's page asks for updates
/// more often than this.
const PRESENCE: Duration = Duration::from_secs(45);

#[derive(Default)]
pub struct Polls {
    last_seen: HashMap<String, Instant>,
    /// The poll that students can answer now, or `None` if no poll is open.
    pub open: Option<Poll>,
    /// The id of the poll to which `answers` belongs. That poll may have closed since.
    answered: u64,
    answers: Answers,
    /// The answers to the most recent earlier polls, by poll id. A poll's answers count again if the teacher goes back
    /// to that poll.
    earlier: BTreeMap<u64, Answers>,
}

/// The students' answers to one poll, keyed by the random id that each student's browser sends.
#[derive(Default)]
struct Answers {
    votes: BTreeMap<String, usize>,
    guesses: BTreeMap<String, String>,
}

const EARLIER_POLLS: usize = 100;

/// The JSON body that a phone sends to answer a poll, with either the index of a choice or a guessed word.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    poll: u64,
    choice: Option<usize>,
    guess: Option<String>,
}

impl Polls {
    pub fn see(&mut self, phone: &str) -> Result<(), Refusal> {
        if self.last_seen.len() >= limits::ROOM_PHONES && !self.last_seen.contains_key(phone) {
            return Err(full());
        }
        self.last_seen.insert(phone.into(), Instant::now());
        Ok(())
    }

    pub fn ask(&mut self, poll: Option<Poll>) {
        if let Some(poll) = poll.as_ref().filter(|poll| poll.id != self.answered) {
            self.earlier.insert(self.answered, std::mem::take(&mut self.answers));
            self.answered = poll.id;
            self.answers = self.earlier.remove(&poll.id).unwrap_or_default();
            if self.earlier.len() > EARLIER_POLLS {
                self.earlier.pop_first();
            }
        }
        self.open = poll;
    }

    pub fn answer(&mut self, phone: &str, Answer { poll, choice, guess }: Answer) -> Result<(), Refusal> {
        let Some(open) = self.open.as_ref().filter(|open| open.id == poll) else {
            return Err(Refusal::new(StatusCode::CONFLICT, "That question has closed."));
        };
        let Answers { votes, guesses } = &mut self.answers;
        let is_new = !votes.contains_key(phone) && !guesses.contains_key(phone);
        if is_new && votes.len() + guesses.len() >= limits::ROOM_PHONES {
            return Err(full());
        }
        match (choice, guess) {
            (Some(choice), None) if choice < open.choices.len() => _ = votes.insert(phone.into(), choice),
            (None, Some(guess)) if open.choices.is_empty() => _ = guesses.insert(phone.into(), one_word(&guess)?),
            _ => return Err(Refusal::bad_request("that is no answer to this question")),
        }
        Ok(())
    }

    /// Returns, as JSON, the answer to the latest poll from the student's browser that has the random id `phone`. The
    /// student's page uses this to show the answer again after a reload.
    pub fn own_answer(&self, phone: &str) -> Value {
        json!({ "choice": self.answers.votes.get(phone), "guess": self.answers.guesses.get(phone) })
    }

    pub fn news(&mut self) -> RoomNews {
        self.last_seen.retain(|_, seen| seen.elapsed() < PRESENCE);
        let votes = self.answers.votes.values().copied().collect();
        let guesses = self.answers.guesses.values().cloned().collect();
        RoomNews { joined: self.last_seen.len(), poll: self.answered, votes, guesses }
    }
}

fn full() -> Refusal {
    Refusal::new(
        StatusCode::SERVICE_UNAVAILABLE,
        format!("The room is full: it takes {} phones.", count(limits::ROOM_PHONES)),
    )
}

/// Checks that a student's guess is one short word, and returns it without surrounding spaces and punctuation. A guess
/// that consists only of punctuation keeps its punctuation.
fn one_word(guess: &str) -> Result<String, Refusal> {
    // Replace curly apostrophes with straight ones, because phones differ in which kind they type.
    let guess: String = guess.trim().replace('’', "'").nfc().collect();
    let word = guess.trim_matches(|c: char| c.is_ascii_punctuation() || "“”‘’…".contains(c));
    let word = if word.is_empty() { &guess } else { word };
    if word.chars().count() > limits::GUESS_CHARACTERS {
        return Err(Refusal::too_long(format!("A guess may have {} characters.", limits::GUESS_CHARACTERS)));
    }
    // Also reject the symbols with which neartie displays tokens, such as `␣` and `↵`. Later code would read them as
    // the spaces and line ends that they stand for.
    let is_no_letter = |c: char| c.is_whitespace() || c.is_control() || "␣↵⇥‹".contains(c);
    if word.is_empty() || word.contains(is_no_letter) {
        return Err(Refusal::new(StatusCode::BAD_REQUEST, "Guess one word, without spaces."));
    }
    Ok(word.into())
}
