//! `neartie next`

use anyhow::{Result, bail};

use super::Usage;
use super::args::Next;
use super::invocation::Invocation;
use super::progress::working;
use crate::analysis::Job;
use crate::analysis::predict::Predict;
use crate::analysis::watch::Watch;
use crate::exploration::Setup;
use crate::report;

pub fn run(args: &Next) -> Result<()> {
    let input = args.prompt.required(&args.typed)?;
    let setup = args.prompt.chat.setup(&args.flags, Setup::fresh(), &input)?;
    let words = args.watch.words(&input, &setup)?;
    // With a blank, the chart is that of its first value.
    let inputs = args.watch.each.as_ref().and_then(|blank| blank.fill(&input)).unwrap_or(vec![input]);
    let mut invocation = Invocation::start(setup, &inputs[0], None)?;
    invocation.own_words = words.list().join(" ");
    invocation.announce("1 request");
    let mut predicted = Predict::new(vec![invocation.prompt.clone()]).finish(&mut invocation.engine, &working())?;
    let scores = predicted.scores.remove(0);
    let distribution =
        invocation.prompt.distribution(scores, &invocation.setup.settings.sampling, &invocation.vocabulary);
    if let Some(problem) = distribution.problem() {
        bail!(Usage(problem.into()));
    }
    let mut report = report::next::report(&invocation.request(), &distribution, args.top)?;
    if !words.is_empty() {
        let texts = inputs.iter().map(|input| Ok(invocation.read(input)?.0)).collect::<Result<_>>()?;
        let watch = Watch::new(texts, &words, invocation.model()?).map_err(|error| Usage(error.to_string()))?;
        let watch = watch.finish(&mut invocation.engine, &working())?;
        let chances = watch.chances(&invocation.setup.settings.sampling, &invocation.vocabulary);
        report = match &args.watch.each {
            Some(blank) => report.with_variants(blank, &watch.texts, &chances),
            None => report.with_watched(&chances[0]),
        };
    }
    invocation.print(&report, args.output.format())
}
