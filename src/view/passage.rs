//! A given text, coloured token by token, as Explain and Diff show it.

use std::ops::Range;

use super::colouring::Colouring;
use super::remark::Remark;
use crate::analysis::passage::Passage;
use crate::text::format::count;
use crate::token::Spelling;

#[derive(Clone, Copy)]
pub struct Mark {
    pub heat: usize,
    pub is_flagged: bool,
}

pub struct PassageToken {
    pub position: usize,
    pub text: String,
    /// The token's heat and flag. A position that isn't scored has none.
    pub mark: Option<Mark>,
}

/// The glyph before a flagged token.
#[derive(Clone, Copy)]
pub struct Flag {
    pub glyph: &'static str,
    /// What the flag means, in words that follow the glyph.
    pub meaning: &'static str,
}

pub struct PassageView {
    pub title: String,
    pub tokens: Vec<PassageToken>,
    pub selected: usize,
    pub colouring: Colouring,
    pub flag: Flag,
    /// Says which tokens these are, if they aren't all.
    pub part: Option<String>,
}

impl PassageView {
    /// Leaves only the end of a chat's prompt, as its start is usually a system message that isn't meant for readers.
    pub fn hide_start_of_prompt(&mut self, prompt_length: usize) {
        let mut pieces: Vec<String> = self
            .tokens
            .iter()
            .take_while(|token| token.position < prompt_length)
            .map(|token| token.text.clone())
            .collect();
        super::text::hide_start(&mut pieces);
        self.tokens.iter_mut().zip(pieces).for_each(|(token, piece)| token.text = piece);
    }

    /// Says which tokens these are, if they aren't all, and what the flag means.
    pub fn notes(&self) -> Vec<String> {
        self.part.iter().cloned().chain([format!("{} {}", self.flag.glyph, self.flag.meaning)]).collect()
    }
}

/// One of the few bars that are set under the text.
pub struct LabelledBar {
    pub name: String,
    pub label: String,
    /// The bar's length, from 0 to 1.
    pub length: f64,
    pub figure: String,
    pub note: Remark,
}

pub struct BarPanel {
    pub title: String,
    pub bars: Vec<LabelledBar>,
}

/// Which positions of a passage are wanted.
#[derive(Clone, Copy)]
pub struct Span {
    pub selected: usize,
    /// The most positions around the selected one.
    pub most: usize,
}

impl Span {
    /// Gives the positions before `end` that the span covers. They stay the same while the selection moves a little.
    pub(super) fn within(self, end: usize) -> Range<usize> {
        let third = self.most / 3;
        let start = ((self.selected / third).saturating_sub(1) * third).min(end.saturating_sub(self.most));
        start..end.min(start.saturating_add(self.most))
    }
}

/// The tokens at these positions, and a note if those aren't all. One past the text, a blank stands for the token to come.
pub(super) fn tokens(
    passage: &Passage,
    positions: Range<usize>,
    spelling: &Spelling,
    mark: impl Fn(usize) -> Option<Mark>,
) -> (Vec<PassageToken>, Option<String>) {
    let ids = &passage.ids;
    let end = positions.end.min(ids.len());
    let mut pieces = spelling.after(&ids[..positions.start]).pieces(&ids[positions.start..end]);
    // A chat's template is folded away, unless it is scored too.
    if let Some(transcript) = &passage.transcript
        && mark(1).is_none()
    {
        transcript.fold(positions.start, &mut pieces);
    }
    let part = format!("tokens {} to {} of {}", count(positions.start + 1), count(end), count(ids.len()));
    let is_part = positions.len() < ids.len();
    let pieces = pieces.into_iter().chain([" ____".into()]);
    let tokens = positions.zip(pieces).map(|(position, text)| PassageToken { position, text, mark: mark(position) });
    (tokens.collect(), is_part.then_some(part))
}
