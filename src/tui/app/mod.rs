//! What surrounds the screens: the keymap, dialogs, the lesson player, and `update`, which does no I/O.

// Each module uses only those listed above it.
pub mod message;
pub mod availability;
pub mod keymap;
pub mod figures;
pub mod scenes;
pub mod lesson_player;
pub mod lesson_keys;
pub mod palette;
pub mod export_kind;
pub mod dialog;
pub mod state;
pub mod model_picker;
pub mod alerts;
pub mod footer;
pub mod lesson_view;
pub mod draw;
pub mod export;
pub mod pages;
pub mod field;
pub mod answers;
pub mod actions;
pub mod mouse;
pub mod reconcile;
pub mod update;
