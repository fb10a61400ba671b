//! The `neartie repeat` command, which sends one request many times and counts the different outputs.

use anyhow::{Result, anyhow, bail, ensure};

use super::Usage;
use super::args::Repeat;
use super::invocation::{Invocation, check_size, check_tree_size};
use super::save::SaveTarget;
use crate::analysis::repeat::{self, RepeatCheck};
use crate::exploration::replies::Replies;
use crate::exploration::{Experiment, ScreenId, Setup, ViewState};
use crate::report::earlier::Earlier;
use crate::report::repeat::report;
use crate::scorer::Input;
use crate::text::format::{count, counted};
use crate::view::outputs::unanswered_in_words;

pub fn run(args: &Repeat) -> Result<()> {
    let earlier = args.against.as_deref().map(Earlier::open).transpose()?;
    let (setup, input, runs, length) = match &earlier {
        Some(earlier) => {
            let chat_args = &args.run_args.prompt.chat;
            ensure!(
                !chat_args.is_on() && !chat_args.has_schema(),
                Usage("--against repeats the report's own prompt; drop the chat's flags and --schema".into())
            );
            if let Some(address) = earlier.setup.spec.host.address()
                && args.run_args.flags.server()?.is_none()
            {
                bail!(Usage(format!(
                    "the report is about a server, which is contacted only if you name it; add --server {address}"
                )));
            }
            let mut input = earlier.input.clone();
            if let Input::Chat(chat) = &mut input {
                chat.date = chat_args.date.unwrap_or(chat.date);
            }
            let mut setup = earlier.setup.clone();
            if let Some(given) = &mut setup.settings.sampling.given {
                *given = given.iter().cloned().chain(args.run_args.flags.given().map(String::from)).collect();
            }
            (setup, input, earlier.size.runs, earlier.size.n)
        }
        None => {
            let input = args.run_args.prompt.required(&args.typed)?;
            let (chat_args, flags) = (&args.run_args.prompt.chat, &args.run_args.flags);
            let setup = chat_args.setup(flags, Setup::fresh(), &input)?;
            let settings = chat_args.as_the_user_set(flags, setup.settings.clone())?;
            (setup.with_settings(settings), input, 20, args.run_args.length()?)
        }
    };
    let runs = args.runs.unwrap_or(runs);
    let length = repeat::run_length(&input.scorer(&setup.spec), args.run_args.n.unwrap_or(length));
    check_size(runs, length)?;
    let setup = args.run_args.flags.over(setup, args.busy)?;
    check_tree_size(
        &args.run_args.save,
        if setup.arithmetic.has_chance() || !input.scorer(&setup.spec).capabilities().takes_arithmetic {
            runs * length
        } else {
            length
        },
    )?;

    let target = SaveTarget::confirm(&args.run_args.save, &setup.models())?;
    let mut invocation = Invocation::start(setup, &input, target)?;
    if let Some(earlier) = &earlier {
        earlier.check_tokens(&invocation.request())?;
    }
    invocation.announce(&invocation.repeats_in_words(runs));
    let mut check = RepeatCheck::new(&invocation.prompt, &invocation.setup.settings, runs, length);
    invocation.work(&mut check)?;
    check.runs.interrupt();
    let unchecked = check.runs.unchecked();
    if unchecked == runs {
        return invocation.check_whole();
    }
    let change = earlier.map(|earlier| earlier.compare(&invocation.request(), &check.runs));
    let report = report(&invocation.request(), &check, change.as_ref())?;
    let size = Experiment::new(runs, length);
    let replies =
        Replies { repeat: invocation.asked(size).map(|asked| asked.answered_by(&check.runs)), ..Replies::default() };
    let view_state = ViewState { view: ScreenId::Repeat, repeat: size, replies, ..ViewState::default() };
    invocation.finish(&report, &args.run_args.output, view_state, |tree| {
        tree.graft_all(repeat::outputs(&check.runs.runs).iter().map(|output| output.run))
    })?;
    match change {
        Some(change) if change.outputs_changed => bail!("{change}"),
        _ if unchecked > 0 => bail!("{} of {} gave no reply", count(unchecked), counted(runs, "run")),
        _ => unanswered_in_words(&check.runs).map_or(Ok(()), |words| Err(anyhow!(words))),
    }
}
