//! What a reply answers: the label that it gives, and whether that is what was expected.

use std::ops::Range;

/// Between two labels, these make a list of the choices, which answers nothing.
const LIST_MARKS: [char; 9] = [' ', ',', '/', '|', '&', '"', '\'', '*', '`'];
const LIST_WORDS: [&str; 2] = ["or ", "and "];
/// A label after one of these is denied.
const DENIALS: [&str; 4] = [" not", " not a", "n't", "n’t"];
/// These labels are English words too, unless what follows shows that they are the letter.
const LETTER_WORDS: [&str; 2] = ["a", "i"];
const AFTER_A_LETTER: [&str; 3] = ["is ", "or ", "and "];

/// A label in a reply.
pub struct Mention {
    pub label: usize,
    /// In the reply in lower case.
    pub bytes: Range<usize>,
}

/// Finds labels in replies, whatever the case of their letters.
#[derive(Debug, PartialEq)]
pub struct LabelReader {
    lower_case: Vec<String>,
}

/// Chinese, Japanese and the scripts beyond them have no spaces to tell words apart.
fn is_word_letter(c: char) -> bool {
    c.is_alphanumeric() && c < '\u{2E80}'
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

/// Whether one word or number runs from the first text on into the second, as in 1.5 and -1.
fn runs_on(before: &str, after: &str) -> bool {
    let is_in_word = before.ends_with(is_word_letter) && after.starts_with(is_word_letter);
    let has_decimals =
        before.ends_with(is_digit) && after.strip_prefix(['.', ',']).is_some_and(|rest| rest.starts_with(is_digit));
    let is_past_point =
        before.ends_with(['.', '-']) || before.strip_suffix(',').is_some_and(|rest| rest.ends_with(is_digit));
    is_in_word || has_decimals || (is_past_point && after.starts_with(is_digit))
}

/// As "a" is in "a city".
fn is_part_of_sentence(label: &str, after: &str) -> bool {
    let is_word =
        |next: &str| next.starts_with(char::is_alphabetic) && !AFTER_A_LETTER.iter().any(|word| next.starts_with(word));
    LETTER_WORDS.contains(&label) && after.strip_prefix(' ').is_some_and(is_word)
}

impl LabelReader {
    pub fn new(names: &[String]) -> Self {
        Self { lower_case: names.iter().map(|name| name.to_lowercase()).collect() }
    }

    /// The label that the reply names first, unless it is denied, or another follows it as in a list.
    pub fn read(&self, reply: &str) -> Option<Mention> {
        let reply = reply.to_lowercase();
        let first = self.first_in(&reply)?;
        let listed = self.at_start(after_list_marks(&reply[first.bytes.end..]));
        let before = format!(" {}", reply[..first.bytes.start].replace(['\n', '*'], " "));
        let is_denied = DENIALS.iter().any(|denial| before.trim_end_matches(LIST_MARKS).ends_with(denial));
        (!is_denied && listed.is_none_or(|label| label == first.label)).then_some(first)
    }

    /// Whether nothing that may follow this start of a reply could change its answer.
    pub fn is_settled(&self, start: &str) -> bool {
        let start = start.to_lowercase();
        let Some(first) = self.first_in(&start) else { return false };
        let may_become = |text: &str| self.lower_case.iter().any(|label| label.starts_with(text));
        // An earlier word may be the start of a longer label.
        let is_growing = start.char_indices().any(|(from, _)| from <= first.bytes.start && may_become(&start[from..]));
        let next = after_list_marks(&start[first.bytes.end..]);
        let may_get_decimals = start.strip_suffix(['.', ',']).is_some_and(|number| number.ends_with(is_digit));
        !is_growing && !may_get_decimals && !may_become(next) && !LIST_WORDS.iter().any(|word| word.starts_with(next))
    }

    fn first_in(&self, reply: &str) -> Option<Mention> {
        reply.char_indices().find_map(|(start, _)| {
            let (before, rest) = reply.split_at(start);
            let label = self.at_start(rest)?;
            let name = &self.lower_case[label];
            let is_mid_word = runs_on(before, rest) || before.strip_suffix('-').is_some_and(|part| runs_on(part, rest));
            (!is_mid_word && !is_part_of_sentence(name, &rest[name.len()..]))
                .then_some(Mention { label, bytes: start..start + name.len() })
        })
    }

    /// The longest with which the text begins, as a word of its own.
    fn at_start(&self, text: &str) -> Option<usize> {
        let is_whole = |label: &String| text.strip_prefix(label).is_some_and(|after| !runs_on(label, after));
        let found = self.lower_case.iter().enumerate().filter(|(_, label)| is_whole(label));
        found.max_by_key(|(_, label)| label.len()).map(|(index, _)| index)
    }
}

fn after_list_marks(text: &str) -> &str {
    let text = text.trim_start_matches(LIST_MARKS);
    LIST_WORDS.iter().find_map(|word| text.strip_prefix(word)).unwrap_or(text).trim_start_matches(LIST_MARKS)
}

/// Without what doesn't change an answer: its case, the quotes and spaces around it, and a final full stop.
pub fn plain(answer: &str) -> String {
    let is_wrapping = |c: char| c.is_whitespace() || "\"'“”*`".contains(c);
    let bare = answer.trim_start_matches(is_wrapping).trim_end_matches(|c| is_wrapping(c) || ".!。".contains(c));
    if bare.is_empty() { answer.trim().into() } else { bare.to_lowercase() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    const NAMES: [&str; 8] = ["Billing", "Spam", "Not spam", "1", "10", "正面", "A", "B"];

    fn reader() -> LabelReader {
        LabelReader::new(&NAMES.map(String::from))
    }

    fn answer(reply: &str) -> Option<&'static str> {
        reader().read(reply).map(|mention| NAMES[mention.label])
    }

    #[test]
    fn a_reply_gives_the_label_that_it_names_first_as_a_word() {
        for (reply, right) in [
            (" billing", Some("Billing")),
            ("It is **BILLING**. Spam is another.", Some("Billing")),
            ("not spam", Some("Not spam")),
            ("10/10", Some("10")),
            ("这是正面的", Some("正面")),
            ("Billings, spammy, non-spam, 100", None),
            ("Billing, Spam or 1", None),
            ("\"Billing\" or \"Spam\"", None),
            ("", None),
            ("1.5, 0.1, -1 or 1,000", None),
            ("1. That is all.", Some("1")),
            ("Not Billing. It is Spam.", None),
            ("It isn't **Billing**", None),
            ("The answer is a city: B", Some("B")),
            ("A good guess is B", Some("B")),
            ("A is right", Some("A")),
            ("A or B", None),
        ] {
            assert_eq!(answer(reply), right, "{reply}");
        }
        assert!(
            reader().is_settled("Billing.") && !reader().is_settled("Billing") && !reader().is_settled("Billing, o")
        );
    }

    #[test]
    fn answers_are_equal_whatever_their_case_quotes_and_full_stop() {
        assert_eq!([" \"Paris\".\n", "-5", "..."].map(plain), ["paris", "-5", "..."]);
    }

    proptest! {
        #![proptest_config(seeded(20_000))]
        #[test]
        fn nothing_that_follows_changes_a_settled_answer(
            start in "(Billing|Spam|Not|1|0|s|or|a|a |i|b|nd|[ ,./-]){0,5}",
            more in "(Billing|Spam|Not|1|0|s|or|r|nd|[ ,./-]){0,3}",
        ) {
            prop_assert!(!reader().is_settled(&start) || answer(&start) == answer(&(start.clone() + &more)));
        }
    }
}
