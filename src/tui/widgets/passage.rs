//! A given text, coloured token by token, with one place selected.

use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, Target, span};
use super::flow::Flow;
use super::text::{Colouring, legend};
use super::theme::{BOLD, PLAIN};
use crate::analysis::passage::Passage;
use crate::text::cells;
use crate::token::Spelling;

/// About so many tokens are laid out at a time.
const PAGE: usize = 1536;

#[derive(Clone, Copy)]
pub struct Mark {
    pub heat: usize,
    pub is_flagged: bool,
}

pub struct PassageView<'a> {
    pub passage: &'a Passage,
    /// Where it is one past the text, a blank stands for the token to come.
    pub last: usize,
    pub selected: usize,
    /// `None` for a position that isn't scored.
    pub mark: Box<dyn Fn(usize) -> Option<Mark> + 'a>,
    pub colouring: Colouring,
    /// Its glyph, and what that means.
    pub flag: (&'static str, &'static str),
    pub spelling: Spelling,
}

/// One of the few that are set under the text.
pub struct LabelledBar {
    pub name: String,
    pub label: String,
    /// From 0 to 1.
    pub length: f64,
    pub figure: String,
    pub note: (String, Style),
}

impl PassageView<'_> {
    /// At most so many positions. They stay the same while the selection moves a little.
    pub fn around_selected(&self, most: usize) -> Range<usize> {
        let third = most / 3;
        let start = ((self.selected / third).saturating_sub(1) * third).min((self.last + 1).saturating_sub(most));
        start..(self.last + 1).min(start + most)
    }

    pub fn pieces(&self, positions: Range<usize>) -> impl Iterator<Item = (usize, String)> {
        let ids = &self.passage.ids;
        let shown = &ids[positions.start..positions.end.min(ids.len())];
        let mut pieces = self.spelling.after(&ids[..positions.start]).pieces(shown);
        // A chat's template is folded away, unless it is scored too.
        if let Some(transcript) = self.passage.transcript.as_ref().filter(|_| self.last < ids.len()) {
            transcript.fold(positions.start, &mut pieces);
        }
        positions.zip(pieces.into_iter().chain([" ____".into()]))
    }

    /// In a panel, with the legend under the text. The panel takes the top of `area`, and leaves `spare` rows at least.
    pub fn draw(&self, canvas: &mut Canvas, area: &mut Rect, title: &str, spare: usize) {
        let theme = canvas.theme;
        let mut flow = Flow::default();
        let mut selected_piece = 0;
        for (position, piece) in self.pieces(self.around_selected(PAGE)) {
            let mark = (self.mark)(position);
            let mut marks = Vec::from_iter(mark.filter(|mark| mark.is_flagged).map(|_| (self.flag.0, theme.error)));
            let mut style = mark.map_or(theme.dim, |mark| theme.heat[mark.heat]);
            if position == self.selected {
                selected_piece = flow.push("", PLAIN);
                marks.insert(0, ("►", theme.accent));
                style = style.patch(BOLD).underlined();
            }
            // The space before a word stays blank, so that words stand apart.
            let word = piece.strip_prefix(' ').filter(|word| !word.is_empty());
            word.into_iter().for_each(|_| _ = flow.push(" ", PLAIN));
            flow.push_marked(word.unwrap_or(&piece), &marks, style, mark.map(|_| Target::Run(position)));
        }
        let wrapped = flow.wrap(area.cells().saturating_sub(4), true);
        let mut panel =
            canvas.panel(area.take_top((wrapped.len() + 4).min(area.lines().saturating_sub(spare)).max(3)), title);
        canvas.label_spans(
            panel.top,
            vec![span(self.flag.0, theme.error), span(format!(" {}", self.flag.1), theme.dim)],
            true,
        );
        canvas.label_spans(panel.bottom, legend(self.colouring, theme), false);
        panel.inside.take_top(usize::from(panel.inside.lines() > wrapped.len()));
        wrapped.draw(canvas, panel.inside, wrapped.scroll_to(selected_piece, panel.inside.lines()));
    }
}

/// In a panel that takes the top of `area`.
pub fn draw_bars(canvas: &mut Canvas, area: &mut Rect, title: &str, bars: &[LabelledBar]) {
    let widest = |of: fn(&LabelledBar) -> &str| bars.iter().map(|bar| cells::width(of(bar))).max().unwrap_or(0);
    let inside = canvas.panel(area.take_top(bars.len() + 2), title).inside;
    let name_width = widest(|bar| &bar.name).min(inside.cells() / 3) + 2;
    let label_width = if widest(|bar| &bar.label) == 0 { 0 } else { 15 };
    let room = inside.cells().saturating_sub(name_width + label_width + 8 + widest(|bar| &bar.note.0).max(20));
    for (mut row, bar) in inside.rows().zip(bars) {
        canvas.fit(row.take_left(name_width), &bar.name, PLAIN);
        canvas.fit(row.take_left(label_width), &bar.label, BOLD);
        row = canvas.put(row, cells::bar(bar.length * room as f64, '▇'), canvas.theme.bar[0]);
        canvas.spans(row, [span(format!(" {}  ", bar.figure), BOLD), span(&bar.note.0[..], bar.note.1)]);
    }
}
