//! Parses a file in which a server's response was logged. The file may contain the response alone, the response with
//! its request, a line of the output of a batch API such as OpenAI's, or the chunks of a streamed response.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::entries::{Entry, impossible_figure, list, respell};
use super::reply::{Background, Reply};
use super::shapes::Choice;
use super::user_request::UserRequest;
use crate::text::{cells, visible};
use crate::token::{Learned, SYSTEM, USER, is_end_token};

pub struct Log {
    pub model: String,
    /// The messages and settings of the logged request. Whatever the log doesn't include is left empty.
    pub request: UserRequest,
    /// The logged prompt, if it is plain text. It is `None` for a chat, or if the log has no request.
    pub prompt: Option<String>,
    pub reply: Reply,
}

/// One JSON value from a log, or the error from parsing it. The value is the whole file, one line of the file, or one
/// entry of a top-level list.
struct Record {
    line: usize,
    value: Result<Value>,
}

impl Log {
    /// Parses `text` as a log. Returns `None` if it contains no server response, and an error if it contains one that
    /// can't be read.
    pub fn read(text: &str, learned: &Learned) -> Option<Result<Self>> {
        let records = records(text);
        let is_answer = |value: &Value| is_event(value) || Choice::all_in(body_of(value)).is_ok();
        let is_log = records.iter().any(|record| record.value.as_ref().is_ok_and(is_answer));
        is_log.then(|| Self::join(records, learned))
    }

    fn join(records: Vec<Record>, learned: &Learned) -> Result<Self> {
        let mut choices: Vec<Choice> = Vec::new();
        let mut whole_ones = 0;
        let mut model = None;
        let mut request = None;
        for Record { line, value } in records {
            let place = || format!("line {line}");
            let record = value.with_context(place)?;
            let body = body_of(&record);
            let names = ["/model", "/modelVersion", "/model_version", "/response_metadata/model_name"];
            model = model.or_else(|| names.iter().find_map(|name| Some(body.pointer(name)?.as_str()?.to_owned())));
            request = request.or_else(|| request_in(&record));
            let parts = if is_event(&record) {
                of_event(&record, &mut choices).with_context(place)?
            } else if body["choices"].as_array().is_some_and(Vec::is_empty)
                || request_in(body).is_some() && Choice::all_in(body).is_err()
            {
                // Skip a JSON value in the log that contains none of the reply. It is either a stream's chunk that only
                // counts the tokens used, or the request on a line of its own.
                continue;
            } else {
                Choice::all_in(body).with_context(place)?
            };
            whole_ones += usize::from(parts.iter().any(|part| part.index == 0 && is_last(&record, part)));
            for part in parts {
                match choices.iter_mut().find(|choice| choice.index == part.index) {
                    Some(choice) => choice.append(part),
                    None => choices.push(part),
                }
            }
        }
        ensure!(whole_ones <= 1, "it holds {whole_ones} replies; keep the one to look at");
        let asks_for_echo = request.as_ref().is_some_and(|request| request.get("echo") == Some(&Value::Bool(true)));
        let (request, prompt) = read_request(request.unwrap_or_default()).context("its request can't be read")?;
        for choice in &mut choices {
            remove_echo(choice, prompt.as_deref(), asks_for_echo)?;
            if let Some((token, figure)) = choice.entries.iter().find_map(impossible_figure) {
                let token = cells::head(&visible(&token.bytes), 30);
                bail!("it is damaged: “{token}” has the log-probability {figure}, and none can be over 0");
            }
        }
        let background = Background { has_stop_texts: !request.stop.is_empty(), ..Background::default() };
        let reply = Reply::new(choices, background, learned);
        ensure!(!reply.tokens.is_empty(), "its reply is empty");
        Ok(Self { model: model.unwrap_or_default(), request, prompt, reply })
    }
}

/// Removes the prompt from the start of a logged reply. A server repeats the prompt there if the request sets the
/// `echo` option of OpenAI's completions API. If the log lacks the request, a repeated prompt is recognised by a first
/// token that has no log-probability, since no text comes before that token.
fn remove_echo(choice: &mut Choice, prompt: Option<&str>, asks_for_echo: bool) -> Result<()> {
    let starts_unscored = |first: &Entry| first.chosen.log_probability.is_none() && first.top.is_empty();
    let goes_on_scored = choice.entries.iter().skip(1).any(|entry| entry.chosen.log_probability.is_some());
    let looks_echoed = choice.entries.first().is_some_and(starts_unscored) && goes_on_scored;
    if !asks_for_echo && !looks_echoed {
        return Ok(());
    }
    let prompt = prompt.context(
        "it begins with an echo of its prompt, and doesn't say where that ends; log the request too, with its prompt as text",
    )?;
    // If the reply doesn't start with the prompt, there is nothing to remove. That happens with llama.cpp, which
    // accepts the `echo` option for repeating the prompt, but ignores it.
    let Some(reply) = choice.message.text.strip_prefix(prompt) else { return Ok(()) };
    choice.message.text = reply.into();
    // The log-probability entries cover the repeated prompt and then the reply. Find the reply's first entry by
    // counting bytes back from the end. Counting from the start wouldn't work, because the prompt's entries may begin
    // with a start-of-text token that isn't in the prompt's text.
    let mut first = choice.entries.len();
    let mut bytes = 0;
    respell(&mut choice.entries, prompt);
    while bytes < choice.message.text.len() && first > 0 {
        first -= 1;
        let token = &choice.entries[first].chosen.bytes;
        bytes += if is_end_token(token) { 0 } else { token.len() };
    }
    choice.entries.drain(..first);
    Ok(())
}

fn records(text: &str) -> Vec<Record> {
    let parse = |text: &str| serde_json::from_str::<Value>(&without_infinities(text));
    match parse(text) {
        Ok(Value::Array(chunks)) => {
            chunks.into_iter().zip(1..).map(|(chunk, line)| Record { line, value: Ok(chunk) }).collect()
        }
        Ok(whole) => vec![Record { line: 1, value: Ok(whole) }],
        Err(_) => {
            let lines =
                text.lines().zip(1..).map(|(line, number)| (line.strip_prefix("data:").unwrap_or(line).trim(), number));
            let read = |(text, line)| Record { line, value: parse(text).ok().context("it is damaged, or isn't JSON") };
            lines.filter(|(line, _)| line.starts_with('{')).map(read).collect()
        }
    }
}

/// Replaces `Infinity`, `-Infinity` and `NaN` outside strings with `null`. Python writes these values into JSON, but
/// they aren't valid JSON.
fn without_infinities(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    let mut is_in_string = false;
    while let Some(first) = rest.chars().next() {
        let word = ["-Infinity", "Infinity", "NaN"].into_iter().find(|word| !is_in_string && rest.starts_with(word));
        let escaped = if is_in_string && first == '\\' { rest.ceil_char_boundary(2) } else { first.len_utf8() };
        let (taken, after) = rest.split_at(word.map_or(escaped, str::len));
        plain += if word.is_some() { "null" } else { taken };
        is_in_string ^= first == '"';
        rest = after;
    }
    plain
}

/// Returns the server's response from `record`, one JSON value in a log. Batch APIs and logging libraries nest the
/// response under various keys. Without such a key, `record` is the response itself.
fn body_of(record: &Value) -> &Value {
    let places = ["/response/body", "/response", "/result/message", "/kwargs"];
    places.iter().filter_map(|place| record.pointer(place)).find(|body| body.is_object()).unwrap_or(record)
}

/// Returns whether `record`, one JSON value in a log, completes a reply, because it is a whole response or the last
/// chunk of a stream. `part` is the piece of the reply that was parsed from `record`.
fn is_last(record: &Value, part: &Choice) -> bool {
    let body = body_of(record);
    let is_chunk = body["choices"][0]["delta"].is_object() || body["candidates"].is_array() || is_event(record);
    let is_open = body["done"] == false
        || body["stop"] == false
        || body["choices"][0].get("finish_reason").is_some_and(Value::is_null);
    !is_open && (!is_chunk || part.ending.is_some())
}

/// Returns whether `record`, one JSON value in a log, is an event from a stream of OpenAI's Responses API.
fn is_event(record: &Value) -> bool {
    record["type"].as_str().is_some_and(|kind| kind.starts_with("response."))
}

/// Parses one event from a stream of OpenAI's Responses API into a part of the reply. The final event repeats the whole
/// reply, so it replaces what has been collected in `so_far`. If it lacks log-probabilities, those of the earlier
/// events are kept.
fn of_event(event: &Value, so_far: &mut Vec<Choice>) -> Result<Vec<Choice>> {
    match event["type"].as_str().unwrap_or_default() {
        "response.output_text.delta" => {
            Choice::all_in(&json!({ "content": event["delta"], "logprobs": event["logprobs"] }))
        }
        "response.completed" | "response.incomplete" | "response.failed" => {
            let mut whole = Choice::all_in(&event["response"])?;
            let streamed = so_far.pop().unwrap_or_default();
            for choice in whole.iter_mut().filter(|choice| choice.entries.is_empty()) {
                choice.entries = streamed.entries.clone();
            }
            Ok(whole)
        }
        _ => Ok(Vec::new()),
    }
}

/// Returns the fields of the request in `record`, one JSON value in a log, or `None` if it has no request. If the
/// prompt and the response are mixed in one object, only the prompt and a few known settings are taken, because the
/// other fields belong to the response.
fn request_in(record: &Value) -> Option<Map<String, Value>> {
    let prompts = ["messages", "prompt", "input"];
    let has_prompt = |request: &&Value| prompts.iter().any(|name| request.get(name).is_some());
    let apart = [&record["request"]["body"], &record["request"]].into_iter().find(has_prompt);
    let mut fields = apart.or(Some(record).filter(has_prompt))?.as_object()?.clone();
    if apart.is_none() && Choice::all_in(body_of(record)).is_ok() {
        fields.retain(|name, _| {
            prompts.contains(&name.as_str()) || ["temperature", "top_p", "top_k", "echo"].contains(&name.as_str())
        });
    }
    Some(fields)
}

/// Parses the fields of a logged request. Returns its messages and settings, and also its prompt if that is plain text
/// and not a chat.
fn read_request(mut fields: Map<String, Value>) -> Result<(UserRequest, Option<String>)> {
    let mut take = |name| fields.shift_remove(name).filter(|value| !value.is_null());
    let prompt = take("prompt").and_then(|prompt| prompt.as_str().map(String::from));
    let system = take("instructions").or(take("system")).map(|text| json!({ "role": SYSTEM, "content": text }));
    let messages = match take("messages").or(take("input")) {
        Some(Value::String(text)) => json!([{ "role": USER, "content": text }]),
        messages => messages.unwrap_or_default(),
    };
    let Ok(messages) = serde_json::from_value(system.iter().chain(list(&messages)).cloned().collect()) else {
        bail!("a message isn't a role with a text")
    };
    Ok((UserRequest { messages, ..UserRequest::of_fields(fields)? }, prompt))
}
