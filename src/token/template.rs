//! A model's chat template, applied as transformers or Ollama applies it.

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

/// Private-use characters, which go around a message's number to find its end in the template's text.
const MARK: [char; 2] = ['\u{F8FE}', '\u{F8FD}'];
/// Steps that a template may take. Real ones need a few hundred for each message.
const FUEL: usize = 200_000;
const FUEL_A_MESSAGE: usize = 2_000;

pub enum ChatTemplate {
    Jinja(Jinja),
    Ollama(OllamaTemplate),
}

pub struct Jinja {
    source: String,
    /// Some models have a second template, for chats that offer tools.
    tool_source: Option<String>,
    /// `bos_token` and its like.
    special_tokens: BTreeMap<String, String>,
}

pub struct Rendered {
    pub text: String,
    /// For each message, its bytes in the text. Empty if they can't be told.
    pub spans: Vec<Range<usize>>,
}

impl ChatTemplate {
    /// `special_tokens` are the model's own, for those that tokenizer_config.json doesn't name.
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

    /// A model that has only a template for tools uses that for every chat, as it does in llama.cpp.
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

    /// What the template writes after the assistant's message, which starts with the end-of-turn token.
    pub fn after_reply(&self) -> Option<String> {
        let chat = Chat::today(vec![ChatMessage::new(USER, "?"), ChatMessage::new(ASSISTANT, MARK[0])]);
        Some(self.apply(&chat, false).ok()?.rsplit_once(MARK[0])?.1.trim_start().into())
    }

    /// The text up to where the model is to write.
    fn text(&self, chat: &Chat) -> Result<String> {
        if chat.reply_start().is_none() {
            return self.apply(chat, true);
        }
        // The space after the mark tells whether the template trims its messages.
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
        // Python can't iterate over `None`, which is what a chat without tools has for them.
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

/// transformers adds a block that marks text for training, and writes it as it is.
fn without_generation_tags(mut source: String) -> String {
    for (open, close) in [("{%", "%}"), ("{%-", "%}"), ("{%", "-%}"), ("{%-", "-%}")] {
        for (tag, plain) in [("generation", "if true"), ("endgeneration", "endif")] {
            source = source.replace(&format!("{open} {tag} {close}"), &format!("{open} {plain} {close}"));
        }
    }
    source
}

/// `marked` is `text` with a mark at each message's end. A template may cut a message's start, such as its reasoning.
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
