//! Autosaves the user's exploration on a background thread.

use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use crate::exploration::Exploration;
use crate::exploration::autosave::Autosave;
use crate::session::workspace::document::Stamp;
use crate::tui::app::message::Message;
use crate::tui::app::state::App;

pub struct Saver {
    thread: Option<(Sender<Exploration>, JoinHandle<Option<String>>)>,
    sent: Option<Stamp>,
}

impl Saver {
    pub fn start(tell: impl Fn(Message) + Send + 'static) -> Self {
        let (sender, inbox) = channel::<Exploration>();
        let thread = std::thread::spawn(move || {
            let autosave = Autosave::new();
            let save = |exploration: &Exploration| {
                autosave.save(exploration).map_err(|error| format!("the automatic save failed: {error:#}"))
            };
            let mut last = None;
            while let Ok(exploration) = inbox.recv() {
                let exploration = inbox.try_iter().last().unwrap_or(exploration);
                let result = save(&exploration);
                // Report only the first of several failed saves in a row, so that repeated errors don't disrupt a
                // lecture, which can go on without saves.
                if let (Err(failure), None | Some(Ok(()))) = (&result, &last) {
                    tell(Message::Trouble(format!("{failure}. s saves elsewhere.")));
                }
                last = Some(result.map_err(|_| exploration));
            }
            // If the last save failed, try it once more before the thread ends, as the cause may have gone by now.
            let failure = last?.or_else(|unsaved| save(&unsaved)).err();
            failure.or(Some("your work is saved; neartie open resumes it".into()))
        });
        Self { thread: Some((sender, thread)), sent: None }
    }

    pub fn is_behind(&self, app: &App) -> bool {
        app.session.stamp().is_some_and(|stamp| Some(stamp) != self.sent)
    }

    pub fn save(&mut self, app: &App) {
        if self.is_behind(app)
            && let Some((sender, _)) = &self.thread
            && let Some(exploration) = app.session.own_exploration()
        {
            self.sent = app.session.stamp();
            // Ignore the result: the receiving thread keeps running until `finish` is called.
            let _ = sender.send(exploration);
        }
    }

    /// Waits for the last autosave, and returns a message that says whether it succeeded. Returns `None` if there was
    /// never anything to save, or if this has been called before.
    pub fn finish(&mut self) -> Option<String> {
        let (sender, thread) = self.thread.take()?;
        drop(sender);
        thread.join().ok()?
    }
}
