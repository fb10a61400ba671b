//! Follows replies through a compiled schema, token by token.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use llguidance::api::TopLevelGrammar;
use llguidance::{Matcher, ParserFactory};
use serde_json::{Value, json};

use crate::text::{cells, one_line};
use crate::token::TokenId;

/// Enough for each run of a wave to find the state of its last step.
const KNOWN_REPLIES: usize = 64;

pub struct Walker {
    pub parsers: Arc<ParserFactory>,
    start: Matcher,
    /// The states after the latest replies, so that a longer reply takes only its new tokens.
    known: Mutex<VecDeque<(Vec<TokenId>, Matcher)>>,
}

/// The cause of one of llguidance's errors, without the dump of its state that follows.
pub fn cause(error: &anyhow::Error) -> String {
    let error = error.to_string();
    let first = error.lines().next().unwrap_or_default();
    // The cause of a pattern's error stands some lines further down.
    let detail = error.lines().find_map(|line| line.strip_prefix("error:")).filter(|_| first.ends_with(':'));
    match first {
        "NoExtensionBias" => "no JSON can fit it".into(),
        _ => cells::head(&one_line(&format!("{first}{}", detail.unwrap_or_default())), 200),
    }
}

impl Walker {
    /// `spacing` is a pattern for the white space that may stand between two parts of the JSON.
    pub fn new(schema: &Value, parsers: Arc<ParserFactory>, spacing: &str) -> Result<Self, String> {
        let mut schema = schema.clone();
        // The user's own options for llguidance are replaced, as some of them let a reply break the schema.
        schema["x-guidance"] = json!({ "whitespace_pattern": spacing });
        let mut start = Matcher::new(parsers.create_parser(TopLevelGrammar::from_json_schema(schema)));
        start.compute_mask().map_err(|error| format!("the schema can't be used: {}", cause(&error)))?;
        Ok(Self { parsers, start, known: Mutex::default() })
    }

    /// The state after this reply. `None` if no text that fits the schema starts like it.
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
