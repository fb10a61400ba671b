//! The neural network of GPT-2. It can run on neartie's own kernels or on those of the `candle` library.

use anyhow::Result;
use candle_core::Tensor;
use rayon::prelude::*;

use super::config::Gpt2Shape;
use super::network::Layers;
use super::{Config, Weights};
use crate::kernels::{Footprint, Heads, Layout, Lookback, Ops, Pass};

pub const EMBEDDING: &str = "wte.weight";

pub struct Gpt2<O: Ops> {
    tokens: O::Matrix,
    positions: O::Matrix,
    blocks: Vec<Block<O>>,
    final_norm: Norm,
    /// The output layer's matrix. It is `None` if the model reuses its token embedding as the output layer.
    head: Option<O::Matrix>,
    heads: Heads,
}

struct Block<O: Ops> {
    attention_norm: Norm,
    qkv: Dense<O>,
    attention_out: Dense<O>,
    mlp_norm: Norm,
    up: Dense<O>,
    down: Dense<O>,
}

impl<O: Ops> Layers for Gpt2<O> {
    /// GPT-2's transformer blocks need no data about the tokens besides the residual stream, because position
    /// embeddings are added to the token embeddings before the first block.
    type RowFacts = ();

    fn footprint(&self) -> Footprint {
        Footprint { keys_and_values: self.blocks.len() * 2 * self.heads.key_width(), ..Footprint::default() }
    }

    fn depth(&self) -> usize {
        self.blocks.len()
    }

    fn embed(&self, pass: &Pass) -> Result<(Tensor, ())> {
        let tokens = O::embed(pass, &self.tokens, &pass.tokens())?;
        let positions = O::embed(pass, &self.positions, &pass.positions())?;
        Ok((O::add(pass, &tokens, &positions)?, ()))
    }

    fn attend(&self, pass: &mut Pass, layer: usize, x: &Tensor, _: &()) -> Result<Tensor> {
        let Block { attention_norm, qkv, .. } = &self.blocks[layer];
        let qkv = O::linear(pass, &attention_norm.apply::<O>(pass, x)?, &qkv.weight, Some(&qkv.bias))?;
        let lookback = Lookback { start: layer * 2 * self.heads.key_width(), ..Lookback::default() };
        O::attention(pass, lookback, &qkv, self.heads)
    }

    fn feed_forward(&self, pass: &mut Pass, layer: usize, x: &Tensor, gathered: &Tensor, _: &()) -> Result<Tensor> {
        let Block { attention_out, mlp_norm, up, down, .. } = &self.blocks[layer];
        let x = O::linear_onto(pass, x, gathered, &attention_out.weight, Some(&attention_out.bias))?;
        let inner = O::linear_gelu(pass, &mlp_norm.apply::<O>(pass, &x)?, &up.weight, Some(&up.bias))?;
        O::linear_onto(pass, &x, &inner, &down.weight, Some(&down.bias))
    }

    fn head(&self, pass: &Pass, x: &Tensor) -> Result<Tensor> {
        O::logits(pass, &self.final_norm.apply::<O>(pass, x)?, self.head.as_ref().unwrap_or(&self.tokens))
    }
}

impl<O: Ops> Gpt2<O> {
    pub fn load(config: &Config, shape: Gpt2Shape, weights: &Weights) -> Result<Self> {
        let width = config.width;
        let table = |name, rows| weights.matrix::<O>(&[(name, rows)], width, Layout::ByOutput);
        let norm = |name: &str| -> Result<Norm> {
            let part = |part| weights.values(&format!("{name}.{part}"), &[width]);
            Ok(Norm { gain: part("weight")?, bias: part("bias")?, epsilon: config.epsilon })
        };
        let block = |layer| -> Result<Block<O>> {
            let dense = |name, inputs, outputs| Dense::load(weights, &format!("h.{layer}.{name}"), inputs, outputs);
            Ok(Block {
                attention_norm: norm(&format!("h.{layer}.ln_1"))?,
                qkv: dense("attn.c_attn", width, 3 * width)?,
                attention_out: dense("attn.c_proj", width, width)?,
                mlp_norm: norm(&format!("h.{layer}.ln_2"))?,
                up: dense("mlp.c_fc", width, shape.inner)?,
                down: dense("mlp.c_proj", shape.inner, width)?,
            })
        };
        let (tokens, blocks) = rayon::join(
            || table(EMBEDDING, config.vocabulary),
            || (0..shape.layers).into_par_iter().with_max_len(1).map(block).collect::<Result<_>>(),
        );
        Ok(Self {
            tokens: tokens?,
            positions: table("wpe.weight", config.positions)?,
            blocks: blocks?,
            final_norm: norm("ln_f")?,
            head: weights.own_head::<O>(config.vocabulary, width)?,
            heads: shape.heads,
        })
    }
}

struct Norm {
    gain: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn apply<O: Ops>(&self, pass: &Pass, x: &Tensor) -> Result<Tensor> {
        O::layer_norm(pass, x, &self.gain, &self.bias, self.epsilon)
    }
}

struct Dense<O: Ops> {
    weight: O::Matrix,
    bias: Vec<f32>,
}

impl<O: Ops> Dense<O> {
    fn load(weights: &Weights, name: &str, inputs: usize, outputs: usize) -> Result<Self> {
        let weight = weights.matrix::<O>(&[(&format!("{name}.weight"), outputs)], inputs, Layout::ByInput)?;
        Ok(Self { weight, bias: weights.values(&format!("{name}.bias"), &[outputs])? })
    }
}
