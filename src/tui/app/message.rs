//! What goes into `App::update`, and what comes out.

use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::Event;

use crate::backend::{ModelInfo, ModelSpec, Reach};
use crate::exploration::Setup;
use crate::lesson::Lesson;
use crate::model::{CachedModel, Progress};
use crate::page::Page;
use crate::prompts::{PromptSet, Recipe};
use crate::text::saving::FileVersion;
use crate::tui::tasks::protocol::{TaskRequest, TaskUpdate};

pub enum Message {
    Event(Event),

    /// Time for the next picture of a draw.
    Frame,
    /// Time for the next token of play.
    Tick,
    TaskUpdate(TaskUpdate),
    Loading(ModelSpec, Progress),
    Loaded(Arc<ModelInfo>),
    LoadFailed(ModelSpec, String),
    CachedModels(Vec<CachedModel>),
    Prompts(PromptSet),
    Lesson(Box<Lesson>),
    /// What `Effect::MakePage` has made.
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
    Task(TaskRequest),
    LoadModel(ModelSpec, Reach),
    UnloadModel(ModelSpec),
    ListCachedModels,
    ReadPrompts(PathBuf, Recipe),
    /// A typed name may be a folder's.
    FindModel(String, ModelPurpose),
    ReadLesson(PathBuf),
    MakePage(Box<PageOrder>, PathBuf),
    Write(Write),
    /// These two are for the next start.
    RememberDetails(bool),
    /// By its title, the step at which it stands.
    RememberLesson(String, usize),
    Suspend,
    Quit,
}

/// What a page is to be made of, and with which settings.
pub enum PageOrder {
    /// Its live charts have yet to be recorded.
    Ready(Page, Setup),
    /// It has yet to be played.
    Lesson(Lesson, Setup),
}

/// What a model is chosen for.
#[derive(Clone, Copy, PartialEq)]
pub enum ModelPurpose {
    /// The prompt as it is.
    SamePrompt,
    /// The prompt as a user's message.
    Chat,
    /// To be compared with the one on screen.
    Versus,
}

#[derive(Clone, Debug)]
pub struct Write {
    pub path: PathBuf,
    pub content: Vec<u8>,
    pub is_exploration: bool,
    /// The one file that may be lost: that which was opened, saved, or given up by the user.
    pub replaces: Option<FileVersion>,
}
