//! A bias adds to the logit of one token, and a ban is a bias of minus infinity.

use std::collections::HashMap;
use std::fmt;

use super::Stage;
use super::definition::{Definition, SliderAccess, StageKind};
use crate::sampling::candidates::Candidates;
use crate::sampling::{Context, Scores};
use crate::text::{format, visible};
use crate::token::{TokenId, unlabel};

/// The definition of the bias stage. The stage has no single value, so the valid range and the slider's positions that
/// are given here apply to the amount of each individual bias.
pub const DEFINITION: Definition = Definition {
    name: "bias",
    label: "bias",
    field: "bias",
    access: SliderAccess::Menu { entry: "add a bias to the selected token", start: 1.0 },
    kind: StageKind::Adjusts,
    needs_every_score: false,
    may_cut_best: false,
    short_flag: None,
    value_name: "TEXT=X",
    help: "Add X to the logit of one token, such as \" cat=2\"; can be repeated",
    range: -1000.0..=1000.0,
    is_whole: false,
    accepts: "a number from -1000 to 1000, such as 2",
    off: 0.0,
    notches: || vec![Bias::BAN, -10.0, -5.0, -3.0, -2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0],
    apply,
};

/// An amount to add to one token's logit. The token is identified by its text and not by its id, so the bias works with
/// any model that has that token.
#[derive(Clone, Debug, PartialEq)]
pub struct Bias {
    pub text: String,
    pub amount: f64,
}

impl Bias {
    pub const BAN: f64 = f64::NEG_INFINITY;

    /// Parses a bias of the form `TEXT=X`. The token's text may be typed as the screen shows it, for example with `␣`
    /// for a space.
    pub fn parse(typed: &str) -> Result<Self, String> {
        let (text, amount) = typed.rsplit_once('=').ok_or("bias takes a token, = and a number, such as \" cat=2\"")?;
        Ok(Self { amount: Self::parse_amount(amount)?, ..Self::ban(text)? })
    }

    pub fn parse_amount(typed: &str) -> Result<f64, String> {
        if ["ban", "-inf"].contains(&typed.trim()) { Ok(Self::BAN) } else { Stage::Bias.parse(typed) }
    }

    pub fn ban(typed: &str) -> Result<Self, String> {
        if typed.is_empty() {
            return Err("a bias or a ban takes the text of one token, such as \" cat\"".into());
        }
        Ok(Self { text: unlabel(typed), amount: Self::BAN })
    }

    pub fn is_ban(&self) -> bool {
        self.amount == Self::BAN
    }

    /// Returns the text of the biased token as a chart shows it, with `␣` for each space.
    pub fn label(&self) -> String {
        visible(self.text.as_bytes()).replace(' ', "␣")
    }

    /// Formats the bias's amount for display, such as `+2.00`, or `ban` for a ban.
    pub fn shown(&self) -> String {
        match self.amount {
            Self::BAN => "ban".into(),
            amount => format!("{}{}", if amount > 0.0 { "+" } else { "" }, format::setting(amount)),
        }
    }
}

impl fmt::Display for Bias {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_ban() {
            write!(f, "ban {}", self.label())
        } else {
            write!(f, "bias {} {}", self.label(), self.shown())
        }
    }
}

fn amounts(scores: &Scores, context: &Context) -> HashMap<TokenId, f64> {
    let mut amounts = HashMap::new();
    for Bias { text, amount } in context.sampling.biases() {
        let ids = if scores.is_whole() { context.vocabulary.spelled(text) } else { scores.top(usize::MAX) };
        amounts
            .extend(ids.iter().filter(|&&id| context.vocabulary.bytes(id) == text.as_bytes()).map(|&id| (id, *amount)));
    }
    amounts
}

/// Checks that the biases can be applied to these scores. It returns a message if a bias's text isn't a single token,
/// or if the bans would leave no token.
pub fn check(scores: &Scores, context: &Context) -> Result<(), String> {
    let is_unknown = |bias: &&Bias| scores.is_whole() && context.vocabulary.spelled(&bias.text).is_empty();
    if let Some(bias) = context.sampling.biases().iter().find(is_unknown) {
        return Err(format!("{} is no single token here, so it can't have a bias or a ban", bias.label()));
    }
    let amounts = amounts(scores, context);
    let can_come = |id: &TokenId| scores.logit(*id).is_finite() && amounts.get(id) != Some(&Bias::BAN);
    if scores.top(amounts.len() + 1).iter().any(can_come) {
        Ok(())
    } else {
        Err("every token that could come next is banned; lift a ban".into())
    }
}

fn apply(candidates: &mut Candidates, _: f64, context: &Context) {
    candidates.shift(&amounts(candidates.ranking(), context));
}
