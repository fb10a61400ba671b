//! The event loop, which waits for an event, handles any others that are queued, and then renders one frame.

use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossterm::event::Event;

use super::hosting::Hosting;
use super::keyboard::Keyboard;
use super::preferences::Preferences;
use super::saver::Saver;
use super::terminal::{self, Terminal};
use super::worker::Worker;
use crate::backend::ModelSpec;
use crate::exploration::Exploration;
use crate::kernels::Isa;
use crate::lesson::Lesson;
use crate::room::Entrance;
use crate::scorer::Engine;
use crate::session::Work;
use crate::session::workspace::document::OpenFile;
use crate::session::workspace::made_draw::FRAME;
use crate::session::workspace::scoring::CHART;
use crate::text::inputs::{self, Content};
use crate::text::mask;
use crate::text::saving::{self, FileVersion};
use crate::tui::app::message::{Effect, Message, Write};
use crate::tui::app::state::App;
use crate::tui::widgets::theme::{Theme, ThemeChoice};

const PLAY_STEP: Duration = Duration::from_millis(300);
const SAVE_DELAY: Duration = Duration::from_millis(700);
/// The longest time by which a frame is delayed while the next chart is being computed. The short wait avoids a flash
/// of empty bars.
const CHART_GRACE: Duration = Duration::from_millis(45);

enum Wake {
    Message(Box<Message>),
    Redraw,
    Suspend,
    Stop,
}

pub struct LastState {
    pub exploration: Option<Exploration>,
    /// The file that the exploration was last saved to or opened from, if there is one.
    pub file: Option<OpenFile>,
    pub note: Option<String>,
}

pub fn run(app: App, theme: ThemeChoice, isa: Isa) -> Result<LastState> {
    mask::prepare();
    let engine = Engine::new(&app.session.setup().resources, isa)?;
    let (sender, inbox) = channel();
    let waker = |wake: fn() -> Wake| {
        let sender = sender.clone();
        move || _ = sender.send(wake())
    };
    terminal::watch(waker(|| Wake::Stop), waker(|| Wake::Suspend), waker(|| Wake::Redraw))?;
    let stop = waker(|| Wake::Stop);
    let tell = move |message| _ = sender.send(Wake::Message(Box::new(message)));
    let saver = Saver::start(tell.clone());
    let mut running =
        Running { app, worker: Worker::start(engine, tell.clone()), saver, save_at: None, hosting: Hosting::Closed };
    running.handle(Message::Tick);

    // Choosing the theme may ask the terminal for its colours. That must happen before the keyboard thread starts, or
    // the thread would consume the terminal's response.
    let theme = Theme::choose(theme);
    let mut terminal = Terminal::open().context("can't take over the terminal")?;
    let keyboard = Keyboard::start(tell, stop);
    let result = running.run(&mut terminal, &inbox, &theme);
    drop(keyboard);
    drop(terminal);
    let exploration = running.app.session.own_exploration();
    let note = running.close();
    // Ignore the error if the terminal has gone: nobody could read a message, and the user's work has already been
    // saved.
    result.or_else(|error| if std::io::IsTerminal::is_terminal(&std::io::stdout()) { Err(error) } else { Ok(()) })?;
    Ok(LastState { exploration, file: running.app.session.own_file(), note })
}

struct Running<F> {
    app: App,
    worker: Worker<F>,
    saver: Saver,
    save_at: Option<Instant>,
    hosting: Hosting,
}

#[derive(PartialEq)]
enum NextStep {
    Go,
    Suspend,
    Stop,
}

impl<F: Fn(Message) + Clone + Send + Sync + 'static> Running<F> {
    fn run(&mut self, terminal: &mut Terminal, inbox: &Receiver<Wake>, theme: &Theme) -> std::io::Result<()> {
        let mut tick_at = None;
        let mut frame_at = None;
        let mut draw_at = Some(Instant::now());
        let mut had_chart = false;
        loop {
            let is_due = |time: Option<Instant>| time.is_some_and(|time| time <= Instant::now());
            let chart_is_coming = had_chart
                && self.app.session.workspace.tasks.is_running(CHART.id)
                && self.app.session.workspace.moving_draw().is_none();
            if draw_at.is_some() && (is_due(draw_at) || !chart_is_coming) {
                terminal.draw(|buffer| self.app.draw(buffer, theme))?;
                draw_at = None;
                had_chart = self.app.session.workspace.charts.live.is_some();
            }
            self.save_at =
                self.saver.is_behind(&self.app).then(|| self.save_at.unwrap_or_else(|| Instant::now() + SAVE_DELAY));
            if self.save_at.take_if(|&mut time| is_due(Some(time))).is_some() {
                self.saver.save(&self.app);
            }
            tick_at = self
                .app
                .session
                .workspace
                .moves
                .is_playing
                .then(|| tick_at.unwrap_or_else(|| Instant::now() + PLAY_STEP));
            frame_at =
                self.app.session.workspace.moving_draw().map(|_| frame_at.unwrap_or_else(|| Instant::now() + FRAME));

            let first = match [tick_at, frame_at, draw_at, self.save_at].into_iter().flatten().min() {
                Some(deadline) => inbox.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok(),
                None => Some(inbox.recv().unwrap_or(Wake::Stop)),
            };
            let tick = tick_at.take_if(|&mut time| is_due(Some(time))).map(|_| Wake::Message(Box::new(Message::Tick)));
            let frame =
                frame_at.take_if(|&mut time| is_due(Some(time))).map(|_| Wake::Message(Box::new(Message::Frame)));
            for wake in first.into_iter().chain(tick).chain(frame).chain(inbox.try_iter().take(256)) {
                let flow = match wake {
                    // The terminal reports every movement of the mouse. A movement with no button held changes nothing,
                    // so skip it without rendering a frame.
                    Wake::Message(message) if matches!(&*message, Message::Event(Event::Mouse(mouse)) if mouse.kind.is_moved()) =>
                    {
                        continue;
                    }
                    Wake::Message(message) => self.handle(*message),
                    Wake::Redraw => NextStep::Go,
                    Wake::Suspend => NextStep::Suspend,
                    Wake::Stop => NextStep::Stop,
                };
                match flow {
                    NextStep::Go => {}
                    NextStep::Suspend => {
                        self.saver.save(&self.app);
                        terminal.suspend()?;
                    }
                    NextStep::Stop => return Ok(()),
                }
                draw_at.get_or_insert_with(|| Instant::now() + CHART_GRACE);
            }
        }
    }

    fn handle(&mut self, message: Message) -> NextStep {
        let mut flow = NextStep::Go;
        for effect in self.app.update(message) {
            match effect {
                Effect::Work(Work::Task(request)) => self.worker.request(request),
                Effect::Work(Work::LoadModel(spec, reach)) => self.worker.load(spec, reach),
                Effect::Work(Work::UnloadModel(spec)) => self.worker.unload(spec),
                Effect::ReadPrompts(path, recipe) => self.worker.read_prompts(path, recipe),
                Effect::ListCachedModels => self.worker.list_cached_models(),
                Effect::FindModel(name, purpose) => {
                    flow = self.handle(match ModelSpec::named(&name) {
                        Ok(spec) => Message::ModelFound(spec, purpose),
                        Err(error) => Message::Trouble(error.to_string()),
                    })
                }
                Effect::Write(write) => flow = self.handle(perform(write)),
                Effect::ReadLesson(name) => {
                    flow = self.handle(match Lesson::find(&name) {
                        Ok(lesson) => Message::Lesson(Box::new(lesson)),
                        Err(error) => Message::Trouble(format!("{error:#}")),
                    })
                }
                Effect::Export(export, path) => self.worker.beside(move |models, isa| {
                    let content = export.make(models, isa, &|_| ())?;
                    Ok(Message::Made(Write { path, content, is_exploration: false, replaces: None }))
                }),
                Effect::RememberDetails(details) => Preferences::change(|all| all.details = details),
                Effect::RememberLesson(title, step) => Preferences::change(|all| _ = all.lessons.insert(title, step)),
                Effect::Listen(listen) => {
                    flow = self.handle(match Entrance::bind(listen, None) {
                        Ok(entrance) => Message::Listening(entrance),
                        Err(error) => Message::Trouble(format!("{error:#}")),
                    })
                }
                Effect::OpenRoom { entrance, is_chat } => self.hosting = Hosting::WaitingForModel { entrance, is_chat },
                Effect::Suspend => flow = NextStep::Suspend,
                Effect::Quit => flow = NextStep::Stop,
            }
        }
        if let Err(error) = self.hosting.follow(&self.app.session, &self.worker) {
            self.app.session.close_room();
            self.app.session.workspace.complain(error.context("the room can't be opened"));
        }
        flow
    }
}

impl<F> Running<F> {
    /// Autosaves the user's work one last time, and returns a message that says whether that succeeded. Returns `None`
    /// if there was never anything to save.
    fn close(&mut self) -> Option<String> {
        self.saver.save(&self.app);
        self.saver.finish()
    }
}

/// Saves the user's work on drop, so that it is saved even if the event loop panics.
impl<F> Drop for Running<F> {
    fn drop(&mut self) {
        self.close();
    }
}

fn perform(write: Write) -> Message {
    let content = if write.is_exploration { Content::SavedWork } else { Content::Other };
    // A file that the program has read as input may never be overwritten, so refuse before the user is asked whether to
    // replace it.
    if let Err(refusal) = inputs::check_output(&write.path, content) {
        return Message::Trouble(refusal.to_string());
    }
    if let Some(found) = FileVersion::of(&write.path).filter(|&found| Some(found) != write.replaces) {
        return Message::InTheWay(write, found);
    }
    let result = saving::write_whole(&write.path, content, &write.content).map_err(|error| format!("{error:#}"));
    Message::Written(Write { replaces: FileVersion::of(&write.path), ..write }, result)
}
