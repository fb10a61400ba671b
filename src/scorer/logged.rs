//! Implements the `Scorer` trait, through which neartie asks for scores, for a log of a server's replies. All the log's
//! scores are put into the exploration when the log is opened, so any request for further scores fails.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::interface::{Compute, Scorer};
use super::{Query, ScorerInfo, capabilities};
use crate::limits;
use crate::sampling::Scores;
use crate::token::Vocabulary;

pub struct LogScorer(pub Arc<Vocabulary>);

impl Scorer for LogScorer {
    fn info(&self) -> ScorerInfo {
        ScorerInfo { vocabulary: self.0.clone(), context: limits::CONTEXT, capabilities: capabilities::LOG }
    }

    fn predict(&mut self, _queries: &[Query], _compute: &mut Compute) -> Result<Vec<Vec<Arc<Scores>>>> {
        bail!("the log has no figures for this text; --model scores it")
    }
}
