//! `neartie ties`

use anyhow::{Result, ensure};

use super::progress::working;
use super::session::Session;
use super::{Usage, args};
use crate::analysis::influence::{Influence, NEEDS_EVERY_SCORE};
use crate::analysis::ties::{Scope, Ties};
use crate::analysis::{Job, margin};
use crate::exploration::replies::{Replies, SavedVerdict};
use crate::exploration::{ScreenId, ViewState};
use crate::report;

pub fn run(args::Ties { influence, details, run_args: args }: &args::Ties) -> Result<()> {
    let mut session = Session::for_runs(args)?;
    if *influence {
        ensure!(session.prompt.source.scorer.capabilities().scores_every_token, Usage(NEEDS_EVERY_SCORE.into()));
        margin::check_scorer(&session.prompt.source.scorer).map_err(|why| Usage(why.into()))?;
    }
    let settings = &session.setup.settings;
    margin::check_sampling(&session.prompt.source.scorer, &settings.sampling).map_err(anyhow::Error::msg)?;
    session.announce(&format!("1 request, up to {}, and one for each side of a close race", session.margin_in_words()));
    let length = args.length()?;
    let found =
        Ties::new(session.prompt.clone(), settings, length, Scope::ALL).finish(&mut session.engine, &working())?;
    let influence = match (found.margin(), &session.info) {
        (Some(margin), Some(model)) if *influence => {
            let job =
                Influence::new(model, &found.text(), session.prompt.ids.len(), margin.closest, &settings.sampling);
            Some(job.finish(&mut session.engine, &working())?)
        }
        _ => None,
    };
    let report = report::ties::report(&session.request(), &found, influence.as_ref(), length, *details)?;
    let verdict = session.info.as_ref().and_then(|model| SavedVerdict::of(model, &found));
    let replies = Replies { verdict, ..Replies::default() };
    session.finish(&report, &args.output, ViewState { view: ScreenId::Tree, replies, ..ViewState::default() }, |tree| {
        tree.graft_ties(&found)
    })
}
