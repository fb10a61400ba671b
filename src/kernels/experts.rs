//! A mixture-of-experts layer. A router picks a few feed-forward blocks, the experts, for each token, and the token
//! goes through only those blocks.

use serde::Serialize;

use super::linear::Linear;
use super::rowwise::{RowOp, exp};
use super::threads::share;
use super::{Matrix, Pass};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub enum Activation {
    #[default]
    Silu,
    /// The GELU activation, in its tanh approximation.
    Gelu,
}

impl Activation {
    /// Returns the operations that apply this activation to a row and then multiply it element by element by a second
    /// row.
    pub(super) fn then_times(self) -> &'static [RowOp<'static>] {
        match self {
            Self::Silu => &[RowOp::SiluTimes],
            Self::Gelu => &[RowOp::Gelu, RowOp::Multiply],
        }
    }
}

/// A gated feed-forward block, which computes `down(activation(gate(x)) · up(x))`.
pub struct GatedMlp {
    pub activation: Activation,
    pub gate: Matrix,
    pub up: Matrix,
    pub down: Matrix,
}

impl GatedMlp {
    /// Computes `activation(gate(x)) · up(x)`, which is the input of the block's final `down` matrix.
    pub(super) fn inner(&self, pass: &Pass, splits: &[usize], x: &[f32]) -> Vec<f32> {
        let up = Linear::plain(pass, splits, x, &self.up).compute();
        Linear { then: self.activation.then_times(), other: &up, ..Linear::plain(pass, splits, x, &self.gate) }
            .compute()
    }
}

/// The experts that one mixture-of-experts layer chose for one token. The part of the layer that makes this choice is
/// called its router.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Router {
    /// The indices of the experts that the layer chose for the token, starting with the expert that the layer scored
    /// highest.
    pub experts: Vec<usize>,
    /// How close the layer's choice of experts was: the score of the lowest chosen expert minus that of the best expert
    /// that wasn't chosen. It is infinite if every expert was chosen.
    pub gap: f64,
}

/// Records which experts each mixture-of-experts layer chooses during a forward pass of one token, and can override
/// those choices.
#[derive(Default)]
pub struct RouterTap {
    /// The experts that each mixture-of-experts layer chose by itself, before any override, for the layers that have
    /// run so far.
    pub seen: Vec<Router>,
    /// For each mixture-of-experts layer, the experts that must be used in place of those that the layer would choose.
    /// Layers past the end of this list aren't overridden.
    pub imposed: Vec<Router>,
}

impl RouterTap {
    /// Records which `count` experts a layer would choose, given its `scores` for all the experts. If the field
    /// `imposed` prescribes the experts that this layer must use, it then sets the score of every other expert to minus
    /// infinity.
    pub fn watch(&mut self, scores: &mut [f32], count: usize) {
        let ranked = rank(scores);
        let first_out = ranked.get(count).map_or(f32::NEG_INFINITY, |&expert| scores[expert]);
        let gap = f64::from(scores[ranked[count - 1]]) - f64::from(first_out);
        if let Some(imposed) = self.imposed.get(self.seen.len()) {
            for &expert in ranked.iter().filter(|expert| !imposed.experts.contains(expert)) {
                scores[expert] = f32::NEG_INFINITY;
            }
        }
        self.seen.push(Router { experts: ranked[..count].into(), gap });
    }
}

/// Returns the indices of the experts, sorted from the highest score to the lowest. Among equal scores, the lower index
/// comes first.
fn rank(scores: &[f32]) -> Vec<usize> {
    let mut experts: Vec<usize> = (0..scores.len()).collect();
    experts.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    experts
}

/// Returns the `count` experts with the highest scores, each with its weight. The weights are the softmax of the scores
/// of those experts alone.
fn route(pass: &Pass, scores: &[f32], count: usize) -> Vec<(usize, f32)> {
    let mut best = rank(scores);
    best.truncate(count);
    let mut shares: Vec<f32> = best.iter().map(|&expert| exp(scores[expert] - scores[best[0]])).collect();
    let total: f32 = shares.iter().sum();
    shares.iter_mut().for_each(|share| *share /= total);
    pass.precision.round(&mut shares);
    best.into_iter().zip(shares).collect()
}

/// Sends each row of `x` through its best `count` experts, and returns the weighted sum of their outputs. `scores` has
/// the router's score of each expert for each row. A row's expert outputs are always added in the order of the experts'
/// indices, so the result doesn't depend on the other rows.
pub fn mix(pass: &Pass, x: &[f32], scores: &[f32], experts: &[GatedMlp], count: usize) -> Vec<f32> {
    let Pass { precision, ref splits, .. } = *pass;
    let width = x.len() / splits.len();
    let mut served: Vec<Vec<(usize, f32)>> = vec![Vec::new(); experts.len()];
    for (row, scores) in scores.chunks(experts.len()).enumerate() {
        for (expert, share) in route(pass, scores, count) {
            served[expert].push((row, share));
        }
    }
    let busy = experts.iter().zip(served).filter(|(_, rows)| !rows.is_empty());
    let mut jobs: Vec<_> = busy.map(|(expert, rows)| (expert, rows, Vec::new())).collect();
    share(&mut jobs, |(expert, rows, output)| {
        let splits: Vec<usize> = rows.iter().map(|&(row, _)| splits[row]).collect();
        let x = rows.iter().map(|&(row, _)| &x[row * width..][..width]).collect::<Vec<_>>().concat();
        *output = Linear::plain(pass, &splits, &expert.inner(pass, &splits, &x), &expert.down).compute();
    });

    let mut result = vec![0.0; x.len()];
    for (_, rows, output) in &jobs {
        for (&(row, share), output) in rows.iter().zip(output.chunks(width)) {
            result[row * width..].iter_mut().zip(output).for_each(|(sum, value)| *sum += share * value);
        }
    }
    precision.round(&mut result);
    result
}
