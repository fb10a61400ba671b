//! Paints into a terminal buffer. Anything that doesn't fit is clipped instead of causing a panic, and the areas that
//! the mouse can click are recorded.

use std::borrow::Cow;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use super::theme::{BOLD, Theme};
use crate::exploration::ScreenId;
use crate::exploration::growth::TextKey;
use crate::exploration::tree::NodeId;
use crate::session::slider::Slider;
use crate::text::mask::GLYPH;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Screen(ScreenId),
    /// A mouse click here lands on this slider. The `Rect` is the area of the slider's track.
    Slider(Slider, Rect),
    /// Marks the position of the text caret, where the next typed character goes.
    Caret,
    /// A mouse click here lands on the background of the area that shows the prompt and the reply. Each token in that
    /// area is recorded as a separate clickable area.
    Text,
    Rank(usize),
    Node(NodeId),
    /// A mouse click here lands on a token on the map, which is identified by a hash of the text up to that token. A
    /// `NodeId` can't be used, since the map also shows paths that aren't in the user's saved tree of paths.
    Spot(TextKey),
    Run(usize),
    /// A mouse click here lands on the choice with this index in a lesson's multiple-choice question.
    Choice(usize),
}

/// Which of two views is rendered: the detailed view with all its numbers, or the simpler plain view.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detail {
    Full,
    Plain,
}

pub struct Canvas<'a> {
    pub detail: Detail,
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
    pub targets: Vec<(Rect, Target)>,
    /// Whether a masked word has been painted in this frame. The word may have been clipped or painted over since.
    has_put_mask: bool,
}

pub fn span<'a>(text: impl Into<Cow<'a, str>>, style: Style) -> Span<'a> {
    Span::styled(text, style)
}

/// Whether a character is certain to be one cell wide, as printable ASCII, box-drawing and block characters are.
fn fills_one_cell(symbol: char) -> bool {
    matches!(symbol, ' '..='~' | '─'..='▟')
}

/// Methods for slicing up a rectangle, whose results never reach outside it. Each `take_` method returns a slice from
/// one side, and shrinks the original rectangle by that slice.
pub trait Cut: Sized {
    fn take_top(&mut self, rows: usize) -> Self;
    fn take_bottom(&mut self, rows: usize) -> Self;
    fn take_left(&mut self, columns: usize) -> Self;
    fn take_right(&mut self, columns: usize) -> Self;
    fn row(self, row: usize) -> Self;
    fn skip_columns(self, columns: usize) -> Self;
    fn cells(self) -> usize;
    fn lines(self) -> usize;
}

impl Cut for Rect {
    fn take_top(&mut self, rows: usize) -> Self {
        let taken = Self { height: rows.min(self.lines()) as u16, ..*self };
        self.y += taken.height;
        self.height -= taken.height;
        taken
    }

    fn take_bottom(&mut self, rows: usize) -> Self {
        let top = self.take_top(self.lines().saturating_sub(rows));
        std::mem::replace(self, top)
    }

    fn take_left(&mut self, columns: usize) -> Self {
        let taken = Self { width: columns.min(self.cells()) as u16, ..*self };
        self.x += taken.width;
        self.width -= taken.width;
        taken
    }

    fn take_right(&mut self, columns: usize) -> Self {
        let left = self.take_left(self.cells().saturating_sub(columns));
        std::mem::replace(self, left)
    }

    fn row(mut self, row: usize) -> Self {
        self.take_top(row);
        self.take_top(1)
    }

    fn skip_columns(mut self, columns: usize) -> Self {
        self.take_left(columns);
        self
    }

    fn cells(self) -> usize {
        self.width.into()
    }

    fn lines(self) -> usize {
        self.height.into()
    }
}

impl<'b> Canvas<'b> {
    pub fn new(buffer: &'b mut Buffer, theme: &'b Theme, detail: Detail) -> Self {
        Self { detail, buffer, theme, targets: Vec::new(), has_put_mask: false }
    }

    pub fn is_plain(&self) -> bool {
        self.detail != Detail::Full
    }

    /// Greys out whatever has already been painted in `area`.
    pub fn dim(&mut self, area: Rect) {
        let dim = if self.theme.has_colour { self.theme.faint } else { self.theme.dim };
        self.buffer.set_style(area, Style::reset().patch(dim));
    }

    /// Whether a word that was masked as obscene is still visible in the frame.
    pub fn shows_mask(&self) -> bool {
        self.has_put_mask && self.buffer.content.iter().any(|cell| cell.symbol().starts_with(GLYPH))
    }

    /// Writes `text` on the first row of `area`, and returns the part of the area to the right of it.
    pub fn put(&mut self, area: Rect, text: impl AsRef<str>, style: Style) -> Rect {
        let text = text.as_ref();
        if area.is_empty() || text.is_empty() {
            return area;
        }
        // Take a fast path if every character is one cell wide. Most of a frame is numbers and bars, which don't need
        // to be split into graphemes and measured.
        if text.chars().all(fills_one_cell) && self.buffer.area.intersection(area) == area {
            let start = self.buffer.index_of(area.x, area.y);
            let mut columns = 0;
            for (cell, symbol) in self.buffer.content[start..][..area.cells()].iter_mut().zip(text.chars()) {
                cell.set_char(symbol).set_style(style);
                columns += 1;
            }
            return area.skip_columns(columns);
        }
        self.has_put_mask |= text.contains(GLYPH);
        let (end, _) = self.buffer.set_stringn(area.x, area.y, text, area.cells(), style);
        area.skip_columns(usize::from(end - area.x))
    }

    /// Writes `text` on the first row of `area`, as `put` does, but ends it with an ellipsis if it doesn't fit.
    pub fn fit(&mut self, area: Rect, text: impl AsRef<str>, style: Style) -> Rect {
        self.put(area, crate::text::cells::head(text.as_ref(), area.cells()), style)
    }

    pub fn put_right(&mut self, mut area: Rect, text: impl AsRef<str>, style: Style) {
        self.fit(area.take_right(crate::text::cells::width(text.as_ref())), text, style);
    }

    pub fn spans<'a>(&mut self, area: Rect, spans: impl IntoIterator<Item = Span<'a>>) -> Rect {
        spans.into_iter().fold(area, |area, span| self.fit(area, span.content, span.style))
    }

    pub fn spans_right(&mut self, mut area: Rect, spans: Vec<Span>) {
        let line = Line::from(spans);
        self.spans(area.take_right(line.width()), line.spans);
    }

    pub fn target(&mut self, area: Rect, target: Target) {
        self.targets.push((area, target));
    }

    pub fn panel(&mut self, area: Rect, title: &str) -> Panel {
        self.panel_in(area, title, self.theme.faint)
    }

    pub fn panel_in(&mut self, area: Rect, title: &str, border: Style) -> Panel {
        if area.height < 2 || area.width < 4 {
            let nothing = Rect { width: 0, height: 0, ..area };
            return Panel { inside: nothing, top: nothing, bottom: nothing };
        }
        Block::bordered().border_type(BorderType::Rounded).border_style(border).render(area, self.buffer);
        let edges = area.inner(Margin::new(1, 0));
        let top = if title.is_empty() { edges.row(0) } else { self.label(edges.row(0), title, BOLD) };
        Panel { inside: area.inner(Margin::new(2, 1)), top, bottom: edges.row(edges.lines() - 1) }
    }

    /// Clears `area` and paints a box there, on top of whatever was painted before.
    pub fn overlay(&mut self, area: Rect, title: &str) -> Panel {
        Clear.render(area, self.buffer);
        self.panel_in(area, title, self.theme.accent)
    }

    /// Writes `text` on a box's border, with a space on each side and without inheriting the border's style. Returns
    /// the rest of the border.
    pub fn label(&mut self, edge: Rect, text: &str, style: Style) -> Rect {
        self.fit(edge, format!(" {text} "), Style::reset().patch(style))
    }

    pub fn label_right(&mut self, mut edge: Rect, text: &str, style: Style) {
        self.label(edge.take_right(crate::text::cells::width(text) + 2), text, style);
    }

    pub fn label_spans(&mut self, edge: Rect, spans: Vec<Span>, right: bool) {
        let padded = [Span::raw(" ")].into_iter().chain(spans).chain([Span::raw(" ")]);
        let padded: Vec<Span> = padded.map(|part| span(part.content, Style::reset().patch(part.style))).collect();
        if right { self.spans_right(edge, padded) } else { _ = self.spans(edge, padded) }
    }
}

/// The areas of a painted box that are still free: its inside, and the unused parts of its top and bottom borders.
pub struct Panel {
    pub inside: Rect,
    pub top: Rect,
    pub bottom: Rect,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_and_bars_are_put_as_ratatui_puts_them() {
        let text: String = (char::MIN..=char::MAX).filter(|&symbol| fills_one_cell(symbol)).collect();
        assert!(!text.contains(GLYPH));
        for room in [7, 300] {
            let mut ours = Buffer::empty(Rect::new(0, 0, 310, 2));
            let mut theirs = ours.clone();
            let rest = Canvas::new(&mut ours, &Theme::DARK, Detail::Full).put(Rect::new(3, 1, room, 1), &text, BOLD);
            let (end, _) = theirs.set_stringn(3, 1, &text, room.into(), BOLD);
            assert_eq!((ours, rest.x), (theirs, end));
        }
    }
}
