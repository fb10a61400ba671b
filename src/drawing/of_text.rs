//! Turns the prompt or reply that a view shows into styled spans of text (`Piece`s) for a slide or a page.

use unicode_width::UnicodeWidthChar;

use super::{Body, Ink, Piece, PieceKind};
use crate::text::{cells, joins_previous};
use crate::view::colouring::{Colouring, scale};
use crate::view::exhibit::Extent;
use crate::view::passage::{Mark, PassageToken, PassageView};
use crate::view::text::{Lead, TextToken};

/// The maximum number of tokens in the text that a slide shows above its charts. A longer text loses its start.
const MOST_TOKENS: usize = 200;
const MOST_CELLS: usize = 600;

pub fn lead(lead: &Lead, extent: Extent) -> Vec<Piece> {
    let (tokens, are_apart, goes_on) = match lead {
        Lead::None | Lead::Words(_) => return Vec::new(),
        Lead::TypedScores(list) => {
            return vec![Piece::new("Typed-in scores: ", PieceKind::Dim), Piece::new(list, PieceKind::Plain)];
        }
        Lead::Prompt(text) => {
            let text = if extent == Extent::Slide { cells::tail(text, MOST_CELLS) } else { text.clone() };
            return vec![Piece::new(text, PieceKind::Plain), Piece::new(" …", PieceKind::Dim)];
        }
        Lead::Tokens { tokens, are_apart, goes_on, .. } => (tokens, *are_apart, *goes_on),
    };
    let piece = |token: &TextToken| {
        let kind = match token.heat {
            _ if are_apart => PieceKind::Token,
            Some(heat @ 1..) => PieceKind::Heat(heat),
            None if !token.is_in_prompt => PieceKind::Strong(Ink::Blue),
            _ => PieceKind::Plain,
        };
        Piece::new(&token.text, kind)
    };
    let first = if extent == Extent::Slide { tokens.len().saturating_sub(MOST_TOKENS) } else { 0 };
    tokens[first..].iter().map(piece).chain(goes_on.then(|| Piece::new(" ____", PieceKind::Dim))).collect()
}

/// Lays out a text whose tokens are coloured one by one, followed by a legend for the colours.
pub fn passage(view: &PassageView) -> Vec<Body> {
    let mut pieces = Vec::new();
    let mut word_start = 0;
    for PassageToken { text, mark, .. } in &view.tokens {
        let Some(Mark { heat, is_flagged }) = *mark else {
            pieces.push(Piece::new(text, PieceKind::Dim));
            word_start = pieces.len();
            continue;
        };
        let word = text.strip_prefix(' ').unwrap_or(text);
        if word.len() < text.len() {
            pieces.push(Piece::new(" ", PieceKind::Plain));
        }
        if !goes_on_word(&pieces, word) {
            word_start = pieces.len();
        }
        // Put the symbol that marks a notable token, such as `✗` for a cut token, before the whole word that the token
        // is part of. Inside the word, the symbol would break up joined letters or an emoji.
        let flag = Piece::new(view.flag.glyph, PieceKind::Strong(Ink::Text));
        if is_flagged && pieces.get(word_start) != Some(&flag) {
            pieces.insert(word_start, flag);
        }
        pieces.push(Piece::new(word, if heat > 0 { PieceKind::Heat(heat) } else { PieceKind::Plain }));
    }
    [Body::Passage(pieces)].into_iter().chain(legend(view.colouring)).collect()
}

/// Returns the legend that explains the colours of a text's tokens, or `None` if `colouring` has no colour scale.
pub fn legend(colouring: Colouring) -> Option<Body> {
    let (name, labels, _) = scale(colouring)?;
    let swatch = |(heat, label): (usize, &str)| {
        let kind = if heat > 0 { PieceKind::Heat(heat) } else { PieceKind::Plain };
        Piece::new(format!(" {}", label.replace(' ', "\u{a0}")), kind)
    };
    Some(Body::Words(
        [Piece::new(format!("{name}:"), PieceKind::Dim)]
            .into_iter()
            .chain(labels.into_iter().enumerate().map(swatch))
            .collect(),
    ))
}

/// Returns whether the token `text` continues the word at the end of `before`, either with further letters or with a
/// part of the same character.
fn goes_on_word(before: &[Piece], text: &str) -> bool {
    // Scripts with double-width letters, such as Chinese, have no spaces, so each such letter counts as a word of its
    // own.
    let is_letter = |c: char| joins_previous(c) || (c.is_alphanumeric() && c.width() == Some(1));
    match before.iter().rev().find_map(|piece| piece.text.chars().next_back()) {
        None | Some(' ') => false,
        Some(last) => text.is_empty() || text.starts_with("‹U+") || (is_letter(last) && text.starts_with(is_letter)),
    }
}
