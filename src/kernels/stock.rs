//! Implements a model's operations with the standard routines of the candle tensor library. They compute only in f32,
//! and the last bits of their results change with the shape of the batch.

use anyhow::Result;
use candle_core::{Device, Tensor};
use candle_transformers::utils::build_causal_mask;

use super::{BlockMatrix, Fill, Form, Heads, Layout, Lookback, Ops, Pass};

pub struct Stock;

fn vector(values: &[f32]) -> Result<Tensor> {
    Ok(Tensor::new(values, &Device::Cpu)?)
}

impl Ops for Stock {
    /// A weight matrix is a candle tensor of shape `[inputs, outputs]`, which may be a transposed view of the stored
    /// values.
    type Matrix = Tensor;

    fn matrix(Form { inputs, outputs, layout, .. }: Form, fill: Fill) -> Result<Tensor> {
        let mut values = vec![0.0; inputs * outputs];
        fill(&mut values)?;
        Ok(match layout {
            Layout::ByInput => Tensor::from_vec(values, (inputs, outputs), &Device::Cpu)?,
            Layout::ByOutput => Tensor::from_vec(values, (outputs, inputs), &Device::Cpu)?.t()?,
        })
    }

    fn in_place(_: BlockMatrix) -> Result<Tensor> {
        anyhow::bail!("--kernels stock reads only safetensors; leave it out")
    }

    fn embed(_: &Pass, table: &Tensor, ids: &[u32]) -> Result<Tensor> {
        Ok(table.t()?.embedding(&Tensor::new(ids, &Device::Cpu)?)?)
    }

    fn linear(_: &Pass, x: &Tensor, weight: &Tensor, bias: Option<&[f32]>) -> Result<Tensor> {
        let product = x.matmul(weight)?;
        Ok(if let Some(bias) = bias { product.broadcast_add(&vector(bias)?)? } else { product })
    }

    fn layer_norm(_: &Pass, x: &Tensor, gain: &[f32], bias: &[f32], epsilon: f32) -> Result<Tensor> {
        Ok(candle_nn::ops::layer_norm(x, &vector(gain)?, &vector(bias)?, epsilon)?)
    }

    fn linear_gelu(pass: &Pass, x: &Tensor, weight: &Tensor, bias: Option<&[f32]>) -> Result<Tensor> {
        Ok(Self::linear(pass, x, weight, bias)?.gelu()?)
    }

    fn linear_onto(pass: &Pass, stream: &Tensor, x: &Tensor, weight: &Tensor, bias: Option<&[f32]>) -> Result<Tensor> {
        Ok((stream + Self::linear(pass, x, weight, bias)?)?)
    }

    fn add(_: &Pass, x: &Tensor, y: &Tensor) -> Result<Tensor> {
        Ok((x + y)?)
    }

    fn attention(pass: &mut Pass, Lookback { start, .. }: Lookback, qkv: &Tensor, heads: Heads) -> Result<Tensor> {
        let width = heads.key_width();
        pass.remember(start, 2 * width, &qkv.flatten_all()?.to_vec1()?);
        let by_head = |x: Tensor| x.reshape(((), heads.query, heads.size))?.transpose(0, 1)?.contiguous();
        let mut mixed = Vec::new();
        let mut row = 0;
        for (span, text) in pass.spans.iter().zip(pass.keys_and_values(start, 2 * width)) {
            let new = span.new_tokens().len();
            let cached = Tensor::from_vec(text.concat(), (text.len(), 2 * width), &Device::Cpu)?;
            let queries = by_head(qkv.narrow(0, row, new)?.narrow(1, 0, width)?)?;
            let keys = by_head(cached.narrow(1, 0, width)?)?;
            let values = by_head(cached.narrow(1, width, width)?)?;
            let scores = (queries.matmul(&keys.t()?)? / (heads.size as f64).sqrt())?;
            let future = build_causal_mask(new, span.past.len(), &Device::Cpu)?.broadcast_as(scores.shape())?;
            let never = Tensor::new(f32::NEG_INFINITY, &Device::Cpu)?.broadcast_as(scores.shape())?;
            let weights = candle_nn::ops::softmax_last_dim(&future.where_cond(&never, &scores)?)?;
            mixed.push(weights.matmul(&values)?.transpose(0, 1)?.reshape((new, width))?);
            row += new;
        }
        Ok(Tensor::cat(&mixed, 0)?)
    }
}
