//! The state of the terminal interface: the `Session` with the user's work, and terminal-only state such as dialogs and
//! the areas that the mouse can click.

use std::cell::Cell;

use ratatui::layout::{Rect, Size};

use super::dialog::{Dialog, LineInput, Menu, Question};
use super::message::Effect;
use crate::room::Entrance;
use crate::session::Session;
use crate::session::slider::Slider;
use crate::session::workspace::desk::FrontEndSpace;
use crate::session::workspace::editor::{Editor, Opening};
use crate::tui::screens::screen::Ui;
use crate::tui::screens::tree;
use crate::tui::widgets::canvas::Target;
use crate::tui::widgets::curves;
use crate::tui::widgets::invitation::Invitation;
use crate::tui::widgets::line::TypedText;

pub struct App {
    pub session: Session,
    pub(super) size: Size,
    /// The text field of the prompt editor, which holds what the user is typing and the caret.
    pub(super) field: TypedText,
    pub(super) dialog: Option<Dialog>,
    /// The last input line that the user closed with Esc while it contained text worth keeping, such as a reply. That
    /// text is restored when an input line is next opened for the same purpose.
    pub(super) left_line: Option<LineInput>,
    /// Whether ← and → move the focused slider. Tab turns this on, and any action that isn't about a slider turns it
    /// off.
    pub(super) arrows_move_slider: bool,
    /// The clickable areas of the last rendered frame, each with the thing that it shows.
    pub(super) targets: Vec<(Rect, Target)>,
    /// The size of the terminal window when the Tree screen was last rendered, and the area that the screen had in that
    /// window. It is `None` until that screen has been shown.
    map_area: Cell<Option<(Size, Rect)>>,
    /// The slider that the mouse is dragging, if any, with the area of its track.
    pub(super) dragging: Option<(Slider, Rect)>,
    /// What the user last clicked on, until the next event that isn't from the mouse. A second click on the same row
    /// acts like Enter on that row.
    pub(super) last_click: Option<Target>,
    /// The URL of the room that was last opened. The URL contains a random secret that gives access to the room, so it
    /// is kept here, apart from the user's work, and never gets into an export.
    pub(super) invitation: Option<Invitation>,
    pub(super) effects: Vec<Effect>,
}

impl App {
    pub fn new(session: Session) -> Self {
        Self {
            session,
            size: Size::new(80, 24),
            field: TypedText::new("", false),
            dialog: None,
            left_line: None,
            arrows_move_slider: false,
            targets: Vec::new(),
            map_area: Cell::new(None),
            dragging: None,
            last_click: None,
            invitation: None,
            effects: Vec::new(),
        }
    }

    pub(super) fn ui(&self) -> Ui<'_> {
        let Session { workspace, screens, .. } = &self.session;
        Ui {
            workspace,
            screens,
            field: self.field.area(),
            has_arrows: self.arrows_move_slider,
            map_area: &self.map_area,
        }
    }

    /// Keeps the `Session`, which has the user's work and the screens, in sync with the terminal. It tells the session
    /// how much space the window has, and copies any text that the session has put in the prompt editor into the
    /// terminal's text field.
    pub(super) fn keep_in_step(&mut self) {
        let workspace = &mut self.session.workspace;
        let (map, other_map) = tree::map_rooms(workspace, self.size, self.map_area.get());
        workspace.desk.space =
            FrontEndSpace { is_wide: usize::from(self.size.width) >= curves::BESIDE, map, other_map };
        if let Some((text, opening)) = workspace.draft.as_mut().and_then(Editor::take_opening) {
            self.field = TypedText::new(text, opening == Opening::Selected);
        }
    }

    pub fn set_size(&mut self, (columns, rows): (u16, u16)) {
        self.size = Size::new(columns, rows);
        self.keep_in_step();
    }

    /// Opens the room on the socket in `entrance`, and shows the address at which students can join. Any room that was
    /// already open is closed first.
    pub fn open_room(&mut self, entrance: Entrance) {
        self.session.close_room();
        self.session.open_room();
        self.invitation =
            Some(Invitation { address: entrance.address.clone(), is_open_to_others: entrance.is_open_to_others });
        self.effects.push(Effect::OpenRoom { entrance, is_chat: self.session.workspace.document.chat().is_some() });
        self.open_dialog(Dialog::Invitation);
    }

    pub fn offer_lessons(&mut self) {
        self.open_dialog(Dialog::Menu(Menu::lessons()));
    }

    pub(super) fn open_dialog(&mut self, dialog: Dialog) {
        self.session.workspace.moves.is_playing = false;
        self.dialog = Some(dialog);
    }

    pub(super) fn ask(&mut self, question: Question, text: &str) {
        let left = self.left_line.as_ref().filter(|left| left.asks_the_same(&question));
        let text = left.map_or(text.to_owned(), |left| left.typed.text());
        self.open_dialog(Dialog::Line(LineInput { question, typed: TypedText::new(&text, true) }));
    }
}
