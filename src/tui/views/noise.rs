//! The Lab's noise: the chance that one position flips, and how it adds up over a reply.

use ratatui::layout::Rect;

use crate::analysis::flips::TRIALS;
use crate::text::cells;
use crate::text::format::{self, count, percent};
use crate::tui::app::App;
use crate::tui::canvas::{Canvas, Cut};
use crate::tui::lanes::{Lane, Status};
use crate::tui::slider::Slider;
use crate::tui::theme::{BOLD, PLAIN};
use crate::tui::widgets::timeline::{Columns, column};
use crate::tui::widgets::{sliders, text};

pub fn draw(canvas: &mut Canvas, app: &App, mut area: Rect) {
    let rows = area.lines();
    if app.work.source().scorer.reads_text() {
        adding_up(canvas, app, area.take_bottom(if rows >= 30 { 14 } else { (rows * 2 / 5).min(9) }));
    }
    winners(canvas, app, area.take_bottom(area.lines().saturating_sub(4).min(8)));
    let mut panel = super::lab_panel(canvas, app, area);
    let mut knob = panel.top.take_right(42);
    canvas.put(knob.take_left(1), " ", PLAIN);
    sliders::slider(canvas, app, knob, Slider::Noise);
    text::draw(canvas, app, panel.inside, &|_| None);
}

fn winners(canvas: &mut Canvas, app: &App, area: Rect) {
    let (theme, vocabulary, panel) =
        (canvas.theme, app.vocabulary(), canvas.panel(area, "Who comes first here, at T = 0"));
    canvas.label_right(panel.top, "gap  predicted  measured", theme.dim);
    let Some(contenders) = app.lanes[Lane::Trial].trial() else { return };
    let (best, flips) = (
        vocabulary.mention(contenders[0].id),
        [contenders[0].predicted, contenders[0].measured].map(|stays| percent(1.0 - stays)),
    );
    canvas.label(
        panel.bottom,
        &format!("{best} loses: {} predicted, {} in {} trials", flips[0], flips[1], count(TRIALS)),
        theme.tie,
    );
    for ((mut row, contender), rank) in panel.inside.rows().zip(contenders).zip(1..) {
        canvas.put_right(row.take_right(10), percent(contender.measured), PLAIN);
        canvas.put_right(row.take_right(11), percent(contender.predicted), BOLD);
        canvas.put_right(row.take_right(8), format::gap(Some(contender.gap)), PLAIN);
        canvas.fit(row.take_left(13), vocabulary.label(contender.id), BOLD);
        canvas.put(
            row,
            cells::bar((contender.predicted * row.cells() as f64 * 8.0).round() / 8.0, '█'),
            theme.rank(rank),
        );
    }
}

fn adding_up(canvas: &mut Canvas, app: &App, area: Rect) {
    let (theme, panel) = (canvas.theme, canvas.panel(area, "Chance that the greedy reply has changed, token by token"));
    let (Some(scan), start) = (app.lanes[Lane::Lab].scan(), app.work.reply_start()) else { return };
    let (changes, mut plot) = (scan.changes(0, start), panel.inside);
    let side = plot.take_left(5);
    canvas.put_right(side.row(side.lines().saturating_sub(1)), "0% ", theme.dim);
    canvas.put_right(side.row(0), "100% ", theme.dim);
    let columns = Columns::new(start..start + changes.len(), app.work.position(), plot.cells());
    for position in columns.positions.clone() {
        let is_jump = scan.at(0, position).is_some_and(|reading| reading.flip_probability >= 0.01);
        column(
            canvas,
            columns.cut(plot, position),
            changes[position - start],
            if is_jump { theme.tie } else { theme.rank(1) },
        );
    }
    let below = Rect { y: panel.bottom.y, height: panel.bottom.height, ..plot };
    canvas.put(columns.cut(below, app.work.position()).take_left(1), "▲", ratatui::style::Style::reset().patch(BOLD));
}

pub fn conclusion(app: &App) -> Option<String> {
    let (scan, sigma) = (app.lanes[Lane::Lab].scan()?, app.setup.arithmetic.noise);
    if sigma == 0.0 {
        return Some("No noise, no flips. W adds simulated noise to every logit.".into());
    }
    let here = percent(scan.at(0, app.work.position())?.flip_probability);
    let start = app.work.reply_start();
    let changes = scan.changes(0, start);
    let (tokens, last) = (changes.len(), percent(*changes.last()?));
    let is_cut_short = app.lanes[Lane::Lab].status == Status::Done && start + tokens < scan.prefixes[0].ids.len();
    Some(match tokens {
        _ if is_cut_short => format!(
            "The noise changes this token in {here} of runs. The sum ends at token {tokens}, where this text leaves the greedy one; G follows that."
        ),
        1 => format!("The noise changes this token in {here} of runs."),
        _ => format!("The noise changes this token in {here} of runs, the {tokens}-token reply in {last}."),
    })
}
