//! Computes in advance the scores that a page's interactive charts need, since a page has no model. It covers the text
//! of each chart, and the continuations that a reader is likely to generate from there.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::live_chart::LiveChart;
use super::place::{self, Naming, Place, PlacePlan};
use crate::sampling::{Sampling, Scores, Settings, Stage, random};
use crate::scorer::{Engine, Prefix};
use crate::token::TokenId;
use crate::view::chart::BARS;

/// The most texts for which a page stores the next-token scores. Each set of scores takes about 4 KB, including the
/// strings that display its tokens.
const MOST_LADDERS: usize = 320;
const STEPS_BACK: usize = 60;
const STEPS_ON: usize = 12;
/// The number of runs for which a page stores the random numbers of the draws. Each time the reader goes back in the
/// text, the page moves on to the next run's numbers.
const RUNS: u64 = 12;
/// A page stores in advance the scores along each run that its reader can sample. This many of a chart's runs are
/// stored for `STEPS_ON` tokens, and the other runs for only `FEW_STEPS` tokens.
const LONG_RUNS: u64 = 3;
const FEW_STEPS: usize = 3;
const AT_A_CHART: Naming = Naming { best: 1000, sample_step: 1.02 };
const FURTHER_ON: Naming = Naming { best: 30, sample_step: 1.12 };
const TEXTS_A_PASS: usize = 32;

/// Returns the shortest text to which the reader can take the chart back by removing tokens. That is the prompt, unless
/// the reply has more than `STEPS_BACK` tokens.
fn first_text(chart: &LiveChart) -> Prefix {
    chart.text.cut(chart.text.ids.len() - chart.text.reply_length.min(STEPS_BACK))
}

/// Returns the random numbers for the draws on a page's chart, as one list for each of `RUNS` runs. A list has one
/// number for each token position, starting at the earliest position to which the reader can go back.
pub fn draws(chart: &LiveChart) -> Vec<Vec<f64>> {
    let positions = first_text(chart).ids.len()..chart.text.ids.len() + STEPS_ON;
    let run =
        |run| positions.clone().map(|position| random::draw(chart.settings.seed.wrapping_add(run), position)).collect();
    (0..RUNS).map(run).collect()
}

#[derive(Serialize)]
pub struct RecordedPlace {
    #[serde(flatten)]
    place: Place,
    parent: Option<usize>,
    /// The continuations of this text that the page stores. The key is the rank of the next token, and the value is
    /// that token's display string and the index in `Recording::places` of the text that results.
    next: BTreeMap<usize, (String, usize)>,
    #[serde(skip)]
    text: Prefix,
    /// The index of the page's chart whose watched words, and whose way of displaying tokens, are used for this text.
    #[serde(skip)]
    chart: usize,
    #[serde(skip)]
    naming: Naming,
    /// The likeliest next tokens after this text, each with the model's own chance. The vector is empty until the text
    /// has been scored.
    #[serde(skip)]
    best: Vec<(TokenId, f64)>,
    /// The model's own chance of generating this text, starting from the text that one of the page's charts shows at
    /// first.
    #[serde(skip)]
    likelihood: f64,
}

/// A simulated reader who extends a text one token at a time, so that the scores after each text on the way get stored.
/// It first appends the tokens in `given`, and then draws tokens at random.
struct Walker {
    place: usize,
    /// The tokens to append before any are drawn, in reverse order, so that the next one can be popped off the end.
    given: Vec<TokenId>,
    sampling: Sampling,
    seed: u64,
    draws_left: usize,
}

impl Walker {
    /// Makes a simulated reader of the page, who starts at the stored text with the index `place`, appends the tokens
    /// in `given` and makes no draws. The scores after each text that this reader passes through get stored in the
    /// page.
    fn at(place: usize, given: Vec<TokenId>) -> Self {
        Self { place, given, sampling: Sampling::default(), seed: 0, draws_left: 0 }
    }
}

pub struct Recording<'a> {
    charts: &'a [&'a LiveChart],
    pub places: Vec<RecordedPlace>,
    /// For each chart, the index in `places` of the text that the chart shows at first.
    pub starts: Vec<usize>,
    /// How many sets of next-token scores the texts in `places` have in total, counting those that are still to be
    /// computed.
    ladders: usize,
}

impl<'a> Recording<'a> {
    pub fn make(charts: &'a [&'a LiveChart], engine: &mut Engine, report: &dyn Fn(f64)) -> Result<Self> {
        let mut recording = Self { charts, places: Vec::new(), starts: Vec::new(), ladders: 0 };
        let firsts: Vec<usize> = (0..charts.len()).map(|chart| recording.first_place(chart)).collect();
        let to_start = |(chart, &first): (&&LiveChart, &usize)| {
            Walker::at(first, chart.text.ids[recording.places[first].text.ids.len()..].iter().rev().copied().collect())
        };
        let walkers = charts.iter().zip(&firsts).map(to_start).collect();
        recording.starts = recording.walk(walkers, engine, usize::MAX, &|_| ())?;
        for &place in recording.starts.iter().chain(&firsts) {
            (recording.places[place].naming, recording.places[place].likelihood) = (AT_A_CHART, 1.0);
        }
        // The page may reach its size limit, so store the scores for the essential continuations of each chart's text
        // (`needed`) before those for the optional ones (`welcome`).
        let (mut needed, mut welcome) = (Vec::new(), Vec::new());
        for ((chart, &start), &first) in charts.iter().zip(&recording.starts).zip(&firsts) {
            let Settings { sampling, seed, .. } = &chart.settings;
            let run = |place, run: u64, draws_left| Walker {
                sampling: sampling.clone(),
                seed: seed.wrapping_add(run),
                draws_left,
                ..Walker::at(place, Vec::new())
            };
            let picks = |place: usize, draws| {
                recording.places[place]
                    .best
                    .iter()
                    .map(move |&(id, _)| Walker { given: vec![id], ..run(place, 0, draws) })
            };
            let at = |temperature, draws| Walker {
                sampling: sampling.clone().with(Stage::Temperature, temperature),
                ..run(start, 0, draws)
            };
            needed.extend(
                (0..LONG_RUNS).map(|number| run(start, number, STEPS_ON)).chain(picks(start, 0)).chain(picks(first, 0)),
            );
            welcome.extend((0..RUNS).flat_map(|number| [start, first].map(|place| run(place, number, FEW_STEPS))));
            welcome.extend(
                [at(0.0, STEPS_ON), at(0.5, FEW_STEPS), at(1.5, FEW_STEPS)]
                    .into_iter()
                    .chain(picks(start, 2 * FEW_STEPS)),
            );
        }
        for walkers in [needed, welcome] {
            recording.walk(walkers, engine, MOST_LADDERS, report)?;
        }
        while let walkers @ [_, ..] = &mut recording.likeliest_unrecorded()[..] {
            let walkers = walkers.iter().map(|&place| Walker::at(place, Vec::new())).collect();
            recording.walk(walkers, engine, MOST_LADDERS, report)?;
        }
        Ok(recording)
    }

    /// Returns the index in `places` of the shortest text to which the reader can take this chart back by removing
    /// tokens, and adds that text if it is new. Two charts share the entry if that text is the same for both, and they
    /// watch the same words and token.
    fn first_place(&mut self, chart: usize) -> usize {
        let text = first_text(self.charts[chart]);
        let watched = |chart: usize| (&self.charts[chart].watching.words, self.charts[chart].watching.token);
        let known = self.places.iter().position(|place| place.text == text && watched(place.chart) == watched(chart));
        known.unwrap_or_else(|| self.add(text, chart, None, 1.0))
    }

    fn add(&mut self, text: Prefix, chart: usize, parent: Option<usize>, likelihood: f64) -> usize {
        let LiveChart { spelling, watching, .. } = self.charts[chart];
        self.ladders += PlacePlan::new(text.clone(), watching).queries().count();
        let place = Place::ended(&text, spelling);
        self.places.push(RecordedPlace {
            place,
            parent,
            next: BTreeMap::new(),
            text,
            chart,
            naming: FURTHER_ON,
            best: Vec::new(),
            likelihood,
        });
        self.places.len() - 1
    }

    /// Returns the index in `places` of the text that results from appending the token `id` to the text at index
    /// `from`. The text is added if it is new.
    fn after(&mut self, from: usize, rank: usize, id: TokenId, chance: f64) -> usize {
        let RecordedPlace { next, text, chart, likelihood, .. } = &self.places[from];
        if let Some(&(_, known)) = next.get(&rank) {
            return known;
        }
        let label = place::label(id, &self.charts[*chart].spelling.after(&text.ids));
        let added = self.add(text.then(&[id]), *chart, Some(from), likelihood * chance);
        self.places[from].next.insert(rank, (label, added));
        added
    }

    /// Adds a batch of the texts that a draw is likeliest to reach and that aren't stored yet, as far as the page's
    /// size limit allows. Returns their indexes in `places`.
    fn likeliest_unrecorded(&mut self) -> Vec<usize> {
        let mut open = Vec::new();
        // Typed-in scores are the same after every text, so don't use up the page's size limit on storing them for
        // further continuations.
        for (index, place) in self.places.iter().enumerate().filter(|(_, place)| place.text.source.scorer.reads_text())
        {
            let unrecorded = (1..).zip(&place.best).filter(|(rank, _)| !place.next.contains_key(rank));
            open.extend(unrecorded.map(|(rank, &(id, chance))| (place.likelihood * chance, index, rank, id, chance)));
        }
        open.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut added = Vec::new();
        for (_, from, rank, id, chance) in open.into_iter().take(TEXTS_A_PASS) {
            if self.ladders < MOST_LADDERS {
                added.push(self.after(from, rank, id, chance));
            }
        }
        added
    }

    /// Each of `walkers` simulates a reader of the page who extends a text. This advances them all one token at a time,
    /// and stores the scores after each text that they reach. No new text is added once `most` sets of scores are
    /// stored. Returns the index in `places` of the text at which each reader stopped.
    fn walk(
        &mut self,
        mut walkers: Vec<Walker>,
        engine: &mut Engine,
        most: usize,
        report: &dyn Fn(f64),
    ) -> Result<Vec<usize>> {
        let mut going: Vec<usize> = (0..walkers.len()).collect();
        while !going.is_empty() {
            let mut by_place: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
            for index in std::mem::take(&mut going) {
                let Walker { place, given, .. } = &walkers[index];
                let text = &self.places[*place].text;
                let scorer = engine.info(&text.source)?;
                // An end token normally stops a text, but tokens that the user supplied may continue past one, as long
                // as they fit the context.
                if !Place::has_ended(text, &scorer) || (!given.is_empty() && text.ids.len() <= scorer.context) {
                    by_place.entry(*place).or_default().push(index);
                }
            }
            for wave in by_place.into_iter().collect::<Vec<_>>().chunks(TEXTS_A_PASS) {
                let scores = self.score(wave.iter().map(|&(place, _)| place), engine)?;
                for ((_, here), scores) in wave.iter().zip(scores) {
                    going.extend(here.iter().copied().filter(|&index| self.step(&mut walkers[index], &scores, most)));
                }
            }
            report((self.ladders as f64 / most as f64).min(1.0));
        }
        Ok(walkers.into_iter().map(|walker| walker.place).collect())
    }

    /// Runs the model on the texts at these indexes, stores the chart data for each text, and returns each text's
    /// next-token scores.
    fn score(&mut self, places: impl Iterator<Item = usize>, engine: &mut Engine) -> Result<Vec<Arc<Scores>>> {
        let plan = |index: usize| {
            (index, PlacePlan::new(self.places[index].text.clone(), &self.charts[self.places[index].chart].watching))
        };
        let plans: Vec<(usize, PlacePlan)> = places.map(plan).collect();
        let mut answers = Vec::new();
        for queries in plans.iter().flat_map(|(_, plan)| plan.queries()).collect::<Vec<_>>().chunks(TEXTS_A_PASS) {
            answers.extend(engine.predict(queries)?.concat());
        }
        let mut answers = answers.into_iter();
        let fill = |(index, plan): &(usize, PlacePlan)| {
            let own: Vec<Arc<Scores>> = answers.by_ref().take(plan.queries().count()).collect();
            let recorded = &mut self.places[*index];
            recorded.place = plan.place(&own, &self.charts[recorded.chart].spelling, recorded.naming);
            recorded.best = own[0].top(BARS).iter().map(|&id| (id, own[0].raw_probability(id))).collect();
            own[0].clone()
        };
        Ok(plans.iter().map(fill).collect())
    }

    /// `walker` simulates a reader of the page who extends a text, and this advances it by one token. Returns false if
    /// it has no token left to take, or if its next text is new and the page already stores `most` sets of scores.
    fn step(&mut self, walker: &mut Walker, scores: &Scores, most: usize) -> bool {
        let RecordedPlace { place, text, chart, next, .. } = &self.places[walker.place];
        let rank = match (walker.given.pop(), &place.ladder) {
            (Some(id), _) => scores.rank_of(id),
            // The draw uses the compressed scores (`ladder`) and not the exact ones, so that it picks the same token as
            // the page's script will.
            (None, Some(ladder)) if walker.draws_left > 0 => {
                walker.draws_left -= 1;
                let distribution = text.distribution(
                    ladder.scores().into(),
                    &walker.sampling,
                    &self.charts[*chart].spelling.vocabulary,
                );
                distribution.pick(random::draw(walker.seed, text.ids.len())).0
            }
            (None, _) => return false,
        };
        if self.ladders >= most && !next.contains_key(&rank) {
            return false;
        }
        let id = scores.at_rank(rank);
        walker.place = self.after(walker.place, rank, id, scores.raw_probability(id));
        true
    }
}
