//! Loads a layer's feed-forward block, which is either a single MLP or a mixture of experts.

use anyhow::{Context, Result};

use super::tensors::Tensors;
use crate::kernels::{Exact, GatedMlp, Matrix};
use crate::model::config::MlpDesign;

pub enum Mlp {
    Dense(Box<GatedMlp>),
    Mixture { router: Matrix, experts: Vec<GatedMlp>, per_token: usize },
}

impl Mlp {
    pub fn load(tensors: &Tensors, design: MlpDesign) -> Result<Self> {
        let width = tensors.width;
        Ok(match design {
            MlpDesign::Dense { inner } => Self::Dense(Box::new(GatedMlp {
                activation: tensors.design.activation,
                gate: tensors.matrix("mlp.gate_proj", width, inner)?,
                up: tensors.matrix("mlp.up_proj", width, inner)?,
                down: tensors.matrix("mlp.down_proj", inner, width)?,
            })),
            MlpDesign::Fused { inner } => {
                Self::Dense(Box::new(fused(tensors, "shared_mlp", &[], inner)?.pop().context("a layer has no MLP")?))
            }
            MlpDesign::Mixture { inner, experts, per_token } => Self::Mixture {
                experts: fused(tensors, "block_sparse_moe", &[experts], inner)?,
                router: tensors.matrix("block_sparse_moe.router.layer", width, experts)?,
                per_token,
            },
        })
    }
}

/// Loads MLPs whose gate and up matrices are stored together in one tensor. `count` holds the number of experts, or is
/// empty if the tensor is for a single MLP.
fn fused(tensors: &Tensors, module: &str, count: &[usize], inner: usize) -> Result<Vec<GatedMlp>> {
    let stack = |part: &str, outputs, inputs, pieces| {
        let name = tensors.full_name(&format!("{module}.{part}.weight"));
        tensors.weights.stack::<Exact>(&name, count, [outputs, inputs], pieces)
    };
    let mut gates_and_ups = stack("input_linear", 2 * inner, tensors.width, 2)?.into_iter();
    let activation = tensors.design.activation;
    let block = |down| Some(GatedMlp { activation, gate: gates_and_ups.next()?, up: gates_and_ups.next()?, down });
    Ok(stack("output_linear", tensors.width, inner, 1)?.into_iter().filter_map(block).collect())
}
