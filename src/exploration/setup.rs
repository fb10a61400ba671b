//! Everything that a call has settled: what to score, and every value in force.

use serde::Serialize;

use crate::backend::ModelSpec;
use crate::model::DEFAULT_CHAT_MODEL;
use crate::sampling::Settings;
use crate::sampling::random::random_seed;
use crate::scorer::{Arithmetic, Input, Resources};
use crate::text::mask::Mask;

/// In JSON, each value stands under its flag's name.
#[derive(Clone, Debug, Serialize)]
pub struct Setup {
    #[serde(flatten)]
    pub settings: Settings,
    #[serde(flatten)]
    pub arithmetic: Arithmetic,
    #[serde(flatten)]
    pub spec: ModelSpec,
    #[serde(flatten)]
    pub resources: Resources,
    /// Of what is shown. No figure depends on it, and no file sets it.
    pub mask: Mask,
}

impl Setup {
    /// With the default model for this kind of prompt.
    pub fn suited_to(self, input: &Input) -> Self {
        if input.is_chat() { Self { spec: ModelSpec::on_hub(DEFAULT_CHAT_MODEL), ..self } } else { self }
    }

    /// With these settings. Only a server can be left to choose some of them.
    pub fn with_settings(self, mut settings: Settings) -> Self {
        settings.sampling.given = settings.sampling.given.filter(|_| self.spec.host.address().is_some());
        Self { settings, ..self }
    }

    /// The models that it names, as a list.
    pub fn models(&self) -> Vec<ModelSpec> {
        vec![self.spec.clone()]
    }

    /// The defaults of the interface and of pictures.
    pub fn for_screen() -> Self {
        Self { mask: Mask::On, ..Self::fresh() }
    }

    /// The defaults, with both seeds chosen at random.
    pub fn fresh() -> Self {
        Self {
            settings: Settings { seed: random_seed(), ..Settings::default() },
            arithmetic: Arithmetic { server_seed: random_seed(), ..Arithmetic::default() },
            spec: ModelSpec::default(),
            resources: Resources::default(),
            mask: Mask::Off,
        }
    }
}
