//! The command-line interface: parses the arguments, runs the chosen command and reports any error.

mod args;
mod flags;
mod help;
mod watch;
mod schema;
mod prompt;
mod save;
mod biases;
mod progress;
mod stopping;
mod invocation;
mod next;
mod layers;
mod generate;
mod ties;
mod compare;
mod repeat;
mod explain;
mod diff;
mod interactive;
mod audit;
mod export;
mod serve;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::FromArgMatches;

use self::args::{Cli, Command};
use self::stopping::Stopped;
use crate::text::inputs::ReplacesInput;
use crate::text::printable;

/// An error in how the program was called, such as flags that conflict. It gives the exit code 2, whereas a failure
/// during the work gives 1.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

/// Runs the program on the process's arguments, and returns the exit code: 0 for success, 1 for a failure, 2 for a
/// usage error, or 130 for Ctrl-C.
pub fn run() -> ExitCode {
    // Install a handler for `SIGXFSZ`, so that a write past the system's limit on file sizes returns an error instead
    // of killing the program.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default());
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let definition = help::for_arguments(&arguments);
    let arguments = command_first(&definition, arguments);
    let result = refuse_misspelt_command(&definition, &arguments).and_then(|()| match parse(definition, arguments) {
        Ok(cli) => dispatch(cli),
        Err(help) if !help.use_stderr() => Ok(help.print().or_else(ignore_closed_pipe)?),
        // clap's message quotes the arguments unescaped. Turn it into one of our own errors, so that any control
        // characters in it are escaped before it is printed.
        Err(error) => Err(Usage(error.to_string().trim_start_matches("error: ").trim_end().into()).into()),
    });
    let Err(error) = result else { return ExitCode::SUCCESS };
    if let Some(stopped) = error.downcast_ref::<Stopped>() {
        say("note", &error.to_string());
        return ExitCode::from(stopped.exit_code());
    }
    say("error", &format!("{error:#}"));
    ExitCode::from(if error.is::<Usage>() || error.is::<ReplacesInput>() { 2 } else { 1 })
}

fn parse(definition: clap::Command, arguments: Vec<OsString>) -> Result<Cli, clap::Error> {
    Cli::from_arg_matches_mut(&mut definition.try_get_matches_from(arguments)?)
}

fn dispatch(cli: Cli) -> Result<()> {
    match cli.command {
        None => interactive::explore(&cli.explore),
        Some(Command::Next(args)) => next::run(&args),
        Some(Command::Layers(args)) => layers::run(&args),
        Some(Command::Generate(args)) => generate::run(&args),
        Some(Command::Ties(args)) => ties::run(&args),
        Some(Command::Audit(args)) => audit::run(&args),
        Some(Command::Compare(args)) => compare::run(&args),
        Some(Command::Repeat(args)) => repeat::run(&args),
        Some(Command::Explain(args)) => explain::run(&args),
        Some(Command::Diff(args)) => diff::run(&args),
        Some(Command::Lesson(args)) => interactive::lesson(&args),
        Some(Command::Serve(args)) => serve::run(&args),
        Some(Command::Open(args)) => interactive::open(&args),
        Some(Command::Export(args)) => export::run(&args),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut help::with_all_flags(), "neartie", &mut script);
            print(&script)
        }
        Some(Command::Man) => print(&man_page()?),
    }
}

/// Renders a single man page for the whole program. It lists the shared flags first, and then each command's own flags.
fn man_page() -> Result<Vec<u8>> {
    let top = help::with_all_flags();
    let mut page = Vec::new();
    clap_mangen::Man::new(top.clone()).render(&mut page)?;
    for command in top.get_subcommands() {
        let is_own = |flag: &&clap::Arg| {
            top.get_arguments().all(|shared| shared.get_id() != flag.get_id()) || flag.is_required_set()
        };
        let heading = format!("neartie {}", command.get_name());
        let own =
            command.get_arguments().filter(is_own).map(|flag| flag.clone().help_heading(&*heading.clone().leak()));
        let own = clap::Command::new("neartie")
            .disable_help_flag(true)
            .args(own.map(|flag| flag.conflicts_with(clap::builder::Resettable::Reset)));
        clap_mangen::Man::new(own).render_options_section(&mut page)?;
    }
    Ok(page)
}

/// Moves a command's name to the front of the arguments if flags come before it. Otherwise `neartie --seed 7 lesson`
/// would take "lesson" as a prompt to explore.
fn command_first(cli: &clap::Command, mut arguments: Vec<OsString>) -> Vec<OsString> {
    let mut index = 1;
    while let Some(word) = arguments.get(index).and_then(|word| word.to_str()).filter(|&word| word != "--") {
        if !word.starts_with('-') {
            if cli.find_subcommand(word).is_some() {
                arguments[1..=index].rotate_right(1);
            }
            break;
        }
        let is_named = |flag: &&clap::Arg| {
            flag.get_long().is_some_and(|long| word == format!("--{long}"))
                || flag.get_short().is_some_and(|short| word == format!("-{short}"))
        };
        let mut flags = cli.get_arguments().chain(cli.get_subcommands().flat_map(clap::Command::get_arguments));
        index += 1 + usize::from(flags.find(is_named).is_some_and(|flag| flag.get_action().takes_values()));
    }
    arguments
}

/// Fails with a suggestion if the first argument looks like a misspelt command. Otherwise `neartie genrate` would take
/// "genrate" as a prompt to explore.
fn refuse_misspelt_command(cli: &clap::Command, arguments: &[OsString]) -> Result<()> {
    let Some(word) =
        arguments.get(1).and_then(|word| word.to_str()).filter(|word| word.chars().all(char::is_lowercase))
    else {
        return Ok(());
    };
    let distances = cli
        .get_subcommands()
        .map(|command| (strsim::damerau_levenshtein(word, command.get_name()), command.get_name()));
    match distances.min() {
        Some((distance, name)) if (1..=name.len() / 4).contains(&distance) => Err(Usage(format!(
            "there is no command {word}; did you mean {name}? To explore that word, run: neartie -- {word}"
        ))
        .into()),
        _ => Ok(()),
    }
}

fn ignore_closed_pipe(error: std::io::Error) -> std::io::Result<()> {
    if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) }
}

fn print(output: &[u8]) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    stdout.write_all(output).and_then(|()| stdout.flush()).or_else(ignore_closed_pipe).context("can't write the output")
}

fn say(kind: &str, message: &str) {
    // Ignore a failure to write to standard error, because there is nowhere else to report it.
    let _ = writeln!(std::io::stderr(), "{kind}: {}", printable(message));
}
