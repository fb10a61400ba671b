//! The messages that `App::update` receives, and the effects that it returns.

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

    /// A timer message that advances the animation of a random draw by one frame.
    Frame,
    /// A timer message that draws the next token while the text is being generated automatically.
    Tick,
    News(News),
    Room(RoomNews),
    /// The result of `Effect::Listen`, which opens a socket for the room: the bound socket and the address at which
    /// students can join.
    Listening(Entrance),
    CachedModels(Vec<CachedModel>),
    Prompts(PromptSet),
    Lesson(Box<Lesson>),
    /// The result of `Effect::Export`: the exported content, which is ready to be written to its file.
    Made(Write),
    /// The result of `Effect::FindModel`: the model that the name typed by the user refers to, and what the user wants
    /// that model for.
    ModelFound(ModelSpec, ModelPurpose),
    /// The result of writing a file for `Effect::Write`. The `replaces` field of the `Write` now identifies the file as
    /// it is on disk after the write.
    Written(Write, Result<(), String>),
    /// Reports that a write wasn't carried out, because it would overwrite a file that the user hasn't agreed to
    /// replace. The `FileVersion` describes that file.
    InTheWay(Write, FileVersion),
    Trouble(String),
}

/// A side effect, such as I/O or background work, that `App::update` asks the event loop to carry out.
pub enum Effect {
    Work(Work),
    ListCachedModels,
    ReadPrompts(PathBuf, Recipe),
    /// Finds the model that a typed name refers to. This needs I/O, as the name may be that of a local folder.
    FindModel(String, ModelPurpose),
    ReadLesson(PathBuf),
    Export(Box<SlowExport>, PathBuf),
    Write(Write),
    /// Saves whether the detailed view is on, for the next time that the program starts.
    RememberDetails(bool),
    /// Saves a lesson's title and the index of its current step, so that the lesson resumes there the next time that
    /// the program starts.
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
    /// Identifies the one version of the file at `path` that this write may overwrite: the version that the user
    /// opened, saved, or agreed to replace. If it is `None`, the user is asked before any existing file is overwritten.
    pub replaces: Option<FileVersion>,
}
