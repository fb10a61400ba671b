//! The `neartie generate` command, which continues a prompt and shows how each token was chosen.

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
        // Choose where the cursor will be when the saved file is opened. With a server it is at the end of the prompt,
        // because the server gave no scores for the token after the reply. With a local model it is at the end of the
        // reply.
        if run.start.source.scorer.capabilities().costs_requests { tree.graft_all([run]) } else { tree.graft(run) }
    })
}
