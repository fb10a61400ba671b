//! Wraps and paints paragraphs of text on a slide. Single tokens may be boxed or have a coloured background.

use super::sheet::{Column, Ink, Sheet, Type};
use super::{Piece, PieceKind, right_to_left};
use crate::text::{in_type, is_right_to_left};

const LINE: f64 = 1.45;
const BOXED_LINE: f64 = 1.8;
const PADDING: f64 = 0.2;

impl Piece {
    fn style(&self, size: f64) -> Type {
        let style = match self.kind {
            PieceKind::Dim => Type::PLAIN.ink(Ink::Dim),
            PieceKind::Strong(ink) => Type::BOLD.ink(ink),
            PieceKind::Plain | PieceKind::Token | PieceKind::Heat(_) => Type::PLAIN,
        };
        Type { size, ..style }
    }

    pub(super) fn has_ground(&self) -> bool {
        matches!(self.kind, PieceKind::Token | PieceKind::Heat(_))
    }

    fn width(&self, size: f64) -> f64 {
        self.style(size).width(&self.text) + if self.kind == PieceKind::Token { 3.0 * PADDING * size } else { 0.0 }
    }
}

pub fn text_of(pieces: &[Piece]) -> String {
    pieces.iter().map(|piece| piece.text.clone() + if piece.kind == PieceKind::Token { " " } else { "" }).collect()
}

/// Wraps `pieces` into lines of at most `width` ems. A line breaks before a space or a boxed token, and inside a word
/// only if that word is longer than a line.
fn wrap(pieces: &[Piece], width: f64, size: f64) -> Vec<Vec<Piece>> {
    let mut words: Vec<Vec<Piece>> = Vec::new();
    for piece in pieces {
        let mut starts = vec![0];
        if piece.kind != PieceKind::Token {
            starts.extend(piece.text.match_indices(' ').map(|(at, _)| at));
        }
        starts.push(piece.text.len());
        for part in starts.windows(2).map(|pair| &piece.text[pair[0]..pair[1]]).filter(|part| !part.is_empty()) {
            let whole = Piece::new(part, piece.kind);
            let letters = part.chars().map(|c| Piece::new(c, piece.kind));
            let parts: Vec<Piece> = if whole.width(size) > width { letters.collect() } else { vec![whole] };
            for part in parts {
                let fits = |word: &&mut Vec<Piece>| {
                    word.iter().chain([&part]).map(|part| part.width(size)).sum::<f64>() <= width
                };
                let starts_word = part.text.starts_with(' ') || part.kind == PieceKind::Token;
                if !starts_word && let Some(word) = words.last_mut().filter(fits) {
                    word.push(part);
                } else {
                    words.push(vec![part]);
                }
            }
        }
    }
    let mut lines: Vec<Vec<Piece>> = Vec::new();
    let mut used = f64::INFINITY;
    for mut word in words {
        let width_of = |word: &[Piece]| word.iter().map(|part| part.width(size)).sum::<f64>();
        if used + width_of(&word) > width {
            word[0].text = word[0].text.trim_start_matches(' ').into();
            lines.push(Vec::new());
            used = 0.0;
        }
        used += width_of(&word);
        if let Some(line) = lines.last_mut() {
            line.append(&mut word);
        }
    }
    lines
}

/// Which lines of a wrapped text are kept if it has too many: at most this number from its start, or from its end.
#[derive(Clone, Copy)]
pub enum Keep {
    First(usize),
    Last(usize),
}

/// Paints `pieces` as a wrapped paragraph, and returns its height.
pub fn draw(sheet: &mut Sheet, column: Column, pieces: &[Piece], size: f64, keep: Keep) -> f64 {
    let mut previous = None;
    let set = |piece: &Piece| {
        let text = in_type(&piece.text, previous);
        previous = text.chars().next_back().or(previous);
        Piece::new(text, piece.kind)
    };
    let pieces: &[Piece] = &pieces.iter().map(set).collect::<Vec<_>>();
    let mut lines = wrap(pieces, column.width - size, size);
    match keep {
        Keep::First(most) if lines.len() > most => {
            lines.truncate(most);
            lines[most - 1].push(Piece::new("…", PieceKind::Dim));
        }
        Keep::Last(most) if lines.len() > most => {
            lines.drain(..lines.len() - most);
            lines[0].insert(0, Piece::new("…", PieceKind::Dim));
        }
        _ => {}
    }
    let has_grounds = pieces.iter().any(Piece::has_ground);
    let pitch = size * if has_grounds { BOXED_LINE } else { LINE };
    for (index, line) in lines.iter().enumerate() {
        let middle = column.top + (index as f64 + 0.5) * pitch;
        if has_grounds && line.iter().any(|piece| piece.text.contains(is_right_to_left)) {
            let words = right_to_left::arranged(line, right_to_left::starts_so(pieces));
            draw_on_grounds(sheet, (column.left, middle), &words, size);
        } else if has_grounds {
            draw_on_grounds(sheet, (column.left, middle), line, size);
        } else {
            let join = |same: &[Piece]| (text_of(same), same[0].style(size));
            sheet.line_of_text(
                (column.left, middle),
                &line.chunk_by(|a, b| a.kind == b.kind).map(join).collect::<Vec<_>>(),
            );
        }
    }
    lines.len() as f64 * pitch
}

fn draw_on_grounds(sheet: &mut Sheet, (mut x, middle): (f64, f64), line: &[Piece], size: f64) {
    for piece in line {
        let style = piece.style(size);
        let word = piece.text.trim_start_matches(' ');
        let left = x + style.width(&piece.text) - style.width(word);
        let padding = if piece.kind == PieceKind::Token { PADDING * size } else { 0.0 };
        let ground = [left, middle - 0.72 * size, style.width(word) + 2.0 * padding, 1.44 * size];
        match piece.kind {
            PieceKind::Token => sheet.rectangle(ground, Ink::Blue, " opacity=\"0.2\""),
            PieceKind::Heat(heat) => {
                sheet.rectangle(ground, Ink::Orange, &format!(" opacity=\"{:.2}\"", 0.15 * heat as f64))
            }
            _ => {}
        }
        sheet.text((left + padding, middle), word, style);
        x += piece.width(size);
    }
}
