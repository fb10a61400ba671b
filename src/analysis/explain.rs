//! The computation behind the `explain` command. It checks, token by token, whether a model could have written a given
//! reply under given sampling settings.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Job;
use super::passage::{Findings, Passage, Split};
use super::walk::{Place, Walk};
use super::windows::Windows;
use crate::backend::ModelInfo;
use crate::sampling::{Distribution, Sampling, Scores, Settings, Stage, schema};
use crate::scorer::{Compute, Engine, Prefix, ReplyWriter, Source, request_after, wait_until};
use crate::server::{PendingReply, Reply, ReplyRequest};
use crate::token::{TokenId, Vocabulary};

/// A token of the reply is reported as surprising if the model's own chance for it is below this, unless it was the top
/// token.
const SURPRISE: f64 = 0.01;

/// Whether the sampling stages would have kept a token of the reply as a candidate for the draw, or cut it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Kept,
    Cut(Stage),
    /// It can't be told whether the token would be cut, because that depends on scores that the server didn't show.
    #[default]
    Unknown,
}

/// What is known about one token of the reply that is being explained. A field is `None` if the reply was scored by a
/// server, and the server didn't show enough to compute that field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Explained {
    /// The token's rank once penalties and bias have been applied to the logits. The fields `gap` and `best` (the top
    /// token at this position) are also taken from those adjusted logits.
    pub rank: Option<usize>,
    pub raw_probability: Option<f64>,
    pub probability: Option<f64>,
    pub fate: Fate,
    pub gap: Option<f64>,
    /// The best token at this position, with the model's own chance for it.
    pub best: Option<(TokenId, f64)>,
    /// An upper bound on the token's chance. It is set only if a server gave no log-probability for the token, and
    /// didn't list it among its top tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_most: Option<f64>,
}

impl Explained {
    fn of(id: TokenId, distribution: &Distribution, sampling: &Sampling) -> Self {
        let (scores, ranking) = (distribution.scores(), distribution.ranking());
        let is_whole = scores.unseen().is_none();
        // A server shows only its top tokens. With a penalty or a bias, any token that it didn't show could overtake
        // the shown ones, so the ranks are unknown.
        let has_ranks = scores.ranked() > 0 && (is_whole || !sampling.has_penalty_or_bias());
        let rank = Some(distribution.rank_of(id)).filter(|&rank| has_ranks && rank <= scores.ranked());
        let is_exact = distribution.among_top().is_none() && distribution.problem().is_none();
        let fate = match rank {
            _ if cuts_nothing(sampling) => Fate::Kept,
            Some(rank) if is_exact => distribution.cut_by(rank).map_or(Fate::Kept, Fate::Cut),
            // The tokens that a server didn't show could only make top-p keep more tokens, so a cut by top-p is
            // uncertain. Those tokens don't affect what the temperature, top-k or min-p do.
            Some(rank) if sampling.active().all(Stage::is_basic) => match distribution.cut_by(rank) {
                Some(Stage::TopP) => Fate::Unknown,
                cut => cut.map_or(Fate::Kept, Fate::Cut),
            },
            None if has_ranks && is_exact && !distribution.keeps_unseen() => {
                distribution.cut_by(scores.ranked()).map_or(Fate::Unknown, Fate::Cut)
            }
            _ => Fate::Unknown,
        };
        let best = has_ranks.then(|| distribution.token_at(1));
        // A token that the server didn't list can't be likelier than the last token that it listed, nor than all the
        // unlisted tokens together.
        let at_most = match scores.unseen() {
            Some(unseen) if !scores.contains(id) && scores.ranked() > 0 => {
                Some(unseen.raw_probability.min(scores.raw_probability(scores.at_rank(scores.ranked()))))
            }
            _ => None,
        };
        Self {
            at_most,
            rank,
            raw_probability: scores.contains(id).then(|| scores.raw_probability(id)),
            probability: if is_exact { rank.map(|rank| distribution.probability(rank)) } else { None },
            fate,
            gap: if has_ranks && scores.ranked() > 1 { ranking.gap() } else { None },
            best: best.map(|best| (best, scores.raw_probability(best))),
        }
    }

    pub fn cut_by(&self) -> Option<Stage> {
        if let Fate::Cut(stage) = self.fate { Some(stage) } else { None }
    }

    /// Whether this token of the reply is the one that greedy sampling would take. Returns `None` if the top token at
    /// its position is unknown.
    pub fn is_greedy(&self) -> Option<bool> {
        self.best.map(|_| self.rank == Some(1))
    }

    /// Returns the model's own chance for the token. If a server didn't show that chance, returns an upper bound on it.
    pub fn chance_or_bound(&self) -> Option<f64> {
        self.raw_probability.or(self.at_most)
    }

    pub fn is_surprise(&self) -> bool {
        let is_unlikely = self.chance_or_bound().is_some_and(|chance| chance < SURPRISE) && self.rank != Some(1);
        is_unlikely || self.cut_by().is_some()
    }
}

fn cuts_nothing(sampling: &Sampling) -> bool {
    let only_shifts = |stage: Stage| stage == Stage::Temperature || (stage.adjusts() && stage != Stage::Schema);
    !sampling.is_greedy() && sampling.active().all(only_shifts) && !sampling.biases().iter().any(|bias| bias.is_ban())
}

/// The work of the `explain` command, as an exploration saves it: the prompt, the reply and any results so far.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExplainRecord {
    pub passage: Arc<Passage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub found: Option<Findings<Explained>>,
}

impl ExplainRecord {
    pub fn new(passage: Passage) -> Self {
        Self { passage: Arc::new(passage), found: None }
    }

    /// Whether `later` is a saved state of the `explain` command for the same reply as `self`, and differs at most by
    /// having more tokens scored.
    pub fn goes_on_in(&self, later: &Self) -> bool {
        self.passage == later.passage && Findings::go_on_in(self.found.as_ref(), later.found.as_ref())
    }

    pub fn check(&self) -> Result<()> {
        self.passage.check()?;
        let found = self.found.as_ref().map_or(0, |found| found.places.len());
        ensure!((found.max(1)..).contains(&self.passage.reply().len()), "an explained reply lacks tokens");
        Ok(())
    }
}

#[derive(Clone)]
pub struct Explain {
    pub passage: Arc<Passage>,
    pub source: Source,
    pub sampling: Sampling,
    pub windows: Windows,
    /// The result for each token of the reply that has been scored so far, in order.
    pub tokens: Vec<Explained>,
    vocabulary: Arc<Vocabulary>,
    conditions: String,
    walk: Walk,
    request: Option<PendingReply>,
}

/// Two `Explain` values are equal if they score the same text with the same model, arithmetic and sampling settings.
/// How many tokens they have scored so far is ignored.
impl PartialEq for Explain {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.passage, &other.passage) && (&self.source, &self.sampling) == (&other.source, &other.sampling)
    }
}

impl Explain {
    /// Sets up the scoring of the reply that is saved in `record`. The saved results are reused if they were computed
    /// with the same model, arithmetic and sampling settings.
    pub fn new(record: &ExplainRecord, source: Source, sampling: Sampling, model: &ModelInfo) -> Self {
        let passage = record.passage.clone();
        let settings = serde_json::json!(Settings::of(sampling.clone()));
        let conditions = format!("{} {} {settings}", source.fingerprint(&model.hash), source.arithmetic);
        let windows = Windows::new(&passage, passage.ids.len() - 1, &[model]);
        let mut explain = Self {
            windows,
            tokens: Findings::under(record.found.as_ref(), &conditions),
            vocabulary: model.tokenizer.vocabulary.clone(),
            passage,
            source,
            sampling,
            conditions,
            walk: Walk::in_windows(windows),
            request: None,
        };
        explain.read_seen();
        explain
    }

    pub fn record(&self) -> ExplainRecord {
        let found = Findings { under: self.conditions.clone(), places: self.tokens[..].into() };
        ExplainRecord { passage: self.passage.clone(), found: self.passage.seen.is_empty().then_some(found) }
    }

    /// Returns the position, the id and the result of each token of the reply that has been scored so far.
    pub fn places(&self) -> impl Iterator<Item = (usize, TokenId, &Explained)> + Clone {
        let first = self.passage.prompt_length;
        self.tokens.iter().enumerate().map(move |(index, token)| (first + index, self.passage.reply()[index], token))
    }

    pub fn at(&self, position: usize) -> Option<&Explained> {
        self.tokens.get(position.checked_sub(self.passage.prompt_length)?)
    }

    /// Whether the reply goes on past an end-of-text token or a stop text (a string that ends a reply), either of which
    /// would have ended it earlier.
    pub fn passes_an_end(&self) -> bool {
        let start = &self.passage.reply()[..self.passage.reply().len() - 1];
        // In a server's log, an end-of-text token can't be told from other special tokens, so a logged reply isn't
        // checked for end-of-text tokens.
        let is_log = !self.passage.seen.is_empty() && self.passage.split == Split::AsWritten;
        (!is_log && start.iter().any(|&id| self.vocabulary.is_stop(id)))
            || (!self.sampling.stop.is_empty() && self.sampling.find_stop(&self.vocabulary.text(start)).is_some())
    }

    /// Returns the token limit that the request set for its reply, if the reply is longer than that limit. Otherwise
    /// returns `None`.
    pub fn exceeded_limit(&self) -> Option<usize> {
        self.passage.length_limit.filter(|&limit| self.passage.reply().len() > limit)
    }

    /// Whether the temperature of 1 is only a guess, because the reply came from a server whose request set no
    /// temperature.
    pub fn assumes_temperature(&self) -> bool {
        self.passage.lacks_temperature && self.sampling.temperature() == 1.0
    }

    /// Whether the model could have written the given reply under these sampling settings. Returns `None` if that is
    /// unknown.
    pub fn is_possible(&self) -> Option<bool> {
        if self.passes_an_end() || self.exceeded_limit().is_some() {
            return Some(false);
        }
        if self.tokens.iter().any(|token| token.cut_by().is_some()) {
            // If the request had a constraint such as a schema, a token that a filter would cut doesn't prove the reply
            // impossible. The constraint acts before the filters, and may have left that token as the only candidate.
            return self.passage.constraint.is_none().then_some(false);
        }
        (self.is_done() && self.tokens.iter().all(|token| token.fate == Fate::Kept)).then_some(true)
    }

    pub fn perplexity(&self) -> Option<f64> {
        let sum: Option<f64> = self.tokens.iter().map(|token| token.raw_probability.map(f64::ln)).sum();
        Some((-sum? / self.tokens.len() as f64).exp()).filter(|perplexity| perplexity.is_finite())
    }

    pub fn greedy_share(&self) -> Option<f64> {
        let greedy: Option<usize> = self.tokens.iter().map(|token| token.is_greedy().map(usize::from)).sum();
        Some(greedy? as f64 / self.tokens.len() as f64).filter(|share| share.is_finite())
    }

    fn read(&self, before: &Prefix, id: TokenId, scores: &Arc<Scores>) -> Explained {
        Explained::of(id, &before.distribution(scores.clone(), &self.sampling, &self.vocabulary), &self.sampling)
    }

    fn read_seen(&mut self) {
        let passage = &self.passage;
        let read = |(position, summary)| match Scores::of_summary(summary) {
            Some(scores) => self.read(&passage.before(position, &self.source), passage.ids[position], &scores.into()),
            None if cuts_nothing(&self.sampling) => Explained { fate: Fate::Kept, ..Explained::default() },
            None => Explained::default(),
        };
        if !passage.seen.is_empty() {
            self.tokens = (passage.prompt_length..).zip(passage.seen.iter()).map(read).collect();
        }
    }

    fn ask_server(&mut self, writer: &mut dyn ReplyWriter, compute: &Compute) -> Result<()> {
        let prompt = self.passage.before(self.passage.prompt_length, &self.source);
        if self.request.is_none() {
            let given = Some(self.vocabulary.text(self.passage.reply()));
            self.request = Some(writer.start_reply(ReplyRequest { given, ..request_after(&prompt)? }));
        }
        let outcome = || self.request.as_ref().and_then(PendingReply::outcome);
        wait_until(compute, || outcome().is_some())?;
        let reply: Arc<Reply> = outcome().context("the request is still out")?.clone().map_err(|why| anyhow!(why))?;
        self.passage = Arc::new((*self.passage).clone().with_seen_reply(&reply.tokens));
        self.read_seen();
        Ok(())
    }
}

impl Job for Explain {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        if let Some((writer, compute)) = engine.writer(&self.source) {
            return self.ask_server(writer, compute);
        }
        let passage = &self.passage;
        let due = passage.prompt_length + self.tokens.len()..passage.ids.len();
        let read = |place: Place| {
            let (id, scores) = (passage.ids[place.position], place.scores[0]);
            let distribution = place.before().distribution(scores.clone(), &self.sampling, &self.vocabulary);
            match distribution.problem() {
                // If the reply breaks the schema, that isn't an error: the offending token is marked as cut, and the
                // later tokens are still scored.
                Some(problem) if problem != schema::HAS_LEFT => bail!("{problem}"),
                _ if !scores.contains(id) => bail!("id {id} is past the vocabulary"),
                _ => Ok(Explained::of(id, &distribution, &self.sampling)),
            }
        };
        let scored = self.walk.step(engine, &[passage.text(&self.source)], due, read)?;
        self.tokens.extend(scored.into_iter().collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    fn abandon(&mut self, engine: &mut Engine) {
        self.walk.end(engine);
    }

    fn progress(&self) -> f64 {
        self.tokens.len() as f64 / self.passage.reply().len() as f64
    }
}
