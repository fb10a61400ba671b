//! The answer in which a path of tokens ends, as the deciding tokens and the map show it.

use super::reader::Reader;
use super::value::key;
use crate::token::ReplyContent;

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Answer(String),
    /// The reply has gone far enough, and the rule finds no answer in it.
    NoAnswer,
    /// The path stops before its answer is complete.
    Unfinished,
}

impl Ending {
    /// Reads a reply that may have been cut off. `has_ended` says that it would go no further.
    pub fn of(reader: &Reader, reply: &ReplyContent, has_ended: bool) -> Self {
        let text = reader.text_of(reply);
        let answer = reader.read(&text);
        // A label at the start can be told as soon as it is written.
        let has_opened = answer.is_some() && reader.labels_at_start().is_some();
        if !has_ended && (reply.ends_in_thinking() || !(has_opened || reader.is_complete(&text))) {
            return Self::Unfinished;
        }
        answer.map_or(Self::NoAnswer, |answer| Self::Answer(answer.text))
    }

    pub fn answer(&self) -> Option<&str> {
        match self {
            Self::Answer(text) => Some(text),
            Self::NoAnswer | Self::Unfinished => None,
        }
    }

    /// Whether both are finished, and differ as values.
    pub fn differs_from(&self, other: &Self) -> bool {
        *self != Self::Unfinished && *other != Self::Unfinished && self.answer().map(key) != other.answer().map(key)
    }
}
