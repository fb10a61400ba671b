//! What the keys do while a lesson is on.

use crossterm::event::KeyCode;

use super::lesson_player::LessonPlayer;
use crate::tui::input::action::Action;
use crate::tui::input::slider::Slider;
use crate::tui::screens::all::Screens;
use crate::tui::workspace::pending;
use crate::tui::workspace::state::Workspace;

/// What a lesson made of a key.
pub enum LessonKey {
    Taken,
    Passed,
    Left,
    Finished,
}

impl LessonPlayer {
    /// `action` is what the key does outside a lesson.
    pub fn key(
        &mut self,
        key: KeyCode,
        action: Option<Action>,
        workspace: &mut Workspace,
        screens: &mut Screens,
    ) -> LessonKey {
        let action = match action {
            Some(Action::NudgeFocused(up)) if matches!(key, KeyCode::Char(_)) => {
                Some(Action::Nudge(workspace.focus, up))
            }
            other => other,
        };
        let is_held_still = self.is_asking() || self.is_writing() || self.is_at_recap;
        self.is_stopping = !is_held_still && self.stops_slider(action, workspace);
        let is_retry = key == KeyCode::Enter && pending::has_failed(workspace);
        let moves_slider = workspace.arrows_move_slider && matches!(key, KeyCode::Left | KeyCode::Right);
        match key {
            _ if self.is_stopping => {}
            KeyCode::Char(letter) if self.is_writing() => self.write(&letter.to_string()),
            KeyCode::Backspace if self.is_writing() => _ = self.written[self.index].pop(),
            _ if is_retry || (moves_slider && !is_held_still) => return LessonKey::Passed,
            KeyCode::Esc => return LessonKey::Left,
            KeyCode::Home => self.enter_step(0, workspace, screens),
            // A clicker sends these pairs.
            KeyCode::Backspace | KeyCode::PageUp | KeyCode::Left => {
                self.enter_step(self.index.saturating_sub(usize::from(!self.is_at_recap)), workspace, screens);
            }
            KeyCode::PageDown | KeyCode::Right => return self.go_on(workspace, screens),
            _ if matches!(action, Some(Action::Quit | Action::Help | Action::Export)) => return LessonKey::Passed,
            _ if self.is_asking() => self.question_key(key, workspace, screens),
            KeyCode::Enter => return self.go_on(workspace, screens),
            _ if self.is_writing() => {}
            _ if self.is_at_recap && action != Some(Action::Lessons) => {}
            _ => return LessonKey::Passed,
        }
        LessonKey::Taken
    }

    /// A question is answered without a pick, as for a room that has voted by hand.
    pub fn go_on(&mut self, workspace: &mut Workspace, screens: &mut Screens) -> LessonKey {
        if !self.is_revealed && self.step().has_reveal() {
            self.reveal(workspace, screens);
        } else if self.index + 1 < self.lesson.steps.len() {
            self.enter_step(self.index + 1, workspace, screens);
        } else if self.has_recap() && !self.is_at_recap {
            self.is_at_recap = true;
        } else {
            return LessonKey::Finished;
        }
        LessonKey::Taken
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

    /// A key that is still held doesn't carry a slider past the step's goal.
    fn stops_slider(&mut self, action: Option<Action>, workspace: &Workspace) -> bool {
        let (Some(Action::Nudge(slider, _)), Some(goal)) = (action, &self.step().goal) else { return false };
        let is_there = match slider {
            Slider::Stage(stage) => goal.stages().any(|goal| goal == (stage, workspace.sampling().get(stage))),
            Slider::Noise => goal.noise == Some(workspace.controls.lab.noise),
            Slider::Bias(_) | Slider::Window | Slider::TieGap => false,
        };
        if !self.is_revealed {
            self.arrival = action;
        }
        is_there && self.is_revealed && self.arrival == action
    }
}
