//! Escapes control characters and other troublesome characters, so that printing a string can't send commands to a
//! terminal.

use std::fmt::Write;

use unicode_general_category::{GeneralCategory as Category, get_general_category};
use unicode_width::UnicodeWidthChar;

/// Whether `c` is a control, format or separator character, which could command a terminal or change how the text
/// around it is laid out.
pub fn is_control(c: char) -> bool {
    matches!(
        get_general_category(c),
        Category::Control | Category::Format | Category::LineSeparator | Category::ParagraphSeparator
    )
}

/// Whether `c` combines with the character before it, as an accent or an Indic vowel sign does.
pub fn joins_previous(c: char) -> bool {
    is_joiner(c)
        || matches!(get_general_category(c), Category::NonspacingMark | Category::SpacingMark | Category::EnclosingMark)
        || (c.width() == Some(0) && !is_control(c))
}

/// Whether `c` is the zero-width joiner or non-joiner, which Persian and Indic words need for their spelling.
fn is_joiner(c: char) -> bool {
    matches!(c, '\u{200c}' | '\u{200d}')
}

/// Whether `c` must be shown as its code, such as `‹U+200B›`, and not as itself. `previous` is the character that was
/// shown just before `c`, if there is one.
fn is_spelled_out(c: char, previous: Option<char>) -> bool {
    let changes_width = matches!(c as u32, 0xFE00..=0xFE0F | 0x1F3FB..=0x1F3FF | 0xFFFE | 0xFFFF);
    let has_no_glyph = matches!(get_general_category(c), Category::PrivateUse | Category::Unassigned);
    let base = previous.filter(|&previous| previous.is_alphabetic() || joins_previous(previous));
    if is_joiner(c) {
        return base.is_none_or(|base| base < '\u{600}');
    }
    is_control(c) || changes_width || has_no_glyph || (joins_previous(c) && base.is_none())
}

fn is_odd_space(c: char) -> bool {
    c != ' ' && get_general_category(c) == Category::SpaceSeparator
}

pub fn is_right_to_left(c: char) -> bool {
    matches!(c as u32, 0x590..=0x8FF | 0xFB1D..=0xFDFF | 0xFE70..=0xFEFF | 0x10800..=0x10FFF | 0x1E800..=0x1EFFF)
}

fn push_code(text: &mut String, c: char) {
    // Writing to a string can't fail.
    let _ =
        if c.is_ascii() { write!(text, "‹{:02X}›", c as u32) } else { write!(text, "‹U+{:04X}›", c as u32) };
}

/// Escapes prose in any writing system for display on one line of a terminal. A byte that isn't valid UTF-8 is shown as
/// its hexadecimal code, such as `‹F0›`. `previous` is the character that was shown just before these bytes.
pub fn readable(bytes: &[u8], previous: Option<char>) -> String {
    escape(bytes, previous, |_| false)
}

/// Escapes one token for display in a table. Unlike `readable`, which escapes prose, this also shows unusual spaces and
/// right-to-left letters as their Unicode code points. The user must be able to tell kinds of space apart, and a
/// terminal might reverse the numbers beside a right-to-left word.
pub fn visible(bytes: &[u8]) -> String {
    escape(bytes, None, |c| is_odd_space(c) || is_right_to_left(c))
}

fn escape(bytes: &[u8], mut previous: Option<char>, also_spelled_out: fn(char) -> bool) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\n' => text.push('↵'),
                '\t' => text.push('⇥'),
                ' '..='~' => text.push(c),
                _ if is_spelled_out(c, previous) || also_spelled_out(c) => push_code(&mut text, c),
                _ if is_odd_space(c) => text.push(' '),
                _ => text.push(c),
            }
            previous = text.chars().next_back();
        }
        for byte in chunk.invalid() {
            let _ = write!(text, "‹{byte:02X}›");
            previous = None;
        }
    }
    text
}

pub fn one_line(text: &str) -> String {
    readable(text.as_bytes(), None)
}

/// Converts a string that was escaped for a terminal into one for a slide or a web page. Those have no grid of cells,
/// so codes such as `‹U+05D0›` are turned back into characters if they stand for right-to-left letters or parts of an
/// emoji. Control characters stay as codes. `previous` is the character that comes just before the string.
pub fn in_type(spelled: &str, previous: Option<char>) -> String {
    let mut parts = spelled.split("‹U+");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let base = text.chars().next_back().or(previous).filter(|&base| base != '›' && base != '␣' && base != ' ');
        let is_fit = |c: char| match c {
            '\u{fe0e}' | '\u{fe0f}' | '\u{20e3}' => base.is_some_and(|base| !base.is_ascii_alphabetic()),
            '\u{200d}' => base.is_some_and(|base| !base.is_ascii()),
            '\u{1f3fb}'..='\u{1f3ff}' => true,
            _ => is_right_to_left(c) && !is_control(c) && (base.is_some() || !joins_previous(c)),
        };
        let coded = part
            .split_once('›')
            .and_then(|(code, rest)| Some((char::from_u32(u32::from_str_radix(code, 16).ok()?)?, rest)));
        match coded {
            Some((c, rest)) if is_fit(c) => text.extend([c].into_iter().chain(rest.chars())),
            _ => text.extend(["‹U+", part]),
        }
    }
    text
}

/// Replaces control characters with their hexadecimal codes, for printed output that needn't line up in a terminal's
/// columns. Line breaks and the letters of every writing system stay as they are.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c != '\n' && is_control(c) { push_code(&mut safe, c) } else { safe.push(c) }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_troublesome_character_gets_a_label() {
        let shown = visible("a\n\t\0\x1b[2J\u{9b}\u{200b}\u{202e}\u{5d0}\u{a0}".as_bytes());
        assert_eq!(shown, "a↵⇥‹00›‹1B›[2J‹U+009B›‹U+200B›‹U+202E›‹U+05D0›‹U+00A0›");
        assert_eq!(one_line("\u{301}e\u{301} 世界 λ 🤗"), "‹U+0301›e\u{301} 世界 λ 🤗");
        assert_eq!(visible(b"\xf0\x9f!"), "‹F0›‹9F›!");
    }

    #[test]
    fn running_text_keeps_every_script_and_no_control() {
        for text in ["مرحبا", "שָׁלוֹם", "नमस्ते", "ज़िंदगी", "สวัสดี", "می\u{200c}خواهم"]
        {
            assert_eq!(one_line(text), text);
        }
        assert_eq!(one_line("1\u{a0}km\u{202e}a\u{200d}b"), "1 km‹U+202E›a‹U+200D›b");
    }

    #[test]
    fn type_gets_scripts_and_emoji_back_but_no_control() {
        for text in ["עברית", "مرحبا", "❤️", "👍🏽", "👩‍👧", "1️⃣"] {
            assert_eq!(in_type(&visible(text.as_bytes()), None), text);
        }
        assert_eq!(in_type(&one_line("\u{fe0f}"), Some('❤')), "\u{fe0f}");
        let controls = one_line("\u{fe0f}a\u{200d}b\u{202e}\u{61c}");
        assert_eq!(in_type(&controls, None), controls);
    }

    #[test]
    fn flowing_text_keeps_lines_and_scripts() {
        assert_eq!(printable("שלום\n\x1b]0;x\x07\r"), "שלום\n‹1B›]0;x‹07›‹0D›");
    }
}
