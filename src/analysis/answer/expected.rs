//! The answer that a row expects: one value, any of a list, or an object whose fields are graded one by one.

use serde_json::{Map, Value};

use super::json;
use super::value::{self, bare, folded, key, key_of_json, text_of_json};

#[derive(Clone, Debug, PartialEq)]
pub struct Expected {
    /// Each of these is right.
    pub any_of: Vec<String>,
    /// Empty unless an object is expected.
    pub fields: Map<String, Value>,
}

impl Expected {
    pub fn parse(text: &str) -> Self {
        match json::parse(text) {
            Some(Value::Array(entries)) if !entries.is_empty() => {
                Self { any_of: entries.iter().map(text_of_json).collect(), fields: Map::new() }
            }
            Some(Value::Object(fields)) => Self { any_of: vec![text.into()], fields },
            _ => Self { any_of: vec![text.into()], fields: Map::new() },
        }
    }

    /// What an answer has for each expected field.
    pub fn fields_in(&self, answer: Option<&str>) -> Vec<Option<Value>> {
        let given = answer.and_then(json::parse).unwrap_or_default();
        self.fields.keys().map(|name| given.get(name).cloned()).collect()
    }

    /// For each expected field, whether the answer has it right.
    pub fn right_fields(&self, answer: Option<&str>) -> Vec<bool> {
        let is_right = |(given, expected): (Option<Value>, &Value)| {
            given.is_some_and(|given| key_of_json(&given) == key_of_json(expected))
        };
        self.fields_in(answer).into_iter().zip(self.fields.values()).map(is_right).collect()
    }

    /// An object is right if every expected field is. Fields beyond those aren't graded.
    pub fn is_met_by(&self, answer: &str) -> bool {
        if self.fields.is_empty() {
            let answer = key(answer);
            self.any_of.iter().any(|right| key(right) == answer)
        } else {
            !self.right_fields(Some(answer)).contains(&false)
        }
    }

    /// Whether a reply that starts like this may turn out to be right as a whole.
    pub fn may_be_met_by(&self, start: &str) -> bool {
        let words = start.trim_matches(value::is_wrapping);
        let may_become = |right: &String| match json::parse(right) {
            Some(_) => json::may_become_json(start),
            None if value::number(bare(right)).is_some() => value::may_become_number(words) || key(start) == key(right),
            None => folded(bare(right)).starts_with(&folded(words)) || key(start) == key(right),
        };
        self.any_of.iter().any(may_become)
    }
}
