//! `neartie generate`

use anyhow::Result;

use super::args::RunArgs;
use super::session::Session;
use crate::analysis::runs::{Mode, Run};
use crate::exploration::ViewState;
use crate::report;

pub fn run(args: &RunArgs) -> Result<()> {
    let mut session = Session::for_runs(args)?;
    let run = Run::new(session.prompt.clone(), session.setup.settings.clone(), Mode::Draw, args.length()?);
    let run = &session.generate(vec![run])?[0];
    let report = report::generate::report(&session.request(), run, args.length()?)?;
    session.finish(&report, &args.output, ViewState::default(), |tree| {
        // A server has given no scores for what follows the run, so the file opens at its start.
        if run.start.source.scorer.capabilities().costs_requests { tree.graft_all([run]) } else { tree.graft(run) }
    })
}
