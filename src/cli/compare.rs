//! The `neartie compare` command, which compares the greedy text with sampled texts.

use anyhow::Result;

use super::Usage;
use super::args::Compare;
use super::invocation::{Invocation, check_size, check_tree_size};
use crate::analysis::beam::BeamSearch;
use crate::analysis::compare::{self, Comparison, Lineup};
use crate::analysis::given::Given;
use crate::analysis::runs::Runs;
use crate::analysis::sweep::Sweep;
use crate::exploration::replies::Replies;
use crate::exploration::{Experiment, RaceOptions, ScreenId, SweepPlan, ViewState};
use crate::report;
use crate::text::format::counted;

pub fn run(args: &Compare) -> Result<()> {
    let length = args.run_args.length()?;
    let swept_runs = args.sweep.map_or(0, |swept| swept.values().len() * args.runs);
    check_size(args.runs.max(swept_runs), length)?;
    check_tree_size(&args.run_args.save, (args.runs + 1 + usize::from(args.beams.is_some())) * length)?;
    if args.run_args.flags.server()?.is_some() {
        // With a server, the runs of `--sweep` are saved too, so they count towards the limit on a saved file's size.
        check_tree_size(&args.run_args.save, (args.runs + 1 + swept_runs) * length)?;
    }
    let yours = args.yours.as_deref().map(Given::check_text).transpose().map_err(Usage)?;
    let mut invocation = Invocation::for_runs(&args.run_args)?;
    // Look up the greatest length of a reply again. A model from Ollama can set its own limit on that length, and the
    // settings that Ollama stores with the model have only now been read.
    let length = args.run_args.length()?;
    check_size(args.runs.max(swept_runs), length)?;
    invocation.own_words = yours.clone().unwrap_or_default();
    let lineup = if args.ladder { Lineup::Ladder } else { Lineup::Seeds(args.runs) };
    let mut comparison = plan(&invocation, args, lineup, length)?;
    let mut sweep =
        args.sweep.map(|swept| Sweep::new(&invocation.prompt, &invocation.setup.settings, swept, args.runs, length));

    invocation.announce(&counted(comparison.runs.runs.len() + swept_runs, "request"));
    invocation.engine.compute.keeps_scores = false;
    invocation.work(&mut comparison)?;
    if let Some(sweep) = sweep.as_mut().filter(|_| invocation.check_whole().is_ok()) {
        invocation.work(sweep)?;
    }
    // The first run is the greedy one. If it has no reply, there is nothing to compare the sampled runs with, so no
    // report is printed.
    if !comparison.runs.runs[0].has_reply() {
        return invocation.check_whole();
    }
    comparison.interrupt();
    let report = report::compare::report(&invocation.request(), &comparison, sweep.as_ref(), lineup, length)?;
    let compare = Experiment::new(args.runs, length);
    let asked = || invocation.asked(compare);
    let replies = Replies {
        compare: asked().map(|asked| asked.with_ladder(args.ladder).answered_by(&comparison.runs)),
        sweep: asked().zip(sweep).map(|(asked, sweep)| asked.sweeping(sweep.swept).answered_by(&sweep.runs)),
        ..Replies::default()
    };
    let sweep = args.sweep.map(|of| SweepPlan { of, runs: compare.runs });
    let race = RaceOptions { cuts_tail: false, beams: args.beams, yours, sweep };
    let view_state =
        ViewState { view: ScreenId::Compare, compare, ladder: args.ladder, race, replies, ..ViewState::default() };
    invocation.finish(&report, &args.run_args.output, view_state, |tree| tree.graft_all(comparison.rows()))
}

fn plan(invocation: &Invocation, args: &Compare, lineup: Lineup, length: usize) -> Result<Comparison> {
    let Invocation { prompt, setup, .. } = invocation;
    let capabilities = prompt.source.scorer.capabilities();
    let beam = |width| {
        BeamSearch::check(capabilities).map_err(|why| Usage(format!("--beams: {why}")))?;
        anyhow::Ok(BeamSearch::new(prompt, &setup.settings, width, length))
    };
    let yours = |text: &str| {
        Given::check(capabilities).map_err(|why| Usage(format!("--yours: {why}")))?;
        Given::typed(prompt, text, invocation.model()?)
    };
    Ok(Comparison {
        runs: Runs::new(compare::plan(prompt, &setup.settings, lineup, length)),
        beam: args.beams.map(beam).transpose()?,
        yours: args.yours.as_deref().map(yours).transpose()?,
    })
}
