//! The parts of the terminal interface that all screens share: the key bindings, the dialogs, and `App::update`, which
//! does no I/O.

// Each module uses only those listed above it.
pub mod message;
pub mod keymap;
pub mod lesson_keys;
pub mod palette;
pub mod dialog;
pub mod state;
pub mod model_picker;
pub mod alerts;
pub mod footer;
pub mod lesson_view;
pub mod draw;
pub mod field;
pub mod answers;
pub mod actions;
pub mod mouse;
pub mod update;
