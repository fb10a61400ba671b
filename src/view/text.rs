//! Builds the prompt and reply that are shown above a view, with the colour of each token.

use super::colouring::{Colouring, heat_of};
use crate::exploration::tree::{Node, NodeId, Tree};
use crate::scorer::{List, Prefix};
use crate::text::{cells, one_line};
use crate::token::{Spelling, TokenId};

/// The maximum width of a chat's prompt that is shown, in terminal cells. Only the end is kept, because the start is
/// usually a system message, which isn't meant for readers.
const CHAT_CELLS: usize = 140;

/// The path of the exploration's tree that the cursor is on, with what is needed to show its text.
pub struct TextPath<'a> {
    pub tree: &'a Tree,
    pub cursor: NodeId,
    pub spelling: Spelling,
    pub tie_gap: f64,
}

pub struct RunningText<'a> {
    pub path: TextPath<'a>,
    /// A prompt that can't be tokenised yet, because the tokenizer isn't loaded. If it is set, it is shown instead of
    /// the text of `path`.
    pub waiting: Option<&'a str>,
    pub ends_at_cursor: bool,
    pub colouring: Colouring,
    pub shows_tokens: bool,
    /// For each token of the prompt, how much the gap of a race in the reply changes if that token's word is left out.
    pub influence: Option<Vec<Option<f64>>>,
}

impl RunningText<'_> {
    /// Returns the colour intensity of the token at `node` in the tree of paths, from 0 to 4. Returns `None` if the
    /// quantity by which tokens are coloured, such as their gap, isn't known for that token.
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

    /// Returns the typed-in scores formatted for display, or `None` if the text is scored by a model.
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

/// The text that is shown above a view, such as the prompt that the view is about.
pub enum Lead {
    None,
    TypedScores(String),
    /// Text that isn't a prompt or a reply, such as a question for the reader.
    Words(String),
    /// The prompt that all the runs in the view continue.
    Prompt(String),
    Tokens {
        tokens: Vec<TextToken>,
        /// Whether each token is shown separately, so that the boundaries between tokens are visible.
        are_apart: bool,
        colouring: Colouring,
        /// Whether another token is still to come. If so, `____` is shown after the text.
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

/// Returns the prompt's text on one line. For a chat, only the last `CHAT_CELLS` cells are returned.
pub fn prompt_in_words(prompt: &Prefix, spelling: &Spelling) -> String {
    let line = prompt.line(spelling);
    if prompt.transcript.is_some() { cells::tail(&line, CHAT_CELLS) } else { line }
}

/// Hides the start of a long chat prompt. `pieces` has the text of each token. Those before the last `CHAT_CELLS` cells
/// are emptied, and one ellipsis marks the omission.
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
