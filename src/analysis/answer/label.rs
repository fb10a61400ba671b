//! Finds the labels (the answers that the user allows) in the text of a reply.

use std::ops::Range;

use super::value::{self, folded, is_wrapping, key, push_folded};
use crate::text::joins_previous;

/// The punctuation marks that are accepted as the end of a label when a reply starts with that label, as in "Yes, it
/// is". A mark inside a word or a number, as in "1.5", doesn't count.
const END_MARKS: &str = ".,!)。，、！）";
/// The characters that join two parts of one word. Because of them, "not_spam" doesn't contain the label "spam", and
/// "We'd" doesn't contain the label "D".
const JOINERS: [char; 3] = ['\'', '-', '_'];
/// The allowance, in bytes, for quotes, brackets and spaces around a label at the start of a reply. The search for that
/// label covers this many bytes, plus three times the length of the longest label.
const LONGEST_WRAPPING: usize = 40;

/// One occurrence of a label in a reply: the label's index, and the range of bytes that spell it.
#[derive(Clone, Debug, PartialEq)]
pub struct Mention {
    pub label: usize,
    pub bytes: Range<usize>,
}

#[derive(Debug, PartialEq)]
pub struct LabelNames {
    names: Vec<String>,
    folded: Vec<String>,
    keys: Vec<String>,
}

fn is_wrapping_or_bracket(c: char) -> bool {
    is_wrapping(c) || "()[]{}<>（）【】".contains(c)
}

/// Returns the text without the white space, quotes, brackets and emphasis marks around it. A text that consists only
/// of such marks keeps them.
fn unwrapped(text: &str) -> &str {
    let inner = text.trim_matches(is_wrapping_or_bracket);
    if inner.is_empty() { text.trim() } else { inner }
}

/// Whether `c` is a letter, digit or accent that forms one word with its neighbours. Characters from U+2E80 on, such as
/// Chinese and Japanese, don't: those scripts have no spaces between words, so each character counts as a word of its
/// own.
fn is_word_letter(c: char) -> bool {
    (c.is_alphanumeric() || joins_previous(c)) && c < '\u{2E80}'
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

/// Whether the boundary between `before` and `after` falls in the middle of a word or a number.
fn runs_on(before: &str, after: &str) -> bool {
    let is_word_before = before.trim_end_matches(JOINERS).ends_with(is_word_letter);
    let is_word_after = after.trim_start_matches(JOINERS).starts_with(is_word_letter);
    let has_decimals =
        before.ends_with(is_digit) && after.strip_prefix(['.', ',']).is_some_and(|rest| rest.starts_with(is_digit));
    let is_past_point_or_sign =
        before.ends_with(['.', '-', '−']) || before.strip_suffix(',').is_some_and(|rest| rest.ends_with(is_digit));
    (is_word_before && is_word_after) || has_decimals || (is_past_point_or_sign && after.starts_with(is_digit))
}

/// Finds the reply's first line that isn't blank. Returns the byte offset at which it starts, its text, and whether a
/// line break follows it.
fn first_line(reply: &str) -> (usize, &str, bool) {
    let rest = reply.trim_start();
    let start = reply.len() - rest.len();
    rest.split_once('\n').map_or((start, rest, false), |(line, _)| (start, line, true))
}

/// Finds the punctuation marks in `line` that can end a label. Returns each mark's byte offset, and whether the line
/// has more text after it.
fn word_ends(line: &str) -> impl Iterator<Item = (usize, bool)> {
    line.char_indices().filter_map(|(at, mark)| {
        let after = &line[at + mark.len_utf8()..];
        (END_MARKS.contains(mark) && !(mark.is_ascii() && after.starts_with(is_word_letter)))
            .then_some((at, !after.is_empty()))
    })
}

impl LabelNames {
    pub fn new(names: &[String]) -> Self {
        Self {
            names: names.into(),
            folded: names.iter().map(|name| folded(name)).collect(),
            keys: names.iter().map(|name| key(unwrapped(name))).collect(),
        }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Whether all the labels differ from each other when case, surrounding quotes or emphasis marks, and the spelling
    /// of numbers are ignored. Answers are compared in the same way.
    pub fn are_distinct(&self) -> bool {
        (0..self.keys.len()).all(|index| !self.keys[..index].contains(&self.keys[index]))
    }

    /// Returns the index of the label that `text` equals, ignoring case, surrounding quotes, brackets or emphasis
    /// marks, and the spelling of numbers.
    pub fn equal_to(&self, text: &str) -> Option<usize> {
        let key = key(unwrapped(text));
        self.keys.iter().position(|label| *label == key)
    }

    /// Returns every occurrence of a label in `text` as a whole word, in order. If two labels start at the same place,
    /// only the longer one is returned.
    pub fn mentions(&self, text: &str) -> Vec<Mention> {
        // `haystack` is a copy of `text` that is normalised for comparing, for example in its case. For each byte of
        // `haystack`, `origins` has the offset in `text` of the character that the byte came from.
        let mut origins = Vec::new();
        let mut haystack = String::new();
        for (at, c) in text.char_indices() {
            // Emphasis marks and quotes around a word are treated as spaces, so that "**not** spam" still matches the
            // label "not spam".
            let is_in_word =
                text[..at].ends_with(is_word_letter) && text[at + c.len_utf8()..].starts_with(is_word_letter);
            let is_around_word =
                "*_`\"“”".contains(c) && !is_in_word && !self.names.iter().any(|name| name.contains(c));
            push_folded(&mut haystack, if is_around_word { ' ' } else { c });
            origins.resize(haystack.len(), at);
        }
        origins.push(text.len());
        let mut mentions = Vec::new();
        let mut searched = 0;
        for (start, _) in haystack.char_indices() {
            let stands_here = |&label: &usize| {
                let end = start + self.folded[label].len();
                let is_single_letter = || self.names[label].chars().count() == 1;
                haystack[start..].starts_with(&self.folded[label])
                    && !runs_on(&haystack[..start], &haystack[start..])
                    && !runs_on(&haystack[..end], &haystack[end..])
                    && (!is_single_letter() || text[origins[start]..origins[end]] == self.names[label])
            };
            if start >= searched
                && let Some(label) =
                    (0..self.names.len()).filter(stands_here).max_by_key(|&label| self.folded[label].len())
            {
                searched = start + self.folded[label].len();
                mentions.push(Mention { label, bytes: origins[start]..origins[searched] });
            }
        }
        mentions
    }

    /// Returns the label that `line` starts with, which must be followed by closing punctuation or by the end of the
    /// line. A label may itself contain such punctuation, as "St. Louis" does, so every possible end is tried and the
    /// longest match wins.
    fn opening(&self, line: &str) -> Option<Mention> {
        let longest = self.names.iter().map(String::len).max().unwrap_or(0) * 3 + LONGEST_WRAPPING;
        let ends = word_ends(line).map(|(at, _)| at).chain([line.len()]).take_while(|&end| end <= longest);
        let mention = |end: usize| {
            let words = unwrapped(&line[..end]);
            let start = words.as_ptr().addr() - line.as_ptr().addr();
            Some(Mention { label: self.equal_to(words)?, bytes: start..start + value::bare(words).len() })
        };
        ends.filter_map(mention).last()
    }

    /// Returns the label that the reply starts with, provided that its first line mentions no other label. This is how
    /// the answer is found when there are labels but no `--answer` rule.
    pub fn at_start(&self, reply: &str) -> Option<Mention> {
        let (start, line, _) = first_line(reply);
        let Mention { label, bytes } = self.opening(line)?;
        let names_another =
            self.mentions(line).iter().any(|other| other.label != label && other.bytes.start >= bytes.end);
        (!names_another).then_some(Mention { label, bytes: start + bytes.start..start + bytes.end })
    }

    /// Whether `start`, the beginning of a reply, is long enough to tell which label the reply opens with, or that it
    /// opens with none.
    pub fn has_whole_opening(&self, start: &str) -> bool {
        let (_, line, has_ended) = first_line(start);
        let words = line.trim_start_matches(is_wrapping_or_bracket);
        let so_far = folded(words);
        let may_grow_into_label = self.keys.iter().any(|label| {
            label.starts_with(&so_far) || (value::number(label).is_some() && value::may_become_number(words))
        });
        let is_closed =
            |opening: Mention| word_ends(line).any(|(at, is_followed)| is_followed && at >= opening.bytes.end);
        has_ended || (!may_grow_into_label && self.opening(line).is_none_or(is_closed))
    }

    /// Whether `start`, the beginning of a reply, already settles which label (if any) `at_start` finds at the start of
    /// that reply, whatever text follows.
    pub fn is_final(&self, start: &str) -> bool {
        let (_, line, has_ended) = first_line(start);
        has_ended || (self.has_whole_opening(start) && self.opening(line).is_none())
    }
}
