//! Parses the text, the tool calls and the reason for stopping out of a server's JSON response. The format is
//! recognised from the JSON itself, whichever endpoint it came from.

use anyhow::{Result, bail};
use serde_json::Value;

use super::client::error_message;
use super::entries::{self, Entry, field_of_gemini, list};
use crate::token::{ReplyContent, ToolCall};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// The reply ended because the model chose to end it. OpenAI's API also reports this reason when one of the
    /// request's `stop` strings ended the reply.
    Stop,
    StopText,
    Length,
    /// The server cut the reply short for a reason other than the token limit or a `stop` string. For example, Ollama
    /// stops a long repetition, and a content filter can stop a reply.
    Cut,
}

/// One of the alternative replies in a server's response. OpenAI's API calls them choices. In a streamed response, this
/// is the part of such a reply that one chunk carries.
#[derive(Clone, Default)]
pub struct Choice {
    pub index: u64,
    pub message: ReplyContent,
    /// The log-probabilities that the server gave, with one entry for each token. Some of the reply's tokens may have
    /// no entry.
    pub entries: Vec<Entry>,
    pub ending: Option<Ending>,
}

fn first_text<'a>(places: impl IntoIterator<Item = &'a Value>) -> Option<&'a str> {
    places.into_iter().find_map(Value::as_str)
}

impl Choice {
    /// Parses all the alternative replies in a whole response, or in one chunk of a stream. It fails if the response is
    /// an error or contains no reply, so the result is never empty.
    pub fn all_in(answer: &Value) -> Result<Vec<Self>> {
        refuse_error(answer)?;
        match [&answer["choices"], &answer["candidates"]].into_iter().map(list).find(|choices| !choices.is_empty()) {
            Some(choices) => choices.iter().map(Self::read).collect(),
            None if holds_reply(answer) => Ok(vec![Self { index: 0, ..Self::read(answer)? }]),
            None => bail!("{}", error_message(answer).unwrap_or("it holds no reply".into())),
        }
    }

    fn read(choice: &Value) -> Result<Self> {
        refuse_error(choice)?;
        let mut read =
            Self { index: choice["index"].as_u64().unwrap_or(0), ending: ending(choice)?, ..Self::default() };
        let message =
            [&choice["message"], &choice["delta"]].into_iter().find(|part| part.is_object()).unwrap_or(choice);
        for content in [&message["content"], &message["text"], &message["response"], &message["output"]] {
            read.add_content(content, false)?;
        }
        let thinking = ["reasoning_content", "reasoning", "thinking"].map(|name| &message[name]);
        read.add_text(first_text(thinking).unwrap_or_default(), true);
        read.message.refusal = message["refusal"].as_str().map(Into::into).or(read.message.refusal.take());
        let calls =
            list(&message["tool_calls"]).iter().chain(message.get("function_call").filter(|call| call.is_object()));
        read.message.tool_calls.extend(calls.map(tool_call));
        // Look for log-probabilities under each JSON key that some server or library uses for them. The LangChain
        // library puts them under `response_metadata`.
        for place in ["/logprobs", "/completion_probabilities", "/response_metadata/logprobs"] {
            read.entries.extend(entries::read(choice.pointer(place).unwrap_or_default())?);
        }
        read.entries.extend(entries::read(field_of_gemini(choice, "logprobsResult"))?);
        Ok(read)
    }

    /// Adds the `content` field of a message in a server's response to this reply. `content` is a string, a JSON object
    /// with a `type` field (such as a tool call), or a list of such values. The objects may be nested. `is_thinking`
    /// says that the content is a part of the model's thinking.
    fn add_content(&mut self, content: &Value, is_thinking: bool) -> Result<()> {
        let kind = content["type"].as_str().unwrap_or_default();
        match content {
            Value::String(text) => self.add_text(text, is_thinking),
            Value::Array(chunks) => chunks.iter().try_for_each(|chunk| self.add_content(chunk, is_thinking))?,
            _ if matches!(kind, "function_call" | "tool_use") => self.message.tool_calls.push(tool_call(content)),
            _ if let call @ Value::Object(_) = field_of_gemini(content, "functionCall") => {
                self.message.tool_calls.push(tool_call(call))
            }
            _ if kind == "refusal" => self.message.refusal = content["refusal"].as_str().map(Into::into),
            Value::Object(_) => {
                let is_thinking = is_thinking || matches!(kind, "thinking" | "reasoning") || content["thought"] == true;
                if kind == "reasoning" {
                    self.message.thinking.get_or_insert_default();
                }
                for name in ["text", "thinking", "summary", "content", "parts"] {
                    self.add_content(&content[name], is_thinking)?;
                }
                self.entries.extend(entries::read(&content["logprobs"])?);
            }
            _ => {}
        }
        Ok(())
    }

    fn add_text(&mut self, text: &str, is_thinking: bool) {
        if !is_thinking {
            self.message.text += text;
        } else if !text.is_empty() {
            *self.message.thinking.get_or_insert_default() += text;
        }
    }

    /// Appends the next chunk of a streamed response to this reply.
    pub fn append(&mut self, chunk: Self) {
        let ReplyContent { text, thinking, tool_calls, refusal } = chunk.message;
        self.add_text(&text, false);
        self.add_text(&thinking.unwrap_or_default(), true);
        if let Some(refusal) = refusal {
            *self.message.refusal.get_or_insert_default() += &refusal;
        }
        for call in tool_calls {
            match self.message.tool_calls.last_mut() {
                Some(last) if call.name.is_empty() => last.arguments += &call.arguments,
                _ => self.message.tool_calls.push(call),
            }
        }
        self.entries.extend(chunk.entries);
        self.ending = chunk.ending.or(self.ending);
    }
}

fn holds_reply(answer: &Value) -> bool {
    let is_content = |content: &Value| content.is_string() || content.is_array();
    let is_users = answer["role"].as_str().is_some_and(|role| role != "assistant");
    let has_content = is_content(&answer["content"]) || answer["response"].is_string() || answer["output"].is_array();
    (has_content && !is_users) || answer["message"].is_object()
}

fn refuse_error(part: &Value) -> Result<()> {
    if !part["error"].is_null() {
        bail!("{}", error_message(part).unwrap_or("it holds an error".into()));
    }
    Ok(())
}

fn tool_call(call: &Value) -> ToolCall {
    let function = call.get("function").unwrap_or(call);
    let arguments = ["arguments", "args", "input"].iter().find_map(|name| function.get(name));
    ToolCall {
        name: function["name"].as_str().unwrap_or_default().into(),
        arguments: arguments
            .map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into))
            .unwrap_or_default(),
    }
}

fn ending(choice: &Value) -> Result<Option<Ending>> {
    let places = [
        "/finish_reason",
        "/finishReason",
        "/stop_type",
        "/done_reason",
        "/stop_reason",
        "/response_metadata/finish_reason",
        "/incomplete_details/reason",
        "/status",
    ];
    let reason = first_text(places.iter().filter_map(|place| choice.pointer(place))).map(str::to_lowercase);
    // If one of the request's `stop` strings ended the reply, the vLLM and SGLang servers report that string in a
    // separate field, `stop_reason` or `matched_stop`. That distinguishes such an ending from one that the model chose.
    let met_stop_text =
        choice["stop_reason"].is_string() && choice["finish_reason"].is_string() || choice["matched_stop"].is_string();
    Ok(match reason.as_deref() {
        Some("stop") if met_stop_text => Some(Ending::StopText),
        Some("word" | "stop_sequence") => Some(Ending::StopText),
        Some("stop" | "eos" | "eos_token" | "completed" | "end_turn" | "tool_calls" | "tool_use" | "function_call") => {
            Some(Ending::Stop)
        }
        Some("length" | "model_length" | "limit" | "max_tokens" | "max_output_tokens") => Some(Ending::Length),
        Some(reason @ ("error" | "abort" | "failed")) => bail!("it ends with “{reason}”"),
        Some("none" | "in_progress") => None,
        Some(_) => Some(Ending::Cut),
        None => (choice["done"] == false).then_some(Ending::Cut),
    })
}
