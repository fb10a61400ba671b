//! View 3: the greedy run beside sampled ones.

use ratatui::layout::Rect;

use crate::analysis::compare::{self, find_loop};
use crate::analysis::runs::Run;
use crate::report::compare::{departure, loop_note, name, summary};
use crate::token::shared_start;
use crate::tui::app::App;
use crate::tui::canvas::{Canvas, Cut};
use crate::tui::lanes::Lane;
use crate::tui::widgets::runs::{self, Entry};

pub fn draw(canvas: &mut Canvas, app: &App, area: Rect) {
    let title = if app.experiments.ladder {
        format!("Seed {} up a ladder of temperatures", app.settings().seed)
    } else {
        "Greedy against sampled".into()
    };
    let (mut panel, vocabulary) = (canvas.panel(area, &title), app.vocabulary());
    canvas.label_right(panel.top, "repeats  log p", canvas.theme.dim);
    canvas.label_right(panel.bottom, "◆ leaves greedy   ↻ loop   log p: mean per token", canvas.theme.dim);
    runs::prompt(canvas, app, panel.inside.take_top(if area.lines() > 28 { 2 } else { 1 }));
    let Some(all) = app.lanes[Lane::Compare].runs().map(|runs| &runs.runs) else { return };
    let (greedy, first) = (&all[0], app.experiments.first_compared());
    let entry = |(index, run): (usize, &Run)| {
        let ids = run.ids();
        let (leaves, looping) = (departure(greedy, run, &vocabulary), find_loop(&ids));
        Entry {
            row: index,
            name: name(index, run, app.experiments.lineup()),
            aside: String::new(),
            shared: if index <= first { 0 } else { shared_start(&greedy.ids(), &ids) },
            looping,
            parts: leaves.is_some(),
            detail: if index <= first {
                looping.map(loop_note)
            } else {
                leaves.or(Some("keeps to the greedy text".into()))
            },
            figures: format!(
                "{:4.0}% {:6.2}",
                100.0 * compare::repetition(&ids),
                compare::mean_log_probability(run).max(-99.0)
            ),
            ids,
        }
    };
    runs::draw(
        canvas,
        app,
        panel,
        &all.iter().enumerate().skip(first).map(entry).collect::<Vec<_>>(),
        app.selected.run,
    );
}

pub fn conclusion(app: &App) -> Option<String> {
    app.lanes[Lane::Compare].finished_runs()?.split_first().map(|(greedy, runs)| summary(greedy, runs))
}
