//! One decoder for Llama, Qwen2, Qwen3 and Granite's mixture of experts, on the exact kernels.

use anyhow::Result;
use candle_core::Tensor;
use rayon::prelude::*;

use super::config::{DecoderOptions, Experts, Multipliers};
use super::network::Layers;
use super::{Config, Weights};
use crate::kernels::{Exact, GatedMlp, Heads, Layout, Matrix, Ops, Pass};

pub const EMBEDDING: &str = "model.embed_tokens.weight";

pub struct Decoder {
    tokens: Matrix,
    blocks: Vec<Block>,
    final_norm: Vec<f32>,
    /// `None` where the token embedding is the output layer too.
    head: Option<Matrix>,
    frequencies: Vec<f32>,
    heads: Heads,
    epsilon: f32,
    multipliers: Multipliers,
}

struct Block {
    attention_norm: Vec<f32>,
    qkv: Matrix,
    qkv_bias: Option<Vec<f32>>,
    /// The gains of every query and key, side by side.
    head_norms: Option<Vec<f32>>,
    attention_out: Matrix,
    mlp_norm: Vec<f32>,
    mlp: Mlp,
}

enum Mlp {
    Dense(Box<GatedMlp>),
    Mixture { router: Matrix, experts: Vec<GatedMlp>, per_token: usize },
}

impl Layers for Decoder {
    /// The angles by which queries and keys turn.
    type Positions = Tensor;

    fn depth(&self) -> usize {
        self.blocks.len()
    }

    fn embed(&self, pass: &Pass) -> Result<(Tensor, Tensor)> {
        let x = Exact::embed(pass, &self.tokens, &pass.tokens())?;
        Ok((Exact::times(pass, x, self.multipliers.embedding)?, Exact::angles(pass, &self.frequencies)?))
    }

    fn attend(&self, pass: &mut Pass, layer: usize, x: &Tensor, angles: &Tensor) -> Result<Tensor> {
        let block = &self.blocks[layer];
        let normed = Exact::rms_norm(pass, x, &block.attention_norm, self.epsilon)?;
        let mut qkv = Exact::linear(pass, &normed, &block.qkv, block.qkv_bias.as_deref())?;
        if let Some(gain) = &block.head_norms {
            qkv = Exact::head_norms(pass, &qkv, gain, self.heads, self.epsilon)?;
        }
        let qkv = Exact::rotate(pass, &qkv, angles, self.heads)?;
        Exact::attention(pass, layer, &qkv, self.heads)
    }

    fn feed_forward(&self, pass: &mut Pass, layer: usize, x: &Tensor, gathered: &Tensor) -> Result<Tensor> {
        let block = &self.blocks[layer];
        let factor = self.multipliers.residual;
        let x = Exact::scaled_linear_onto(pass, x, gathered, &block.attention_out, factor)?;
        let normed = Exact::rms_norm(pass, &x, &block.mlp_norm, self.epsilon)?;
        match &block.mlp {
            Mlp::Dense(mlp) => {
                Exact::scaled_linear_onto(pass, &x, &Exact::swiglu(pass, &normed, mlp)?, &mlp.down, factor)
            }
            Mlp::Mixture { router, experts, per_token } => {
                let scores = pass.routed(Exact::linear(pass, &normed, router, None)?, *per_token)?;
                let mixed = Exact::mix_experts(pass, &normed, &scores, experts, *per_token)?;
                Exact::add(pass, &x, &Exact::times(pass, mixed, factor)?)
            }
        }
    }

    fn head(&self, pass: &Pass, x: &Tensor) -> Result<Tensor> {
        let normed = Exact::rms_norm(pass, x, &self.final_norm, self.epsilon)?;
        let head = self.head.as_ref().unwrap_or(&self.tokens);
        match self.multipliers.logits {
            1.0 => Exact::logits(pass, &normed, head),
            // These are rounded twice, which no later rounding could repeat.
            factor => Exact::times(pass, Exact::linear(pass, &normed, head, None)?, factor),
        }
    }
}

impl Decoder {
    pub fn load(config: &Config, options: &DecoderOptions, weights: &Weights) -> Result<Self> {
        let block = |layer| Block::load(config, options, weights, &format!("model.layers.{layer}"));
        let (tokens, blocks) = rayon::join(
            || matrix(weights, EMBEDDING, config.width, config.vocabulary),
            || (0..config.layers).into_par_iter().map(block).collect::<Result<_>>(),
        );
        Ok(Self {
            tokens: tokens?,
            blocks: blocks?,
            final_norm: weights.values("model.norm.weight", &[config.width])?,
            head: weights.own_head::<Exact>(config.vocabulary, config.width)?,
            frequencies: options.frequencies(config.heads.size),
            heads: config.heads,
            epsilon: config.epsilon,
            multipliers: options.multipliers,
        })
    }
}

impl Block {
    fn load(config: &Config, options: &DecoderOptions, weights: &Weights, layer: &str) -> Result<Self> {
        let Config { width, heads, .. } = *config;
        let gain = |part: &str, size| weights.values(&format!("{layer}.{part}.weight"), &[size]);
        let parts = [("q", heads.query_width()), ("k", heads.key_width()), ("v", heads.key_width())];
        let named = |kind: &str| parts.map(|(part, size)| (format!("{layer}.self_attn.{part}_proj.{kind}"), size));
        let qkv_bias = || -> Result<Vec<f32>> {
            let parts = named("bias").into_iter().map(|(name, size)| weights.values(&name, &[size]));
            Ok(parts.collect::<Result<Vec<_>>>()?.concat())
        };
        let head_norms = || -> Result<Vec<f32>> {
            let queries = gain("self_attn.q_norm", heads.size)?.repeat(heads.query);
            Ok([queries, gain("self_attn.k_norm", heads.size)?.repeat(heads.key_value)].concat())
        };
        let qkv = named("weight");
        Ok(Self {
            attention_norm: gain("input_layernorm", width)?,
            qkv: weights.matrix::<Exact>(
                &qkv.each_ref().map(|(name, size)| (&name[..], *size)),
                width,
                Layout::ByOutput,
            )?,
            qkv_bias: options.has_qkv_bias.then(qkv_bias).transpose()?,
            head_norms: options.has_head_norms.then(head_norms).transpose()?,
            attention_out: matrix(weights, &format!("{layer}.self_attn.o_proj.weight"), heads.query_width(), width)?,
            mlp_norm: gain("post_attention_layernorm", width)?,
            mlp: match options.experts {
                None => Mlp::dense(config, weights, layer)?,
                Some(experts) => Mlp::mixture(config, experts, weights, layer)?,
            },
        })
    }
}

impl Mlp {
    fn dense(&Config { width, inner, .. }: &Config, weights: &Weights, layer: &str) -> Result<Self> {
        let part =
            |part: &str, inputs, outputs| matrix(weights, &format!("{layer}.mlp.{part}_proj.weight"), inputs, outputs);
        let gate = part("gate", width, inner)?;
        Ok(Self::Dense(Box::new(GatedMlp { gate, up: part("up", width, inner)?, down: part("down", inner, width)? })))
    }

    fn mixture(config: &Config, Experts { count, per_token }: Experts, weights: &Weights, layer: &str) -> Result<Self> {
        let Config { width, inner, .. } = *config;
        let name = |part: &str| format!("{layer}.block_sparse_moe.{part}.weight");
        let mut gates_and_ups =
            weights.stack::<Exact>(&name("input_linear"), [count, 2 * inner, width], 2)?.into_iter();
        let downs = weights.stack::<Exact>(&name("output_linear"), [count, width, inner], 1)?;
        let expert = |down| Some(GatedMlp { gate: gates_and_ups.next()?, up: gates_and_ups.next()?, down });
        let experts = downs.into_iter().filter_map(expert).collect();
        Ok(Self::Mixture { router: matrix(weights, &name("router.layer"), width, count)?, experts, per_token })
    }
}

fn matrix(weights: &Weights, name: &str, inputs: usize, outputs: usize) -> Result<Matrix> {
    weights.matrix::<Exact>(&[(name, outputs)], inputs, Layout::ByOutput)
}
