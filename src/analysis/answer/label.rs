//! Finds a classifier's labels in a reply.

use std::ops::Range;

use super::value::{self, folded, is_wrapping, key, push_folded};
use crate::text::joins_previous;

/// A label at the start of a reply ends at one of these, if that ends a word.
const END_MARKS: &str = ".,!)。，、！）";
/// These don't end a word, so "not_spam" doesn't name spam, nor "We'd" D.
const JOINERS: [char; 3] = ['\'', '-', '_'];
/// A reply's start isn't searched for a label beyond this many bytes more than the longest label has.
const LONGEST_WRAPPING: usize = 40;

/// A label in a reply.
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

/// The text without the spaces, quotes, brackets and emphasis around it, unless it has nothing else.
fn unwrapped(text: &str) -> &str {
    let inner = text.trim_matches(is_wrapping_or_bracket);
    if inner.is_empty() { text.trim() } else { inner }
}

/// Chinese, Japanese and the scripts beyond them have no spaces to tell words apart, so each of their signs is a word.
fn is_word_letter(c: char) -> bool {
    (c.is_alphanumeric() || joins_previous(c)) && c < '\u{2E80}'
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

/// Whether one word or one number runs on from the first text into the second.
fn runs_on(before: &str, after: &str) -> bool {
    let is_word_before = before.trim_end_matches(JOINERS).ends_with(is_word_letter);
    let is_word_after = after.trim_start_matches(JOINERS).starts_with(is_word_letter);
    let has_decimals =
        before.ends_with(is_digit) && after.strip_prefix(['.', ',']).is_some_and(|rest| rest.starts_with(is_digit));
    let is_past_point_or_sign =
        before.ends_with(['.', '-', '−']) || before.strip_suffix(',').is_some_and(|rest| rest.ends_with(is_digit));
    (is_word_before && is_word_after) || has_decimals || (is_past_point_or_sign && after.starts_with(is_digit))
}

/// The first line that isn't blank, with the byte at which it starts and whether a line break has ended it.
fn first_line(reply: &str) -> (usize, &str, bool) {
    let rest = reply.trim_start();
    let start = reply.len() - rest.len();
    rest.split_once('\n').map_or((start, rest, false), |(line, _)| (start, line, true))
}

/// The byte of each mark that ends a word of the line, and whether something is known to follow it.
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

    /// Whether no two labels are equal as values.
    pub fn are_distinct(&self) -> bool {
        (0..self.keys.len()).all(|index| !self.keys[..index].contains(&self.keys[index]))
    }

    /// The label that the text equals as a value.
    pub fn equal_to(&self, text: &str) -> Option<usize> {
        let key = key(unwrapped(text));
        self.keys.iter().position(|label| *label == key)
    }

    /// Every label that stands in the text as a word of its own, in order. Of two that start at one place, the longer counts.
    pub fn mentions(&self, text: &str) -> Vec<Mention> {
        // For each byte of the folded text, this has the byte of the character that it came from.
        let mut origins = Vec::new();
        let mut haystack = String::new();
        for (at, c) in text.char_indices() {
            // Emphasis or quotes around one of a label's words don't part it from the others.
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

    /// The label that the line opens with. A label may itself hold an end mark, as "St. Louis" does, so each is tried.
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

    /// The default rule: the label that the reply starts with, if its first line names no other.
    pub fn at_start(&self, reply: &str) -> Option<Mention> {
        let (start, line, _) = first_line(reply);
        let Mention { label, bytes } = self.opening(line)?;
        let names_another =
            self.mentions(line).iter().any(|other| other.label != label && other.bytes.start >= bytes.end);
        (!names_another).then_some(Mention { label, bytes: start + bytes.start..start + bytes.end })
    }

    /// Whether the words that this start of a reply opens with are known to have ended, or to be no label.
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

    /// Whether nothing that may follow this start of a reply could change the label that the default rule reads.
    pub fn is_final(&self, start: &str) -> bool {
        let (_, line, has_ended) = first_line(start);
        has_ended || (self.has_whole_opening(start) && self.opening(line).is_none())
    }
}
