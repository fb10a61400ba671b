//! The expected answer for one row of an audit's file. It is one value, a list of acceptable values, or a JSON object
//! whose fields are each marked right or wrong separately.

use serde_json::{Map, Value};

use super::json;
use super::value::{self, bare, folded, key, key_of_json, text_of_json};

#[derive(Clone, Debug, PartialEq)]
pub struct Expected {
    /// The acceptable answers. A reply is right if its answer equals any one of them.
    pub any_of: Vec<String>,
    /// The name and the right value of each field, if the expected answer is a JSON object. Otherwise it is empty.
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

    /// Parses `answer` as JSON, and returns its value for each field of the expected JSON object. An entry is `None` if
    /// the answer lacks that field.
    pub fn fields_in(&self, answer: Option<&str>) -> Vec<Option<Value>> {
        let given = answer.and_then(json::parse).unwrap_or_default();
        self.fields.keys().map(|name| given.get(name).cloned()).collect()
    }

    /// Returns, for each field of the expected JSON object, whether `answer` has the right value for it.
    pub fn right_fields(&self, answer: Option<&str>) -> Vec<bool> {
        let is_right = |(given, expected): (Option<Value>, &Value)| {
            given.is_some_and(|given| key_of_json(&given) == key_of_json(expected))
        };
        self.fields_in(answer).into_iter().zip(self.fields.values()).map(is_right).collect()
    }

    /// Whether `answer` is right. If a JSON object is expected, the answer must have the right value for each of that
    /// object's fields, and any extra fields are ignored.
    pub fn is_met_by(&self, answer: &str) -> bool {
        if self.fields.is_empty() {
            let answer = key(answer);
            self.any_of.iter().any(|right| key(right) == answer)
        } else {
            !self.right_fields(Some(answer)).contains(&false)
        }
    }

    /// Whether a reply that begins with `start` could still turn out to be right, when the whole reply is taken as the
    /// answer.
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
