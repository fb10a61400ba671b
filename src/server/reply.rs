//! Converts a server's response into a reply made of tokens with scores. Any text for which the server gave no
//! log-probabilities is split into words, which become tokens without scores.

use std::sync::Arc;

use super::entries::{Candidate, Entry, impossible_figure, respell};
use super::shapes::{Choice, Ending};
use crate::sampling::Scores;
use crate::token::{END, FIRST_OWN_ID, Learned, ReplyContent, TokenId, is_end_token};

/// How many top tokens are normally requested for each position of a reply. This is the most that all the supported
/// servers allow.
pub const TOP: usize = 20;
/// The Unicode replacement character, which a server sends as the text of a token that is only a part of a UTF-8
/// character.
const LOST: &str = "\u{fffd}";

/// Each token that a server lists with a log-probability is searched for in the reply's text, after the previous token.
/// This is the most bytes of text that the search may skip.
const LONGEST_SKIP: usize = 1024;

#[derive(Debug)]
pub struct Chosen {
    pub id: TokenId,
    pub log_probability: Option<f64>,
    /// The scores of the top tokens at this token's position, or `None` if the server gave none. The chosen token
    /// itself may not be among those top tokens.
    pub scores: Option<Arc<Scores>>,
}

const DRAFTED: &str = "the server gave certainty and no alternatives, as llama.cpp does for the tokens of a draft model; start it without one";

#[derive(Debug)]
pub struct Reply {
    pub tokens: Vec<Chosen>,
    pub message: Arc<ReplyContent>,
    /// The index in `tokens` at which the model's thinking ends and its final reply starts. It is 0 if there is no
    /// thinking.
    pub answer_start: usize,
    pub ending: Ending,
    pub fingerprint: Option<String>,
    /// Why some or all of the reply's tokens have no log-probabilities, if the reason is known.
    pub lacks_figures: Option<&'static str>,
    /// The further replies in the same response, if the request asked for more than one.
    pub more_choices: Vec<Reply>,
}

/// The facts about a request that are needed to interpret the server's response to it.
#[derive(Clone, Copy, Default)]
pub struct Background<'a> {
    /// The text that comes before the reply, if it is known. A chat template may have ended it with a tag such as
    /// `<think>`, and the reply then starts inside the model's thinking.
    pub before: &'a str,
    pub has_stop_texts: bool,
    /// How many top tokens were requested for each position. A value below `TOP`, such as the default of 0, is treated
    /// as `TOP`.
    pub alternatives: usize,
}

impl Reply {
    /// Builds a reply from the first of a response's `choices` (its alternative replies), and puts the rest into
    /// `more_choices`. Without any choices, the reply is empty.
    pub fn new(choices: Vec<Choice>, background: Background, learned: &Learned) -> Self {
        let mut choices = choices.into_iter();
        let first = Self::of_choice(choices.next().unwrap_or_default(), background, learned);
        Self { more_choices: choices.map(|choice| Self::of_choice(choice, background, learned)).collect(), ..first }
    }

    fn of_choice(
        Choice { mut message, mut entries, ending, .. }: Choice,
        background: Background,
        learned: &Learned,
    ) -> Self {
        respell(&mut entries, &message.text);
        entries.retain(|entry| !is_joined(entry));
        if background.has_stop_texts {
            entries.iter_mut().for_each(restore_held_back);
        }
        if message.thinking.is_none() {
            let ReplyContent { text, thinking, .. } = ReplyContent::parse(background.before, &message.text);
            message = ReplyContent { text, thinking, ..message };
        }
        let ending = ending.unwrap_or(Ending::Length);
        let lacks_figures = entries.iter().any(is_drafted).then_some(DRAFTED);
        let mut reader = Reader { learned, kept: background.alternatives.max(TOP), ending, tokens: Vec::new() };
        let (thinking, answer) = entries.split_at(answer_start(&entries, &message));
        reader.take_or_words(thinking, message.thinking.as_deref().unwrap_or_default());
        let answer_start = reader.tokens.len();
        if message.tool_calls.is_empty() {
            reader.align(answer, &(message.text.clone() + message.refusal.as_deref().unwrap_or_default()));
        } else {
            reader.take_or_words(answer, &message.answer());
        }

        let mut tokens = reader.tokens;
        let has_end = tokens.last().and_then(|last| learned.bytes(last.id)).is_some_and(is_end_token);
        // A server removes a stop text (a string that ends a reply) from the reply's text, but still lists its tokens
        // with their log-probabilities. So if the listed tokens together are longer than the text, the reply may have
        // ended at a stop text.
        let is_past_text = answer.iter().map(|entry| entry.chosen.bytes.len()).sum::<usize>() > message.text.len();
        let met_stop_text = background.has_stop_texts && is_past_text && message.tool_calls.is_empty() && !has_end;
        let ending = if ending == Ending::Stop && met_stop_text { Ending::StopText } else { ending };
        if ending == Ending::Stop && !has_end {
            tokens.push(unscored(learned.learn(END.as_bytes())));
        }
        let message = Arc::new(message);
        Self { tokens, message, answer_start, ending, fingerprint: None, lacks_figures, more_choices: Vec::new() }
    }

    pub fn has_scores(&self) -> bool {
        self.tokens.iter().any(|token| token.scores.is_some())
    }

    pub fn cut(&mut self, length: usize, learned: &Learned) {
        self.tokens.truncate(length);
        self.answer_start = self.answer_start.min(length);
        let answer =
            self.tokens[self.answer_start..].iter().flat_map(|token| learned.bytes(token.id).unwrap_or_default());
        let text = String::from_utf8_lossy(&answer.copied().collect::<Vec<u8>>()).into_owned();
        self.message =
            Arc::new(ReplyContent { text, thinking: self.message.thinking.clone(), ..ReplyContent::default() });
        self.ending = Ending::Length;
    }

    pub fn drop_figures(&mut self, why: &'static str) {
        self.tokens.iter_mut().for_each(|token| *token = unscored(token.id));
        self.lacks_figures = Some(why);
        self.more_choices.iter_mut().for_each(|choice| choice.drop_figures(why));
    }
}

fn unscored(id: TokenId) -> Chosen {
    Chosen { id, log_probability: None, scores: None }
}

/// Corrects the text of the token that the server chose at one position, by copying the text of the top token that has
/// the same id. This is needed because llama.cpp holds back any text that may be the start of a stop text (a string
/// that ends a reply). It then reports, as the chosen token's text, whatever text it released at that position.
fn restore_held_back(Entry { chosen, top }: &mut Entry) {
    match top.iter().find(|other| chosen.id.is_some() && other.id == chosen.id) {
        Some(own) if str::from_utf8(&own.bytes).is_ok() => chosen.bytes = own.bytes.clone(),
        Some(_) => {}
        None => chosen.id = None,
    }
}

/// Returns whether Ollama has merged two tokens in this entry of its log-probabilities. Ollama holds back a token that
/// may be the start of a stop text (a string that ends a reply). From version 0.30 on, it joins that token to the next
/// one, and reports only the second token's log-probabilities. The merged text then isn't among the top tokens,
/// although its log-probability equals that of one of them. The caller drops such an entry, and adds its text to the
/// reply as words without scores.
fn is_joined(Entry { chosen, top }: &Entry) -> bool {
    let is_its_end = |other: &Candidate| {
        let is_part = is_lossy(&other.bytes) || str::from_utf8(&other.bytes).is_err();
        other.log_probability == chosen.log_probability && (chosen.bytes.ends_with(&other.bytes) || is_part)
    };
    chosen.id.is_none()
        && chosen.log_probability.is_some()
        && top.iter().all(|other| other.bytes != chosen.bytes)
        && top.iter().any(is_its_end)
}

fn is_drafted(entry: &Entry) -> bool {
    entry.top.is_empty() && entry.chosen.log_probability == Some(0.0)
}

/// Returns the index in `entries`, the tokens that the server listed with log-probabilities, of the first token after
/// the model's thinking. A plain search for the text that follows the thinking isn't enough, because the thinking may
/// contain the same words.
fn answer_start(entries: &[Entry], message: &ReplyContent) -> usize {
    let pieces: Vec<String> = entries.iter().map(|entry| String::from_utf8_lossy(&entry.chosen.bytes).into()).collect();
    let joined = pieces.concat();
    // Search only for the leading ASCII characters of the text that follows the model's thinking. The server may spell
    // a character of several bytes differently in its list of tokens than in that text.
    let text = message.text.trim_start();
    let opening =
        Some(&text[..text.find(|c: char| !c.is_ascii()).unwrap_or(text.len())]).filter(|start| !start.is_empty());
    let opening = opening.unwrap_or(text).trim_end();
    let thinking = message.thinking.as_deref().map(str::trim).filter(|thinking| !thinking.is_empty());
    let after_thinking = || thinking.and_then(|thinking| Some(joined.find(thinking)? + thinking.len()));
    let end_of_thinking =
        ReplyContent::end_of_thinking(&joined).filter(|_| ReplyContent::end_of_thinking(text).is_none());
    let start = match end_of_thinking.or_else(after_thinking) {
        _ if message.ends_in_thinking() => joined.len(),
        Some(end) => end + joined[end..].find(opening).unwrap_or(0),
        None if joined.trim_start().starts_with(opening) || thinking.is_none() => 0,
        None => joined.rfind(opening).unwrap_or(0),
    };
    let mut end = 0;
    let reaches_answer = |piece: &String| {
        end += piece.len();
        end > start || (piece.is_empty() && end == start)
    };
    pieces.iter().position(reaches_answer).unwrap_or(entries.len())
}

/// Builds a reply's list of tokens, by matching the server's log-probability entries against the reply's text.
struct Reader<'a> {
    learned: &'a Learned,
    /// The greatest number of top tokens that are kept for each position.
    kept: usize,
    ending: Ending,
    tokens: Vec<Chosen>,
}

impl Reader<'_> {
    fn add_words(&mut self, bytes: &[u8]) {
        self.tokens.extend(self.learned.learn_words(&String::from_utf8_lossy(bytes)).into_iter().map(unscored));
    }

    /// Adds the tokens for a part of the reply whose text the server may have reformatted, such as the thinking or a
    /// tool call. It takes the tokens that the server listed with log-probabilities (`entries`) without matching them
    /// against `text`. If the server listed none, it adds the words of `text` as tokens without scores.
    fn take_or_words(&mut self, entries: &[Entry], text: &str) {
        let written: Vec<u8> = entries.iter().flat_map(|entry| &entry.chosen.bytes).copied().collect();
        self.align(entries, if entries.is_empty() { text.into() } else { String::from_utf8_lossy(&written) }.as_ref());
    }

    /// Finds each token that the server listed with log-probabilities (`entries`) in `text`, in order, and adds it to
    /// the reply. A token that can't be found is skipped. Text that no listed token covers is split into words, which
    /// are added as tokens without scores.
    fn align(&mut self, entries: &[Entry], text: &str) {
        let mut rest = text.as_bytes();
        let mut follows_part = false;
        for (index, entry) in entries.iter().enumerate() {
            let mut bytes = &entry.chosen.bytes[..];
            // Check whether this is the end-of-text token that finished the reply. The server lists such a token with
            // its log-probabilities, but it doesn't appear in the reply's text.
            let may_end = index + 1 == entries.len()
                && (self.ending == Ending::Stop || !bytes.is_empty() || entry.chosen.id.is_some());
            let is_end = may_end && is_end_token(bytes) && (bytes.is_empty() || !rest.ends_with(bytes));
            let is_part = entry.chosen.id.is_none() && is_lossy(bytes) && !is_end;
            let is_mid_character = std::mem::replace(&mut follows_part, is_part) && !bytes.is_ascii();
            if is_part || is_mid_character || holds_earlier_parts(entry) {
                continue;
            }
            // A server may trim the white space at the start of the reply's text, so the first token is also matched
            // without its leading white space.
            if rest.len() == text.len() && !rest.starts_with(bytes) && rest.starts_with(bytes.trim_ascii_start()) {
                bytes = bytes.trim_ascii_start();
            }
            // A server removes a stop text (a string that ends a reply) from the end of the reply's text. The stop
            // text's tokens are kept although they aren't found in the text, because they can have close rivals like
            // any other token.
            let is_trimmed = bytes.starts_with(rest) && matches!(self.ending, Ending::Stop | Ending::StopText);
            let skipped = if is_end { Some(rest.len()) } else { find(rest, bytes).or(is_trimmed.then_some(0)) };
            let Some(skipped) = skipped else { continue };
            self.add_words(&rest[..skipped]);
            rest = rest.get(skipped + bytes.len()..).unwrap_or_default();
            self.tokens.push(chosen(entry, is_end, self.kept, self.learned));
        }
        self.add_words(rest);
    }
}

fn find(text: &[u8], bytes: &[u8]) -> Option<usize> {
    (0..=text.len().min(LONGEST_SKIP)).find(|&start| text[start..].starts_with(bytes))
}

/// Returns whether a token's bytes are empty or contain the Unicode replacement character. Such bytes don't identify
/// the token, unless the server also gives its id.
fn is_lossy(bytes: &[u8]) -> bool {
    bytes.is_empty() || find(bytes, LOST.as_bytes()).is_some()
}

/// Returns whether the text that the server reported for the chosen token includes bytes of earlier tokens. When a
/// UTF-8 character is split between tokens, llama.cpp reports the whole character as the text of the last token, while
/// the top tokens at that position are candidates for only the last bytes.
fn holds_earlier_parts(Entry { chosen, top }: &Entry) -> bool {
    chosen.id.is_some() && top.iter().any(|other| other.id == chosen.id && other.bytes != chosen.bytes)
}

/// A server that gives no token ids can list several different tokens with the same text. This returns which of those
/// tokens in `listed` is the `chosen` one, as an index among only the tokens with that text. The closest
/// log-probability decides. If `chosen` is less likely than every listed token, the result is one past the last token
/// with that text.
fn place_among_namesakes(chosen: &Candidate, listed: &[Candidate]) -> usize {
    const ROUNDING: f64 = 0.01;
    let Some(own) = chosen.log_probability else { return 0 };
    let namesakes: Vec<f64> =
        listed.iter().filter(|other| other.bytes == chosen.bytes).filter_map(|other| other.log_probability).collect();
    if listed.iter().filter_map(|other| other.log_probability).all(|figure| figure > own + ROUNDING) {
        return namesakes.len();
    }
    (0..namesakes.len()).min_by(|&a, &b| (namesakes[a] - own).abs().total_cmp(&(namesakes[b] - own).abs())).unwrap_or(0)
}

fn chosen(entry: &Entry, is_end: bool, kept: usize, learned: &Learned) -> Chosen {
    let Entry { chosen, top } = entry;
    let is_chosen = |other: &Candidate| other.id == chosen.id && other.bytes == chosen.bytes;
    let learn = |candidate: &Candidate, nth| match candidate.id {
        Some(id) if id < FIRST_OWN_ID && learned.learn_as(id, &candidate.bytes) => id,
        None if candidate.bytes.is_empty() => learned.learn_lookalike(if is_end { END } else { LOST }.as_bytes(), nth),
        _ => learned.learn_lookalike(&candidate.bytes, nth),
    };
    // vLLM puts the sampled token first in its list of top tokens, whatever that token's rank. If the first token is
    // less likely than all the rest, its true rank is unknown, so it is left out of the top tokens.
    let is_out_of_place = top.len() > 2
        && is_chosen(&top[0])
        && top[0].log_probability == chosen.log_probability
        && top[1..].iter().all(|other| other.log_probability > top[0].log_probability);
    let listed = &top[usize::from(is_out_of_place)..];
    let id = learn(chosen, place_among_namesakes(chosen, listed));
    let mut seen: Vec<(TokenId, f64)> = Vec::new();
    for candidate in listed.iter().take(kept + 8 * TOP) {
        let is_new = |id: &TokenId| seen.iter().all(|(other, _)| other != id);
        seen.extend((0..=seen.len()).map(|nth| learn(candidate, nth)).find(is_new).zip(candidate.log_probability));
    }
    // Sort the tokens from likeliest to least likely. In an exact tie, the token that the server chose comes first.
    seen.sort_by(|a, b| b.1.total_cmp(&a.1).then((b.0 == id).cmp(&(a.0 == id))));
    seen.truncate(kept);
    let is_outside =
        |value: &f64| seen.last().is_some_and(|last| last.1 >= *value) && seen.iter().all(|other| other.0 != id);
    let outsider = chosen.log_probability.filter(is_outside);
    seen.extend(outsider.map(|value| (id, value)));
    // A server can be configured to report raw logits in place of log-probabilities. Detect this from chances that add
    // up to more than 1, and discard the values in that case.
    let are_probabilities =
        seen.iter().map(|(_, value)| value.exp()).sum::<f64>() < 1.01 && impossible_figure(entry).is_none();
    let scores = Scores::of_seen(seen).map(|scores| Arc::new(scores.ending_in_outsider(outsider.is_some())));
    Chosen {
        id,
        log_probability: chosen.log_probability.filter(|_| are_probabilities && !is_drafted(entry)),
        scores: scores.filter(|_| are_probabilities),
    }
}
