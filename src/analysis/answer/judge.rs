//! A `Judge` compares the original reply to a prompt (the "audited" reply) with another reply to the same prompt. It
//! tells whether their answers differ and, for a JSON answer, in which fields.

use std::ops::{BitOr, BitOrAssign};
use std::sync::Arc;

use super::json;
use super::reader::Reader;
use super::value::{bare, folded};
use crate::analysis::runs::{Run, Stop};
use crate::sampling::Sampling;
use crate::token::{TokenId, Vocabulary};

/// A bit set of the parts of an answer. If the expected answer is a JSON object, each of its fields is a part.
/// Otherwise the whole answer is the only part. Fields after the 64th share the last bit, and so share one verdict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parts(u64);

impl Parts {
    pub const MOST: usize = u64::BITS as usize;
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u64::MAX);

    pub fn only(part: usize) -> Self {
        Self(1 << part.min(Self::MOST - 1))
    }

    fn of(members: impl Iterator<Item = bool>) -> Self {
        members
            .enumerate()
            .filter(|&(_, is_member)| is_member)
            .map(|(part, _)| Self::only(part))
            .fold(Self::NONE, Self::bitor)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Parts {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Parts {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// The limits on how many tokens of a reply are generated in order to find its answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lengths {
    /// The requested length of a reply, in tokens. A reply is generated at least this far, unless it ends by itself.
    pub usual: usize,
    /// The most tokens that a reply is extended to, if its answer isn't complete after `usual` tokens.
    pub longest: usize,
    /// Whether `longest`, the most tokens that a reply may have, is the `max_tokens` of the user's own API request. If
    /// so, a reply that is cut off there counts as complete, because the user's program would get the same reply.
    pub ends_at_longest: bool,
}

impl Lengths {
    /// Whether the run's reply is complete, in that the user's own program would get no more of it either. That isn't
    /// so for a reply that only neartie's length limit has cut off.
    pub fn has_ended(&self, run: &Run) -> bool {
        let is_at_limit = self.ends_at_longest && run.length >= self.longest && run.stop == Some(Stop::Length);
        // If a server reports that it hit the token limit, but wrote well under that limit, asking for more tokens
        // won't help. The reply's number of tokens is trusted only if every token has a log-probability. That number
        // may be up to 3 too low, because a server doesn't report the tokens of an unfinished last UTF-8 character.
        let has_given_up = run.stop == Some(Stop::Length)
            && run.steps.len() + 3 < run.length
            && run.steps.iter().all(|step| step.logit.is_some());
        is_at_limit || has_given_up || matches!(run.stop, Some(Stop::EndOfText | Stop::AtText))
    }
}

/// The text of a reply as far as it was generated, and whether that is the whole reply.
#[derive(Debug, PartialEq)]
struct Reply {
    text: String,
    has_ended: bool,
}

#[derive(Debug)]
pub struct Judge {
    pub reader: Reader,
    vocabulary: Arc<Vocabulary>,
    /// The sampling settings of the original reply, with which other replies are compared. Only the stop texts (the
    /// strings that end a reply) are used, to tell where another reply ends.
    sampling: Sampling,
    lengths: Lengths,
    /// How many tokens of a reasoning model's thinking come before the answer in the original reply, with which other
    /// replies are compared. The token lists that are passed to the methods of `Judge` start after that thinking.
    thinking: usize,
    audited: Reply,
    audited_parts: Vec<Option<String>>,
    /// Records which JSON fields of the original reply's answer are still unwritten at each token. The number is the
    /// position of the first token after any thinking. The list has, for each token from there on, the fields that
    /// aren't yet fully written before that token. The list is empty unless the reply is read as JSON.
    open_parts: (usize, Vec<Parts>),
}

impl PartialEq for Judge {
    fn eq(&self, other: &Self) -> bool {
        (&self.reader, &self.audited, self.lengths) == (&other.reader, &other.audited, other.lengths)
    }
}

fn letters_and_digits(text: &str) -> String {
    folded(text).chars().filter(|c| c.is_alphanumeric()).collect()
}

fn one_starts_the_other(a: &str, b: &str) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

impl Judge {
    pub fn new(reader: Reader, audited: &Run, lengths: Lengths, vocabulary: &Arc<Vocabulary>) -> Self {
        let text = reader.text_of(&audited.message(vocabulary));
        let answer = &audited.ids()[audited.answer_start..];
        let open_before = |step: usize| {
            Parts::of(reader.finished_parts(&vocabulary.text(&answer[..step])).iter().map(Option::is_none))
        };
        let open_parts = if reader.reads_json() { (0..answer.len()).map(open_before).collect() } else { Vec::new() };
        Self {
            audited_parts: reader.parts(&text),
            audited: Reply { text, has_ended: lengths.has_ended(audited) },
            open_parts: (audited.start.ids.len() + audited.answer_start, open_parts),
            vocabulary: vocabulary.clone(),
            sampling: audited.settings.sampling.clone(),
            thinking: audited.answer_start,
            lengths,
            reader,
        }
    }

    pub fn all_parts(&self) -> Parts {
        Parts::of(self.audited_parts.iter().map(|_| true))
    }

    /// Returns the most tokens that a reply may have after its thinking, when it is generated to find its answer.
    pub fn longest(&self) -> usize {
        self.lengths.longest.saturating_sub(self.thinking)
    }

    fn reply(&self, ids: &[TokenId]) -> Reply {
        let mut text = self.vocabulary.text(ids);
        let stop = self.sampling.find_stop(&text);
        text.truncate(stop.unwrap_or(text.len()));
        let has_end_token = ids.last().is_some_and(|&last| self.vocabulary.is_stop(last));
        let is_at_limit = self.lengths.ends_at_longest && ids.len() >= self.longest();
        Reply { text, has_ended: has_end_token || stop.is_some() || is_at_limit }
    }

    fn reply_of_run(&self, run: &Run) -> Reply {
        Reply { text: self.reader.text_of(&run.message(&self.vocabulary)), has_ended: self.lengths.has_ended(run) }
    }

    /// Whether `text`, the beginning of another reply, already differs from the original reply in its letters or
    /// digits, so that no continuation can make the two replies equal. This is only ever true when the whole reply is
    /// taken as the answer.
    fn has_left(&self, text: &str) -> bool {
        self.reader.takes_whole_reply()
            && !one_starts_the_other(&letters_and_digits(text), &letters_and_digits(&self.audited.text))
    }

    /// Whether a reply that starts with the tokens `ids` is long enough for its answer to be compared with the answer
    /// of the original reply to the prompt.
    pub fn is_settled(&self, ids: &[TokenId]) -> bool {
        let Reply { text, has_ended } = self.reply(ids);
        if has_ended || ids.len() >= self.longest() {
            return true;
        }
        let is_read_far_enough = self.thinking + ids.len() >= self.lengths.usual && self.reader.is_complete(&text);
        !self.vocabulary.ends_mid_character(ids)
            && (is_read_far_enough || self.reader.is_final(&text) || self.has_left(&text))
    }

    /// Returns how many of the first tokens in the reply `ids` can affect its answer. That is all of them, unless the
    /// answer is a label at the start of the reply, which may be decided early.
    pub fn deciding_tokens(&self, ids: &[TokenId]) -> usize {
        if self.reader.labels_at_start().is_none() {
            return ids.len();
        }
        (1..ids.len()).find(|&length| self.is_settled(&ids[..length])).unwrap_or(ids.len())
    }

    /// Returns the parts of the answer (its JSON fields, or else the whole answer) that a different token at `position`
    /// in the original reply could still change. JSON fields that are fully written before that position are left out.
    pub fn open_at(&self, position: usize) -> Parts {
        let (first, open) = &self.open_parts;
        position.checked_sub(*first).and_then(|step| open.get(step)).copied().unwrap_or(Parts::ALL)
    }

    /// Whether `reply` is complete enough for its answer to be compared with the original reply's. It isn't if it stops
    /// in the middle of its answer. A label at the start of a reply is an exception, because even the label's beginning
    /// shows whether it is the same label as in the original reply.
    fn can_be_graded(&self, reply: &Reply) -> bool {
        reply.has_ended || self.reader.labels_at_start().is_some() || self.reader.is_complete(&reply.text)
    }

    /// Returns the answer of another run of the same prompt. The outer `None` means that the run was cut off in the
    /// middle of its answer, and the inner `None` means that its reply has no answer.
    pub fn answer_of(&self, run: &Run) -> Option<Option<String>> {
        let reply = self.reply_of_run(run);
        self.can_be_graded(&reply).then(|| self.reader.read(&reply.text).map(|answer| answer.text))
    }

    fn changes(&self, reply: &Reply) -> Parts {
        if reply.text == self.audited.text {
            return Parts::NONE;
        }
        if self.reader.takes_whole_reply() && !reply.has_ended && !self.audited.has_ended {
            // Both replies that are being compared were cut off by the token limit. Different spacing can let one reply
            // fit in a little more text, so the replies count as the same if one is the beginning of the other.
            let is_same = one_starts_the_other(&folded(bare(&reply.text)), &folded(bare(&self.audited.text)));
            return if is_same { Parts::NONE } else { Parts::ALL };
        }
        if !self.can_be_graded(reply) {
            return Parts::ALL;
        }
        Parts::of(self.reader.parts(&reply.text).iter().zip(&self.audited_parts).map(|(other, own)| other != own))
    }

    /// Returns the parts of the answer (its JSON fields, or else the whole answer) in which the reply with the tokens
    /// `ids` differs from the original reply. `ids` should be long enough for its answer to be compared, which
    /// `is_settled` tests.
    pub fn changes_in(&self, ids: &[TokenId]) -> Parts {
        self.changes(&self.reply(ids))
    }

    pub fn changes_in_run(&self, run: &Run) -> Parts {
        self.changes(&self.reply_of_run(run))
    }

    /// Returns the parts of the answer (its JSON fields, or else the whole answer) that might differ between the
    /// original reply and an unfinished reply that can't be generated any further. `ids` is the unfinished reply, and
    /// its last token is a rival that took the place of the token `displaced`.
    pub fn possible_changes(&self, ids: &[TokenId], displaced: TokenId) -> Parts {
        let text = self.reply(ids).text;
        if self.is_only_other_spacing(ids, displaced) {
            Parts::NONE
        } else if self.reader.labels_at_start().is_some() && self.reader.read(&text).is_some() {
            self.changes_in(ids)
        } else {
            let finished = self.reader.finished_parts(&text);
            Parts::of(finished.iter().zip(&self.audited_parts).map(|(other, own)| other.is_none() || other != own))
        }
    }

    /// Whether the last token of `ids` differs only in white space from `displaced`, the token that it replaced. In a
    /// JSON reply, outside its string literals, the tokens may also differ in how much punctuation they include. For
    /// example, the token `{"` counts as equal to a token made of `{` and a line break.
    fn is_only_other_spacing(&self, ids: &[TokenId], displaced: TokenId) -> bool {
        let Some((&rival, before)) = ids.split_last() else { return false };
        let before = self.vocabulary.text(before);
        let [rival, displaced] = [rival, displaced].map(|id| self.vocabulary.text(&[id]));
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        let is_spaced_alike = before.is_empty()
            || before.ends_with(char::is_whitespace)
            || rival.starts_with(char::is_whitespace) == displaced.starts_with(char::is_whitespace);
        if rival.trim() == displaced.trim() && is_spaced_alike {
            return true;
        }
        let is_json = json::may_become_json(&format!("{before}{rival}")) && json::parse(&self.audited.text).is_some();
        let mut both = [squeezed(&rival), squeezed(&displaced)];
        both.sort_by_key(String::len);
        let [shorter, longer] = both;
        // Two tokens count as equivalent if the longer one only adds JSON punctuation to the shorter one. If the
        // shorter token is pure white space, the longer one may add anything, except after a digit, where the white
        // space would end a number. Inside a JSON string no addition is ignored, because an added quote would close
        // that string.
        let adds_only_structure = longer.strip_prefix(&shorter).is_some_and(|added| {
            let ends_a_number = format!("{before}{shorter}").ends_with(|c: char| c.is_ascii_digit());
            added.chars().all(|c| "{}[]\":,".contains(c)) || (shorter.is_empty() && !ends_a_number)
        });
        is_json && adds_only_structure && !json::ends_in_string(&format!("{before}{shorter}"))
    }
}
