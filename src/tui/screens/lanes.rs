//! The lanes of Compare's race, and in the details what is known of the selected one.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::experiment::RunList;
use crate::analysis::beam::BeamSearch;
use crate::analysis::compare::{self, Comparison, Lineup};
use crate::analysis::runs::{Mode, Run};
use crate::report::compare::{departure, kind, loop_note, name};
use crate::text::cells;
use crate::text::format::{self, counted};
use crate::token::{Spelling, shared_start};
use crate::tui::widgets::canvas::{Canvas, Cut, Panel, span};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::race::{Lane, RaceView};
use crate::tui::widgets::runs::RunRow;
use crate::tui::widgets::theme::{PLAIN, Theme};
use crate::tui::workspace::state::Workspace;

pub fn draw(
    canvas: &mut Canvas,
    mut panel: Panel,
    workspace: &Workspace,
    comparison: &Comparison,
    lineup: Lineup,
    list: &RunList,
) {
    let theme = canvas.theme;
    let greedy = &comparison.runs.runs[0];
    let spelling = workspace.spelling().after(&greedy.start.ids);
    let is_plain = canvas.is_plain();
    // The ladder's first rung repeats the greedy run.
    let first = usize::from(lineup == Lineup::Ladder);
    let lane = |(index, run): (usize, &Run)| {
        let ids = run.ids();
        let leaves = departure(greedy, run, &spelling);
        let looping = compare::find_loop(&ids);
        let row = RunRow {
            row: index,
            name: if is_plain && lineup != Lineup::Ladder { kind(run).into() } else { name(run, lineup) },
            aside: String::new(),
            shared: if index <= first { 0 } else { shared_start(&greedy.ids(), &ids) },
            looping,
            parts: leaves.is_some(),
            detail: if index <= first {
                looping.map(loop_note)
            } else {
                leaves.or(Some("keeps to the greedy text".into()))
            },
            figures: if is_plain { String::new() } else { figures(run) },
            ids,
        };
        Lane { run: row, trace: compare::trace(run), ink: ink(run, theme) }
    };
    let lanes: Vec<Lane> = comparison.rows().enumerate().skip(first).map(lane).collect();
    let selected = lanes.iter().find(|lane| lane.run.row >= list.selected).or(lanes.last());
    if let Some(Lane { run: RunRow { row, name, detail, .. }, .. }) = selected.filter(|_| !is_plain) {
        let area = &mut panel.inside;
        if let Some(search) = comparison.beam.as_ref().filter(|_| *row == comparison.runs.runs.len()) {
            dropped(canvas, area.take_bottom(area.lines() / 3), search, &spelling);
        }
        let detail = Flow::of(detail.iter().map(|detail| format!("◆ {name} {detail}")).collect::<String>(), theme.fork);
        detail.draw(canvas, area.take_bottom(detail.wrap(area.cells(), false).len().clamp(1, 2)));
    }
    let length = lanes.iter().map(|lane| lane.trace.len()).fold(list.size.length, usize::max);
    let view = RaceView {
        lanes: &lanes,
        selected: list.selected,
        length,
        spelling: &spelling,
        is_big: workspace.look.big_text,
    };
    let hidden = view.draw(canvas, panel.inside);
    let edge =
        if hidden > 0 { canvas.label(panel.bottom, &format!("↕ {hidden} more"), theme.accent) } else { panel.bottom };
    let marks = match view.tokens_a_mark(panel.inside) {
        1 => "bars: the model's chance for each token".into(),
        tokens => format!("bars: the model's mean chance for {}", counted(tokens, "token")),
    };
    let legend = match is_plain {
        true if edge.cells() >= 72 => format!("{marks}  ◆ leaves greedy  ↻ loop"),
        true if edge.cells() >= 50 => format!("{marks}  ↻ loop"),
        true => marks,
        false => format!("{marks} · repeats, mean log p"),
    };
    canvas.label_right(edge, &legend, theme.dim);
}

fn ink(run: &Run, theme: &Theme) -> Style {
    match run.mode {
        Mode::Greedy => theme.rank(1),
        Mode::Beam => theme.rank(3),
        Mode::Given => theme.drawn.not_bold(),
        Mode::Draw | Mode::Isolated => theme.rank(5),
    }
}

fn figures(run: &Run) -> String {
    let mean = compare::mean_log_probability(run).map(|mean| mean.clamp(-99.0, 0.0));
    format!("{:4.0}% {:>6}", 100.0 * compare::repetition(&run.ids()), format::decimal(mean, 2))
}

/// The latest first, each by the end of its text.
fn dropped(canvas: &mut Canvas, mut area: Rect, search: &BeamSearch, spelling: &Spelling) {
    let theme = canvas.theme;
    let all = search.dropped();
    let winner = format::decimal(search.best().map(|beam| beam.log_probability), 1);
    let heading = format!(
        "{} dropped {}, the latest first. Its own log p is {winner}.",
        counted(search.width, "beam"),
        counted(all.len(), "text")
    );
    canvas.fit(area.take_top(1), heading, theme.dim);
    for (row, beam) in area.rows().zip(all.iter().rev()) {
        let figures = format!("token {:<3} {:>7}  ", beam.ids.len(), format::decimal(beam.log_probability, 1));
        let text = cells::tail(&spelling.pieces(&beam.ids).concat(), row.cells().saturating_sub(figures.len()));
        canvas.spans(row, [span(figures, theme.dim), span(text, PLAIN)]);
    }
}
