//! Reads the answer out of one row's reply, by the rule in use.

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
    /// With labels this is the label as the user spelled it.
    pub text: String,
    /// Where it stands in the reply.
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reader {
    /// Without a rule, a reply must start with a label, or if there are no labels, is the answer as a whole.
    pub rule: Option<Rule>,
    pub labels: Option<Arc<LabelNames>>,
    pub expected: Option<Expected>,
}

impl Reader {
    /// Fails if no reply could give the expected answer.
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

    /// Whether the reply as a whole must be JSON.
    pub fn reads_json(&self) -> bool {
        matches!(self.rule, Some(Rule::Json(_))) || (self.rule.is_none() && self.has_fields())
    }

    /// The labels, if the default rule for them is in use.
    pub fn labels_at_start(&self) -> Option<&LabelNames> {
        self.labels.as_deref().filter(|_| self.rule.is_none())
    }

    pub fn takes_whole_reply(&self) -> bool {
        self.rule.is_none() && self.labels.is_none() && !self.has_fields()
    }

    /// The part of a reply in which its answer is looked for. The arguments of a lone tool call are its JSON.
    pub fn text_of(&self, reply: &ReplyContent) -> String {
        match &reply.tool_calls[..] {
            [call] if self.reads_json() && reply.text.trim().is_empty() => call.arguments.clone(),
            _ => reply.answer(),
        }
    }

    /// `None` if the rule finds no answer.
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

    /// The keys of the answer's parts, each of which gets a verdict: its expected fields, or else the answer itself.
    pub fn parts(&self, reply: &str) -> Vec<Option<String>> {
        let answer = self.read(reply).map(|answer| answer.text);
        match self.expected.as_ref().filter(|_| self.has_fields()) {
            Some(expected) => {
                expected.fields_in(answer.as_deref()).iter().map(|field| field.as_ref().map(key_of_json)).collect()
            }
            None => vec![answer.as_deref().map(key)],
        }
    }

    /// For each part, its key if this start of a JSON reply already holds it whole.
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

    /// Whether a reply that has been cut off here can be graded, because its answer has ended or it can give none.
    pub fn is_complete(&self, start: &str) -> bool {
        match self.labels_at_start() {
            // Where no answer is expected, the first tokens are all that is asked about.
            _ if self.takes_whole_reply() => {
                // After a digit, a comma or a full stop may be a part of the number.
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

    /// Whether nothing that may follow this start of a reply could change its answer.
    pub fn is_final(&self, start: &str) -> bool {
        match self.labels_at_start() {
            Some(labels) => labels.is_final(start),
            None => self.reads_json() && !json::may_become_json(start),
        }
    }
}
