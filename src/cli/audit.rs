//! `neartie audit`

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use signal_hook::consts::SIGINT;

use super::args::{self, FailOn};
use super::biases::check_biases;
use super::session::{check_arithmetic, connect, isa, load_model, print_report, working};
use super::{Stopped, Usage, interactive, say};
use crate::analysis::audit::{Audit, DEFAULT_LENGTH, Plan};
use crate::analysis::labels::Labels;
use crate::analysis::{Job, margin};
use crate::exploration::Setup;
use crate::kernels::Interrupted;
use crate::prompts::{PromptSet, Recipe};
use crate::report::audit_changes::EarlierAudit;
use crate::report::{self, Format, Request};
use crate::scorer::{Engine, Prefix, ScorerId, Source};
use crate::text::format::counted;
use crate::tui::{App, AuditSubject, Pending};

/// Bad rows past this many are only counted on standard error.
const MOST_WARNINGS: usize = 20;

pub fn run(args: &args::Audit) -> Result<()> {
    let earlier = args.against.as_deref().map(EarlierAudit::open).transpose()?;
    let mut frame = args.chat.frame()?;
    frame.date = frame.date.or(earlier.as_ref().and_then(|earlier| earlier.settings.date));
    let recipe = Recipe {
        column: args.column.clone(),
        expect: None,
        no_header: args.no_header,
        sheet: args.sheet.clone(),
        templates: args.template.clone(),
        frame,
    };
    let set = Arc::new(PromptSet::open(&args.file, &recipe)?);
    for note in &set.notes {
        say("note", &format!("{}: {note}", args.file.display()));
    }
    let length = args.n.or(earlier.as_ref().map(|earlier| earlier.settings.n)).unwrap_or(DEFAULT_LENGTH);

    if let Some(then) = earlier.as_ref().map(|earlier| earlier.settings.n).filter(|&then| then != length) {
        say("warning", &format!("the earlier audit had -n {then}, so replies may differ only in length; drop -n"));
    }

    let sample = &set.sample();
    let defaults = if args.open { Setup::for_screen() } else { Setup::fresh() };
    let mut setup = args.screen.flags.over(defaults.suited_to(sample), false)?;
    let scorer = ScorerId::of(&setup.spec);
    check_arithmetic(&setup, &scorer)?;
    margin::check_scorer(&scorer).map_err(|why| Usage(why.into()))?;
    margin::check_sampling(&scorer, &setup.settings.sampling).map_err(|why| Usage(why.into()))?;
    if args.open {
        let app = App::new(setup, Pending::Prompt(sample.clone()));
        let subject = AuditSubject { set, length, labels: args.labels.clone() };
        return interactive::show(app, &args.screen, |app| app.audit(subject)).map(drop);
    }
    setup.settings.sampling = setup.settings.sampling.to_greedy();

    let mut engine = Engine::new(&setup.resources, isa()?)?;
    let loaded = load_model(&setup.spec, setup.resources.access(sample.is_chat()), &engine)?;
    let model = loaded.info.clone();
    engine.set_model(loaded);
    if sample.is_chat() {
        model.check_chat()?;
    }
    connect(Some(&model), sample)?;
    let labels = args.labels.as_ref().map(|names| Labels::new(names, &model.tokenizer).map(Arc::new)).transpose()?;
    let sampling = setup.settings.sampling.clone();
    check_biases(&sampling, &scorer, &model.tokenizer.vocabulary, Some(&model))?;
    let plan = Plan { set, model: model.clone(), arithmetic: setup.arithmetic, sampling, length, labels };
    let audit = work_until_stopped(Audit::new(plan), engine)?;

    let problems = audit.problems();
    for (line, why) in audit.warnings.iter().chain(problems.iter().take(MOST_WARNINGS)) {
        say("warning", &format!("{}, line {line}: {why}", args.file.display()));
    }
    if problems.len() > MOST_WARNINGS {
        say("warning", &format!("{} in all were left out; --json lists them", counted(problems.len(), "row")));
    }
    if audit.is_done() && audit.findings.is_empty() {
        bail!("no prompt could be checked");
    }
    let prompt = Prefix { source: Source { scorer, arithmetic: setup.arithmetic }, ..Prefix::default() };
    let request = Request {
        setup: setup.clone(),
        prompt,
        vocabulary: &model.tokenizer.vocabulary,
        model_hash: &model.hash,
        server: model.server.as_deref(),
    };
    let changes = earlier.map(|earlier| earlier.compare(&request, &audit));
    print_report(&report::audit::report(&request, &audit, changes.as_ref())?, args.output.format(), setup.mask)?;
    if let Some(changes) = changes.filter(|_| args.output.format() == Format::Csv) {
        say("note", changes.to_string().trim_end());
    }
    judge(&audit, args.fail_on)
}

/// Ctrl-C keeps what is done, and a second one ends the program. The engine's memory is freed for the report.
fn work_until_stopped(mut audit: Audit, mut engine: Engine) -> Result<Audit> {
    let interrupt = engine.compute.interrupt.clone();
    signal_hook::flag::register_conditional_default(SIGINT, interrupt.clone())
        .and_then(|_| signal_hook::flag::register(SIGINT, interrupt))
        .context("can't watch for Ctrl-C")?;
    let report = working();
    while !audit.is_done() {
        match audit.step(&mut engine) {
            Err(error) if error.is::<Interrupted>() => break,
            stepped => stepped?,
        }
        report(audit.progress());
    }
    Ok(audit)
}

fn judge(audit: &Audit, fail_on: Option<FailOn>) -> Result<()> {
    let tally = audit.tally(None);
    match fail_on {
        _ if !audit.is_done() => bail!(Stopped),
        Some(FailOn::Flips) if tally.flips > 0 => bail!(report::audit::summary(&tally)),
        Some(FailOn::AtRisk) if tally.fragile() > 0 => bail!(report::audit::summary(&tally)),
        Some(_) if !audit.problems().is_empty() => {
            bail!("{} couldn't be checked", counted(audit.problems().len(), "row"))
        }
        _ => Ok(()),
    }
}
