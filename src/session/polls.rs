//! What a session asks an open room, and what it does with the answers.

use super::Session;
use super::action::Action;
use super::screens::room;
use super::workspace::audience::{Audience, Ballot, Poll, RoomNews};
use crate::text::one_line;
use crate::view::passage::BarPanel;
use crate::view::votes;

impl Session {
    /// Says why not, if the room can't be served by the model that is on screen.
    pub fn check_room(&self) -> Result<(), &'static str> {
        Action::OpenRoom.check(self.workspace.desk.screen, &self.workspace)
    }

    /// From now on the model that is on screen serves a room.
    pub fn open_room(&mut self) {
        self.workspace.audience =
            Some(Audience::new(self.workspace.model().clone(), self.screens.room.last_poll() + 1));
    }

    pub fn close_room(&mut self) {
        self.workspace.audience = None;
        self.screens.room.stop_asking();
    }

    /// What the phones are to be asked now.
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

    /// Opens a ballot whenever the lesson comes to a question, and drops it when the lesson leaves that step.
    pub(super) fn follow_lesson_with_ballot(&mut self) {
        let asking = self.lesson.as_ref().filter(|player| player.is_asking() && self.workspace.audience.is_some());
        let parts = asking.map(|player| player.words(&self.workspace, &self.screens)).unwrap_or_default();
        let words: String = parts.iter().map(|part| part.as_deref().unwrap_or("…")).collect();
        let mut question = words.split('\n').map(one_line).collect::<Vec<_>>().join("\n");
        // Most questions are about the text on the projector, which a phone or a slide doesn't otherwise show.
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

    /// The lesson's question and the votes on it, while the teacher shows them.
    pub fn shown_votes(&self) -> Option<(&str, BarPanel)> {
        let ballot = self.workspace.audience.as_ref()?.ballot.as_ref().filter(|ballot| ballot.is_shown)?;
        let player = self.lesson.as_ref()?;
        let right = if player.is_revealed { player.step().answer() } else { None };
        Some((&ballot.question, votes::bars(player.step().choices(), &ballot.counts, right)))
    }
}
