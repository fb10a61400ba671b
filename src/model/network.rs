//! The traits for running a model's neural network, in its three usual steps: the embedding, a series of transformer
//! blocks, and the output layer.

use anyhow::{Result, bail};
use candle_core::Tensor;

use crate::kernels::{Footprint, Pass};

pub trait Network: Send + Sync {
    fn footprint(&self) -> Footprint;

    /// Runs the model on the new tokens of the forward pass `pass`. Returns one row of logits for each token whose
    /// logits were requested, or `None` if none were. The newly computed attention keys and values are stored in
    /// `pass`.
    fn forward(&self, pass: &mut Pass) -> Result<Option<Tensor>>;

    /// Runs the model on the single token of the forward pass `pass`, and applies the output layer to the residual
    /// stream after every transformer block. Returns one row of logits for each block.
    fn tap(&self, _pass: &mut Pass) -> Result<Tensor> {
        bail!("this model's layers can't be read")
    }
}

/// The separate steps of a model's neural network: the embedding, the two halves of each transformer block, and the
/// output layer. A type that implements them gets `Network::forward` automatically. In the methods, `x` is the residual
/// stream, with one row for each token.
pub trait Layers: Send + Sync {
    /// The data about the input tokens, such as their positions, that every transformer block needs besides the
    /// residual stream.
    type RowFacts;

    fn depth(&self) -> usize;

    fn footprint(&self) -> Footprint;

    fn embed(&self, pass: &Pass) -> Result<(Tensor, Self::RowFacts)>;

    /// Runs the first half of the transformer block with index `layer`. That half is usually attention. Returns the
    /// information that each token has gathered from itself and the tokens before it.
    fn attend(&self, pass: &mut Pass, layer: usize, x: &Tensor, facts: &Self::RowFacts) -> Result<Tensor>;

    /// Runs the second half of the transformer block with index `layer`. That half treats each token separately. It
    /// adds `gathered`, the result of `attend`, to the residual stream, and then adds the MLP's output.
    fn feed_forward(
        &self,
        pass: &mut Pass,
        layer: usize,
        x: &Tensor,
        gathered: &Tensor,
        facts: &Self::RowFacts,
    ) -> Result<Tensor>;

    /// Turns the residual stream into logits, by applying the final normalisation and the output layer.
    fn head(&self, pass: &Pass, x: &Tensor) -> Result<Tensor>;
}

impl<L: Layers> Network for L {
    fn footprint(&self) -> Footprint {
        Layers::footprint(self)
    }

    fn forward(&self, pass: &mut Pass) -> Result<Option<Tensor>> {
        let (mut x, facts) = self.embed(pass)?;
        for layer in 0..self.depth() {
            pass.check()?;
            pass.is_last_layer = layer + 1 == self.depth();
            let mut gathered = self.attend(pass, layer, &x, &facts)?;
            if pass.is_last_layer {
                let Some(outputs) = pass.keep_outputs([&x, &gathered])? else { return Ok(None) };
                [x, gathered] = outputs;
            }
            x = self.feed_forward(pass, layer, &x, &gathered, &facts)?;
        }
        pass.check()?;
        self.head(pass, &x).map(Some)
    }

    fn tap(&self, pass: &mut Pass) -> Result<Tensor> {
        let (mut x, facts) = self.embed(pass)?;
        let mut streams = Vec::new();
        for layer in 0..self.depth() {
            pass.check()?;
            let gathered = self.attend(pass, layer, &x, &facts)?;
            x = self.feed_forward(pass, layer, &x, &gathered, &facts)?;
            streams.push(x.clone());
        }
        let streams = pass.stack(&streams)?;
        self.head(pass, &streams)
    }
}
