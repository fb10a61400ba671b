//! Carries out the user's actions. Those that need a dialog, a menu or a file are handled here, and all others by
//! `Session::act`.

use super::dialog::{Dialog, Menu, Question};
use super::message::Effect;
use super::palette::Palette;
use super::state::App;
use super::{answers, model_picker};
use crate::analysis::watch::Watch;
use crate::session::action::Action;
use crate::session::answers::ModelPurpose;
use crate::session::screens::explain::ExplainScreen;
use crate::session::{Handled, Session};

const USUAL_BEAMS: usize = 4;

pub fn act(app: &mut App, action: Action) {
    app.arrows_move_slider = match action {
        Action::Focus(_) => !app.session.workspace.desk.shows_pipeline,
        Action::NudgeFocused(_) | Action::Nudge(..) => app.arrows_move_slider,
        _ => false,
    };
    if app.session.act(action) == Handled::ByFrontEnd {
        ask_or_open(app, action);
    }
    // Save the choice between the plain and the detailed view as a preference, but not during a lesson, which has its
    // own setting for that.
    if action == Action::Details && app.session.lesson.is_none() {
        app.effects.push(Effect::RememberDetails(app.session.workspace.desk.details));
    }
}

fn ask_or_open(app: &mut App, action: Action) {
    let Session { workspace, screens, lesson, .. } = &app.session;
    let (question, text) = match action {
        Action::TypeValue => (Question::Value(workspace.desk.focus), String::new()),
        Action::TypeSeed => (Question::Seed, workspace.settings().seed.to_string()),
        Action::Yours => (Question::Yours, screens.compare.options.yours.clone().unwrap_or_default()),
        Action::Beams => (Question::Beams, screens.compare.options.beams.unwrap_or(USUAL_BEAMS).to_string()),
        Action::ReadPrompts => (Question::Prompts, String::new()),
        Action::Explain => (Question::Reply, ExplainScreen::reply_on_screen(workspace)),
        Action::Diff => (Question::Versus, screens.diff.versus.name().to_owned()),
        Action::DiffText => (Question::DiffText, String::new()),
        Action::Watch if Watch::check(workspace.capabilities()).is_ok() => (Question::Watch, String::new()),
        // If the model can't score whole words, the action for watching a word opens the search for a single token
        // instead.
        Action::Watch | Action::Find => (Question::Find(Vec::new()), String::new()),
        Action::FillBlank => (Question::Blank, workspace.watched().blank.clone().map(String::from).unwrap_or_default()),
        Action::Save => {
            let name = workspace.document.file().map(|file| file.path.display().to_string());
            (Question::Save, name.unwrap_or("exploration.json".into()))
        }
        Action::LetThrough => (Question::LetThrough, String::new()),
        Action::OpenRoom => return app.open_dialog(Dialog::Menu(Menu::rooms())),
        Action::Invite => return app.open_dialog(Dialog::Invitation),
        Action::Edit => return answers::edit(app),
        Action::Examples => return app.open_dialog(Dialog::Menu(Menu::examples())),
        Action::Export if app.session.shown_votes().is_some() => {
            return app.open_dialog(Dialog::Menu(Menu::exports(true, true)));
        }
        Action::Export => return app.open_dialog(Dialog::Menu(Menu::exports(false, lesson.is_some()))),
        Action::Slide => return app.open_dialog(Dialog::Menu(Menu::exports(true, lesson.is_some()))),
        Action::Palette => return app.open_dialog(Dialog::Palette(Palette::new(workspace))),
        Action::Models => return model_picker::open(app, ModelPurpose::SamePrompt),
        Action::Server => return model_picker::ask_for_server(app),
        Action::Chat => return model_picker::toggle_chat(app),
        Action::Lessons => return app.offer_lessons(),
        Action::Help => return app.open_dialog(Dialog::Help { scroll: 0 }),
        Action::Quit => return app.effects.push(Effect::Quit),
        _ => return,
    };
    app.ask(question, &text);
}
