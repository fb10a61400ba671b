//! The flag `--watch`, which asks for the chances of whole words or phrases, and the flag `--each`, which fills a
//! `{NAME}` placeholder in the prompt with several values.

use anyhow::{Result, bail, ensure};
use clap::Args;

use super::Usage;
use crate::analysis::watch::{Blank, Watch, Words};
use crate::exploration::Setup;
use crate::scorer::Input;

#[derive(Args)]
pub struct WatchArgs {
    /// Give the chance of this word or phrase too, however many tokens it has; can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    watch: Vec<String>,
    /// Fill {NAME} in the prompt with each value, for a table of prompts against the watched words
    #[arg(long, value_name = "NAME=A,B,C", requires = "watch")]
    pub each: Option<Blank>,
}

impl WatchArgs {
    /// Returns the words given with `--watch`, whose chances are to be shown. It fails, before any model is loaded, if
    /// this kind of model can't score such words, or if the prompt lacks the placeholder that `--each` names.
    pub fn words(&self, input: &Input, setup: &Setup) -> Result<Words> {
        let words = Words::try_from(self.watch.clone()).map_err(Usage)?;
        if !words.is_empty()
            && let Err(why) = Watch::check(input.scorer(&setup.spec).capabilities())
        {
            bail!(Usage(format!("--watch: {why}")));
        }
        if let Some(blank) = &self.each {
            ensure!(
                blank.fill(input).is_some(),
                Usage(format!("--each fills {}, which the prompt doesn't have", blank.mark()))
            );
        }
        Ok(words)
    }
}
