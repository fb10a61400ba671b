//! The keys and layout of the Room screen, which shows the students' guesses for the next word.

use crossterm::event::KeyCode::{self, Char};
use ratatui::layout::Rect;

use super::screen::{TerminalScreen, Ui};
use crate::exploration::ScreenId;
use crate::session::action::Action;
use crate::text::format::counted;
use crate::tui::binding::{Binding, bind};
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::plain_bars::MARGIN;
use crate::tui::widgets::theme::BOLD;
use crate::tui::widgets::{side_by_side, text};
use crate::view::guesses;

pub const SCREEN: TerminalScreen = TerminalScreen {
    keys,
    footer: &[
        Action::ShowGuesses,
        Action::DrawFromRoom,
        Action::DealFromRoom,
        Action::LetThrough,
        Action::Show(ScreenId::Explore),
    ],
    draw,
};

fn keys() -> Vec<Binding> {
    vec![
        bind([(KeyCode::Enter, Action::ShowGuesses)], "show", "stop asking, show the guesses"),
        bind([(Char(' '), Action::DrawFromRoom)], "draw", "draw one of the room's guesses"),
        bind([(Char('d'), Action::DealFromRoom)], "deal", "deal 100 draws from the room"),
        bind([(Char('y'), Action::LetThrough)], "let through", "let a held-back guess through"),
        bind([(KeyCode::Esc, Action::Show(ScreenId::Explore))], "chart", "back to the chart"),
    ]
}

fn draw(canvas: &mut Canvas, ui: &Ui, mut area: Rect) {
    let screen = &ui.screens.room;
    let mut text = ui.text();
    text.running.ends_at_cursor = true;
    let width = area.cells().saturating_sub(MARGIN + 1);
    area.take_top(if screen.is_asking() { area.lines() / 4 } else { usize::from(area.lines() > 15) });
    let rows = area.take_top(text::rows_needed(canvas, &text, width).clamp(1, 3));
    text::draw(canvas, rows.skip_columns(MARGIN).take_left(width), &text, &|_| None);
    area.take_top(usize::from(area.lines() > 12));
    if screen.is_asking() {
        let joined = ui.workspace.audience().map_or(0, |audience| audience.joined);
        let so_far = format!("{} so far, from {}", guesses::in_words(screen.guess_count()), counted(joined, "phone"));
        canvas.put(area.row(1).skip_columns(MARGIN), "What is the next word?", canvas.theme.accent);
        canvas.put(area.row(3).skip_columns(MARGIN), so_far, BOLD);
    } else if let Some(view) = screen.view(ui.workspace) {
        let headings: Vec<String> = view.columns.iter().map(|column| column.heading.clone()).collect();
        side_by_side::draw(canvas, area, &headings, |_| view, false);
    }
}
