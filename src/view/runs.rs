//! Prepares a run's text for comparison with another run. It marks the start that the two runs share, the first token
//! that differs, and any part where the run repeats itself.

use crate::analysis::compare::Loop;
use crate::text::mask;
use crate::token::{Spelling, TokenId};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Marks a token that is among the opening tokens that its run shares with the run that it is compared with.
    Shared,
    /// Marks the first token at which a run differs from the run that it is compared with.
    Fork,
    Looping,
    Own,
}

pub struct RunToken {
    pub text: String,
    pub role: Role,
    /// Whether this token starts a repetition of the phrase, in a run that repeats one phrase over and over.
    pub starts_lap: bool,
}

pub struct RunRow {
    /// The index by which this run is identified when the user selects it.
    pub row: usize,
    pub name: String,
    /// Secondary text that is shown less prominently beside the run's name, such as the hash of its output.
    pub aside: String,
    /// The run's tokens. The vector is empty if the run's text is hidden because it contains a masked word.
    pub tokens: Vec<RunToken>,
    /// The message to show in place of the run's text if that text is hidden, or `None` if the text is shown.
    pub folded: Option<String>,
    /// A note on where and why this run differs from the run that it is compared with.
    pub detail: Option<String>,
    /// The run's share of repeated phrases and its mean log-probability, formatted for display. The string is empty if
    /// the view doesn't show them.
    pub figures: String,
}

impl RunRow {
    /// Makes the row for a run with the tokens `ids`. `shared` is the number of tokens at its start that equal those of
    /// the run that it is compared with, and `parts` is true if the two runs differ after that.
    pub fn new(
        row: usize,
        ids: &[TokenId],
        spelling: &Spelling,
        shared: usize,
        parts: bool,
        looping: Option<Loop>,
    ) -> Self {
        let pieces = spelling.pieces(ids);
        // If the run contains a masked (offensive) word, its whole text is hidden, because the rest of such a sentence
        // is seldom fit for a classroom either.
        let is_folded = pieces.iter().any(|piece| piece.contains(mask::GLYPH));
        let token = |(index, text): (usize, String)| {
            let into_loop = looping.and_then(|found| Some((index.checked_sub(found.start)?, found.period)));
            let role = match into_loop {
                _ if parts && index == shared => Role::Fork,
                _ if index < shared => Role::Shared,
                Some(_) => Role::Looping,
                None => Role::Own,
            };
            let starts_lap = into_loop.is_some_and(|(into, period)| into % period == 0 && (period > 2 || into == 0));
            RunToken { text, role, starts_lap }
        };
        Self {
            row,
            name: String::new(),
            aside: String::new(),
            tokens: if is_folded { Vec::new() } else { pieces.into_iter().enumerate().map(token).collect() },
            folded: is_folded.then(|| format!("{} folded away, as it has a masked word", mask::GLYPH)),
            detail: None,
            figures: String::new(),
        }
    }

    /// Returns the number of tokens at this run's start that equal those of the run that it is compared with.
    pub fn shared(&self) -> usize {
        self.tokens.iter().take_while(|token| token.role == Role::Shared).count()
    }
}
