//! Carries out each `Action`, which is a command from the user, on the user's work and the screens.

use super::screens::explore::influence;
use super::screens::lab;
use super::state::Session;
use super::way::Way;
use super::workspace::moves::Move;
use crate::analysis::watch::Words;
use crate::exploration::ScreenId;
use crate::sampling::{Bias, Stage, random};
use crate::session::action::Action;
use crate::session::screens::screen::Screen;
use crate::session::slider::Controls;
use crate::session::tasks::slots::Status;
use crate::session::workspace::history::Direction;
use crate::session::workspace::state::Workspace;
use crate::session::workspace::{chat, navigation, pending, pins, pipeline, scoring, watching};
use crate::text::mask::Mask;
use crate::view::chart::RowNote;

/// The result of `Session::act`, which says whether that method has dealt with the user's action, or the user interface
/// that called it must carry the action out.
#[derive(Clone, Copy, PartialEq)]
pub enum Handled {
    /// `Session::act` has carried the user's action out, or has told the user why the action isn't available.
    BySession,
    /// The user's action is allowed, but the user interface that called `Session::act` must carry it out, because it
    /// needs a dialog, a menu or access to a file.
    ByFrontEnd,
}

impl Session {
    pub fn act(&mut self, action: Action) -> Handled {
        if let Err(why) = action.check(self.workspace.desk.screen, &self.workspace) {
            self.workspace.inform(why);
            return Handled::BySession;
        }
        self.workspace.desk.screen = screen_for(action, self.workspace.desk.screen);
        carry_out(self, action)
    }
}

fn carry_out(session: &mut Session, action: Action) -> Handled {
    let workspace = &mut session.workspace;
    workspace.look.shows_seed |=
        matches!(action, Action::Draw | Action::Play | Action::Deal | Action::Reseed | Action::TypeSeed);
    workspace.look.shows_next_draw |= matches!(action, Action::Deal | Action::Reseed);

    // Changing the number, length or kind of the runs on the Compare or Repeat screen will replace the stored replies
    // from a server, which may have cost money. Record such a change as an edit, so that it can be undone.
    let changes_experiment = matches!(action, Action::Runs(_) | Action::Length(_) | Action::Ladder | Action::Sweep(_));
    if changes_experiment && !workspace.replies.is_empty() {
        workspace.document.note_edit();
    }
    let screen = session.screens.get_mut(workspace.desk.screen);
    match action {
        Action::Across(_)
        | Action::Grow
        | Action::Fold
        | Action::DeleteBranch
        | Action::Ladder
        | Action::Sweep(_)
        | Action::CutTail
        | Action::Runs(_)
        | Action::Length(_)
        | Action::NextSplit
        | Action::NewServerSeed
        | Action::NextFlip
        | Action::FollowGreedy
        | Action::Busy
        | Action::Coin
        | Action::NextPlace(_)
        | Action::SelectRow(_)
        | Action::ShowGuesses
        | Action::DrawFromRoom
        | Action::DealFromRoom
        | Action::LetAllThrough
        | Action::CheckTheRest => screen.act(action, workspace),
        Action::Curves if workspace.desk.screen == ScreenId::Layers => screen.act(action, workspace),
        Action::Select(by) => screen.select(workspace, by),
        Action::Open => open(workspace, screen),

        Action::Nudge(slider, way) => {
            slider.nudge(&mut workspace.controls, way);
            workspace.desk.focus = slider;
            if !screen.conditions(workspace).shown_sliders(workspace).contains(&slider) {
                workspace.inform(format!(
                    "{} {}",
                    slider.name(&workspace.controls, &workspace.mask),
                    slider.shown(&workspace.controls)
                ));
            }
        }
        Action::NudgeFocused(way) => workspace.desk.focus.nudge(&mut workspace.controls, way),
        Action::Focus(way) => {
            let sliders = screen.conditions(workspace).shown_sliders(workspace);
            let index = sliders.iter().position(|&slider| slider == workspace.desk.focus).unwrap_or(0);
            if !sliders.is_empty() {
                workspace.desk.focus = sliders[way.around(index, sliders.len())];
            }
        }
        Action::Greedy => toggle_greedy(workspace, &mut session.temperature_before_greedy),
        Action::Reset => pipeline::reset(workspace),
        Action::AddStage(stage) => pipeline::add(workspace, stage),
        Action::AddWindow => pipeline::add_window(workspace),
        Action::Ban => pipeline::bias_selected(workspace, Bias::BAN),
        Action::MoveStage(way) => pipeline::move_focused(workspace, way),
        Action::SwitchStage => pipeline::switch_focused(workspace),
        Action::RemoveStage => pipeline::remove_focused(workspace),
        Action::Pipeline => {
            workspace.desk.shows_pipeline = !screen.conditions(workspace).shows_pipeline(workspace);
            if workspace.desk.shows_pipeline && !screen.conditions(workspace).shows_pipeline(workspace) {
                workspace.desk.screen = ScreenId::Explore;
            }
        }
        Action::Layers if workspace.desk.screen == ScreenId::Layers => workspace.desk.screen = ScreenId::Explore,
        Action::Layers => workspace.desk.screen = ScreenId::Layers,
        Action::Undo | Action::Redo => {
            let direction = if action == Action::Undo { Direction::Undo } else { Direction::Redo };
            if let Some(then) = navigation::travel(workspace, direction) {
                session.screens.take_back(workspace, &then);
            }
            session.screens.for_each(|screen| screen.act(Action::Cancel, workspace));
        }
        Action::NextOrder => next_order(workspace),
        Action::Reseed => {
            let Controls { settings, lab } = &mut workspace.controls;
            settings.seed = random::next_seed(settings.seed, lab.server_seed as usize);
        }
        Action::NextPrecision if workspace.desk.screen.is_lab() => lab::shared::next_precision(workspace, Way::Forward),
        Action::NextPrecision => {
            if let Some(arithmetic) = workspace.next_precision(workspace.document.arithmetic(), Way::Forward) {
                navigation::go_under(workspace, arithmetic);
            }
        }

        Action::Draw => navigation::queue(workspace, Move::WatchedDraw),
        Action::Take => navigation::queue(workspace, Move::Take),
        Action::Back => navigation::back(workspace),
        Action::ToPrompt => workspace.go(workspace.document.prompt_end()),
        Action::ToEnd => workspace.go(workspace.document.tree().end(workspace.document.cursor())),
        Action::NextTie => navigation::next_tie(workspace),
        Action::PreviousTie => navigation::previous_tie(workspace),
        Action::Play if workspace.moves.is_playing => workspace.moves.stop(),
        Action::Play => {
            workspace.moves.is_playing = true;
            navigation::queue(workspace, Move::Draw);
        }
        Action::Deal => deal(workspace, true),
        Action::Cancel => {
            workspace.look.shows_next_draw = false;
            workspace.moves.stop();
            workspace.tasks.stop();
            deal(workspace, false);
            session.screens.for_each(|screen| screen.act(Action::Cancel, workspace));
        }

        Action::Details => workspace.desk.details ^= true,
        Action::Mask => {
            let is_on = workspace.mask.switch == Mask::Off;
            workspace.mask.switch = if is_on { Mask::On } else { Mask::Off };
            workspace.inform(if is_on { "Obscene words are masked." } else { "The mask is off: every word shows." });
        }
        Action::AskRoom => session.screens.room.ask(workspace),
        Action::CloseRoom => {
            workspace.inform("The room has closed.");
            session.close_room();
        }
        Action::Votes => {
            if let Some(ballot) = workspace.audience.as_mut().and_then(|audience| audience.ballot.as_mut()) {
                ballot.is_shown ^= true;
            }
        }
        Action::Tokens => workspace.look.shows_tokens ^= true,
        Action::NextMessage => chat::write_next_message(workspace),
        Action::Influence => influence::toggle(workspace),
        Action::Closest => session.screens.explore.seek_closest(workspace),
        Action::Pin => pins::toggle(workspace),
        Action::Unpin => pins::remove_all(workspace),
        Action::Colour => workspace.look.colouring = workspace.look.colouring.next(),
        Action::Steps => {
            workspace.look.row_note = (workspace.look.row_note != Some(RowNote::Steps)).then_some(RowNote::Steps)
        }
        Action::BigText => workspace.look.big_text ^= true,
        Action::Scale => session.screens.explore.next_scale(workspace),
        Action::Curves => session.screens.explore.toggle_curves(workspace),
        Action::Show(screen) => workspace.desk.screen = screen,
        Action::Lab => {
            workspace.desk.screen = match ScreenId::LAB.iter().position(|&panel| panel == workspace.desk.screen) {
                Some(index) => ScreenId::LAB[(index + 1) % ScreenId::LAB.len()],
                None => session.screens.lab(),
            }
        }

        Action::StopWatching => {
            workspace.document.note_edit();
            watching::set(workspace, Words::default(), None);
        }
        Action::TypeValue
        | Action::TypeSeed
        | Action::Yours
        | Action::Beams
        | Action::ReadPrompts
        | Action::Explain
        | Action::Diff
        | Action::DiffText
        | Action::Watch
        | Action::Find
        | Action::FillBlank
        | Action::Edit
        | Action::Save
        | Action::Examples
        | Action::Export
        | Action::Slide
        | Action::Palette
        | Action::Models
        | Action::Server
        | Action::Chat
        | Action::Lessons
        | Action::Help
        | Action::OpenRoom
        | Action::Invite
        | Action::LetThrough
        | Action::Quit => return Handled::ByFrontEnd,
    }
    Handled::BySession
}

/// Returns the screen to show for this action. An action on the chart switches to Explore, an action on Compare's runs
/// switches to Compare, and any other action stays on the screen `shown`.
fn screen_for(action: Action, shown: ScreenId) -> ScreenId {
    use Action::*;
    match action {
        Find
        | Action::Watch
        | FillBlank
        | Steps
        | Deal
        | Scale
        | Pin
        | Tokens
        | Influence
        | Closest
        | Ban
        | AddStage(Stage::Bias) => ScreenId::Explore,
        Curves if shown != ScreenId::Layers => ScreenId::Explore,
        Yours | Beams | Sweep(_) | CutTail => ScreenId::Compare,
        _ => shown,
    }
}

/// Handles the Enter key. It retries a model that failed to load, or starts the screen's background task if that has
/// failed, was stopped, or waits for the user's permission to contact a server. Otherwise it opens the selected item in
/// Explore.
fn open(workspace: &mut Workspace, screen: &mut dyn Screen) {
    let conditions = screen.conditions(workspace);
    if pending::has_failed(workspace) {
        workspace.models.forget_failures();
    } else if matches!(
        workspace.tasks.status(conditions.main_task()),
        Some(Status::Held | Status::Stopped | Status::Failed(_))
    ) {
        workspace.tasks.forget(conditions.main_task());
        workspace.consent.allow_tasks(conditions.tasks);
    } else {
        screen.open(workspace);
        workspace.desk.screen = ScreenId::Explore;
    }
}

fn toggle_greedy(workspace: &mut Workspace, temperature_before: &mut f64) {
    let sampling = &mut workspace.controls.settings.sampling;
    if sampling.is_greedy() {
        sampling.set(Stage::Temperature, *temperature_before);
        scoring::refit_axis(workspace);
    } else {
        *temperature_before = sampling.temperature();
        sampling.set(Stage::Temperature, 0.0);
    }
}

fn next_order(workspace: &mut Workspace) {
    let order = workspace.settings().sampling.order.next();
    workspace.controls.settings.sampling.order = order;
    let stages = order.stages().into_iter().filter(|&stage| stage.is_basic() || workspace.sampling().is_on(stage));
    let stages = stages.map(Stage::label).collect::<Vec<_>>().join(", then ");
    workspace.inform(format!("The order of {}: {stages}.", order.name().unwrap_or_default()));
}

fn deal(workspace: &mut Workspace, again: bool) {
    if let Some(chart) = &mut workspace.charts.live {
        chart.deal(again);
    }
}
