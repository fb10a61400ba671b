//! The `neartie next` command, which shows each likely next token with its chance.

use anyhow::{Result, bail, ensure};

use super::Usage;
use super::args::Next;
use super::invocation::Invocation;
use super::progress::working;
use super::save::SaveTarget;
use crate::analysis::Job;
use crate::analysis::predict::Predict;
use crate::analysis::watch::Watch;
use crate::exploration::{Setup, ViewState};
use crate::report;

pub fn run(args: &Next) -> Result<()> {
    let input = args.prompt.required(&args.typed)?;
    let setup = args.prompt.chat.setup(&args.flags, Setup::fresh(), &input)?;
    let words = args.watch.words(&input, &setup)?;
    // `--each` fills a `{NAME}` placeholder in the prompt with each of several values, which gives one prompt for each
    // value. The chart is computed for the first of these prompts.
    let inputs = args.watch.each.as_ref().and_then(|blank| blank.fill(&input)).unwrap_or(vec![input.clone()]);
    ensure!(
        args.save.save.is_none() || !input.scorer(&setup.spec).capabilities().costs_requests,
        Usage("next can't save a server's chart; use generate --save, which keeps the chart of each token".into())
    );
    let target = SaveTarget::confirm(&args.save, &setup.models())?;
    let mut invocation = Invocation::start(setup, &inputs[0], target)?;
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
    // With `--each`, save the prompt with its `{NAME}` placeholder unfilled. The interactive program fills the
    // placeholder again when the file is opened.
    let text = if args.watch.each.is_some() { invocation.read(&input)?.0 } else { invocation.prompt.clone() };
    let view_state = ViewState { watch: words, each: args.watch.each.clone(), ..ViewState::default() };
    invocation.finish(&report, &args.output, view_state, |tree| tree.add_prompt(&text))
}
