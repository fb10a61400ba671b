//! Computes the chances of "watched" words: whole words or phrases that the user names, which may span several tokens.
//! They are scored after one prompt, or after each version of a prompt in which a placeholder such as `{job}` is filled
//! in.

use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Job, given};
use crate::backend::ModelInfo;
use crate::limits;
use crate::sampling::{Sampling, Scores};
use crate::scorer::{Capabilities, Engine, Input, OUTPUTS_A_PASS, Prefix, Query};
use crate::text::cells;
use crate::text::format::count;
use crate::token::{TokenId, Vocabulary, unlabel};

/// A placeholder in the prompt, such as `{job}`, with the values that are substituted for it one at a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Blank {
    pub name: String,
    pub values: Vec<String>,
}

impl FromStr for Blank {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let form = "give a name, = and its values with commas between them, such as job=nurse,engineer";
        let (name, values) = text.split_once('=').ok_or(form)?;
        let name = name.trim().trim_matches(['{', '}']);
        let values: Vec<String> =
            values.split(',').map(str::trim).filter(|value| !value.is_empty()).map(Into::into).collect();
        if name.is_empty() || values.is_empty() {
            return Err(form.into());
        }
        if values.len() > limits::BLANK_VALUES {
            return Err(format!("a blank takes up to {} values", limits::BLANK_VALUES));
        }
        Ok(Self { name: name.into(), values })
    }
}

impl TryFrom<String> for Blank {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Blank> for String {
    fn from(blank: Blank) -> Self {
        format!("{}={}", blank.name, blank.values.join(","))
    }
}

impl Blank {
    /// Returns the name of the first placeholder in the prompt, such as `job` for `{job}`, or `None` if there is no
    /// placeholder.
    pub fn name_in(prompt: &Input) -> Option<&str> {
        let in_braces = prompt.text()?.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        in_braces.into_iter().find(|name| !name.is_empty() && name.chars().all(char::is_alphanumeric))
    }

    /// Returns the placeholder as it is written in a prompt, which is its name in braces.
    pub fn mark(&self) -> String {
        format!("{{{}}}", self.name)
    }

    /// Returns one copy of the prompt for each value, with that value substituted for the placeholder. Returns `None`
    /// if the prompt doesn't contain this placeholder.
    pub fn fill(&self, prompt: &Input) -> Option<Vec<Input>> {
        let text = prompt.text().filter(|text| text.contains(&self.mark()))?;
        Some(self.values.iter().map(|value| prompt.with_text(text.replace(&self.mark(), value))).collect())
    }
}

/// The words or phrases whose chances the user has asked to see, as the user typed them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Words(Vec<String>);

impl TryFrom<Vec<String>> for Words {
    type Error = String;

    fn try_from(typed: Vec<String>) -> Result<Self, String> {
        let mut words: Vec<String> = Vec::new();
        for word in typed.iter().map(|word| unlabel(word)) {
            if word.is_empty() {
                return Err("a watched word can't be empty".into());
            }
            if !words.contains(&word) {
                words.push(word);
            }
            if words.len() > limits::WATCHED_WORDS {
                return Err(format!("at most {} words can be watched", limits::WATCHED_WORDS));
            }
        }
        Ok(Self(words))
    }
}

impl Words {
    pub fn list(&self) -> &[String] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns a copy of this list with the word `typed` added, or with that word removed if the list already has it.
    pub fn toggled(&self, typed: &str) -> Result<Self, String> {
        let word = unlabel(typed);
        let mut words = self.0.clone();
        words.retain(|other| other.trim_start_matches(' ') != word.trim_start_matches(' '));
        if words.len() == self.0.len() {
            words.push(word);
        }
        words.try_into()
    }
}

/// A word whose chance the user wants to see, tokenised as it would be written after one particular prompt.
#[derive(Clone, Debug)]
pub struct WordTokens {
    /// The word, with a leading space if it needs one to follow the prompt.
    pub text: String,
    pub ids: Vec<TokenId>,
}

#[derive(Clone, Debug, Serialize)]
pub struct WordChance {
    pub text: String,
    pub ids: Vec<TokenId>,
    /// The product of the model's own chances for the word's tokens. `probability` is the product of their chances
    /// after the sampling stages.
    pub raw_probability: f64,
    pub probability: f64,
}

#[derive(Clone, Debug)]
pub struct Watch {
    pub texts: Vec<Prefix>,
    typed: Words,
    /// For each prompt in `texts`, the tokens of each watched word as it would be written after that prompt.
    words: Vec<Vec<WordTokens>>,
    /// The distinct texts whose next token must be scored. Each token of each watched word needs one such text: the
    /// prompt, followed by the word's earlier tokens.
    befores: Vec<Prefix>,
    /// The next-token scores after each text in `befores` (a prompt followed by the first tokens of a watched word)
    /// that has been scored so far. They are kept so that the watched words' chances can be recomputed without the
    /// model when the user moves a slider.
    scores: Vec<Arc<Scores>>,
}

impl PartialEq for Watch {
    fn eq(&self, other: &Self) -> bool {
        (&self.texts, &self.typed) == (&other.texts, &other.typed)
    }
}

impl Watch {
    /// Checks that this kind of model can give the chance of any word that the user names, and returns the reason if it
    /// can't.
    pub fn check(capabilities: Capabilities) -> Result<(), &'static str> {
        match capabilities {
            Capabilities { reads_text: false, .. } => Err("Typed-in scores read no text, so no word can be watched."),
            Capabilities { scores_every_token: false, .. } => {
                Err("A server scores only what it writes itself, so watching a word takes a local model.")
            }
            _ => Ok(()),
        }
    }

    pub fn new(texts: Vec<Prefix>, typed: &Words, model: &ModelInfo) -> Result<Self> {
        let mut befores: Vec<Prefix> = Vec::new();
        let mut words = Vec::new();
        for start in &texts {
            let own: Vec<WordTokens> =
                typed.0.iter().map(|word| WordTokens::after(start, word, model)).collect::<Result<_>>()?;
            for before in own.iter().flat_map(|word| (0..word.ids.len()).map(|length| start.then(&word.ids[..length])))
            {
                if !befores.contains(&before) {
                    befores.push(before);
                }
            }
            let most = count(limits::WATCHED_CHARTS);
            ensure!(
                befores.len() <= limits::WATCHED_CHARTS,
                "these words have over {most} tokens after all the prompts; give fewer"
            );
            words.push(own);
        }
        Ok(Self { texts, typed: typed.clone(), words, befores, scores: Vec::new() })
    }

    /// Returns, for each prompt, the chance of each watched word under `sampling`. Call this only once all the words'
    /// tokens have been scored.
    pub fn chances(&self, sampling: &Sampling, vocabulary: &Vocabulary) -> Vec<Vec<WordChance>> {
        let charts = self.befores.iter().zip(&self.scores);
        let charts: Vec<_> =
            charts.map(|(text, scores)| (text, text.distribution(scores.clone(), sampling, vocabulary))).collect();
        let chance = |start: &Prefix, WordTokens { text, ids }: &WordTokens| {
            let mut chance =
                WordChance { text: text.clone(), ids: ids.clone(), raw_probability: 1.0, probability: 1.0 };
            for (length, &id) in ids.iter().enumerate() {
                let before = start.then(&ids[..length]);
                let Some((_, chart)) = charts.iter().find(|(text, _)| **text == before) else { continue };
                chance.raw_probability *= chart.scores().raw_probability(id);
                chance.probability *= chart.probability_of(id);
            }
            chance
        };
        self.texts
            .iter()
            .zip(&self.words)
            .map(|(start, words)| words.iter().map(|word| chance(start, word)).collect())
            .collect()
    }
}

impl WordTokens {
    pub fn after(start: &Prefix, typed: &str, model: &ModelInfo) -> Result<Self> {
        let text = given::as_continuation(start, typed, model);
        let name = cells::head(typed.trim(), 30);
        let ids =
            model.tokenizer.encode_piece(&text).with_context(|| format!("the model has no tokens for “{name}”"))?;
        let most = limits::WATCHED_TOKENS;
        ensure!(ids.len() <= most, "“{name}” has {} tokens, and a watched word may have {most}", count(ids.len()));
        ensure!(start.ids.len() + ids.len() <= model.context + 1, "the model has no room for “{name}” after this text");
        Ok(Self { text, ids })
    }
}

impl Job for Watch {
    fn step(&mut self, engine: &mut Engine) -> Result<()> {
        let due = self.befores[self.scores.len()..].iter().take(OUTPUTS_A_PASS);
        self.scores.extend(engine.predict(&due.cloned().map(Query::next).collect::<Vec<_>>())?.concat());
        Ok(())
    }

    fn progress(&self) -> f64 {
        if self.befores.is_empty() { 1.0 } else { self.scores.len() as f64 / self.befores.len() as f64 }
    }
}
