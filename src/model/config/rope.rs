//! Reads the options for rotary position embedding (RoPE) from a model's config, and computes the rotation frequencies
//! from them.

use anyhow::{Context, Result, ensure};
use candle_transformers::models::llama::Llama3RopeConfig;
use serde_json::{Value, json};

use super::Json;

pub struct Rope {
    pub theta: f32,
    /// The fraction of each attention head's values to which rotary position embedding is applied. It is at most 1.
    pub share: f32,
    pub scaling: Scaling,
}

pub enum Scaling {
    None,
    /// With this scaling, every frequency of the rotary position embedding is divided by the given factor.
    Linear(f32),
    /// With this scaling, every frequency of the rotary position embedding is divided by the given factor, as with
    /// `Linear`. The frequencies are computed as if the whole attention head were rotated, but the pairs of values
    /// beyond the rotated fraction (`Rope::share`) get a frequency of 0.
    Proportional(f32),
    Llama3(Llama3RopeConfig),
}

impl Rope {
    /// Reads the rotary position embedding of a model that uses the same one in all layers and rotates whole heads.
    /// `theta` is the default for the option `rope_theta`.
    pub fn of_config(json: &Json, theta: f64) -> Result<Self> {
        let (name, parameters) = Self::parameters(json, theta)?;
        parameters.allow("partial_rotary_factor", &[json!(1.0), json!(1)]).context(name)?;
        Self::read(&parameters, &["default", "llama3"]).context(name)
    }

    /// Collects the options for rotary position embedding from the config of a model that has only one such embedding.
    /// Returns them with the name of the config section that they came from. Version 5 of `transformers` writes them
    /// all under `rope_parameters`, but a `rope_scaling` section, if there is one, is used in place of that whole
    /// section.
    pub fn parameters(json: &Json, theta: f64) -> Result<(&'static str, Json)> {
        let has_scaling = !json.0["rope_scaling"].is_null() && json.0["rope_scaling"] != json!({});
        let name = if has_scaling { "rope_scaling" } else { "rope_parameters" };
        let mut parameters = json.section(name)?;
        for option in ["rope_theta", "partial_rotary_factor"] {
            if parameters.0[option].is_null() {
                parameters.0[option] = json.0[option].clone();
            }
        }
        if parameters.0["rope_theta"].is_null() {
            parameters.0["rope_theta"] = json!(theta);
        }
        parameters.fill_in(json!({ "original_max_position_embeddings": json.0["max_position_embeddings"] }));
        Ok((name, parameters))
    }

    /// Reads a rotary position embedding from its section of the config. `kinds` lists the values of `rope_type` that
    /// the model's family supports.
    pub fn read(parameters: &Json, kinds: &[&str]) -> Result<Self> {
        let mut parameters = Json(parameters.0.clone());
        parameters.fill_in(json!({ "rope_type": parameters.0["type"] }));
        let factor = parameters.positive("factor")?.unwrap_or(1.0);
        if parameters.0["rope_type"] == "linear" && factor == 1.0 {
            parameters.0["rope_type"] = Value::Null;
        }
        parameters.allow("rope_type", &Vec::from_iter(kinds.iter().map(|kind| json!(kind))))?;
        let share = parameters.positive("partial_rotary_factor")?.unwrap_or(1.0);
        ensure!(share <= 1.0, "partial_rotary_factor must be at most 1, not {share}");
        let theta = parameters.number("rope_theta")?;
        let scaling = match parameters.0["rope_type"].as_str() {
            Some("linear") => Scaling::Linear(factor),
            Some("proportional") => Scaling::Proportional(factor),
            Some("llama3") => Scaling::Llama3(serde_json::from_value(parameters.0)?),
            _ => Scaling::None,
        };
        Ok(Self { theta, share, scaling })
    }

    pub fn llama3_scaling(&self) -> Option<Llama3RopeConfig> {
        if let Scaling::Llama3(scaling) = &self.scaling { Some(scaling.clone()) } else { None }
    }

    /// Returns the frequency at which rotary position embedding rotates each pair of an attention head's values, in
    /// radians per token position.
    pub fn frequencies(&self, head_size: usize) -> Vec<f32> {
        let turning = (head_size as f32 * self.share) as usize;
        let size = if let Scaling::Proportional(_) = self.scaling { head_size } else { turning };
        let frequency = |pair: usize| {
            let plain = libm::powf(self.theta, (2 * pair) as f32 / size as f32).recip();
            match &self.scaling {
                Scaling::None => plain,
                Scaling::Proportional(_) if pair >= turning / 2 => 0.0,
                Scaling::Linear(factor) | Scaling::Proportional(factor) => plain / factor,
                Scaling::Llama3(scaling) => {
                    // This is Llama 3's scaling of the rotary position embedding. It divides the low frequencies, which
                    // make few full turns within the original context length, by `factor`. It leaves the high
                    // frequencies alone, and interpolates for those in between.
                    let turns = scaling.original_max_position_embeddings as f32 * plain / std::f32::consts::TAU;
                    let kept = (turns - scaling.low_freq_factor) / (scaling.high_freq_factor - scaling.low_freq_factor);
                    plain * (kept.clamp(0.0, 1.0) + (1.0 - kept.clamp(0.0, 1.0)) / scaling.factor)
                }
            }
        };
        (0..size / 2).map(frequency).collect()
    }
}
