//! One row of JSON, in the shapes that eval sets, chat data and batch requests have.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::Row;
use super::columns::{Columns, ID, is_same_name, is_system};
use super::read::Collector;

use crate::server::UserRequest;
use crate::token::{ASSISTANT, Chat, ChatMessage, SYSTEM, USER};

/// The fields of an object with one of these names count as the row's own.
const WRAPPERS: [&str; 8] = ["body", "params", "request", "vars", "item", "input", "inputs", "outputs"];
/// Those of them in which a batch file has its request.
const REQUEST_WRAPPERS: [&str; 3] = ["body", "params", "request"];
/// A list of messages under one of these names is the prompt.
const CHAT_NAMES: [&str; 7] = ["messages", "conversations", "conversation", "contents", "chat", "input", "prompt"];

/// Beside a row's messages these are a request's fields, and not columns of data.
const REQUEST_FIELDS: [&str; 29] = [
    "stop",
    "stop_sequences",
    "response_format",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "functions",
    "function_call",
    "chat_template_kwargs",
    "reasoning_effort",
    "logit_bias",
    "grammar",
    "json_schema",
    "guided_choice",
    "guided_json",
    "guided_regex",
    "guided_grammar",
    "min_tokens",
    "bad_words",
    "stop_token_ids",
    "ignore_eos",
    "think",
    "verbosity",
    "extra_body",
    "structured_outputs",
    "presence_penalty",
    "frequency_penalty",
    "repetition_penalty",
    "repeat_penalty",
];

type Fields = Map<String, Value>;

pub fn read(value: Value, columns: &Columns, rows: &mut Collector) -> Result<Row> {
    let request = whole_request(&value);
    // A named object stays whole, even if its name is that of a wrapper, such as `outputs`.
    let named_field =
        |name: &str| nested_field(&value, name).or_else(|| value.get(name).filter(|field| field.is_object()).cloned());
    let nested: Fields = columns.named().filter_map(|name| Some((name.into(), named_field(name)?))).collect();
    let mut fields = match value {
        Value::Object(fields) => unwrapped(fields),
        Value::String(text) => Fields::from_iter([("text".into(), text.into())]),
        list @ Value::Array(_) => Fields::from_iter([("messages".into(), list)]),
        _ => bail!("it is neither a text, a list of messages nor an object"),
    };
    for (name, value) in nested {
        fields.entry(name).or_insert(value);
    }
    if fields.get("url").and_then(Value::as_str).is_some_and(|url| url.ends_with("/responses"))
        && let Some(input) = fields.get_mut("input").filter(|input| input.is_string())
    {
        *input = json!([{ "role": USER, "content": input }]);
    }
    let headings: Vec<&str> = fields.keys().map(String::as_str).collect();
    let cell = |index: usize| Ok(text_of(&fields[headings[index]]));
    let is_chat = |name: &&str| fields.get(*name).is_some_and(|list| *name == "messages" || is_message(&list[0]));
    let chat_name = match columns.chosen() {
        Some(chosen) => headings.iter().copied().find(|name| is_same_name(name, chosen)).filter(is_chat),
        None => CHAT_NAMES.into_iter().find(is_chat),
    };
    let Some(name) = chat_name else {
        let places = columns.find(&headings)?;
        for &column in places.prompt_columns() {
            let name = headings[column];
            // A list of several texts may be several prompts, so only a template joins one.
            let is_one_text = !fields[name].is_object() && fields[name].as_array().is_none_or(|list| list.len() <= 1);
            ensure!(is_one_text, "its “{name}” isn't one text; to write it into the prompt, name it in a --template");
        }
        if let Some(note) = &places.note {
            rows.note(note.clone());
        }
        let row =
            with_expected_list(places.row(cell)?, places.expected_column().map(|column| &fields[headings[column]]));
        return with_request(row, request.unwrap_or_default(), columns, rows);
    };
    let mut messages = messages(&fields, name)?;
    let answer = messages.pop_if(|last| last.role == ASSISTANT).map(|last| last.content.trim().to_owned());
    let chat = Chat::today(messages);
    chat.check()?;
    ensure!(chat.question_index().is_some() && chat.reply_start().is_none(), "its messages don't end with a question");
    let places = columns.find_beside_text(&headings)?;
    let row = with_expected_list(
        places.row_without_text(&cell)?,
        places.expected_column().map(|column| &fields[headings[column]]),
    );
    let expected = row.expected.clone().or(answer.filter(|answer| !answer.is_empty()));
    let row = Row { text: Some(chat.question().into()), messages: Some(chat.messages), expected, ..row };
    let request = request.unwrap_or_else(|| {
        let (request, data): (Fields, Fields) =
            fields.clone().into_iter().partition(|(name, _)| REQUEST_FIELDS.contains(&name.as_str()));
        data.keys()
            .filter(|&field| field != name && !is_read(field, columns))
            .for_each(|field| rows.note_unused(field));
        request
    });
    with_request(row, request, columns, rows)
}

/// A list of several expected answers stays a list, which means any of its entries.
fn with_expected_list(row: Row, expected: Option<&Value>) -> Row {
    match expected {
        Some(list @ Value::Array(entries)) if entries.len() > 1 || entries.iter().any(Value::is_array) => {
            Row { expected: Some(list.to_string()), ..row }
        }
        _ => row,
    }
}

/// That of a batch file's row. What stands beside it is data, and is never sent.
fn whole_request(row: &Value) -> Option<Fields> {
    let is_batch = ["custom_id", "url"].iter().any(|name| row.get(name).is_some());
    let mut wrapped = REQUEST_WRAPPERS.iter().filter_map(|name| row.get(name)?.as_object());
    wrapped.find(|fields| is_batch || fields.contains_key("messages")).cloned()
}

/// Whether a field gives the row its prompt or its answer.
fn is_read(name: &str, columns: &Columns) -> bool {
    CHAT_NAMES.contains(&name) || is_system(name) || is_same_name(name, ID) || columns.has(name)
}

fn with_request(row: Row, mut fields: Fields, columns: &Columns, rows: &mut Collector) -> Result<Row> {
    fields.retain(|name, _| !is_read(name, columns));
    let request = UserRequest::of_fields(fields)?;
    if let Some(note) = request.note_on_secrets() {
        rows.note(note);
    }
    let UserRequest { stages, stop, seed, window, length, extras, .. } = request;
    if let Some((name, _)) = extras.acting().next().filter(|_| row.messages.is_none()) {
        bail!("its “{name}” can go only with a chat's messages");
    }
    Ok(Row { extras, stop, stages, seed, window, length, ..row })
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

/// The value at a name with dots, such as `meta.lang` or `choices.0`, in the row itself or under one of its wrappers.
fn nested_field(row: &Value, name: &str) -> Option<Value> {
    if !name.contains('.') {
        return None;
    }
    let pointer = format!("/{}", name.replace('.', "/"));
    let mut places = [row].into_iter().chain(WRAPPERS.iter().filter_map(|wrapper| row.get(wrapper)));
    places.find_map(|place| place.pointer(&pointer)).cloned()
}

/// A list is written one entry a line, and an object as JSON.
fn text_of(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(entries) => entries.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        Value::Number(_) | Value::Bool(_) | Value::Object(_) => value.to_string(),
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
        let mut plain = json!({ "role": role, "content": field(&["content", "value", "parts"]) });
        for name in ["name", "tool_calls", "tool_call_id"].into_iter().filter(|name| !message[name].is_null()) {
            plain[name] = message[name].clone();
        }
        serde_json::from_value(plain).ok().with_context(|| format!("its message {number} isn't a role with a text"))
    };
    system.iter().chain(list).zip(1..).map(read).collect()
}
