//! One message in, effects out. Nothing here does I/O.

use std::sync::Arc;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::app::{App, Effect, ModelState, Write};
use super::canvas::Target;
use super::dialog::Dialog;
use super::keymap::{self, Action};
use super::lanes::Reply;
use super::views;
use super::walk::Move;
use crate::exploration::ModelIdentity;
use crate::model::{ModelInfo, Progress};

#[derive(Clone)]
pub enum Message {
    Event(Event),
    /// Time for the next token of play.
    Tick,
    Reply(Reply),
    Loading(Progress),
    Loaded(Result<Arc<ModelInfo>, String>),
    Written(Write, Result<(), String>),
    /// The file is there, and may not be replaced without asking.
    Exists(Write),
    Trouble(String),
}

impl App {
    pub(super) fn update(&mut self, message: Message) -> Vec<Effect> {
        match message {
            Message::Event(Event::Key(key)) if key.kind != KeyEventKind::Release => self.key(key),
            Message::Event(Event::Mouse(mouse)) if self.dialog.is_none() && mouse.kind != MouseEventKind::Moved => {
                self.mouse(mouse)
            }
            Message::Event(Event::Paste(text)) => self.paste(&text),
            Message::Event(Event::Resize(columns, rows)) => self.size = (columns, rows),
            Message::Tick if self.playing && self.intents.is_empty() => self.intend(Move::Draw),
            Message::Event(_) | Message::Tick => {}
            Message::Reply(reply) => self.receive(reply),
            Message::Loading(progress) => {
                if progress != Progress::Reading {
                    self.use_recording();
                }
                self.model = ModelState::Loading(progress);
            }
            Message::Loaded(Ok(info)) => self.welcome(info),
            Message::Loaded(Err(error)) => {
                self.halt();
                self.use_recording();
                self.model = ModelState::Failed(error);
            }
            Message::Written(write, Ok(())) => {
                self.inform(format!("Wrote {}", write.path.display()));
                self.work.file = write.is_exploration.then_some(write.path).or(self.work.file.take());
            }
            Message::Exists(write) => self.dialog = Some(Dialog::Replace(write)),
            Message::Written(_, Err(error)) => self.complain(format!("{error}. Nothing is lost; try another place.")),
            Message::Trouble(error) => self.complain(error),
        }
        self.sync();
        std::mem::take(&mut self.effects)
    }

    fn welcome(&mut self, info: Arc<ModelInfo>) {
        let was_recorded = self.recording.take().is_some();
        if was_recorded {
            self.chart = None;
            self.recent.clear();
        }
        let origin = ModelIdentity::new(&self.setup.spec, Some(&info));
        for work in [&mut self.work].into_iter().chain(self.tour.as_mut().map(|tour| &mut tour.aside.work)) {
            work.origin = origin.clone();
            if was_recorded {
                work.tree.forget_figures();
            }
        }
        self.model = ModelState::Ready(info);
        self.read_draft();
    }

    fn key(&mut self, key: KeyEvent) {
        self.notice = None;
        let is_chord = matches!(key.modifiers - KeyModifiers::SHIFT, KeyModifiers::CONTROL | KeyModifiers::ALT);
        match key.code {
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => self.effects.push(Effect::Quit),
            KeyCode::Char('z') if key.modifiers == KeyModifiers::CONTROL => self.effects.push(Effect::Suspend),
            code => match self.dialog.take() {
                Some(dialog) => self.dialog_key(dialog, key),
                None if is_chord || self.tour_key(code) => {}
                None => keymap::action(self.screen, code).into_iter().for_each(|action| self.act(action)),
            },
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let target = || views::target_at(self, Position::new(mouse.column, mouse.row));
        match mouse.kind {
            MouseEventKind::ScrollUp | MouseEventKind::ScrollDown => {
                let up = mouse.kind == MouseEventKind::ScrollUp;
                match target() {
                    Some(Target::Slider(slider, _)) => self.act(Action::Nudge(slider, up)),
                    _ => self.act(Action::Select(if up { -1 } else { 1 })),
                }
            }
            MouseEventKind::Down(MouseButton::Left) => match target() {
                Some(Target::Slider(slider, track)) => {
                    let is_on_track = (track.left()..track.right()).contains(&mouse.column);
                    (self.focus, self.dragging) = (slider, is_on_track.then_some((slider, track)));
                }
                Some(Target::ScreenId(screen)) => self.act(Action::Show(screen)),
                Some(Target::Rank(rank)) => self.chart.iter_mut().for_each(|chart| chart.selected = rank),
                Some(Target::Node(node)) => self.go(node),
                Some(Target::Run(row)) => *self.selected_row() = row,
                None => {}
            },
            MouseEventKind::Up(_) => self.dragging = None,
            _ => {}
        }
        if let (Some((slider, track)), MouseEventKind::Down(_) | MouseEventKind::Drag(_)) = (self.dragging, mouse.kind)
        {
            let along = (f64::from(mouse.column) - f64::from(track.x)) / f64::from(track.width.max(2) - 1);
            slider.drag_to(&mut self.setup, along);
        }
    }
}
