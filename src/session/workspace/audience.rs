//! What the teacher's screens know about the open room: how many students have joined, what they are asked, and how
//! they have answered. The ids of the students' browsers and the prompts that students type never reach this module.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use crate::backend::ModelSpec;

/// A question that is shown on the students' phones.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Poll {
    /// The poll's id. Each poll has a different id, so that a late answer isn't counted for the next poll.
    pub id: u64,
    /// The wording that the phones show: a lesson's question, or the text whose next word the students must guess.
    pub words: String,
    /// The choices that students can vote for. The list is empty if the students must guess a word instead.
    pub choices: Vec<String>,
}

/// An update from the room's server, with the number of students who have joined and their answers to the latest poll.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RoomNews {
    pub joined: usize,
    /// The id of the poll to which `votes` and `guesses` belong.
    pub poll: u64,
    /// For each phone that has voted, the index of the choice that it picked last. Likewise, `guesses` has the last
    /// word that each phone guessed.
    pub votes: Vec<usize>,
    pub guesses: Vec<String>,
}

pub struct Audience {
    /// The model that answers the students' requests. It stays loaded while the room is open.
    pub model: ModelSpec,
    pub joined: usize,
    pub ballot: Option<Ballot>,
    /// The id of the poll for each lesson step that has been put to a vote, keyed by the lesson's title and the step's
    /// index.
    steps: BTreeMap<(String, usize), u64>,
    /// The range of ids that have been given to this room's polls so far.
    polls: Range<u64>,
}

/// The students' vote on the question in one step of a lesson.
pub struct Ballot {
    pub poll: u64,
    /// The step that this vote is on, as the lesson's title and the step's index.
    pub step: (String, usize),
    pub question: String,
    /// Whether students can still vote on the question.
    pub is_open: bool,
    /// For each of the question's choices, the number of students who have picked it.
    pub counts: Vec<usize>,
    pub is_shown: bool,
}

impl Audience {
    /// Creates the record of a newly opened room. `first_poll` is the id for the room's first poll, and must be an id
    /// that no poll of an earlier room had.
    pub fn new(model: ModelSpec, first_poll: u64) -> Self {
        Self { model, joined: 0, ballot: None, steps: BTreeMap::new(), polls: first_poll..first_poll }
    }

    /// Returns the id of the poll for a lesson's step, allocating one on first use. A step keeps its id, so that its
    /// votes are still there when the teacher goes back to it.
    pub fn poll_on(&mut self, step: &(String, usize)) -> u64 {
        let poll = self.steps.get(step).copied().unwrap_or_else(|| self.new_poll());
        self.steps.insert(step.clone(), poll);
        poll
    }

    /// Allocates and returns the id for a new poll.
    pub fn new_poll(&mut self) -> u64 {
        self.polls.end += 1;
        self.polls.end - 1
    }

    pub fn has_made(&self, poll: u64) -> bool {
        self.polls.contains(&poll)
    }
}
