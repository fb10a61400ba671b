//! What each action does.

use super::dialog::{Dialog, Menu, Question};
use super::message::{Effect, ModelPurpose};
use super::palette::Palette;
use super::state::App;
use super::{answers, model_picker};
use crate::analysis::watch::{Watch, Words};
use crate::exploration::ScreenId;
use crate::sampling::{Bias, Stage, random};
use crate::text::mask::Mask;
use crate::tui::input::action::Action;
use crate::tui::input::slider::Controls;
use crate::tui::screens::explain::ExplainScreen;
use crate::tui::screens::screen::Screen;
use crate::tui::screens::{influence, lab};
use crate::tui::tasks::slots::Status;
use crate::tui::workspace::history::Direction;
use crate::tui::workspace::state::{Move, Workspace};
use crate::tui::workspace::{chat, navigation, pending, pins, pipeline, scoring, watching};
use crate::view::chart::RowNote;

const USUAL_BEAMS: usize = 4;

pub fn act(app: &mut App, action: Action) {
    if let Err(why) = action.check(app.screen(), &app.workspace) {
        return app.workspace.inform(why);
    }
    app.workspace.screen = screen_for(action, app.workspace.screen);
    let workspace = &mut app.workspace;
    workspace.look.shows_seed |=
        matches!(action, Action::Draw | Action::Play | Action::Deal | Action::Reseed | Action::TypeSeed);
    workspace.look.shows_next_draw |= matches!(action, Action::Deal | Action::Reseed);
    workspace.arrows_move_slider = match action {
        Action::Focus(_) => !workspace.shows_pipeline,
        Action::NudgeFocused(_) | Action::Nudge(..) => workspace.arrows_move_slider,
        _ => false,
    };
    // Another size or line-up leads to other replies, which replace those that were paid for.
    let changes_experiment = matches!(action, Action::Runs(_) | Action::Length(_) | Action::Ladder | Action::Sweep(_));
    if changes_experiment && !workspace.replies.is_empty() {
        workspace.document.note_edit();
    }
    let screen = app.screens.get_mut(workspace.screen);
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
        | Action::CheckTheRest => screen.handle(action, workspace),
        Action::Curves if screen.id() == ScreenId::Layers => screen.handle(action, workspace),
        Action::Select(by) => screen.select(workspace, by),
        Action::Open => open(workspace, screen),

        Action::Nudge(slider, up) => {
            slider.nudge(&mut workspace.controls, up);
            workspace.focus = slider;
            if !screen.shown_sliders(workspace).contains(&slider) {
                workspace.inform(format!(
                    "{} {}",
                    slider.name(&workspace.controls, &workspace.mask),
                    slider.shown(&workspace.controls)
                ));
            }
        }
        Action::NudgeFocused(up) => workspace.focus.nudge(&mut workspace.controls, up),
        Action::Focus(forward) => {
            let sliders = screen.shown_sliders(workspace);
            let index = sliders.iter().position(|&slider| slider == workspace.focus).unwrap_or(0);
            if !sliders.is_empty() {
                workspace.focus = sliders[(index + if forward { 1 } else { sliders.len() - 1 }) % sliders.len()];
            }
        }
        Action::Greedy => toggle_greedy(workspace, &mut app.temperature_before_greedy),
        Action::Reset => pipeline::reset(workspace),
        Action::AddStage(stage) => pipeline::add(workspace, stage),
        Action::AddWindow => pipeline::add_window(workspace),
        Action::Ban => pipeline::bias_selected(workspace, Bias::BAN),
        Action::MoveStage(later) => pipeline::move_focused(workspace, later),
        Action::SwitchStage => pipeline::switch_focused(workspace),
        Action::RemoveStage => pipeline::remove_focused(workspace),
        Action::Pipeline => {
            workspace.shows_pipeline = !screen.shows_pipeline(workspace);
            if workspace.shows_pipeline && !screen.shows_pipeline(workspace) {
                workspace.screen = ScreenId::Explore;
            }
        }
        Action::Layers if screen.id() == ScreenId::Layers => workspace.screen = ScreenId::Explore,
        Action::Layers => workspace.screen = ScreenId::Layers,
        Action::Undo | Action::Redo => {
            let direction = if action == Action::Undo { Direction::Undo } else { Direction::Redo };
            if let Some(then) = navigation::travel(workspace, direction) {
                app.screens.take_back(workspace, &then);
            }
            app.screens.for_each(|screen| screen.stop());
        }
        Action::NextOrder => next_order(workspace),
        Action::Reseed => {
            let Controls { settings, lab } = &mut workspace.controls;
            settings.seed = random::next_seed(settings.seed, lab.server_seed as usize);
        }
        Action::NextPrecision if workspace.screen.is_lab() => lab::next_precision(workspace, true),
        Action::NextPrecision => {
            if let Some(arithmetic) = workspace.next_precision(workspace.document.arithmetic(), true) {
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
            app.screens.for_each(|screen| screen.stop());
        }

        Action::Details => {
            workspace.details ^= true;
            // A lesson's view is its own.
            app.effects.extend(app.lesson.is_none().then_some(Effect::RememberDetails(workspace.details)));
        }
        Action::Mask => {
            let is_on = workspace.mask.switch == Mask::Off;
            workspace.mask.switch = if is_on { Mask::On } else { Mask::Off };
            workspace.inform(if is_on { "Obscene words are masked." } else { "The mask is off: every word shows." });
        }
        Action::Tokens => workspace.look.shows_tokens ^= true,
        Action::NextMessage => chat::write_next_message(workspace),
        Action::Influence => influence::toggle(workspace),
        Action::Closest => app.screens.explore.seek_closest(workspace),
        Action::Pin => pins::toggle(workspace),
        Action::Unpin => pins::remove_all(workspace),
        Action::Colour => workspace.look.colouring = workspace.look.colouring.next(),
        Action::Steps => {
            workspace.look.row_note = (workspace.look.row_note != Some(RowNote::Steps)).then_some(RowNote::Steps)
        }
        Action::BigText => workspace.look.big_text ^= true,
        Action::Scale => app.screens.explore.next_scale(workspace),
        Action::Curves => app.screens.explore.toggle_curves(workspace),
        Action::Show(screen) => workspace.screen = screen,
        Action::Lab => {
            workspace.screen = match ScreenId::LAB.iter().position(|&panel| panel == workspace.screen) {
                Some(index) => ScreenId::LAB[(index + 1) % ScreenId::LAB.len()],
                None => app.screens.lab(),
            }
        }

        Action::TypeValue => app.ask(Question::Value(app.workspace.focus), ""),
        Action::TypeSeed => {
            let seed = workspace.settings().seed.to_string();
            app.ask(Question::Seed, &seed);
        }
        Action::Yours => {
            let text = app.screens.compare.options.yours.clone().unwrap_or_default();
            app.ask(Question::Yours, &text);
        }
        Action::Beams => {
            let beams = app.screens.compare.options.beams.unwrap_or(USUAL_BEAMS);
            app.ask(Question::Beams, &beams.to_string());
        }
        Action::ReadPrompts => app.ask(Question::Prompts, ""),
        Action::Explain => {
            let reply = ExplainScreen::reply_on_screen(workspace);
            app.ask(Question::Reply, &reply);
        }
        Action::Diff => {
            let versus = app.screens.diff.versus.name().to_owned();
            app.ask(Question::Versus, &versus);
        }
        Action::DiffText => app.ask(Question::DiffText, ""),
        Action::Watch if Watch::check(workspace.capabilities()).is_ok() => app.ask(Question::Watch, ""),
        // Where no whole word can be scored, a single token can still be looked for.
        Action::Watch | Action::Find => app.ask(Question::Find(Vec::new()), ""),
        Action::StopWatching => {
            workspace.document.note_edit();
            watching::set(workspace, Words::default(), None);
        }
        Action::FillBlank => {
            let blank = workspace.watched.blank.clone().map(String::from).unwrap_or_default();
            app.ask(Question::Blank, &blank);
        }
        Action::Edit => answers::edit(app),
        Action::Save => {
            let name = workspace.document.file().map(|file| file.path.display().to_string());
            app.ask(Question::Save, name.as_deref().unwrap_or("exploration.json"));
        }
        Action::Examples => app.open_dialog(Dialog::Menu(Menu::examples())),
        Action::Export => app.open_dialog(Dialog::Menu(Menu::exports(false, app.lesson.is_some()))),
        Action::Slide => app.open_dialog(Dialog::Menu(Menu::exports(true, app.lesson.is_some()))),
        Action::Palette => app.open_dialog(Dialog::Palette(Palette::new(&app.screens, &app.workspace))),
        Action::Models => model_picker::open(app, ModelPurpose::SamePrompt),
        Action::Server => model_picker::ask_for_server(app),
        Action::Chat => model_picker::toggle_chat(app),
        Action::Lessons => app.offer_lessons(),
        Action::Help => app.dialog = Some(Dialog::Help { scroll: 0 }),
        Action::Quit => app.effects.push(Effect::Quit),
    }
}

/// An action on the chart or on the race brings up the screen that has it.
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

/// Enter tries again after a failure or a stop, and otherwise opens the selection in Explore.
fn open(workspace: &mut Workspace, screen: &mut dyn Screen) {
    if pending::has_failed(workspace) {
        workspace.models.forget_failures();
    } else if matches!(
        workspace.tasks.status(screen.main_task()),
        Some(Status::Held | Status::Stopped | Status::Failed(_))
    ) {
        workspace.tasks.forget(screen.main_task());
        workspace.may_send = true;
    } else {
        screen.open(workspace);
        workspace.screen = ScreenId::Explore;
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
    if let Some(chart) = &mut workspace.chart {
        chart.deal(again);
    }
}
