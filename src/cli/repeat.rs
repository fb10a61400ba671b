//! `neartie repeat`

use anyhow::{Result, bail};

use super::args::Repeat;
use super::session::{Session, check_size, check_tree_size, confirm_save, working};
use crate::analysis::runs::{Mode, Run};
use crate::analysis::scan::Scan;
use crate::analysis::{Job, repeat};
use crate::exploration::{Experiment, Experiments, Input, ScreenId, Setup, ViewState};
use crate::report::repeat::{Earlier, NoiseForecast, report};
use crate::sampling::{Sampling, noise};
use crate::scorer::Arithmetic;

pub fn run(args: &Repeat) -> Result<()> {
    let earlier = args.against.as_deref().map(Earlier::open).transpose()?;
    let (setup, input, runs, length) = match &earlier {
        Some(earlier) => (earlier.settings.setup.clone(), earlier.input()?, earlier.settings.runs, earlier.settings.n),
        None => {
            let mut setup = Setup::fresh();
            setup.settings.sampling = Sampling::greedy();
            (setup, args.run_args.prompt.required(&args.typed)?, 20, args.run_args.length())
        }
    };
    let (runs, length) =
        (args.runs.unwrap_or(runs), if input.scorer().reads_text() { args.run_args.n.unwrap_or(length) } else { 1 });
    check_size(runs, length)?;
    let setup = args.run_args.flags.over(setup, args.busy)?;
    check_tree_size(&args.run_args.save, if setup.arithmetic.has_chance() { runs * length } else { length })?;
    confirm_save(&args.run_args.save)?;

    let mut session = Session::start(setup, &input)?;
    earlier.iter().try_for_each(|earlier| earlier.check_tokens(&session.request()))?;
    let runs = session.generate(repeat::plan(&session.prompt, session.setup.settings, runs, length))?;
    let forecast = forecast(&mut session, &runs.runs, length)?;
    let change = earlier.map(|earlier| earlier.compare(&session.request(), &runs));
    let report = report(&session.request(), &runs, length, forecast.as_ref(), change.as_ref())?;
    let experiments = Experiments { repeat: Experiment::new(runs.runs.len(), length), ..Experiments::default() };
    let view_state = ViewState { view: ScreenId::Repeat, experiments, ..ViewState::default() };
    session.finish(&report, &args.run_args, view_state, |tree| {
        let outputs = repeat::outputs(&runs.runs);
        outputs.iter().try_for_each(|output| tree.graft(output.run).map(drop))?;
        tree.add_prompt(&outputs[0].run.start)
    })?;
    match change {
        Some(change) if change.outputs_changed => bail!("{change}"),
        _ => Ok(()),
    }
}

/// Only where noise is the one thing that can change the reply.
fn forecast(session: &mut Session, runs: &[Run], length: usize) -> Result<Option<NoiseForecast>> {
    let Setup { settings, arithmetic, .. } = session.setup;
    if arithmetic.noise == 0.0 || arithmetic.busy || !settings.sampling.is_greedy() {
        return Ok(None);
    }
    let quiet = session.prompt.under(Arithmetic { noise: 0.0, ..arithmetic });
    let greedy = session.generate(vec![Run::new(quiet.clone(), settings, Mode::Greedy, length)])?.runs[0].ids();
    let context = session.engine.info(&quiet.source)?.context;
    let scan = Scan::new(vec![quiet.then(&greedy[..greedy.len() - 1])], quiet.ids.len(), context, arithmetic.noise);
    let flips: Vec<f64> = scan.finish(&mut session.engine, &working())?.readings[0]
        .iter()
        .map(|reading| reading.flip_probability)
        .collect();
    Ok(Some(NoiseForecast {
        predicted_change: noise::accumulate(flips.iter().copied()).pop().unwrap_or_default(),
        measured_change: runs.iter().filter(|run| run.ids() != greedy).count() as f64 / runs.len() as f64,
        flip_probabilities: flips,
    }))
}
