//! The `neartie explain` command, which says whether a model could have written a given reply under given settings.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::invocation::Invocation;
use super::prompt::TypedArgs;
use super::save::SaveTarget;
use super::{Usage, args, say};
use crate::analysis::explain::{Explain, ExplainRecord};
use crate::analysis::given::as_continuation;
use crate::analysis::passage::Passage;
use crate::exploration::{LoggedReply, ScreenId, Setup, ViewState};
use crate::sampling::Stage;
use crate::scorer::Input;
use crate::text::files;
use crate::text::format::counted;
use crate::{limits, report};

pub fn run(args: &args::Explain) -> Result<()> {
    let (mut invocation, mut passage) = match &args.log {
        Some(path) => of_log(args, path).with_context(|| format!("can't explain {}", path.display()))?,
        None => of_reply(args)?,
    };
    passage.lacks_temperature &= !args.flags.sets(Stage::Temperature);
    let source = invocation.prompt.source.clone();
    invocation.prompt = passage.before(passage.prompt_length, &source);
    invocation.own_words = invocation.vocabulary.text(passage.reply());
    invocation.engine.compute.keeps_scores = false;
    let sampling = invocation.setup.settings.sampling.clone();
    let mut explain = Explain::new(&ExplainRecord::new(passage), source, sampling, invocation.model()?);
    invocation.work(&mut explain)?;
    if explain.tokens.is_empty() {
        return invocation.check_whole();
    }
    let report = report::explain::report(&invocation.request(), &explain)?;
    let view_state =
        ViewState { view: ScreenId::Explain, explain: Some(explain.record()), plain: true, ..ViewState::default() };
    invocation.finish(&report, &args.output, view_state, |tree| {
        tree.graft_passage(&explain.passage, explain.windows, explain.passage.prompt_length, &explain.source)
    })
}

fn of_reply(args: &args::Explain) -> Result<(Invocation, Passage)> {
    let mut input = args.prompt.required(&TypedArgs::default())?;
    let reply = match (&args.reply, &mut input) {
        (Some(reply), _) => Some(files::unix_line_ends(reply)),
        (None, Input::Chat(chat)) => chat.take_reply(),
        (None, _) => None,
    };
    let ways = "give the reply: --reply TEXT, --log FILE, or --messages FILE that ends with the assistant's";
    let reply = reply.ok_or_else(|| Usage(ways.into()))?;
    ensure!(!reply.is_empty(), Usage("the reply is empty, so there is nothing to explain".into()));
    let setup = args.prompt.chat.setup(&args.flags, Setup::fresh(), &input)?;
    let invocation = start(setup, &input, args)?;
    let model = invocation.model()?;
    if !input.is_chat() && as_continuation(&invocation.prompt, &reply, model) != reply {
        say("warning", "the reply has no space before it, so it is scored as running on from the prompt's last word");
    }
    let passage =
        Passage { length_limit: args.prompt.chat.length()?, ..Passage::of_reply(&invocation.prompt, &reply, model)? };
    Ok((invocation, passage))
}

fn of_log(args: &args::Explain, path: &Path) -> Result<(Invocation, Passage)> {
    let log = LoggedReply::read(&files::read_text(path, limits::JSON_BYTES)?);
    let log = log.context("it isn't a server's response, or its JSON is damaged")??;
    if !log.reply.more_choices.is_empty() {
        say(
            "note",
            &format!("the log has {}, and this is the first", counted(log.reply.more_choices.len() + 1, "choice")),
        );
    }
    if !log.has_request() {
        say("note", "the log has no request, so the settings are those of the flags");
    }
    let setup = args.flags.over(Setup { settings: log.settings.clone(), ..Setup::fresh() }, false)?;
    if !args.flags.names_a_model() {
        ensure!(log.has_figures(), "it has no log-probabilities; name a model to score it with --model");
        return Ok((Invocation::of_log(setup, &log.info, SaveTarget::confirm(&args.save, &[])?)?, log.passage()?));
    }
    let invocation = start(setup, &log.prompt()?, args)?;
    let passage = log.passage_for(&invocation.prompt, invocation.model()?)?;
    Ok((invocation, passage))
}

/// Loads the model and reads the prompt. Unlike `Invocation::start`, which other commands use for this, it skips the
/// trial requests that find out what a server can do, because scoring the reply takes only one request.
fn start(setup: Setup, input: &Input, args: &args::Explain) -> Result<Invocation> {
    let target = SaveTarget::confirm(&args.save, &setup.models())?;
    let mut invocation = Invocation::load(setup, input, target)?;
    invocation.read_prompt(input)?;
    if invocation.prompt.source.scorer.capabilities().writes_replies {
        Ok(invocation)
    } else {
        invocation.connect(input)
    }
}
