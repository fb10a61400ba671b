//! Puts a line of coloured tokens into the order in which they are displayed, for lines that have words in a
//! right-to-left script such as Arabic. Such a script may join its letters, so each word is painted whole, on the
//! strongest background colour that any of its tokens has.

use super::{Piece, PieceKind};
use crate::text::is_right_to_left;

/// Returns whether the first letter in `pieces` belongs to a right-to-left script. That letter decides the direction of
/// the whole text.
pub fn starts_so(pieces: &[Piece]) -> bool {
    pieces.iter().flat_map(|piece| piece.text.chars()).find(|c| c.is_alphabetic()).is_some_and(is_right_to_left)
}

/// Joins the tokens of `line` into words, and returns the words in visual order from left to right, each with a space
/// before it. `runs_leftwards` is true if the text as a whole is right-to-left.
pub fn arranged(line: &[Piece], runs_leftwards: bool) -> Vec<Piece> {
    let mut words: Vec<Piece> = Vec::new();
    for piece in line {
        match words.last_mut() {
            Some(word) if !piece.text.starts_with(' ') && piece.kind != PieceKind::Token => {
                word.text += &piece.text;
                word.kind = if heat(piece.kind) > heat(word.kind) { piece.kind } else { word.kind };
            }
            _ => words.push(Piece::new(piece.text.trim_start_matches(' '), piece.kind)),
        }
    }
    let goes_leftwards =
        |word: &Piece| word.text.chars().find(|c| c.is_alphabetic()).map_or(runs_leftwards, is_right_to_left);
    for run in words.chunk_by_mut(|a, b| goes_leftwards(a) == goes_leftwards(b)) {
        if goes_leftwards(&run[0]) != runs_leftwards {
            run.reverse();
        }
    }
    if runs_leftwards {
        words.reverse();
    }
    // A right-to-left word is wrapped in Unicode right-to-left marks (U+200F), so that its trailing punctuation appears
    // on its left, as it would in a whole line.
    let set = |word: &Piece| {
        let mark = if goes_leftwards(word) { "\u{200f}" } else { "" };
        Piece::new(format!(" {mark}{}{mark}", word.text), word.kind)
    };
    words.iter().map(set).collect()
}

fn heat(kind: PieceKind) -> usize {
    if let PieceKind::Heat(heat) = kind { heat } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_whole_and_run_leftwards_around_a_latin_phrase() {
        let line = [("של", 0), ("ום", 3), (" New", 0), (" York", 0), (" עולם", 1)]
            .map(|(text, heat)| Piece::new(text, PieceKind::Heat(heat)));
        let words = arranged(&line, starts_so(&line));
        let seen: Vec<_> =
            words.iter().map(|word| (word.text.trim_matches([' ', '\u{200f}']), heat(word.kind))).collect();
        assert_eq!(seen, [("עולם", 1), ("New", 0), ("York", 0), ("שלום", 3)]);
    }
}
