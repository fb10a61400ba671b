//! What goes into `App::update`, and what comes out.

use std::path::PathBuf;

use crossterm::event::Event;

use crate::backend::ModelSpec;
use crate::lesson::Lesson;
use crate::model::CachedModel;
use crate::prompts::{PromptSet, Recipe};
use crate::room::{Entrance, Listen};
use crate::session::answers::ModelPurpose;
use crate::session::export::SlowExport;
use crate::session::workspace::audience::RoomNews;
use crate::session::{News, Work};
use crate::text::saving::FileVersion;

pub enum Message {
    Event(Event),

    /// It is time for the next frame of a draw's animation.
    Frame,
    /// It is time to draw the next token of a text that is being played.
    Tick,
    News(News),
    Room(RoomNews),
    /// What `Effect::Listen` has bound.
    Listening(Entrance),
    CachedModels(Vec<CachedModel>),
    Prompts(PromptSet),
    Lesson(Box<Lesson>),
    /// What `Effect::Export` has made.
    Made(Write),
    /// What `Effect::FindModel` found.
    ModelFound(ModelSpec, ModelPurpose),
    /// The outcome of `Effect::Write`. Its `replaces` now holds the version of the file that it made.
    Written(Write, Result<(), String>),
    /// A write was held back, because the file at its path isn't the one that it may replace.
    InTheWay(Write, FileVersion),
    Trouble(String),
}

/// What the runtime is to do.
pub enum Effect {
    Work(Work),
    ListCachedModels,
    ReadPrompts(PathBuf, Recipe),
    /// Finds the model that a typed name means. That needs I/O, as the name may be a folder's.
    FindModel(String, ModelPurpose),
    ReadLesson(PathBuf),
    Export(Box<SlowExport>, PathBuf),
    Write(Write),
    /// Remembers for the next start whether the details are on.
    RememberDetails(bool),
    /// Remembers for the next start the step at which the lesson with this title stands.
    RememberLesson(String, usize),
    Listen(Listen),
    OpenRoom {
        entrance: Entrance,
        is_chat: bool,
    },
    Suspend,
    Quit,
}

#[derive(Clone, Debug)]
pub struct Write {
    pub path: PathBuf,
    pub content: Vec<u8>,
    pub is_exploration: bool,
    /// The one version of a file that may be replaced: the one that the user opened, saved, or agreed to give up.
    pub replaces: Option<FileVersion>,
}
