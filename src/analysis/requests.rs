//! Generates runs on a server, with one request for each run and a few requests in flight at a time. The server does
//! the sampling, because only the server has every token's score.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::runs::{Chance, Mode, Run, Step, Stop};
use crate::sampling::Schema;
use crate::scorer::{Compute, ReplyWriter, request_after, wait_a_moment, wait_until};
use crate::server::{Chosen, Delivery, Ending, PendingReply, Reply, ReplyRequest};
use crate::token::Vocabulary;

/// Under a schema, a server may list no rival that the schema allows. The chosen token still counts as safe from a flip
/// if the last token that the server listed is at least this far below it in logits.
const SAFE_GAP: f64 = 2.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Requests {
    outlasts_failures: bool,
    /// How many of the runs have had their request sent, or have been skipped because they had already ended.
    taken: usize,
    /// The requests that are in flight, each with the index of its run. `failures` likewise pairs each error message
    /// with the index of its run.
    out: Vec<(usize, PendingReply)>,
    pub failures: Vec<(usize, Arc<str>)>,
    pub fingerprints: BTreeSet<String>,
    /// Whether neartie sent extra requests between the repeats of the request, to imitate load. The repeats then ran
    /// both with and without their prompt in the server's cache.
    pub had_traffic: bool,
}

impl Requests {
    pub fn outlasting_failures() -> Self {
        Self { outlasts_failures: true, ..Self::default() }
    }

    /// Rebuilds the state of a set of requests that have all finished, such as those in a saved file.
    pub fn ended(failures: Vec<(usize, Arc<str>)>, fingerprints: BTreeSet<String>, had_traffic: bool) -> Self {
        Self { failures, fingerprints, had_traffic, ..Self::default() }
    }

    /// Finds the first pending request whose response has arrived. Returns the request's index in `out` (the list of
    /// requests in flight), the index of its run, and the reply or the error.
    fn first_back(&self) -> Option<(usize, usize, Delivery)> {
        self.out.iter().enumerate().find_map(|(place, (run, pending))| Some((place, *run, pending.outcome()?.clone())))
    }

    /// Whether some requests are in flight, and no response to any of them has arrived.
    pub fn is_waiting(&self) -> bool {
        !self.out.is_empty() && self.first_back().is_none()
    }

    /// Sends as many requests as the limit on parallel requests allows. If no request can be sent, this waits for a
    /// response and stores the reply in the run that it belongs to. A call that has sent a request doesn't wait, so
    /// that other computations can send their requests too.
    pub fn step(&mut self, runs: &mut [Run], writer: &mut dyn ReplyWriter, compute: &Compute) -> Result<()> {
        let taken_before = self.taken;
        self.send(runs, writer)?;
        if self.taken > taken_before {
            Ok(())
        } else if self.out.is_empty() {
            // None of these runs has a request in flight, and none can send one, because other computations have used
            // up the limit on parallel requests.
            wait_a_moment(compute)
        } else {
            self.take_in(runs, writer, compute)
        }
    }

    /// Sends the requests for the next runs, up to the limit on parallel requests. Nothing is sent while a response is
    /// waiting to be read, because that response may be an error that cancels the remaining runs.
    fn send(&mut self, runs: &[Run], writer: &mut dyn ReplyWriter) -> Result<()> {
        while let Some(run) = runs.get(self.taken)
            && writer.has_room_for_a_reply()
            && self.first_back().is_none()
        {
            if run.stop.is_none() {
                let sampling = if run.mode == Mode::Greedy {
                    run.settings.sampling.to_greedy()
                } else {
                    run.settings.sampling.clone()
                };
                let ask = ReplyRequest {
                    sampling,
                    seed: run.settings.seed,
                    length: run.length,
                    repeat: (run.mode == Mode::Isolated).then_some(self.taken),
                    ..request_after(&run.start)?
                };
                self.out.push((self.taken, writer.start_reply(ask)));
            }
            self.taken += 1;
        }
        Ok(())
    }

    fn take_in(&mut self, runs: &mut [Run], writer: &dyn ReplyWriter, compute: &Compute) -> Result<()> {
        wait_until(compute, || !self.is_waiting())?;
        let Some((place, index, outcome)) = self.first_back() else { return Ok(()) };
        let scorer = writer.info();
        self.had_traffic = scorer.capabilities.adds_traffic;
        match outcome {
            Ok(reply) => {
                take_reply(&mut runs[index], &reply, &scorer.vocabulary);
                self.fingerprints.extend(reply.fingerprint.clone());
            }
            Err(error) if self.outlasts_failures => {
                runs[index].stop = Some(Stop::Failed);
                self.failures.push((index, error));
            }
            Err(error) => bail!(error),
        }
        self.out.remove(place);
        Ok(())
    }
}

pub fn take_reply(run: &mut Run, reply: &Reply, vocabulary: &Vocabulary) {
    let choice = |reply| {
        let mut other = run.clone();
        take_reply(&mut other, reply, vocabulary);
        other
    };
    run.more_choices = reply.more_choices.iter().map(choice).collect();
    run.steps = reply.tokens.iter().map(|chosen| step(run, chosen)).collect();
    if let Some(schema) = run.settings.sampling.schema.as_ref().filter(|_| !run.settings.sampling.has_penalty_or_bias())
    {
        let mut written = run.start.reply_bytes(vocabulary);
        for (step, chosen) in run.steps.iter_mut().zip(&reply.tokens).skip(reply.answer_start) {
            keep_allowed_rivals(step, chosen, schema, &written, vocabulary);
            written.extend(vocabulary.bytes(chosen.id));
        }
    }
    run.message = Some(reply.message.clone());
    run.answer_start = reply.answer_start;
    run.lacks_figures = reply.lacks_figures.map(Into::into);
    run.stop = Some(match reply.ending {
        Ending::Stop => Stop::EndOfText,
        Ending::StopText => Stop::AtText,
        Ending::Length => Stop::Length,
        Ending::Cut => Stop::Server,
    });
}

/// Removes the tokens that the schema forbids from the top tokens that `step` records for one position of a reply. This
/// is needed because a server shows its scores from before the schema is applied. `step.rank`, the chosen token's rank
/// among the allowed tokens, is set only if the server has shown enough tokens for that rank to be certain.
fn keep_allowed_rivals(step: &mut Step, chosen: &Chosen, schema: &Schema, written: &[u8], vocabulary: &Vocabulary) {
    let is_forced = !schema.forced_after(written).is_empty();
    let Some(own) = &chosen.scores else {
        step.rank = is_forced.then_some(1);
        return;
    };
    let Ok(allowed) = schema.restrict_seen(own, written, vocabulary, Some(chosen.id)) else { return };
    let is_listed = own.rank_of(chosen.id) <= own.ranked();
    let is_safe = is_listed && own.logit(chosen.id) - own.logit(own.at_rank(own.ranked())) >= SAFE_GAP;
    step.summary = allowed.summary();
    step.rank = (is_safe || is_forced).then(|| allowed.rank_of(chosen.id));
}

fn step(run: &Run, chosen: &Chosen) -> Step {
    let mut step = Step {
        id: chosen.id,
        logit: chosen.log_probability,
        standing: None,
        rank: None,
        chance: None,
        draw: None,
        summary: chosen.scores.as_ref().map(|scores| scores.summary()).unwrap_or_default(),
    };
    let sampling = &run.settings.sampling;
    let scores = chosen.scores.as_ref().filter(|scores| scores.rank_of(chosen.id) <= scores.ranked());
    step.standing = scores.map(|scores| scores.standing(chosen.id));
    if sampling.has_penalty_or_bias() {
        // A server shows its scores from before the penalties, so the ranks and gaps after the penalties, which really
        // decided its choice, are unknown.
        return Step { summary: step.summary.before_penalties(), ..step };
    }
    let Some((scores, standing)) = scores.zip(step.standing) else { return step };
    step.rank = Some(standing.rank);
    if sampling.schema.is_some() {
        // Under a schema, the token's chance is left unknown. It depends on the scores of all the allowed tokens, and
        // the server may not have shown them all.
        return step;
    }
    let distribution = run.start.distribution(scores.clone(), sampling, &Vocabulary::default());
    // If more than one sampling stage is on, the token's chance depends on the order in which the server applies them,
    // so it isn't computed.
    let has_one_order = run.is_greedy() || sampling.active().count() <= 1;
    if has_one_order && distribution.among_top().is_none() && distribution.problem().is_none() {
        let rivals = (1..=scores.tied(run.settings.tie_gap)).filter(|&other| other != standing.rank);
        let rivals = rivals.map(|other| distribution.probability(other)).sum();
        step.chance = Some(Chance { own: distribution.probability(standing.rank), rivals });
    }
    step
}
