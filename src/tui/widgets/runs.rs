//! Paints a list of runs. The opening tokens that a run shares with a run above it are dimmed, and the first token that
//! differs is marked.

use ratatui::layout::Rect;

use super::canvas::{Canvas, Cut, Panel, Target, span};
use super::flow::Flow;
use super::theme::{BOLD, PLAIN, REVERSED};
use crate::scorer::Prefix;
use crate::text::cells;
use crate::token::Spelling;
use crate::view::runs::{Role, RunRow, RunToken};

pub fn prompt(canvas: &mut Canvas, row: Rect, prompt: &Prefix, spelling: &Spelling) {
    let text = prompt.line(spelling);
    let text =
        if text.is_empty() { "typed-in scores".into() } else { cells::tail(&text, row.cells().saturating_sub(11)) };
    canvas.spans(row, [span(" prompt    ", canvas.theme.dim), span(text, BOLD)]);
}

pub const NAME_CELLS: usize = 11;

/// Divides `rows` screen rows among the runs, and returns each run's height. `needs` has the rows that each run's whole
/// text would take. Each run first gets `least` rows, or fewer if its text is shorter, though never fewer than
/// `least.min(2)`. Spare rows go to the first run, and then to the others in turn, starting with `selected`.
fn heights(needs: &[usize], least: usize, selected: usize, rows: usize) -> Vec<usize> {
    let mut heights: Vec<usize> = needs.iter().map(|&need| need.min(least).max(least.min(2))).collect();
    let mut spare = rows.saturating_sub(heights.iter().sum());
    // The other runs are compared with the first run, so give it spare rows first, to show it whole if possible.
    let more = needs[0].saturating_sub(heights[0]).min(spare);
    heights[0] += more;
    spare -= more;
    for index in (0..needs.len()).cycle().skip(selected).take(rows * needs.len()) {
        let more = usize::from(spare > 0 && heights[index] < needs[index]);
        heights[index] += more;
        spare -= more;
    }
    // Put a blank row between the runs if there is enough space.
    heights.into_iter().map(|height| (height + usize::from(spare + 1 >= needs.len())).min(rows)).collect()
}

/// Paints the list of runs. The detailed view adds a note under each run, or, if space is short, only the selected
/// run's note at the bottom.
pub fn draw(canvas: &mut Canvas, panel: Panel, entries: &[RunRow], selected: usize, is_big: bool) {
    let theme = canvas.theme;
    let mut area = panel.inside;
    let Some(last) = entries.len().checked_sub(1) else { return };
    let selected = entries.iter().position(|entry| entry.row >= selected).unwrap_or(last);
    let is_roomy = area.lines() >= 4 * entries.len() && !canvas.is_plain();
    let has_asides = !entries[0].aside.is_empty();
    if !is_roomy && !canvas.is_plain() {
        let RunRow { name, aside, detail, .. } = &entries[selected];
        let name = if has_asides { aside } else { name };
        let detail = Flow::of(detail.iter().map(|detail| format!("◆ {name} {detail}")).collect::<String>(), theme.fork);
        detail.draw(canvas, area.take_bottom(detail.wrap(area.cells(), false).len().clamp(1, 2)));
    }
    let text_rows = |entry: &RunRow| {
        let width = area.cells().saturating_sub(NAME_CELLS + cells::width(&entry.figures));
        flow(canvas, entry, 0).wrap(width, false).len()
    };
    let needs: Vec<usize> = entries.iter().map(|entry| text_rows(entry) + usize::from(is_roomy)).collect();
    let one_line_is_enough = (canvas.is_plain() && area.lines() >= entries.len())
        || (!has_asides && (entries.len() * 3 / 2..=entries.len() * 2 + 2).contains(&area.lines()));
    let least = if is_big {
        usize::MAX
    } else if one_line_is_enough {
        1
    } else {
        2
    };
    let heights = heights(&needs, least, selected, area.lines());
    let first = (0..selected)
        .find(|&first| heights[first..=selected].iter().sum::<usize>() <= area.lines())
        .unwrap_or(selected);
    for (index, entry) in entries.iter().enumerate().skip(first) {
        if area.lines() < heights[index].clamp(1, 2) {
            canvas.label(panel.bottom, &format!("↓ {} more", entries.len() - index), theme.accent);
            break;
        }
        let mut block = area.take_top(heights[index]);
        canvas.target(block, Target::Run(entry.row));
        let name = block.take_left(NAME_CELLS);
        let is_selected = index == selected;
        let rest = canvas.put(name, if is_selected { "►" } else { " " }, BOLD);
        canvas.fit(rest, &entry.name, if is_selected { REVERSED } else { theme.rank(index + 1).patch(BOLD) });
        canvas.fit(name.row(1).skip_columns(1), &entry.aside, theme.dim);
        canvas.put_right(block.take_right(cells::width(&entry.figures)), &entry.figures, PLAIN);
        if is_roomy {
            let text = block.take_top((needs[index] - 1).min(block.lines() - 1));
            if let Some(detail) = &entry.detail {
                canvas.fit(block.row(0), detail, theme.fork);
            }
            block = text;
        }
        // If the run doesn't fit, leave out some of the opening tokens that it shares with another run, so that the
        // first token that differs is visible.
        let lengths: Vec<usize> =
            entry.tokens[..entry.shared()].iter().map(|token| cells::width(&token.text)).collect();
        let fits = flow(canvas, entry, 0).wrap(block.cells(), false).len() <= block.lines()
            || lengths.len() == entry.tokens.len();
        let skip = (0..lengths.len())
            .find(|&skip| fits || lengths[skip..].iter().sum::<usize>() <= block.cells() * block.lines() / 3);
        flow(canvas, entry, skip.unwrap_or(0)).draw(canvas, block);
    }
}

/// Lays out a run's text as styled pieces, without its first `skip` tokens.
pub fn flow(canvas: &Canvas, entry: &RunRow, skip: usize) -> Flow {
    let theme = canvas.theme;
    if let Some(why) = &entry.folded {
        return Flow::of(why, theme.dim);
    }
    let mut flow = Flow::of(if skip > 0 { "…" } else { "" }, theme.dim);
    for (index, RunToken { text, role, starts_lap }) in entry.tokens.iter().enumerate().skip(skip) {
        let marks = [(*role == Role::Fork).then_some(("◆", theme.fork)), starts_lap.then_some(("↻", theme.tie))];
        let style = match role {
            Role::Fork => theme.fork,
            Role::Shared => theme.dim,
            Role::Looping => theme.tie.not_bold(),
            Role::Own => PLAIN,
        };
        let text = if index == 0 { text.strip_prefix(' ').unwrap_or(text) } else { text };
        flow.push_marked(text, &marks.into_iter().flatten().collect::<Vec<_>>(), style, None);
    }
    flow
}
