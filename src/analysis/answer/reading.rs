//! How far one reply is read, and the answer that it gives.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::judge::Lengths;
use super::reader::Reader;
use crate::analysis::runs::{CUT_SHORT, Run, Stop};
use crate::limits;
use crate::text::format::counted;
use crate::token::{ReplyContent, Vocabulary};

/// How many tokens past `-n` a reply is read to see its answer end: a label at its start, or any other answer.
const READ_ON_FOR_A_LABEL: usize = 16;
const READ_ON: usize = 128;

#[derive(Clone, Debug)]
pub struct Reading {
    pub reader: Reader,
    pub lengths: Lengths,
    pub vocabulary: Arc<Vocabulary>,
}

/// A job's vocabulary follows from its model, which the job compares anyway.
impl PartialEq for Reading {
    fn eq(&self, other: &Self) -> bool {
        (&self.reader, self.lengths) == (&other.reader, other.lengths)
    }
}

impl Reading {
    /// `usual` tokens are always read. `request_limit` is the `max_tokens` of the user's own request, if it has any.
    pub fn new(reader: Reader, usual: usize, request_limit: Option<usize>, vocabulary: &Arc<Vocabulary>) -> Self {
        let read_on = match &reader {
            _ if reader.takes_whole_reply() && reader.expected.is_none() => 0,
            _ if reader.labels_at_start().is_some() => READ_ON_FOR_A_LABEL,
            _ => READ_ON,
        };
        let longest = (usual + read_on).min(limits::TOKENS);
        // A `-n` above the request's own limit overrides that limit.
        let lengths = match request_limit.filter(|limit| (usual..=longest).contains(limit)) {
            Some(limit) => Lengths { usual, longest: limit, ends_at_longest: true },
            None => Lengths { usual, longest, ends_at_longest: false },
        };
        Self { reader, lengths, vocabulary: vocabulary.clone() }
    }

    /// Ends a local run that has its usual length, once it needs no more tokens.
    pub fn end_if_far_enough(&self, run: &mut Run) {
        if run.stop.is_none() && run.steps.len() >= self.lengths.usual && self.is_far_enough(run) {
            run.end_here(&self.vocabulary);
        }
    }

    /// Whether the run needs no more tokens. A chat's reply that could be graded is still read on while more of it could take
    /// its answer away, so that a small `-n` can't make it pass.
    pub fn is_far_enough(&self, run: &Run) -> bool {
        let Self { reader, lengths, vocabulary } = self;
        let message = run.message(vocabulary);
        let text = reader.text_of(&message);
        // A plain text has no end of its own, so there `-n` says how much of it is the reply.
        let expected = reader.expected.as_ref().filter(|_| run.start.transcript.is_some());
        let may_lose_its_answer = expected.is_some_and(|expected| match reader.labels_at_start() {
            Some(_) => !reader.is_final(&text),
            None => reader.takes_whole_reply() && expected.may_be_met_by(&text),
        });
        let can_go_on = !lengths.has_ended(run) && !message.ends_in_thinking() && run.steps.len() < lengths.longest;
        self.can_be_graded(run, &message) && !(may_lose_its_answer && can_go_on)
    }

    /// Thinking isn't read on, as it may take far longer.
    fn can_be_graded(&self, run: &Run, message: &ReplyContent) -> bool {
        let Self { reader, lengths, vocabulary } = self;
        let is_mid_character = reader.expected.is_some() && vocabulary.ends_mid_character(&run.ids());
        lengths.has_ended(run)
            || message.ends_in_thinking()
            || (!is_mid_character && reader.is_complete(&reader.text_of(message)))
    }

    /// A server that was asked again with more room writes on past the answer's end. Where the whole reply is the
    /// answer, that would change it, so a plain text is cut where a local one would have been ended.
    pub fn cut_after_answer(&self, run: &mut Run) {
        let Self { reader, lengths, vocabulary } = self;
        let ids = run.ids();
        let was_read_on = run.length > lengths.usual;
        let is_plain_text = reader.takes_whole_reply() && run.start.transcript.is_none();
        if !was_read_on || !is_plain_text || run.message(vocabulary).answer() != vocabulary.text(&ids) {
            return;
        }
        let is_enough = |&length: &usize| {
            let start = &ids[..length];
            !vocabulary.is_stop(ids[length])
                && !vocabulary.ends_mid_character(start)
                && reader.is_complete(&vocabulary.text(start))
        };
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
            self.can_be_graded(run, &message),
            "its answer hadn't ended after {}; raise -n, or say where a reply ends with --stop",
            counted(run.steps.len(), "token")
        );
        Ok(self.reader.read(&self.reader.text_of(&message)).map(|answer| answer.text))
    }
}
