//! Implements the `Scorer` trait, through which neartie asks for scores, for typed-in scores. Those scores take the
//! place of a model, and are the same at every position of the text.

use std::sync::Arc;

use anyhow::Result;

use super::interface::{Compute, Scorer};
use super::{Query, ScorerInfo, Typed, capabilities};
use crate::kernels::Precision;
use crate::limits;
use crate::sampling::Scores;

pub struct TypedScorer(pub Arc<Typed>);

impl Scorer for TypedScorer {
    fn info(&self) -> ScorerInfo {
        ScorerInfo { vocabulary: self.0.vocabulary.clone(), context: limits::TOKENS, capabilities: capabilities::TYPED }
    }

    fn predict(&mut self, queries: &[Query], _compute: &mut Compute) -> Result<Vec<Vec<Arc<Scores>>>> {
        let answer = |Query { prefix, from, .. }: &Query| {
            let logits = self.0.logits().iter().map(|&logit| rounded(logit, prefix.source.arithmetic.precision));
            let scores = Arc::new(Scores::new(logits));
            vec![scores; prefix.ids.len() + 1 - from]
        };
        Ok(queries.iter().map(answer).collect())
    }
}

fn rounded(logit: f64, precision: Precision) -> f64 {
    match precision {
        // These precisions leave a typed-in logit unchanged. A saved exploration may ask for a quantisation such as
        // int8, but typed-in scores have no weights to quantise.
        Precision::F32 | Precision::Int8 | Precision::Int4 | Precision::Ggml => logit,
        Precision::F16 | Precision::Bf16 => {
            let mut value = [logit as f32];
            precision.round(&mut value);
            f64::from(value[0])
        }
    }
}
