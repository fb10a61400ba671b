//! A logged answer of any server: alone, beside its request, in a batch's output, or as the chunks of a stream.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::reply::Reply;
use super::shapes::Answer;
use crate::token::{ChatMessage, Learned};

pub struct Log {
    pub model: String,
    /// Of the request, if the log has that.
    pub messages: Option<Vec<ChatMessage>>,
    pub prompt: Option<String>,
    pub reply: Reply,
}

impl Log {
    /// `None` if the text holds no answer.
    pub fn read(text: &str, learned: &Learned) -> Option<Result<Self>> {
        let chunk = |line: &str| serde_json::from_str(line.strip_prefix("data:").unwrap_or(line)).ok();
        let records: Vec<Value> =
            serde_json::from_str(text).map_or_else(|_| text.lines().filter_map(chunk).collect(), |whole| vec![whole]);
        let is_first_choice = |(_, body, _): &(_, &Value, _)| body["choices"][0]["index"].as_u64().unwrap_or(0) == 0;
        let answers: Vec<(&Value, &Value, Answer)> =
            records.iter().filter_map(answer_in).filter(is_first_choice).collect();
        (!answers.is_empty()).then(|| Self::join(answers, learned))
    }

    fn join(answers: Vec<(&Value, &Value, Answer)>, learned: &Learned) -> Result<Self> {
        let &(record, body, _) = answers.first().context("it holds no reply")?;
        let is_chunk = |body: &Value| {
            body["done"] == false
                || body["stop"] == false
                || body["choices"][0]["finish_reason"].is_null() && body["choices"].is_array()
        };
        let whole_ones = answers.iter().filter(|(_, body, _)| !is_chunk(body)).count();
        ensure!(whole_ones <= 1, "it holds {whole_ones} replies; keep the one to look at");
        let mut whole = Answer::default();
        for (.., answer) in answers {
            whole.text += &answer.text;
            whole.entries.extend(answer.entries);
            whole.ending = answer.ending.or(whole.ending);
        }
        let reply = Reply::new(whole, learned);
        ensure!(
            reply.has_scores(),
            "this reply has no log-probabilities of alternatives; send the request with logprobs and top_logprobs"
        );
        let of_request = |name| {
            [&record["request"]["body"], &record["request"], record].into_iter().find_map(|request| request.get(name))
        };
        Ok(Self {
            model: body["model"].as_str().unwrap_or_default().into(),
            messages: of_request("messages").and_then(|messages| serde_json::from_value(messages.clone()).ok()),
            prompt: of_request("prompt").or(of_request("input")).and_then(Value::as_str).map(Into::into),
            reply,
        })
    }
}

/// The record, the part of it that is the server's answer, and what that says.
fn answer_in(record: &Value) -> Option<(&Value, &Value, Answer)> {
    let places = [&record["response"]["body"], &record["response"], record];
    places.into_iter().find_map(|body| Some((record, body, Answer::read(body).ok()?)))
}
