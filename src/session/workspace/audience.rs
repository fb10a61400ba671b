//! The open room as a session knows it: how many have joined, what they are asked, and what they have answered.
//! No phone's name and no student's own text ever gets here.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use crate::backend::ModelSpec;

/// What the phones are asked.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Poll {
    /// Each asking has another number, so that a late answer isn't counted for the next one.
    pub id: u64,
    /// A lesson's question, or the text whose next word is to be guessed.
    pub words: String,
    /// The question's choices. There are none where a word is to be guessed.
    pub choices: Vec<String>,
}

/// How things stand in the room.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RoomNews {
    pub joined: usize,
    /// The poll that the answers are for.
    pub poll: u64,
    /// The number of the choice that each phone picked last. `guesses` has each phone's last word.
    pub votes: Vec<usize>,
    pub guesses: Vec<String>,
}

pub struct Audience {
    /// The model that the room is served by, which stays loaded while the room is open.
    pub model: ModelSpec,
    pub joined: usize,
    pub ballot: Option<Ballot>,
    /// The number of the poll on each step that has been voted on, by the lesson's title and the step's index.
    steps: BTreeMap<(String, usize), u64>,
    /// The numbers of the polls that this room has been asked.
    polls: Range<u64>,
}

/// The votes on one step of a lesson.
pub struct Ballot {
    pub poll: u64,
    /// The lesson's title, and the step's index.
    pub step: (String, usize),
    pub question: String,
    /// Whether the question is still open.
    pub is_open: bool,
    /// How many have picked each choice.
    pub counts: Vec<usize>,
    pub is_shown: bool,
}

impl Audience {
    /// `first_poll` is a number that no earlier room's poll had.
    pub fn new(model: ModelSpec, first_poll: u64) -> Self {
        Self { model, joined: 0, ballot: None, steps: BTreeMap::new(), polls: first_poll..first_poll }
    }

    /// The number of the poll on a lesson's step. It stays the same, so that the votes are still there on going back.
    pub fn poll_on(&mut self, step: &(String, usize)) -> u64 {
        let poll = self.steps.get(step).copied().unwrap_or_else(|| self.new_poll());
        self.steps.insert(step.clone(), poll);
        poll
    }

    /// A number for another poll.
    pub fn new_poll(&mut self) -> u64 {
        self.polls.end += 1;
        self.polls.end - 1
    }

    pub fn has_made(&self, poll: u64) -> bool {
        self.polls.contains(&poll)
    }
}
