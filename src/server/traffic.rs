//! Other requests around a repeated one. Its arithmetic changes with its company in a batch, and with how much of its
//! prompt comes from the cache.

use super::request::{Condition, ReplyRequest};
use crate::sampling::Sampling;
use crate::sampling::random::{Purpose, Stream};
use crate::token::{Chat, Learned};

const WORDS: [&str; 8] = [" and", " then", " some", " other", " words", " come", " here", " too"];
const MOST_WORDS: usize = 12;
const MOST_TOKENS: usize = 4;

/// The request that goes just before this repeat, and leaves the cache as its condition says.
pub fn before(request: &ReplyRequest, repeat: usize, learned: &Learned) -> ReplyRequest {
    let mut stream = Stream::new(Purpose::Load, 0, repeat, request.ids.len());
    let mut up_to = |most: usize| (stream.uniform() * most as f64) as usize;
    let length = 1 + up_to(MOST_TOKENS);
    let mut sampling = Sampling::greedy();
    sampling.given.clone_from(&request.sampling.given);
    let mut other = ReplyRequest { length, sampling, repeat: None, is_wide: false, ..request.clone() };
    let filler: String = (0..=up_to(MOST_WORDS)).map(|_| WORDS[up_to(WORDS.len())]).collect();
    let condition = Condition::of_repeat(repeat);
    match (&mut other.chat, condition) {
        (_, Condition::Warm) => {}
        (Some(chat), Condition::Cold) => {
            *chat = Chat::asking(&filler).with_system(&filler);
            other.ids.clear();
        }
        (Some(chat), Condition::PartlyWarm) => {
            let last = chat.question_index().unwrap_or(0);
            chat.messages.truncate(last + 1);
            let question = &mut chat.messages[last].content;
            question.replace_range(question.floor_char_boundary(up_to(question.len())).., &filler);
            other.ids.clear();
        }
        (None, _) => {
            other.ids.truncate(if condition == Condition::Cold { 0 } else { 1 + up_to(request.ids.len() - 1) });
            other.ids.extend(learned.learn_words(&filler));
        }
    }
    other
}
