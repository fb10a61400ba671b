//! The answer that a path of tokens leads to. It is shown for each rival of a deciding token, and for the paths on the
//! Tree view's map.

use super::reader::Reader;
use super::value::key;
use crate::token::ReplyContent;

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Answer(String),
    /// The path's reply has ended, or is long enough for an answer to be complete, but contains no answer.
    NoAnswer,
    /// The path stops before its answer is complete.
    Unfinished,
}

impl Ending {
    /// Finds the answer of a reply that may have been cut off. `has_ended` is true if the reply is known to be
    /// complete.
    pub fn of(reader: &Reader, reply: &ReplyContent, has_ended: bool) -> Self {
        let text = reader.text_of(reply);
        let answer = reader.read(&text);
        // If the answer is a label at the start of the reply, report that answer as soon as the label is written,
        // without waiting for more text.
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

    /// Whether two paths lead to different answers, where having no answer differs from having one. This is false if
    /// either path is unfinished.
    pub fn differs_from(&self, other: &Self) -> bool {
        *self != Self::Unfinished && *other != Self::Unfinished && self.answer().map(key) != other.answer().map(key)
    }
}
