//! Reports the deciding tokens of a reply, both as JSON fields and as printed text.

use std::fmt::Write;

use anyhow::Result;
use serde::Serialize;

use super::{Request, Token};
use crate::analysis::answer::Ending;
use crate::analysis::runs::Run;
use crate::analysis::verdict::{Deciders, Rival};
use crate::text::cells;
use crate::text::format::{self, count, counted};
use crate::view::audit::sentences::verb;
use crate::view::grid::table;
use crate::view::margin::quoted;

#[derive(Serialize)]
pub struct DeciderFields {
    answer: Option<String>,
    deciders: Vec<Decider>,
    /// The number of rival tokens that came close to beating a token of the reply. The text is continued after each
    /// such rival to see which answer results, and `unfinished_rivals` counts the rivals whose continuation didn't
    /// reach the end of an answer.
    close_rivals: usize,
    unfinished_rivals: usize,
    /// The number of close rivals that keep the answer, unless a further close race on their way is lost too.
    indirect_rivals: usize,
}

#[derive(Serialize)]
struct Decider {
    position: usize,
    gap: f64,
    first: Token,
    second: Token,
    answer: Option<String>,
}

impl DeciderFields {
    pub fn of(request: &Request, deciders: &Deciders) -> Self {
        let decider = |Rival { race, ending, .. }| Decider {
            position: race.position,
            gap: race.gap,
            first: request.token(race.first),
            second: request.token(race.second),
            answer: ending.answer().map(String::from),
        };
        Self {
            answer: deciders.own_ending().answer().map(String::from),
            deciders: deciders.deciding().map(decider).collect(),
            close_rivals: deciders.rivals().count(),
            unfinished_rivals: deciders.rivals().filter(|rival| rival.ending == Ending::Unfinished).count(),
            indirect_rivals: deciders.indirect(),
        }
    }

    /// Returns printed text that states the reply's answer, followed by a table of the rival tokens that would change
    /// that answer.
    pub fn text(&self, request: &Request, greedy: &Run) -> Result<String> {
        let shown = |answer: &Option<String>| answer.as_ref().map_or("none".into(), |answer| quoted(answer, 40));
        let mut text = format!("\nAnswer: {}. ", shown(&self.answer));
        let close = counted(self.close_rivals, "close rival");
        match self.deciders.len() {
            _ if self.close_rivals == 0 => write!(text, "No token has a close rival; a wider --tie-gap follows more.")?,
            0 => write!(text, "Of {close}, none ends in another answer.")?,
            1 => write!(text, "Of {close}, 1 ends in another answer.")?,
            many => write!(text, "Of {close}, {} end in another answer.", count(many))?,
        }
        if self.indirect_rivals > 0 {
            let rivals = verb(self.indirect_rivals, "keeps", "keep");
            write!(text, " {rivals} the answer only if no further close race is lost, which the verdict allows for.")?;
        }
        if self.unfinished_rivals > 0 {
            write!(text, " {} couldn't be followed to the end of an answer.", count(self.unfinished_rivals))?;
        }
        text.push('\n');
        if self.deciders.is_empty() {
            return Ok(text);
        }
        let whole = greedy.start.then(&greedy.ids());
        let row = |decider: &Decider| {
            [
                count(decider.position - greedy.start.ids.len() + 1),
                cells::tail(&whole.cut(decider.position).line(&request.spelling()), 30),
                decider.first.label.clone(),
                decider.second.label.clone(),
                format::gap(Some(decider.gap)),
                shown(&decider.answer),
            ]
        };
        let headings = [">token", "after", "written", "rival", ">gap", "the rival's answer"];
        Ok(format!("{text}\n{}", table(headings, self.deciders.iter().map(row))))
    }
}
