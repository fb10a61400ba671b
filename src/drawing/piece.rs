//! A piece of running text, with how it is set.

use super::Ink;

#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// The words, already escaped and masked.
    pub text: String,
    pub kind: PieceKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PieceKind {
    Plain,
    Dim,
    Strong(Ink),
    /// A token in a box of its own.
    Token,
    /// Text on a coloured ground, with the colour's strength from 1 to 4.
    Heat(usize),
}

impl Piece {
    pub fn new(text: impl Into<String>, kind: PieceKind) -> Self {
        Self { text: text.into(), kind }
    }
}
