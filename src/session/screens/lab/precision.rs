//! The Lab's Precision panel, which shows the scores at the cursor as they are computed in four number formats.

use anyhow::Result;

use super::experts;
use super::shared::{self, LAB_SCAN};
use crate::analysis::scan::Scan;
use crate::exploration::ScreenId;
use crate::kernels::Precision;
use crate::lesson::Figure;
use crate::report::{Report, Request};
use crate::scorer::{Arithmetic, Prefix};
use crate::session::action::Action;
use crate::session::screens::screen::{Conditions, Screen};
use crate::session::screens::{greedy, status};
use crate::session::way::Way;
use crate::session::workspace::navigation;
use crate::session::workspace::state::Workspace;
use crate::text::format::count;
use crate::view::exhibit::{Exhibit, Extent, View};
use crate::view::precisions::PrecisionsView;
use crate::view::remark::Remark;
use crate::view::text::Lead;

pub struct PrecisionPanel;

impl PrecisionPanel {
    /// Builds the Precision panel's view from the scores that have been computed so far.
    pub fn view(workspace: &Workspace) -> PrecisionsView {
        let (chosen, scan) = (workspace.controls.lab.precision, workspace.tasks.latest(LAB_SCAN));
        PrecisionsView::of(
            &precisions(workspace),
            chosen,
            scan,
            workspace.document.position(),
            &workspace.spelling_next(),
        )
    }
}

impl Screen for PrecisionPanel {
    fn act(&mut self, action: Action, workspace: &mut Workspace) {
        if action == Action::NextFlip { next_flip(workspace) } else { shared::act(action, workspace) }
    }

    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix) {
        if shared::refusal(workspace).is_some() {
            return;
        }
        experts::want(workspace, text);
        greedy::want_greedy(workspace, workspace.document.prompt());
        shared::want_scan(workspace, &precisions(workspace), 0.0);
    }

    fn update(&mut self, workspace: &mut Workspace) {
        if workspace.desk.screen == ScreenId::Precision {
            greedy::continue_bare_prompt(workspace, &workspace.document.prompt());
        }
    }

    fn conditions(&self, workspace: &Workspace) -> Conditions {
        let lab = workspace.controls.lab;
        let source = workspace.document.source().under(Arithmetic { server_seed: lab.server_seed, ..lab.steady() });
        Conditions { source, ..Conditions::of_task(workspace, LAB_SCAN.id) }
    }

    fn exhibit(&self, workspace: &Workspace, _extent: Extent) -> Option<Exhibit> {
        if workspace.look.shows_routers {
            if experts::are_live(workspace) {
                experts::finished(workspace)?;
            }
            return Some(Exhibit::of(Lead::None, View::Experts(experts::view(workspace)?), [""]));
        }
        workspace.tasks.finished(LAB_SCAN)?.at(0, workspace.document.position())?;
        let lead = Lead::up_to_cursor(&workspace.running_text(), true);
        Some(Exhibit::of(lead, View::Precisions(Self::view(workspace)), ["≠ rounding picks another token"]))
    }

    fn sentence(&self, workspace: &Workspace) -> Remark {
        let status = workspace.tasks.status(LAB_SCAN.id);
        shared::refusal(workspace)
            .unwrap_or_else(|| status::sentence(status, status::running, || conclusion(workspace)))
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        let report = shared::scan_report(workspace, request)?;
        if !experts::are_live(workspace) {
            return Some(report);
        }
        let swaps = experts::finished(workspace)?;
        Some(report.and_then(|report| report.with_swaps(swaps)))
    }

    fn open(&mut self, workspace: &mut Workspace) {
        navigation::go_under(workspace, self.conditions(workspace).source.arithmetic);
    }

    fn select(&mut self, workspace: &mut Workspace, by: isize) {
        shared::next_precision(workspace, if by > 0 { Way::Forward } else { Way::Back });
    }

    fn figure(&self, workspace: &Workspace, figure: Figure) -> Option<String> {
        if let Some(spelled) = experts::figure(workspace, figure) {
            return Some(spelled);
        }
        let scan = workspace.tasks.finished(LAB_SCAN)?;
        let bf16 = Precision::Bf16.place();
        match figure {
            Figure::Bf16Step => {
                let logit = scan.at(bf16, workspace.document.position())?.own_logit;
                Some(Precision::Bf16.step_near(logit).to_string())
            }
            Figure::Bf16Flips => Some(count(scan.count_flips(bf16))),
            Figure::Bf16Ties => Some(count(scan.count_exact_ties(bf16))),
            _ => None,
        }
    }
}

/// Returns the four precisions that the panel compares. The precision that the user has chosen is always among them.
fn precisions(workspace: &Workspace) -> [Precision; 4] {
    let mut all = workspace.capabilities().precisions;
    let chosen = workspace.controls.lab.precision;
    all[chosen.place()] = chosen;
    all
}

pub fn any_flips(scan: &Scan, position: usize) -> bool {
    (1..scan.prefixes.len()).any(|source| scan.flips(source, position))
}

fn next_flip(workspace: &mut Workspace) {
    let Some(scan) = workspace.tasks.latest(LAB_SCAN) else { return };
    let line = workspace.document.line();
    let here = workspace.document.position();
    match (here + 1..line.len()).chain(0..=here).find(|&position| any_flips(scan, position)) {
        Some(position) => workspace.go(line[position]),
        None => workspace.inform("Every precision picks the same tokens along this text."),
    }
}

fn conclusion(workspace: &Workspace) -> Option<String> {
    if workspace.capabilities().served_in == Precision::Ggml {
        return Some("ggml simulates llama.cpp on this file: activations in 8 bits, keys and values in f16. A small lead may vanish.".into());
    }
    let logit = workspace.tasks.latest(LAB_SCAN)?.at(0, workspace.document.position())?.own_logit;
    let step = Precision::Bf16.step_near(logit);
    Some(match Precision::Bf16.is_coarse_near(logit) {
        true => format!(
            "Servers often round to bf16, where scores near {logit:.0} come in steps of {step}. Most models' scores are smaller, and round less."
        ),
        false => format!(
            "Servers often round to bf16, where scores near {logit:.2} come in steps of {step}. A smaller lead may vanish."
        ),
    })
}
