//! The text above a figure.

use crate::drawing::{Body, Ink, Piece, PieceKind};
use crate::scorer::{List, Prefix};
use crate::text::format::count;
use crate::text::{cells, one_line};
use crate::token::Spelling;
use crate::tui::widgets::passage::{Mark, PassageView};
use crate::tui::widgets::text::{self, Colouring, RunningText, TextPath};

const MOST_TOKENS: usize = 200;

pub fn prompt(prompt: &Prefix, spelling: &Spelling) -> Vec<Piece> {
    let text = cells::tail(prompt.line(spelling).trim_end(), 600);
    vec![Piece::new(text, PieceKind::Plain), Piece::new(" …", PieceKind::Dim)]
}

/// In its colours, with a blank for the token to come.
pub fn up_to_cursor(text: &RunningText) -> Vec<Piece> {
    let TextPath { tree, cursor, ref spelling, .. } = text.path;
    let path = tree.path(cursor);
    let nodes = &path[path.len().saturating_sub(MOST_TOKENS).max(1)..];
    let ids = tree.tokens(nodes);
    let mut spelled = spelling.pieces(&ids);
    let mut pieces = Vec::new();
    if let Some(typed) = tree.root_of(cursor).source.scorer.typed_scores().filter(|_| nodes.is_empty()) {
        let (List::Logits(list) | List::Probs(list)) = &typed.list;
        let list = cells::head(&spelling.mask.apply(&one_line(&list.replace(',', ", "))), 160);
        return vec![Piece::new("Typed-in scores: ", PieceKind::Dim), Piece::new(list, PieceKind::Plain)];
    }
    if let Some((transcript, &first)) = tree.transcript(cursor).filter(|_| !text.shows_tokens).zip(nodes.first()) {
        transcript.fold(tree[first].depth - 1, &mut spelled);
    }
    for ((&node, id), spelled) in nodes.iter().zip(ids).zip(spelled) {
        pieces.push(match text::heat(text, &tree[node]) {
            _ if text.shows_tokens && spelled.is_empty() => Piece::new(spelling.label(id), PieceKind::Token),
            _ if text.shows_tokens => Piece::new(spelled.replace(' ', "␣"), PieceKind::Token),
            Some(heat @ 1..) => Piece::new(spelled, PieceKind::Heat(heat)),
            None if !tree[node].is_in_prompt() => Piece::new(spelled, PieceKind::Strong(Ink::Blue)),
            _ => Piece::new(spelled, PieceKind::Plain),
        });
    }
    pieces.push(Piece::new(" ____", PieceKind::Dim));
    pieces
}

/// The part around the selected place, with its legend, and a note if that isn't all.
pub fn passage(view: &PassageView) -> (Vec<Body>, Option<String>) {
    let shown = view.around_selected(MOST_TOKENS);
    let mut pieces = Vec::new();
    for (position, spelled) in view.pieces(shown.clone()) {
        let Some(Mark { heat, is_flagged }) = (view.mark)(position) else {
            pieces.push(Piece::new(spelled, PieceKind::Dim));
            continue;
        };
        let word = if is_flagged { spelled.strip_prefix(' ').unwrap_or(&spelled) } else { &spelled };
        if is_flagged {
            let space = &spelled[..spelled.len() - word.len()];
            pieces.push(Piece::new(format!("{space}{}", view.flag.0), PieceKind::Strong(Ink::Text)));
        }
        pieces.push(Piece::new(word, if heat > 0 { PieceKind::Heat(heat) } else { PieceKind::Plain }));
    }
    let all = view.passage.ids.len();
    let part = format!("tokens {} to {} of {}", count(shown.start + 1), count(shown.end.min(all)), count(all));
    ([Body::Passage(pieces)].into_iter().chain(legend(view.colouring)).collect(), (shown.len() < all).then_some(part))
}

/// `None` for a text without colours.
pub fn legend(colouring: Colouring) -> Option<Body> {
    let (name, labels, _) = text::steps(colouring)?;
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
