//! View 2: where the text is fragile, and every path explored.

use ratatui::layout::Rect;

use crate::analysis::ties::{NearTie, near_ties};
use crate::text::format;
use crate::tui::app::App;
use crate::tui::canvas::{Canvas, Cut, Target};
use crate::tui::theme::{BOLD, PLAIN, REVERSED};
use crate::tui::widgets::{futures, outline, text, timeline};

pub fn draw(canvas: &mut Canvas, app: &App, mut area: Rect) {
    let is_roomy = area.lines() >= 30;
    if is_roomy {
        text::panel(canvas, app, area.take_top(5), 0);
    }
    timeline::draw(canvas, app, area.take_top(if is_roomy { 11 } else { 7 }));
    let below = area.take_bottom(if is_roomy { 5 } else { 4 });
    if futures::are_due(app) {
        let text = app.vocabulary().pieces(&app.work.tree.prefix(app.work.cursor).ids).concat();
        let title = format!("Near-tie after “{}”", crate::text::cells::tail(&text, below.cells().saturating_sub(22)));
        let panel = canvas.panel(below, &title);
        futures::draw(canvas, app, panel.inside, panel.bottom);
    } else if is_roomy {
        area = area.union(below);
    } else {
        text::panel(canvas, app, below, 0);
    }
    if area.cells() >= 76 {
        list(canvas, app, area.take_right((area.cells() / 3).clamp(29, 44)));
    }
    outline::draw(canvas, app, area);
}

/// The line's near-ties, closest first, with those inside the prompt set apart.
fn list(canvas: &mut Canvas, app: &App, area: Rect) {
    let (theme, tree, vocabulary) = (canvas.theme, &app.work.tree, app.vocabulary());
    let prompt_length = app.work.reply_start();
    let line = app.work.line();
    let summaries =
        line.iter().enumerate().filter_map(|(position, &node)| Some((position, tree[node].summary.as_ref()?)));
    let ties = near_ties(summaries, prompt_length, app.settings().tie_gap);
    let mut inside = canvas.panel(area, &format::counted(ties.len(), "near-tie")).inside;
    let selected = ties.iter().position(|tie| line[tie.position] == app.work.cursor);
    let mut has_heading = false;
    for &NearTie { position, in_prompt, gap, ref contenders } in
        ties.iter().skip(selected.map_or(0, |index| (index + 2).saturating_sub(inside.lines()))).take(inside.lines())
    {
        let node = line[position];
        if in_prompt && !std::mem::replace(&mut has_heading, true) {
            canvas.fit(inside.take_top(1), "in the prompt, can't flip", theme.dim);
        }
        let mut row = inside.take_top(1);
        canvas.target(row, Target::Node(node));
        canvas.put(row.take_left(7), format::gap(Some(gap)), if in_prompt { theme.dim } else { theme.tie });
        let names: Vec<String> = contenders.iter().map(|&id| vocabulary.label(id)).collect();
        let style = if in_prompt { PLAIN } else { BOLD };
        canvas.fit(row, names.join(" "), if node == app.work.cursor { REVERSED } else { style });
    }
}
