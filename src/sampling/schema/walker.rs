//! Feeds a reply to a compiled JSON schema token by token, to find the parser's state after that reply.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use llguidance::api::TopLevelGrammar;
use llguidance::{Matcher, ParserFactory};
use serde_json::{Value, json};

use crate::text::{cells, one_line};
use crate::token::TokenId;

/// The number of partly written replies for which the schema parser's state is cached. When many replies are generated
/// side by side, it is enough for each to find the state from before its latest token.
const KNOWN_REPLIES: usize = 64;

pub struct Walker {
    pub parsers: Arc<ParserFactory>,
    start: Matcher,
    /// The partly written replies that were most recently checked against the schema, each with the parser's state
    /// after it. When a reply grows, only its new tokens have to be parsed.
    known: Mutex<VecDeque<(Vec<TokenId>, Matcher)>>,
}

/// Returns the cause of an error from llguidance, the library that enforces JSON schemas, as one short line. The dump
/// of the parser's state that follows the cause is left out.
pub fn cause(error: &anyhow::Error) -> String {
    let error = error.to_string();
    let first = error.lines().next().unwrap_or_default();
    // For an error in a regular expression, the cause is on a later line of the message, which starts with "error:".
    let detail = error.lines().find_map(|line| line.strip_prefix("error:")).filter(|_| first.ends_with(':'));
    match first {
        "NoExtensionBias" => "no JSON can fit it".into(),
        _ => cells::head(&one_line(&format!("{first}{}", detail.unwrap_or_default())), 200),
    }
}

impl Walker {
    /// Compiles the JSON schema `schema` with `parsers`, which creates parsers for one model's vocabulary. `spacing` is
    /// a regular expression for the white space that is allowed between two elements of the JSON.
    pub fn new(schema: &Value, parsers: Arc<ParserFactory>, spacing: &str) -> Result<Self, String> {
        let mut schema = schema.clone();
        // llguidance, the library that enforces the schema, reads its own options from the field `x-guidance`.
        // Overwrite any that the user put there, because some of those options would allow a reply that doesn't match
        // the schema.
        schema["x-guidance"] = json!({ "whitespace_pattern": spacing });
        let mut start = Matcher::new(parsers.create_parser(TopLevelGrammar::from_json_schema(schema)));
        start.compute_mask().map_err(|error| format!("the schema can't be used: {}", cause(&error)))?;
        Ok(Self { parsers, start, known: Mutex::default() })
    }

    /// Returns the parser's state after `reply`, or `None` if no JSON that matches the schema starts with `reply`.
    pub fn after(&self, reply: &[TokenId]) -> Result<Option<Matcher>, String> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let nearest = known.iter().filter(|(start, _)| reply.starts_with(start)).max_by_key(|(start, _)| start.len());
        let (walked, mut matcher) =
            nearest.map_or_else(|| (0, self.start.clone()), |(start, matcher)| (start.len(), matcher.clone()));
        let rest = &reply[walked..];
        if matcher.try_consume_tokens(rest).map_err(|error| cause(&error))? < rest.len() {
            return Ok(None);
        }
        if !rest.is_empty() {
            known.truncate(KNOWN_REPLIES - 1);
            known.push_front((reply.into(), matcher.clone()));
        }
        Ok(Some(matcher))
    }
}
