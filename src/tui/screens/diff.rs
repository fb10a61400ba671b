//! Where do two models part? A text, coloured by how far their charts are apart at each place.

use std::sync::Arc;

use anyhow::{Context, Result};
use crossterm::event::KeyCode::*;
use ratatui::layout::Rect;

use super::screen::Screen;
use super::{passage, status};
use crate::analysis::Job;
use crate::analysis::diff::{Diff, DiffRecord, Difference, GapBand, Versus};
use crate::analysis::passage::Passage;
use crate::drawing::{Bar, Bars, Body, Drawing, Panel};
use crate::exploration::{Pin, ScreenId, ViewState};
use crate::lesson::Figure;
use crate::limits;
use crate::report::diff::{answer, band_name, divergence, flip_share, names};
use crate::report::{self, Block, Report, Request};
use crate::sampling::{Sampling, Settings};
use crate::scorer::Prefix;
use crate::text::format::{self, count, percent};
use crate::text::one_line;
use crate::tui::drawings;
use crate::tui::input::action::Action;
use crate::tui::input::binding::{Binding, bind};
use crate::tui::input::slider::Slider;
use crate::tui::tasks::protocol::{Priority, SlotId};
use crate::tui::tasks::slots::{Status, TaskSlot};
use crate::tui::widgets::canvas::{Canvas, Cut};
use crate::tui::widgets::flow::Flow;
use crate::tui::widgets::passage::{LabelledBar, Mark, PassageView, draw_bars};
use crate::tui::widgets::text::{Colouring, heat_of};
use crate::tui::widgets::theme::{PLAIN, Theme};
use crate::tui::workspace::state::Workspace;

const DIFF: TaskSlot<Diff> = TaskSlot::new("diff", Priority::Experiment).stoppable();
const ROWS_A_PAGE: usize = 100;
const BY_GAP: &str = "How often the top token flips, by its lead";

#[derive(Default)]
pub struct DiffScreen {
    pub versus: Versus,
    /// Without one that fits the model, the text on screen stands in.
    record: Option<DiffRecord>,
    /// For the models on screen, as far as it has got; or why there is none.
    job: Option<Result<Diff, String>>,
    /// A position.
    selected: usize,
}

impl DiffScreen {
    /// On the text that this screen shows, or else on that of Explore.
    pub fn compare_with(&mut self, versus: Versus, workspace: &mut Workspace) -> Result<()> {
        versus.source(workspace.document.source()).map_err(anyhow::Error::msg)?;
        let recorded = self.own_record(workspace).map(|record| &record.passage);
        let passage = match self.diff().map(|diff| &diff.passage).or(recorded.filter(|_| workspace.screen == self.id()))
        {
            Some(passage) => (**passage).clone(),
            None => passage::on_screen(workspace).context("the model hasn't loaded yet")??,
        };
        self.show(DiffRecord::new(passage, versus), workspace);
        Ok(())
    }

    pub fn set_text(&mut self, text: &str, workspace: &mut Workspace) -> Result<()> {
        let passage = Passage::of_text(text, workspace.model_info().context("the model hasn't loaded yet")?)?;
        workspace.mask.spare(text);
        self.show(DiffRecord::new(passage, self.versus.clone()), workspace);
        Ok(())
    }

    fn show(&mut self, record: DiffRecord, workspace: &mut Workspace) {
        *self = Self { versus: record.versus.clone(), record: Some(record), ..Self::default() };
        workspace.models.forget_failures();
        workspace.document.note_edit();
        workspace.screen = ScreenId::Diff;
    }

    fn diff(&self) -> Option<&Diff> {
        self.job.as_ref()?.as_ref().ok()
    }

    fn own_record(&self, workspace: &Workspace) -> Option<&DiffRecord> {
        self.record.as_ref().filter(|record| passage::fits(&record.passage, workspace))
    }

    /// Done, or stopped part-way.
    fn finished(&self, workspace: &Workspace) -> Option<&Diff> {
        self.diff()
            .filter(|diff| !diff.positions.is_empty() && (diff.is_done() || !workspace.tasks.is_running(DIFF.id)))
    }

    fn plan(&mut self, workspace: &Workspace) -> Option<Result<Diff, String>> {
        let source = Some(workspace.document.source()).filter(|_| workspace.document.pending().is_none())?;
        if self.diff().is_some_and(|diff| diff.sources[0] == *source && diff.versus == self.versus) {
            return self.job.take();
        }
        if let Err(why) = self.versus.source(source) {
            return Some(Err(why.into()));
        }
        let first = workspace.model_info()?;
        let second = self.versus.model().map_or(Some(first), |model| workspace.models.info(model))?;
        let record = match self.own_record(workspace).cloned() {
            Some(record) => Ok(DiffRecord { versus: self.versus.clone(), ..record }),
            None => passage::on_screen(workspace)?.map(|passage| DiffRecord::new(passage, self.versus.clone())),
        };
        Some(record.and_then(|record| Diff::new(&record, source, [first, second])).map_err(|error| error.to_string()))
    }

    fn view<'a>(&self, diff: &'a Diff, workspace: &Workspace) -> PassageView<'a> {
        let mark = |position| {
            let difference = diff.at(position)?;
            Some(Mark { heat: heat_of(Colouring::Divergence, difference.kl)?, is_flagged: difference.is_parting() })
        };
        PassageView {
            passage: &diff.passage,
            last: diff.passage.ids.len(),
            selected: self.selected,
            mark: Box::new(mark),
            colouring: Colouring::Divergence,
            flag: ("≠", "marks another top token"),
            spelling: workspace.spelling(),
        }
    }

    fn draw_selected(&self, canvas: &mut Canvas, workspace: &Workspace, area: &mut Rect, diff: &Diff, at: &Difference) {
        let spelling = workspace.spelling().after(&diff.passage.ids[..self.selected]);
        let most = at.best[0].1.max(at.best[1].1);
        let notes = [
            (format!("leads by {}", format::gap(at.gap)), PLAIN),
            (if at.is_parting() { "≠ another token".into() } else { String::new() }, canvas.theme.error),
        ];
        let bar = |((name, (id, chance)), note): ((String, (_, f64)), _)| LabelledBar {
            name,
            label: spelling.label(id),
            length: chance / most,
            figure: percent(chance),
            note,
        };
        let bars: Vec<LabelledBar> = names(diff).into_iter().zip(at.best).zip(notes).map(bar).collect();
        draw_bars(canvas, area, &format!("Their top tokens at ►, with a divergence of {}", divergence(at.kl)), &bars);
    }
}

fn flips_in_words(band: &GapBand) -> String {
    format!("{} of {}", count(band.flips), count(band.count))
}

impl Screen for DiffScreen {
    fn id(&self) -> ScreenId {
        ScreenId::Diff
    }

    fn bindings(&self) -> Vec<Binding> {
        let own = [
            bind([(Char('y'), Action::DiffText)], "text", "type or paste another text"),
            bind([(Char('b'), Action::Diff)], "versus", "compare with another model or precision"),
        ];
        passage::keys("parting", "parting").into_iter().chain(own).collect()
    }

    fn handle(&mut self, action: Action, workspace: &mut Workspace) {
        let Some(diff) = self.diff() else { return };
        let is_parting = |position| diff.at(position).is_some_and(Difference::is_parting);
        match action {
            Action::Across(right) => self.select(workspace, if right { 1 } else { -1 }),
            Action::NextPlace(forward) => {
                match passage::seek(self.selected, forward, 1..=diff.positions.len(), is_parting) {
                    Some(position) => self.selected = position,
                    None => workspace.inform("Their top tokens are the same at every place that has been compared."),
                }
            }
            _ => {}
        }
    }

    fn footer(&self) -> &'static [Action] {
        &[Action::NextPlace(true), Action::Across(true), Action::Open, Action::DiffText, Action::Diff]
    }

    fn want_tasks(&self, workspace: &mut Workspace, _text: &Prefix) {
        if let Some(diff) = self.diff().filter(|diff| !diff.is_done() && workspace.can_score(&diff.sources[1])) {
            workspace.tasks.want(DIFF, diff.clone());
        }
    }

    fn update(&mut self, workspace: &mut Workspace) {
        if let Some(latest) = workspace.tasks.take_latest(DIFF).filter(|latest| self.diff() == Some(latest)) {
            let own = self.record.as_mut().filter(|record| Arc::ptr_eq(&record.passage, &latest.passage));
            own.into_iter().for_each(|record| *record = latest.record());
            self.job = Some(Ok(Arc::unwrap_or_clone(latest)));
        }
        workspace.versus = self.versus.model().cloned();
        self.job = if workspace.screen == self.id() { self.plan(workspace) } else { None };
        let Some(diff) = self.diff() else { return };
        // It opens at the first parting, once there is one.
        let first = diff.partings().next().map(|(position, _)| position).or(diff.is_done().then_some(1));
        self.selected = if self.selected == 0 { first.unwrap_or(0) } else { self.selected.min(diff.passage.ids.len()) };
    }

    fn draw(&self, canvas: &mut Canvas, workspace: &Workspace, mut area: Rect) {
        let Some(diff) = self.diff() else { return };
        let bands = diff.by_gap();
        let windows = diff.windows.in_words();
        Flow::of(windows.clone().unwrap_or_default(), canvas.theme.dim)
            .draw(canvas, area.take_bottom(if windows.is_some() { 2 } else { 0 }).skip_columns(2));
        // Where rows are few, as in a lesson, the text and the flips come first.
        let has_selected = area.lines() >= 19;
        let [first, second] = names(diff);
        let spare = bands.len() + 2 + if has_selected { 4 } else { 0 };
        self.view(diff, workspace).draw(canvas, &mut area, &format!("{first} against {second}"), spare);
        if let Some(difference) = diff.at(self.selected).filter(|_| has_selected) {
            self.draw_selected(canvas, workspace, &mut area, diff, difference);
        }
        let bar = |band: &GapBand| LabelledBar {
            name: band_name(band),
            label: String::new(),
            length: flip_share(band).unwrap_or(0.0),
            figure: flip_share(band).map(percent).unwrap_or_default(),
            note: (flips_in_words(band), canvas.theme.dim),
        };
        let bars = bands.each_ref().map(bar);
        draw_bars(canvas, &mut area, BY_GAP, &bars);
    }

    fn drawing(&self, workspace: &Workspace) -> Option<Drawing> {
        let diff = self.finished(workspace)?;
        let (mut bodies, part) = drawings::text::passage(&self.view(diff, workspace));
        let bar = |band: &GapBand| Bar {
            label: band_name(band),
            value: flip_share(band).unwrap_or(0.0),
            figure: flip_share(band).map(percent).unwrap_or_default(),
            note: flips_in_words(band),
            ..Bar::default()
        };
        let by_gap = Body::Bars(Bars { axis: 1.0, ..Bars::of(diff.by_gap().iter().map(bar).collect()) });
        bodies
            .extend([Body::Panels(vec![Panel { heading: BY_GAP.into(), body: by_gap }]), Body::sentence(answer(diff))]);
        let notes = part.into_iter().chain(["≠ marks another top token".into()]).chain(diff.windows.in_words());
        Some(Drawing { text: Vec::new(), bodies, notes: notes.collect() })
    }

    fn blocks(&self, workspace: &Workspace) -> Option<Vec<Block>> {
        Some(report::diff::blocks(self.finished(workspace)?, &workspace.spelling(), ROWS_A_PAGE).split_off(2))
    }

    fn sentence(&self, workspace: &Workspace, theme: &Theme) -> Flow {
        match &self.job {
            None => Flow::default(),
            Some(Err(why)) => Flow::of(one_line(&format!("! There is no diff: {why}.")), theme.error),
            Some(Ok(diff)) => {
                let status = if diff.is_done() { Some(&Status::Done) } else { workspace.tasks.status(DIFF.id) };
                status::sentence(status, theme, status::running, || Some(answer(diff)))
            }
        }
    }

    fn report(&self, workspace: &Workspace, mut request: Request) -> Option<Result<Report>> {
        let diff = self.finished(workspace)?;
        request.setup.settings = self.settings(workspace);
        request.prompt = diff.passage.before(diff.passage.ids.len(), &diff.sources[0]);
        Some(report::diff::report(&request, diff))
    }

    fn select(&mut self, _: &mut Workspace, by: isize) {
        self.selected = self.selected.saturating_add_signed(by).max(1);
    }

    fn select_run(&mut self, position: usize) {
        self.selected = position;
    }

    fn open(&mut self, workspace: &mut Workspace) {
        let Some(diff) = self.diff() else { return };
        let position = passage::step(self.selected, 0, 1..=diff.passage.ids.len());
        passage::open(workspace, &diff.passage, diff.windows, position, &diff.sources[0]);
        let prefix = Prefix { source: diff.sources[1].clone(), ..workspace.prefix().unwrap_or_default() };
        let pin = Pin { prefix, sampling: workspace.sampling().clone() };
        // The user's own pins stay, as far as there is room; one from an earlier look makes way.
        let pins = workspace.document.edit_pins();
        pins.retain(|other| other.prefix.source != pin.prefix.source);
        pins.push(pin);
        pins.drain(..pins.len().saturating_sub(limits::PINS));
    }

    fn main_task(&self) -> SlotId {
        DIFF.id
    }

    fn shows_cursor(&self) -> bool {
        false
    }

    fn sliders(&self, _: &Workspace) -> Vec<Slider> {
        Vec::new()
    }

    fn settings(&self, workspace: &Workspace) -> Settings {
        workspace.settings().with(Sampling::default())
    }

    fn figure(&self, workspace: &Workspace, figure: Figure) -> Option<String> {
        let diff = self.finished(workspace)?;
        let [closest, .., widest] = diff.by_gap();
        match figure {
            Figure::SameTop => Some(percent(diff.same_top())),
            Figure::TieFlips => Some(flips_in_words(&closest)),
            Figure::ClearFlips => Some(flips_in_words(&widest)),
            _ => None,
        }
    }

    fn store(&self, saved: &mut ViewState) {
        saved.diff = self.record.clone();
    }

    fn restore(&mut self, saved: &ViewState) {
        let versus = saved.diff.as_ref().map(|record| record.versus.clone()).unwrap_or_default();
        *self = Self { versus, record: saved.diff.clone(), ..Self::default() };
    }
}
