//! Explains why no verdict can be given for a certain model, for certain sampling settings, or for a certain reply.

use std::sync::Arc;

use crate::analysis::runs::{CUT_SHORT, Run, Stop};
use crate::sampling::Sampling;
use crate::scorer::{Arithmetic, ScorerId};
use crate::token::Transcript;

/// Returns the reason why a server's log-probabilities for this reply may not show the gaps from which the server
/// really chose its tokens. Returns `None` if they can be trusted.
pub fn why_misleading(greedy: &Run) -> Option<&'static str> {
    let has_bias = |transcript: &Arc<Transcript>| transcript.chat.extras.acting().any(|(name, _)| name == "logit_bias");
    if greedy.stop == Some(Stop::Server) {
        return Some(CUT_SHORT);
    }
    let is_biased = greedy.start.transcript.as_ref().is_some_and(has_bias);
    is_biased.then_some("a server shows its scores from before the request's logit_bias")
}

/// Returns the reason, for the user, why no margin could be computed for this reply. Call it only for a reply that has
/// no margin.
pub fn why_no_margin(greedy: &Run) -> &str {
    let sampling = &greedy.settings.sampling;
    match why_misleading(greedy).or(greedy.lacks_figures.as_deref()) {
        Some(why) => why,
        None if greedy.start.source.scorer.capabilities().scores_every_token => "no token of the reply had a rival",
        None if sampling.has_penalty_or_bias() => "a server shows its scores from before penalties and bias",
        None if sampling.schema.is_some() && greedy.steps.iter().any(|step| step.logit.is_some()) => {
            "the server showed too few of the tokens that the schema allows"
        }
        None => "the server gave no log-probabilities for the reply",
    }
}

/// Checks that a margin can be found for this model's replies, and returns the reason if it can't. A local model must
/// support the precisions and splits with which neartie simulates a busy server.
pub fn check_scorer(scorer: &ScorerId) -> Result<(), &'static str> {
    let capabilities = scorer.capabilities();
    if !capabilities.takes_arithmetic {
        return Ok(());
    }
    Arithmetic::of_a_busy_server(capabilities.served_in)
        .iter()
        .try_for_each(|arithmetic| capabilities.check(arithmetic))
}

/// Checks that the scores that the model reports under these sampling settings are the ones from which it really
/// chooses its tokens. Returns the reason if they aren't, as with a server that reports its scores from before the
/// penalties.
pub fn check_sampling(scorer: &ScorerId, sampling: &Sampling) -> Result<(), &'static str> {
    if sampling.has_penalty_or_bias() && !scorer.capabilities().scores_every_token {
        return Err("a server shows its scores from before penalties and bias, so turn those off to measure its races");
    }
    Ok(())
}
