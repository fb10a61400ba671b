//! The complete configuration of one call of the program: the model to use, and the final value of every setting.

use serde::Serialize;

use crate::backend::ModelSpec;
use crate::model::DEFAULT_CHAT_MODEL;
use crate::sampling::Settings;
use crate::sampling::random::random_seed;
use crate::scorer::{Arithmetic, Input, Resources};
use crate::text::mask::Mask;

/// The model and all the settings that a command runs with. In JSON, each value's key is the name of the flag that sets
/// it.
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
    /// Whether obscene words are hidden in what is shown. This changes no computed number, and is never read from a
    /// saved file.
    pub mask: Mask,
}

impl Setup {
    /// Returns this configuration with the default chat model as its model if `input` is a chat, and unchanged
    /// otherwise.
    pub fn suited_to(self, input: &Input) -> Self {
        if input.is_chat() { Self { spec: ModelSpec::on_hub(DEFAULT_CHAT_MODEL), ..self } } else { self }
    }

    /// Returns this configuration with its settings replaced. `sampling.given` lists the settings that the user gave,
    /// so that a server can use its own defaults for the rest. That list is cleared unless the model is on a server.
    pub fn with_settings(self, mut settings: Settings) -> Self {
        settings.sampling.given = settings.sampling.given.filter(|_| self.spec.host.address().is_some());
        Self { settings, ..self }
    }

    /// Returns this configuration's model as a list with one entry, for functions that take a list of models.
    pub fn models(&self) -> Vec<ModelSpec> {
        vec![self.spec.clone()]
    }

    /// Returns the default configuration for the interactive program and for exported pictures. It is the general
    /// default, from `Setup::fresh`, except that obscene words are hidden.
    pub fn for_screen() -> Self {
        Self { mask: Mask::On, ..Self::fresh() }
    }

    /// Returns the default model and settings, with random values for the sampling seed and for the seed of the
    /// simulated server's load and noise.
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
