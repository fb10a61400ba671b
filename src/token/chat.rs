//! The types for a chat: its messages, and the positions of each message among the tokens that the chat template
//! produces.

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
    /// The message's other JSON fields, such as `name`, `tool_calls` and `tool_call_id`. They are passed unchanged to
    /// the server or the chat template.
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

impl ChatMessage {
    pub fn new(role: &str, content: impl Into<String>) -> Self {
        Self { role: role.into(), content: content.into(), more: Map::new() }
    }

    /// Returns this message as JSON, with each tool call's arguments parsed into an object. OpenAI's API has the
    /// arguments as a string of JSON, but chat templates and Ollama expect the object.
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

    /// Returns the message's role as a name to display. It is made safe for one line of a terminal, and cut to the
    /// width of the word "assistant".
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

/// The `content` of a chat message in JSON. Chat APIs write it either as one string or as a list of parts that each
/// have some text. The parts are later joined with line breaks, as llama.cpp joins them.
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
    /// The chat's messages, in order. If the last one is the assistant's, the model continues that message and doesn't
    /// start a new one.
    pub messages: Vec<ChatMessage>,
    /// The date that the chat template is told is today. Some templates put it into the prompt.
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
        // Unknown roles are refused. A chat template would copy a misspelt role into the prompt, and the model would
        // then reply to a different chat than the user meant.
        let known = [SYSTEM, USER, ASSISTANT, "developer", "tool"];
        for (ChatMessage { role, .. }, number) in self.messages.iter().zip(1..) {
            ensure!(known.contains(&&role[..]), "message {number} has the role {role:?}; use {}", known.join(", "));
        }
        Ok(())
    }

    pub fn system(&self) -> Option<&str> {
        self.messages.first().filter(|first| first.role == SYSTEM).map(|first| &first.content[..])
    }

    /// Returns the text of the user's last message, or an empty string if there is none.
    pub fn question(&self) -> &str {
        self.question_index().map_or("", |index| &self.messages[index].content)
    }

    pub fn question_index(&self) -> Option<usize> {
        self.messages.iter().rposition(|message| message.role == USER)
    }

    pub fn reply_start(&self) -> Option<&str> {
        self.messages.last().filter(|last| last.role == ASSISTANT).map(|last| &last.content[..])
    }

    /// Returns the chat with `system` as its system message, which replaces any existing one.
    pub fn with_system(mut self, system: &str) -> Self {
        self.messages.splice(..usize::from(self.system().is_some()), [ChatMessage::new(SYSTEM, system)]);
        self
    }

    /// Turns the chat into stand-in tokens for a server, whose real tokenizer and chat template neartie doesn't have.
    /// Each message becomes one token that names its speaker, and then one token for each word. Returns the ids, and a
    /// `Transcript` of where each message lies.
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

    /// Removes the last message if it is the assistant's, and returns its text.
    pub fn take_reply(&mut self) -> Option<String> {
        self.messages.pop_if(|last| last.role == ASSISTANT).map(|last| last.content)
    }

    /// Returns the chat with `reply` appended to the assistant's final message. If the chat doesn't end with such a
    /// message, one is added, unless `reply` is empty.
    pub fn continued(mut self, reply: &str) -> Self {
        match self.messages.last_mut().filter(|last| last.role == ASSISTANT) {
            Some(last) => last.content += reply,
            None if reply.is_empty() => {}
            None => self.messages.push(ChatMessage::new(ASSISTANT, reply)),
        }
        self
    }
}

/// A chat after one model's template and tokenizer have been applied. It records which token positions belong to each
/// message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transcript {
    pub chat: Chat,
    /// The range of token positions of each message's content. Tokens outside these ranges were added by the chat
    /// template.
    pub turns: Vec<Range<usize>>,
    /// The number of tokens in the whole chat, including those that the template added.
    pub length: usize,
}

impl Transcript {
    pub fn is_template(&self, position: usize) -> bool {
        // `turns` has the token range of each message, and is empty if the messages couldn't be located in the chat
        // template's output. No token then counts as added by the template, so no token is hidden from the user.
        position < self.length && !self.turns.is_empty() && !self.turns.iter().any(|turn| turn.contains(&position))
    }

    /// Returns the role of the speaker whose message starts at this token position, if any. For the last token that the
    /// chat template added, it returns "assistant", because the reply starts just after that token.
    pub fn speaker_at(&self, position: usize) -> Option<String> {
        let mut turns = self.turns.iter().zip(&self.chat.messages);
        match turns.find(|(turn, _)| turn.start == position && !turn.is_empty()) {
            Some((_, message)) => Some(message.speaker()),
            None => (position + 1 == self.length && self.is_template(position)).then(|| ASSISTANT.into()),
        }
    }

    /// Rewrites `pieces`, the text of each token, for showing the chat on one line. The tokens that the chat template
    /// added become empty strings, and each message gets its speaker's role in front. `first` is the token position of
    /// `pieces[0]`.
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
