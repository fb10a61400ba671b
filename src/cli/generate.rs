//! `neartie generate`

use anyhow::Result;

use super::args::RunArgs;
use super::invocation::Invocation;
use crate::analysis::runs::{Mode, Run};
use crate::exploration::ViewState;
use crate::report;

pub fn run(args: &RunArgs) -> Result<()> {
    let mut invocation = Invocation::for_runs(args)?;
    let run = Run::new(invocation.prompt.clone(), invocation.setup.settings.clone(), Mode::Draw, args.length()?);
    let run = &invocation.generate(vec![run])?[0];
    let report = report::generate::report(&invocation.request(), run, args.length()?)?;
    invocation.finish(&report, &args.output, ViewState::default(), |tree| {
        // A server has given no scores for what follows the run, so the file opens at its start.
        if run.start.source.scorer.capabilities().costs_requests { tree.graft_all([run]) } else { tree.graft(run) }
    })
}
