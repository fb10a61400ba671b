//! A run's text, with the start that it shares with another, the token at which it parts, and any loop.

use crate::analysis::compare::Loop;
use crate::text::mask;
use crate::token::{Spelling, TokenId};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The run that this one is set against has the token too.
    Shared,
    /// The run parts from the other one here.
    Fork,
    Looping,
    Own,
}

pub struct RunToken {
    pub text: String,
    pub role: Role,
    /// Whether a loop starts another lap here.
    pub starts_lap: bool,
}

pub struct RunRow {
    /// The number that selects this row.
    pub row: usize,
    pub name: String,
    /// A second, quieter name.
    pub aside: String,
    /// The run's tokens. There are none if the run is folded away.
    pub tokens: Vec<RunToken>,
    /// Why the run's text isn't shown, if it isn't.
    pub folded: Option<String>,
    /// Where and why this run leaves the other one.
    pub detail: Option<String>,
    /// The run's repetition and mean log-probability, if the view has those.
    pub figures: String,
}

impl RunRow {
    /// Makes a run's row. `shared` is how many tokens the run shares with the one that it is set against, and `parts`
    /// is whether it then leaves that one.
    pub fn new(
        row: usize,
        ids: &[TokenId],
        spelling: &Spelling,
        shared: usize,
        parts: bool,
        looping: Option<Loop>,
    ) -> Self {
        let pieces = spelling.pieces(ids);
        // A run with a masked word is folded away, as the rest of its sentence is seldom fit for a classroom either.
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

    /// How many tokens this run shares with the other one.
    pub fn shared(&self) -> usize {
        self.tokens.iter().take_while(|token| token.role == Role::Shared).count()
    }
}
