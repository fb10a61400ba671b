//! The `neartie diff` command, which finds where two models, or two precisions, disagree about a text.

use anyhow::{Result, ensure};

use super::invocation::{Invocation, load_model};
use super::prompt::TypedArgs;
use super::save::SaveTarget;
use super::{Usage, args};
use crate::analysis::diff::{Diff, DiffRecord, Versus};
use crate::analysis::passage::{Passage, Split};
use crate::exploration::{ScreenId, Setup, ViewState};
use crate::report;
use crate::sampling::Sampling;
use crate::scorer::{Input, Source};

pub fn run(args: &args::Diff) -> Result<()> {
    let input = args.prompt.required(&TypedArgs::default())?;
    let setup = args.flags.over(Setup::fresh().suited_to(&input), false)?;
    ensure!(
        setup.settings.sampling == Sampling::default(),
        Usage("a diff compares the models' own chances, at T = 1; drop the sampling flags".into())
    );
    let versus = Versus::named(&args.versus)?;
    let source = Source { scorer: input.scorer(&setup.spec), arithmetic: setup.arithmetic };
    versus.source(&source).map_err(|why| Usage(why.into()))?;

    let mut models = setup.models();
    models.extend(versus.model().cloned());
    let mut invocation = Invocation::load(setup, &input, SaveTarget::confirm(&args.save, &models)?)?;
    let first = invocation.model()?.clone();
    let passage = match &input {
        Input::Text(text) => Passage::of_text(text, &first)?,
        _ => Passage::new(&invocation.read(&input)?.0, Split::Afresh, &first)?,
    };
    let mut second = first.clone();
    if let Some(spec) = versus.model().filter(|&spec| *spec != *first.spec) {
        let model = load_model(spec, invocation.setup.resources.reach(false), &invocation.engine)?;
        second = model.info.clone();
        invocation.engine.set_model(model);
    }
    invocation.prompt = passage.before(passage.ids.len(), &source);
    invocation.engine.compute.keeps_scores = false;
    let mut diff = Diff::new(&DiffRecord::new(passage, versus), &source, [&first, &second])?;
    invocation.work(&mut diff)?;
    if diff.positions.is_empty() {
        return invocation.check_whole();
    }
    let report = report::diff::report(&invocation.request(), &diff)?;
    let view_state = ViewState { view: ScreenId::Diff, diff: Some(diff.record()), plain: true, ..ViewState::default() };
    invocation.finish(&report, &args.output, view_state, |tree| {
        tree.graft_passage(&diff.passage, diff.windows, diff.passage.ids.len().min(diff.windows.length), &source)
    })
}
