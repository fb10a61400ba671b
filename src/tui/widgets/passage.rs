//! Paints the text on the Explain and Diff screens, with each token coloured and one token selected.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut, Target, span};
use super::flow::Flow;
use super::text::legend;
use super::theme::{BOLD, PLAIN};
use crate::text::cells;
use crate::view::passage::{BarPanel, LabelledBar, PassageToken, PassageView};

/// The approximate number of tokens that are laid out at once. A longer text is shown one part at a time.
pub const TOKENS_AT_A_TIME: usize = 1536;

/// Paints the coloured text in a box at the top of `area`, with the colours' legend on the bottom border. It shrinks
/// `area` by the rows used, and leaves at least `spare` rows unless the box would then have fewer than three.
pub fn draw(canvas: &mut Canvas, area: &mut Rect, view: &PassageView, spare: usize) {
    let theme = canvas.theme;
    let mut flow = Flow::default();
    let mut selected_piece = 0;
    for &PassageToken { position, text: ref piece, mark } in &view.tokens {
        let mut marks = Vec::from_iter(mark.filter(|mark| mark.is_flagged).map(|_| (view.flag.glyph, theme.error)));
        let mut style = mark.map_or(theme.dim, |mark| theme.heat[mark.heat]);
        if position == view.selected {
            selected_piece = flow.push("", PLAIN);
            marks.insert(0, ("►", theme.accent));
            style = style.patch(BOLD).underlined();
        }
        // Paint a token's leading space without the token's colour, so that neighbouring words stay distinct.
        let word = piece.strip_prefix(' ').filter(|word| !word.is_empty());
        if word.is_some() {
            flow.push(" ", PLAIN);
        }
        flow.push_marked(word.unwrap_or(piece), &marks, style, mark.map(|_| Target::Run(position)));
    }
    let wrapped = flow.wrap(area.cells().saturating_sub(4), true);
    let mut panel =
        canvas.panel(area.take_top((wrapped.len() + 4).min(area.lines().saturating_sub(spare)).max(3)), &view.title);
    canvas.label_spans(
        panel.top,
        vec![span(view.flag.glyph, theme.error), span(format!(" {}", view.flag.meaning), theme.dim)],
        true,
    );
    canvas.label_spans(panel.bottom, legend(view.colouring, theme), false);
    panel.inside.take_top(usize::from(panel.inside.lines() > wrapped.len()));
    wrapped.draw(canvas, panel.inside, wrapped.scroll_to(selected_piece, panel.inside.lines()));
}

/// Paints labelled bars in a box at the top of `area`, and shrinks `area` by the rows used.
pub fn draw_bars(canvas: &mut Canvas, area: &mut Rect, BarPanel { title, bars }: &BarPanel) {
    let widest = |of: fn(&LabelledBar) -> &str| bars.iter().map(|bar| cells::width(of(bar))).max().unwrap_or(0);
    let inside = canvas.panel(area.take_top(bars.len() + 2), title).inside;
    let name_width = widest(|bar| &bar.name).min(inside.cells() / 3) + 2;
    let label_width = if widest(|bar| &bar.label) == 0 { 0 } else { 15 };
    let room = inside.cells().saturating_sub(name_width + label_width + 8 + widest(|bar| &bar.note.text).max(20));
    for (mut row, bar) in inside.rows().zip(bars) {
        canvas.fit(row.take_left(name_width), &bar.name, PLAIN);
        canvas.fit(row.take_left(label_width), &bar.label, BOLD);
        row = canvas.put(row, cells::bar(bar.length * room as f64, '▇'), canvas.theme.bar[0]);
        canvas.spans(
            row,
            [span(format!(" {}  ", bar.figure), BOLD), span(&bar.note.text, canvas.theme.tone(bar.note.tone))],
        );
    }
}
