//! One row of JSON, in the shapes that eval sets, chat data and batch requests have.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::Row;
use super::columns::{Columns, is_same_name, is_system};
use super::read::Collector;
use crate::token::{ASSISTANT, Chat, ChatMessage, SYSTEM, USER};

/// The fields of an object with one of these names count as the row's own.
const WRAPPERS: [&str; 8] = ["body", "params", "request", "vars", "item", "input", "inputs", "outputs"];
/// A list of messages under one of these names is the prompt.
const CHAT_NAMES: [&str; 7] = ["messages", "conversations", "conversation", "contents", "chat", "input", "prompt"];

type Fields = Map<String, Value>;

pub fn read(value: Value, columns: &Columns, rows: &mut Collector) -> Result<Row> {
    let mut fields = match value {
        Value::Object(fields) => unwrapped(fields),
        Value::String(text) => Fields::from_iter([("text".into(), text.into())]),
        list @ Value::Array(_) => Fields::from_iter([("messages".into(), list)]),
        _ => bail!("it is neither a text, a list of messages nor an object"),
    };
    if fields.get("url").and_then(Value::as_str).is_some_and(|url| url.ends_with("/responses"))
        && let Some(input) = fields.get_mut("input").filter(|input| input.is_string())
    {
        *input = json!([{ "role": USER, "content": input }]);
    }
    let headings: Vec<&str> = fields.keys().map(String::as_str).collect();
    let cell = |index: usize| text_of(headings[index], &fields[headings[index]]);
    let is_chat = |name: &&str| fields.get(*name).is_some_and(|list| *name == "messages" || is_message(&list[0]));
    let chat_name = match columns.chosen() {
        Some(chosen) => headings.iter().copied().find(|name| is_same_name(name, chosen)).filter(is_chat),
        None => CHAT_NAMES.into_iter().find(is_chat),
    };
    let Some(name) = chat_name else {
        let places = columns.find(&headings)?;
        places.note.iter().for_each(|note| rows.note(note.clone()));
        return places.row(cell);
    };
    let mut messages = messages(&fields, name)?;
    let answer = messages.pop_if(|last| last.role == ASSISTANT).map(|last| last.content.trim().to_owned());
    let chat = Chat::today(messages);
    chat.check()?;
    ensure!(chat.question_index().is_some() && chat.reply_start().is_none(), "its messages don't end with a question");
    let row = columns.find_beside_text(&headings)?.row_without_text(&cell)?;
    let expected = row.expected.clone().or(answer.filter(|answer| !answer.is_empty()));
    Ok(Row { text: Some(chat.question().into()), messages: Some(chat.messages), expected, ..row })
}

fn unwrapped(mut fields: Fields) -> Fields {
    for name in WRAPPERS {
        if fields.get(name).is_some_and(Value::is_object)
            && let Some(Value::Object(inner)) = fields.shift_remove(name)
        {
            fields.extend(inner);
        }
    }
    fields
}

fn text_of(name: &str, value: &Value) -> Result<String> {
    match value {
        Value::Null => Ok(String::new()),
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        Value::Array(items) if items.len() == 1 => text_of(name, &items[0]),
        Value::Array(_) => bail!("its “{name}” is a list, not one text"),
        Value::Object(_) => bail!("its “{name}” isn't text"),
    }
}

pub fn is_message(value: &Value) -> bool {
    let has = |name: &str| value.get(name).is_some();
    (has("role") && (has("content") || has("parts"))) || (has("from") && has("value"))
}

/// Those under `name`, after any system message that stands beside them.
fn messages(fields: &Fields, name: &str) -> Result<Vec<ChatMessage>> {
    let list = fields[name].as_array().with_context(|| format!("its “{name}” isn't a list"))?;
    let system = fields.iter().find(|(name, system)| is_system(name) && !system.is_null() && *system != "");
    let system = system.map(|(_, content)| json!({ "role": SYSTEM, "content": content }));
    let read = |(message, number): (&Value, usize)| {
        let field = |names: &[&str]| names.iter().find_map(|name| message.get(name));
        // ShareGPT and Gemini have their own names for the speakers.
        let role = match field(&["role", "from"]).and_then(Value::as_str) {
            Some("human") => Some(USER),
            Some("gpt" | "model" | "bot") => Some(ASSISTANT),
            role => role,
        };
        let message = serde_json::from_value(json!({ "role": role, "content": field(&["content", "value", "parts"]) }));
        message.ok().with_context(|| format!("its message {number} isn't a role with a text"))
    };
    system.iter().chain(list).zip(1..).map(read).collect()
}
