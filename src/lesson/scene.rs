//! What a lesson's step can set, or ask the learner to reach.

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

/// What a step sets, or asks the learner to reach. Each value is checked as it is read, so that a mistake is reported
/// with its own line.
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
    /// Whether the prompt is a user's message.
    chat: Option<bool>,
    system: Option<String>,
    reply_start: Option<String>,
    /// Whether the tokens are set apart, with those of a chat's template.
    #[serde(alias = "template")]
    pub tokens: Option<bool>,
    /// The text of a token that keeps a row on the chart, and that the step's words can give figures for. An empty text
    /// watches none.
    pub watch: Option<String>,
    /// Whole words whose chances are shown. An empty list takes them away.
    pub words: Option<Words>,
    /// Fills a blank in the prompt, for a table of prompts against those words.
    pub each: Option<Blank>,
    /// Whether there is a chart. The next three say whether each row has its score, the running total, or the steps
    /// from its score to its chance. All four hold for this step only.
    pub chart: Option<bool>,
    pub scores: Option<bool>,
    pub totals: Option<bool>,
    pub steps: Option<bool>,
    /// The user's text in Compare, followed by Compare's beams and its sweep. An empty text, 0 beams and `off` take
    /// them away.
    #[serde(deserialize_with = "yours")]
    pub yours: Option<Option<String>>,
    #[serde(deserialize_with = "beams")]
    pub beams: Option<Option<usize>>,
    #[serde(deserialize_with = "sweep")]
    pub sweep: Option<Option<Swept>>,
    /// A chart to set beside the live one for this step only. Its scene names only what differs.
    pub pin: Option<Box<Scene>>,
    /// Colours the prompt's words by their influence.
    pub influence: Option<bool>,
    /// The rows for Audit. Without them, it takes the built-in reviews.
    prompts: Option<Vec<String>>,
    /// A template that wraps each of Audit's rows.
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
    /// The biases, each written as `TEXT=X`. Together with `ban`, they replace those of the earlier steps.
    #[serde(deserialize_with = "biases")]
    bias: Option<Vec<Bias>>,
    #[serde(deserialize_with = "bans")]
    ban: Option<Vec<Bias>>,
    order: Option<Order>,
    pub seed: Option<u64>,
    pub server_seed: Option<u64>,
    pub precision: Option<Precision>,
    /// The precision that Diff compares the model with.
    pub versus: Option<Precision>,
    pub busy: Option<bool>,
    #[serde(deserialize_with = "noise")]
    pub noise: Option<f64>,
    pub curves: Option<bool>,
    pub ladder: Option<bool>,
    pub details: Option<bool>,
    pub pipeline: Option<bool>,
    layers: Option<bool>,
    /// Whether the Lab's precisions give way to the experts, for this step only.
    pub routers: Option<bool>,
    /// Shows the draw's strip, for this step only.
    pub strip: Option<bool>,
    /// Whether 100 draws are dealt, for this step only.
    pub deal: Option<bool>,
    /// How many tokens are drawn after the prompt, for this step only.
    pub draws: Option<u8>,
}

/// What is scored, and by which model if the lesson names one.
#[derive(Clone)]
pub struct Topic {
    pub input: Input,
    pub model: Option<ModelSpec>,
}

impl Topic {
    /// Gives the topic after these scenes. For each part, the last scene that sets it counts.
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

/// What these scenes give Audit, if they name rows or a wording.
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

    /// Whether the scene sets nothing but the four basic sliders, draws and a deal, which is all that a page's reader
    /// can do.
    pub fn is_only_sliders_and_draws(&self) -> bool {
        let Self { temperature, top_k, top_p, min_p, draws, deal, .. } = *self;
        *self == Self { temperature, top_k, top_p, min_p, draws, deal, ..Self::default() }
    }

    pub fn input(&self) -> Option<Input> {
        self.logits.clone().or(self.probs.clone()).map(Input::Typed).or(self.prompt.clone().map(Input::Text))
    }

    /// Gives `sampling` with this scene's settings laid over it.
    pub fn over(&self, mut sampling: Sampling) -> Sampling {
        sampling.order = self.order.unwrap_or(sampling.order);
        sampling.window = self.penalty_window.or(sampling.window);
        if self.bias.is_some() || self.ban.is_some() {
            sampling.turn_off(Stage::Bias);
        }
        for bias in self.bias.iter().chain(&self.ban).flatten() {
            // Each list was checked to be within half the limit.
            let _ = sampling.set_bias(bias.clone());
        }
        self.stages().fold(sampling, |sampling, (stage, value)| sampling.with(stage, value))
    }

    /// Gives the screen that is shown after this scene, if `shown` was shown before it.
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
