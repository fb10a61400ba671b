//! Code that the Lab's three panels share: the actions that change their common arithmetic, and the task that scores
//! each position of the text.

use anyhow::Result;

use crate::analysis::scan::Scan;
use crate::kernels::Precision;
use crate::report::{self, Report, Request};
use crate::sampling::random;
use crate::scorer::{Arithmetic, OUTPUTS_A_PASS};
use crate::session::action::Action;
use crate::session::slider::Controls;
use crate::session::tasks::protocol::Priority;
use crate::session::tasks::slots::TaskSlot;
use crate::session::way::Way;
use crate::session::workspace::state::Workspace;
use crate::view::remark::{Remark, Tone};

pub const LAB_SCAN: TaskSlot<Scan> = TaskSlot::new("lab scan", Priority::Panel).stoppable();

pub fn act(action: Action, workspace: &mut Workspace) {
    match action {
        Action::NextSplit => next_split(workspace),
        Action::NewServerSeed => new_server_seed(workspace),
        _ => {}
    }
}

fn next_split(workspace: &mut Workspace) {
    let lab = workspace.controls.lab;
    set_arithmetic(workspace, Arithmetic { busy: false, split: if lab.split < 8 { lab.split * 2 } else { 1 }, ..lab });
}

fn new_server_seed(workspace: &mut Workspace) {
    let Controls { lab, settings } = &mut workspace.controls;
    lab.server_seed = random::next_seed(lab.server_seed, settings.seed as usize);
}

pub fn set_arithmetic(workspace: &mut Workspace, arithmetic: Arithmetic) {
    if workspace.allows(&arithmetic) {
        workspace.controls.lab = arithmetic;
    }
}

pub fn next_precision(workspace: &mut Workspace, way: Way) {
    if let Some(arithmetic) = workspace.next_precision(workspace.controls.lab, way) {
        workspace.controls.lab = arithmetic;
    }
}

/// Requests a task that scores each position of the path through the cursor, in each of these precisions. The early
/// part of a long prompt is skipped. `sigma` is the standard deviation of the simulated noise.
pub fn want_scan(workspace: &mut Workspace, precisions: &[Precision], sigma: f64) {
    let document = &workspace.document;
    let line = document.tree().prefix(document.tree().end(document.cursor()));
    let earliest = document.position().min(document.reply_start());
    let from = (earliest / OUTPUTS_A_PASS * OUTPUTS_A_PASS).max(line.source.first_scored());
    let lab = workspace.controls.lab.steady();
    let prefixes = precisions.iter().map(|&precision| line.under(Arithmetic { precision, ..lab })).collect();
    let scan = Scan::new(prefixes, from, workspace.scorer_info().context, sigma).under(workspace.sampling());
    workspace.tasks.want(LAB_SCAN, scan);
}

pub fn scan_report(workspace: &Workspace, request: Request) -> Option<Result<Report>> {
    let request = Request { prompt: request.prompt.cut(workspace.document.reply_start()), ..request };
    Some(report::views::scan(&request, workspace.tasks.finished(LAB_SCAN)?))
}

/// If the model's arithmetic can't be changed, as on a server, returns a sentence that says so. The panel shows this
/// sentence in place of its usual one.
pub fn refusal(workspace: &Workspace) -> Option<Remark> {
    let words = "A server has its own arithmetic, so none is simulated here. l goes on to Repeat, which measures it.";
    (!workspace.capabilities().takes_arithmetic).then(|| Remark::of(words, Tone::Plain))
}
