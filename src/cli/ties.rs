//! The `neartie ties` command, which finds the near-ties in a reply and says whether a server may change the reply.

use anyhow::{Result, ensure};

use super::invocation::Invocation;
use super::progress::working;
use super::{Usage, args};
use crate::analysis::answer::{AnswerRule, Reading};
use crate::analysis::influence::{Influence, NEEDS_EVERY_SCORE};
use crate::analysis::ties::{Scope, Ties};
use crate::analysis::{Job, verdict};
use crate::exploration::replies::{Replies, SavedVerdict};
use crate::exploration::{ScreenId, ViewState};
use crate::report;

pub fn run(args::Ties { influence, details, answers, run_args: args }: &args::Ties) -> Result<()> {
    answers.check()?;
    let mut invocation = Invocation::for_runs(args)?;
    if *influence {
        ensure!(invocation.prompt.source.scorer.capabilities().scores_every_token, Usage(NEEDS_EVERY_SCORE.into()));
        verdict::check_scorer(&invocation.prompt.source.scorer).map_err(|why| Usage(why.into()))?;
    }
    let settings = &invocation.setup.settings;
    verdict::check_sampling(&invocation.prompt.source.scorer, &settings.sampling).map_err(anyhow::Error::msg)?;
    invocation
        .announce(&format!("1 request, up to {}, and one for each side of a close race", invocation.margin_in_words()));
    let request_limit = args.prompt.chat.length()?;
    let length = args.n.or(request_limit).or(answers.default_length()).unwrap_or(args.length()?);
    // The verdict takes random sampling into account only if the user has set a temperature. Otherwise it describes the
    // greedy reply at temperature 0, as in an audit.
    let scope = Scope { draw: args.prompt.chat.sets_temperature(&args.flags)?, ..Scope::ALL };
    let mut job = Ties::new(invocation.prompt.clone(), settings, length, scope);
    let rule = AnswerRule::new(answers.labels.clone(), answers.answer.clone());
    if let Some(rule) = &rule {
        job = job.with_reading(Reading::new(rule.reader(), length, request_limit, &invocation.vocabulary));
    }
    let found = job.finish(&mut invocation.engine, &working())?;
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
        ViewState { view: ScreenId::Tree, replies, answers: rule, ..ViewState::default() },
        |tree| tree.graft_ties(&found),
    )
}
