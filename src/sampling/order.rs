//! The order in which the stages act.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::stages::Stage;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Order([Stage; Stage::COUNT]);

const NAMED: [(&str, Order); 3] = {
    use Stage::{MinP, Temperature, TopK, TopP};
    [
        ("transformers", Order([Temperature, TopK, TopP, MinP])),
        ("llama.cpp", Order([TopK, TopP, MinP, Temperature])),
        ("vllm", Order([Temperature, MinP, TopK, TopP])),
    ]
};

/// Those that every list names. Saved files are older than any other stage.
const REQUIRED: [Stage; 4] = [Stage::Temperature, Stage::TopK, Stage::TopP, Stage::MinP];

impl Order {
    pub fn stages(self) -> [Stage; Stage::COUNT] {
        self.0
    }

    /// The engine that uses this order, if one does.
    pub fn name(self) -> Option<&'static str> {
        NAMED.iter().find(|(_, order)| *order == self).map(|(name, _)| *name)
    }

    pub fn next(self) -> Self {
        let index = NAMED.iter().position(|(_, order)| *order == self);
        NAMED[index.map_or(0, |index| (index + 1) % NAMED.len())].1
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
            Stage::all().all(|stage| count(stage) == 1 || (count(stage) == 0 && !REQUIRED.contains(&stage)))
        };
        let named = stages
            .filter(has_each_once)
            .ok_or("order takes transformers, llama.cpp, vllm, or temperature,top-k,top-p,min-p in any order")?;
        // The stages that it names trade places, and any other stays where the default has it.
        let mut in_turn = named.iter().copied();
        Ok(Self(
            Self::default().0.map(|stage| if named.contains(&stage) { in_turn.next().unwrap_or(stage) } else { stage }),
        ))
    }
}

impl fmt::Display for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.map(Stage::name).join(","))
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
