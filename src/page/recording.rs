//! The scores behind a page's live charts: at each chart, and along the ways that its draws are likely to go.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::ladder::Ladder;
use crate::drawing::Drawing;
use crate::sampling::{Sampling, Scores, Settings, Stage, random};
use crate::scorer::{Engine, Prefix, Query};
use crate::text::cells;
use crate::token::{Spelling, TokenId};

/// About 3 KB each.
const MOST_PLACES: usize = 400;
const STEPS_BACK: usize = 60;
const STEPS_ON: usize = 12;
/// So many runs of draws use recorded random numbers, and find their way recorded.
const RUNS: u64 = 3;
const NAMED_AT_A_CHART: usize = 1000;
const NAMED_FURTHER_ON: usize = 50;
const BARS: usize = 10;

/// A chart whose sliders work.
#[derive(Clone)]
pub struct LiveChart {
    pub text: Prefix,
    pub settings: Settings,
    pub spelling: Spelling,
    /// As it first stands, without its text.
    pub drawing: Drawing,
    /// The chance of a bar that fills the width, at first.
    pub axis: f64,
    pub shows_scores: bool,
    /// The ranks that a deal of draws has picked, if there was one.
    pub dealt: Vec<usize>,
}

impl LiveChart {
    /// The page's script has the four basic stages.
    pub fn can_follow(sampling: &Sampling) -> bool {
        sampling.active().all(Stage::is_basic)
    }

    /// The end of the prompt. Less is shown of a chat, whose start is usually a system message that isn't meant for readers.
    pub(super) fn prompt(&self) -> String {
        let prompt = self.text.cut(self.text.ids.len() - self.text.reply_length);
        cells::tail(&prompt.line(&self.spelling), if prompt.transcript.is_some() { 140 } else { 600 })
    }

    /// How far back the page can step: to the prompt, if that is near.
    fn first_text(&self) -> Prefix {
        self.text.cut(self.text.ids.len() - self.text.reply_length.min(STEPS_BACK))
    }

    /// For each run, the random number at each position from the first text on.
    pub(super) fn draws(&self) -> Vec<Vec<f64>> {
        let positions = self.first_text().ids.len()..self.text.ids.len() + STEPS_ON;
        let run = |run| {
            positions.clone().map(|position| random::draw(self.settings.seed.wrapping_add(run), position)).collect()
        };
        (0..RUNS).map(run).collect()
    }
}

/// A text, and what follows it.
#[derive(Serialize)]
pub struct Place {
    #[serde(skip)]
    text: Prefix,
    /// A chart whose spelling it has.
    #[serde(skip)]
    chart: usize,
    #[serde(skip)]
    named: usize,
    parent: Option<usize>,
    reply: String,
    /// `None` where the text has ended.
    ladder: Option<Ladder>,
    best: f64,
    /// Of the best tokens.
    labels: Vec<String>,
    /// By rank: a token's label, and the place that it leads to.
    next: BTreeMap<usize, (String, usize)>,
}

enum Course {
    /// These tokens, last first.
    Given(Vec<TokenId>),
    Rank(usize),
    Draws {
        sampling: Sampling,
        seed: u64,
        left: usize,
    },
}

struct Walker {
    place: usize,
    course: Course,
}

pub struct Recording<'a> {
    charts: &'a [&'a LiveChart],
    pub places: Vec<Place>,
    /// Where each chart first stands.
    pub starts: Vec<usize>,
}

impl<'a> Recording<'a> {
    pub fn make(charts: &'a [&'a LiveChart], engine: &mut Engine, report: &dyn Fn(f64)) -> Result<Self> {
        let mut recording = Self { charts, places: Vec::new(), starts: Vec::new() };
        let mut walkers = Vec::new();
        for (index, chart) in charts.iter().enumerate() {
            let first = chart.first_text();
            let given = chart.text.ids[first.ids.len()..].iter().rev().copied().collect();
            let known = recording.places.iter().position(|place| place.text == first);
            let place = known.unwrap_or_else(|| recording.add(first, index, None));
            walkers.push(Walker { place, course: Course::Given(given) });
        }
        recording.walk(&mut walkers, engine, usize::MAX, &|_| ())?;
        recording.starts = walkers.iter().map(|walker| walker.place).collect();

        walkers.clear();
        for (chart, &place) in charts.iter().zip(&recording.starts) {
            recording.places[place].named = NAMED_AT_A_CHART;
            let Settings { sampling, seed, .. } = &chart.settings;
            let draws = |sampling: &Sampling, run: u64, left| Course::Draws {
                sampling: sampling.clone(),
                seed: seed.wrapping_add(run),
                left,
            };
            let at = |temperature| sampling.clone().with(Stage::Temperature, temperature);
            let courses = (0..RUNS)
                .map(|run| draws(sampling, run, STEPS_ON))
                .chain([draws(&at(0.0), 0, STEPS_ON)])
                .chain([0.5, 1.0, 1.5].map(|temperature| draws(&at(temperature), 0, STEPS_ON / 2)))
                .chain((1..=BARS).map(Course::Rank));
            walkers.extend(courses.map(|course| Walker { place, course }));
        }
        recording.walk(&mut walkers, engine, MOST_PLACES, report)?;
        Ok(recording)
    }

    fn add(&mut self, text: Prefix, chart: usize, parent: Option<usize>) -> usize {
        let spelling = &self.charts[chart].spelling;
        let prompt = text.cut(text.ids.len() - text.reply_length);
        let reply = spelling.after(&prompt.ids).pieces(&text.ids[prompt.ids.len()..]).concat();
        self.places.push(Place {
            reply: cells::tail(&reply, 600),
            text,
            chart,
            named: NAMED_FURTHER_ON,
            parent,
            ladder: None,
            best: 0.0,
            labels: Vec::new(),
            next: BTreeMap::new(),
        });
        self.places.len() - 1
    }

    /// All go one token at a time, until their courses end or there are so many places.
    fn walk(&mut self, walkers: &mut [Walker], engine: &mut Engine, most: usize, report: &dyn Fn(f64)) -> Result<()> {
        let mut going: Vec<&mut Walker> = walkers.iter_mut().collect();
        while !going.is_empty() {
            let mut open = Vec::new();
            for walker in going {
                let text = &self.places[walker.place].text;
                let scorer = engine.info(&text.source)?;
                let has_ended =
                    text.reply_length > 0 && text.ids.last().is_some_and(|&last| scorer.vocabulary.is_stop(last));
                let is_given = matches!(&walker.course, Course::Given(ids) if !ids.is_empty());
                if text.ids.len() <= scorer.context && (!has_ended || is_given) {
                    open.push(walker);
                }
            }
            going = Vec::new();
            while !open.is_empty() {
                let wave: Vec<&mut Walker> = open.drain(..open.len().min(32)).collect();
                let queries: Vec<Query> =
                    wave.iter().map(|walker| Query::next(self.places[walker.place].text.clone())).collect();
                for (walker, scores) in wave.into_iter().zip(engine.predict(&queries)?.concat()) {
                    self.fill(walker.place, &scores);
                    if self.step(walker, &scores, most) {
                        going.push(walker);
                    }
                }
            }
            report(self.places.len() as f64 / most as f64);
        }
        Ok(())
    }

    fn fill(&mut self, place: usize, scores: &Scores) {
        let place = &mut self.places[place];
        let spelling = self.charts[place.chart].spelling.after(&place.text.ids);
        place.ladder.get_or_insert_with(|| Ladder::of(scores));
        place.best = (scores.best() * 1e4).round() / 1e4;
        let unnamed = scores.top(place.named).iter().skip(place.labels.len());
        place.labels.extend(unnamed.map(|&id| spelling.label(id)).collect::<Vec<_>>());
    }

    /// True if the walker has moved.
    fn step(&mut self, walker: &mut Walker, scores: &Arc<Scores>, most: usize) -> bool {
        let place = &self.places[walker.place];
        let spelling = self.charts[place.chart].spelling.after(&place.text.ids);
        let rank = match &mut walker.course {
            Course::Given(ids) => ids.pop().map(|id| scores.rank_of(id)),
            Course::Rank(rank) => Some(std::mem::take(rank)).filter(|rank| (1..=scores.len()).contains(rank)),
            // The draw falls where it will on the page.
            Course::Draws { sampling, seed, left: left @ 1.. } => place.ladder.as_ref().map(|ladder| {
                *left -= 1;
                let distribution = place.text.distribution(ladder.scores().into(), sampling, &spelling.vocabulary);
                distribution.pick(random::draw(*seed, place.text.ids.len())).0
            }),
            Course::Draws { .. } => None,
        };
        let Some(rank) = rank else { return false };
        let from = walker.place;
        walker.place = match place.next.get(&rank) {
            Some(&(_, known)) => known,
            None if self.places.len() >= most => return false,
            None => {
                let id = scores.at_rank(rank);
                let added = self.add(place.text.then(&[id]), place.chart, Some(from));
                self.places[from].next.insert(rank, (spelling.label(id), added));
                added
            }
        };
        true
    }
}
