//! Defines `Place`, the data that a page's chart needs to show the next-token chances after one text.
//! `assets/page/rows.js` reads it.

use std::sync::Arc;

use serde::Serialize;

use super::ladder::Ladder;
use crate::analysis::watch::{WordTokens, Words};
use crate::backend::ModelInfo;
use crate::sampling::Scores;
use crate::scorer::{Prefix, Query, ScorerInfo};
use crate::text::{cells, in_type};
use crate::token::{Spelling, TokenId};
use crate::view::watched;

/// The maximum width of the reply that a page's chart shows, in terminal cells. A longer reply loses its start.
const REPLY_CELLS: usize = 2000;

/// The watched words, and the token that a lesson is about. These always get a row on a page's chart, however unlikely
/// they are.
#[derive(Clone, Default)]
pub struct Watching {
    pub words: Words,
    /// The model whose tokenizer splits `words` into tokens.
    pub model: Option<Arc<ModelInfo>>,
    /// The token that a lesson is about, if there is one.
    pub token: Option<TokenId>,
}

/// Says for which of a chart's tokens the page stores the string to display. Storing the strings of the whole
/// vocabulary would make the page too large.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Naming {
    /// The page stores the display string of every token up to this rank.
    pub best: usize,
    /// Beyond the rank `best`, the page stores the display strings of only some tokens: one each time the rank has
    /// grown by this factor.
    pub sample_step: f64,
}

#[derive(Default, Serialize)]
pub struct Place {
    /// The text after the prompt.
    reply: String,
    /// The scores of all possible next tokens, in compressed form. This is `None` if the text has ended, so that no
    /// token follows.
    pub ladder: Option<Ladder>,
    /// The score of the top token.
    best: f64,
    labels: Vec<String>,
    samples: Vec<(usize, String)>,
    words: Vec<Word>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Word {
    label: String,
    note: String,
    /// Whether this always-visible row of the chart is for the single token that a lesson is about, and not for a
    /// watched word. That token needs no extra row while it is among the chart's top tokens.
    is_one_token: bool,
    tokens: Vec<WordToken>,
}

#[derive(Serialize)]
struct WordToken {
    rank: usize,
    gap: f64,
    /// For one token of a watched word, the compressed scores of the whole vocabulary at that token's position. This is
    /// `None` for the word's first token, which uses the chart's own scores in `Place::ladder`.
    ladder: Option<Ladder>,
}

/// A text whose next-token scores are still to be computed, with the words to watch after it. Once the scores are
/// known, it becomes a `Place`, which is the data for a page's chart of that text.
pub struct PlacePlan {
    pub text: Prefix,
    words: Vec<WordTokens>,
    token: Option<TokenId>,
}

impl Place {
    /// Makes the chart data for a text that no token follows, so it has the reply but no scores. `spelling` turns
    /// tokens into display strings, and must assume that no text precedes them.
    pub fn ended(text: &Prefix, spelling: &Spelling) -> Self {
        let (prompt, reply) = text.ids.split_at(text.ids.len() - text.reply_length);
        let reply = cells::tail(&spelling.after(prompt).pieces(reply).concat(), REPLY_CELLS);
        Self { reply: in_type(&reply, None), ..Self::default() }
    }

    /// Returns whether no token can follow `text`, because the model has written an end token or its context is full.
    pub fn has_ended(text: &Prefix, scorer: &ScorerInfo) -> bool {
        let is_stop = text.reply_length > 0 && text.ids.last().is_some_and(|&last| scorer.vocabulary.is_stop(last));
        is_stop || text.ids.len() > scorer.context
    }
}

/// Returns the string that a page shows for the token `id`. `spelling` must already have been given the text that the
/// token follows, with `Spelling::after`.
pub fn label(id: TokenId, spelling: &Spelling) -> String {
    in_type(&spelling.label(id), None)
}

impl PlacePlan {
    /// Plans the scoring of `text` and of the watched words after it. A word that wouldn't fit into the model's context
    /// is left out.
    pub fn new(text: Prefix, watching: &Watching) -> Self {
        let split = |word: &String| WordTokens::after(&text, word, watching.model.as_ref()?).ok();
        Self { words: watching.words.list().iter().filter_map(split).collect(), token: watching.token, text }
    }

    /// Returns the queries to send to the model. The first asks for the next-token scores after the text. For a watched
    /// word of several tokens, one more query asks for the scores of each token after the word's first.
    pub fn queries(&self) -> impl Iterator<Item = Query> {
        let befores =
            self.words.iter().flat_map(|word| (1..word.ids.len()).map(|length| self.text.then(&word.ids[..length])));
        [self.text.clone()].into_iter().chain(befores).map(Query::next)
    }

    /// Builds the chart data from the model's scores. `answers` has the scores for each query that `Self::queries`
    /// returned, in order. `spelling` turns tokens into display strings, and must assume that no text precedes them.
    pub fn place(&self, answers: &[Arc<Scores>], spelling: &Spelling, naming: Naming) -> Place {
        let (scores, mut later) = (&answers[0], answers[1..].iter());
        let next = spelling.after(&self.text.ids);
        let ladder = Ladder::of(scores);
        // A token with a chance of 0 is infinitely far behind the best, and JSON has no infinity, so the gap is capped.
        // The page doesn't mistake the capped gap for a real one, because it stores scores only for the ranks whose
        // chance is above 0.
        let token = |scores: &Scores, id, ladder| WordToken {
            rank: scores.rank_of(id),
            gap: scores.behind(id).min(f64::MAX),
            ladder,
        };
        let mut words = Vec::new();
        for WordTokens { text, ids } in &self.words {
            let mut tokens = Vec::from_iter(ids.first().map(|&id| token(scores, id, None)));
            tokens.extend(
                ids.iter().skip(1).zip(&mut later).map(|(&id, scores)| token(scores, id, Some(Ladder::of(scores)))),
            );
            let label = in_type(&spelling.mask.apply(&watched::label(text)), None);
            words.push(Word { label, note: watched::note(ids).unwrap_or_default(), is_one_token: false, tokens });
        }
        if let Some(id) = self.token {
            words.push(Word {
                label: label(id, &next),
                note: String::new(),
                is_one_token: true,
                tokens: vec![token(scores, id, None)],
            });
        }
        let further = |&rank: &usize| Some((rank as f64 * naming.sample_step).ceil() as usize);
        let sampled =
            std::iter::successors(Some(naming.best), further).skip(1).take_while(|&rank| rank <= ladder.count);
        Place {
            best: (scores.best() * 1e4).round() / 1e4,
            labels: scores.top(naming.best).iter().map(|&id| label(id, &next)).collect(),
            samples: sampled.map(|rank| (rank, label(scores.at_rank(rank), &next))).collect(),
            words,
            ladder: Some(ladder),
            ..Place::ended(&self.text, spelling)
        }
    }
}
