//! The Lab's precisions: the same position in four number formats.

use ratatui::layout::Rect;

use crate::analysis::scan::Scan;
use crate::kernels::Precision;
use crate::text::format::{self, counted};
use crate::tui::app::App;
use crate::tui::canvas::{Canvas, Cut};
use crate::tui::lanes::Lane;
use crate::tui::theme::{BOLD, PLAIN, REVERSED};
use crate::tui::widgets::text;

pub fn draw(canvas: &mut Canvas, app: &App, mut area: Rect) {
    let (theme, scan) = (canvas.theme, app.lanes[Lane::Lab].scan());
    let mut columns = area.take_bottom(12.min(area.lines().saturating_sub(4)));
    let panel = super::lab_panel(canvas, app, area);
    canvas.label_right(panel.top, "≠ another precision picks another token", theme.error);
    let flips =
        |position| scan.is_some_and(|scan| (1..Precision::ALL.len()).any(|prefix| scan.flips(prefix, position)));
    text::draw(canvas, app, panel.inside, &|position| flips(position).then_some(("≠", theme.error)));
    let width = columns.cells() / Precision::ALL.len();
    for precision in Precision::ALL {
        let is_chosen = precision == app.setup.arithmetic.precision;
        let panel = canvas.panel_in(columns.take_left(width), "", if is_chosen { theme.accent } else { theme.faint });
        canvas.label(panel.top, precision.name(), if is_chosen { REVERSED } else { BOLD });
        scan.into_iter().for_each(|scan| column(canvas, app, panel.inside, scan, precision));
    }
}

fn column(canvas: &mut Canvas, app: &App, mut area: Rect, scan: &Scan, precision: Precision) {
    let (theme, vocabulary, prefix, position) =
        (canvas.theme, app.vocabulary(), precision as usize, app.work.position());
    let totals = area.take_bottom(2);
    let of = format::count(scan.readings[prefix].len());
    canvas.fit(
        totals.row(0),
        if prefix == 0 { format!("of {of} tokens:") } else { counted(scan.count_flips(prefix), "flip") },
        if prefix == 0 { theme.dim } else { PLAIN },
    );
    canvas.fit(totals.row(1), counted(scan.count_exact_ties(prefix), "exact tie"), PLAIN);
    let Some(reading) = scan.at(prefix, position) else { return };
    let step = match precision.step_near(reading.best_logit) {
        _ if precision == Precision::Int8 => "weights only".into(),
        step if step < 1e-3 => format!("step {step:.1e}"),
        step => format!("step {step}"),
    };
    canvas.fit(area.take_top(1), step, theme.dim);
    let verdict = match (scan.flips(prefix, position), reading.summary.gap()) {
        (true, Some(0.0)) => ("≠ exact tie".into(), theme.error),
        (true, gap) => (format!("≠ gap {}", format::gap(gap)), theme.error),
        (false, Some(0.0)) => ("= exact tie".into(), theme.tie),
        (false, gap) => (format!("gap {}", format::gap(gap)), BOLD),
    };
    canvas.fit(area.take_top(1), verdict.0, verdict.1);
    for (mut row, &(id, behind)) in area.rows().zip(&reading.summary.leaders) {
        // A token keeps the colour of its rank in f32.
        let rank =
            scan.at(0, position).and_then(|plain| plain.summary.leaders.iter().position(|leader| leader.0 == id));
        let logit = reading.best_logit - behind;
        let logit = if row.cells() >= 20 { format::logit(logit) } else { format!("{logit:.2}") };
        canvas.put_right(row.take_right(logit.len() + 1), logit, if behind == 0.0 { BOLD } else { PLAIN });
        canvas.fit(row, vocabulary.label(id), rank.map_or(PLAIN, |index| theme.rank(index + 1)).patch(BOLD));
    }
}

pub fn conclusion(app: &App) -> Option<String> {
    let logit = app.lanes[Lane::Lab].scan()?.at(0, app.work.position())?.best_logit;
    let step = Precision::Bf16.step_near(logit);
    Some(match Precision::Bf16.is_coarse_near(logit) {
        true => format!("Logits near {logit:.0} make bf16's step {step}: coarser than in most models."),
        false => format!("Near a logit of {logit:.2}, bf16's step is {step}; smaller gaps may vanish."),
    })
}
