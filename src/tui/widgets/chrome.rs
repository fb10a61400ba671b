//! What surrounds every view: the tabs, the lesson's box, and the footer.

use ratatui::layout::Rect;

use super::flow::Flow;
use crate::exploration::ScreenId;
use crate::lesson::Part;
use crate::model::Kernels;
use crate::scorer::List;
use crate::text::format::{self, counted};
use crate::text::{cells, one_line};
use crate::tui::app::App;
use crate::tui::canvas::{Canvas, Cut, Target, span};
use crate::tui::dialog::{Dialog, Purpose};
use crate::tui::keymap;
use crate::tui::lanes::Lane;
use crate::tui::theme::{BOLD, PLAIN, REVERSED};
use crate::tui::tour::LessonPlayer;

/// The tabs, and where the figures come from, which gets a second row if it needs one.
pub fn header(canvas: &mut Canvas, app: &App, area: &mut Rect) {
    let mut row = area.take_top(1);
    let lab = if app.screen.is_lab() { app.screen } else { app.last_lab };
    for (name, screen) in [
        (" 1 Explore ", ScreenId::Explore),
        (" 2 Tree ", ScreenId::Tree),
        (" 3 Compare ", ScreenId::Compare),
        (" 4 Lab ", lab),
    ] {
        let tab = row.take_left(name.len());
        canvas.put(
            tab,
            name,
            if screen == app.screen { canvas.theme.accent.patch(REVERSED) } else { canvas.theme.dim },
        );
        canvas.target(tab, Target::ScreenId(screen));
    }
    let source = app.request_source();
    let name = match (source.scorer.typed_scores(), app.setup.spec.kernels) {
        (Some(_), _) => "typed-in scores".into(),
        (None, Kernels::Exact) => cells::head(&one_line(app.setup.spec.short_name()), 24),
        (None, Kernels::Stock) => cells::head(&one_line(app.setup.spec.short_name()), 24) + " · stock",
    };
    let recorded = if app.recording.is_some() && source.scorer.reads_text() { "recorded " } else { "" };
    let status = format!("{name} · {} · seed {} ", source.arithmetic, app.settings().seed);
    if cells::width(&status) + recorded.len() >= row.cells() {
        row = area.take_top(1);
    }
    canvas.spans_right(row, vec![span(recorded, canvas.theme.tie), span(status, PLAIN)]);
}

pub fn lesson(canvas: &mut Canvas, app: &App, tour: &LessonPlayer, area: &mut Rect) {
    let mut flow = Flow::default();
    let is_working = Lane::ALL.iter().any(|&lane| app.lanes[lane].is_running());
    for (part, words) in tour.script().0.iter().zip(app.words(tour)) {
        let words = words.unwrap_or_else(|| if is_working { "(computing)" } else { "…" }.into());
        flow.push(one_line(&words), if let Part::Figure(_) = part { canvas.theme.accent } else { PLAIN });
    }
    let rows = flow.wrap(area.cells().saturating_sub(4), false).len().max(3);
    let title = format!("{} · {} of {}", one_line(&tour.lesson.title), tour.index + 1, tour.lesson.steps.len());
    let panel = canvas.panel_in(area.take_bottom(rows + 2), &title, canvas.theme.accent);
    flow.draw(canvas, panel.inside);
    if tour.is_stopping {
        canvas.label(panel.bottom, "the slider stops here", canvas.theme.tie);
    }
    let key = |key, what: &str| [span(key, canvas.theme.accent), span(format!(" {what}"), PLAIN)];
    let keys = [key("Enter", tour.prompt()), key("   Backspace", "back"), key("   Esc", "leave the lesson")];
    canvas.label_spans(panel.bottom, keys.concat(), true);
}

pub fn footer(canvas: &mut Canvas, app: &App, row: Rect) {
    let theme = canvas.theme;
    let own =
        |keys: &[(&str, &'static str)]| keys.iter().map(|&(key, what)| (key.to_owned(), what)).collect::<Vec<_>>();
    let (mut row, named) = (row.skip_columns(1), |binding: &keymap::Binding| (binding.label(), binding.short));
    let keys = match &app.dialog {
        Some(Dialog::Editor(editor)) => {
            let tokens = editor
                .draft
                .iter()
                .flatten()
                .map(|(prefix, _)| counted(prefix.ids.len(), "token") + " ")
                .collect::<String>();
            canvas.put_right(row.take_right(tokens.len()), tokens, theme.dim);
            own(&[("Enter", "done"), ("Esc", "cancel"), ("Ctrl-J", "new line"), ("Ctrl-U", "clear")])
        }
        Some(Dialog::Line { purpose, text }) => {
            let (question, keys) = match purpose {
                Purpose::Value(slider) => {
                    (format!("{} = ", slider.name()), own(&[("Enter", "set"), ("Esc", "cancel")]))
                }
                Purpose::Find(ranks) => (
                    format!("Find a token ({} found): ", format::count(ranks.len())),
                    own(&[("Enter", "select"), ("↑ ↓", "other matches")]),
                ),
                Purpose::Scores(List::Logits(_)) => ("logits: ".into(), own(&[("Enter", "set"), ("Esc", "cancel")])),
                Purpose::Scores(List::Probs(_)) => ("probs: ".into(), own(&[("Enter", "set"), ("Esc", "cancel")])),
                Purpose::Save => ("Save as: ".into(), own(&[("Enter", "save"), ("Esc", "cancel")])),
                Purpose::Export(_) => ("Export to: ".into(), own(&[("Enter", "write"), ("Esc", "cancel")])),
            };
            row = canvas.put(row, question, theme.accent);
            row = canvas.put(row, cells::tail(&(one_line(text) + "▌  "), row.cells()), BOLD);
            keys
        }
        Some(Dialog::Replace(write)) => {
            let name = cells::tail(&one_line(&write.path.display().to_string()), row.cells().saturating_sub(44));
            row = canvas.put(row, format!("{name} exists. Replace it?  "), theme.tie);
            own(&[("y", "replace"), ("n", "keep")])
        }
        Some(Dialog::Menu { .. }) => own(&[("↑ ↓", "choose"), ("Enter", "open"), ("Esc", "close")]),
        Some(Dialog::Help { .. }) => own(&[("Esc", "close")]),
        None => {
            let always: Vec<_> = ["help", "quit"]
                .into_iter()
                .filter_map(|short| keymap::by_short(app.screen, short))
                .map(named)
                .collect();
            put_keys(canvas, row.take_right(always.iter().map(|(key, what)| key.len() + what.len() + 3).sum()), always);
            let works_now =
                |binding: &&keymap::Binding| app.tour.is_none() || !["open", "lessons"].contains(&binding.short);
            let say_pause = |(key, what)| (key, if what == "play" && app.playing { "pause" } else { what });
            keymap::footer(app.screen).filter(works_now).map(named).map(say_pause).collect()
        }
    };
    put_keys(canvas, row, keys);
}

/// As many as fit whole.
fn put_keys(canvas: &mut Canvas, mut row: Rect, keys: Vec<(String, &str)>) {
    for (key, what) in keys {
        if cells::width(&key) + what.len() + 3 > row.cells() {
            break;
        }
        row = canvas.spans(row, [span(key, canvas.theme.accent), span(format!(" {what}  "), canvas.theme.dim)]);
    }
}
