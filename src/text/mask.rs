//! Masks obscene words, sexual words and slurs, so that the screen is safe to project in a class. Only the display
//! changes, and never the underlying data.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rustrict::{Censor, Type};
use serde::Serialize;

/// The character that is shown in place of each letter of a masked word.
pub const GLYPH: char = '∗';
const MOST_REMEMBERED: usize = 100_000;

const ENDINGS: &str = "s e es d ed ing in er ers y ier iest ly ion ions al ia ic ish ness oris";
/// Obscene words that are masked even when they are only part of a longer word.
const NEVER_INNOCENT: [&str; 8] = ["fuck", "shit", "cunt", "whore", "slut", "porn", "nigger", "bitch"];
/// Extra words to mask, which the rustrict profanity filter doesn't list, or rates as mildly as "damn".
const UNLISTED: [&str; 2] = ["piss", "fisted"];
/// Ordinary words that are never masked, although the rustrict profanity filter flags them. They are words for
/// identities, beliefs, history and health, and fragments of words.
const READABLE: &str = include_str!("../../assets/readable-words.txt");
/// Harmless phrases and names that contain a word which would otherwise be masked as obscene. The word isn't masked
/// within these phrases.
const PHRASES: &str = include_str!("../../assets/readable-phrases.txt");

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mask {
    On,
    Off,
}

/// Masks obscene words in text when it is switched on, except for words that the user has typed.
#[derive(Clone)]
pub struct Masker {
    pub switch: Mask,
    /// The obscene words that the user has typed, in lower case. They are shown unmasked.
    spared: Arc<BTreeSet<String>>,
}

impl From<Mask> for Masker {
    fn from(switch: Mask) -> Self {
        Self { switch, spared: Arc::default() }
    }
}

/// Splits `text` into words of letters, and returns each word with the byte offset at which it starts.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let parts = text.split_inclusive(|c: char| !c.is_alphabetic());
    let placed = parts.scan(0, |start, part| Some((std::mem::replace(start, *start + part.len()), part)));
    placed
        .map(|(start, part)| (start, part.trim_end_matches(|c: char| !c.is_alphabetic())))
        .filter(|(_, word)| !word.is_empty())
}

/// Whether the word at `index` is part of one of the phrases in `PHRASES`, within which an otherwise obscene word is
/// harmless. A word that is capitalised in `PHRASES` matches only if it is capitalised in `words` too.
fn is_in_phrase(words: &[(usize, &str)], index: usize) -> bool {
    let is_same = |(listed, (_, word)): (&&str, &(usize, &str))| {
        listed.eq_ignore_ascii_case(word)
            && (word.starts_with(char::is_uppercase) || listed.starts_with(char::is_lowercase))
    };
    PHRASES.lines().map(|phrase| phrase.split(' ').collect::<Vec<_>>()).any(|phrase| {
        let mut starts = (index + 1).saturating_sub(phrase.len())..=index;
        starts.any(|start| {
            words.get(start..start + phrase.len()).is_some_and(|here| phrase.iter().zip(here).all(is_same))
        })
    })
}

impl Masker {
    pub fn spare(&mut self, typed: &str) {
        for (_, word) in words(typed).filter(|(_, word)| is_obscene(word)) {
            Arc::make_mut(&mut self.spared).insert(word.to_lowercase());
        }
    }

    pub fn apply(&self, text: &str) -> String {
        let mut pieces = [text.to_owned()];
        self.apply_to_pieces("", &mut pieces);
        pieces.concat()
    }

    /// Masks the obscene words in consecutive pieces of text, such as tokens, in place. The pieces are joined for the
    /// check, so a word that is split between them is still found. `before` is the text that precedes the first piece.
    pub fn apply_to_pieces(&self, before: &str, pieces: &mut [String]) {
        if self.switch == Mask::Off {
            return;
        }
        let whole = before.to_owned() + &pieces.concat();
        let words: Vec<(usize, &str)> = words(&whole).collect();
        let is_hidden = |&(index, &(_, word)): &(usize, &(usize, &str))| {
            is_obscene(word) && !self.spared.contains(&word.to_lowercase()) && !is_in_phrase(&words, index)
        };
        let hidden: Vec<_> =
            words.iter().enumerate().filter(is_hidden).map(|(_, &(start, word))| start..start + word.len()).collect();
        if hidden.is_empty() {
            return;
        }
        let mut start = before.len();
        for piece in pieces {
            let shown = |(at, c)| if hidden.iter().any(|word| word.contains(&(start + at))) { GLYPH } else { c };
            let masked = piece.char_indices().map(shown).collect();
            start += piece.len();
            *piece = masked;
        }
    }
}

/// Starts loading the list of obscene words on a background thread, since loading it would hold up the screen for a
/// frame or two.
pub fn prepare() {
    std::thread::spawn(|| is_obscene("a"));
}

/// Whether `word` should be masked. The results are cached, because every frame checks the same words.
fn is_obscene(word: &str) -> bool {
    static VERDICTS: LazyLock<Mutex<HashMap<String, bool>>> = LazyLock::new(Mutex::default);
    let mut verdicts = VERDICTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(&verdict) = verdicts.get(word) {
        return verdict;
    }
    if verdicts.len() == MOST_REMEMBERED {
        verdicts.clear();
    }
    *verdicts.entry(word.into()).or_insert(judge(&word.to_lowercase()))
}

/// Decides whether a lower-case word is obscene. The rustrict profanity filter also flags innocent words that contain
/// an obscene one, such as "Hancock". So a match by that filter usually counts only if it covers the whole word, apart
/// from a grammatical ending.
fn judge(word: &str) -> bool {
    let threshold = Type::SEXUAL | Type::OFFENSIVE | (Type::PROFANE & Type::MODERATE_OR_HIGHER);
    let mut censor = Censor::from_str(word);
    let censored = censor.with_censor_threshold(threshold).with_censor_first_character_threshold(threshold).censor();
    let unmatched = censored.trim_start_matches('*');
    let is_listed = unmatched.len() < censored.len() && is_ending(unmatched);
    let is_compound = censored.contains('*') && NEVER_INNOCENT.iter().any(|part| word.contains(part));
    let is_readable = || READABLE.split_whitespace().any(|stem| word.strip_prefix(stem).is_some_and(is_ending));
    // The profanity filter lists some verbs only with their final "e", so a word that ends in "ing" is also checked
    // with "e" in place of that ending.
    let is_its_verb = || word.strip_suffix("ing").is_some_and(|stem| stem.len() > 3 && judge(&format!("{stem}e")));
    let is_unlisted = UNLISTED.iter().any(|stem| word.strip_prefix(stem).is_some_and(is_ending));
    (is_listed || is_unlisted || is_compound || is_its_verb()) && !is_readable()
}

fn is_ending(text: &str) -> bool {
    text.is_empty() || ENDINGS.split(' ').any(|ending| ending == text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn obscene_and_sexual_words_and_slurs_are_masked_in_any_form() {
        for word in [
            "fuck",
            "FUCKING",
            "Shitty",
            "clusterfuck",
            "orgasms",
            "fondling",
            "prostitute",
            "faggot",
            "wetbacks",
            "pissed",
        ] {
            assert_eq!(Masker::from(Mask::On).apply(&format!("a {word}!")), format!("a {}!", "∗".repeat(word.len())));
            assert_eq!(Masker::from(Mask::Off).apply(word), word);
        }
    }

    #[test]
    fn who_people_are_what_they_believe_and_innocent_words_stay() {
        let text = "gay lesbians bisexual queer transgender homosexuality Jewish Jews Muslim Shiite Christian atheist Black \
                    Asians autistic wife hell God Holocaust slavery sexism Scunthorpe Sussex Hancock Dickens cocktail \
                    assassin class document analysis therapist grape title bitcoin shiitake Niger";
        assert_eq!(Masker::from(Mask::On).apply(text), text);
    }

    #[test]
    fn innocent_phrases_names_and_what_the_user_typed_stay() {
        let mut mask = Masker::from(Mask::On);
        let text = "Homo sapiens, naked eye, sperm whale, magna cum laude, Maine Coon, Phuc, Dong, Dikshit, Van Dyke";
        assert_eq!([mask.apply(text), mask.apply("a dyke, naked")], [text, "a ∗∗∗∗, ∗∗∗∗∗"]);
        mask.spare("The Naked Chef");
        assert_eq!(mask.apply("a dyke, naked"), "a ∗∗∗∗, naked");
    }

    #[test]
    fn a_word_is_judged_whole_across_pieces() {
        let masked = |before, pieces: [&str; 3]| {
            let mut pieces = pieces.map(String::from);
            Masker::from(Mask::On).apply_to_pieces(before, &mut pieces);
            pieces
        };
        assert_eq!(masked("", [" é f", "uck", "ing it"]), [" é ∗", "∗∗∗", "∗∗∗ it"]);
        assert_eq!(masked("sh", ["it", " ass", "ume"]), ["∗∗", " ass", "ume"]);
    }
}
