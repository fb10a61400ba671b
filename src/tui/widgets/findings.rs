//! Paints an audit's results: a list with one row for each prompt, and a histogram of the gaps in the prompts' closest
//! races.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, Panel, Target, span};
use super::theme::{BOLD, PLAIN, REVERSED, Theme};
use crate::analysis::verdict::Verdict;
use crate::text::cells;
use crate::text::format::{self, count};
use crate::view::audit::AuditView;
use crate::view::audit::rows::{AuditRow, ClosestRace};
use crate::view::margin::changes;

fn style(verdict: Verdict, theme: &Theme) -> Style {
    match verdict {
        Verdict::Flips => theme.error,
        Verdict::AtRisk => theme.tie,
        Verdict::Holds => theme.rank(2),
    }
}

pub fn list(canvas: &mut Canvas, mut panel: Panel, view: &AuditView, selected: usize) {
    let theme = canvas.theme;
    let AuditView { has_expected, shows_results: shows_result, .. } = *view;
    let is_numbered = view.templates.len() > 1;
    let shows_gap = !canvas.is_plain() && panel.inside.cells() >= 100 + 30 * usize::from(has_expected);
    let shows_race = !canvas.is_plain() && (!has_expected || panel.inside.cells() >= 120);
    let columns = |mut row: Rect| {
        let [cursor, result, verdict, chance, gap, race] =
            [(2, true), (11, shows_result), (8, true), (12, true), (14, shows_gap), (22, shows_race)]
                .map(|(width, is_shown)| row.take_left(if is_shown { width } else { 0 }));
        let mut expected = row.take_right(if has_expected { (row.cells() / 4).min(16) } else { 0 });
        expected.take_left(2);
        [cursor, result, verdict, chance, gap, race, row.take_left(row.cells() / 2), row.skip_columns(2), expected]
    };
    let headings = [
        "",
        "answer",
        "verdict",
        "changes",
        "gap ± wobble",
        "closest race",
        if is_numbered { "template, prompt" } else { "prompt" },
        "reply",
        "expected",
    ];
    for (cell, heading) in columns(panel.inside.take_top(1)).into_iter().zip(headings) {
        canvas.put(cell, heading, theme.dim);
    }
    let first = (selected + 1).saturating_sub(panel.inside.lines());
    for (row, finding) in panel.inside.rows().zip(view.rows.iter().filter(|finding| finding.place >= first)) {
        let [cursor, result, verdict, chance, gap, race, prompt, reply, expected] = columns(row);
        let index = finding.place;
        let is_selected = index == selected;
        canvas.target(row, Target::Run(index));
        canvas.put(cursor, if is_selected { "►" } else { "" }, BOLD);

        canvas.put(result, <&str>::from(finding.grade), if finding.is_fine() { PLAIN } else { theme.error });
        canvas.fit(expected, &finding.expected, PLAIN);
        match &finding.race {
            Some(closest) => draw_margin(canvas, [verdict, chance, gap, race], closest),
            None => _ = canvas.put(verdict, Verdict::name_of(None), theme.dim),
        }
        let number = finding.template.map(|template| format!("{template} "));
        canvas.spans(
            prompt,
            [
                span(number.unwrap_or_default(), theme.fork),
                span(&finding.gist, if is_selected { REVERSED } else { BOLD }),
            ],
        );
        draw_reply(canvas, reply, finding);
    }
    let hidden = view.checked.saturating_sub(first + panel.inside.lines());
    if hidden > 0 {
        canvas.label(panel.bottom, &format!("↓ {} more", count(hidden)), theme.accent);
    }
}

fn draw_margin(
    canvas: &mut Canvas,
    [verdict, chance, gap, race]: [Rect; 4],
    ClosestRace { margin, tokens, .. }: &ClosestRace,
) {
    let theme = canvas.theme;
    let closest = margin.closest;
    canvas.put(verdict, margin.verdict.name(), style(margin.verdict, theme));
    canvas.put(chance, changes(margin), PLAIN);
    let wobble = format!("±{}", format::gap(Some(margin.wobble)));
    canvas.spans(gap, [span(cells::left(&format::gap(Some(closest.gap)), 7), PLAIN), span(wobble, theme.dim)]);
    canvas.put(race, tokens.each_ref().map(|label| cells::head(label, 9)).join(" / "), PLAIN);
}

/// Paints an audited prompt's reply on one row. The token with the closest race is underlined, and the start of the
/// reply is shortened if needed to keep that token visible.
fn draw_reply(canvas: &mut Canvas, row: Rect, finding: &AuditRow) {
    let pieces = &finding.reply;
    let Some(ClosestRace { margin, step, .. }) = finding.race else {
        canvas.fit(row, pieces.concat().trim_start(), PLAIN);
        return;
    };

    let room = row.cells().saturating_sub(cells::width(&pieces[step]) + 1);
    let before = cells::tail(pieces[..step].concat().trim_start(), room);
    let closest = if step == 0 { pieces[step].trim_start() } else { &pieces[step] };
    let marked = style(margin.verdict, canvas.theme).underlined();
    canvas.spans(row, [span(before, PLAIN), span(closest, marked), span(pieces[step + 1..].concat(), PLAIN)]);
}

/// Paints a histogram of the gaps in the audited prompts' closest races. Each column is coloured by its prompts'
/// verdicts, with the most fragile at the bottom.
pub fn histogram(canvas: &mut Canvas, area: Rect, bins: &[(&str, Vec<Verdict>)]) {
    let theme = canvas.theme;
    let mut inside = canvas.panel(area, "How many prompts have each gap in their closest race").inside;

    let most = bins.iter().map(|(_, verdicts)| verdicts.len()).max().unwrap_or(0).max(1);
    let width = inside.cells() / bins.len();
    for (name, verdicts) in bins {
        let mut column = inside.take_left(width);
        canvas.put(column.take_bottom(1), name, theme.dim);
        let eighths = (verdicts.len() * column.lines() * 8).div_ceil(most);
        let bar_width = width.saturating_sub(count(most).len() + 2);
        for level in (0..eighths).step_by(8) {
            let glyph = ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"][(eighths - level).min(8) - 1];
            let row = column.take_bottom(1);
            let rest =
                canvas.put(row, glyph.repeat(bar_width), style(verdicts[level * verdicts.len() / eighths], theme));
            if level + 8 >= eighths {
                canvas.put(rest.skip_columns(1), count(verdicts.len()), BOLD);
            }
        }
    }
}
