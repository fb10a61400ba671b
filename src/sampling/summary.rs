//! A small summary of the scores at one position in a text, which is kept when the full scores are discarded.

use serde::{Deserialize, Serialize};

use crate::text::format;
use crate::token::TokenId;

pub(super) const LEADERS: usize = 6;

/// The few numbers that are kept about one position's logits after the logits themselves have left the cache.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The best few tokens, each with how far its logit is below the best logit. For a server, these are all the tokens
    /// that it reported, which may be none.
    pub leaders: Vec<(TokenId, f64)>,
    pub entropy_bits: Option<f64>,
    /// The top token's log-probability, if the scores came from a server, and otherwise `None`. It lets the chart be
    /// shown again without another request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub best_log_probability: Option<f64>,
    /// `true` if the last token in `leaders` isn't among the top tokens that the server reported. That token is listed
    /// only because the server chose it for its reply, and its real rank is unknown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_outsider: bool,
    /// The summary of the model's original scores, if a penalty, a bias or a schema has changed the scores that this
    /// summary describes. Otherwise it is `None`.
    #[serde(skip)]
    pub own: Option<Box<Summary>>,
}

/// One token's rank and probability according to the model's own scores, before any stage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankAndChance {
    pub rank: usize,
    pub raw_probability: f64,
}

/// Returns `true` if `gap` is a near-tie under the threshold `tie_gap`. An exact tie always counts, even if the
/// threshold is 0.
pub(super) fn is_tie(gap: f64, tie_gap: f64) -> bool {
    (gap == 0.0) | (gap < tie_gap)
}

impl Summary {
    /// Returns the summary of the model's own scores, from before any penalty, bias or schema.
    pub fn own(&self) -> &Self {
        self.own.as_deref().unwrap_or(self)
    }

    /// Marks this summary as describing the model's scores from before penalties and bias. It returns an empty summary
    /// whose `own` field, the place for such original scores, contains this one. This is for servers, which report
    /// scores only from before those stages.
    pub fn before_penalties(self) -> Self {
        Self { own: Some(Box::new(self)), ..Self::default() }
    }

    /// Returns the gap between the top two tokens, or `None` if there is no second token or a server didn't report one.
    pub fn gap(&self) -> Option<f64> {
        self.leaders.get(1).map(|&(_, gap)| gap)
    }

    pub fn shown_gap(&self) -> String {
        let is_of_every_token = self.entropy_bits.is_some();
        if self.gap().is_some() || is_of_every_token { format::gap(self.gap()) } else { format::UNKNOWN.into() }
    }

    /// Iterates over the tokens that a server reported, with their log-probabilities. It yields nothing if the scores
    /// didn't come from a server.
    pub fn seen(&self) -> impl Iterator<Item = (TokenId, f64)> {
        self.own().leaders.iter().filter_map(|&(id, gap)| Some((id, self.own().best_log_probability? - gap)))
    }

    pub fn is_tie(&self, tie_gap: f64) -> bool {
        self.gap().is_some_and(|gap| is_tie(gap, tie_gap))
    }

    /// Iterates over the best token and the tokens that are in a near-tie with it, up to `LEADERS` in all. Each comes
    /// with how far its logit is below the best.
    pub fn contenders(&self, tie_gap: f64) -> impl Iterator<Item = (TokenId, f64)> {
        self.leaders.iter().copied().take(LEADERS).filter(move |&(_, gap)| is_tie(gap, tie_gap))
    }
}
