//! `neartie ties`

use anyhow::{Result, ensure};

use super::invocation::Invocation;
use super::progress::working;
use super::{Usage, args};
use crate::analysis::influence::{Influence, NEEDS_EVERY_SCORE};
use crate::analysis::ties::{Scope, Ties};
use crate::analysis::{Job, verdict};
use crate::exploration::replies::{Replies, SavedVerdict};
use crate::exploration::{ScreenId, ViewState};
use crate::report;

pub fn run(args::Ties { influence, details, run_args: args }: &args::Ties) -> Result<()> {
    let mut invocation = Invocation::for_runs(args)?;
    if *influence {
        ensure!(invocation.prompt.source.scorer.capabilities().scores_every_token, Usage(NEEDS_EVERY_SCORE.into()));
        verdict::check_scorer(&invocation.prompt.source.scorer).map_err(|why| Usage(why.into()))?;
    }
    let settings = &invocation.setup.settings;
    verdict::check_sampling(&invocation.prompt.source.scorer, &settings.sampling).map_err(anyhow::Error::msg)?;
    invocation
        .announce(&format!("1 request, up to {}, and one for each side of a close race", invocation.margin_in_words()));
    let length = args.length()?;
    let found = Ties::new(invocation.prompt.clone(), settings, length, Scope::ALL)
        .finish(&mut invocation.engine, &working())?;
    let influence = match (found.margin(), &invocation.info) {
        (Some(margin), Some(model)) if *influence => {
            let job =
                Influence::new(model, &found.text(), invocation.prompt.ids.len(), margin.closest, &settings.sampling);
            Some(job.finish(&mut invocation.engine, &working())?)
        }
        _ => None,
    };
    let report = report::ties::report(&invocation.request(), &found, influence.as_ref(), length, *details)?;
    let verdict = invocation.info.as_ref().and_then(|model| SavedVerdict::of(model, &found));
    let replies = Replies { verdict, ..Replies::default() };
    invocation.finish(
        &report,
        &args.output,
        ViewState { view: ScreenId::Tree, replies, ..ViewState::default() },
        |tree| tree.graft_ties(&found),
    )
}
