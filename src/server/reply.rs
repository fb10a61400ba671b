//! An answer as tokens with scores. Text that no entry describes becomes words without any.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::shapes::{Answer, Candidate, Ending, Entry};
use crate::sampling::Scores;
use crate::token::{END, FIRST_OWN_ID, Learned, TokenId, is_end_token};

/// The most alternatives that every server gives.
pub const TOP: usize = 20;
/// What a server prints for a part of a character.
const LOST: &str = "\u{fffd}";

/// An entry is looked for within this many bytes of the one before.
const LONGEST_SKIP: usize = 1024;

#[derive(Debug)]
pub struct Chosen {
    pub id: TokenId,
    pub log_probability: Option<f64>,
    /// Those that it was chosen from. It may be among the unseen.
    pub scores: Option<Arc<Scores>>,
}

#[derive(Debug)]
pub struct Reply {
    pub tokens: Vec<Chosen>,
    pub text_hash: u64,
    pub ending: Ending,
    pub fingerprint: Option<String>,
}

impl Reply {
    pub fn new(Answer { text, entries, ending, fingerprint }: Answer, learned: &Learned) -> Self {
        let unscored = |id| Chosen { id, log_probability: None, scores: None };
        let words = |bytes: &[u8]| learned.learn_words(&String::from_utf8_lossy(bytes)).into_iter().map(unscored);
        let entries = without_thinking(&entries, &text);
        let mut tokens = Vec::new();
        let mut rest = text.as_bytes();
        let mut follows_part = false;
        for (index, entry) in entries.iter().enumerate() {
            let mut bytes = &entry.chosen.bytes[..];
            let is_part = entry.chosen.id.is_none() && is_lossy(bytes);
            let is_mid_character = std::mem::replace(&mut follows_part, is_part) && !bytes.is_ascii();
            if is_part || is_mid_character || holds_earlier_parts(entry) {
                continue;
            }
            // A server may trim the space at the start of a reply.
            if rest.len() == text.len() && !rest.starts_with(bytes) && rest.starts_with(bytes.trim_ascii_start()) {
                bytes = bytes.trim_ascii_start();
            }
            // A token that ends the reply is no part of its text.
            let is_end = is_end_token(&entry.chosen.bytes) && index + 1 == entries.len() && !rest.ends_with(bytes);
            let skipped = if is_end { Some(rest.len()) } else { find(rest, bytes) };
            let Some(skipped) = skipped else { continue };
            tokens.extend(words(&rest[..skipped]));
            rest = rest.get(skipped + bytes.len()..).unwrap_or_default();
            tokens.push(chosen(entry, learned));
        }
        tokens.extend(words(rest));
        let ending = ending.unwrap_or(Ending::Length);
        let has_end = tokens.last().and_then(|last| learned.bytes(last.id)).is_some_and(is_end_token);
        if ending == Ending::Stop && !has_end {
            tokens.push(unscored(learned.learn(END.as_bytes())));
        }
        Self { tokens, text_hash: xxh3_64(text.as_bytes()), ending, fingerprint }
    }

    pub fn has_scores(&self) -> bool {
        self.tokens.iter().any(|token| token.scores.is_some())
    }
}

/// A reasoning model's entries may start with its thinking, which is no part of the text, but may hold the same words.
fn without_thinking<'a>(entries: &'a [Entry], text: &str) -> &'a [Entry] {
    let joined: Vec<u8> = entries.iter().flat_map(|entry| &entry.chosen.bytes).copied().collect();
    let joined = std::str::from_utf8(&joined).ok().filter(|joined| !text.is_empty() && !joined.starts_with(text));
    let Some(start) = joined.and_then(|joined| joined.rfind(text)) else { return entries };
    let mut end = 0;
    let is_in_text = |entry: &Entry| {
        end += entry.chosen.bytes.len();
        end > start
    };
    &entries[entries.iter().position(is_in_text).unwrap_or(0)..]
}

fn find(text: &[u8], bytes: &[u8]) -> Option<usize> {
    (0..=text.len().min(LONGEST_SKIP)).find(|&start| text[start..].starts_with(bytes))
}

/// Without an id, such bytes don't say which token is meant.
fn is_lossy(bytes: &[u8]) -> bool {
    bytes.is_empty() || find(bytes, LOST.as_bytes()).is_some()
}

/// llama.cpp gives a whole character to the token that finishes it, with the alternatives for that last part.
fn holds_earlier_parts(Entry { chosen, top }: &Entry) -> bool {
    chosen.id.is_some() && top.iter().any(|other| other.id == chosen.id && other.bytes != chosen.bytes)
}

fn chosen(Entry { chosen, top }: &Entry, learned: &Learned) -> Chosen {
    let is_chosen = |other: &Candidate| other.id == chosen.id && other.bytes == chosen.bytes;
    let learn = |candidate: &Candidate, nth| match candidate.id {
        Some(id) if id < FIRST_OWN_ID && learned.learn_as(id, &candidate.bytes) => id,
        None if candidate.bytes.is_empty() => learned.learn_lookalike(LOST.as_bytes(), nth),
        _ => learned.learn_lookalike(&candidate.bytes, nth),
    };
    let id = learn(chosen, 0);
    // vLLM lists the sampled token first, whatever its rank. If it is worse than all others, that rank is unknown.
    let is_out_of_place = top.len() > 2
        && is_chosen(&top[0])
        && top[1..].iter().all(|other| other.log_probability > top[0].log_probability);
    let mut seen: Vec<(TokenId, f64)> = Vec::new();
    for candidate in top.iter().skip(usize::from(is_out_of_place)).take(8 * TOP) {
        let is_new = |id: &TokenId| seen.iter().all(|(other, _)| other != id);
        seen.extend((0..=seen.len()).map(|nth| learn(candidate, nth)).find(is_new).zip(candidate.log_probability));
    }
    // In an exact tie, the server's choice is the leader.
    seen.sort_by(|a, b| b.1.total_cmp(&a.1).then((b.0 == id).cmp(&(a.0 == id))));
    seen.truncate(TOP);
    // A server can be set to give logits in their place.
    let are_probabilities = seen.iter().map(|(_, value)| value.exp()).sum::<f64>() < 1.01;
    Chosen {
        id,
        log_probability: chosen.log_probability.filter(|_| are_probabilities),
        scores: Scores::of_seen(seen).filter(|_| are_probabilities).map(Arc::new),
    }
}
