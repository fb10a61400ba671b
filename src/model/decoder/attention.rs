//! The attention step of one layer. It takes the normalised residual stream, and does everything up to, but not
//! including, the output projection.

use std::ops::Range;

use anyhow::Result;
use candle_core::Tensor;

use super::tensors::{Norm, Tensors};
use crate::kernels::{Exact, Footprint, Heads, Lookback, Matrix, Ops, Pass};
use crate::model::config::Attention;

pub struct AttentionLayer {
    /// The matrices for the queries, keys and values, joined into one. In a layer that reuses an earlier layer's keys
    /// and values, it computes only the queries.
    qkv: Matrix,
    bias: Option<Vec<f32>>,
    gates: Option<GateColumns>,
    head_norms: Option<Norm>,
    heads: Heads,
    rotation: Option<usize>,
    lookback: Lookback,
}

/// The column ranges that separate the output gates from the queries, keys and values. One matrix computes all of
/// these, and it puts each head's gate directly after that head's query. A gate is a vector whose sigmoid multiplies
/// the head's output.
struct GateColumns {
    qkv: Vec<Range<usize>>,
    gates: Vec<Range<usize>>,
}

impl AttentionLayer {
    /// Computes this layer's attention for the input `x`. `angles` has one table of rotation angles for each rotary
    /// position embedding that the model uses, in the order of `Design::rotations`.
    pub fn apply(&self, pass: &mut Pass, x: &Tensor, angles: &[Tensor]) -> Result<Tensor> {
        let mut qkv = Exact::linear(pass, x, &self.qkv, self.bias.as_deref())?;
        let mut gates = None;
        if let Some(columns) = &self.gates {
            gates = Some(Exact::columns(&qkv, &columns.gates)?);
            qkv = Exact::columns(&qkv, &columns.qkv)?;
        }
        if let Some(norms) = &self.head_norms {
            qkv = norms.apply(pass, &qkv)?;
        }
        if let Some(rotation) = self.rotation {
            qkv = Exact::rotate(pass, &qkv, &angles[rotation], self.heads)?;
        }
        let gathered = Exact::attention(pass, self.lookback, &qkv, self.heads)?;
        match gates {
            Some(gates) => Exact::times_sigmoid(pass, &gathered, &gates),
            None => Ok(gathered),
        }
    }

    pub fn load(tensors: &Tensors, attention: Attention, start: Footprint) -> Result<Self> {
        let Attention { heads, rotation, window, borrows_from } = attention;
        let (design, is_borrowed) = (tensors.design, borrows_from.is_some());
        let query_outputs = heads.query_width() * if design.has_output_gates { 2 } else { 1 };
        let mut parts = vec![("self_attn.q_proj", query_outputs)];
        if is_borrowed {
            // This layer reuses another layer's keys and values. Some files still include its own key and value
            // tensors, so those are marked as unneeded.
            for module in ["k_proj", "v_proj", "k_norm"] {
                tensors.weights.leave_unread(&tensors.full_name(&format!("self_attn.{module}.weight")));
            }
        } else {
            parts.extend([("self_attn.k_proj", heads.key_width()), ("self_attn.v_proj", heads.key_width())]);
        }
        let bias = || -> Result<Vec<f32>> {
            let biases = parts.iter().map(|(module, size)| tensors.values(&format!("{module}.bias"), &[*size]));
            Ok(biases.collect::<Result<Vec<_>>>()?.concat())
        };
        Ok(Self {
            qkv: tensors.joined(&parts, tensors.width)?,
            bias: design.has_qkv_bias.then(bias).transpose()?,
            gates: design.has_output_gates.then(|| GateColumns::new(heads, parts.iter().map(|part| part.1).sum())),
            head_norms: design.has_head_norms.then(|| head_norms(tensors, heads, is_borrowed)).transpose()?,
            heads,
            rotation,
            lookback: Lookback { start: start.keys_and_values, is_borrowed, window },
        })
    }
}

fn head_norms(tensors: &Tensors, heads: Heads, is_borrowed: bool) -> Result<Norm> {
    let mut gain = tensors.gain("self_attn.q_norm", heads.size)?.repeat(heads.query);
    if !is_borrowed {
        gain.extend(tensors.gain("self_attn.k_norm", heads.size)?.repeat(heads.key_value));
        if tensors.design.has_value_norms {
            gain.resize(gain.len() + heads.key_width(), 1.0);
        }
    }
    Ok(tensors.group_norm(gain, heads.size))
}

impl GateColumns {
    fn new(heads: Heads, outputs: usize) -> Self {
        let every_other = |first: usize| {
            (first..2 * heads.query).step_by(2).map(move |index| index * heads.size..(index + 1) * heads.size)
        };
        let keys_and_values = 2 * heads.query_width()..outputs;
        Self { qkv: every_other(0).chain([keys_and_values]).collect(), gates: every_other(1).collect() }
    }
}
