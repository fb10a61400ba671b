//! Applies a model's chat template to a chat, in the same way as the `transformers` library or Ollama.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind};
use serde_json::{Value, json};

use super::chat::{ASSISTANT, Chat, ChatMessage, USER};
use super::config::TokenizerConfig;
use super::ollama::OllamaTemplate;
use super::tojson::tojson;
use crate::limits;
use crate::text::files;

/// Two private-use characters that serve as markers. A message's index is written between them at the end of the
/// message, to find where that message ends in the template's output.
const MARK: [char; 2] = ['\u{F8FE}', '\u{F8FD}'];
/// The limit on the steps that rendering a Jinja chat template may take, which stops a template that would never
/// finish. The limit is raised by `FUEL_A_MESSAGE` for each message in the chat. Real templates need a few hundred
/// steps a message.
const FUEL: usize = 200_000;
const FUEL_A_MESSAGE: usize = 2_000;

pub enum ChatTemplate {
    Jinja(Jinja),
    Ollama(OllamaTemplate),
}

pub struct Jinja {
    source: String,
    /// The source code of the second chat template that some models have. It is used for chats in which the model may
    /// call tools.
    tool_source: Option<String>,
    /// The text of the model's special tokens, keyed by the variable names that the template uses for them, such as
    /// `bos_token`.
    special_tokens: BTreeMap<String, String>,
}

pub struct Rendered {
    pub text: String,
    /// For each message of the chat, the range of bytes that its content takes in `text`, the chat template's output.
    /// The list is empty if the messages couldn't be located in that output.
    pub spans: Vec<Range<usize>>,
}

impl ChatTemplate {
    /// Reads the chat template from `own_file` if there is one, and otherwise from `config`. Returns `None` if the
    /// model has no template. `special_tokens` gives defaults for the special tokens that `tokenizer_config.json`
    /// doesn't name.
    pub fn read(
        config: &TokenizerConfig,
        own_file: Option<&Path>,
        mut special_tokens: BTreeMap<String, String>,
    ) -> Result<Option<Self>> {
        let config = &config.fields;
        for (name, token) in config.iter().filter(|(name, _)| name.ends_with("_token")) {
            match token.as_str().or(token["content"].as_str()) {
                Some(text) => special_tokens.insert(name.clone(), text.into()),
                None => special_tokens.remove(name),
            };
        }
        let in_config = |name: &str| match config.get("chat_template")? {
            Value::Array(named) => named.iter().find(|one| one["name"] == name)?["template"].as_str(),
            single if name == "default" => single.as_str(),
            _ => None,
        };
        Ok(match own_file {
            Some(path) => Self::of_sources(Some(&files::read_text(path, limits::JSON_BYTES)?), None, special_tokens),
            None => Self::of_sources(in_config("default"), in_config("tool_use"), special_tokens),
        })
    }

    /// Builds a Jinja chat template from its source and an optional second source for chats with tools. If only the
    /// second is given, it is used for every chat, as in llama.cpp. Returns `None` if neither is given.
    pub fn of_sources(
        source: Option<&str>,
        tool_source: Option<&str>,
        special_tokens: BTreeMap<String, String>,
    ) -> Option<Self> {
        let source = without_generation_tags(source.or(tool_source)?.into());
        let tool_source = tool_source.map(|source| without_generation_tags(source.into()));
        Some(Self::Jinja(Jinja { source, tool_source, special_tokens }))
    }

    pub fn render(&self, chat: &Chat) -> Result<Rendered> {
        let text = self.text(chat)?;
        let mut marked = chat.clone();
        for (index, ChatMessage { content, .. }) in marked.messages.iter_mut().enumerate() {
            if !content.trim().is_empty() {
                content.insert_str(content.trim_end().len(), &format!("{}{index}{}", MARK[0], MARK[1]));
            }
        }
        let spans = self.text(&marked).ok().and_then(|marked| find_spans(&marked, &text, &chat.messages));
        Ok(Rendered { text, spans: spans.unwrap_or_default() })
    }

    /// Returns the text that the template writes after an assistant's message, or `None` if that can't be found out.
    /// This text starts with the token that ends the model's turn.
    pub fn after_reply(&self) -> Option<String> {
        let chat = Chat::today(vec![ChatMessage::new(USER, "?"), ChatMessage::new(ASSISTANT, MARK[0])]);
        Some(self.apply(&chat, false).ok()?.rsplit_once(MARK[0])?.1.trim_start().into())
    }

    /// Renders the chat into a prompt that stops where the model is to continue: at the start of a new reply, or at the
    /// end of the assistant's unfinished message.
    fn text(&self, chat: &Chat) -> Result<String> {
        if chat.reply_start().is_none() {
            return self.apply(chat, true);
        }
        // A marker character and a space are appended to the assistant's unfinished reply before the chat is rendered.
        // The marker shows where the reply ends in the output. If the space is missing from the output, that shows that
        // the template trims white space from messages.
        let text = self.apply(&chat.clone().continued(&format!("{} ", MARK[1])), false)?;
        let (start, rest) = text.rsplit_once(MARK[1]).context("the chat template drops the start of the reply")?;
        Ok(if rest.starts_with(' ') { start } else { start.trim_end() }.into())
    }

    fn apply(&self, chat: &Chat, add_generation_prompt: bool) -> Result<String> {
        match self {
            Self::Jinja(template) => template.write(chat, add_generation_prompt),
            Self::Ollama(template) => template.write(chat),
        }
    }
}

impl Jinja {
    fn write(&self, chat: &Chat, add_generation_prompt: bool) -> Result<String> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        let bytes: usize = chat.messages.iter().map(|message| message.content.len()).sum();
        environment.set_fuel(Some((FUEL + FUEL_A_MESSAGE * chat.messages.len() + bytes) as u64));
        let fail = |message: String| minijinja::Error::new(ErrorKind::InvalidOperation, message);
        environment.add_function("raise_exception", move |message: String| Err::<String, _>(fail(message)));
        environment.add_filter("tojson", tojson);
        // For a chat without tools, the template variable `tools` is none. Chat templates are written for Python's
        // Jinja, where `None` isn't iterable, so minijinja's `iterable` test is redefined to say the same.
        environment.add_test("iterable", |value: &minijinja::Value| !value.is_none() && value.try_iter().is_ok());
        let midnight = chat.date.at(0, 0, 0, 0);
        environment.add_function("strftime_now", move |format: String| {
            jiff::fmt::strtime::format(format, midnight).map_err(|error| fail(error.to_string()))
        });

        let mut context = json!(self.special_tokens);
        context["messages"] = chat.messages.iter().map(ChatMessage::with_parsed_arguments).collect();
        context["add_generation_prompt"] = add_generation_prompt.into();
        context["tools"] = Value::Null;
        context["documents"] = Value::Null;
        let source = match &self.tool_source {
            Some(source) if chat.extras.fields().any(|(name, _)| name == "tools") => source,
            _ => &self.source,
        };
        for (name, value) in chat.extras.for_template(source)? {
            context[name] = value;
        }
        environment.render_str(source, Serde(&context)).map_err(|error| {
            let line = error.line().unwrap_or(1);
            let detail = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
            match error.kind() {
                ErrorKind::SyntaxError => anyhow!("the model's chat template doesn't parse: line {line}: {detail}"),
                ErrorKind::OutOfFuel => anyhow!("the model's chat template doesn't come to an end (line {line})"),
                _ => anyhow!("the model's chat template fails on these messages: {detail} (line {line})"),
            }
        })
    }
}

/// Replaces each `{% generation %}` block in a template's source with `{% if true %}`. The `transformers` library adds
/// that tag to Jinja to mark text for training, and outputs the block's content unchanged.
fn without_generation_tags(mut source: String) -> String {
    for (open, close) in [("{%", "%}"), ("{%-", "%}"), ("{%", "-%}"), ("{%-", "-%}")] {
        for (tag, plain) in [("generation", "if true"), ("endgeneration", "endif")] {
            source = source.replace(&format!("{open} {tag} {close}"), &format!("{open} {plain} {close}"));
        }
    }
    source
}

/// Finds the range of bytes of each message in `text`, the chat template's output. `marked` is the output for the same
/// chat with a marker at the end of each message. Each message is matched backwards from its marker, because a template
/// may drop the start of a message, such as the model's thinking. Returns `None` if the markers changed the rest of the
/// output.
fn find_spans(marked: &str, text: &str, messages: &[ChatMessage]) -> Option<Vec<Range<usize>>> {
    let mut spans = vec![0..0; messages.len()];
    let mut parts = marked.split(MARK[0]);
    let mut plain = parts.next()?.to_owned();
    for part in parts {
        let (index, after) = part.split_once(MARK[1])?;
        let index: usize = index.parse().ok()?;
        let content = &messages.get(index)?.content;
        let (words, spaces) = content.split_at(content.trim_end().len());
        let kept = plain.bytes().rev().zip(words.bytes().rev()).take_while(|(a, b)| a == b).count();
        spans[index] = plain.len() - kept..plain.len() + if after.starts_with(spaces) { spaces.len() } else { 0 };
        plain += after;
    }
    (plain == text).then_some(spans)
}
