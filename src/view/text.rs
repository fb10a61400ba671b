//! The text that a view is about, with each token's colour.

use super::colouring::{Colouring, heat_of};
use crate::exploration::tree::{Node, NodeId, Tree};
use crate::scorer::{List, Prefix};
use crate::text::{cells, one_line};
use crate::token::{Spelling, TokenId};

/// The most cells of a chat's prompt that are shown. Its start is usually a system message, which isn't meant for
/// readers.
const CHAT_CELLS: usize = 140;

/// The path through the cursor.
pub struct TextPath<'a> {
    pub tree: &'a Tree,
    pub cursor: NodeId,
    pub spelling: Spelling,
    pub tie_gap: f64,
}

pub struct RunningText<'a> {
    pub path: TextPath<'a>,
    /// A prompt that waits for the tokenizer, and is shown in the place of the path.
    pub waiting: Option<&'a str>,
    pub ends_at_cursor: bool,
    pub colouring: Colouring,
    pub shows_tokens: bool,
    /// For each position of the prompt, how far leaving out its word moves a gap.
    pub influence: Option<Vec<Option<f64>>>,
}

impl RunningText<'_> {
    /// The degree of heat of this node's token, if the colouring gives it one.
    pub fn heat(&self, node: &Node) -> Option<usize> {
        let before = || self.path.tree.summary(node.parent()?);
        let value = match self.colouring {
            Colouring::Ties | Colouring::Divergence => return None,
            Colouring::Gap => -before()?.gap()?,
            Colouring::Probability => -node.edge()?.standing?.raw_probability,
            Colouring::Rank => node.edge()?.standing?.rank as f64,
            Colouring::Entropy => before()?.entropy_bits?,
            Colouring::Influence => self.influence.as_ref()?.get(node.depth - 1).copied()??.abs(),
        };
        heat_of(self.colouring, value)
    }

    /// The list of typed-in scores, if those stand in for the model.
    pub fn typed_scores(&self) -> Option<String> {
        let TextPath { tree, cursor, ref spelling, .. } = self.path;
        let (List::Logits(list) | List::Probs(list)) = &tree.root_of(cursor).source.scorer.typed_scores()?.list;
        Some(cells::head(&spelling.mask.apply(&one_line(&list.replace(',', ", "))), 160))
    }
}

pub struct TextToken {
    pub text: String,
    pub is_in_prompt: bool,
    pub heat: Option<usize>,
}

/// The text above a view.
pub enum Lead {
    None,
    TypedScores(String),
    /// Words that aren't the model's text, such as a question.
    Words(String),
    /// A prompt from which the view's texts go on.
    Prompt(String),
    Tokens {
        tokens: Vec<TextToken>,
        /// Whether each token is set apart from the next.
        are_apart: bool,
        colouring: Colouring,
        /// Whether a token is still to come, for which a blank stands.
        goes_on: bool,
    },
}

impl Lead {
    pub fn prompt(prompt: &Prefix, spelling: &Spelling) -> Self {
        Self::Prompt(prompt_in_words(prompt, spelling).trim_end().into())
    }

    pub fn up_to_cursor(text: &RunningText, goes_on: bool) -> Self {
        let TextPath { tree, cursor, ref spelling, .. } = text.path;
        let nodes = &tree.path(cursor)[1..];
        if nodes.is_empty()
            && let Some(list) = text.typed_scores()
        {
            return Self::TypedScores(list);
        }
        let ids = tree.tokens(nodes);
        let mut pieces = spelling.pieces(&ids);
        if let Some(transcript) = tree.transcript(cursor)
            && !text.shows_tokens
        {
            transcript.fold(0, &mut pieces);
            hide_start(&mut pieces[..transcript.length.min(ids.len())]);
        }
        let token = |((&node, id), piece): ((&NodeId, TokenId), String)| TextToken {
            text: match text.shows_tokens {
                true if piece.is_empty() => spelling.label(id),
                true => piece.replace(' ', "␣"),
                false => piece,
            },
            is_in_prompt: tree[node].is_in_prompt(),
            heat: text.heat(&tree[node]),
        };
        let tokens = nodes.iter().zip(ids).zip(pieces).map(token).collect();
        Self::Tokens { tokens, are_apart: text.shows_tokens, colouring: text.colouring, goes_on }
    }
}

/// A prompt on one line. Of a chat, only the end is given.
pub fn prompt_in_words(prompt: &Prefix, spelling: &Spelling) -> String {
    let line = prompt.line(spelling);
    if prompt.transcript.is_some() { cells::tail(&line, CHAT_CELLS) } else { line }
}

/// Empties all but the last pieces of a chat's prompt, and leaves an ellipsis in their place.
pub(super) fn hide_start(pieces: &mut [String]) {
    let mut used = 0;
    let hidden = pieces.iter().rposition(|piece| {
        used += cells::width(piece);
        used > CHAT_CELLS
    });
    if let Some(last) = hidden {
        pieces[..last].fill(String::new());
        pieces[last] = "…".into();
    }
}
