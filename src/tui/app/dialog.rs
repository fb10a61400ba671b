//! The dialogs, which receive all key presses while they are open: input lines, menus, confirmations and the help.

use crossterm::event::{KeyCode, KeyEvent};

use super::message::Write;
use super::palette::Palette;
use crate::backend::ModelSpec;
use crate::lesson::{self, Example, Lesson};
use crate::limits;
use crate::room::Listen;
use crate::scorer::List;
use crate::session::answers::ModelPurpose;
use crate::session::export::{Animation, ExportKind, Picture};
use crate::session::slider::Slider;
use crate::session::workspace::state::Workspace;
use crate::text::format::count;
use crate::text::saving::FileVersion;
use crate::token::unlabel;
use crate::tui::widgets::line::TypedText;
use crate::tui::widgets::overlay::MenuItem;

pub enum Dialog {
    Line(LineInput),
    Menu(Menu),
    Models(Menu, ModelPurpose),
    Palette(Palette),
    /// A dialog that asks whether a write may overwrite an existing file. It holds the pending write and the version of
    /// the file that is on disk.
    Replace(Write, FileVersion),
    Help {
        scroll: usize,
    },
    Invitation,
}

pub struct LineInput {
    pub question: Question,
    pub typed: TypedText,
}

pub enum Question {
    Value(Slider),
    Seed,
    Beams,
    Yours,
    Reply,
    Versus,
    DiffText,
    Watch,
    Blank,
    LetThrough,
    /// The input line is being used to search for a token. The vector has the ranks of the tokens that match what has
    /// been typed so far.
    Find(Vec<usize>),
    /// The input line is being used to edit the typed-in scores. The `List` has the scores from before the edit.
    Scores(List),
    Save,
    Model(ModelPurpose),
    Server,
    Prompts,
    Title(Picture),
    Export(ExportKind),
}

pub struct Menu {
    pub title: &'static str,
    pub items: Vec<MenuItem>,
    /// What choosing each of the menu's items does, in the same order as `items`.
    choices: Vec<MenuChoice>,
    pub selected: usize,
}

pub enum MenuChoice {
    Prompt(String),
    Lesson(Lesson),
    Model(ModelSpec, ModelPurpose),
    TypeModel(ModelPurpose),
    Export(ExportKind),
    Room(Listen),
}

impl Menu {
    pub fn new(title: &'static str, entries: impl Iterator<Item = (MenuItem, MenuChoice)>) -> Self {
        let (items, choices) = entries.unzip();
        Self { title, items, choices, selected: 0 }
    }

    pub fn examples() -> Self {
        let entry =
            |Example { prompt, shows }| (MenuItem { name: prompt.clone(), note: shows }, MenuChoice::Prompt(prompt));
        Self::new("Example prompts", lesson::examples().into_iter().map(entry))
    }

    /// Builds the menu that asks who may join the room. The first item allows only this computer, so that the user
    /// can't open the room to the network by accident.
    pub fn rooms() -> Self {
        let choices = [
            (Listen::THIS_COMPUTER, "Only this computer", "to try the students' page in a browser here"),
            (
                Listen::NETWORK,
                "Every device on this network",
                "whoever has the address can use the model, and can't see your work",
            ),
        ];
        let entry = |(listen, name, note): (_, &str, &str)| {
            (MenuItem { name: name.into(), note: note.into() }, MenuChoice::Room(listen))
        };
        Self::new("Who may join the room?", choices.into_iter().map(entry))
    }

    pub fn lessons() -> Self {
        let entry = |lesson: Lesson| {
            (MenuItem { name: lesson.title.clone(), note: lesson.summary.clone() }, MenuChoice::Lesson(lesson))
        };
        Self::new("Lessons", Lesson::built_in().into_iter().map(entry))
    }

    /// Builds the menu of export formats. In a lesson, the HTML page is selected at first, unless the menu lists only
    /// slides.
    pub fn exports(slides_only: bool, is_in_lesson: bool) -> Self {
        let picture = |is_png, is_light, is_slide| {
            ExportKind::Picture(Picture { is_png, is_light, is_slide, title: String::new() })
        };
        let gif = |animation| ExportKind::Gif(animation, Picture { is_light: true, ..Picture::default() });
        let kinds = [
            (picture(false, false, false), "SVG, dark", "this view as a picture"),
            (picture(false, true, false), "SVG, light", "this view as a picture, for white pages"),
            (ExportKind::Csv, "CSV", "this view's data as a table"),
            (ExportKind::Json, "JSON", "this view's data, with every setting"),
            (picture(true, false, false), "PNG, dark", "this view as a picture"),
            (picture(true, true, false), "PNG, light", "this view as a picture, for white pages"),
            (picture(true, true, true), "Slide, light", "a drawn figure at 16:9; a PNG, or an SVG if the name ends so"),
            (picture(true, false, true), "Slide, dark", "the same on a dark ground"),
            (gif(Animation::Temperature), "GIF of the temperature", "the chart as the slider sweeps from cold to hot"),
            (gif(Animation::Draws), "GIF of the draws", "a sentence that is written draw by draw"),
            (ExportKind::Page, "Page", "this lesson or view as one HTML file, with working sliders"),
        ];
        let is_slide = |kind: &ExportKind| matches!(kind, ExportKind::Picture(Picture { is_slide: true, .. }));
        let entry = |(kind, name, note): (_, &str, &str)| {
            (MenuItem { name: name.into(), note: note.into() }, MenuChoice::Export(kind))
        };
        let menu =
            Self::new("Export", kinds.into_iter().filter(|(kind, ..)| !slides_only || is_slide(kind)).map(entry));
        Self { selected: if is_in_lesson && !slides_only { menu.items.len() - 1 } else { 0 }, ..menu }
    }

    pub fn type_key(&mut self, key: KeyCode) {
        let by = match key {
            KeyCode::Up => self.items.len() - 1,
            KeyCode::Down | KeyCode::Tab => 1,
            _ => 0,
        };
        self.selected = (self.selected + by) % self.items.len();
    }

    pub fn into_choice(mut self) -> MenuChoice {
        self.choices.swap_remove(self.selected)
    }
}

impl LineInput {
    /// Whether this input line contains text that is worth keeping if the user closes the line, such as a reply to
    /// explain, and not just a name or a number.
    pub fn holds_writing(&self) -> bool {
        let is_for_text =
            matches!(self.question, Question::Yours | Question::Reply | Question::DiffText | Question::Scores(_));
        is_for_text && !self.typed.is_selected() && !self.typed.text().is_empty()
    }

    pub fn asks_the_same(&self, question: &Question) -> bool {
        match (&self.question, question) {
            (Question::Scores(own), Question::Scores(other)) => own == other,
            (own, other) => std::mem::discriminant(own) == std::mem::discriminant(other),
        }
    }

    pub fn type_key(&mut self, key: KeyEvent, workspace: &mut Workspace) {
        let before = self.typed.text();
        match (key.code, &self.question, &mut workspace.charts.live) {
            (KeyCode::Up | KeyCode::Down, Question::Find(ranks), Some(chart)) if !ranks.is_empty() => {
                let index = ranks.iter().position(|&rank| rank == chart.selected).unwrap_or(0);
                chart.selected =
                    ranks[(index + if key.code == KeyCode::Down { 1 } else { ranks.len() - 1 }) % ranks.len()];
            }
            (KeyCode::Up | KeyCode::Down | KeyCode::Tab | KeyCode::BackTab, ..) => {}
            _ => self.typed.type_key(key),
        }
        if self.typed.text() != before {
            self.find(workspace);
        }
    }

    pub fn paste(&mut self, pasted: &str, workspace: &mut Workspace) {
        if !self.typed.paste(pasted.trim_end_matches('\n')) {
            return workspace.complain(format!(
                "this line holds at most {} bytes, so nothing was pasted",
                count(limits::EDITOR_BYTES)
            ));
        }
        self.find(workspace);
    }

    /// If this input line is a token search, finds the tokens that match the typed text and selects the best match in
    /// the chart. Whole-word matches come before partial ones, and each group is sorted by rank.
    fn find(&mut self, workspace: &mut Workspace) {
        let vocabulary = workspace.vocabulary();
        let (Question::Find(ranks), Some(chart)) = (&mut self.question, &mut workspace.charts.live) else { return };
        let typed = unlabel(&self.typed.text());
        let word = typed.trim();
        let folded = typed.to_lowercase();
        let closeness = |&id: &u32| match vocabulary.token_text(id) {
            token if token == typed || (word == typed && token.trim_start_matches(' ') == word) => Some(0),
            token if token.trim().eq_ignore_ascii_case(word) && !word.is_empty() => Some(1),
            token => (token.len() >= folded.len() && token.to_lowercase().contains(&folded)).then_some(2),
        };
        let ranked = chart.distribution.ranking().top(if typed.is_empty() { 0 } else { usize::MAX });
        let mut matches: Vec<(u8, usize)> =
            ranked.iter().zip(1..).filter_map(|(id, rank)| Some((closeness(id)?, rank))).collect();
        matches.sort_unstable();
        *ranks = matches.into_iter().map(|(_, rank)| rank).collect();
        if let Some(&best) = ranks.first() {
            chart.selected = best;
            chart.scroll = 0;
        }
    }
}
