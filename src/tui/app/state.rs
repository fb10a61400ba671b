//! A session, with all that the terminal adds to it.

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
    /// The field in which the session's draft is typed.
    pub(super) field: TypedText,
    pub(super) dialog: Option<Dialog>,
    /// A line that Esc closed with a text in it. The text is there again when the same question is next asked.
    pub(super) left_line: Option<LineInput>,
    /// Whether ← and → move the slider in focus. They do so from Tab until any key that isn't for a slider.
    pub(super) arrows_move_slider: bool,
    /// What the last frame drew for the mouse to hit.
    pub(super) targets: Vec<(Rect, Target)>,
    /// The size of the last frame that had the Tree, and the Tree's area in it.
    map_area: Cell<Option<(Size, Rect)>>,
    /// The slider under the mouse, with its track.
    pub(super) dragging: Option<(Slider, Rect)>,
    /// What the last event hit, if that was a click. Another click on the same row takes it.
    pub(super) last_click: Option<Target>,
    /// The address of the room that was last opened. It holds the secret, so it stays out of the session and of every export.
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

    /// Tells the session how much room the window has, and takes over any text that the session has put into the draft.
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

    /// Has the room served from this entrance, and shows its address. Any earlier room closes.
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
