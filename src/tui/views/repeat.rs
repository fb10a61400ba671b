//! The Lab's repeat check: one request, many times.

use ratatui::layout::Rect;

use crate::analysis::repeat::{self, Output};
use crate::model::Kernels;
use crate::report::repeat::BUSY_NOTE;
use crate::text::format::{count, counted};
use crate::tui::app::App;
use crate::tui::canvas::{Canvas, Cut, span};
use crate::tui::lanes::{Lane, Status};
use crate::tui::theme::{BOLD, PLAIN, REVERSED};
use crate::tui::widgets::runs::{self, Entry};

pub fn draw(canvas: &mut Canvas, app: &App, area: Rect) {
    let (theme, lab, mut panel) = (canvas.theme, app.setup.arithmetic, super::lab_panel(canvas, app, area));
    canvas.label_right(
        panel.top,
        match app.setup.spec.kernels {
            Kernels::Stock => "stock kernels",
            Kernels::Exact if lab.busy => "busy server",
            Kernels::Exact => "batch-invariant server",
        },
        if lab.busy { theme.tie } else { theme.accent },
    );
    runs::prompt(canvas, app, panel.inside.take_top(1));
    let (slot, vocabulary) = (&app.lanes[Lane::Repeat], app.vocabulary());
    let Some(all) = slot.runs() else { return };
    let fingerprint = app.request_source().fingerprint(&app.work.origin.model_hash);
    canvas.label_right(
        panel.bottom,
        &format!("{} rows computed · fingerprint {fingerprint}", count(all.rows_computed)),
        theme.dim,
    );
    let started = all.runs.iter().take_while(|run| !run.steps.is_empty()).count();
    let outputs = repeat::outputs(&all.runs[..started]);
    let so_far = if slot.status == Status::Done { "" } else { " so far" };
    let headline = format!(" {}{so_far} ", counted(outputs.len(), "distinct output"));
    let detail = format!(
        " in {}; all share the first {}",
        counted(started, "run"),
        counted(repeat::shared_prefix(&outputs), "token")
    );
    let style = if outputs.len() > 1 { theme.tie } else { theme.accent };
    let row = panel.inside.take_top(if area.lines() > 16 { 2 } else { 1 });
    canvas.spans(
        row.skip_columns(10),
        [span(headline, style.patch(REVERSED)), span(detail, if outputs.len() > 1 { BOLD } else { PLAIN })],
    );
    let entry = |(row, output): (usize, &Output)| Entry {
        row,
        name: format!("{} ×", output.count),
        aside: repeat::hash(&output.ids)[..8].into(),
        ids: output.ids.clone(),
        shared: output.fork.as_ref().map_or(0, |fork| fork.step),
        looping: None,
        parts: output.fork.is_some(),
        detail: output.fork.as_ref().map(|fork| {
            let (other, cause) =
                (repeat::hash(&outputs[fork.from].ids), fork.cause(output.run.is_greedy(), &vocabulary));
            format!("leaves {} at token {}: {cause}", &other[..8], fork.step + 1)
        }),
        figures: String::new(),
    };
    runs::draw(canvas, app, panel, &outputs.iter().enumerate().map(entry).collect::<Vec<_>>(), app.selected.output);
}

pub fn conclusion(app: &App) -> Option<String> {
    let (lab, is_greedy) = (app.setup.arithmetic, app.settings().sampling.is_greedy());
    let logit = app.lanes[Lane::Repeat].finished_runs()?.first()?.steps.first()?.logit;
    let is_coarse = lab.precision.is_coarse_near(logit);
    let caveat = if is_coarse { " Logits this large round coarsely, so most models show it less." } else { "" };
    Some(match () {
        () if lab.busy && is_greedy => format!("{BUSY_NOTE} T = 0 is no cure.{caveat}"),
        () if lab.busy => format!("{BUSY_NOTE} One seed is no cure, and 0 tries T = 0.{caveat}"),
        () if lab.noise > 0.0 => "Simulated noise differs in every run, whatever your seed.".into(),
        () if lab.has_chance() => "A coin settles each exact tie at T = 0, by the server's seed, not yours.".into(),
        () if app.setup.spec.kernels == Kernels::Stock => {
            "Stock kernels change their last bits with the batch; these runs share one.".into()
        }
        () => "Every sum has one order here, so every run has the same bits. b adds load.".into(),
    })
}
