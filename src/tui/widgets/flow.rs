//! Word-wraps and paints text that is made of pieces with different styles.

use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_width::UnicodeWidthChar;

use super::canvas::{Canvas, Cut, Target};
use super::theme::Theme;
use crate::text::mask::GLYPH;
use crate::text::{cells, joins_previous};
use crate::view::remark::Remark;

#[derive(Default)]
pub struct Flow {
    pieces: Vec<(String, Style, Option<Target>)>,
    /// The indices in `pieces` of the pieces that name a speaker in a chat, such as "user".
    speakers: Vec<usize>,
}

/// The width, in cells, of the column that holds the speakers' names in a chat.
const SPEAKER_CELLS: usize = 11;

/// The part of one piece of styled text that falls on one wrapped line, as the piece's index and a range of its bytes.
struct Fragment {
    piece: usize,
    bytes: std::ops::Range<usize>,
}

pub struct Wrapped<'a> {
    flow: &'a Flow,
    lines: Vec<Vec<Fragment>>,
    /// The indent, in cells, of each line that doesn't start with the name of a speaker in a chat.
    indent: usize,
}

impl Flow {
    pub fn of(text: impl Into<String>, style: Style) -> Self {
        Self { pieces: vec![(text.into(), style, None)], speakers: Vec::new() }
    }

    pub fn of_remark(remark: Remark, theme: &Theme) -> Self {
        Self::of(remark.text, theme.tone(remark.tone))
    }

    /// Appends a piece of styled text, and returns its index. The caller must already have escaped control characters
    /// and masked obscene words in `text`.
    pub fn push(&mut self, text: impl Into<String>, style: Style) -> usize {
        self.push_target(text, style, None)
    }

    pub fn push_target(&mut self, text: impl Into<String>, style: Style, target: Option<Target>) -> usize {
        self.pieces.push((text.into(), style, target));
        self.pieces.len() - 1
    }

    /// Starts a message in a chat by appending its speaker's name, such as "user". The message begins on a new line if
    /// the text is later wrapped with the `keeps_lines` option of `wrap`.
    pub fn start_turn(&mut self, speaker: &str, style: Style) {
        if !self.pieces.is_empty() {
            self.push(" ", Style::new());
        }
        let piece = self.push(cells::left(speaker, SPEAKER_CELLS), style);
        self.speakers.push(piece);
    }

    pub fn has_turns(&self) -> bool {
        !self.speakers.is_empty()
    }

    /// Returns the style for a token whose marks, such as `≈` for a near-tie, can't be inserted into the text. The
    /// token is underlined instead, in the colour of the last mark. With no marks, `style` is unchanged.
    pub fn marked_style(style: Style, marks: &[(&str, Style)]) -> Style {
        marks.last().map_or(style, |&(_, mark)| style.patch(mark).underlined())
    }

    /// Appends a token with `marks`, such as `≈` for a near-tie, between its leading space and its letters. If the
    /// token continues a word, the marks would split that word, so the token is underlined instead.
    pub fn push_marked(&mut self, token: &str, marks: &[(&str, Style)], style: Style, target: Option<Target>) {
        let is_in_word = |c: char| c.is_alphanumeric() || joins_previous(c) || c == GLYPH;
        let previous = self.pieces.iter().rev().find_map(|(text, ..)| text.chars().next_back());
        if previous.is_some_and(|c| is_in_word(c) || c == '▌')
            && token.chars().next().is_none_or(|c| is_in_word(c) || c == '\'')
        {
            self.push_target(token, Self::marked_style(style, marks), target);
            return;
        }
        let word = if marks.is_empty() { token } else { token.strip_prefix(' ').unwrap_or(token) };
        if word.len() < token.len() {
            self.push(" ", Style::new());
        }
        for &(glyph, style) in marks {
            self.push_target(glyph, style, target);
        }
        self.push_target(word, style, target);
    }

    /// Wraps the text into lines of at most `width` cells. With `keeps_lines`, a line also ends after `↵`, which stands
    /// for a line break, and before each speaker's name in a chat.
    pub fn wrap(&self, width: usize, keeps_lines: bool) -> Wrapped<'_> {
        let each = |(piece, (text, ..)): (usize, &(String, Style, _))| {
            text.char_indices().map(move |(at, c)| (piece, at, c)).collect::<Vec<_>>()
        };
        let chars: Vec<(usize, usize, char)> = self.pieces.iter().enumerate().flat_map(each).collect();
        let mut lines = Vec::new();
        let mut rest = &chars[..];
        let indent = if keeps_lines && self.has_turns() { SPEAKER_CELLS } else { 0 };
        let starts_turn =
            |&(piece, at, _): &(usize, usize, char)| indent > 0 && at == 0 && self.speakers.contains(&piece);
        while !rest.is_empty() {
            let width = if starts_turn(&rest[0]) { width } else { width.saturating_sub(indent) };
            let mut used = 0;
            let fitting = rest.iter().take_while(|(.., c)| {
                used += c.width().unwrap_or(0);
                used <= width
            });
            let fitting = fitting.count().max(1);
            let line_end = rest[..fitting].iter().position(|&(.., c)| keeps_lines && c == '↵');
            let next_turn = rest.iter().skip(1).take(fitting).position(starts_turn);
            let line_end = line_end.into_iter().chain(next_turn).min();
            let is_gap = |&(piece, _, c): &(usize, usize, char)| c == ' ' && !self.speakers.contains(&piece);
            let space = || rest.get(..=fitting)?.iter().rposition(is_gap);
            let (line, after) = rest.split_at(line_end.or_else(space).map_or(fitting, |last| last + 1));
            let fragment = |run: &[(usize, usize, char)]| {
                let (piece, start, _) = run[0];
                let (_, last, c) = run[run.len() - 1];
                Fragment { piece, bytes: start..last + c.len_utf8() }
            };
            lines.push(line.chunk_by(|a, b| a.0 == b.0).map(fragment).collect());
            rest = after;
        }
        Wrapped { flow: self, lines, indent }
    }

    /// Wraps the text and paints as much of it as fits in `area`, ending with an ellipsis if some is left out.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        let wrapped = self.wrap(area.cells(), false);
        let mut end = wrapped.draw(canvas, area, 0);
        if wrapped.len() > area.lines() && !area.is_empty() {
            end = if end.is_empty() { area.row(area.lines() - 1).take_right(1) } else { end };
            canvas.put(end, "…", canvas.theme.dim);
        }
    }
}

impl Wrapped<'_> {
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// Returns the first wrapped line to paint so that the span of text at index `piece`, and a little of what follows
    /// it, is visible in an area of `rows` rows.
    pub fn scroll_to(&self, piece: usize, rows: usize) -> usize {
        let line = self.lines.iter().position(|line| line.iter().any(|fragment| fragment.piece >= piece)).unwrap_or(0);
        (line + 1 + rows.saturating_sub(1) / 3).min(self.len()).saturating_sub(rows).min(line)
    }

    /// Paints the wrapped lines from index `first` on, and returns the unused part of the last row that was painted.
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, first: usize) -> Rect {
        let mut rest = area.row(0);
        for (row, line) in area.rows().zip(self.lines.iter().skip(first)) {
            let starts_turn = line.first().is_some_and(|first| self.flow.speakers.contains(&first.piece));
            rest = row.skip_columns(if starts_turn { 0 } else { self.indent });
            for fragment in line {
                let (text, style, target) = &self.flow.pieces[fragment.piece];
                let after = canvas.put(rest, &text[fragment.bytes.clone()], *style);
                if let Some(target) = *target {
                    canvas.target(Rect { width: after.x - rest.x, ..rest }, target);
                }
                rest = after;
            }
        }
        rest
    }
}
