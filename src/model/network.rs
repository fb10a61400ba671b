//! A model as its diagram draws it: embedding, blocks, head.

use anyhow::{Result, bail};
use candle_core::Tensor;

use crate::kernels::{Footprint, Pass};

pub trait Network: Send + Sync {
    fn footprint(&self) -> Footprint;

    /// The logits of the rows that want them, if any do. New keys and values stay in the pass.
    fn forward(&self, pass: &mut Pass) -> Result<Option<Tensor>>;

    /// For a pass of one token: the logits that the head makes of the stream after each block, one row a block.
    fn tap(&self, _pass: &mut Pass) -> Result<Tensor> {
        bail!("this model's layers can't be read")
    }
}

/// A family writes these parts, and gets `forward`. `x` is the residual stream, one row a token.
pub trait Layers: Send + Sync {
    /// What every block needs to know of the rows besides the stream, such as their positions.
    type RowFacts;

    fn depth(&self) -> usize;

    fn footprint(&self) -> Footprint;

    fn embed(&self, pass: &Pass) -> Result<(Tensor, Self::RowFacts)>;

    /// The first half of a block: what each row gathers from the tokens up to it.
    fn attend(&self, pass: &mut Pass, layer: usize, x: &Tensor, facts: &Self::RowFacts) -> Result<Tensor>;

    /// The second half, row by row: adds what was gathered to the stream, and then the MLP's output.
    fn feed_forward(
        &self,
        pass: &mut Pass,
        layer: usize,
        x: &Tensor,
        gathered: &Tensor,
        facts: &Self::RowFacts,
    ) -> Result<Tensor>;

    /// The final norm and the output layer.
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
