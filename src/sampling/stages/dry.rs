//! DRY ("don't repeat yourself") penalises a token that would continue a phrase in the same way as earlier in the text.

use std::collections::HashMap;

use super::definition::{Definition, SliderAccess, StageKind, twentieths};
use crate::sampling::Context;
use crate::sampling::candidates::Candidates;
use crate::token::TokenId;

pub const DEFINITION: Definition = Definition {
    name: "dry",
    label: "DRY",
    field: "dry",
    access: SliderAccess::Menu { entry: "add DRY: a penalty on repeated phrases", start: 0.8 },
    kind: StageKind::Adjusts,
    needs_every_score: true,
    may_cut_best: false,
    short_flag: None,
    value_name: "M",
    help: "Take M × 1.75ⁿ⁻² off a token that would go on with a repeat of n ≥ 2 tokens [default: 0, off]",
    range: 0.0..=100.0,
    is_whole: false,
    accepts: "a number from 0 (off) to 100, such as 0.8",
    off: 0.0,
    notches: || twentieths(0..=20).step_by(2).chain([1.5, 2.0, 3.0, 5.0]).collect(),
    apply,
};

pub const BASE: f64 = 1.75;
/// The length, in tokens, from which DRY penalises continuing a repeated phrase. Shorter repeats aren't penalised.
pub const ALLOWED_LENGTH: usize = 2;
/// The number of recent tokens in which DRY looks for repeats, unless the user has set how many tokens the penalties
/// look at.
pub const WINDOW: usize = 64;
/// The characters that end a phrase for DRY. A repeated phrase never extends back past a token that contains one of
/// these characters.
const BREAKERS: &[u8] = b"\n:\"*";
/// The limit on the exponent in DRY's penalty, which grows as a power of `BASE` with the length of the repeat. This
/// exponent gives the largest such power that fits into an f32.
const MOST_EXPONENT: usize = 158;

fn apply(candidates: &mut Candidates, multiplier: f64, context: &Context) {
    let is_breaker = |id: TokenId| context.vocabulary.bytes(id).iter().any(|byte| BREAKERS.contains(byte));
    let text = &context.ids[context.ids.len().saturating_sub(context.sampling.window.unwrap_or(WINDOW))..];
    let end = || text.iter().rev().take(ALLOWED_LENGTH + MOST_EXPONENT);
    let reach = end().take_while(|&&id| !is_breaker(id)).count();
    let mut amounts = HashMap::new();
    for (position, &follower) in text.iter().enumerate() {
        let length = text[..position].iter().rev().zip(end().take(reach)).take_while(|(a, b)| a == b).count();
        if length >= ALLOWED_LENGTH && !is_breaker(follower) {
            let amount: &mut f64 = amounts.entry(follower).or_default();
            *amount = amount.min(-multiplier * BASE.powi((length - ALLOWED_LENGTH) as i32));
        }
    }
    candidates.shift(&amounts);
}
