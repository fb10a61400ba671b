//! `neartie ties`

use anyhow::Result;

use super::args::RunArgs;
use super::session::{Session, working};
use crate::analysis::ties::Ties;
use crate::exploration::{ScreenId, ViewState};
use crate::report;

pub fn run(args: &RunArgs) -> Result<()> {
    let mut session = Session::for_runs(args)?;
    let found = Ties::find(&mut session.engine, &session.prompt, session.setup.settings, args.length(), &working())?;
    let report = report::ties::report(&session.request(), &found, args.length())?;
    session.finish(&report, args, ViewState { view: ScreenId::Tree, ..ViewState::default() }, |tree| {
        tree.graft_ties(&found)
    })
}
