//! JSONL: on each line a prompt, a list of messages, or an object with either.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value};

use super::row::{Columns, Row, Rows};
use crate::token::{Chat, ChatMessage};

pub fn read(text: &str, columns: &Columns) -> Result<Rows> {
    let lines = || (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    ensure!(
        lines().next().is_none_or(|(_, first)| !["[", "{"].contains(&first.trim())),
        "it spreads its JSON over many lines; JSONL has one prompt on each, as jq -c '.[]' writes"
    );
    let fields = |line| serde_json::from_str::<Map<String, Value>>(line).map_or(0, |fields| fields.len());
    let has_several_fields = lines().any(|(_, line)| fields(line) > 1);
    Ok(lines().map(|(number, line)| (number, row(line, columns, has_several_fields))).collect())
}

fn row(line: &str, columns: &Columns, file_has_several_fields: bool) -> Result<Row> {
    let value: Value =
        serde_json::from_str(line).map_err(|error| anyhow!("it isn't JSON, from column {}", error.column()))?;
    let listed =
        Some(&value).filter(|value| value.is_array()).or(value.get("messages")).or(value.pointer("/body/messages"));
    let chat = listed.map(read_chat).transpose()?;
    let own_text = chat.as_ref().map(Chat::question).or(value.as_str());
    let mut fields: Vec<(&str, Value)> = own_text.map(|text| ("text", text.into())).into_iter().collect();
    match &value {
        Value::Object(named) => {
            // The messages are the prompt, whatever the other fields are called.
            let is_free = |name: &&String| own_text.is_none() || columns.are_named() && *name != "text";
            fields
                .extend(named.iter().filter(|(name, _)| is_free(name)).map(|(name, value)| (&name[..], value.clone())));
        }
        _ => ensure!(own_text.is_some(), "it is neither a text, a list of messages nor an object"),
    }
    if let [(name, _)] = &fields[..] {
        ensure!(!file_has_several_fields || own_text.is_some() || columns.has(name), "it has no prompt, only “{name}”");
    }
    let places = columns.find(&fields.iter().map(|(name, _)| *name).collect::<Vec<_>>())?;
    let row = places.row(|index| match &fields[index] {
        (_, Value::String(text)) => Ok(text.clone()),
        (_, value @ (Value::Number(_) | Value::Bool(_))) => Ok(value.to_string()),
        (name, _) => bail!("its “{name}” isn't text"),
    })?;
    Ok(Row { messages: chat.map(|chat| chat.messages), ..row })
}

fn read_chat(messages: &Value) -> Result<Chat> {
    let messages: Vec<ChatMessage> =
        serde_json::from_value(messages.clone()).context("its messages aren't a list of {role, content}")?;
    let chat = Chat::today(messages);
    chat.check().map(|()| chat)
}
