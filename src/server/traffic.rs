//! Builds the extra requests that are sent between the repeats of a request, to imitate real load. A server's
//! arithmetic depends on which other requests share a batch, and on how much of the prompt is already in its cache.

use super::request::{Condition, ReplyRequest};
use crate::sampling::Sampling;
use crate::sampling::random::{Purpose, Stream};
use crate::token::{Chat, Learned};

const WORDS: [&str; 8] = [" and", " then", " some", " other", " words", " come", " here", " too"];
const MOST_WORDS: usize = 12;
const MOST_TOKENS: usize = 4;

/// Builds the extra request that is sent just before repeat number `repeat` of `request`. Its prompt shares none, a
/// part or all of the real prompt, as `Condition::of_repeat` decides, so that the server has that much of the real
/// prompt in its cache.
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
