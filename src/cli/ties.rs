//! `neartie ties`

use anyhow::Result;

use super::args::RunArgs;
use super::session::{Session, working};
use crate::analysis::ties::Ties;
use crate::exploration::tree::{Edge, How, NodeId, Tree};
use crate::exploration::{ScreenId, ViewState};
use crate::report;
use crate::sampling::Standing;

pub fn run(args: &RunArgs) -> Result<()> {
    let mut session = Session::for_runs(args)?;
    let found = Ties::find(&mut session.engine, &session.prompt, session.setup.settings, args.length(), &working())?;
    let report = report::ties::report(&session.request(), &found, args.length())?;
    session
        .finish(&report, args, ViewState { view: ScreenId::Tree, ..ViewState::default() }, |tree| build(tree, &found))
}

/// The greedy run, with a branch for each rival.
fn build(tree: &mut Tree, found: &Ties) -> Result<NodeId> {
    let end = tree.graft(&found.greedy)?;
    tree.record(end, &found.prompt);
    let path = tree.path(end);
    for tie in found.ties.iter().filter(|tie| !tie.in_prompt) {
        let best = &found.greedy.steps[tie.position - found.greedy.start.ids.len()];
        for ((future, &(token, gap)), rank) in tie.futures.iter().zip(&best.summary.leaders).zip(1..) {
            let standing = Standing { rank, raw_probability: best.standing.raw_probability * (-gap).exp() };
            let rival = Edge { token, how: How::Grown, under: None, standing: Some(standing) };
            let rival = tree.add(path[tie.position], rival)?;
            tree.extend(rival, future)?;
        }
    }
    Ok(tree.root_of(end).prompt_end)
}
