//! The computation behind the `diff` command. It compares two models' predictions after each token of a text: how far
//! apart their chances are, and where their top tokens differ.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::Job;
use super::passage::{Findings, Passage};
use super::walk::{Place, Walk};
use super::windows::Windows;
use crate::backend::{ModelInfo, ModelSpec};
use crate::kernels::Precision;
use crate::sampling::Scores;
use crate::scorer::{Arithmetic, Capabilities, Engine, ScorerId, Source};
use crate::token::TokenId;

/// The `diff` command groups a text's positions into ranges by the first model's gap there. These are the lower bounds
/// of those ranges. The first range contains the near-ties.
const GAPS: [f64; 5] = [0.0, 0.1, 0.5, 1.0, 2.0];

/// The second side of a comparison by `diff`: the same model in another precision, or another model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Versus {
    /// The `diff` command compares the model with itself running in this precision.
    Precision(Precision),
    /// The `diff` command compares the model with this other model. The other model runs in f32.
    Model(ModelSpec),
}

impl Default for Versus {
    fn default() -> Self {
        Self::Precision(Precision::Int4)
    }
}

impl Versus {
    pub fn precision(text: &str) -> Option<Self> {
        Precision::from_str(text.trim(), true).ok().map(Self::Precision)
    }

    pub fn named(text: &str) -> std::io::Result<Self> {
        Self::precision(text).map_or_else(|| ModelSpec::named(text).map(Self::Model), Ok)
    }

    /// Returns the name, as the user types it, of the precision or the other model with which the `diff` command
    /// compares the main model.
    pub fn name(&self) -> &str {
        match self {
            Self::Precision(precision) => precision.name(),
            Self::Model(model) => &model.model,
        }
    }

    pub fn model(&self) -> Option<&ModelSpec> {
        if let Self::Model(model) = self { Some(model) } else { None }
    }

    /// Returns the model and arithmetic for the second side of the comparison, given those of the `first` side. Returns
    /// a message instead if either side can't be used in a diff.
    pub fn source(&self, first: &Source) -> Result<Source, &'static str> {
        let second = match self {
            Self::Precision(precision) => first.under(Arithmetic { precision: *precision, ..first.arithmetic }),
            Self::Model(model) => Source { scorer: ScorerId::of(model), arithmetic: Arithmetic::default() },
        };
        for Source { scorer, arithmetic } in [first, &second] {
            check_scorer(scorer.capabilities())?;
            scorer.capabilities().check(arithmetic)?;
        }
        Ok(second)
    }
}

pub fn check_scorer(capabilities: Capabilities) -> Result<(), &'static str> {
    match capabilities {
        Capabilities { reads_text: false, .. } => Err("typed-in scores read no text, so there is none to compare on"),
        Capabilities { scores_every_token: false, .. } => {
            Err("a diff needs every token's score, and a server shows only its best few; give --model its GGUF file")
        }
        _ => Ok(()),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    /// The Kullback–Leibler divergence KL(first ‖ second) between the two models' next-token chances, in nats.
    pub kl: f64,
    /// The gap between the first model's top two tokens at this position.
    pub gap: Option<f64>,
    /// Each of the two models' top token at this position, with the chance that this model gives it.
    pub best: [(TokenId, f64); 2],
}

impl Difference {
    fn of(first: &Scores, second: &Scores) -> Self {
        let best = [first, second].map(|scores| (scores.at_rank(1), scores.raw_probability(scores.at_rank(1))));
        Self { kl: first.divergence(second), gap: first.gap(), best }
    }

    pub fn is_parting(&self) -> bool {
        self.best[0].0 != self.best[1].0
    }
}

/// The statistics of a comparison of two models, over the positions at which the first model's gap is at least `from`
/// and under `to`. `flips` is the number of those positions at which the two models' top tokens differ.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct GapBand {
    pub from: f64,
    pub to: Option<f64>,
    pub count: usize,
    pub flips: usize,
}

/// A comparison by the `diff` command, as an exploration saves it: the text, what the model is compared with, and any
/// results so far.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiffRecord {
    pub passage: Arc<Passage>,
    pub versus: Versus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<Findings<Difference>>,
}

impl DiffRecord {
    pub fn new(passage: Passage, versus: Versus) -> Self {
        Self { passage: Arc::new(passage), versus, found: None }
    }

    /// Whether `later` is a saved state of the same comparison of two models as `self`, and differs at most by having
    /// more positions scored.
    pub fn goes_on_in(&self, later: &Self) -> bool {
        (&self.passage, &self.versus) == (&later.passage, &later.versus)
            && Findings::go_on_in(self.found.as_ref(), later.found.as_ref())
    }

    pub fn check(&self) -> Result<()> {
        self.passage.check()?;
        let found = self.found.as_ref().map_or(0, |found| found.places.len());
        ensure!(found <= self.passage.ids.len(), "a diff has more positions than tokens");
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct Diff {
    pub passage: Arc<Passage>,
    pub versus: Versus,
    pub sources: [Source; 2],
    pub windows: Windows,
    /// How the two models' predictions differ at each position that has been scored so far. The first entry is for
    /// position 1, which follows the text's first token.
    pub positions: Vec<Difference>,
    /// The size of the smaller vocabulary, if the two models pad their vocabularies to different sizes. Only the tokens
    /// with ids below this are compared. It is `None` if the sizes are equal.
    pub shared_tokens: Option<usize>,
    conditions: String,
    walk: Walk,
}

/// Two `Diff` values are equal if they compare the same models and arithmetics on the same text. How many positions
/// they have scored so far is ignored.
impl PartialEq for Diff {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.passage, &other.passage) && self.sources == other.sources
    }
}

impl Diff {
    /// Sets up the comparison of two models that `record`, its saved form, describes. The saved results are reused if
    /// they were computed with the same models and arithmetics. Fails if the two models can't be compared.
    pub fn new(record: &DiffRecord, first: &Source, models: [&ModelInfo; 2]) -> Result<Self> {
        let DiffRecord { passage, versus, found } = record.clone();
        let sources = [first.clone(), versus.source(first).map_err(anyhow::Error::msg)?];
        let [own, other] = models.map(|model| &model.tokenizer.vocabulary);
        ensure!(
            own.hash() == other.hash() || own.shared_with(other).is_some(),
            "{} and {} have different vocabularies, so their charts can't be compared token by token",
            models[0].spec.short_name(),
            models[1].spec.short_name()
        );
        let side =
            |side: usize| format!("{} {}", sources[side].fingerprint(&models[side].hash), sources[side].arithmetic);
        let conditions = format!("{} {}", side(0), side(1));
        let windows = Windows::new(&passage, passage.ids.len(), &models);
        Ok(Self {
            windows,
            positions: Findings::under(found.as_ref(), &conditions),
            passage,
            versus,
            sources,
            shared_tokens: (own.len() != other.len()).then(|| own.len().min(other.len())),
            conditions,
            walk: Walk::in_windows(windows),
        })
    }

    pub fn record(&self) -> DiffRecord {
        let found = Some(Findings { under: self.conditions.clone(), places: self.positions[..].into() });
        DiffRecord { passage: self.passage.clone(), versus: self.versus.clone(), found }
    }

    /// Returns a name for each side of the comparison: its precision if both sides are the same model, and otherwise
    /// its model's name. The names appear on slides, so an absolute file path is never used.
    pub fn names(&self) -> [String; 2] {
        let [first, second] = &self.sources;
        let have_one_name = first.scorer.name() == second.scorer.name();
        [(first, "first"), (second, "second")].map(|(Source { scorer, arithmetic }, place)| match scorer.model() {
            _ if first.scorer == second.scorer => arithmetic.precision.name().into(),
            Some(model) if have_one_name && Path::new(&model.model).is_absolute() => {
                format!("the {place} {}", scorer.name())
            }
            Some(model) if have_one_name => model.model.clone(),
            _ => scorer.name(),
        })
    }

    pub fn at(&self, position: usize) -> Option<&Difference> {
        self.positions.get(position.checked_sub(1)?)
    }

    /// Returns each position at which the two models' top tokens differ, with the comparison of their predictions
    /// there.
    pub fn partings(&self) -> impl Iterator<Item = (usize, &Difference)> {
        (1..).zip(&self.positions).filter(|(_, difference)| difference.is_parting())
    }

    pub fn same_top(&self) -> Option<f64> {
        self.mean(|difference| f64::from(!difference.is_parting()))
    }

    pub fn mean_kl(&self) -> Option<f64> {
        self.mean(|difference| difference.kl)
    }

    fn mean(&self, of: impl Fn(&Difference) -> f64) -> Option<f64> {
        (!self.positions.is_empty()).then(|| self.positions.iter().map(of).sum::<f64>() / self.positions.len() as f64)
    }

    pub fn by_gap(&self) -> [GapBand; GAPS.len()] {
        let band = |index: usize| GapBand { from: GAPS[index], to: GAPS.get(index + 1).copied(), count: 0, flips: 0 };
        let mut bands = std::array::from_fn(band);
        for difference in &self.positions {
            let index = GAPS[1..].partition_point(|&from| difference.gap.is_none_or(|gap| gap >= from));
            let band: &mut GapBand = &mut bands[index];
            band.count += 1;
            band.flips += usize::from(difference.is_parting());
        }
        bands
    }
}

impl Job for Diff {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        let texts = self.sources.each_ref().map(|source| self.passage.text(source));
        let due = self.positions.len() + 1..self.passage.ids.len() + 1;
        let shared_tokens = self.shared_tokens;
        let compare = |place: Place| match shared_tokens {
            None => Difference::of(place.scores[0], place.scores[1]),
            Some(shared) => {
                let of_shared = |side: usize| Scores::new(place.scores[side].logits()[..shared].iter().copied());
                Difference::of(&of_shared(0), &of_shared(1))
            }
        };
        self.positions.extend(self.walk.step(engine, &texts, due, compare)?);
        Ok(())
    }

    fn abandon(&mut self, engine: &mut Engine) {
        self.walk.end(engine);
    }

    fn progress(&self) -> f64 {
        self.positions.len() as f64 / self.passage.ids.len() as f64
    }
}
