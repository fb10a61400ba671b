//! Decides which question (a poll) the students in an open room are asked on their phones, and records their answers.

use super::Session;
use super::action::Action;
use super::screens::room;
use super::workspace::audience::{Audience, Ballot, Poll, RoomNews};
use crate::text::one_line;
use crate::view::passage::BarPanel;
use crate::view::votes;

impl Session {
    /// Checks that the current model can serve a room. The error is a sentence that tells the user why it can't.
    pub fn check_room(&self) -> Result<(), &'static str> {
        Action::OpenRoom.check(self.workspace.desk.screen, &self.workspace)
    }

    /// Records that a room is now open, and that the current model serves it.
    pub fn open_room(&mut self) {
        self.workspace.audience =
            Some(Audience::new(self.workspace.model().clone(), self.screens.room.last_poll() + 1));
    }

    pub fn close_room(&mut self) {
        self.workspace.audience = None;
        self.screens.room.stop_asking();
    }

    /// Returns the poll that the students' phones should show now: the lesson's open question, or else a request to
    /// guess the next word. Returns `None` if nothing is being asked.
    pub fn poll(&self) -> Option<Poll> {
        let ballot = self.workspace.audience.as_ref()?.ballot.as_ref().filter(|ballot| ballot.is_open);
        let (Some(ballot), Some(player)) = (ballot, &self.lesson) else { return self.screens.room.poll() };
        let words = ballot.question.clone();
        Some(Poll {
            id: ballot.poll,
            words,
            choices: player.step().choices().iter().map(|choice| one_line(choice)).collect(),
        })
    }

    pub fn hear(&mut self, news: &RoomNews) {
        let Some(audience) = &mut self.workspace.audience else { return };
        audience.joined = news.joined;
        if let Some(ballot) = audience.ballot.as_mut().filter(|ballot| ballot.poll == news.poll) {
            for (choice, count) in ballot.counts.iter_mut().enumerate() {
                *count = news.votes.iter().filter(|&&vote| vote == choice).count();
            }
        }
        self.screens.room.hear(news);
    }

    /// Keeps the students' vote in sync with the lesson. A vote opens when the lesson reaches a multiple-choice
    /// question, closes when the answer is revealed, and is dropped when the lesson leaves that step.
    pub(super) fn follow_lesson_with_ballot(&mut self) {
        let asking = self.lesson.as_ref().filter(|player| player.is_asking() && self.workspace.audience.is_some());
        let parts = asking.map(|player| player.words(&self.workspace, &self.screens)).unwrap_or_default();
        let words: String = parts.iter().map(|part| part.as_deref().unwrap_or("…")).collect();
        let mut question = words.split('\n').map(one_line).collect::<Vec<_>>().join("\n");
        // Append the text on the teacher's screen to the question. Most questions are about that text, and a phone or a
        // slide of the votes wouldn't otherwise show it.
        if asking.is_some()
            && self.workspace.capabilities().reads_text
            && let Some(text) = self.workspace.prefix()
        {
            question += &format!("\n“{} …”", room::asked_text(&text, &self.workspace.spelling()));
        }
        let Some(audience) = &mut self.workspace.audience else { return };
        let Some(player) = self.lesson.as_ref().filter(|player| !player.is_at_recap) else {
            audience.ballot = None;
            return;
        };
        let step = (player.lesson.title.clone(), player.index);
        audience.ballot.take_if(|ballot| ballot.step != step);
        match &mut audience.ballot {
            Some(ballot) if player.is_asking() => (ballot.question, ballot.is_open) = (question, true),
            Some(ballot) => ballot.is_open = false,
            None if player.is_asking() => {
                let counts = vec![0; player.step().choices().len()];
                audience.ballot = Some(Ballot {
                    poll: audience.poll_on(&step),
                    step,
                    is_open: true,
                    counts,
                    is_shown: false,
                    question,
                });
            }
            None => {}
        }
    }

    /// Returns the lesson's question and a bar chart of the students' votes on it. Returns `None` unless the teacher
    /// has chosen to show the votes.
    pub fn shown_votes(&self) -> Option<(&str, BarPanel)> {
        let ballot = self.workspace.audience.as_ref()?.ballot.as_ref().filter(|ballot| ballot.is_shown)?;
        let player = self.lesson.as_ref()?;
        let right = if player.is_revealed { player.step().answer() } else { None };
        Some((&ballot.question, votes::bars(player.step().choices(), &ballot.counts, right)))
    }
}
