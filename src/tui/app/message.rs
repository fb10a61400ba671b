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

    /// Time for the next picture of a draw.
    Frame,
    /// Time for the next token of play.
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
    /// The write now holds the version that it made.
    Written(Write, Result<(), String>),
    /// Another file is there than the write may replace.
    InTheWay(Write, FileVersion),
    Trouble(String),
}

/// What the runtime is to do.
pub enum Effect {
    Work(Work),
    ListCachedModels,
    ReadPrompts(PathBuf, Recipe),
    /// A typed name may be a folder's.
    FindModel(String, ModelPurpose),
    ReadLesson(PathBuf),
    Export(Box<SlowExport>, PathBuf),
    Write(Write),
    /// These two are for the next start.
    RememberDetails(bool),
    /// By its title, the step at which it stands.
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
    /// The one file that may be lost: that which was opened, saved, or given up by the user.
    pub replaces: Option<FileVersion>,
}
