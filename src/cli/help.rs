//! Decides which flags each command's `--help` lists.
//!
//! Most commands accept some forty shared flags, and need only a few of them. `--help` lists a command's own flags and
//! the few shared flags that it needs. The unlisted flags still work, and `--help-all`, the man page and the
//! completions list every flag.

use std::ffi::OsString;

use clap::{Arg, ArgAction, Command, CommandFactory};

use super::args::Cli;
use super::flags::MORE_STAGES;

/// The help headings under which the flags that several commands share are listed.
const SHARED_HEADINGS: [&str; 7] = ["Chat", "Sampling", MORE_STAGES, "Model", "Server", "Arithmetic", "Display"];

/// Returns the long names, separated by spaces, of the flags that this command's `--help` lists from among those that
/// several commands share.
fn needed_by(command: &str) -> &'static str {
    match command {
        "neartie" => "chat system temperature top-k top-p seed model offline server theme details",
        "next" => "chat system temperature top-k top-p min-p model server",
        "layers" => "chat model",
        "generate" => "chat system messages temperature top-k top-p min-p seed stop model server",
        "ties" => "chat system messages tie-gap model server",
        "audit" => "chat system messages think schema temperature stop model server header parallel",
        "compare" => "chat temperature top-k top-p seed model server",
        "repeat" => "chat messages temperature seed model server parallel traffic precision noise server-seed",
        "explain" => "chat system messages temperature top-k top-p min-p model server",
        "diff" => "chat model precision",
        "lesson" => "model offline theme",
        "serve" => "chat model offline theme",
        "open" => "model server theme details",
        "export" => "temperature top-k top-p seed theme details",
        _ => "model",
    }
}

/// Returns clap's definition of the command line, with no flag hidden from the help.
pub fn with_all_flags() -> Command {
    let add_help = |command: Command| {
        let short = Arg::new("help").short('h').long("help").action(ArgAction::HelpShort);
        let long = Arg::new("help_all").long("help-all").action(ArgAction::HelpLong);
        command
            .disable_help_flag(true)
            .arg(short.help_heading(None::<&str>).help("List the flags that are usually needed"))
            .arg(long.help_heading(None::<&str>).help("List every flag that this command accepts"))
    };
    add_help(Cli::command()).mut_subcommands(|command| add_help(state_default_temperature(command)))
}

/// Rewrites the help of `--temperature` for `audit` and `repeat`. The shared help gives 1 as the default, but these two
/// commands default to 0.
fn state_default_temperature(command: Command) -> Command {
    if !["audit", "repeat"].contains(&command.get_name()) {
        return command;
    }
    let help = "Divide the logits by T; 0 always takes the top token [default: the request's own, or 0]";
    command.mut_args(|flag| if flag.get_long() == Some("temperature") { flag.help(help) } else { flag })
}

/// Returns the clap definition with which to parse `arguments`. Unless they include `--help-all`, the definition's help
/// hides the shared flags that a command rarely needs.
pub fn for_arguments(arguments: &[OsString]) -> Command {
    if arguments.iter().any(|argument| argument == "--help-all") {
        return with_all_flags();
    }
    hide_unneeded(with_all_flags()).mut_subcommands(hide_unneeded)
}

fn hide_unneeded(command: Command) -> Command {
    let needed = needed_by(command.get_name());
    command.mut_args(|flag| {
        let is_shared = flag.get_help_heading().is_some_and(|heading| SHARED_HEADINGS.contains(&heading));
        let is_needed = needed.split(' ').any(|name| flag.get_long() == Some(name));
        if is_shared && !is_needed { flag.hide(true) } else { flag }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flag_that_a_command_needs_is_one_that_it_has() {
        let top = with_all_flags();
        for command in top.get_subcommands().chain([&top]) {
            let has = |name: &str| command.get_arguments().any(|flag| flag.get_long() == Some(name));
            // The `man` and `completions` commands take none of the flags that the other commands share, such as
            // `--model`, so they are skipped here.
            if has("model") {
                let missing: Vec<&str> = needed_by(command.get_name()).split(' ').filter(|name| !has(name)).collect();
                assert!(missing.is_empty(), "{} has no {missing:?}", command.get_name());
            }
        }
    }
}
