//! All that a page's chart needs to know of one text. assets/page/rows.js reads it.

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

/// So many characters of the text after the prompt are shown.
const REPLY_CELLS: usize = 2000;

/// What keeps a row of its own on a chart.
#[derive(Clone, Default)]
pub struct Watching {
    pub words: Words,
    /// The model that splits those words into tokens.
    pub model: Option<Arc<ModelInfo>>,
    /// The token that a lesson is about.
    pub token: Option<TokenId>,
}

/// How many tokens of a place have their names recorded.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Naming {
    /// Every token up to this rank is named.
    pub best: usize,
    /// Further on, a token is named whenever the rank has grown by this factor.
    pub sample_step: f64,
}

#[derive(Default, Serialize)]
pub struct Place {
    /// The text after the prompt.
    reply: String,
    /// This is `None` where the text has ended.
    pub ladder: Option<Ladder>,
    /// The best score.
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
    /// Whether it is the token that a lesson is about, which needs no row of its own while it is among the best.
    is_one_token: bool,
    tokens: Vec<WordToken>,
}

#[derive(Serialize)]
struct WordToken {
    rank: usize,
    gap: f64,
    /// The scores among which it is drawn. The first token has those of the place.
    ladder: Option<Ladder>,
}

/// A place that has yet to be scored.
pub struct PlacePlan {
    pub text: Prefix,
    words: Vec<WordTokens>,
    token: Option<TokenId>,
}

impl Place {
    /// A place without scores. `spelling` is for a whole text.
    pub fn ended(text: &Prefix, spelling: &Spelling) -> Self {
        let (prompt, reply) = text.ids.split_at(text.ids.len() - text.reply_length);
        let reply = cells::tail(&spelling.after(prompt).pieces(reply).concat(), REPLY_CELLS);
        Self { reply: in_type(&reply, None), ..Self::default() }
    }

    /// Whether nothing can follow this text, because the model has ended it or has no more room.
    pub fn has_ended(text: &Prefix, scorer: &ScorerInfo) -> bool {
        let is_stop = text.reply_length > 0 && text.ids.last().is_some_and(|&last| scorer.vocabulary.is_stop(last));
        is_stop || text.ids.len() > scorer.context
    }
}

/// A token's label as a page has it. `spelling` is for what follows the text.
pub fn label(id: TokenId, spelling: &Spelling) -> String {
    in_type(&spelling.label(id), None)
}

impl PlacePlan {
    /// A word for which the model has no room after this text is left out.
    pub fn new(text: Prefix, watching: &Watching) -> Self {
        let split = |word: &String| WordTokens::after(&text, word, watching.model.as_ref()?).ok();
        Self { words: watching.words.list().iter().filter_map(split).collect(), token: watching.token, text }
    }

    /// The text itself, and then each text that comes before a later token of a watched word.
    pub fn queries(&self) -> impl Iterator<Item = Query> {
        let befores =
            self.words.iter().flat_map(|word| (1..word.ids.len()).map(|length| self.text.then(&word.ids[..length])));
        [self.text.clone()].into_iter().chain(befores).map(Query::next)
    }

    /// `answers` gives the scores for its queries, and `spelling` is for a whole text.
    pub fn place(&self, answers: &[Arc<Scores>], spelling: &Spelling, naming: Naming) -> Place {
        let (scores, mut later) = (&answers[0], answers[1..].iter());
        let next = spelling.after(&self.text.ids);
        let ladder = Ladder::of(scores);
        // A token without any chance has an endless gap, which JSON can't hold. It lies past the ladder's end anyway.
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
