//! A `Scene` is the group of settings that a lesson's step applies, or asks the learner to reach: the prompt, the
//! model, the sliders, the view and so on.

use std::sync::Arc;

use clap::ValueEnum;
use serde::de::{DeserializeSeed, Error};
use serde::{Deserialize, Deserializer};
use strum::VariantArray;

use crate::analysis::given::Given;
use crate::analysis::sweep::Swept;
use crate::analysis::watch::{Blank, Words};
use crate::backend::ModelSpec;
use crate::exploration::ScreenId;
use crate::kernels::Precision;
use crate::limits;
use crate::prompts::{Frame, PromptSet, REVIEWS, Recipe, Wording};
use crate::sampling::{Bias, Order, Sampling, Stage, check_window};
use crate::scorer::{Input, List, Typed, check_noise};
use crate::text::fields::Checked;
use crate::token::{Chat, ChatMessage, USER};

/// The settings that a lesson's step applies (its `set` table in the lesson's TOML file), or asks the learner to reach
/// (its `try` table). Each value is validated while it is deserialised, so that a mistake is reported with its line in
/// the file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Scene {
    prompt: Option<String>,
    #[serde(deserialize_with = "logits")]
    logits: Option<Arc<Typed>>,
    #[serde(deserialize_with = "probs")]
    probs: Option<Arc<Typed>>,
    #[serde(deserialize_with = "model")]
    pub model: Option<ModelSpec>,
    /// Whether the prompt is sent as a user's message in a chat, and not as plain text to continue.
    chat: Option<bool>,
    system: Option<String>,
    reply_start: Option<String>,
    /// Whether the text is displayed as separate tokens, including the tokens that a chat template adds.
    #[serde(alias = "template")]
    pub tokens: Option<bool>,
    /// The text of a token that always has a row in the chart, however unlikely it is. A lesson's step can quote that
    /// token's numbers with placeholders such as `{watched.rank}`. An empty string removes the token that an earlier
    /// step set.
    pub watch: Option<String>,
    /// The watched words: words or phrases, possibly of several tokens, whose chances of coming next are shown. An
    /// empty list removes the words that the lesson's earlier steps set.
    pub words: Option<Words>,
    /// A placeholder in the prompt, such as `{job}`, with the values to substitute for it. The lesson's step then shows
    /// a table with the chance of each watched word after each version of the prompt.
    pub each: Option<Blank>,
    /// Whether the chart is shown. `scores`, `totals` and `steps` say whether each row of the chart also shows its
    /// logit, the running total of the chances, or the calculation from its logit to its chance. All four apply to this
    /// lesson step only.
    pub chart: Option<bool>,
    pub scores: Option<bool>,
    pub totals: Option<bool>,
    pub steps: Option<bool>,
    /// A continuation for the Compare view to score as the user's own text. The next fields also set up that view:
    /// `beams` is the width of its beam search, and `sweep` is the setting that it samples at a range of values. A
    /// lesson switches the three off with an empty string, 0 and `off` respectively, which are stored as `Some(None)`.
    #[serde(deserialize_with = "yours")]
    pub yours: Option<Option<String>>,
    #[serde(deserialize_with = "beams")]
    pub beams: Option<Option<usize>>,
    #[serde(deserialize_with = "sweep")]
    pub sweep: Option<Option<Swept>>,
    /// The settings for a second chart, which is shown beside the live chart during this step only. They need to list
    /// only what differs from the live chart.
    pub pin: Option<Box<Scene>>,
    /// Whether each word of the prompt is coloured by how much leaving it out would change the gap of a race.
    pub influence: Option<bool>,
    /// The texts that the Audit view checks. If no step gives any, the view uses the built-in sample reviews.
    prompts: Option<Vec<String>>,
    /// The template into which the Audit view inserts each of its texts to make a prompt.
    #[serde(deserialize_with = "wording")]
    wording: Option<Wording>,
    pub view: Option<ScreenId>,
    #[serde(deserialize_with = "stage::<{ Stage::Temperature as usize }, _>")]
    temperature: Option<f64>,
    #[serde(deserialize_with = "stage::<{ Stage::TopK as usize }, _>")]
    top_k: Option<f64>,
    #[serde(deserialize_with = "stage::<{ Stage::TopP as usize }, _>")]
    top_p: Option<f64>,
    #[serde(deserialize_with = "stage::<{ Stage::MinP as usize }, _>")]
    min_p: Option<f64>,
    #[serde(deserialize_with = "stage::<{ Stage::Repetition as usize }, _>")]
    repetition_penalty: Option<f64>,
    #[serde(deserialize_with = "stage::<{ Stage::Presence as usize }, _>")]
    presence_penalty: Option<f64>,
    #[serde(deserialize_with = "stage::<{ Stage::Frequency as usize }, _>")]
    frequency_penalty: Option<f64>,
    #[serde(deserialize_with = "stage::<{ Stage::Dry as usize }, _>")]
    dry: Option<f64>,
    #[serde(deserialize_with = "stage::<{ Stage::Typical as usize }, _>")]
    typical: Option<f64>,
    #[serde(deserialize_with = "stage::<{ Stage::TopNSigma as usize }, _>")]
    top_n_sigma: Option<f64>,
    #[serde(deserialize_with = "stage::<{ Stage::Xtc as usize }, _>")]
    xtc: Option<f64>,
    #[serde(deserialize_with = "window")]
    penalty_window: Option<usize>,
    /// The amounts to add to certain tokens' logits, each written in the file as `TEXT=X`. If a step sets `bias` or
    /// `ban`, all the biases and bans of earlier steps are discarded.
    #[serde(deserialize_with = "biases")]
    bias: Option<Vec<Bias>>,
    #[serde(deserialize_with = "bans")]
    ban: Option<Vec<Bias>>,
    order: Option<Order>,
    pub seed: Option<u64>,
    pub server_seed: Option<u64>,
    pub precision: Option<Precision>,
    /// The precision with which the Diff view compares the model.
    pub versus: Option<Precision>,
    pub busy: Option<bool>,
    #[serde(deserialize_with = "noise")]
    pub noise: Option<f64>,
    pub curves: Option<bool>,
    pub ladder: Option<bool>,
    pub details: Option<bool>,
    pub pipeline: Option<bool>,
    layers: Option<bool>,
    /// Whether the Lab's Precision panel shows which experts a mixture-of-experts model chooses in each precision, in
    /// place of its usual content. The value doesn't carry over to the lesson's later steps.
    pub routers: Option<bool>,
    /// Whether to show the strip, which lays the chart's bars end to end and marks where the next draw's random number
    /// falls. The value doesn't carry over to the lesson's later steps.
    pub strip: Option<bool>,
    /// Whether the next token is drawn 100 times, so that the chart shows how often each token came up. The value
    /// doesn't carry over to the lesson's later steps.
    pub deal: Option<bool>,
    /// How many tokens are drawn at random and appended to the prompt. The value doesn't carry over to the lesson's
    /// later steps.
    pub draws: Option<u8>,
}

/// The prompt (or typed-in scores) that is in effect at some step of a lesson, and the model to use if the lesson names
/// one.
#[derive(Clone)]
pub struct Topic {
    pub input: Input,
    pub model: Option<ModelSpec>,
}

impl Topic {
    /// Returns the prompt and the model that are in effect after a lesson has applied each of `scenes`, in order. If
    /// several scenes set the same field, the last one wins.
    pub fn of(scenes: &[&Scene]) -> Self {
        let latest = || scenes.iter().rev();
        let frame = frame(scenes);
        let input = match (latest().find_map(|scene| scene.input()).unwrap_or_default(), frame.is_chat) {
            (Input::Text(text), true) => {
                Input::Chat(frame.around(vec![ChatMessage::new(USER, &text)]).unwrap_or_else(|_| Chat::asking(&text)))
            }
            (input, _) => input,
        };
        Self { input, model: latest().find_map(|scene| scene.model.clone()) }
    }
}

fn frame(scenes: &[&Scene]) -> Frame {
    let latest = || scenes.iter().rev();
    let implies_chat = |scene: &Scene| scene.system.as_ref().or(scene.reply_start.as_ref()).map(|_| true);
    Frame {
        is_chat: latest().find_map(|scene| scene.chat.or(implies_chat(scene))) == Some(true),
        system: latest().find_map(|scene| scene.system.clone()),
        reply_start: latest().find_map(|scene| scene.reply_start.clone()),
        ..Frame::default()
    }
}

/// Builds the prompts for the Audit view from `scenes`, the settings of a lesson's steps. It uses the last `prompts`
/// field (the texts to audit) and the last `wording` field (the template for them) that any scene sets. Returns `None`
/// if neither field is set.
pub fn prompt_set(scenes: &[&Scene]) -> Option<anyhow::Result<PromptSet>> {
    let own = scenes.iter().rev().find_map(|scene| scene.prompts.as_ref());
    let wording = scenes.iter().rev().find_map(|scene| scene.wording.clone());
    let recipe = Recipe { templates: Vec::from_iter(wording), frame: frame(scenes), ..Recipe::default() };
    match own {
        Some(own) => Some(PromptSet::of_texts("the lesson's prompts", own.iter().map(String::as_str), &recipe)),
        None if recipe.templates.is_empty() => None,
        None => Some(PromptSet::of_texts("reviews", REVIEWS.lines(), &recipe)),
    }
}

impl Scene {
    pub fn changes_topic(&self) -> bool {
        self.input().is_some()
            || self.model.is_some()
            || self.chat.is_some()
            || self.system.is_some()
            || self.reply_start.is_some()
    }

    /// Whether these settings are limited to the temperature, top-k, top-p, min-p and drawing tokens (`draws` and
    /// `deal`). Those are the only things that the reader of an exported page can control.
    pub fn is_only_sliders_and_draws(&self) -> bool {
        let Self { temperature, top_k, top_p, min_p, draws, deal, .. } = *self;
        *self == Self { temperature, top_k, top_p, min_p, draws, deal, ..Self::default() }
    }

    pub fn input(&self) -> Option<Input> {
        self.logits.clone().or(self.probs.clone()).map(Input::Typed).or(self.prompt.clone().map(Input::Text))
    }

    /// Returns `sampling` with the sampling settings of this lesson step applied to it. Settings that the step doesn't
    /// mention are unchanged.
    pub fn over(&self, mut sampling: Sampling) -> Sampling {
        sampling.order = self.order.unwrap_or(sampling.order);
        sampling.window = self.penalty_window.or(sampling.window);
        if self.bias.is_some() || self.ban.is_some() {
            sampling.turn_off(Stage::Bias);
        }
        for bias in self.bias.iter().chain(&self.ban).flatten() {
            // `set_bias` can't fail by exceeding the limit on the number of biases, because the lesson's `bias` and
            // `ban` lists were each checked to have at most half that many entries when the file was read.
            let _ = sampling.set_bias(bias.clone());
        }
        self.stages().fold(sampling, |sampling, (stage, value)| sampling.with(stage, value))
    }

    /// Returns the view that is on screen once this step's settings are applied, given that `shown` was on screen
    /// before.
    pub fn screen_after(&self, shown: ScreenId) -> ScreenId {
        match (self.view.unwrap_or(shown), self.layers) {
            (ScreenId::Explore, Some(true)) => ScreenId::Layers,
            (ScreenId::Layers, Some(false)) => ScreenId::Explore,
            (screen, _) => screen,
        }
    }

    pub fn stages(&self) -> impl Iterator<Item = (Stage, f64)> {
        let values = [
            (Stage::Temperature, self.temperature),
            (Stage::TopK, self.top_k),
            (Stage::TopP, self.top_p),
            (Stage::MinP, self.min_p),
            (Stage::Repetition, self.repetition_penalty),
            (Stage::Presence, self.presence_penalty),
            (Stage::Frequency, self.frequency_penalty),
            (Stage::Dry, self.dry),
            (Stage::Typical, self.typical),
            (Stage::TopNSigma, self.top_n_sigma),
            (Stage::Xtc, self.xtc),
        ];
        values.into_iter().filter_map(|(stage, value)| Some((stage, value?)))
    }
}

fn stage<'de, const STAGE: usize, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    Checked(|value| Stage::VARIANTS[STAGE].check(value)).deserialize(from).map(Some)
}

fn window<'de, D: Deserializer<'de>>(from: D) -> Result<Option<usize>, D::Error> {
    Checked(check_window).deserialize(from).map(|tokens| Some(tokens as usize))
}

fn yours<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Option<String>>, D::Error> {
    let text = Some(String::deserialize(from)?).filter(|text| !text.is_empty());
    text.as_deref().map(Given::check_text).transpose().map(Some).map_err(D::Error::custom)
}

fn beams<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Option<usize>>, D::Error> {
    match usize::deserialize(from)? {
        beams @ ..=limits::BEAMS => Ok(Some((beams > 0).then_some(beams))),
        _ => Err(D::Error::custom(format!("beams takes a whole number from 0 to {}", limits::BEAMS))),
    }
}

fn sweep<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Option<Swept>>, D::Error> {
    let name = Some(String::deserialize(from)?).filter(|name| name != "off");
    let swept = name.map(|name| Swept::from_str(&name, false)).transpose();
    swept.map(Some).map_err(|_| D::Error::custom("sweep takes temperature, top-p or off"))
}

fn bias_list<E: Error>(texts: &[String], parse: fn(&str) -> Result<Bias, String>) -> Result<Option<Vec<Bias>>, E> {
    if texts.len() > limits::BIASES / 2 {
        return Err(E::custom(format!("this list takes up to {} tokens", limits::BIASES / 2)));
    }
    texts.iter().map(|text| parse(text)).collect::<Result<_, _>>().map(Some).map_err(E::custom)
}

fn biases<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<Bias>>, D::Error> {
    bias_list(&Vec::deserialize(from)?, Bias::parse)
}

fn bans<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<Bias>>, D::Error> {
    bias_list(&Vec::deserialize(from)?, Bias::ban)
}

fn model<'de, D: Deserializer<'de>>(from: D) -> Result<Option<ModelSpec>, D::Error> {
    ModelSpec::named(&String::deserialize(from)?).map(Some).map_err(D::Error::custom)
}

fn wording<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Wording>, D::Error> {
    Wording::parse(&String::deserialize(from)?).map(Some).map_err(D::Error::custom)
}

fn noise<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    Checked(check_noise).deserialize(from).map(Some)
}

fn typed<E: Error>(list: List) -> Result<Option<Arc<Typed>>, E> {
    Typed::try_from(list).map(|typed| Some(Arc::new(typed))).map_err(E::custom)
}

fn logits<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Arc<Typed>>, D::Error> {
    typed(List::Logits(String::deserialize(from)?))
}

fn probs<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Arc<Typed>>, D::Error> {
    typed(List::Probs(String::deserialize(from)?))
}
