//! The Lab's Noise panel. It shows the chance that simulated noise on the logits flips the token at one position, and
//! how these chances accumulate over a reply.

use anyhow::Result;

use super::shared::{self, LAB_SCAN};
use crate::analysis::flips::Trials;
use crate::analysis::{Job, forecast};
use crate::exploration::ScreenId;
use crate::lesson::Figure;
use crate::report::{Report, Request};
use crate::scorer::{Arithmetic, Prefix};
use crate::session::action::Action;
use crate::session::screens::screen::{Conditions, Screen};
use crate::session::screens::{greedy, status};
use crate::session::slider::Slider;
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::TaskSlot;
use crate::session::workspace::navigation;
use crate::session::workspace::state::Workspace;
use crate::text::format::percent;
use crate::view::exhibit::{Exhibit, Extent, View};
use crate::view::noise::NoiseView;
use crate::view::remark::Remark;
use crate::view::text::Lead;

pub const NOISE_TRIALS: TaskSlot<Trials> = TaskSlot::new("noise trials", Priority::Panel);

pub struct NoisePanel;

/// Returns the prompt, set to be computed with the precision and the split that are chosen in the Lab, but without
/// noise or the busy server. The Noise panel's numbers are about the greedy reply to this prompt.
fn quiet_prompt(workspace: &Workspace) -> Prefix {
    workspace.document.prompt().under(workspace.controls.lab.steady())
}

fn follow_greedy_text(workspace: &mut Workspace) {
    if let Some(end) = greedy::graft_greedy(workspace, &quiet_prompt(workspace)) {
        workspace.document.fill_tree().visit(end);
        workspace.go(workspace.document.prompt_end());
    }
}

impl NoisePanel {
    /// Builds the Noise panel's view from the results that have been computed so far.
    pub fn view(workspace: &Workspace) -> NoiseView {
        let contenders = workspace.tasks.finished(NOISE_TRIALS).map_or(&[][..], |trials| &trials.contenders);
        NoiseView::of(
            contenders,
            workspace.tasks.latest(LAB_SCAN),
            workspace.document.reply_start(),
            &workspace.spelling_next(),
        )
    }
}

impl Screen for NoisePanel {
    fn act(&mut self, action: Action, workspace: &mut Workspace) {
        if action == Action::FollowGreedy { follow_greedy_text(workspace) } else { shared::act(action, workspace) }
    }

    fn want_tasks(&self, workspace: &mut Workspace, text: &Prefix) {
        if shared::refusal(workspace).is_some() {
            return;
        }
        let lab = workspace.controls.lab;
        greedy::want_greedy(workspace, quiet_prompt(workspace));
        if !workspace.is_context_full() {
            workspace.tasks.want(
                NOISE_TRIALS,
                Trials::new(text.under(lab.steady()), workspace.sampling(), lab.noise, lab.server_seed),
            );
        }
        shared::want_scan(workspace, &[lab.precision], lab.noise);
    }

    fn update(&mut self, workspace: &mut Workspace) {
        if workspace.desk.screen == ScreenId::Noise {
            greedy::continue_bare_prompt(workspace, &quiet_prompt(workspace));
        }
    }

    fn conditions(&self, workspace: &Workspace) -> Conditions {
        let lab = workspace.controls.lab;
        let source = workspace.document.source().under(Arithmetic {
            noise: lab.noise,
            server_seed: lab.server_seed,
            ..lab.steady()
        });
        // Show only the noise slider. This panel assumes a temperature of 0, so the other sliders don't apply.
        Conditions { source, sliders: vec![Slider::Noise], ..Conditions::of_task(workspace, LAB_SCAN.id) }
    }

    fn exhibit(&self, workspace: &Workspace, _extent: Extent) -> Option<Exhibit> {
        workspace.tasks.finished(NOISE_TRIALS).and(workspace.tasks.finished(LAB_SCAN))?;
        let lead = Lead::up_to_cursor(&workspace.running_text(), true);
        Some(Exhibit::of(lead, View::Noise(Self::view(workspace)), ["the noise is simulated"]))
    }

    fn sentence(&self, workspace: &Workspace) -> Remark {
        let status = workspace.tasks.status(LAB_SCAN.id);
        shared::refusal(workspace)
            .unwrap_or_else(|| status::sentence(status, status::running, || conclusion(workspace)))
    }

    fn report(&self, workspace: &Workspace, request: Request) -> Option<Result<Report>> {
        shared::scan_report(workspace, request)
    }

    fn open(&mut self, workspace: &mut Workspace) {
        navigation::go_under(workspace, self.conditions(workspace).source.arithmetic);
    }

    fn select(&mut self, workspace: &mut Workspace, by: isize) {
        if let Some(chart) = &mut workspace.charts.live {
            chart.select_by(by);
        }
    }

    fn figure(&self, workspace: &Workspace, figure: Figure) -> Option<String> {
        let scan = workspace.tasks.finished(LAB_SCAN)?;
        match figure {
            Figure::Flip => Some(percent(scan.at(0, workspace.document.position())?.flip_probability)),
            Figure::ReplyFlip => Some(percent(*forecast::changes(scan, 0, workspace.document.reply_start()).last()?)),
            _ => None,
        }
    }
}

fn conclusion(workspace: &Workspace) -> Option<String> {
    let scan = workspace.tasks.latest(LAB_SCAN)?;
    let sigma = workspace.controls.lab.noise;
    if sigma == 0.0 {
        return Some("Without noise the top token always wins. W adds simulated noise to every score.".into());
    }
    let here = percent(scan.at(0, workspace.document.position())?.flip_probability);
    let start = workspace.document.reply_start();
    let changes = forecast::changes(scan, 0, start);
    let tokens = changes.len();
    let last = percent(*changes.last()?);
    let is_cut_short = scan.is_done() && start + tokens < scan.prefixes[0].ids.len();
    Some(match tokens {
        _ if is_cut_short => format!(
            "The noise changes this token in {here} of runs. The total stops at token {tokens}, which isn't the top one. Press G to follow the top tokens."
        ),
        1 => format!("The noise changes this token in {here} of runs."),
        _ => format!("The noise changes this token in {here} of runs, the {tokens}-token reply in {last}."),
    })
}
