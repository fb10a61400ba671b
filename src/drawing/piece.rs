//! Defines `Piece`, a span of text together with its style.

use super::Ink;

#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// The text of this span. Its control characters are already escaped, and any offensive words masked.
    pub text: String,
    pub kind: PieceKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PieceKind {
    Plain,
    Dim,
    Strong(Ink),
    /// The span is one token, and is shown in a box of its own.
    Token,
    /// The span has a coloured background. The number is the strength of the colour, from 1 to 4.
    Heat(usize),
}

impl Piece {
    pub fn new(text: impl Into<String>, kind: PieceKind) -> Self {
        Self { text: text.into(), kind }
    }
}
