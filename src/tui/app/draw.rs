//! Renders a whole frame: the current screen, and the header, footer and dialogs around it. Rendering doesn't change
//! the user's work, and records which areas the mouse can click.

use anyhow::Result;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::dialog::Dialog;
use super::state::App;
use super::{alerts, footer, keymap, lesson_view, palette};
use crate::exploration::ScreenId;
use crate::lesson::Scene;
use crate::model::Kernels;
use crate::sampling::Stage;
use crate::scorer::{Provenance, ScorerId, Source};
use crate::session::export::ExportKind;
use crate::session::screens::lab::experts;
use crate::session::slider::Slider;
use crate::text::cells;
use crate::text::format::{count, counted};
use crate::tui::screens;
use crate::tui::widgets::canvas::{Canvas, Cut, Detail, Target, span};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::overlay::{self, MenuItem};
use crate::tui::widgets::theme::{BOLD, PLAIN, Theme};
use crate::tui::widgets::{chrome, invitation, pipeline, plain_bars, sliders, svg, text, votes};
use crate::view::colouring::Colouring;

const ABOUT_GPT2: &str = "GPT-2 is small and from 2019: it continues text, and knows few facts.";
const SMALLEST: (u16, u16) = (50, 16);

impl App {
    /// Renders a frame into `buffer`, and returns the position of the text caret if there is one. Mouse events are
    /// matched against this frame until the next one is rendered.
    pub(in crate::tui) fn draw(&mut self, buffer: &mut Buffer, theme: &Theme) -> Option<Position> {
        self.set_size((buffer.area.width, buffer.area.height));
        let mut canvas = Canvas::new(buffer, theme, detail(self));
        frame(&mut canvas, self, true);
        self.targets = canvas.targets;
        self.targets.iter().rfind(|(_, target)| *target == Target::Caret).map(|(area, _)| area.as_position())
    }

    /// Returns the bytes of an exported file. A picture of the terminal screen is rendered here, and every other kind
    /// of export is left to `Session::export`.
    pub fn export(&self, kind: &ExportKind) -> Result<Vec<u8>> {
        match kind {
            ExportKind::Picture(choices) if !choices.is_slide => {
                let theme = if choices.is_light { &Theme::LIGHT } else { &Theme::DARK };
                choices.encode(svg::render(&picture(self, theme), theme, &choices.title))
            }
            _ => self.session.export(kind),
        }
    }
}

fn detail(app: &App) -> Detail {
    if app.session.workspace.desk.details { Detail::Full } else { Detail::Plain }
}

pub fn blank(app: &App) -> Buffer {
    Buffer::empty(Rect::new(0, 0, app.size.width, app.size.height))
}

/// Renders the current screen for export as a picture, without the key hints, notices and dialogs.
pub fn picture(app: &App, theme: &Theme) -> Buffer {
    let mut buffer = blank(app);
    frame(&mut Canvas::new(&mut buffer, theme, detail(app)), app, false);
    buffer
}

fn frame(canvas: &mut Canvas, app: &App, is_live: bool) {
    let theme = canvas.theme;
    let workspace = &app.session.workspace;
    let mut area = canvas.buffer.area;
    let (columns, rows) = SMALLEST;
    if area.width < columns || area.height < rows {
        let message =
            format!("The window is too small: neartie needs {columns}×{rows}, and is best from 80×24. q quits.");
        return Flow::of(message, BOLD).draw(canvas, area);
    }
    let bottom_row = area.take_bottom(usize::from(is_live));
    let above_footer = area;
    let after_tabs = chrome::header(
        canvas,
        &mut area,
        &app.session.screens.tabs(workspace),
        workspace.desk.screen,
        source_line(app, theme, is_live),
    );
    let recap = app.session.lesson.as_ref().filter(|player| player.is_at_recap);
    if let Some(player) = app.session.lesson.as_ref().filter(|player| !player.is_at_recap) {
        lesson_view::draw_box(canvas, &mut area, app, player);
    }
    let alert = if is_live { alerts::urgent(&app.session, theme) } else { None };
    if let Some(flow) = alert.or_else(|| {
        app.session.lesson.is_none().then(|| Flow::of_remark(app.session.screen().sentence(workspace), theme))
    }) {
        let margin = if workspace.desk.details { 1 } else { plain_bars::MARGIN };
        let rows = flow.wrap(area.cells() - margin, false).len().clamp(1, 4);
        // In the plain view, if the window is tall enough, reserve at least two rows for the message, so that the chart
        // doesn't move when the message's length changes.
        let mut room = area.take_bottom(if workspace.desk.details || area.lines() < 20 { rows } else { rows.max(2) });
        flow.draw(canvas, room.take_bottom(rows).skip_columns(margin));
    }
    match recap {
        Some(player) => lesson_view::draw_recap(canvas, area, player),
        None if let Some((_, votes)) = app.session.shown_votes() => votes::draw(canvas, area, &votes),
        None if app.session.shows_only_text() => only_text(canvas, app, area),
        None => screen_with_sliders(canvas, app, area),
    }
    chrome::mask_note(canvas, after_tabs);
    if !is_live {
        return;
    }
    match &app.dialog {
        Some(Dialog::Help { scroll }) => {
            let about = is_gpt2(app).then_some(ABOUT_GPT2);
            overlay::help(canvas, above_footer, &keymap::for_help(workspace), *scroll, about)
        }
        Some(Dialog::Menu(menu) | Dialog::Models(menu, _)) => {
            overlay::menu(canvas, above_footer, menu.title, &menu.items, menu.selected)
        }
        Some(Dialog::Invitation)
            if let Some((invitation, audience)) = app.invitation.as_ref().zip(workspace.audience()) =>
        {
            invitation::draw(canvas, above_footer, invitation, audience.joined);
        }
        Some(Dialog::Palette(palette)) => {
            let item = |entry: &palette::NamedAction| MenuItem { name: entry.name.clone(), note: entry.key.clone() };
            let items: Vec<MenuItem> = palette.matches().into_iter().map(item).collect();
            overlay::palette(canvas, above_footer, &palette.query, &items, palette.selected);
        }
        _ => {}
    }
    footer::draw(canvas, app, bottom_row.skip_columns(1));
}

fn screen_with_sliders(canvas: &mut Canvas, app: &App, mut area: Rect) {
    let workspace = &app.session.workspace;
    let (conditions, ui) = (app.session.conditions(), app.ui());
    let mut shown = conditions.shown_sliders(workspace);
    if conditions.shows_pipeline(workspace) {
        let room = area.take_bottom(pipeline::height(&shown).min(area.lines() / 2));
        pipeline::draw(canvas, room, &ui.sliders(), &shown);
    } else if shown.contains(&Slider::Stage(Stage::Temperature)) {
        // In the detailed view, leave the slider for the near-tie threshold out of the usual list of sliders. The Tree
        // screen paints it on the border of a box instead, as the Noise screen does with the noise slider.
        shown.retain(|&slider| slider != Slider::TieGap || !workspace.desk.details);
        // A lesson's text needs space, so the plain view hides the sliders that the current step doesn't use.
        if !workspace.desk.details
            && let Some(player) = &app.session.lesson
        {
            let is_used = |slider: &Slider| {
                let goal = player.step().goal.iter().flat_map(Scene::stages);
                !slider.is_at_default(&workspace.controls)
                    || goal.map(|(stage, _)| Slider::Stage(stage)).any(|goal| goal == *slider)
            };
            shown.retain(|slider| {
                *slider == Slider::Stage(Stage::Temperature) || *slider == workspace.desk.focus || is_used(slider)
            });
        }
        sliders::draw(canvas, &mut area, &ui.sliders(), &shown);
    }
    if workspace.draft.is_some() && workspace.desk.screen != ScreenId::Explore {
        text::panel(canvas, area.take_top(4), &ui.text(), 0);
    }
    (screens::of(workspace.desk.screen).draw)(canvas, &ui, area);
}

fn only_text(canvas: &mut Canvas, app: &App, area: Rect) {
    let mut text = app.ui().text();
    text.running.ends_at_cursor = true;
    if app.session.lesson.as_ref().is_some_and(|player| player.covers_view()) {
        text.running.colouring = Colouring::default();
    }
    // With typed-in scores, the text area lists the scores. Paint nothing while a lesson waits for an answer, as the
    // list would give the answer away.
    if app.session.is_held_still() && !app.session.workspace.capabilities().reads_text {
        return;
    }
    let mut area = area.skip_columns(plain_bars::MARGIN);
    area.take_right(1);
    area.take_top(area.lines().saturating_sub(text::rows_needed(canvas, &text, area.cells())) / 2);
    text::draw(canvas, area, &text, &|_| None);
}

fn is_gpt2(app: &App) -> bool {
    app.session.workspace.document.source().scorer == ScorerId::default()
}

/// Builds the header's description of where the numbers come from, such as the model, the arithmetic and the seed.
/// `is_live` is true for the terminal and false for an exported picture, which leaves out a server's address so as not
/// to reveal it.
fn source_line(app: &App, theme: &Theme, is_live: bool) -> Vec<Span<'static>> {
    let workspace = &app.session.workspace;
    if let Some(model) = experts::recorded_model(workspace) {
        return vec![span("recorded ", theme.tie), span(format!("{model} "), PLAIN)];
    }
    let conditions = app.session.conditions();
    let Source { scorer, arithmetic } = conditions.source.clone();
    let provenance = workspace.provenance(&scorer);
    let title = if is_live { provenance.title.clone() } else { provenance.public_title() };
    let Provenance { capabilities, requests, .. } = provenance;
    let name = cells::head(&title, if capabilities.costs_requests { 44 } else { 24 });
    let stock = if scorer.model().is_some_and(|model| model.kernels == Kernels::Stock) { " · stock" } else { "" };
    let recorded = if workspace.models.is_recorded(&scorer) { "recorded " } else { "" };
    let seed = workspace.settings().seed;
    let arithmetic = if !capabilities.scores_new_text {
        String::new()
    } else if workspace.is_cut_off(workspace.model()) {
        " · saved, not connected".into()
    } else if capabilities.costs_requests {
        format!(" · {}", counted(requests, "request"))
    } else if workspace.desk.details || !arithmetic.is_default() {
        format!(" · {arithmetic}")
    } else {
        String::new()
    };
    let shows_seed = match app.session.lesson {
        Some(_) => workspace.desk.details || workspace.desk.screen == ScreenId::Repeat,
        None => {
            workspace.desk.details || workspace.look.shows_seed || !app.session.workspace.desk.screen.shows_cursor()
        }
    };
    let shows_seed = shows_seed
        && !matches!(workspace.desk.screen, ScreenId::Audit | ScreenId::Explain | ScreenId::Diff | ScreenId::Room);
    let seed = if shows_seed {
        format!(" · seed {seed}")
    } else if is_gpt2(app) && arithmetic.is_empty() && app.session.lesson.is_none() {
        ", a small, old model".into()
    } else {
        String::new()
    };
    // Penalties also apply on screens that have no sliders for them, so on those screens the header lists the
    // penalties.
    let greedy = conditions.settings.sampling.to_greedy();
    let is_unseen = greedy.adjusts() && !conditions.follows_temperature();
    let penalties =
        if is_unseen { format!(" · {}", workspace.mask.apply(&greedy.to_string())) } else { String::new() };
    let joined =
        workspace.audience().map(|audience| format!("{} joined · ", count(audience.joined))).unwrap_or_default();
    vec![
        span(joined, theme.accent),
        span(recorded, theme.tie),
        span(format!("{name}{stock}{arithmetic}{penalties}{seed} "), PLAIN),
    ]
}
