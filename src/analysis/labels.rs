//! Computes the chance that the model answers with each label. A label's chance covers all of its tokens, and is summed
//! over its spellings, such as `yes` and `␣Yes`.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::answer::Reader;
use super::runs::Run;
use super::schema_labels::SchemaLabels;
use super::seen_labels::LabelSearch;
use super::{Job, given};
use crate::backend::ModelInfo;
use crate::scorer::{Engine, Prefix, ScorerId};
use crate::token::{TokenId, Vocabulary};

const SPELLINGS_A_STEP: usize = 16;

/// The labels, with the token sequences by which one particular model can write them.
#[derive(Debug)]
pub struct Labels {
    names: Vec<String>,

    vocabulary: Arc<Vocabulary>,
    /// Every token sequence that spells a label, each with the index of that label in `names`.
    spellings: Vec<(usize, Vec<TokenId>)>,
}

impl Labels {
    /// Tokenises each label in several spellings: as given, in lower case, with an initial capital and in all capitals,
    /// each with and without a leading space. Fails if the model has no tokens for a label.
    pub fn new(names: &[String], model: &ModelInfo) -> Result<Self> {
        let tokenizer = &model.tokenizer;
        let capabilities = ScorerId::of(&model.spec).capabilities();
        let mut spellings = Vec::new();
        // A server's tokenizer isn't available, so no spellings are prepared for it. Its tokens are later matched to
        // the labels by their text.
        for (index, name) in names.iter().enumerate().filter(|_| capabilities.shows_tokenizer) {
            let lower = name.to_lowercase();
            let (initial, rest) = lower.split_at(lower.ceil_char_boundary(1));
            for case in [name.clone(), lower.clone(), initial.to_uppercase() + rest, name.to_uppercase()] {
                for text in [format!(" {case}"), case] {
                    // A vocabulary can have two different tokens with the same text, so every single token with this
                    // text is added, as well as the tokenizer's own encoding.
                    let single = tokenizer.vocabulary.spelled(&text).iter().map(|&id| vec![id]);
                    for ids in tokenizer.encode_piece(&text).into_iter().chain(single) {
                        if spellings.iter().all(|(_, known)| *known != ids) {
                            spellings.push((index, ids));
                        }
                    }
                }
            }
            ensure!(spellings.iter().any(|&(label, _)| label == index), "the model has no tokens for the label {name}");
        }
        Ok(Self { names: names.into(), vocabulary: tokenizer.vocabulary.clone(), spellings })
    }

    /// Returns the index of the label that `reply` answers with, and the range of the reply's tokens that spell that
    /// label. Returns `None` if the reply gives no label.
    fn find(&self, reader: &Reader, reply: &[TokenId]) -> Option<(usize, Range<usize>)> {
        let answer = reader.read(&self.vocabulary.text(reply))?;
        let label = self.names.iter().position(|name| *name == answer.text)?;
        let token_with = |byte| (0..reply.len()).find(|&step| self.vocabulary.text(&reply[..=step]).len() > byte);
        Some((label, token_with(answer.bytes.start)?..token_with(answer.bytes.end.checked_sub(1)?)? + 1))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LabelChances {
    pub position: usize,
    /// The chance of each label, in the order in which the labels were given. An entry is `None` if a server didn't
    /// show enough tokens to tell that label's chance.
    pub probabilities: Vec<Option<f64>>,
}

impl LabelChances {
    /// Returns the logarithm of the ratio between the chances of the two likeliest labels, which is comparable to a gap
    /// between logits. Returns `None` if any label's chance is unknown, or if fewer than two labels have a positive
    /// chance.
    pub fn gap(&self) -> Option<f64> {
        let mut best: Vec<f64> = self.probabilities.iter().copied().collect::<Option<_>>()?;
        best.sort_by(|a, b| b.total_cmp(a));
        Some((best.first()? / best.get(1)?).ln()).filter(|gap| gap.is_finite())
    }
}

#[derive(Clone)]
pub struct ScoreLabels {
    /// The position at which the label begins in the reply, counting from the start of the prompt.
    position: usize,
    method: Method,
}

#[derive(Clone)]
enum Method {
    Spelled(Spellings),
    /// The method for a server: the labels' chances are collected from the top tokens that the server shows, because a
    /// server can't score a text that it didn't write.
    Searched(LabelSearch),
    UnderSchema(SchemaLabels),
}

impl ScoreLabels {
    pub fn new(labels: &Labels, reader: &Reader, greedy: &Run) -> Self {
        let greedy = &greedy.answering();
        let reply = greedy.ids();
        let found = labels.find(reader, &reply);
        let step = found.as_ref().map_or(0, |(_, tokens)| tokens.start);
        let text = greedy.start.then(&reply[..step]);
        let position = text.ids.len();
        let Labels { names, vocabulary, spellings } = labels;
        let method =
            if let Some(schema) = greedy.settings.sampling.schema.as_ref().filter(|schema| schema.check().is_ok()) {
                Method::UnderSchema(SchemaLabels::new(names, schema, vocabulary, &text, &greedy.steps[step..]))
            } else if text.source.scorer.capabilities().scores_every_token {
                let own =
                    found.map(|(label, tokens)| (label, reply[tokens].to_vec())).filter(|own| !spellings.contains(own));
                let spellings = spellings.iter().cloned().chain(own).collect();
                Method::Spelled(Spellings { label_count: names.len(), spellings, text, chances: Vec::new() })
            } else {
                Method::Searched(LabelSearch::new(names, vocabulary, &text, &greedy.steps[step..]))
            };
        Self { position, method }
    }

    /// Returns the chance that the model answers with each label. Call this only once the computation has finished.
    pub fn result(&self) -> LabelChances {
        let probabilities = match &self.method {
            Method::Spelled(spellings) => spellings.sums().into_iter().map(Some).collect(),
            Method::Searched(search) => search.chances(),
            Method::UnderSchema(search) => search.chances(),
        };
        LabelChances { position: self.position, probabilities }
    }
}

impl Job for ScoreLabels {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        match &mut self.method {
            Method::Spelled(spellings) => spellings.step(engine),
            Method::Searched(search) => search.step(engine),
            Method::UnderSchema(search) => search.step(engine),
        }
    }

    fn progress(&self) -> f64 {
        match &self.method {
            Method::Spelled(spellings) => spellings.progress(),
            Method::Searched(search) => search.progress(),
            Method::UnderSchema(search) => search.progress(),
        }
    }
}

/// Makes a local model score each spelling of each label, such as `yes` and `␣Yes`, as a continuation of the text that
/// comes before the label.
#[derive(Clone)]
struct Spellings {
    label_count: usize,
    /// The token sequences to score, each with the index of the label that it spells. They cover each label in its
    /// usual capitalisations, with and without a leading space, and also the tokens that the reply itself used for its
    /// label if those are different.
    spellings: Arc<[(usize, Vec<TokenId>)]>,
    /// The prompt and the reply, up to the position at which the label begins.
    text: Prefix,
    /// The chance of each token sequence in `spellings` (one way to write a label) that has been scored so far.
    chances: Vec<f64>,
}

impl Spellings {
    /// Returns each label's chance, summed over its spellings. If one label's tokens are the beginning of another's, as
    /// with "1" and "10", the longer label's chance is subtracted from the shorter one's.
    fn sums(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.label_count];
        let all = || self.spellings.iter().zip(&self.chances);
        for ((label, ids), chance) in all() {
            sums[*label] += chance;
            let shorter = all().filter(|((_, other), _)| other.len() < ids.len() && ids.starts_with(other));
            if let Some(((shorter, _), _)) = shorter.max_by_key(|((_, other), _)| other.len()) {
                sums[*shorter] -= chance;
            }
        }
        sums
    }
}

impl Job for Spellings {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        let due = self.spellings.iter().skip(self.chances.len()).take(SPELLINGS_A_STEP).map(|(_, ids)| &ids[..]);
        let due: Vec<&[TokenId]> = due.collect();
        let chances = given::score(engine, &self.text, &due, |_, id, scores| scores.raw_probability(id))?;
        self.chances.extend(chances.iter().map(|each| each.iter().product::<f64>()));
        Ok(())
    }

    fn progress(&self) -> f64 {
        self.chances.len() as f64 / self.spellings.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::runs::Mode;
    use crate::sampling::Settings;
    use crate::testing::{Tiny, assert_close, assert_says, engine, prefix, sentencepiece};

    #[test]
    fn a_label_has_the_chance_of_its_bytes_with_a_sentencepiece_tokenizer() -> Result<()> {
        let model = Tiny::llama().load_beside(&[("tokenizer.json", &sentencepiece())]);
        let labels = Labels::new(&["yes".into(), "no".into()], &model.info)?;
        let start = prefix(&model, "so");
        let mut engine = engine(&model);
        let scores = engine.next(&start)?;
        let reply = Run::new(start, Settings::default(), Mode::Greedy, 0);
        let chances = ScoreLabels::new(&labels, &Reader::default(), &reply).finish(&mut engine, &|_| ())?.result();
        for (chance, ids) in chances.probabilities.into_iter().zip([[9, 10], [11, 12]]) {
            assert_close(chance.unwrap(), ids.map(|id| scores.raw_probability(id)).iter().sum(), 1e-12);
        }
        assert_says(Labels::new(&["é".into()], &model.info), "no tokens for the label é");
        Ok(())
    }
}
