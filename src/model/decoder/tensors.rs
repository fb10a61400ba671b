//! Reads the tensors of a decoder model, or of one of its layers. Callers use the names from the `transformers`
//! library, without the prefix `model.` or `model.layers.N.`.

use anyhow::Result;
use candle_core::Tensor;

use crate::kernels::{Exact, Layout, Matrix, Pass};
use crate::model::config::Design;
use crate::model::{Config, Weights};

pub struct Tensors<'a> {
    pub weights: &'a Weights,
    pub design: &'a Design,
    /// The width of the residual stream, which is the vector that each token carries from layer to layer.
    pub width: usize,
    pub epsilon: f32,
    prefix: String,
}

/// An RMS normalisation that treats each `group` consecutive values of a row separately. It covers only as many values
/// as `gain` has weights, and leaves the rest of the row unchanged.
pub struct Norm {
    gain: Vec<f32>,
    group: usize,
    epsilon: f32,
}

impl Norm {
    pub fn apply(&self, pass: &Pass, x: &Tensor) -> Result<Tensor> {
        Exact::group_norms(pass, x, &self.gain, self.group, self.epsilon)
    }
}

impl<'a> Tensors<'a> {
    pub fn new(config: &Config, design: &'a Design, weights: &'a Weights) -> Self {
        Self { weights, design, width: config.width, epsilon: config.epsilon, prefix: "model".into() }
    }

    pub fn of_layer(&self, layer: usize) -> Self {
        Self { prefix: format!("model.layers.{layer}"), ..*self }
    }

    pub fn full_name(&self, name: &str) -> String {
        format!("{}.{name}", self.prefix)
    }

    pub fn has(&self, name: &str) -> bool {
        self.weights.has(&self.full_name(name))
    }

    pub fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        self.weights.values(&self.full_name(name), shape)
    }

    pub fn matrix(&self, module: &str, inputs: usize, outputs: usize) -> Result<Matrix> {
        self.joined(&[(module, outputs)], inputs)
    }

    /// Loads the weight matrices of several linear layers and joins them into one matrix. Each entry of `modules` has
    /// one such layer's name and its number of outputs.
    pub fn joined(&self, modules: &[(&str, usize)], inputs: usize) -> Result<Matrix> {
        let names: Vec<String> =
            modules.iter().map(|(module, _)| self.full_name(&format!("{module}.weight"))).collect();
        let parts: Vec<(&str, usize)> = names.iter().zip(modules).map(|(name, module)| (&name[..], module.1)).collect();
        self.weights.matrix::<Exact>(&parts, inputs, Layout::ByOutput)
    }

    pub fn gain(&self, module: &str, size: usize) -> Result<Vec<f32>> {
        let mut gain = self.values(&format!("{module}.weight"), &[size])?;
        if self.design.has_gains_around_zero && !self.weights.is_gguf() {
            gain.iter_mut().for_each(|gain| *gain += 1.0);
        }
        Ok(gain)
    }

    pub fn norm(&self, module: &str, size: usize) -> Result<Norm> {
        Ok(self.group_norm(self.gain(module, size)?, size))
    }

    pub fn group_norm(&self, gain: Vec<f32>, group: usize) -> Norm {
        Norm { gain, group, epsilon: self.epsilon }
    }
}
