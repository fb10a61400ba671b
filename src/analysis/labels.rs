//! The chance of each of a classifier's labels, as a whole string in any of its spellings.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Job;
use super::answer::LabelReader;
use super::runs::{Run, Step};
use crate::scorer::{Engine, Prefix, Query};
use crate::token::{TokenId, Tokenizer, Vocabulary};

const SPELLINGS_A_STEP: usize = 16;

/// Labels as one model reads them.
#[derive(Debug)]
pub struct Labels {
    names: Vec<String>,
    reader: LabelReader,
    vocabulary: Arc<Vocabulary>,
    /// Each with the index of its label.
    spellings: Vec<(usize, Vec<TokenId>)>,
}

impl PartialEq for Labels {
    fn eq(&self, other: &Self) -> bool {
        (&self.names, &self.spellings) == (&other.names, &other.spellings)
    }
}

impl Labels {
    /// A label is spelled as given, in lower case, with a capital and in capitals, each with and without a space before it.
    pub fn new(names: &[String], tokenizer: &Tokenizer) -> Result<Self> {
        let mut spellings = Vec::new();
        // A server's tokens are matched by their text.
        for (index, name) in names.iter().enumerate().filter(|_| tokenizer.vocabulary.learned().is_none()) {
            let lower = name.to_lowercase();
            let (initial, rest) = lower.split_at(lower.ceil_char_boundary(1));
            for case in [name.clone(), lower.clone(), initial.to_uppercase() + rest, name.to_uppercase()] {
                for text in [format!(" {case}"), case] {
                    // A few texts are two different tokens.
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
        Ok(Self {
            names: names.into(),
            reader: LabelReader::new(names),
            vocabulary: tokenizer.vocabulary.clone(),
            spellings,
        })
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The index of the label that the reply gives.
    pub fn answer(&self, reply: &[TokenId]) -> Option<usize> {
        self.reader.read(&self.vocabulary.text(reply)).map(|mention| mention.label)
    }

    /// Whether no further token could change that.
    pub fn is_settled(&self, reply: &[TokenId]) -> bool {
        let has_ended = reply.last().is_some_and(|&last| self.vocabulary.is_stop(last));
        has_ended || (self.vocabulary.is_whole_text(reply) && self.reader.is_settled(&self.vocabulary.text(reply)))
    }

    /// How many of the reply's tokens have a say in its answer.
    pub fn deciding_tokens(&self, reply: &[TokenId]) -> usize {
        (1..reply.len()).find(|&length| self.is_settled(&reply[..length])).unwrap_or(reply.len())
    }

    /// From a server: what the tokens that it showed give to each label, along these steps of its reply.
    /// A spelling of several tokens counts only where the reply itself begins it, and a label is unknown if others may add over a tenth.
    fn among_seen(&self, steps: &[Step]) -> Vec<Option<f64>> {
        let vocabulary = &self.vocabulary;
        let mut chances: Vec<Option<f64>> = vec![None; self.names.len()];
        let names: Vec<String> = self.names.iter().map(|name| name.to_lowercase()).collect();
        let mut begun = String::new();
        let mut reached = 1.0;
        let mut unfollowed = vec![0.0; names.len()];
        for step in steps {
            let with = |id| begun.clone() + &vocabulary.token_text(id).to_lowercase();
            let label = |text: &str| names.iter().position(|name| name == text.strip_prefix(' ').unwrap_or(text));
            for (id, log_probability) in step.summary.seen() {
                let chance = reached * log_probability.exp();
                let text = with(id);
                let Some(index) = label(&text) else {
                    let start = text.trim_start_matches(' ');
                    let begins = |name: &String| id != step.id && !start.is_empty() && name.starts_with(start);
                    unfollowed
                        .iter_mut()
                        .zip(&names)
                        .filter(|(_, name)| begins(name))
                        .for_each(|(sum, _)| *sum += chance);
                    continue;
                };
                *chances[index].get_or_insert(0.0) += chance;
                if let Some(shorter) = label(&begun).and_then(|shorter| chances[shorter].as_mut()) {
                    *shorter -= chance;
                }
            }
            begun = with(step.id);
            reached *= step.raw_probability().unwrap_or(0.0);
            if !names.iter().any(|name| name.starts_with(begun.trim_start_matches(' '))) {
                break;
            }
        }
        let if_known = |(chance, unfollowed): (Option<f64>, f64)| chance.filter(|chance| unfollowed <= chance / 10.0);
        chances.into_iter().zip(unfollowed).map(if_known).collect()
    }

    /// The label that the reply gives, and the tokens that hold it.
    fn find(&self, reply: &[TokenId]) -> Option<(usize, Range<usize>)> {
        let mention = self.reader.read(&self.vocabulary.text(reply))?;
        let token_with =
            |byte| (0..reply.len()).find(|&step| self.vocabulary.text(&reply[..=step]).to_lowercase().len() > byte);
        Some((mention.label, token_with(mention.bytes.start)?..token_with(mention.bytes.end - 1)? + 1))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LabelChances {
    pub position: usize,
    /// In the order of the labels. `None` for one that a server didn't show.
    pub probabilities: Vec<Option<f64>>,
}

impl LabelChances {
    /// Between the two likeliest, as a gap between logits. `None` without a second that has a chance.
    pub fn gap(&self) -> Option<f64> {
        let mut best: Vec<f64> = self.probabilities.iter().copied().collect::<Option<_>>()?;
        best.sort_by(|a, b| b.total_cmp(a));
        Some((best.first()? / best.get(1)?).ln()).filter(|gap| gap.is_finite())
    }
}

#[derive(Clone)]
pub struct ScoreLabels {
    label_count: usize,
    /// Those of the labels, and the reply's own if it is another.
    spellings: Arc<[(usize, Vec<TokenId>)]>,
    /// Up to where the label goes.
    text: Prefix,
    /// Of each spelling so far.
    chances: Vec<f64>,
    /// From a server, the result itself.
    among_seen: Option<Vec<Option<f64>>>,
}

impl ScoreLabels {
    pub fn new(labels: &Labels, greedy: &Run) -> Self {
        let reply = greedy.ids();
        let found = labels.find(&reply);
        let step = found.as_ref().map_or(0, |(_, tokens)| tokens.start);
        let own = found.map(|(label, tokens)| (label, reply[tokens].to_vec()));
        let own = own.filter(|own| !labels.spellings.contains(own));
        Self {
            label_count: labels.names.len(),
            spellings: labels.spellings.iter().cloned().chain(own).collect(),
            text: greedy.start.then(&reply[..step]),
            chances: Vec::new(),
            among_seen: labels.vocabulary.learned().map(|_| labels.among_seen(&greedy.steps[step..])),
        }
    }

    /// Once it is done. What goes on to a longer label, as 1 does to 10, counts for that one alone.
    pub fn result(&self) -> LabelChances {
        let mut sums = vec![0.0; self.label_count];
        let all = || self.spellings.iter().zip(&self.chances);
        for ((label, ids), chance) in all() {
            sums[*label] += chance;
            let shorter = all().filter(|((_, other), _)| other.len() < ids.len() && ids.starts_with(other));
            if let Some(((shorter, _), _)) = shorter.max_by_key(|((_, other), _)| other.len()) {
                sums[*shorter] -= chance;
            }
        }
        let probabilities = self.among_seen.clone().unwrap_or_else(|| sums.into_iter().map(Some).collect());
        LabelChances { position: self.text.ids.len(), probabilities }
    }
}

impl Job for ScoreLabels {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        let due = || self.spellings.iter().skip(self.chances.len()).take(SPELLINGS_A_STEP).map(|(_, ids)| ids);
        let query = |ids: &Vec<TokenId>| Query {
            prefix: self.text.then(&ids[..ids.len() - 1]),
            from: self.text.ids.len(),
            owner: None,
        };
        let answers = engine.predict(&due().map(query).collect::<Vec<_>>())?;
        let pairs: Vec<_> = due().zip(answers).collect();
        let chances = engine.compute.map(&pairs, |_, (ids, scores)| {
            ids.iter().zip(scores).map(|(&id, scores)| scores.raw_probability(id)).product::<f64>()
        })?;
        self.chances.extend(chances);
        Ok(())
    }

    fn progress(&self) -> f64 {
        if self.among_seen.is_some() { 1.0 } else { self.chances.len() as f64 / self.spellings.len() as f64 }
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
        let tokenizer = &model.info.tokenizer;
        let labels = Labels::new(&["yes".into(), "no".into()], tokenizer)?;
        let start = prefix(&model, "so");
        let mut engine = engine(&model);
        let scores = engine.next(&start)?;
        let reply = Run::new(start, Settings::default(), Mode::Greedy, 0);
        let chances = ScoreLabels::new(&labels, &reply).finish(&mut engine, &|_| ())?.result();
        for (chance, ids) in chances.probabilities.into_iter().zip([[9, 10], [11, 12]]) {
            assert_close(chance.unwrap(), ids.map(|id| scores.raw_probability(id)).iter().sum(), 1e-12);
        }
        assert_says(Labels::new(&["é".into()], tokenizer), "no tokens for the label é");
        Ok(())
    }
}
