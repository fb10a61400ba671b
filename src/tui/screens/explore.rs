//! The keys and layout of the Explore screen, which shows the prompt and the reply above the chart of next tokens.

use ratatui::layout::Rect;

use super::screen::{TerminalScreen, Ui};
use crate::session::action::Action;
use crate::session::screens::explore::{awaits_words, influence, pinned, table_of_words, watched_words, why_no_chart};
use crate::session::screens::greedy;
use crate::session::workspace::scoring::CHART;
use crate::token::Spelling;
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::plain_bars::{self, MARGIN, PlainBars};
use crate::tui::widgets::{bars, curves, draw_strip, futures, side_by_side, text, word_table};
use crate::view::chart::{Chart, Marker, RowNote};
use crate::view::colouring::Colouring;
use crate::view::curves::CurvesView;
use crate::view::pins::PinsView;

pub const SCREEN: TerminalScreen = TerminalScreen {
    keys: Vec::new,
    footer: &[
        Action::Edit,
        Action::Draw,
        Action::Take,
        Action::Back,
        Action::Lessons,
        Action::Play,
        Action::Pin,
        Action::NextTie,
        Action::Deal,
        Action::Greedy,
        Action::Watch,
        Action::Colour,
        Action::Scale,
        Action::Save,
    ],
    draw,
};

fn draw(canvas: &mut Canvas, ui: &Ui, area: Rect) {
    let (workspace, screen) = (ui.workspace, &ui.screens.explore);
    let mut area = if canvas.is_plain() { plain_text(canvas, ui, area) } else { detailed_text(canvas, ui, area) };
    if let Some(table) = table_of_words(workspace) {
        word_table::draw(canvas, area, &table, screen.table_scroll);
        if awaits_words(workspace) {
            canvas.dim(area);
        }
        return;
    }
    // Once the model has ended its reply, the plain view shows no chart, since any further tokens wouldn't be part of
    // the reply.
    if canvas.is_plain() && workspace.is_reply_finished() && workspace.moving_draw().is_none() {
        return Flow::of("The model has ended its reply.", canvas.theme.dim).draw(canvas, area.skip_columns(MARGIN));
    }
    let is_waiting = workspace.tasks.is_running(CHART.id);
    if let Some(draw) = workspace.moving_draw() {
        let mut chart = draw.chart.clone();
        // Select the drawn token once the draw has picked it. If it ranks too low to be visible, that puts it in the
        // chart's last row.
        chart.selected = chart.marked(draw.marker()).unwrap_or(chart.selected);
        return draw_chart(canvas, ui, area, &chart, draw.spelling.clone());
    }
    let live = workspace.charts.live.as_ref().map(|chart| (chart, workspace.spelling_next()));
    let earlier = match &workspace.charts.earlier {
        Some((chart, spelling)) if is_waiting => Some((chart, spelling.clone())),
        _ => None,
    };
    let Some((chart, spelling)) = live.or(earlier) else {
        let reason = Flow::of_remark(why_no_chart(workspace), canvas.theme);
        return if canvas.is_plain() {
            reason.draw(canvas, area.skip_columns(MARGIN))
        } else {
            bars::draw_empty(canvas, area, &reason)
        };
    };
    let whole = area;
    if screen.shows_curves(workspace) && !workspace.look.big_text {
        let width = if area.cells() < 110 { area.cells() } else { (area.cells() * 2 / 5).min(area.cells() - 72) };
        curves::draw(canvas, area.take_right(width), |tokens, points| CurvesView::of(chart, &spelling, tokens, points));
    }
    if !area.is_empty() {
        draw_chart(canvas, ui, area, chart, spelling);
    }
    if workspace.is_reply_finished()
        || (workspace.charts.live.is_some() && awaits_words(workspace) && !watched_words(workspace).is_empty())
    {
        canvas.dim(whole);
    } else if workspace.charts.live.is_none() {
        canvas.dim(whole);
        let mut corner = whole.row(0);
        Flow::of_remark(why_no_chart(workspace), canvas.theme).draw(canvas, corner.take_right(22).skip_columns(1));
    }
}

fn draw_chart(canvas: &mut Canvas, ui: &Ui, mut area: Rect, chart: &Chart, spelling: Spelling) {
    let workspace = ui.workspace;
    let is_log = ui.screens.explore.has_log_axis;
    if !workspace.document.pins().is_empty() {
        let charts = pinned::columns(workspace, chart, spelling);
        let headings: Vec<String> =
            charts.iter().enumerate().map(|(index, pinned)| pinned.heading(index + 1 == charts.len())).collect();
        return side_by_side::draw(canvas, area, &headings, |room| PinsView::of(&charts, room), is_log);
    }
    let made = workspace.made_draw().filter(|draw| draw.is_moving() || !workspace.look.shows_next_draw);
    let has_focus = workspace.draft.is_none() && !ui.has_arrows;
    let marker = match made {
        Some(draw) if draw.is_moving() => draw.marker(),
        None if workspace.look.shows_next_draw || !canvas.is_plain() => Marker::Pending,
        _ => Marker::Hidden,
    };
    // Hide the words whose chances the user is watching while a draw is animated, because the chart on screen is then
    // the one from before the drawn token was added.
    let watched = if workspace.moving_draw().is_some() { &[] } else { watched_words(workspace) };
    let shows_steps = workspace.look.row_note == Some(RowNote::Steps);
    let strip = if canvas.is_plain() || shows_steps {
        let has_strip = made.is_some() || marker != Marker::Hidden;
        let spare = area.lines().saturating_sub(plain_bars::HEIGHT + usize::from(shows_steps) + watched.len()).min(2);
        let below = area.take_bottom(spare.max(has_strip.into()));
        let shows_selection = has_focus && workspace.moving_draw().is_none();
        PlainBars {
            chart,
            spelling: &spelling,
            is_log,
            marker,
            shows_selection,
            note: workspace.look.row_note,
            watched,
        }
        .draw(canvas, area);
        below.row(0).skip_columns(MARGIN)
    } else {
        bars::draw(canvas, area, chart, &spelling, is_log, marker, watched)
    };
    match made {
        Some(draw) if draw.is_moving() => draw_strip::draw(canvas, strip, chart, &spelling, draw.marker()),
        // The draw has finished, and the chart on screen is already the one for the next token. So show only which
        // token the draw picked, and not the strip, whose chances would be those of the previous chart.
        Some(draw) => draw_strip::draw_outcome(canvas, strip, &draw.chart, &draw.spelling),
        None => draw_strip::draw(canvas, strip, chart, &spelling, marker),
    }
}

/// Paints the prompt and the reply for the plain view, and returns the area left for the chart. The text has no box
/// unless it is being edited, and the chart stays in place as the text grows.
fn plain_text(canvas: &mut Canvas, ui: &Ui, mut area: Rect) -> Rect {
    let workspace = ui.workspace;
    let text = ui.with_field(influence::running_text(workspace));
    let width = area.cells().saturating_sub(MARGIN + 1);
    let has_legend = text.running.colouring != Colouring::Ties;
    let needed = text::rows_needed(canvas, &text, width).max(1);
    let chart_height = match area.lines() {
        _ if workspace.look.big_text => 6,
        // In a short window, shrink the chart, because the prompt editor's box needs at least three rows.
        rows if text.editor.is_some() && rows < plain_bars::HEIGHT + 5 => {
            (plain_bars::HEIGHT + 1).min(rows.saturating_sub(needed.min(4) + 2))
        }
        rows if rows >= 2 * plain_bars::HEIGHT + 8 => 2 * plain_bars::HEIGHT + 2,
        // The text is coloured by how much each word influences the next token. Any word could matter most, so shrink
        // the chart to fit the whole text.
        rows if text.running.colouring == Colouring::Influence => {
            rows.saturating_sub(needed + 1).clamp(6, plain_bars::HEIGHT + 2)
        }
        rows if rows >= plain_bars::HEIGHT + 5 => plain_bars::HEIGHT + 2,
        rows => (plain_bars::HEIGHT + 1)
            .min(rows.saturating_sub(needed.min(if text.is_chat() { 4 } else { 2 }) + usize::from(has_legend))),
    };
    let chart = area.take_bottom(chart_height);
    if text.editor.is_some() && area.lines() >= 3 {
        let rows = text::rows_needed(canvas, &text, width.saturating_sub(1)).max(1) + 2;
        area.take_top(area.lines().saturating_sub(rows) / 2);
        let inside = text::field(canvas, area.take_top(rows).skip_columns(1), "").inside;
        text::draw(canvas, inside, &text, &|_| None);
        return chart;
    }
    let mut area = area.skip_columns(MARGIN).take_left(width);
    if has_legend {
        canvas.spans_right(area.take_top(1), text::legend(text.running.colouring, canvas.theme));
    }
    area.take_top(area.lines().saturating_sub(needed) / 2);
    text::draw(canvas, area, &text, &|_| None);
    chart
}

/// Paints the prompt and the reply in a box for the detailed view, and returns the area left for the chart. At a
/// near-tie, the box also shows how the text would continue after each contender.
fn detailed_text(canvas: &mut Canvas, ui: &Ui, mut area: Rect) -> Rect {
    let workspace = ui.workspace;
    // In a short area, as during a lesson, paint the text without its box, so that the chart can keep more of its bars.
    let is_tight = area.lines() < bars::HEIGHT + 3 && !workspace.look.big_text && workspace.draft.is_none();
    if is_tight {
        let width = area.cells().saturating_sub(4);
        let rows = area
            .take_top(text::rows_needed(canvas, &ui.with_field(influence::running_text(workspace)), width).clamp(1, 3));
        text::draw(
            canvas,
            rows.skip_columns(2).take_left(width),
            &ui.with_field(influence::running_text(workspace)),
            &|_| None,
        );
    }
    let chart_height = match area.lines() {
        rows if is_tight => rows,
        _ if workspace.look.big_text => 7,
        rows if rows >= bars::TALL_HEIGHT + 8 => bars::TALL_HEIGHT,
        rows => bars::HEIGHT.min(rows.saturating_sub(3)),
    };
    let chart = area.take_bottom(chart_height);
    let text_rows = area.lines().saturating_sub(2);
    let future_rows =
        if greedy::are_futures_due(workspace) && text_rows >= 3 { (text_rows / 2).clamp(2, 3) } else { 0 };
    let spare = text::panel(canvas, area, &ui.with_field(influence::running_text(workspace)), future_rows);
    if future_rows > 0 {
        futures::draw(canvas, spare.inside, spare.bottom, &greedy::futures(workspace), &workspace.spelling_next());
    }
    chart
}
