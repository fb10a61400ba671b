//! How far one row's reply is read, and the answer that it gives.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use crate::analysis::answer::{Lengths, Reader};
use crate::analysis::runs::{CUT_SHORT, Run, Stop};
use crate::text::format::counted;
use crate::token::Vocabulary;

#[derive(Clone)]
pub struct Reading {
    pub reader: Reader,
    pub lengths: Lengths,
    pub vocabulary: Arc<Vocabulary>,
}

impl Reading {
    /// Whether the run has got far enough for its answer to be graded. Thinking isn't read on, as it may take far longer.
    pub fn is_far_enough(&self, run: &Run) -> bool {
        let Self { reader, lengths, vocabulary } = self;
        let message = run.message(vocabulary);
        let is_mid_character = reader.expected.is_some() && vocabulary.ends_mid_character(&run.ids());
        lengths.has_ended(run)
            || message.ends_in_thinking()
            || (!is_mid_character && reader.is_complete(&reader.text_of(&message)))
    }

    /// A server that was asked again with more room writes on past the answer's end. Where the whole reply is the
    /// answer, that would change it, so the reply is cut where a local one would have been ended.
    pub fn cut_after_answer(&self, run: &mut Run) {
        let Self { reader, lengths, vocabulary } = self;
        let ids = run.ids();
        let was_read_on = run.length > lengths.usual;
        if !was_read_on || !reader.takes_whole_reply() || run.message(vocabulary).answer() != vocabulary.text(&ids) {
            return;
        }
        let is_enough =
            |&length: &usize| !vocabulary.is_stop(ids[length]) && reader.is_complete(&vocabulary.text(&ids[..length]));
        if let Some(length) = (lengths.usual..ids.len()).find(is_enough) {
            run.cut(length, vocabulary);
        }
    }

    /// The answer of a run that has stopped. It fails if the reply can't be graded.
    pub fn answer(&self, run: &Run) -> Result<Option<String>> {
        let message = run.message(&self.vocabulary);
        ensure!(run.stop != Some(Stop::Server), CUT_SHORT);
        if let Some(why) = message.why_no_answer().filter(|_| message.ends_in_thinking()) {
            bail!(why);
        }
        ensure!(
            self.is_far_enough(run),
            "its answer hadn't ended after {}; raise -n, or say where a reply ends with --stop",
            counted(run.steps.len(), "token")
        );
        Ok(self.reader.read(&self.reader.text_of(&message)).map(|answer| answer.text))
    }
}
