//! A mixture of experts: each row goes through the few feed-forward blocks that a router picks for it.

use serde::Serialize;

use super::linear::Linear;
use super::rowwise::{RowOp, exp};
use super::threads::share;
use super::{Matrix, Pass};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub enum Activation {
    #[default]
    Silu,
    /// In its tanh form.
    Gelu,
}

impl Activation {
    /// The operations that activate a row and multiply it by another.
    pub(super) fn then_times(self) -> &'static [RowOp<'static>] {
        match self {
            Self::Silu => &[RowOp::SiluTimes],
            Self::Gelu => &[RowOp::Gelu, RowOp::Multiply],
        }
    }
}

/// `down(activation(gate(x)) · up(x))`.
pub struct GatedMlp {
    pub activation: Activation,
    pub gate: Matrix,
    pub up: Matrix,
    pub down: Matrix,
}

impl GatedMlp {
    /// All but `down`.
    pub(super) fn inner(&self, pass: &Pass, splits: &[usize], x: &[f32]) -> Vec<f32> {
        let up = Linear::plain(pass, splits, x, &self.up).compute();
        Linear { then: self.activation.then_times(), other: &up, ..Linear::plain(pass, splits, x, &self.gate) }
            .compute()
    }
}

/// What one layer's router chose for one token.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Router {
    /// The best first.
    pub experts: Vec<usize>,
    /// The last one in minus the first one out; infinite if none is out.
    pub gap: f64,
}

/// Watches the routers in a pass of one token.
#[derive(Default)]
pub struct RouterTap {
    /// One for each layer so far.
    pub seen: Vec<Router>,
    /// Choices to impose, layer by layer.
    pub imposed: Vec<Router>,
}

impl RouterTap {
    /// Notes what these scores choose, and then rules out the experts that an imposed choice lacks.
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

/// Of equal scores, the first wins.
fn rank(scores: &[f32]) -> Vec<usize> {
    let mut experts: Vec<usize> = (0..scores.len()).collect();
    experts.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    experts
}

/// The best `count` experts, each with its share of their softmax.
fn route(pass: &Pass, scores: &[f32], count: usize) -> Vec<(usize, f32)> {
    let mut best = rank(scores);
    best.truncate(count);
    let mut shares: Vec<f32> = best.iter().map(|&expert| exp(scores[expert] - scores[best[0]])).collect();
    let total: f32 = shares.iter().sum();
    shares.iter_mut().for_each(|share| *share /= total);
    pass.precision.round(&mut shares);
    best.into_iter().zip(shares).collect()
}

/// `scores` has the router's score of each expert for each row of `x`. A row's experts are added in
/// the order of their numbers, whichever other rows they serve.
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
