//! Handles key presses while a lesson is playing.

use crossterm::event::KeyCode;

use crate::exploration::ScreenId;
use crate::session::action::Action;
use crate::session::lesson::player::LessonPlayer;
use crate::session::screens::all::Screens;
use crate::session::workspace::pending;
use crate::session::workspace::state::Workspace;

/// The result of offering a key press to a lesson. The lesson either handled the key, or passed it on to the screen, or
/// the key made the user leave the lesson early or finish it.
pub enum LessonKey {
    Taken,
    Passed,
    Left,
    Finished,
}

impl LessonPlayer {
    /// Lets the lesson handle a key press before the screen does. `action` is what the key would do outside a lesson.
    pub fn key(
        &mut self,
        key: KeyCode,
        action: Option<Action>,
        arrows_move_slider: bool,
        workspace: &mut Workspace,
        screens: &mut Screens,
    ) -> LessonKey {
        let action = match action {
            Some(Action::NudgeFocused(up)) if matches!(key, KeyCode::Char(_)) => {
                Some(Action::Nudge(workspace.desk.focus, up))
            }
            other => other,
        };
        let is_held_still = self.is_asking() || self.is_writing() || self.is_at_recap;
        self.is_stopping = !is_held_still && self.stops_slider(action, workspace);
        let is_retry = key == KeyCode::Enter && pending::has_failed(workspace);
        let moves_slider = arrows_move_slider && matches!(key, KeyCode::Left | KeyCode::Right);
        match key {
            _ if self.is_stopping => {}
            KeyCode::Char(letter) if self.is_writing() => self.write(&letter.to_string()),
            KeyCode::Backspace if self.is_writing() => _ = self.written[self.index].pop(),
            _ if is_retry || (moves_slider && !is_held_still) => return LessonKey::Passed,
            // If the screen of students' guesses is open during a lesson, Enter and Esc go to that screen and not to
            // the lesson.
            KeyCode::Enter | KeyCode::Esc if workspace.desk.screen == ScreenId::Room => return LessonKey::Passed,
            KeyCode::Esc => return LessonKey::Left,
            KeyCode::Home => self.enter_step(0, workspace, screens),
            // These keys step back and forward, because a presentation remote sends PageUp and PageDown, or ← and →.
            KeyCode::Backspace | KeyCode::PageUp | KeyCode::Left => {
                self.enter_step(self.index.saturating_sub(usize::from(!self.is_at_recap)), workspace, screens);
            }
            KeyCode::PageDown | KeyCode::Right => return self.go_on_by_key(workspace, screens),
            _ if matches!(
                action,
                Some(Action::Quit | Action::Help | Action::Export | Action::Votes | Action::Invite)
            ) =>
            {
                return LessonKey::Passed;
            }
            _ if self.is_asking() => self.question_key(key, workspace, screens),
            KeyCode::Enter => return self.go_on_by_key(workspace, screens),
            _ if self.is_writing() => {}
            _ if self.is_at_recap && action != Some(Action::Lessons) => {}
            _ => return LessonKey::Passed,
        }
        LessonKey::Taken
    }

    fn go_on_by_key(&mut self, workspace: &mut Workspace, screens: &mut Screens) -> LessonKey {
        if self.go_on(workspace, screens) { LessonKey::Taken } else { LessonKey::Finished }
    }

    fn question_key(&mut self, key: KeyCode, workspace: &mut Workspace, screens: &mut Screens) {
        let count = self.step().choices().len();
        match (key, self.highlighted) {
            (KeyCode::Char(digit @ '1'..='9'), _) => self.pick(digit as usize - '1' as usize, workspace, screens),
            (KeyCode::Enter, Some(choice)) => self.pick(choice, workspace, screens),
            (KeyCode::Enter | KeyCode::Down | KeyCode::Tab, choice) => {
                self.highlighted = Some(choice.map_or(0, |choice| (choice + 1) % count));
            }
            (KeyCode::Up | KeyCode::BackTab, choice) => {
                self.highlighted = Some((choice.unwrap_or(0) + count - 1) % count)
            }
            _ => workspace.inform(format!("First pick an answer, with a key from 1 to {count}.")),
        }
    }
}
