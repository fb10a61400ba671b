//! Tells whether another reply gives another answer than the audited one, and in which of the answer's parts.

use std::ops::{BitOr, BitOrAssign};
use std::sync::Arc;

use super::json;
use super::reader::Reader;
use super::value::{bare, folded};
use crate::analysis::runs::{Run, Stop};
use crate::sampling::Sampling;
use crate::token::{TokenId, Vocabulary};

/// A set of an answer's parts, which are its expected fields, or else the answer as one part. Fields past the 64th
/// share its place, and so its verdict.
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

/// How many tokens of a reply are read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lengths {
    /// So many are always read.
    pub usual: usize,
    /// An answer that isn't complete by then is read on up to here.
    pub longest: usize,
    /// Whether `longest` is the request's own limit. A reply that it cuts off is what the user's program gets.
    pub ends_at_longest: bool,
}

impl Lengths {
    /// Whether this run's reply goes no further in the user's own program either.
    pub fn has_ended(&self, run: &Run) -> bool {
        let is_at_limit = self.ends_at_longest && run.length >= self.longest && run.stop == Some(Stop::Length);
        // A server that stops well short of the length that it was allowed will write no more. Tokens without figures
        // can't be counted, and those of a last, unfinished character go missing.
        let has_given_up = run.stop == Some(Stop::Length)
            && run.steps.len() + 3 < run.length
            && run.steps.iter().all(|step| step.logit.is_some());
        is_at_limit || has_given_up || matches!(run.stop, Some(Stop::EndOfText | Stop::AtText))
    }
}

/// A reply as far as it was read.
#[derive(Debug, PartialEq)]
struct Reply {
    text: String,
    has_ended: bool,
}

#[derive(Debug)]
pub struct Judge {
    pub reader: Reader,
    vocabulary: Arc<Vocabulary>,
    /// For its stop texts.
    sampling: Sampling,
    lengths: Lengths,
    /// How many tokens of thinking come before the answer. The tokens that this judge is given start after them.
    thinking: usize,
    audited: Reply,
    audited_parts: Vec<Option<String>>,
    /// The position of the answer's first token, and for each token from there, the parts that aren't yet written whole.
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

    /// The most tokens that an answer is read to.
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

    /// Whether a reply that is the answer as a whole has left the audited one for good.
    fn has_left(&self, text: &str) -> bool {
        self.reader.takes_whole_reply()
            && !one_starts_the_other(&letters_and_digits(text), &letters_and_digits(&self.audited.text))
    }

    /// Whether a reply that starts with these tokens needs no more of them to be judged.
    pub fn is_settled(&self, ids: &[TokenId]) -> bool {
        let Reply { text, has_ended } = self.reply(ids);
        if has_ended || ids.len() >= self.longest() {
            return true;
        }
        let is_read_far_enough = self.thinking + ids.len() >= self.lengths.usual && self.reader.is_complete(&text);
        !self.vocabulary.ends_mid_character(ids)
            && (is_read_far_enough || self.reader.is_final(&text) || self.has_left(&text))
    }

    /// How many of a reply's tokens have a say in its answer. Only a label at the start is known to be decided early.
    pub fn deciding_tokens(&self, ids: &[TokenId]) -> usize {
        if self.reader.labels_at_start().is_none() {
            return ids.len();
        }
        (1..ids.len()).find(|&length| self.is_settled(&ids[..length])).unwrap_or(ids.len())
    }

    /// The parts that a token at this position of the audited reply comes in time to change.
    pub fn open_at(&self, position: usize) -> Parts {
        let (first, open) = &self.open_parts;
        position.checked_sub(*first).and_then(|step| open.get(step)).copied().unwrap_or(Parts::ALL)
    }

    /// A reply that stops inside its answer can't be graded. A label at the start is an exception, as what has been
    /// written of it already shows whether it is the audited one.
    fn can_be_graded(&self, reply: &Reply) -> bool {
        reply.has_ended || self.reader.labels_at_start().is_some() || self.reader.is_complete(&reply.text)
    }

    /// The answer of another run. The outer `None` is for a run that was cut off inside its answer.
    pub fn answer_of(&self, run: &Run) -> Option<Option<String>> {
        let reply = self.reply_of_run(run);
        self.can_be_graded(&reply).then(|| self.reader.read(&reply.text).map(|answer| answer.text))
    }

    fn changes(&self, reply: &Reply) -> Parts {
        if reply.text == self.audited.text {
            return Parts::NONE;
        }
        if self.reader.takes_whole_reply() && !reply.has_ended && !self.audited.has_ended {
            // Both are cut off, and other spacing has let one get a little further.
            let is_same = one_starts_the_other(&folded(bare(&reply.text)), &folded(bare(&self.audited.text)));
            return if is_same { Parts::NONE } else { Parts::ALL };
        }
        if !self.can_be_graded(reply) {
            return Parts::ALL;
        }
        Parts::of(self.reader.parts(&reply.text).iter().zip(&self.audited_parts).map(|(other, own)| other != own))
    }

    /// The parts in which a settled reply answers otherwise.
    pub fn changes_in(&self, ids: &[TokenId]) -> Parts {
        self.changes(&self.reply(ids))
    }

    pub fn changes_in_run(&self, run: &Run) -> Parts {
        self.changes(&self.reply_of_run(run))
    }

    /// The parts that may change in a reply which can't be followed any further. Its last token is a rival of `displaced`.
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

    /// Whether the last token and the one that it displaces differ only in white space. Between the values of a JSON
    /// text, that also holds for `{"` against `{` and a line break.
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
        // After a digit, a space ends the number. Where the shorter token ends in a string, the longer one closes that.
        let adds_only_structure = longer.strip_prefix(&shorter).is_some_and(|added| {
            let ends_a_number = format!("{before}{shorter}").ends_with(|c: char| c.is_ascii_digit());
            added.chars().all(|c| "{}[]\":,".contains(c)) || (shorter.is_empty() && !ends_a_number)
        });
        is_json && adds_only_structure && !json::ends_in_string(&format!("{before}{shorter}"))
    }
}
