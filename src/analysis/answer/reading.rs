//! Decides how many tokens of a reply must be generated before its answer is complete enough to be checked, and
//! extracts that answer.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::judge::Lengths;
use super::reader::Reader;
use crate::analysis::runs::{CUT_SHORT, Run, Stop};
use crate::limits;
use crate::text::format::counted;
use crate::token::{ReplyContent, Vocabulary};

/// How many tokens a reply may be extended beyond the requested length (`-n`) to complete its answer, if that answer is
/// a label at the reply's start. `READ_ON` is the same limit for any other kind of answer.
const READ_ON_FOR_A_LABEL: usize = 16;
const READ_ON: usize = 128;

#[derive(Clone, Debug)]
pub struct Reading {
    pub reader: Reader,
    pub lengths: Lengths,
    pub vocabulary: Arc<Vocabulary>,
}

/// Compares two `Reading`s without their vocabularies. The model determines the vocabulary, and the computation that
/// owns a `Reading` already compares its own model.
impl PartialEq for Reading {
    fn eq(&self, other: &Self) -> bool {
        (&self.reader, self.lengths) == (&other.reader, other.lengths)
    }
}

impl Reading {
    /// Sets up how a reply's answer is read, and works out the most tokens that the reply may have. `usual` is the
    /// requested length, which may be exceeded to complete the answer. `request_limit` is the `max_tokens` of the
    /// user's own request, if it has one.
    pub fn new(reader: Reader, usual: usize, request_limit: Option<usize>, vocabulary: &Arc<Vocabulary>) -> Self {
        let read_on = match &reader {
            _ if reader.takes_whole_reply() && reader.expected.is_none() => 0,
            _ if reader.labels_at_start().is_some() => READ_ON_FOR_A_LABEL,
            _ => READ_ON,
        };
        let longest = (usual + read_on).min(limits::TOKENS);
        // The `max_tokens` of the user's request caps the reply only if it lies between the requested length (`usual`)
        // and the length to which a reply may be extended to complete its answer (`longest`). In particular, a `-n`
        // above `max_tokens` overrides `max_tokens`.
        let lengths = match request_limit.filter(|limit| (usual..=longest).contains(limit)) {
            Some(limit) => Lengths { usual, longest: limit, ends_at_longest: true },
            None => Lengths { usual, longest, ends_at_longest: false },
        };
        Self { reader, lengths, vocabulary: vocabulary.clone() }
    }

    /// Ends a local model's run if it has reached the requested length, and needs no more tokens for its answer to be
    /// extracted and checked.
    pub fn end_if_far_enough(&self, run: &mut Run) {
        if run.stop.is_none() && run.steps.len() >= self.lengths.usual && self.is_far_enough(run) {
            run.end_here(&self.vocabulary);
        }
    }

    /// Whether the run has enough tokens for its answer to be marked right or wrong. A chat reply with an expected
    /// answer needs more tokens for as long as further text could invalidate its answer. Otherwise a small reply length
    /// (`-n`) could make a wrong reply pass.
    pub fn is_far_enough(&self, run: &Run) -> bool {
        let Self { reader, lengths, vocabulary } = self;
        let message = run.message(vocabulary);
        let text = reader.text_of(&message);
        // Only a chat's reply is extended to see whether further text invalidates its answer. A plain-text continuation
        // has no natural end, so the requested length (`-n`) decides how much of it counts as the reply.
        let expected = reader.expected.as_ref().filter(|_| run.start.transcript.is_some());
        let may_lose_its_answer = expected.is_some_and(|expected| match reader.labels_at_start() {
            Some(_) => !reader.is_final(&text),
            None => reader.takes_whole_reply() && expected.may_be_met_by(&text),
        });
        let can_go_on = !lengths.has_ended(run) && !message.ends_in_thinking() && run.steps.len() < lengths.longest;
        self.can_be_graded(run, &message) && !(may_lose_its_answer && can_go_on)
    }

    /// Whether the run needs no more tokens for its answer to be checked, because the run has ended or its answer is
    /// complete. This is also true if a reasoning model is still thinking: the reply isn't extended then, as the
    /// thinking may go on far longer.
    fn can_be_graded(&self, run: &Run, message: &ReplyContent) -> bool {
        let Self { reader, lengths, vocabulary } = self;
        let is_mid_character = reader.expected.is_some() && vocabulary.ends_mid_character(&run.ids());
        lengths.has_ended(run)
            || message.ends_in_thinking()
            || (!is_mid_character && reader.is_complete(&reader.text_of(message)))
    }

    /// Truncates a server's plain-text reply once its answer is complete, at the point where a local model's run would
    /// have been stopped. This is needed because a request that is sent again with a higher token limit makes the
    /// server write past the end of the answer. If the whole reply is the answer, those extra tokens would change the
    /// answer.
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

    /// Returns the answer of a run that has stopped, or `None` if its reply has no answer. Fails if it can't be told
    /// what the answer is, for example because the reply was cut off in the middle of its answer.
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
