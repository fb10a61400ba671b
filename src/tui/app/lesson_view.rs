//! Paints a lesson: the box with the current step's text and choices, and the recap at the end.

use ratatui::layout::Rect;

use super::state::App;
use crate::lesson::Part;
use crate::session::lesson::player::LessonPlayer;
use crate::text::format::counted;
use crate::text::{cells, one_line};
use crate::tui::widgets::canvas::{Canvas, Cut, Target, span};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::plain_bars::MARGIN;
use crate::tui::widgets::theme::{BOLD, PLAIN, REVERSED, Theme};

/// Paints the box with the current lesson step's text and choices at the bottom of `area`, and shrinks `area` by the
/// rows used.
pub fn draw_box(canvas: &mut Canvas, area: &mut Rect, app: &App, player: &LessonPlayer) {
    let theme = canvas.theme;
    let spelled = player.words(&app.session.workspace, &app.session.screens);
    let mut lines = vec![Flow::default()];
    if let Some((feedback, is_fine)) = player.feedback() {
        lines[0].push(one_line(&feedback) + " ", if is_fine { theme.drawn } else { theme.tie });
    }
    // Once a multiple-choice question has been answered, show only the feedback, unless the step has follow-up text in
    // its `then` field.
    let is_said = player.is_revealed && player.step().then.is_none() && !player.step().choices().is_empty();
    let parts = if is_said { &[] } else { &player.script().0[..] };
    for (part, spelled) in parts.iter().zip(&spelled) {
        let style = if let Part::Figure(_) = part { theme.accent } else { PLAIN };
        for (index, words) in spelled.as_deref().unwrap_or("…").split('\n').enumerate() {
            if index > 0 {
                lines.push(Flow::default());
            }
            if let Some(line) = lines.last_mut() {
                line.push(one_line(words), style);
            }
        }
    }
    if player.is_writing() && app.session.workspace.draft.is_none() {
        let mut answer = Flow::of("Your answer: ", theme.accent);
        answer.push(player.written[player.index].clone(), BOLD);
        answer.push("▌", theme.accent);
        lines.push(answer);
    }
    let width = area.cells().saturating_sub(4);
    let choices = choices(player, width, theme);
    let rows_of = |line: &Flow| line.wrap(width, false).len().max(1);
    let rows = (lines.iter().map(rows_of).sum::<usize>() + choices.len()).max(3);
    let title = format!("{} · {} of {}", one_line(&player.lesson.title), player.index + 1, player.lesson.steps.len());
    let mut panel = canvas.panel_in(area.take_bottom(rows + 2), &title, theme.accent);
    let is_working = app.session.workspace.tasks.is_busy() || app.session.workspace.document.pending().is_some();
    if is_working && spelled.contains(&None) {
        canvas.put(panel.inside, "The model is working on this step…", theme.dim);
    } else {
        let below = panel.inside.take_bottom(choices.len());
        for line in &lines {
            line.draw(canvas, panel.inside.take_top(rows_of(line)));
        }
        below.rows().zip(choices).for_each(|(row, choices)| choices.draw(canvas, row));
    }
    if let Some(ballot) = app.session.workspace.audience().and_then(|audience| audience.ballot.as_ref()) {
        let votes = counted(ballot.counts.iter().sum(), "vote");
        canvas.label_right(
            panel.top,
            &format!("{votes} · V {} them", if ballot.is_shown { "hides" } else { "shows" }),
            theme.tie,
        );
    }
    if player.is_stopping {
        canvas.label(panel.bottom, "the slider stops here", theme.tie);
    }
    // Hide the lesson's key hints while the prompt editor is open, because the editor then receives those keys.
    if app.session.workspace.draft.is_none() {
        draw_keys(canvas, panel.bottom, player);
    }
}

fn draw_keys(canvas: &mut Canvas, edge: Rect, player: &LessonPlayer) {
    let key = |key: String, what: &str| [span(key, canvas.theme.accent), span(format!(" {what}"), PLAIN)];
    let first = match player.step().choices().len() {
        count if player.is_asking() => [key(format!("1-{count}"), "pick"), key("   →".into(), "show me")].concat(),
        _ => key("Enter".into(), player.next_words()).into(),
    };
    let keys = [first, key("   ←".into(), "back").into(), key("   Esc".into(), "leave").into()];
    canvas.label_spans(edge, keys.concat(), true);
}

/// Lays out the choices of a lesson's unanswered question, with as many on each row as fit whole. Returns no rows if no
/// question is waiting.
fn choices(player: &LessonPlayer, width: usize, theme: &Theme) -> Vec<Flow> {
    if !player.is_asking() {
        return Vec::new();
    }
    let mut rows: Vec<Flow> = Vec::new();
    let mut used = usize::MAX / 2;
    for (index, choice) in player.step().choices().iter().enumerate() {
        let choice = one_line(choice);
        let needed = cells::width(&choice) + 4;
        if used + needed > width {
            rows.push(Flow::default());
            used = 0;
        }
        let Some(row) = rows.last_mut() else { continue };
        let target = Some(Target::Choice(index));
        row.push(if used > 0 { "   " } else { "" }, PLAIN);
        row.push_target(format!(" {} ", index + 1), theme.accent.patch(REVERSED), target);
        row.push(" ", PLAIN);
        row.push_target(choice, if player.highlighted == Some(index) { REVERSED } else { BOLD }, target);
        used += needed + 3;
    }
    rows
}

pub fn draw_recap(canvas: &mut Canvas, area: Rect, player: &LessonPlayer) {
    let theme = canvas.theme;
    let lesson = &player.lesson;
    let panel = canvas.panel_in(area, &format!("{} · recap", one_line(&lesson.title)), theme.accent);
    let mut inside = panel.inside.skip_columns(MARGIN - 2);
    let gap = usize::from(inside.lines() >= 18);
    inside.take_top(gap);
    for point in &lesson.recap {
        let flow = Flow::of(one_line(point), BOLD);
        let rows = inside.take_top(flow.wrap(inside.cells().saturating_sub(2), false).len() + gap);
        canvas.put(rows, "•", theme.accent);
        flow.draw(canvas, rows.skip_columns(2));
    }
    inside.take_top(1);
    if let (right, asked @ 1..) = player.score() {
        canvas.put(inside.take_top(1 + gap), format!("You got {right} of {asked} right."), PLAIN);
    }
    if let Some((_, title)) = lesson.next() {
        canvas.spans(inside.take_top(1), [span("Next lesson: ", PLAIN), span(one_line(&title), theme.accent)]);
    }
    canvas.fit(inside.take_bottom(1), "Ctrl-X writes this lesson as a page to take home.", theme.dim);
    draw_keys(canvas, panel.bottom, player);
}
