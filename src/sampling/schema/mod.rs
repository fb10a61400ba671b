//! A JSON schema that a reply must match, and the code that works out which tokens may follow a partly written reply.

#[cfg(test)]
mod tests;
mod walker;

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use llguidance::toktrie::{ApproximateTokEnv, InferenceCapabilities};
use llguidance::{Matcher, ParserFactory};
use serde_json::Value;

use self::walker::{Walker, cause};
use super::{Context, Scores};
use crate::limits;
use crate::text::format::count;
use crate::token::{TokenId, Vocabulary, starts_by_thinking};

pub const HAS_LEFT: &str = "the reply so far doesn't fit the schema, so no token can follow it";
const THINKS_FIRST: &str = "a schema applies from a reply's first token, but this model thinks first; add --think off";
const NONE_SHOWN: &str = "the schema allows none of the tokens that the server shows here";
/// The regular expression for the white space that a local model may put between two elements of the JSON. It allows as
/// much as llama.cpp does. Without a limit, a weak model can write spaces for ever.
const BOUNDED_SPACING: &str = r" |\n{1,2}[ \t]{0,20}";
/// The regular expression for the white space in a server's JSON reply. It accepts any amount, because servers differ
/// in how much they allow.
const ANY_SPACING: &str = r"[ \t\r\n]+";
/// The number of sets of scores that are cached after the schema has been applied to them by `restrict`. It is enough
/// for the current chart and the charts that the user has pinned for comparison.
const KEPT_CHARTS: usize = 4;

pub struct Schema {
    pub json: Value,
    /// The schema, compiled once for the vocabulary of each local model that has used it.
    by_tokens: Mutex<Vec<Arc<Walker>>>,
    /// The schema, compiled for a vocabulary of single bytes, or the error from compiling it. This form can also check
    /// a server's tokens, because it needs only their text and not their ids.
    by_bytes: OnceLock<Result<Walker, String>>,
    /// A cache of the scores to which `restrict` has most recently applied this schema. It is needed because every move
    /// of a slider asks for the same result again.
    charts: Mutex<VecDeque<Restricted>>,
}

struct Restricted {
    own: Arc<Scores>,
    reply: Vec<u8>,
    allowed: Arc<Scores>,
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.json == other.json
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.json.fmt(out)
    }
}

/// Returns a server's reply without any leading white space and Markdown code fence, which leaves only the JSON.
/// llama.cpp allows a reply to open a code fence before the JSON.
fn without_opening(reply: &[u8]) -> &[u8] {
    let reply = reply.trim_ascii_start();
    let fence = reply.iter().zip(b"```json").take_while(|(a, b)| a == b).count();
    reply[fence..].trim_ascii_start()
}

fn as_ids(bytes: &[u8]) -> Vec<TokenId> {
    bytes.iter().map(|&byte| byte.into()).collect()
}

/// Whether the reply that `context` continues is due to start with the model's thinking, in which no schema applies.
fn thinks_first(context: &Context) -> bool {
    /// A template's marks for thinking lie within this many tokens of the prompt's start or end.
    const NEAR: usize = 48;
    let prompt = &context.ids[..context.ids.len().saturating_sub(context.reply_length)];
    let ends = [&prompt[..prompt.len().min(NEAR)], &prompt[prompt.len().saturating_sub(NEAR)..]].concat();
    context.reply_start.is_empty() && starts_by_thinking(&context.vocabulary.text(&ends))
}

impl Schema {
    /// Creates a schema, checking only that `json` is an object and isn't too large. It isn't compiled yet, because a
    /// server may accept a schema that neartie can't enforce itself.
    pub fn new(json: Value) -> Result<Arc<Self>, String> {
        if !json.is_object() {
            return Err(r#"a schema is a JSON object, such as {"type": "string"}"#.into());
        }
        if json.to_string().len() > limits::SCHEMA_BYTES {
            return Err(format!("the schema is over the limit of {} bytes", count(limits::SCHEMA_BYTES)));
        }
        Ok(Arc::new(Self { json, by_tokens: Mutex::default(), by_bytes: OnceLock::new(), charts: Mutex::default() }))
    }

    /// Returns an error message if the schema is invalid, or uses a feature that the llguidance library can't enforce.
    /// The check needs no model.
    pub fn check(&self) -> Result<(), String> {
        self.byte_walker().map(|_| ())
    }

    /// Returns an error message if the schema is invalid or can't be enforced, or if no reply that begins with
    /// `reply_start` can match it.
    pub fn check_start(&self, reply_start: &str) -> Result<(), String> {
        self.byte_walker()?.after(&as_ids(reply_start.as_bytes()))?.map(|_| ()).ok_or_else(|| HAS_LEFT.into())
    }

    fn byte_walker(&self) -> Result<&Walker, String> {
        let compile = || {
            let bytes = ApproximateTokEnv::single_byte_env();
            let mut parsers =
                ParserFactory::new(&bytes, InferenceCapabilities::default(), &[]).map_err(|error| cause(&error))?;
            parsers.quiet();
            Walker::new(&self.json, Arc::new(parsers), ANY_SPACING)
        };
        self.by_bytes.get_or_init(compile).as_ref().map_err(Clone::clone)
    }

    fn token_walker(&self, vocabulary: &Vocabulary) -> Result<Arc<Walker>, String> {
        let parsers = vocabulary.parsers()?;
        let mut walkers = self.by_tokens.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(walker) = walkers.iter().find(|walker| Arc::ptr_eq(&walker.parsers, &parsers)) {
            return Ok(walker.clone());
        }
        let walker = Arc::new(Walker::new(&self.json, parsers, BOUNDED_SPACING)?);
        walkers.push(walker.clone());
        Ok(walker)
    }

    fn after_bytes(&self, reply: &[u8]) -> Result<Matcher, String> {
        self.byte_walker()?.after(&as_ids(without_opening(reply)))?.ok_or_else(|| HAS_LEFT.into())
    }

    /// Returns the bytes that must come next after `reply` because the schema allows nothing else. The result may be
    /// empty.
    pub fn forced_after(&self, reply: &[u8]) -> Vec<u8> {
        self.after_bytes(reply).map(|mut matcher| matcher.compute_ff_bytes()).unwrap_or_default()
    }

    /// Returns a copy of the scores `own` in which every token that the schema forbids after the reply so far has a
    /// logit of minus infinity.
    pub(super) fn restrict(&self, own: &Arc<Scores>, context: &Context) -> Result<Arc<Scores>, String> {
        let vocabulary = context.vocabulary;
        let written = context.reply().iter().take_while(|&&id| !vocabulary.is_stop(id));
        let written: Vec<TokenId> = written.copied().collect();
        let reply = [context.reply_start.as_bytes(), &vocabulary.joined(&written)].concat();
        let charts = || self.charts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = charts().iter().find(|known| Arc::ptr_eq(&known.own, own) && known.reply == reply) {
            return Ok(known.allowed.clone());
        }
        let allowed = if own.is_whole() {
            if thinks_first(context) {
                return Err(THINKS_FIRST.into());
            }
            self.restrict_whole(own, context.reply_start, &written, vocabulary)?
        } else {
            self.restrict_seen(own, &reply, vocabulary, None)?
        };
        let mut charts = charts();
        charts.truncate(KEPT_CHARTS - 1);
        charts.push_front(Restricted { own: own.clone(), reply, allowed: allowed.clone() });
        Ok(allowed)
    }

    fn restrict_whole(
        &self,
        own: &Arc<Scores>,
        reply_start: &str,
        written: &[TokenId],
        vocabulary: &Vocabulary,
    ) -> Result<Arc<Scores>, String> {
        let walker = self.token_walker(vocabulary)?;
        let reply = [&walker.parsers.tok_env().tokenize(reply_start), written].concat();
        let mut matcher = walker.after(&reply)?.ok_or(HAS_LEFT)?;
        let mask = matcher
            .compute_mask_or_eos()
            .map_err(|error| format!("the schema can't be followed: {}", cause(&error)))?;
        let allowed = own.keeping(|id| (id as usize) < mask.len() && mask.is_allowed(id));
        allowed.ok_or_else(|| "the model has no token that the schema allows here".into())
    }

    /// Returns a copy of a server's scores `own` in which every token that the schema forbids after `reply` has a logit
    /// of minus infinity. The token that the server actually wrote, `written`, is always kept.
    pub fn restrict_seen(
        &self,
        own: &Arc<Scores>,
        reply: &[u8],
        vocabulary: &Vocabulary,
        written: Option<TokenId>,
    ) -> Result<Arc<Scores>, String> {
        let matcher = self.after_bytes(reply)?;
        let is_at_start = without_opening(reply).is_empty();
        let fits = |id: TokenId| {
            let bytes = vocabulary.bytes(id);
            if vocabulary.is_stop(id) || bytes.is_empty() {
                return matcher.clone().is_accepting().unwrap_or(false);
            }
            let bytes = as_ids(if is_at_start { bytes.trim_ascii_start() } else { bytes });
            matcher.clone().try_consume_tokens(&bytes).is_ok_and(|taken| taken == bytes.len())
        };
        own.keeping(|id| Some(id) == written || fits(id)).ok_or_else(|| NONE_SHOWN.into())
    }
}
