//! Turns a chat into a prompt in the way that Ollama does, including the system message and the example messages that
//! are stored with the model.

mod go_template;
mod renderer;

use anyhow::{Context, Result, bail, ensure};

pub use self::go_template::GoTemplate;
pub use self::renderer::Renderer;
use super::chat::{Chat, ChatMessage, SYSTEM};

pub const WAY_OUT: &str = "ask Ollama itself, with --server localhost:11434";

pub struct OllamaTemplate {
    pub writer: ChatWriter,
    /// The system message that is stored with the Ollama model. It is used unless the chat starts with its own system
    /// message.
    pub system: Option<String>,
    /// The example messages that are stored with the Ollama model. They are inserted before the messages of every chat.
    pub examples: Vec<ChatMessage>,
}

/// The way in which Ollama turns a model's messages into a prompt: with a Go template that is stored with the model, or
/// with a format that is built into Ollama.
pub enum ChatWriter {
    Template(GoTemplate),
    BuiltIn(Renderer),
}

impl OllamaTemplate {
    pub fn write(&self, chat: &Chat) -> Result<String> {
        let schema_fields = chat.extras.schema().map_or(0, |_| 1);
        if chat.extras.acting().count() > schema_fields {
            let names: Vec<&str> = chat.extras.acting().map(|(name, _)| name.as_str()).collect();
            bail!(
                "of the request's “{}”, only a schema can be applied here as Ollama would; {WAY_OUT}",
                names.join("”, “")
            );
        }
        let has_tool_use = |message: &ChatMessage| message.role == "tool" || message.more.contains_key("tool_calls");
        ensure!(!chat.messages.iter().any(has_tool_use), "tool calls can't be written here as Ollama would; {WAY_OUT}");
        let as_switch = |think: &serde_json::Value| {
            think.as_bool().with_context(|| format!("“think” takes true or false here; {WAY_OUT}"))
        };
        let think = chat.extras.think().map(as_switch).transpose()?;

        let own_system = self.system.as_ref().filter(|_| chat.system().is_none());
        let own_system = own_system.map(|text| ChatMessage::new(SYSTEM, text));
        let messages: Vec<&ChatMessage> = own_system.iter().chain(&self.examples).chain(&chat.messages).collect();
        match &self.writer {
            ChatWriter::Template(template) => template.write(&messages, think, chat.date),
            // Ollama has its own built-in chat format for two models, Gemma 4 and Qwen3.5, and both can think before
            // they answer. Ollama turns their thinking on unless the request says otherwise.
            ChatWriter::BuiltIn(renderer) => Ok(renderer.write(&messages, think.unwrap_or(true))),
        }
    }
}
