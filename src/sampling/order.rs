//! The order in which the sampling stages are applied to the logits.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::stages::Stage;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Order([Stage; Stage::COUNT]);

/// The orders in which transformers, llama.cpp and vLLM apply the stages, each under that program's name. Every order
/// lists all the stages. A penalty that the program lacks is put where llama.cpp has it, and a filter that it lacks is
/// put first or last among the filters.
#[rustfmt::skip]
const NAMED: [(&str, Order); 3] = {
    use Stage::*;
    [
        ("transformers", Order([Schema, Bias, Repetition, Frequency, Presence, Dry, TopNSigma, Temperature, TopK, TopP, MinP, Typical, Xtc])),
        ("llama.cpp", Order([Schema, Bias, Repetition, Frequency, Presence, Dry, TopNSigma, TopK, Typical, TopP, MinP, Xtc, Temperature])),
        ("vllm", Order([Schema, Bias, Repetition, Frequency, Presence, Dry, TopNSigma, Temperature, MinP, TopK, TopP, Typical, Xtc])),
    ]
};

pub const BIAS_IS_FIRST: &str = "bias and ban always come first, after only a schema";
/// The stages that come first in every order and can't be moved.
const FIXED: [Stage; 2] = [Stage::Schema, Stage::Bias];

impl Order {
    pub fn llama_cpp() -> Self {
        NAMED[1].1
    }

    pub fn stages(self) -> [Stage; Stage::COUNT] {
        self.0
    }

    /// Returns the name of the program that applies the stages in this order (transformers, llama.cpp or vLLM), or
    /// `None` if none of them does.
    pub fn name(self) -> Option<&'static str> {
        NAMED.iter().find(|(_, order)| *order == self).map(|(name, _)| *name)
    }

    pub fn next(self) -> Self {
        let index = NAMED.iter().position(|(_, order)| *order == self);
        NAMED[index.map_or(0, |index| (index + 1) % NAMED.len())].1
    }

    /// Returns this order with the stages `a` and `b` the other way round, or `None` if either is the bias or the
    /// schema, which can't move.
    ///
    /// Only one of the two stages moves, and any stages between them, which are switched off, stay where they are. The
    /// temperature never moves, and if just one of the two is a penalty, the penalty moves. So a stage in between stays
    /// on the same side of the temperature, and of a filter that a penalty passes.
    pub fn swapped(mut self, a: Stage, b: Stage) -> Option<Self> {
        let b_moves = a == Stage::Temperature || (b.adjusts() && !a.adjusts());
        let [from, to] =
            if b_moves { [b, a] } else { [a, b] }.map(|stage| self.0.iter().position(|&other| other == stage));
        match (from?, to?) {
            (from, to) if from.min(to) < FIXED.len() => return None,
            (from, to) if from < to => self.0[from..=to].rotate_left(1),
            (from, to) => self.0[to..=from].rotate_right(1),
        }
        Some(self)
    }

    /// Returns `true` if this whole order can be rebuilt from the order of the four basic stages (temperature, top-k,
    /// top-p and min-p) alone.
    fn follows_from_basic(self) -> bool {
        Self::with(&self.only(&Stage::BASIC)) == self
    }

    fn only(self, wanted: &[Stage]) -> Vec<Stage> {
        self.0.into_iter().filter(|stage| wanted.contains(stage)).collect()
    }

    /// Builds an order of all the stages, in which those in `named` keep their order. If transformers, llama.cpp or
    /// vLLM applies them in that order, that program's whole order is used. Otherwise, the penalties and top-n-sigma
    /// that `named` lacks are put before the temperature and the filters, and the other filters that it lacks are put
    /// last.
    fn with(named: &[Stage]) -> Self {
        if let Some(&(_, order)) = NAMED.iter().find(|(_, order)| order.only(named) == named) {
            return order;
        }
        let mut stages = named.to_vec();
        for stage in Self::default().0.into_iter().filter(|stage| !named.contains(stage)) {
            let place = match stage {
                Stage::Schema => 0,
                Stage::Bias => 1,
                _ if stage.definition().may_cut_best => stages.len(),
                _ => stages.iter().take_while(|other| other.adjusts()).count(),
            };
            stages.insert(place, stage);
        }
        Self(std::array::from_fn(|index| stages[index]))
    }
}

impl Default for Order {
    fn default() -> Self {
        NAMED[0].1
    }
}

impl FromStr for Order {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase().replace('_', "-");
        if let Some((_, order)) = NAMED.iter().find(|(name, _)| *name == text) {
            return Ok(*order);
        }
        let stage = |name: &str| Stage::all().find(|stage| stage.name() == name.trim());
        let stages: Option<Vec<Stage>> = text.split(',').map(stage).collect();
        let has_each_once = |stages: &Vec<Stage>| {
            let count = |stage| stages.iter().filter(|&&other| other == stage).count();
            Stage::all().all(|stage| count(stage) == 1 || (count(stage) == 0 && !stage.is_basic()))
        };
        let named = stages.filter(has_each_once).ok_or(
            "order takes transformers, llama.cpp, vllm, or temperature,top-k,top-p,min-p in any order, with any other stages among them",
        )?;
        Some(Self::with(&named)).filter(|order| order.0.starts_with(&FIXED)).ok_or_else(|| BIAS_IS_FIRST.into())
    }
}

/// Writes the order as stage names separated by commas. It lists only temperature, top-k, top-p and min-p if they
/// determine the whole order, and otherwise every stage after the schema.
impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stages = if self.follows_from_basic() { self.only(&Stage::BASIC) } else { self.0[1..].into() };
        f.write_str(&stages.into_iter().map(Stage::name).collect::<Vec<_>>().join(","))
    }
}

impl TryFrom<String> for Order {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Order> for String {
    fn from(order: Order) -> Self {
        order.to_string()
    }
}
