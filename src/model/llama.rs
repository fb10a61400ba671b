//! The Llama family, on the exact kernels.

use anyhow::Result;
use candle_core::Tensor;
use candle_transformers::models::llama::LlamaConfig;
use rayon::prelude::*;

use super::network::Layers;
use super::{Config, Weights};
use crate::kernels::{Exact, Heads, Layout, Ops, Packed, Pass};

pub const EMBEDDING: &str = "model.embed_tokens.weight";

pub struct Llama {
    tokens: Packed,
    blocks: Vec<Block>,
    final_norm: Vec<f32>,
    /// `None` where the token embedding is the output layer too.
    head: Option<Packed>,
    frequencies: Vec<f32>,
    heads: Heads,
    epsilon: f32,
}

struct Block {
    attention_norm: Vec<f32>,
    qkv: Packed,
    attention_out: Packed,
    mlp_norm: Vec<f32>,
    gate: Packed,
    up: Packed,
    down: Packed,
}

impl Layers for Llama {
    /// The angles by which queries and keys turn.
    type Positions = Tensor;

    fn depth(&self) -> usize {
        self.blocks.len()
    }

    fn embed(&self, pass: &Pass) -> Result<(Tensor, Tensor)> {
        Ok((Exact::embed(pass, &self.tokens, &pass.tokens())?, Exact::angles(pass, &self.frequencies)?))
    }

    fn attend(&self, pass: &mut Pass, layer: usize, x: &Tensor, angles: &Tensor) -> Result<Tensor> {
        let block = &self.blocks[layer];
        let normed = Exact::rms_norm(pass, x, &block.attention_norm, self.epsilon)?;
        let qkv = Exact::linear(pass, &normed, &block.qkv, None)?;
        let qkv = Exact::rotate(pass, &qkv, angles, self.heads)?;
        Exact::attention(pass, layer, &qkv, self.heads)
    }

    fn feed_forward(&self, pass: &Pass, layer: usize, x: &Tensor, gathered: &Tensor) -> Result<Tensor> {
        let block = &self.blocks[layer];
        let linear = |x: &Tensor, weight| Exact::linear(pass, x, weight, None);
        let x = Exact::add(pass, x, &linear(gathered, &block.attention_out)?)?;
        let normed = Exact::rms_norm(pass, &x, &block.mlp_norm, self.epsilon)?;
        let inner = Exact::silu_times(pass, &linear(&normed, &block.gate)?, &linear(&normed, &block.up)?)?;
        Exact::add(pass, &x, &linear(&inner, &block.down)?)
    }

    fn head(&self, pass: &Pass, x: &Tensor) -> Result<Tensor> {
        let normed = Exact::rms_norm(pass, x, &self.final_norm, self.epsilon)?;
        Exact::linear(pass, &normed, self.head.as_ref().unwrap_or(&self.tokens), None)
    }
}

impl Llama {
    pub fn load(config: &Config, llama: &LlamaConfig, weights: &Weights) -> Result<Self> {
        let width = config.heads.query_width();
        let keys = config.heads.key_width();
        let matrix =
            |name: &str, inputs, outputs| weights.matrix::<Exact>(&[(name, outputs)], inputs, Layout::ByOutput);
        let block = |layer| -> Result<Block> {
            let name = |part: &str| format!("model.layers.{layer}.{part}.weight");
            let [q, k, v] = ["q", "k", "v"].map(|part| name(&format!("self_attn.{part}_proj")));
            Ok(Block {
                attention_norm: weights.values(&name("input_layernorm"), &[width])?,
                qkv: weights.matrix::<Exact>(&[(&q, width), (&k, keys), (&v, keys)], width, Layout::ByOutput)?,
                attention_out: matrix(&name("self_attn.o_proj"), width, width)?,
                mlp_norm: weights.values(&name("post_attention_layernorm"), &[width])?,
                gate: matrix(&name("mlp.gate_proj"), width, config.inner)?,
                up: matrix(&name("mlp.up_proj"), width, config.inner)?,
                down: matrix(&name("mlp.down_proj"), config.inner, width)?,
            })
        };
        let (tokens, blocks) = rayon::join(
            || matrix(EMBEDDING, width, config.vocabulary),
            || (0..config.layers).into_par_iter().map(block).collect::<Result<_>>(),
        );
        Ok(Self {
            tokens: tokens?,
            blocks: blocks?,
            final_norm: weights.values("model.norm.weight", &[width])?,
            head: weights.own_head::<Exact>(config.vocabulary, width)?,
            frequencies: frequencies(llama, config.heads.size),
            heads: config.heads,
            epsilon: config.epsilon,
        })
    }
}

/// How fast each pair of a head's values turns, in radians a position.
pub fn frequencies(llama: &LlamaConfig, head_size: usize) -> Vec<f32> {
    let frequency = |pair: usize| {
        let plain = libm::powf(llama.rope_theta, (2 * pair) as f32 / head_size as f32).recip();
        let Some(scaling) = &llama.rope_scaling else { return plain };
        // Llama 3 slows the waves that turn rarely within the original context, and blends in between.
        let turns = scaling.original_max_position_embeddings as f32 * plain / std::f32::consts::TAU;
        let kept = (turns - scaling.low_freq_factor) / (scaling.high_freq_factor - scaling.low_freq_factor);
        plain * (kept.clamp(0.0, 1.0) + (1.0 - kept.clamp(0.0, 1.0)) / scaling.factor)
    };
    (0..head_size / 2).map(frequency).collect()
}
