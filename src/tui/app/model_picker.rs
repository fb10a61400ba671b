//! The menu for choosing a model, and the actions that connect to a server or turn chat on and off.

use std::path::Path;

use super::dialog::{Dialog, Menu, MenuChoice, Question};
use super::message::Effect;
use super::state::App;
use crate::backend::ModelSpec;
use crate::model::{CachedModel, RECOMMENDED};
use crate::session::answers::ModelPurpose;
use crate::session::workspace::chat;
use crate::text::format::size;
use crate::text::one_line;
use crate::tui::widgets::overlay::MenuItem;

pub fn open(app: &mut App, purpose: ModelPurpose) {
    app.open_dialog(Dialog::Models(menu(None, purpose), purpose));
    app.effects.push(Effect::ListCachedModels);
}

pub fn add_cached(app: &mut App, cached: &[CachedModel]) {
    if let Some(Dialog::Models(open, purpose)) = &mut app.dialog {
        let selected = open.selected;
        *open = menu(Some(cached), *purpose);
        open.selected = selected.min(open.items.len() - 1);
    }
}

/// Builds the menu of models. `cached` lists the models that are already on disk, and is `None` until they have been
/// listed. Those that aren't among the recommended models come last, so that no row moves when the list arrives.
fn menu(cached: Option<&[CachedModel]>, purpose: ModelPurpose) -> Menu {
    let entry = |name: &str, note| {
        let spec = ModelSpec::on_hub(name);
        let shown = one_line(if Path::new(name).is_absolute() { spec.short_name() } else { name });
        (MenuItem { name: shown, note }, MenuChoice::Model(spec, purpose))
    };
    let recommended =
        RECOMMENDED.iter().filter(|model| model.is_for_chat || purpose != ModelPurpose::Chat).map(|model| {
            let place = match cached.map(|cached| cached.iter().any(|found| found.name == model.name)) {
                Some(true) => ", in the cache",
                Some(false) => " to download",
                None => "",
            };
            entry(model.name, format!("{} · {}{place}", model.note, size(model.bytes)))
        });
    let typed = (
        MenuItem {
            name: "Another model…".into(), note: "type its name on the hub, its folder, or a GGUF file".into()
        },
        MenuChoice::TypeModel(purpose),
    );
    let others = cached.into_iter().flatten().filter(|found| RECOMMENDED.iter().all(|model| model.name != found.name));
    let others = others.map(|found| entry(&found.name, format!("{}, in {}", size(found.bytes), found.place)));
    let title = if purpose == ModelPurpose::Chat { "This model can't chat; choose one that can" } else { "Models" };
    Menu::new(title, recommended.chain([typed]).chain(others))
}

/// Opens an input line for a server's address. If the text on screen came from a server, the line starts with that
/// address, so that the user sees an address from a saved file before it is contacted.
pub fn ask_for_server(app: &mut App) {
    let model = app.session.workspace.model();
    let known = model.host.address().map(|address| format!("{address} {}", model.model));
    app.ask(Question::Server, known.unwrap_or_default().trim());
}

/// Turns chat on or off. If the model has no chat template, the user is asked to choose another.
pub fn toggle_chat(app: &mut App) {
    let workspace = &mut app.session.workspace;
    if workspace.document.chat().is_some() || workspace.model_info().is_some_and(|info| info.tokenizer.has_template()) {
        chat::toggle(workspace);
    } else {
        open(app, ModelPurpose::Chat);
    }
}
