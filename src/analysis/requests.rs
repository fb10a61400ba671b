//! Runs on a server: one request each, a few at a time. The server does the sampling, as only it has every score.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};

use super::runs::{Mode, Run, Step, Stop};
use crate::sampling::Summary;
use crate::sampling::random::{Purpose, Stream};
use crate::scorer::{Engine, ask_after, wait_until};
use crate::server::{Ask, Chosen, Ending, Flight, Reply, Server};
use crate::text::format::UNKNOWN;
use crate::token::Vocabulary;

/// Identical requests start up to this far apart, so that they meet in changing batches.
const STAGGER: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Requests {
    outlasts_failures: bool,
    /// How many runs have been taken up.
    taken: usize,
    /// Each with the index of its run, as are the failures.
    out: Vec<(usize, Flight)>,
    pub failures: Vec<(usize, Arc<str>)>,
    pub fingerprints: BTreeSet<String>,
}

impl Requests {
    pub fn outlasting_failures() -> Self {
        Self { outlasts_failures: true, ..Self::default() }
    }

    /// Sends what there is room for, and takes in the first reply that comes.
    pub fn step(&mut self, runs: &mut [Run], server: &Arc<Server>, engine: &Engine) -> Result<()> {
        while self.out.len() < server.manners.parallel
            && let Some(run) = runs.get(self.taken)
        {
            if run.stop.is_none() {
                let is_isolated = run.mode == Mode::Isolated;
                let sampling = if run.mode == Mode::Greedy {
                    run.settings.sampling.to_greedy()
                } else {
                    run.settings.sampling.clone()
                };
                let ask = Ask {
                    sampling,
                    seed: run.settings.seed,
                    length: run.length,
                    is_isolated,
                    ..ask_after(&run.start)?
                };
                let staggers = is_isolated && server.manners.parallel > 1;
                let share = if staggers { Stream::new(Purpose::Load, 0, self.taken, 0).uniform() } else { 0.0 };
                self.out.push((self.taken, Flight::start(server, ask, STAGGER.mul_f64(share))));
            }
            self.taken += 1;
        }
        let first_back = || {
            self.out
                .iter()
                .enumerate()
                .find_map(|(place, (run, flight))| Some((place, *run, flight.outcome()?.clone())))
        };
        wait_until(&engine.compute, || self.out.is_empty() || first_back().is_some())?;
        let Some((place, index, outcome)) = first_back() else { return Ok(()) };
        match outcome {
            Ok(reply) => {
                take_reply(&mut runs[index], &reply);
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

pub fn take_reply(run: &mut Run, reply: &Reply) {
    run.steps = reply.tokens.iter().map(|chosen| step(run, chosen)).collect();
    run.text_hash = Some(reply.text_hash);
    run.stop = Some(match reply.ending {
        Ending::Stop => Stop::EndOfText,
        Ending::Length => Stop::Length,
        Ending::Cut => Stop::Server,
    });
}

fn step(run: &Run, chosen: &Chosen) -> Step {
    let mut step = Step {
        id: chosen.id,
        logit: chosen.log_probability.unwrap_or(UNKNOWN),
        standing: None,
        rank: None,
        probability: UNKNOWN,
        rivals_probability: UNKNOWN,
        draw: UNKNOWN,
        stretch: UNKNOWN..UNKNOWN,
        summary: chosen.scores.as_ref().map(|scores| scores.summary()).unwrap_or_default(),
    };
    let sampling = &run.settings.sampling;
    let scores = chosen.scores.as_ref().filter(|scores| scores.contains(chosen.id));
    step.standing = scores.map(|scores| scores.standing(chosen.id));
    if sampling.adjusts() {
        // A server shows its scores from before the penalties, so the race that it decided is unknown.
        return Step { summary: Summary { own: Some(Box::new(step.summary)), ..Summary::default() }, ..step };
    }
    let Some((scores, standing)) = scores.zip(step.standing) else { return step };
    step.rank = Some(standing.rank);
    let distribution = run.start.distribution(scores.clone(), sampling, &Vocabulary::default());
    // With several stages, the chance depends on the server's order of them.
    let has_one_order = run.is_greedy() || sampling.active().count() <= 1;
    if has_one_order && distribution.among_top().is_none() && distribution.problem().is_none() {
        let rivals = (1..=scores.tied(run.settings.tie_gap)).filter(|&other| other != standing.rank);
        step.probability = distribution.probability(standing.rank);
        step.rivals_probability = rivals.map(|other| distribution.probability(other)).sum();
    }
    step
}
