//! Extracts the answer from the reply to one prompt, according to the user's `--labels` and `--answer` flags.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::expected::Expected;
use super::json;
use super::label::{LabelNames, Mention};
use super::rule::{self, Rule};
use super::value::{self, key, key_of_json, text_of_json};
use crate::text::cells;
use crate::token::ReplyContent;

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// The text of the answer. If the answer is a label, this is the label as the user spelled it, and not as the model
    /// did.
    pub text: String,
    /// The range of the reply's bytes in which the answer was found.
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reader {
    /// The `--answer` rule, which says where in a reply the answer is. If there is no rule, the reply must start with a
    /// label. If there are no labels either, the whole reply is the answer.
    pub rule: Option<Rule>,
    pub labels: Option<Arc<LabelNames>>,
    pub expected: Option<Expected>,
}

impl Reader {
    /// Checks that the expected answer is one that a reply could give. Fails if it isn't among the labels, or if it
    /// isn't a number although the `--answer` rule extracts numbers.
    pub fn check_expected(&self) -> Result<()> {
        for expected in self.expected.iter().flat_map(|expected| &expected.any_of) {
            let shown = cells::head(expected, 40);
            let is_label = self.labels.as_ref().is_none_or(|labels| labels.equal_to(expected).is_some());
            ensure!(is_label, "its expected answer, “{shown}”, isn't among --labels");
            let is_number = self.rule != Some(Rule::LastNumber) || value::number(value::bare(expected)).is_some();
            ensure!(is_number, "its expected answer, “{shown}”, isn't a plain number, as last-number needs");
        }
        Ok(())
    }

    pub fn field_names(&self) -> impl Iterator<Item = &String> {
        self.expected.iter().flat_map(|expected| expected.fields.keys())
    }

    fn has_fields(&self) -> bool {
        self.field_names().next().is_some()
    }

    /// Whether the whole reply must be JSON for an answer to be found in it.
    pub fn reads_json(&self) -> bool {
        matches!(self.rule, Some(Rule::Json(_))) || (self.rule.is_none() && self.has_fields())
    }

    /// Returns the labels if the reply must start with one of them, which is so when there are labels and no `--answer`
    /// rule. Otherwise returns `None`.
    pub fn labels_at_start(&self) -> Option<&LabelNames> {
        self.labels.as_deref().filter(|_| self.rule.is_none())
    }

    pub fn takes_whole_reply(&self) -> bool {
        self.rule.is_none() && self.labels.is_none() && !self.has_fields()
    }

    /// Returns the text in which to look for the reply's answer, which leaves out any thinking. If JSON is wanted and
    /// the reply is nothing but one tool call, this is the call's arguments.
    pub fn text_of(&self, reply: &ReplyContent) -> String {
        match &reply.tool_calls[..] {
            [call] if self.reads_json() && reply.text.trim().is_empty() => call.arguments.clone(),
            _ => reply.answer(),
        }
    }

    /// Extracts the answer from the text of a reply. Returns `None` if the reply has no answer.
    pub fn read(&self, reply: &str) -> Option<Answer> {
        let of_mention =
            |labels: &LabelNames, Mention { label, bytes }| Answer { text: labels.names()[label].clone(), bytes };
        let at = |bytes: Range<usize>| Answer { text: reply[bytes.clone()].trim().into(), bytes };
        let found = match (&self.rule, &self.labels) {
            (None, Some(labels)) => return Some(of_mention(labels, labels.at_start(reply)?)),
            (Some(Rule::LastLabel), Some(labels)) => return Some(of_mention(labels, labels.mentions(reply).pop()?)),
            (Some(Rule::LastLabel), None) => return None,
            (None, None) => at(0..reply.len()),
            (Some(Rule::LastNumber), _) => {
                let bytes = rule::last_number(reply)?;
                Answer { text: rule::without_currency(&reply[bytes.clone()]), bytes }
            }
            (Some(Rule::Regex(pattern)), _) => at(rule::last_match(pattern, reply)?),
            (Some(Rule::Json(path)), _) => {
                json::parse(reply)?;
                let bytes = json::place_of(reply, path)?;
                let value: Value = serde_json::from_str(&reply[bytes.clone()]).ok()?;
                let quote = usize::from(value.is_string());
                Answer { text: text_of_json(&value), bytes: bytes.start + quote..bytes.end - quote }
            }
        };
        match &self.labels {
            Some(labels) => Some(Answer { text: labels.names()[labels.equal_to(&found.text)?].clone(), ..found }),
            None if self.has_fields() => json::parse(&found.text)?.is_object().then_some(found),
            None => (!found.text.is_empty()).then_some(found),
        }
    }

    /// Splits the reply's answer into the parts that each get a verdict, and returns each part in a canonical form for
    /// comparing. If a JSON object is expected, the parts are its fields. Otherwise the whole answer is the only part.
    /// An entry is `None` if the reply lacks that part.
    pub fn parts(&self, reply: &str) -> Vec<Option<String>> {
        let answer = self.read(reply).map(|answer| answer.text);
        match self.expected.as_ref().filter(|_| self.has_fields()) {
            Some(expected) => {
                expected.fields_in(answer.as_deref()).iter().map(|field| field.as_ref().map(key_of_json)).collect()
            }
            None => vec![answer.as_deref().map(key)],
        }
    }

    /// Takes the beginning of a JSON reply, and returns one entry for each part of the answer (each expected field, or
    /// else the whole answer). An entry has the part's value in canonical form if that has been written in full, and is
    /// otherwise `None`.
    pub fn finished_parts(&self, start: &str) -> Vec<Option<String>> {
        let value_at = |path: &[String]| serde_json::from_str::<Value>(&start[json::place_of(start, path)?]).ok();
        match &self.rule {
            None if self.has_fields() => {
                self.field_names().map(|name| Some(key_of_json(&value_at(std::slice::from_ref(name))?))).collect()
            }
            Some(Rule::Json(path)) if !self.has_fields() => {
                vec![value_at(path).map(|value| key(&text_of_json(&value)))]
            }
            _ => vec![None; self.field_names().count().max(1)],
        }
    }

    /// Whether a reply that is cut off after the text `start` can already be marked right or wrong, because its answer
    /// is complete or because no continuation could contain an answer.
    pub fn is_complete(&self, start: &str) -> bool {
        match self.labels_at_start() {
            // Here the whole reply is the answer. If there is no expected answer to compare it with, the tokens so far
            // always count as complete.
            _ if self.takes_whole_reply() => {
                // A final comma or full stop ends the answer, unless it follows a digit, where it may be a part of a
                // number.
                let before_mark =
                    start.trim_end().strip_suffix(['.', ',', '!']).filter(|rest| !rest.ends_with(char::is_numeric));
                let ends_at_a_mark = before_mark.is_some() || start.ends_with('\n');
                let is_decided = |expected: &Expected| {
                    !expected.may_be_met_by(start) || (ends_at_a_mark && expected.is_met_by(start))
                };
                self.expected.as_ref().is_none_or(is_decided)
            }
            Some(labels) => labels.has_whole_opening(start),
            None => self.is_final(start),
        }
    }

    /// Whether the answer of a reply that begins with `start` is certain, whatever text follows.
    pub fn is_final(&self, start: &str) -> bool {
        match self.labels_at_start() {
            Some(labels) => labels.is_final(start),
            None => self.reads_json() && !json::may_become_json(start),
        }
    }
}
