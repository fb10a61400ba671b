//! A list of runs, each with the start that it shares dimmed and the place where it parts marked.

use ratatui::layout::Rect;

use super::flow::Flow;
use crate::analysis::compare::Loop;
use crate::cells;
use crate::token::{TokenId, Vocabulary};
use crate::tui::app::App;
use crate::tui::canvas::{Canvas, Cut, Panel, Target, span};
use crate::tui::theme::{BOLD, PLAIN, REVERSED};

pub struct Entry {
    pub name: String,
    /// Under the name.
    pub aside: String,
    pub ids: Vec<TokenId>,
    /// How many tokens it shares with the run that it is set against.
    pub shared: usize,
    pub looping: Option<Loop>,
    /// Whether it has left that run.
    pub parts: bool,
    pub detail: Option<String>,
    /// At the right edge.
    pub figures: String,
}

pub fn prompt(canvas: &mut Canvas, app: &App, row: Rect) {
    let text = app.vocabulary().pieces(&app.work.prompt().ids).concat();
    let text =
        if text.is_empty() { "typed-in scores".into() } else { cells::tail(&text, row.cells().saturating_sub(11)) };
    canvas.spans(row, [span(" prompt    ", canvas.theme.dim), span(text, BOLD)]);
}

/// Where rows are short, only the selected run's detail shows, at the bottom.
pub fn draw(canvas: &mut Canvas, vocabulary: &Vocabulary, panel: Panel, entries: &[Entry], selected: usize) {
    let mut area = panel.inside;
    let (theme, selected) = (canvas.theme, selected.min(entries.len().saturating_sub(1)));
    let is_roomy = area.lines() >= 4 * entries.len();
    if let (false, Some(entry)) = (is_roomy, entries.get(selected)) {
        let name = if entry.aside.is_empty() { &entry.name } else { &entry.aside };
        let detail =
            Flow::of(entry.detail.iter().map(|detail| format!("◆ {name} {detail}")).collect::<String>(), theme.fork);
        detail.draw(canvas, area.take_bottom(detail.wrap(area.cells(), false).len().clamp(1, 2)));
    }
    let height = (area.lines() / entries.len().max(1)).clamp(2, 7);
    let visible = area.lines() / height;
    let spare = area.lines().saturating_sub(height * entries.len().min(visible)).min(3);
    let first = (selected + 1).saturating_sub(visible);
    if entries.len() > first + visible {
        canvas.label(panel.bottom, &format!("↓ {} more", entries.len() - first - visible), theme.accent);
    }
    for (index, entry) in entries.iter().enumerate().skip(first).take(visible) {
        let mut block = area.take_top(height + if index == first { spare } else { 0 });
        canvas.target(block, Target::Run(index));
        let name = block.take_left(11);
        let rest = canvas.put(name, if index == selected { "►" } else { " " }, BOLD);
        canvas.fit(rest, &entry.name, if index == selected { REVERSED } else { theme.rank(index + 1).patch(BOLD) });
        canvas.fit(name.row(1).skip_columns(1), &entry.aside, theme.dim);
        canvas.put_right(block.take_right(cells::width(&entry.figures)), &entry.figures, PLAIN);
        if is_roomy {
            let lines = flow(canvas, vocabulary, entry, 0).wrap(block.cells(), false).len();
            let text = block.take_top(lines.min(block.lines() - 1));
            entry.detail.iter().for_each(|detail| _ = canvas.fit(block.row(0), detail, theme.fork));
            block = text;
        }
        // A long shared start gives way, so that the fork is in view.
        let lengths: Vec<usize> =
            vocabulary.pieces(&entry.ids[..entry.shared]).iter().map(|piece| cells::width(piece)).collect();
        let fits = flow(canvas, vocabulary, entry, 0).wrap(block.cells(), false).len() <= block.lines()
            || entry.shared == entry.ids.len();
        let skip = (0..lengths.len())
            .find(|&skip| fits || lengths[skip..].iter().sum::<usize>() <= block.cells() * block.lines() / 3);
        flow(canvas, vocabulary, entry, skip.unwrap_or(0)).draw(canvas, block);
    }
}

fn flow(canvas: &Canvas, vocabulary: &Vocabulary, entry: &Entry, skip: usize) -> Flow {
    let (theme, looping) = (canvas.theme, entry.looping);
    let mut flow = Flow::of(if skip > 0 { "…" } else { "" }, theme.dim);
    for (index, piece) in vocabulary.pieces(&entry.ids).iter().enumerate().skip(skip) {
        let into_loop = looping.and_then(|found| Some((index.checked_sub(found.start)?, found.period)));
        let is_fork = entry.parts && index == entry.shared;
        let starts_lap = into_loop.is_some_and(|(into, period)| into % period == 0 && (period > 2 || into == 0));
        let marks: Vec<_> = [is_fork.then_some(("◆", theme.fork)), starts_lap.then_some(("↻", theme.tie))]
            .into_iter()
            .flatten()
            .collect();
        let style = match () {
            () if is_fork => theme.fork,
            () if index < entry.shared => theme.dim,
            () if into_loop.is_some() => theme.tie.not_bold(),
            () => PLAIN,
        };
        flow.push_marked(
            if index == 0 { piece.strip_prefix(' ').unwrap_or(piece) } else { piece },
            &marks,
            style,
            None,
        );
    }
    flow
}
