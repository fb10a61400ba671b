//! The `neartie audit` command, which finds the wrong and the fragile answers in a file of prompts.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::invocation::{Invocation, check_arithmetic};
use super::save::SaveTarget;
use super::{Usage, args, interactive, say};
use crate::analysis::audit::{Audit, DEFAULT_LENGTH, Plan, Record, Subject};
use crate::analysis::verdict;
use crate::exploration::{ScreenId, Setup, ViewState};
use crate::prompts::{PromptSet, Recipe};
use crate::report::audit::baseline::Baseline;
use crate::report::audit::changes::Changes;
use crate::report::audit::gate::{FailOn, Gate};
use crate::report::audit::{junit, markdown};
use crate::report::{self, Format};
use crate::sampling::Settings;
use crate::scorer::ScorerId;
use crate::session::Session;
use crate::session::workspace::document::Pending;
use crate::text::format::counted;

/// The greatest number of failed rows whose errors are printed on standard error. If more rows fail, one further
/// warning gives the total.
const MOST_WARNINGS: usize = 20;

pub fn run(args: &args::Audit) -> Result<()> {
    let baseline = args.against.as_deref().map(Baseline::open).transpose()?;
    check_flags(args, baseline.as_ref())?;
    let mut set = read_prompts(args, baseline.as_ref())?;
    // Match the file's rows to the baseline's rows before `--limit` drops all but the first rows of the file. Otherwise
    // the dropped rows would be reported as having been removed from the file.
    let pairing = baseline.as_ref().map(|baseline| baseline.pair_with(&set));
    if let Some(limit) = args.limit {
        set.keep_first(limit)?;
    }
    for note in &set.notes {
        say("note", &format!("{}: {note}", args.file.display()));
    }
    let sample = set.sample();
    let defaults = if args.open { Setup::for_screen() } else { Setup::fresh() };
    let setup = args.chat.setup(&args.screen.flags, defaults, &sample)?;
    let settings = args.chat.as_the_user_set(&args.screen.flags, setup.settings.clone())?;
    let subject = subject(args, set, baseline.as_ref(), settings.clone())?;
    let scorer = ScorerId::of(&setup.spec);
    check_arithmetic(&setup, &scorer)?;
    verdict::check_scorer(&scorer).map_err(|why| Usage(why.into()))?;

    let target = SaveTarget::confirm(&args.save, &setup.models())?;
    let report_target = |path: &Option<PathBuf>, mark| {
        path.as_deref().map(|path| SaveTarget::for_report(path, mark, args.save.force, &setup.models())).transpose()
    };
    let junit_target = report_target(&args.junit, junit::MARKS)?;
    let markdown_target = report_target(&args.markdown, markdown::MARKS)?;
    if args.open {
        let session = Session::new(setup, Pending::Prompt(sample));
        return interactive::show_and_save(session, &args.screen, target, |app| app.session.audit(subject));
    }

    let mut invocation = Invocation::start_for_many(setup.with_settings(settings), &sample, target)?;
    let for_labels =
        args.answers.labels.as_ref().map(|_| ", and where it can go on from a begun reply, some to follow each label");
    let prompts = counted(subject.set.case_count(), "prompt");
    invocation.announce(&format!(
        "{prompts}, each again if -n cuts its answer off, with up to {}{}",
        invocation.margin_in_words(),
        for_labels.unwrap_or_default()
    ));
    let Setup { arithmetic, settings, .. } = &invocation.setup;
    let mut audit = Audit::new(Plan::new(subject, invocation.model()?, *arithmetic, &settings.sampling)?);
    invocation.work(&mut audit)?;
    // Unload the model and its cache, because building a large report needs that memory.
    invocation.engine.remove_model(&invocation.setup.spec);
    warn(args, &audit);

    let changes = baseline
        .zip(pairing)
        .map(|(baseline, pairing)| Changes::new(&baseline, &pairing, &invocation.request(), &audit));
    let gate = Gate { fail_on: &args.fail_on, min_right: args.min_right, changes: changes.as_ref() };
    let window = crossterm::terminal::size().ok().filter(|_| std::io::stdout().is_terminal());
    let width = window.map(|(columns, _)| usize::from(columns));
    let report = report::audit::report(&invocation.request(), &audit, changes.as_ref(), width)?;
    let view_state =
        ViewState { view: ScreenId::Audit, audit: Some(Record::of(&audit)), plain: true, ..ViewState::default() };
    // Errors from writing the JUnit and Markdown files are returned only later, so that one failed output doesn't
    // prevent the other outputs.
    let junit_written = junit_target.map_or(Ok(()), |target| target.write(junit::report(&audit, &gate)?.as_bytes()));
    let model = invocation.request().provenance.public_title();
    let markdown_written =
        markdown_target.map_or(Ok(()), |target| target.write(markdown::report(&audit, &gate, &model).as_bytes()));
    invocation.finish(&report, &args.output, view_state, |tree| {
        let first_checked = audit.findings().next().map(|finding| audit.case(finding).input());
        tree.add_prompt(&invocation.read(&first_checked.unwrap_or(sample))?.0)
    })?;
    junit_written.and(markdown_written)?;
    if let Some(changes) = changes.as_ref().filter(|_| args.output.format() == Format::Csv) {
        say("note", changes.to_string().trim_end());
    }
    if changes.is_some() && args.save.save.is_some() {
        say("note", "the saved audit doesn't hold what has changed since the earlier one; --json does");
    }
    let reasons = gate.reasons(&audit);
    ensure!(reasons.is_empty(), reasons.join(" "));
    Ok(())
}

/// Fails if the flags can't work together. This runs before the prompts or the model are loaded.
fn check_flags(args: &args::Audit, baseline: Option<&Baseline>) -> Result<()> {
    for (kind, name) in [(FailOn::Changed, "changed"), (FailOn::Worse, "worse")] {
        ensure!(
            baseline.is_some() || !args.fail_on.contains(&kind),
            Usage(format!("--fail-on {name} needs an earlier --json audit to compare with; add --against FILE"))
        );
    }
    ensure!(
        baseline.is_none_or(Baseline::is_graded) || !args.fail_on.contains(&FailOn::Worse),
        Usage("--fail-on worse needs an earlier audit that knew the right answers; write it anew with --expect".into())
    );
    args.answers.check()?;
    let outputs = [&args.junit, &args.markdown, &args.save.save].into_iter().flatten();
    let outputs: Vec<PathBuf> = outputs.map(std::path::absolute).collect::<Result<_, _>>()?;
    ensure!(
        (0..outputs.len()).all(|index| !outputs[..index].contains(&outputs[index])),
        Usage("--junit, --markdown and --save each need a file of their own".into())
    );
    Ok(())
}

fn read_prompts(args: &args::Audit, earlier: Option<&Baseline>) -> Result<PromptSet> {
    let mut frame = args.chat.frame()?;
    frame.date = frame.date.or(earlier.and_then(|earlier| earlier.settings.date));
    let recipe = Recipe {
        column: args.column.clone(),
        expect: args.expect.clone(),
        no_header: args.no_header,
        sheet: args.sheet.clone(),
        templates: args.template.clone(),
        frame,
    };
    let set = PromptSet::open(&args.file, &recipe)?;
    let needs_answers = [
        (args.fail_on.contains(&FailOn::Wrong), "--fail-on wrong"),
        (args.fail_on.contains(&FailOn::Worse), "--fail-on worse"),
        (args.min_right.is_some(), "--min-right"),
    ];
    if let Some((_, flag)) = needs_answers.iter().find(|(is_given, _)| *is_given) {
        ensure!(set.has_expected(), Usage(format!("{flag} needs the right answers; name their column with --expect")));
    }
    Ok(set)
}

fn subject(args: &args::Audit, set: PromptSet, earlier: Option<&Baseline>, settings: Settings) -> Result<Subject> {
    let earlier_length = earlier.map(|earlier| earlier.settings.n);
    let request_length = args.chat.length()?;
    let default_length = args.answers.default_length().unwrap_or(DEFAULT_LENGTH);
    let length = args.n.or(earlier_length).or(request_length).unwrap_or(default_length);
    if let Some(then) = earlier_length.filter(|&then| then != length) {
        say("warning", &format!("the earlier audit had -n {then}, so replies may differ only in length; drop -n"));
    }
    Ok(Subject {
        set: Arc::new(set),
        length,
        labels: args.answers.labels.clone(),
        rule: args.answers.answer.clone(),
        request_length,
        is_length_given: args.n.is_some(),
        settings: Some(settings),
    })
}

fn warn(args: &args::Audit, audit: &Audit) {
    let errors = audit.errors();
    let warnings = audit.results.warnings.iter().map(|(warning, &line)| (line, &warning[..]));
    for (line, why) in warnings.chain(errors.iter().copied().take(MOST_WARNINGS)) {
        say("warning", &format!("{}, line {line}: {why}", args.file.display()));
    }
    if errors.len() > MOST_WARNINGS {
        say("warning", &format!("{} in all had an error; --json lists them", counted(errors.len(), "row")));
    }
}
