//! Finds a reply's deciding tokens. It continues the reply greedily from each close rival, and reports the rivals that
//! lead to a different answer.

use anyhow::Result;

use super::check::MarginCheck;
use super::token_race::TokenRace;
use crate::analysis::Job;
use crate::analysis::answer::{Ending, Judge, Reading};
use crate::analysis::runs::{Mode, Run, Runs, Stop};
use crate::sampling::Settings;
use crate::scorer::{Engine, Prefix};
use crate::token::{ReplyContent, TokenId};

/// To find a reply's deciding tokens, the reply is continued from each close rival, to see what answer follows. This is
/// the most rivals that are tried for one reply. The rivals with the smallest gaps are taken first.
const MOST_RIVALS: usize = 64;

/// A close rival of one of the reply's tokens, with the text and the answer that would follow if it won.
pub struct Rival<'a> {
    pub race: TokenRace,
    /// The greedy run that starts after the rival's token.
    pub path: &'a Run,
    pub ending: Ending,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Deciders {
    greedy: Run,
    reading: Reading,
    /// The reply's close races: its near-ties, and the races that a server's rounding may flip. They are sorted with
    /// the smallest gap first.
    races: Vec<TokenRace>,
    /// For each entry of `races`, the greedy run that continues the reply after that race's rival.
    paths: Runs,
    /// The close races that count towards the verdict, because they may lead to another answer.
    counted: Vec<TokenRace>,
}

impl Deciders {
    /// Sets up the generation of a continuation of the reply `greedy` from each of its close rivals. A rival is close
    /// if it is in a near-tie with the reply's token, or if `check`, the finished computation of the margin, found that
    /// rounding may let it win. `can_follow` says whether the model is able to continue a given text.
    pub fn new(
        greedy: &Run,
        reading: &Reading,
        judge: &Judge,
        check: Option<&MarginCheck>,
        can_follow: impl Fn(&Prefix) -> bool,
    ) -> Self {
        let may_tip = check.map(MarginCheck::close_races).unwrap_or_default();
        let mut races = TokenRace::deciding(greedy, Some(judge));
        races.retain(|race| race.gap == 0.0 || race.gap < greedy.settings.tie_gap || may_tip.contains(race));
        races.sort_by(|a, b| a.gap.total_cmp(&b.gap));

        let ids = greedy.ids();
        let path_of = |(place, race): (usize, &TokenRace)| {
            if let Some(written) = check.and_then(|check| check.path_after(race)) {
                return written.clone();
            }
            let step = race.step_in(greedy);
            let start = greedy.start.then(&ids[..step]).then(&[race.second]);
            let is_followed = place < MOST_RIVALS && !reading.vocabulary.is_stop(race.second) && can_follow(&start);
            let tokens_left = if is_followed { reading.lengths.longest.saturating_sub(step + 1) } else { 0 };
            Run::new(start, Settings::of(greedy.settings.sampling.to_greedy()), Mode::Greedy, tokens_left)
        };
        let paths = Runs::new(races.iter().enumerate().map(path_of));
        let counted = races.iter().copied().filter(|race| check.is_some_and(|check| check.counts(race))).collect();
        let mut deciders = Self { greedy: greedy.clone(), reading: reading.clone(), races, paths, counted };
        deciders.end_settled_paths();
        deciders
    }

    /// Returns the answer of the original reply, in which no rival has won.
    pub fn own_ending(&self) -> Ending {
        Ending::of(&self.reading.reader, &self.greedy.message(&self.reading.vocabulary), true)
    }

    /// Returns every close rival with the answer that it leads to, sorted with the smallest gap first.
    pub fn rivals(&self) -> impl Iterator<Item = Rival<'_>> {
        self.races.iter().zip(&self.paths.runs).map(|(&race, path)| {
            let (reply, has_ended) = self.reply_along(path);
            Rival { race, path, ending: Ending::of(&self.reading.reader, &reply, has_ended) }
        })
    }

    /// Returns the close rivals that lead to a different answer from the original reply's, sorted with the smallest gap
    /// first.
    pub fn deciding(&self) -> impl Iterator<Item = Rival<'_>> {
        let own = self.own_ending();
        self.rivals().filter(move |rival| rival.ending.differs_from(&own))
    }

    /// Counts the close rivals that lead to the same answer, but pass further close races on the way, which may change it.
    pub fn indirect(&self) -> usize {
        let own = self.own_ending();
        let keeps_answer = |rival: &Rival| rival.ending != Ending::Unfinished && !rival.ending.differs_from(&own);
        self.rivals().filter(|rival| keeps_answer(rival) && self.counted.contains(&rival.race)).count()
    }

    /// `path` is a run that continues the original reply from a rival token. Returns the whole reply that results,
    /// including the tokens before the rival, and whether that reply has reached its end.
    fn reply_along(&self, path: &Run) -> (ReplyContent, bool) {
        let Reading { lengths, vocabulary, .. } = &self.reading;
        let sampling = &self.greedy.settings.sampling;
        let ids: Vec<TokenId> = [&path.start.ids[self.greedy.start.ids.len()..], &path.ids()].concat();
        let has_ended = matches!(path.stop, Some(Stop::EndOfText | Stop::AtText))
            || ids.last().is_some_and(|&last| vocabulary.is_stop(last))
            || sampling.find_stop(&vocabulary.text(&ids)).is_some()
            || (lengths.ends_at_longest && ids.len() >= lengths.longest);
        (self.greedy.start.message(&ids, sampling, vocabulary), has_ended)
    }

    /// Whether `path`, a run that continues the reply from a rival token, needs no more tokens. That is so if its reply
    /// has ended, if its answer can no longer change, or if it has a complete answer and the requested length.
    fn is_settled(&self, path: &Run) -> bool {
        let Reading { reader, lengths, .. } = &self.reading;
        let (reply, has_ended) = self.reply_along(path);
        let text = reader.text_of(&reply);
        let is_long_enough = path.start.ids.len() + path.steps.len() >= self.greedy.start.ids.len() + lengths.usual;
        let is_answered = reader.is_final(&text) || (is_long_enough && reader.is_complete(&text));
        has_ended || (is_answered && !reply.ends_in_thinking())
    }

    fn end_settled_paths(&mut self) {
        for index in 0..self.paths.runs.len() {
            if self.paths.runs[index].stop.is_none() && self.is_settled(&self.paths.runs[index]) {
                self.paths.runs[index].stop = Some(Stop::Length);
            }
        }
    }
}

impl Job for Deciders {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        self.paths.step(engine)?;
        self.end_settled_paths();
        Ok(())
    }

    fn progress(&self) -> f64 {
        self.paths.progress()
    }
}
