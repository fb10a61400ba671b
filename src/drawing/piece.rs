//! A piece of running text, with how it is set.

use super::Ink;

#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// Safe to show already.
    pub text: String,
    pub kind: PieceKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PieceKind {
    Plain,
    Dim,
    Strong(Ink),
    /// In a box of its own.
    Token,
    /// On a ground whose strength is this, from 1 to 4.
    Heat(usize),
}

impl Piece {
    pub fn new(text: impl Into<String>, kind: PieceKind) -> Self {
        Self { text: text.into(), kind }
    }
}
