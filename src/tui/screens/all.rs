//! The list of screens.

use strum::VariantArray;

use super::audit::AuditScreen;
use super::compare::Compare;
use super::explore::Explore;
use super::noise::NoisePanel;
use super::precision::PrecisionPanel;
use super::repeat::RepeatPanel;
use super::screen::Screen;
use super::tree::TreeScreen;
use crate::exploration::{ScreenId, ViewState};
use crate::tui::workspace::editor::Editor;
use crate::tui::workspace::pipeline;
use crate::tui::workspace::state::Workspace;

pub struct Screens {
    pub explore: Explore,
    tree: TreeScreen,
    pub compare: Compare,
    precision: PrecisionPanel,
    noise: NoisePanel,
    repeat: RepeatPanel,
    pub audit: AuditScreen,
    /// The panel that the Lab's tab leads to.
    pub last_lab: ScreenId,
}

impl Default for Screens {
    fn default() -> Self {
        Self {
            explore: Explore::default(),
            tree: TreeScreen::default(),
            compare: Compare::new(&ViewState::default()),
            precision: PrecisionPanel,
            noise: NoisePanel,
            repeat: RepeatPanel::new(&ViewState::default()),
            audit: AuditScreen::default(),
            last_lab: ScreenId::Precision,
        }
    }
}

impl Screens {
    pub fn get(&self, id: ScreenId) -> &dyn Screen {
        match id {
            ScreenId::Explore => &self.explore,
            ScreenId::Tree => &self.tree,
            ScreenId::Compare => &self.compare,
            ScreenId::Precision => &self.precision,
            ScreenId::Noise => &self.noise,
            ScreenId::Repeat => &self.repeat,
            ScreenId::Audit => &self.audit,
        }
    }

    pub fn get_mut(&mut self, id: ScreenId) -> &mut dyn Screen {
        match id {
            ScreenId::Explore => &mut self.explore,
            ScreenId::Tree => &mut self.tree,
            ScreenId::Compare => &mut self.compare,
            ScreenId::Precision => &mut self.precision,
            ScreenId::Noise => &mut self.noise,
            ScreenId::Repeat => &mut self.repeat,
            ScreenId::Audit => &mut self.audit,
        }
    }

    pub fn tabs(&self) -> [(&'static str, ScreenId); 5] {
        [
            ("Explore", ScreenId::Explore),
            ("Tree", ScreenId::Tree),
            ("Compare", ScreenId::Compare),
            ("Lab", self.last_lab),
            ("Audit", ScreenId::Audit),
        ]
    }

    pub fn for_each(&mut self, mut act: impl FnMut(&mut dyn Screen)) {
        for &id in ScreenId::VARIANTS {
            act(self.get_mut(id));
        }
    }

    pub fn view_state(&self, workspace: &Workspace) -> ViewState {
        let mut saved = ViewState {
            view: workspace.screen,
            lab: workspace.setup.arithmetic,
            plain: !workspace.details,
            panel: workspace.panel,
            switched_off: pipeline::switched_off(workspace),
            draft: workspace.editor.as_ref().filter(|editor| editor.is_edited).map(Editor::written),
            ..ViewState::default()
        };
        for &id in ScreenId::VARIANTS {
            self.get(id).store(&mut saved);
        }
        saved
    }

    pub fn restore(&mut self, workspace: &mut Workspace, saved: &ViewState) {
        workspace.screen = saved.view;
        workspace.setup.arithmetic = saved.lab;
        workspace.panel = saved.panel;
        workspace.last_on = saved.switched_off.clone().unwrap_or_default().sampling;
        self.for_each(|screen| screen.restore(saved));
    }
}
