//! Reads one JSON value as a row of an audit. It accepts the layouts that are used in evaluation data sets, in chat
//! data sets, and in input files for batch APIs such as OpenAI's.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::Row;
use super::columns::{Columns, ID, is_same_name, is_system};
use super::read::Collector;

use crate::server::UserRequest;
use crate::token::{ASSISTANT, Chat, ChatMessage, SYSTEM, USER};

/// The keys under which a JSON row may nest its data. The fields of an object under one of these keys are treated as
/// top-level fields of the row.
const WRAPPERS: [&str; 8] = ["body", "params", "request", "vars", "item", "input", "inputs", "outputs"];
/// The keys under which a row has its API request, in an input file for a batch API such as OpenAI's. They are a subset
/// of `WRAPPERS`, the keys under which any row may nest its data.
const REQUEST_WRAPPERS: [&str; 3] = ["body", "params", "request"];
/// The keys under which a JSON row may have its list of chat messages. That list is then the row's prompt.
const CHAT_NAMES: [&str; 7] = ["messages", "conversations", "conversation", "contents", "chat", "input", "prompt"];

/// If a JSON row has chat messages, these keys in the same object are treated as fields of an API request, and not as
/// columns of data.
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
    // Look up the columns that the user has named before the fields of nested objects are moved up into the row. An
    // object that the user has named then stays available as a whole, even if it is one that normally gets flattened,
    // such as `outputs`.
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
            // Refuse a JSON object or a list of several texts as the prompt, because such a list may be meant as
            // several prompts. A list is joined into one text only if the user names its field in an audit's template.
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

/// If the row's expected answer is a list with several entries, or with a nested list, stores it as JSON text and not
/// as joined lines. The audit then accepts any entry of the list as right.
fn with_expected_list(row: Row, expected: Option<&Value>) -> Row {
    match expected {
        Some(list @ Value::Array(entries)) if entries.len() > 1 || entries.iter().any(Value::is_array) => {
            Row { expected: Some(list.to_string()), ..row }
        }
        _ => row,
    }
}

/// Returns the API request that is nested in a row of an input file for a batch API, such as OpenAI's. Returns `None`
/// if the row has no such request. The row's fields outside the request are data, and are never sent to a server.
fn whole_request(row: &Value) -> Option<Fields> {
    let is_batch = ["custom_id", "url"].iter().any(|name| row.get(name).is_some());
    let mut wrapped = REQUEST_WRAPPERS.iter().filter_map(|name| row.get(name)?.as_object());
    wrapped.find(|fields| is_batch || fields.contains_key("messages")).cloned()
}

/// Returns whether the field with this name is read as the row's prompt, messages, system message or id, or as a column
/// that the user has named.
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

/// Returns the value in a JSON row at the dotted path `name`, such as `meta.lang` or `choices.0`. The path may start at
/// the row itself, or at an object in which the row nests its data, such as `body` (see `WRAPPERS`). Returns `None` if
/// `name` has no dot or nothing is found.
fn nested_field(row: &Value, name: &str) -> Option<Value> {
    if !name.contains('.') {
        return None;
    }
    let pointer = format!("/{}", name.replace('.', "/"));
    let mut places = [row].into_iter().chain(WRAPPERS.iter().filter_map(|wrapper| row.get(wrapper)));
    places.find_map(|place| place.pointer(&pointer)).cloned()
}

/// Converts a JSON value to the text of a cell. A list is written with one entry on each line, an object is written as
/// JSON, and null is empty.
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

/// Reads the list of chat messages in the field `name`. If the row has a separate field with a system message, that
/// message is put first.
fn messages(fields: &Fields, name: &str) -> Result<Vec<ChatMessage>> {
    let list = fields[name].as_array().with_context(|| format!("its “{name}” isn't a list"))?;
    let system = fields.iter().find(|(name, system)| is_system(name) && !system.is_null() && *system != "");
    let system = system.map(|(_, content)| json!({ "role": SYSTEM, "content": content }));
    let read = |(message, number): (&Value, usize)| {
        let field = |names: &[&str]| names.iter().find_map(|name| message.get(name));
        // Translate the role names of ShareGPT data and of Gemini's API into the usual `user` and `assistant`.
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
