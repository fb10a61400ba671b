//! A chat: its messages, and where each lies among the tokens that a template made of them.

use std::ops::Range;

use anyhow::{Result, ensure};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Extras, Learned, TokenId};
use crate::limits;
use crate::text::format::count;
use crate::text::{cells, one_line};

pub const SYSTEM: &str = "system";
pub const USER: &str = "user";
pub const ASSISTANT: &str = "assistant";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "GivenMessage")]
pub struct ChatMessage {
    pub role: String,
    pub content: String,
    /// Such as `name`, `tool_calls` and `tool_call_id`, which go to the server or the template as they are.
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

impl ChatMessage {
    pub fn new(role: &str, content: impl Into<String>) -> Self {
        Self { role: role.into(), content: content.into(), more: Map::new() }
    }

    /// OpenAI's protocol has a tool call's arguments as a JSON text. Templates and Ollama take the object.
    pub fn with_parsed_arguments(&self) -> Value {
        let mut message = json!(self);
        for call in message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(arguments) = call.pointer_mut("/function/arguments")
                && let Some(Ok(parsed)) = arguments.as_str().map(serde_json::from_str)
            {
                *arguments = parsed;
            }
        }
        message
    }

    /// Safe to show.
    pub fn speaker(&self) -> String {
        cells::head(&one_line(&self.role), ASSISTANT.len())
    }
}

#[derive(Deserialize)]
struct GivenMessage {
    role: String,
    content: Option<Content>,
    #[serde(flatten)]
    more: Map<String, Value>,
}

/// APIs also write a content as a list of parts, which llama.cpp joins with line breaks.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a message's content must be text, without images or sound")]
enum Content {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize)]
struct Part {
    text: String,
}

impl TryFrom<GivenMessage> for ChatMessage {
    type Error = &'static str;

    fn try_from(GivenMessage { role, content, more }: GivenMessage) -> Result<Self, Self::Error> {
        let content = match content {
            Some(Content::Text(text)) => text,
            Some(Content::Parts(parts)) => parts.into_iter().map(|part| part.text).collect::<Vec<_>>().join("\n"),
            None if more.contains_key("tool_calls") => String::new(),
            None => return Err("a message's content must be text, and this one has none"),
        };
        Ok(Self { role, content, more })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chat {
    /// If the last is the assistant's, the model goes on with it.
    pub messages: Vec<ChatMessage>,
    /// "Today", for a template that writes it.
    pub date: Date,
    #[serde(rename = "request", default, skip_serializing_if = "Extras::is_empty")]
    pub extras: Extras,
}

impl Chat {
    pub fn today(messages: Vec<ChatMessage>) -> Self {
        Self { messages, date: jiff::Zoned::now().date(), extras: Extras::default() }
    }

    pub fn asking(question: &str) -> Self {
        Self::today(vec![ChatMessage::new(USER, question)])
    }

    pub fn check(&self) -> Result<()> {
        ensure!(!self.messages.is_empty(), "there are no messages");
        ensure!(self.messages.len() <= limits::MESSAGES, "there are over {} messages", count(limits::MESSAGES));
        // A template would write any role as it stands, and the model would answer something else than was meant.
        let known = [SYSTEM, USER, ASSISTANT, "developer", "tool"];
        for (ChatMessage { role, .. }, number) in self.messages.iter().zip(1..) {
            ensure!(known.contains(&&role[..]), "message {number} has the role {role:?}; use {}", known.join(", "));
        }
        Ok(())
    }

    pub fn system(&self) -> Option<&str> {
        self.messages.first().filter(|first| first.role == SYSTEM).map(|first| &first.content[..])
    }

    /// The user's last message.
    pub fn question(&self) -> &str {
        self.question_index().map_or("", |index| &self.messages[index].content)
    }

    pub fn question_index(&self) -> Option<usize> {
        self.messages.iter().rposition(|message| message.role == USER)
    }

    pub fn reply_start(&self) -> Option<&str> {
        self.messages.last().filter(|last| last.role == ASSISTANT).map(|last| &last.content[..])
    }

    /// In place of any that it has.
    pub fn with_system(mut self, system: &str) -> Self {
        self.messages.splice(..usize::from(self.system().is_some()), [ChatMessage::new(SYSTEM, system)]);
        self
    }

    /// For a server, which applies its own template: each message's words, after a piece that names its speaker.
    pub(super) fn in_words(&self, learned: &Learned) -> (Vec<TokenId>, Transcript) {
        let speaker = |role: &str| learned.learn(format!("‹{role}›").as_bytes());
        let mut ids = Vec::new();
        let mut turns = Vec::new();
        for ChatMessage { role, content, .. } in &self.messages {
            ids.push(speaker(role));
            let start = ids.len();
            ids.extend(learned.learn_words(content));
            turns.push(start..ids.len());
        }
        if self.reply_start().is_none() {
            ids.push(speaker(ASSISTANT));
        }
        let length = ids.len();
        (ids, Transcript { chat: self.clone(), turns, length })
    }

    /// Takes away a final message of the assistant's, and gives its text.
    pub fn take_reply(&mut self) -> Option<String> {
        self.messages.pop_if(|last| last.role == ASSISTANT).map(|last| last.content)
    }

    /// With more of the assistant's reply.
    pub fn continued(mut self, reply: &str) -> Self {
        match self.messages.last_mut().filter(|last| last.role == ASSISTANT) {
            Some(last) => last.content += reply,
            None if reply.is_empty() => {}
            None => self.messages.push(ChatMessage::new(ASSISTANT, reply)),
        }
        self
    }
}

/// A chat as one model reads it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transcript {
    pub chat: Chat,
    /// For each message, the positions of its tokens. All others are the template's.
    pub turns: Vec<Range<usize>>,
    /// How many tokens there are.
    pub length: usize,
}

impl Transcript {
    pub fn is_template(&self, position: usize) -> bool {
        // Without turns, the messages couldn't be told from the template, and nothing is hidden.
        position < self.length && !self.turns.is_empty() && !self.turns.iter().any(|turn| turn.contains(&position))
    }

    /// Who starts to speak with this token, or just after it if it is the template's last.
    pub fn speaker_at(&self, position: usize) -> Option<String> {
        let mut turns = self.turns.iter().zip(&self.chat.messages);
        match turns.find(|(turn, _)| turn.start == position && !turn.is_empty()) {
            Some((_, message)) => Some(message.speaker()),
            None => (position + 1 == self.length && self.is_template(position)).then(|| ASSISTANT.into()),
        }
    }

    /// For one line of text: the speakers' names take the template's place. `first` is the first piece's position.
    pub fn fold(&self, first: usize, pieces: &mut [String]) {
        for (position, piece) in (first..self.length).zip(pieces) {
            if self.is_template(position) {
                piece.clear();
            }
            if let Some(speaker) = self.speaker_at(position) {
                piece.insert_str(0, &format!("  {speaker}: "));
            }
        }
    }
}
