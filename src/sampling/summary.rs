//! The few figures that are kept of a position's scores.

use serde::{Deserialize, Serialize};

use crate::text::format;
use crate::token::TokenId;

pub(super) const LEADERS: usize = 6;

/// What stays of a logits vector once it has left the cache.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The best few tokens, each with how far it trails the best. From a server, all that it showed, which may be none.
    pub leaders: Vec<(TokenId, f64)>,
    pub entropy_bits: Option<f64>,
    /// From a server, so that its chart can be drawn again without a request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub best_log_probability: Option<f64>,
    /// The last leader is the token that a server wrote, from an unknown rank further down.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_outsider: bool,
    /// Of the model's own scores, if penalties or a bias have changed these.
    #[serde(skip)]
    pub own: Option<Box<Summary>>,
}

/// Where the model put one token.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankAndChance {
    pub rank: usize,
    pub raw_probability: f64,
}

/// An exact tie counts whatever the threshold.
pub(super) fn is_tie(gap: f64, tie_gap: f64) -> bool {
    (gap == 0.0) | (gap < tie_gap)
}

impl Summary {
    /// Before any penalty or bias.
    pub fn own(&self) -> &Self {
        self.own.as_deref().unwrap_or(self)
    }

    /// Takes these figures as those from before penalties or a bias, after which nothing is known. A server shows only such.
    pub fn before_penalties(self) -> Self {
        Self { own: Some(Box::new(self)), ..Self::default() }
    }

    /// `None` without a rival, or where a server showed none.
    pub fn gap(&self) -> Option<f64> {
        self.leaders.get(1).map(|&(_, gap)| gap)
    }

    pub fn shown_gap(&self) -> String {
        let is_of_every_token = self.entropy_bits.is_some();
        if self.gap().is_some() || is_of_every_token { format::gap(self.gap()) } else { format::UNKNOWN.into() }
    }

    /// A server's tokens with their log-probabilities.
    pub fn seen(&self) -> impl Iterator<Item = (TokenId, f64)> {
        self.own().leaders.iter().filter_map(|&(id, gap)| Some((id, self.own().best_log_probability? - gap)))
    }

    pub fn is_tie(&self, tie_gap: f64) -> bool {
        self.gap().is_some_and(|gap| is_tie(gap, tie_gap))
    }

    /// The best token and those in a near-tie with it.
    pub fn contenders(&self, tie_gap: f64) -> impl Iterator<Item = (TokenId, f64)> {
        self.leaders.iter().copied().take(LEADERS).filter(move |&(_, gap)| is_tie(gap, tie_gap))
    }
}
