//! An audit's prompts as a list, and a histogram of their gaps.

use ratatui::layout::Rect;
use ratatui::style::Style;

use super::canvas::{Canvas, Cut, Panel, Target, span};
use super::theme::{BOLD, PLAIN, REVERSED, Theme};
use crate::analysis::audit::{Audit, Finding, Grade};
use crate::analysis::margin::{Margin, Verdict};
use crate::text::format::{self, count};
use crate::text::{cells, one_line};
use crate::token::Spelling;

/// Each bin's name, and the gap under which it ends.
const BINS: [(&str, f64); 7] = [
    ("<0.1", 0.1),
    ("0.1-0.25", 0.25),
    ("0.25-0.5", 0.5),
    ("0.5-1", 1.0),
    ("1-2", 2.0),
    ("2-4", 4.0),
    ("4+", f64::INFINITY),
];

fn style(verdict: Verdict, theme: &Theme) -> Style {
    match verdict {
        Verdict::Flips => theme.error,
        Verdict::AtRisk => theme.tie,
        Verdict::Holds => theme.rank(2),
    }
}

pub fn list(
    canvas: &mut Canvas,
    mut panel: Panel,
    audit: &Audit,
    findings: &[&Finding],
    selected: usize,
    spelling: &Spelling,
) {
    let theme = canvas.theme;
    let is_numbered = audit.set().templates.len() > 1;
    let has_expected = audit.set().has_expected();
    let shows_result = has_expected || findings.iter().any(|finding| finding.answer.is_none());
    // Where there are right answers, those matter more than the figures.
    let shows_gap = !(has_expected && canvas.is_plain());
    let shows_race = !canvas.is_plain() && (!has_expected || panel.inside.cells() >= 120);
    let columns = |mut row: Rect| {
        let [cursor, result, verdict, gap, race] =
            [(2, true), (11, shows_result), (8, true), (16, shows_gap), (22, shows_race)]
                .map(|(width, is_shown)| row.take_left(if is_shown { width } else { 0 }));
        let mut expected = row.take_right(if has_expected { (row.cells() / 4).min(16) } else { 0 });
        expected.take_left(2);
        [cursor, result, verdict, gap, race, row.take_left(row.cells() / 2), row.skip_columns(2), expected]
    };
    let headings = [
        "",
        "answer",
        "verdict",
        if canvas.is_plain() { "gap ÷ rounding" } else { "gap ± rounding" },
        "closest race",
        if is_numbered { "template, prompt" } else { "prompt" },
        "reply",
        "expected",
    ];
    for (cell, heading) in columns(panel.inside.take_top(1)).into_iter().zip(headings) {
        canvas.put(cell, heading, theme.dim);
    }
    let first = (selected + 1).saturating_sub(panel.inside.lines());
    for (row, (index, finding)) in panel.inside.rows().zip(findings.iter().enumerate().skip(first)) {
        let [cursor, result, verdict, gap, race, prompt, reply, expected] = columns(row);

        let case = audit.case(finding);
        let is_selected = index == selected;
        canvas.target(row, Target::Run(index));
        canvas.put(cursor, if is_selected { "►" } else { "" }, BOLD);
        let outcome = audit.outcome(finding);
        let is_fine = matches!(outcome, Grade::Right | Grade::Answered);
        canvas.put(result, <&str>::from(outcome), if is_fine { PLAIN } else { theme.error });
        canvas.fit(expected, spelling.mask.apply(&one_line(case.expected().unwrap_or_default())), PLAIN);
        match &finding.margin {
            Some(margin) => draw_margin(canvas, [verdict, gap, race], finding, margin, spelling),
            None => _ = canvas.put(verdict, Verdict::name_of(None), theme.dim),
        }
        let number = case.template.filter(|_| is_numbered).map(|template| format!("{} ", template + 1));
        let gist = case.gist();
        let gist = spelling.mask.apply(&one_line(&gist[..gist.floor_char_boundary(1000)]));
        canvas.spans(
            prompt,
            [span(number.unwrap_or_default(), theme.fork), span(gist, if is_selected { REVERSED } else { BOLD })],
        );
        draw_reply(canvas, reply, finding, spelling);
    }
    let hidden = findings.len().saturating_sub(first + panel.inside.lines());
    if hidden > 0 {
        canvas.label(panel.bottom, &format!("↓ {} more", count(hidden)), theme.accent);
    }
}

fn draw_margin(
    canvas: &mut Canvas,
    [verdict, gap, race]: [Rect; 3],
    finding: &Finding,
    margin: &Margin,
    spelling: &Spelling,
) {
    let theme = canvas.theme;
    let closest = margin.closest;
    canvas.put(verdict, margin.verdict.name(), style(margin.verdict, theme));
    if let Some(chance) = margin.change_probability {
        canvas.put(gap, format!("{} of draws", format::percent(chance)), PLAIN);
    } else if canvas.is_plain() {
        // The list is in the order of this ratio.
        let ratio = Some(closest.wobbles(margin.wobble)).filter(|ratio| ratio.is_finite());
        canvas.put(gap, format!("{:>6}", format::decimal(ratio, 1)), PLAIN);
    } else {
        let wobble = format!("±{}", format::gap(Some(margin.wobble)));
        canvas.spans(gap, [span(cells::left(&format::gap(Some(closest.gap)), 7), PLAIN), span(wobble, theme.dim)]);
    }
    let spelling = spelling.after(&finding.reply[..closest.position - finding.prompt_length]);
    canvas.put(race, [closest.first, closest.second].map(|id| cells::head(&spelling.label(id), 9)).join(" / "), PLAIN);
}

/// So that the token of the closest race is in view, underlined.
fn draw_reply(canvas: &mut Canvas, row: Rect, finding: &Finding, spelling: &Spelling) {
    let mut pieces = spelling.pieces(&finding.reply);
    if let Some((last, _)) = pieces.last_mut().zip(finding.reply.last().filter(|&&id| spelling.vocabulary.is_stop(id)))
    {
        *last = " ‹end›".into();
    }
    let Some(margin) = finding.margin else {
        canvas.fit(row, pieces.concat().trim_start(), PLAIN);
        return;
    };
    let step = margin.closest.position - finding.prompt_length;
    let room = row.cells().saturating_sub(cells::width(&pieces[step]) + 1);
    let before = cells::tail(pieces[..step].concat().trim_start(), room);
    let closest = if step == 0 { pieces[step].trim_start() } else { &pieces[step] };
    let marked = style(margin.verdict, canvas.theme).underlined();
    canvas.spans(row, [span(before, PLAIN), span(closest, marked), span(pieces[step + 1..].concat(), PLAIN)]);
}

/// One column a bin, with the most fragile at its foot.
pub fn histogram(canvas: &mut Canvas, area: Rect, findings: &[&Finding]) {
    let theme = canvas.theme;
    let mut inside = canvas.panel(area, "How many prompts have each gap in their closest race").inside;
    let mut bins: [Vec<Verdict>; BINS.len()] = Default::default();
    for margin in findings.iter().filter_map(|finding| finding.margin) {
        let bin = BINS.iter().position(|&(_, end)| margin.closest.gap < end).unwrap_or(BINS.len() - 1);
        bins[bin].push(margin.verdict);
    }
    let most = bins.iter().map(Vec::len).max().unwrap_or(0).max(1);
    let width = inside.cells() / BINS.len();
    for ((name, _), verdicts) in BINS.iter().zip(&bins) {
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
