//! `Screens` owns the state of every screen, and saves and restores that state.

use strum::VariantArray;

use super::audit::AuditScreen;
use super::compare::Compare;
use super::diff::DiffScreen;
use super::explain::ExplainScreen;
use super::explore::Explore;
use super::lab::noise::NoisePanel;
use super::lab::precision::PrecisionPanel;
use super::lab::repeat::RepeatPanel;
use super::layers::LayersScreen;
use super::room::RoomScreen;
use super::screen::Screen;
use super::tree::TreeScreen;
use crate::analysis::audit::Record;
use crate::analysis::diff::DiffRecord;
use crate::analysis::explain::ExplainRecord;
use crate::exploration::{SavedPanel, ScreenId, ViewState};
use crate::session::workspace::editor::Editor;
use crate::session::workspace::state::Workspace;
use crate::session::workspace::{pipeline, watching};
use crate::view::chart::RowNote;

pub struct Screens {
    pub explore: Explore,
    pub layers: LayersScreen,
    pub tree: TreeScreen,
    pub compare: Compare,
    precision: PrecisionPanel,
    noise: NoisePanel,
    pub repeat: RepeatPanel,
    pub audit: AuditScreen,
    pub explain: ExplainScreen,
    pub diff: DiffScreen,
    pub room: RoomScreen,
    /// Which of the Lab's three panels (Precision, Noise or Repeat) was shown last. It is `None` until the user has
    /// opened the Lab tab.
    last_lab: Option<ScreenId>,
    has_shown_audit: bool,
}

impl Default for Screens {
    fn default() -> Self {
        Self {
            explore: Explore::default(),
            layers: LayersScreen::default(),
            tree: TreeScreen::default(),
            compare: Compare::new(&ViewState::default()),
            precision: PrecisionPanel,
            noise: NoisePanel,
            repeat: RepeatPanel::new(&ViewState::default()),
            audit: AuditScreen::default(),
            explain: ExplainScreen::default(),
            diff: DiffScreen::default(),
            room: RoomScreen::default(),
            last_lab: None,
            has_shown_audit: false,
        }
    }
}

impl Screens {
    pub fn get(&self, id: ScreenId) -> &dyn Screen {
        match id {
            ScreenId::Explore => &self.explore,
            ScreenId::Layers => &self.layers,
            ScreenId::Tree => &self.tree,
            ScreenId::Compare => &self.compare,
            ScreenId::Precision => &self.precision,
            ScreenId::Noise => &self.noise,
            ScreenId::Repeat => &self.repeat,
            ScreenId::Audit => &self.audit,
            ScreenId::Explain => &self.explain,
            ScreenId::Diff => &self.diff,
            ScreenId::Room => &self.room,
        }
    }

    pub fn get_mut(&mut self, id: ScreenId) -> &mut dyn Screen {
        match id {
            ScreenId::Explore => &mut self.explore,
            ScreenId::Layers => &mut self.layers,
            ScreenId::Tree => &mut self.tree,
            ScreenId::Compare => &mut self.compare,
            ScreenId::Precision => &mut self.precision,
            ScreenId::Noise => &mut self.noise,
            ScreenId::Repeat => &mut self.repeat,
            ScreenId::Audit => &mut self.audit,
            ScreenId::Explain => &mut self.explain,
            ScreenId::Diff => &mut self.diff,
            ScreenId::Room => &mut self.room,
        }
    }

    /// Returns the screen that the Lab tab opens: the Lab panel that was shown last, or Precision at first.
    pub fn lab(&self) -> ScreenId {
        self.last_lab.unwrap_or(ScreenId::Precision)
    }

    pub fn note_shown(&mut self, screen: ScreenId) {
        if screen.is_lab() {
            self.last_lab = Some(screen);
        }
        self.has_shown_audit |= screen == ScreenId::Audit;
    }

    /// Returns the title and the screen of each tab in the header. The Lab and Audit tabs appear only in the detailed
    /// display, or once the user has opened them.
    pub fn tabs(&self, workspace: &Workspace) -> Vec<(&'static str, ScreenId)> {
        let first = if workspace.desk.screen == ScreenId::Layers { ScreenId::Layers } else { ScreenId::Explore };
        let lab = (workspace.desk.details || self.last_lab.is_some()).then_some(("4 Lab", self.lab()));
        let audit = (workspace.desk.details || self.has_shown_audit).then_some(("5 Audit", ScreenId::Audit));
        let main = [("1 Explore", first), ("2 Tree", ScreenId::Tree), ("3 Compare", ScreenId::Compare)];
        main.into_iter()
            .chain(lab)
            .chain(audit)
            .chain(self.room.has_guesses().then_some(("6 Room", ScreenId::Room)))
            .collect()
    }

    pub fn for_each(&mut self, mut act: impl FnMut(&mut dyn Screen)) {
        for &id in ScreenId::VARIANTS {
            act(self.get_mut(id));
        }
    }

    pub fn view_state(&self, workspace: &Workspace) -> ViewState {
        let mut saved = ViewState {
            view: workspace.desk.screen,
            lab: workspace.controls.lab,
            plain: !workspace.desk.details,
            watch: workspace.watched.words.clone(),
            each: workspace.watched.blank.clone(),
            answers: workspace.desk.answers.clone(),
            steps: workspace.look.row_note == Some(RowNote::Steps),
            panel: workspace.desk.shows_pipeline.then_some(SavedPanel::Pipeline),
            switched_off: pipeline::switched_off(workspace),
            draft: workspace.draft.as_ref().filter(|editor| editor.is_edited).map(Editor::written),
            replies: workspace.replies.clone(),
            ..ViewState::default()
        };
        for &id in ScreenId::VARIANTS {
            self.get(id).store(&mut saved);
        }
        saved
    }

    /// Restores the screens' results and inputs from the earlier state `then`, for undo and redo. Only results that
    /// have since been replaced are restored. Results that have merely progressed are kept, so that undoing a draw
    /// doesn't set back an audit that was running meanwhile.
    pub fn take_back(&mut self, workspace: &mut Workspace, then: &ViewState) {
        fn was_replaced<T>(then: &Option<T>, now: &Option<T>, goes_on_in: fn(&T, &T) -> bool) -> bool {
            match (then, now) {
                (Some(then), Some(now)) => !goes_on_in(then, now),
                _ => then.is_some() != now.is_some(),
            }
        }
        let now = self.view_state(workspace);
        if was_replaced(&then.audit, &now.audit, Record::goes_on_in) {
            self.audit.restore(then);
        }
        if was_replaced(&then.explain, &now.explain, ExplainRecord::goes_on_in) {
            self.explain.restore(then);
        }
        if was_replaced(&then.diff, &now.diff, DiffRecord::goes_on_in) {
            self.diff.restore(then);
        }
        if was_replaced(&then.room, &now.room, |then, now| then.ids == now.ids && then.total() <= now.total()) {
            self.room.restore(then);
        }
        if workspace.replies.take_back(&then.replies) {
            // Also restore the options of the Compare and Repeat screens, such as the number of runs. A server's stored
            // replies are shown only while those options match the ones that produced the replies.
            (self.compare, self.repeat) = (Compare::new(then), RepeatPanel::new(then));
        }
        if (&then.watch, &then.each) != (&now.watch, &now.each) {
            watching::set(workspace, then.watch.clone(), then.each.clone());
        }
        self.compare.options.yours.clone_from(&then.race.yours);
    }

    pub fn restore(&mut self, workspace: &mut Workspace, saved: &ViewState) {
        workspace.desk.screen = saved.view;
        workspace.desk.answers.clone_from(&saved.answers);
        workspace.controls.lab = saved.lab;
        watching::set(workspace, saved.watch.clone(), saved.each.clone());
        workspace.look.row_note = saved.steps.then_some(RowNote::Steps);
        workspace.replies = saved.replies.clone();
        workspace.desk.shows_pipeline = saved.panel == Some(SavedPanel::Pipeline);
        workspace.last_on = saved.switched_off.clone().unwrap_or_default().sampling;
        if let Some(text) = &saved.race.yours {
            workspace.mask.spare(text);
        }
        self.for_each(|screen| screen.restore(saved));
        workspace.models.versus = self.diff.versus.model().cloned();
    }
}
