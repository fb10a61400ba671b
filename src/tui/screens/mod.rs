//! Each screen's key bindings and its layout in the terminal. What a screen shows is decided in the `session` module.

// Each module uses only those listed above it.
pub mod screen;
mod keys;
mod explore;
mod layers;
pub mod tree;
mod compare;
mod lab;
mod audit;
mod explain;
mod diff;
mod room;

use self::screen::TerminalScreen;
use crate::exploration::ScreenId;

pub fn of(id: ScreenId) -> TerminalScreen {
    match id {
        ScreenId::Explore => explore::SCREEN,
        ScreenId::Layers => layers::SCREEN,
        ScreenId::Tree => tree::SCREEN,
        ScreenId::Compare => compare::SCREEN,
        ScreenId::Precision => lab::precision::SCREEN,
        ScreenId::Noise => lab::noise::SCREEN,
        ScreenId::Repeat => lab::repeat::SCREEN,
        ScreenId::Audit => audit::SCREEN,
        ScreenId::Explain => explain::SCREEN,
        ScreenId::Diff => diff::SCREEN,
        ScreenId::Room => room::SCREEN,
    }
}
