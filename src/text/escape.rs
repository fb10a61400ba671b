//! Turns any text into text that a terminal can only print.

use std::fmt::Write;

use unicode_general_category::{GeneralCategory as Category, get_general_category};
use unicode_width::UnicodeWidthChar;

/// Characters that act on a terminal or on the text around them.
pub fn is_control(c: char) -> bool {
    matches!(
        get_general_category(c),
        Category::Control | Category::Format | Category::LineSeparator | Category::ParagraphSeparator
    )
}

/// Characters that can't be told apart in a grid of cells, or that would bend it.
fn upsets_grid(c: char, previous: Option<char>) -> bool {
    let right_to_left =
        matches!(c as u32, 0x590..=0x8FF | 0xFB1D..=0xFDFF | 0xFE70..=0xFEFF | 0x10800..=0x10FFF | 0x1E800..=0x1EFFF);
    let changes_width = matches!(c as u32, 0xFE00..=0xFE0F | 0x1F3FB..=0x1F3FF | 0xFFFE | 0xFFFF);
    let category = get_general_category(c);
    let joins = c.width() == Some(0) || category == Category::SpacingMark;
    let blank = c != ' ' && matches!(category, Category::SpaceSeparator | Category::PrivateUse | Category::Unassigned);
    right_to_left || changes_width || blank || (joins && !previous.is_some_and(char::is_alphabetic))
}

fn push_code(text: &mut String, c: char) {
    // Writing to a string can't fail.
    let _ =
        if c.is_ascii() { write!(text, "‹{:02X}›", c as u32) } else { write!(text, "‹U+{:04X}›", c as u32) };
}

/// For a line of cells: every character shows, and bytes that aren't a character show as `‹F0›`.
pub fn visible(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        let mut previous = None;
        for c in chunk.valid().chars() {
            match c {
                '\n' => text.push('↵'),
                '\t' => text.push('⇥'),
                ' '..='~' => text.push(c),
                _ if is_control(c) || upsets_grid(c, previous) => push_code(&mut text, c),
                _ => text.push(c),
            }
            previous = Some(c).filter(|&c| text.ends_with(c));
        }
        for byte in chunk.invalid() {
            let _ = write!(text, "‹{byte:02X}›");
        }
    }
    text
}

pub fn one_line(text: &str) -> String {
    visible(text.as_bytes())
}

/// For flowing output: lines and scripts stay as they are, and only controls are spelled out.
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
        let shown = one_line("a\n\t\0\x1b[2J\u{9b}\u{200b}\u{202e}\u{5d0}\u{a0}");
        assert_eq!(shown, "a↵⇥‹00›‹1B›[2J‹U+009B›‹U+200B›‹U+202E›‹U+05D0›‹U+00A0›");
        assert_eq!(one_line("\u{301}e\u{301} 世界 λ 🤗"), "‹U+0301›e\u{301} 世界 λ 🤗");
        assert_eq!(visible(b"\xf0\x9f!"), "‹F0›‹9F›!");
    }

    #[test]
    fn flowing_text_keeps_lines_and_scripts() {
        assert_eq!(printable("שלום\n\x1b]0;x\x07\r"), "שלום\n‹1B›]0;x‹07›‹0D›");
    }
}
