//! Gets replies and scores from a server, by implementing the `ReplyWriter` trait. To get the scores after a text, it
//! asks the server to continue that text, and takes the scores of the first new token.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::interface::Compute;
use super::{Prefix, ReplyWriter, ScorerInfo, capabilities};
use crate::kernels::Interrupted;
use crate::limits;
use crate::sampling::Scores;
use crate::server::{Ending, PendingReply, Reply, ReplyRequest, Server};
use crate::token::Vocabulary;

const KEPT_REPLIES: usize = 1024;
/// The requested length of a reply is rounded up to a multiple of this many tokens, if the server can't continue a
/// partly written reply. To get the scores at some position, neartie must ask such a server for its whole greedy reply
/// up to there. The rounding lets one request serve many positions.
const STRIDE: usize = 32;

/// The error that is returned when a server has no scores for the next token, because its reply ends before that token.
#[derive(Debug)]
pub struct ReplyEnded;

impl std::fmt::Display for ReplyEnded {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("the server ends its reply here, and gives no figures for that")
    }
}
const POLL: Duration = Duration::from_millis(2);

pub struct ServerWriter {
    server: Arc<Server>,
    /// The recent requests to the server, each with its pending or finished reply. If neartie is interrupted while it
    /// waits for a reply, it finds the request here later, and doesn't send it again.
    replies: VecDeque<(ReplyRequest, PendingReply)>,
}

/// Builds the request that asks a server for one greedy token after the text `prefix`.
pub fn request_after(prefix: &Prefix) -> Result<ReplyRequest> {
    let (chat, ids) = match &prefix.transcript {
        None => (None, &prefix.ids[..]),
        Some(transcript) => {
            let reply =
                prefix.ids.get(transcript.length..).context("a server gives no scores inside a chat's messages")?;
            (Some(transcript.chat.clone()), reply)
        }
    };
    Ok(ReplyRequest::new(chat, ids.into()))
}

/// Blocks until `is_ready` returns `true`. Fails with `Interrupted` if the work is cancelled before that.
pub fn wait_until(compute: &Compute, is_ready: impl Fn() -> bool) -> Result<()> {
    while !is_ready() {
        wait_a_moment(compute)?;
    }
    Ok(())
}

/// Sleeps for one polling interval. Fails with `Interrupted` instead if the work has been cancelled.
pub fn wait_a_moment(compute: &Compute) -> Result<()> {
    ensure!(!compute.interrupt.load(Ordering::Relaxed), Interrupted);
    std::thread::sleep(POLL);
    Ok(())
}

impl ServerWriter {
    pub fn new(server: Arc<Server>) -> Self {
        Self { server, replies: VecDeque::new() }
    }

    fn reply(&mut self, ask: ReplyRequest, compute: &Compute) -> Result<Arc<Reply>> {
        let pending = match self.replies.iter().find(|(known, _)| *known == ask) {
            Some((_, pending)) => pending.clone(),
            None => {
                wait_until(compute, || self.server.has_room())?;
                self.replies.drain(..self.replies.len().saturating_sub(KEPT_REPLIES));
                let pending = PendingReply::start(&self.server, ask.clone());
                self.replies.push_back((ask, pending.clone()));
                pending
            }
        };
        wait_until(compute, || pending.outcome().is_some())?;
        // Failed requests are forgotten, so that the error is reported only once, and the request is sent again when
        // the user presses Enter to retry.
        self.replies.retain(|(_, pending)| !matches!(pending.outcome(), Some(Err(_))));
        pending.outcome().context("the request is still out")?.clone().map_err(|error| anyhow!(error))
    }

    fn next(&mut self, prefix: &Prefix, is_wide: bool, compute: &Compute) -> Result<Arc<Scores>> {
        let mut ask = ReplyRequest { is_wide, ..request_after(prefix)? };
        let is_chat = ask.chat.is_some();
        if !self.server.is_connected(is_chat) {
            self.reply(ReplyRequest { length: 0, ..ask.clone() }, compute)?;
        }
        ask.sampling = self.server.sampling_for_scores(is_chat);
        let mut so_far = Vec::new();
        if !ask.ids.is_empty() && !self.info().capabilities.continues(prefix) {
            so_far = std::mem::take(&mut ask.ids);
            ask.length = (so_far.len() + 1).next_multiple_of(STRIDE);
        }
        let reply = self.reply(ask, compute)?;
        ensure!(
            reply.tokens.iter().map(|token| token.id).take(so_far.len()).eq(so_far.iter().copied()),
            "this server can't continue a reply, so there are figures only along its own greedy reply"
        );
        match reply.tokens.get(so_far.len()).and_then(|token| token.scores.clone()) {
            Some(scores) => Ok(scores),
            None if let Some(why) = reply.lacks_figures => bail!("there are no figures here: {why}"),
            None if reply.message.ends_in_thinking() => {
                bail!("the server gives no figures for thinking; try --think off")
            }
            None if reply.ending == Ending::Stop && reply.tokens.len() <= so_far.len() + 1 => {
                bail!(ReplyEnded)
            }
            None if reply.tokens.len() <= so_far.len() || reply.has_scores() => {
                bail!("the server gives no figures for a part of a character")
            }
            None => bail!("the server gives no log-probabilities here; the repeat check works on its text alone"),
        }
    }
}

impl ReplyWriter for ServerWriter {
    fn info(&self) -> ScorerInfo {
        ScorerInfo {
            vocabulary: Arc::new(Vocabulary::of_server(self.server.learned.clone())),
            context: limits::CONTEXT,
            capabilities: capabilities::of_server(&self.server),
        }
    }

    fn best_after(&mut self, prefix: &Prefix, is_wide: bool, compute: &Compute) -> Result<Arc<Scores>> {
        self.next(prefix, is_wide, compute)
    }

    fn start_reply(&mut self, ask: ReplyRequest) -> PendingReply {
        PendingReply::start(&self.server, ask)
    }

    fn has_room_for_a_reply(&self) -> bool {
        self.server.has_room()
    }
}
