//! `neartie compare`

use anyhow::Result;

use super::args::Compare;
use super::session::{Session, check_size, check_tree_size};
use crate::analysis::compare::{self, Lineup};
use crate::analysis::runs::Run;
use crate::exploration::{Experiment, ScreenId, ViewState};
use crate::report;

pub fn run(args: &Compare) -> Result<()> {
    let length = args.run_args.length()?;
    check_size(args.runs, length)?;
    check_tree_size(&args.run_args.save, (args.runs + 1) * length)?;
    let mut session = Session::for_runs(&args.run_args)?;
    let lineup = if args.ladder { Lineup::Ladder } else { Lineup::Seeds(args.runs) };
    let mut runs = session.generate(compare::plan(&session.prompt, &session.setup.settings, lineup, length))?;
    // Without the greedy run there is nothing to compare with.
    if !runs[0].has_reply() {
        return session.check_whole();
    }
    runs.retain(Run::has_reply);
    let report = report::compare::report(&session.request(), &runs, lineup, length)?;
    let compare = Experiment::new(args.runs, length);
    let view_state = ViewState { view: ScreenId::Compare, compare, ladder: args.ladder, ..ViewState::default() };
    session.finish(&report, &args.run_args.output, view_state, |tree| tree.graft_all(&runs))
}
