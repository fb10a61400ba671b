//! Builds a given text whose tokens are coloured one by one, as the Explain and Diff views show it.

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
    /// The token's colour intensity, and whether a symbol such as `✗` is shown before the token. This is `None` if the
    /// token hasn't been scored.
    pub mark: Option<Mark>,
}

/// The symbol that is shown before a notable token, such as `✗` for a token that the settings cut, with its meaning.
#[derive(Clone, Copy)]
pub struct Flag {
    pub glyph: &'static str,
    /// What the symbol means, as a phrase that follows it in the legend, such as "marks a cut token".
    pub meaning: &'static str,
}

pub struct PassageView {
    pub title: String,
    pub tokens: Vec<PassageToken>,
    pub selected: usize,
    pub colouring: Colouring,
    pub flag: Flag,
    /// A note on which part of the text is shown, such as "tokens 1 to 200 of 900". It is `None` if the whole text is
    /// shown.
    pub part: Option<String>,
}

impl PassageView {
    /// Hides all but the end of a chat's prompt, because its start is usually a system message that isn't meant for
    /// readers.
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

    /// Returns the notes for the caption: which part of the text is shown, if not all of it is, and what the symbol
    /// before notable tokens, such as `✗`, means.
    pub fn notes(&self) -> Vec<String> {
        self.part.iter().cloned().chain([format!("{} {}", self.flag.glyph, self.flag.meaning)]).collect()
    }
}

/// One bar of a small bar chart, such as the one under a coloured text that gives details of the selected token.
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

/// Which part of a long text to show: a window of tokens around the selected one.
#[derive(Clone, Copy)]
pub struct Span {
    pub selected: usize,
    /// The maximum number of tokens in the window around the selected token.
    pub most: usize,
}

impl Span {
    /// Returns the range of token positions to show, all of them before `end`. The range moves in jumps of a third of
    /// its length, so that it stays still while the selection moves a little.
    pub(super) fn within(self, end: usize) -> Range<usize> {
        let third = self.most / 3;
        let start = ((self.selected / third).saturating_sub(1) * third).min(end.saturating_sub(self.most));
        start..end.min(start.saturating_add(self.most))
    }
}

/// Returns the tokens of `passage` at `positions`, and a note on which part they are if they aren't the whole text. The
/// position just past the end of the text is shown as `____`, which stands for the next token.
pub(super) fn tokens(
    passage: &Passage,
    positions: Range<usize>,
    spelling: &Spelling,
    mark: impl Fn(usize) -> Option<Mark>,
) -> (Vec<PassageToken>, Option<String>) {
    let ids = &passage.ids;
    let end = positions.end.min(ids.len());
    let mut pieces = spelling.after(&ids[..positions.start]).pieces(&ids[positions.start..end]);
    // The markup that a chat template adds to the prompt is hidden, unless the prompt's tokens are scored too.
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
