//! Defines the commands and their arguments. Parsing, the help, the man page and the shell completions are all
//! generated from these definitions.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, Parser, Subcommand};

use super::Usage;
use super::flags::{Flags, OutputArgs, SaveArgs, within};
use super::prompt::{ChatArgs, PromptArgs, TypedArgs};
use super::watch::WatchArgs;
use crate::analysis::answer::{LabelNames, Rule};
use crate::analysis::sweep::Swept;
use crate::exploration::ScreenId;
use crate::limits;
use crate::prompts::Wording;
use crate::report::audit::gate::FailOn;
use crate::room::{Listen, PublicUrl};
use crate::session::export::Animation;
use crate::tui::ThemeChoice;

const EXAMPLES: &str = r#"Examples:
  neartie                                       open the explorer, and type a prompt
  neartie lesson                                choose a guided lesson
  neartie open                                  resume the latest work
  neartie --chat "Name a colour."               ask a chat model
  neartie --probs "nice=.75,dog=.23,car=.02"    try the sliders without a model
  neartie next "The capital of France is" -t 0.7 -p 0.9
  neartie ties "The tour went on for"
  neartie audit prompts.csv --chat
  neartie compare "The library is a good place to" --runs 5 --seed 7
  neartie repeat "Tell me about Richard Feynman" -n 64 --busy
  neartie repeat "Name a colour." --chat --server localhost:11434"#;

/// See how a language model's scores become a word
#[derive(Parser)]
#[command(name = "neartie", version, args_conflicts_with_subcommands = true, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub explore: Explore,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show each likely next token with its chance
    #[command(
        after_help = "Example:\n  neartie next \"I sat on the\" -t 0.8 -k 40 -p 0.9\n  neartie next \"The {job} said that\" --each job=nurse,engineer --watch she --watch he\n\nA prompt is read as a piece from the middle of a document. To start one:\n  neartie next \"<|endoftext|>Once upon a\""
    )]
    Next(Next),
    /// Show which tokens lead after each of the model's layers
    #[command(after_help = "Example:\n  neartie layers \"I sat on the\" --top 3")]
    Layers(Layers),
    /// Continue a prompt, and show how each token was chosen
    #[command(after_help = "Example:\n  neartie generate \"Once upon a time\" -n 16 --seed 7")]
    Generate(RunArgs),
    /// Find where a reply nearly went another way, and say whether a server may change it
    #[command(after_help = "Example:\n  neartie ties \"The tour went on for\" --influence")]
    Ties(Ties),
    /// Find the wrong and the fragile answers in a file of prompts
    #[command(
        after_help = "Example:\n  neartie audit reviews.csv --chat --template \"Good or bad? {text}\" --labels good,bad --expect label"
    )]
    Audit(Audit),
    /// Compare the greedy text (always the top token) with sampled texts
    #[command(after_help = "Example:\n  neartie compare \"The library is a good place to\" --runs 5 --seed 7")]
    Compare(Compare),
    /// Send one request many times, by default at temperature 0, and count the outputs
    #[command(
        after_help = "Examples:\n  neartie repeat \"Tell me about Richard Feynman\" -n 64 --busy\n  neartie repeat \"I sat on the\" --json > earlier.json\n  neartie repeat --against earlier.json"
    )]
    Repeat(Repeat),
    /// Say whether the model, with these settings, could have written a given reply
    #[command(
        after_help = "Examples:\n  neartie explain \"The farmer planted a field of\" --reply \" sunflowers\" -k 40\n  neartie explain --log response.json"
    )]
    Explain(Explain),
    /// Find where two models, or two precisions, disagree about a text
    #[command(
        after_help = "Examples:\n  neartie diff \"The tour went on for three days.\" --versus int4\n  neartie diff --file text.txt --model f16.gguf --versus Q4_K_M.gguf"
    )]
    Diff(Diff),
    /// Take a guided lesson, or write one out for a class
    #[command(
        after_help = "Examples:\n  neartie lesson\n  neartie lesson temperature\n  neartie lesson my-class.toml -o page.html"
    )]
    Lesson(Lesson),
    /// Serve a page on which students try their own words, vote and guess, from their phones
    #[command(
        after_help = "Examples:\n  neartie serve --listen 0.0.0.0\n  neartie serve --lesson basics --listen 0.0.0.0:8080"
    )]
    Serve(Serve),
    /// Open saved work or a logged API response, or resume the latest work
    Open(Open),
    /// Write a view of a saved exploration as SVG, PNG, a GIF, a page, CSV or JSON
    #[command(after_help = "Example:\n  neartie export work.json -o slide.png --slide --view tree --theme light")]
    Export(Export),
    /// Print a script that completes neartie's commands and flags in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

#[derive(Args)]
pub struct Explore {
    #[command(flatten)]
    pub prompt: PromptArgs,
    #[command(flatten)]
    pub typed: TypedArgs,
    #[command(flatten)]
    pub watch: WatchArgs,
    #[command(flatten)]
    pub screen: ScreenArgs,
    #[command(flatten)]
    pub save: SaveArgs,
}

#[derive(Args)]
pub struct ScreenArgs {
    /// Use colours for a dark or a light background; NO_COLOR turns colours off
    #[arg(help_heading = "Display", long, value_enum, default_value_t)]
    pub theme: ThemeChoice,
    /// Show all the numbers and sliders, in place of the plain view
    #[arg(help_heading = "Display", long)]
    pub details: bool,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Args)]
pub struct Next {
    #[command(flatten)]
    pub prompt: PromptArgs,
    #[command(flatten)]
    pub typed: TypedArgs,
    #[command(flatten)]
    pub watch: WatchArgs,
    /// How many tokens to list
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = within(limits::TOP_ROWS), allow_negative_numbers = true)]
    pub top: usize,
    #[command(flatten)]
    pub flags: Flags,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub save: SaveArgs,
}

#[derive(Args)]
pub struct Layers {
    #[command(flatten)]
    pub prompt: PromptArgs,
    /// How many tokens to list for each layer
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = within(limits::LAYER_ROWS), allow_negative_numbers = true)]
    pub top: usize,
    #[command(flatten)]
    pub flags: Flags,
    #[command(flatten)]
    pub output: OutputArgs,
}

/// The arguments that the commands which generate text have in common: the prompt, the reply's length, the model and
/// its settings, and where the output goes.
#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub prompt: PromptArgs,
    /// How many tokens to generate [default: 32]
    #[arg(short, value_name = "N", value_parser = within(limits::TOKENS), allow_negative_numbers = true)]
    pub n: Option<usize>,
    #[command(flatten)]
    pub flags: Flags,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub save: SaveArgs,
}

impl RunArgs {
    pub fn length(&self) -> anyhow::Result<usize> {
        Ok(self.n.or(self.prompt.chat.length()?).unwrap_or(32))
    }
}

/// The `--labels` and `--answer` flags, which say how to extract the answer from a model's reply.
#[derive(Args)]
pub struct AnswerArgs {
    /// The answers that a reply may give, such as Positive,Negative
    #[arg(long, value_name = "A,B", allow_hyphen_values = true, value_parser = labels)]
    pub labels: Option<Arc<[String]>>,
    /// Where a reply's answer stands: last-label, last-number, json:PATH or regex:PATTERN [default: a label at its start, or without --labels the whole reply]
    #[arg(long, value_name = "RULE")]
    pub answer: Option<Rule>,
}

impl AnswerArgs {
    /// The default number of tokens to generate for a reply when the `--answer` flag gives a rule for extracting its
    /// answer. The number is large because a rule such as `last-number` needs the whole reply, and the model may reason
    /// before it answers.
    const LENGTH_WITH_A_RULE: usize = 256;

    /// Returns the default number of tokens to generate for a reply if the `--answer` flag is given. Without that flag
    /// it returns `None`, and the command uses its own default.
    pub fn default_length(&self) -> Option<usize> {
        self.answer.is_some().then_some(Self::LENGTH_WITH_A_RULE)
    }

    pub fn check(&self) -> Result<(), Usage> {
        if self.labels.is_none() && self.answer == Some(Rule::LastLabel) {
            return Err(Usage("--answer last-label needs the labels to look for; add --labels".into()));
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Ties {
    /// Show how much leaving out each word of the prompt changes the reply's closest race between two tokens
    #[arg(long)]
    pub influence: bool,
    /// Also list the near-ties inside the prompt, and where sampled runs leave the greedy text
    #[arg(long)]
    pub details: bool,
    #[command(flatten)]
    pub answers: AnswerArgs,
    #[command(flatten)]
    pub run_args: RunArgs,
}

#[derive(Args)]
pub struct Audit {
    /// A text file with one prompt on each line, or a .csv, .tsv, .xlsx, .json or .jsonl file; - is standard input
    pub file: PathBuf,
    /// How many tokens of each reply are read; an answer that goes on is read further [default: the request's own limit, or 16, or 256 with --answer]
    #[arg(short, value_name = "N", value_parser = within(limits::TOKENS), allow_negative_numbers = true)]
    pub n: Option<usize>,
    /// Put each row into this text, at {text} or at a column's name in braces; give several to compare them
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = Wording::parse)]
    pub template: Vec<Wording>,
    /// The column that holds the prompts
    #[arg(long, value_name = "NAME")]
    pub column: Option<String>,
    /// Read the first row as data, and name the columns 1, 2, …
    #[arg(long)]
    pub no_header: bool,
    /// The sheet of an .xlsx file that has several
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    #[command(flatten)]
    pub answers: AnswerArgs,
    /// The column that holds the right answers [default: a chat's final assistant message]
    #[arg(long, value_name = "COLUMN")]
    pub expect: Option<String>,
    /// Exit with 1 if any row has one of these results, given with commas; a row that couldn't be checked always fails
    #[arg(long, value_enum, value_name = "LIST", value_delimiter = ',')]
    pub fail_on: Vec<FailOn>,
    /// Exit with 1 unless at least this share of the rows is right, such as 0.9 or 90%
    #[arg(long, value_name = "SHARE", allow_hyphen_values = true, value_parser = share)]
    pub min_right: Option<f64>,
    /// Audit only the first N rows, for a quick trial
    #[arg(long, value_name = "N", value_parser = within(limits::AUDIT_PROMPTS), allow_negative_numbers = true)]
    pub limit: Option<usize>,
    /// List the replies, answers and verdicts that differ from an earlier --json audit
    #[arg(long, value_name = "FILE")]
    pub against: Option<PathBuf>,
    /// Write a JUnit XML file with a test case for each row
    #[arg(help_heading = "Output", long, value_name = "FILE", group = "written")]
    pub junit: Option<PathBuf>,
    /// Write a summary in Markdown, for a pull request
    #[arg(help_heading = "Output", long, value_name = "FILE", group = "written")]
    pub markdown: Option<PathBuf>,
    /// Show the audit in the interactive program
    #[arg(long, conflicts_with_all = ["json", "csv", "fail_on", "min_right", "against", "junit", "markdown"])]
    pub open: bool,
    #[command(flatten)]
    pub chat: ChatArgs,
    #[command(flatten)]
    pub screen: ScreenArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub save: SaveArgs,
}

fn share(text: &str) -> Result<f64, String> {
    let share = match text.trim().strip_suffix('%') {
        Some(percentage) => percentage.trim().parse().map(|percentage: f64| percentage / 100.0),
        None => text.trim().parse(),
    };
    share
        .ok()
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or_else(|| "a share is from 0 to 1, such as 0.9, or from 0% to 100%".into())
}

fn labels(text: &str) -> Result<Arc<[String]>, String> {
    let labels: Vec<String> =
        text.split(',').map(str::trim).filter(|label| !label.is_empty()).map(Into::into).collect();
    let fits = (1..=limits::LABELS).contains(&labels.len()) && LabelNames::new(&labels).are_distinct();
    fits.then(|| labels.into())
        .ok_or_else(|| format!("give up to {} different labels, with commas between them", limits::LABELS))
}

#[derive(Args)]
pub struct Compare {
    /// How many texts to sample; each takes the next seed
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = within(limits::RUNS), allow_negative_numbers = true)]
    pub runs: usize,
    /// Sample with one seed at the temperatures 0, 0.3, 0.7, 1, 1.5 and 2, in place of several seeds
    #[arg(long)]
    pub ladder: bool,
    /// Add a beam search that keeps this many texts at each step
    #[arg(long, value_name = "N", value_parser = within(limits::BEAMS), allow_negative_numbers = true)]
    pub beams: Option<usize>,
    /// Score your own continuation beside the model's
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub yours: Option<String>,
    /// Sample again at each value of this setting, and show how repetitive and how surprising the texts are
    #[arg(long, value_enum, value_name = "SETTING")]
    pub sweep: Option<Swept>,
    #[command(flatten)]
    pub run_args: RunArgs,
}

#[derive(Args)]
pub struct Repeat {
    /// How many times to send the request [default: 20]
    #[arg(long, value_name = "N", value_parser = within(limits::RUNS), allow_negative_numbers = true)]
    pub runs: Option<usize>,
    /// Simulate a busy server, which adds its numbers in changing orders; the precision is then bf16, or ggml for a GGUF file
    #[arg(long)]
    pub busy: bool,
    /// Repeat the request of an earlier --json report; exit 1 if the outputs changed
    #[arg(long, value_name = "FILE", conflicts_with = "input")]
    pub against: Option<PathBuf>,
    #[command(flatten)]
    pub typed: TypedArgs,
    #[command(flatten)]
    pub run_args: RunArgs,
}

#[derive(Args)]
pub struct Explain {
    /// The text that follows the prompt [default: a chat's final assistant message]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub reply: Option<String>,
    /// Take the prompt, the reply and the settings from a server's logged response
    #[arg(long, value_name = "FILE", conflicts_with_all = ["input", "reply", "chat", "system", "reply_start", "messages", "think"])]
    pub log: Option<PathBuf>,
    #[command(flatten)]
    pub prompt: PromptArgs,
    #[command(flatten)]
    pub flags: Flags,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub save: SaveArgs,
}

#[derive(Args)]
pub struct Diff {
    /// What to compare with: another model, named as for --model, or a precision of this one: f16, bf16, int8, int4 or ggml
    #[arg(long, value_name = "MODEL|PRECISION")]
    pub versus: String,
    #[command(flatten)]
    pub prompt: PromptArgs,
    #[command(flatten)]
    pub flags: Flags,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub save: SaveArgs,
}

#[derive(Args)]
pub struct Lesson {
    /// A built-in lesson, such as basics or temperature, or a TOML file of your own; without it, a menu lists them all
    #[arg(value_name = "NAME|FILE")]
    pub name: Option<PathBuf>,
    /// Write the lesson as one HTML page, which needs no model and no network, or with --slide as slides
    #[arg(short, long, value_name = "OUT", requires = "name")]
    pub output: Option<PathBuf>,
    /// Write a slide for each question and each answer: -o NAME.png gives NAME-01.png and so on
    #[arg(long, requires = "output")]
    pub slide: bool,
    /// Replace a file of that name without asking
    #[arg(long, requires = "output")]
    pub force: bool,
    #[command(flatten)]
    pub screen: ScreenArgs,
}

#[derive(Args)]
pub struct Serve {
    /// Lead the room through this lesson: a built-in one, or a TOML file
    #[arg(long, value_name = "NAME|FILE")]
    pub lesson: Option<PathBuf>,
    /// The address to listen on, with or without a port; 0.0.0.0 opens the room to the network [default: this computer only]
    #[arg(long, value_name = "ADDRESS")]
    pub listen: Option<Listen>,
    /// The address that students open, where a proxy passes their requests on
    #[arg(long, value_name = "URL")]
    pub public_url: Option<PublicUrl>,
    #[command(flatten)]
    pub explore: Explore,
}

#[derive(Args)]
pub struct Open {
    /// The file to open [default: the latest automatic save]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub screen: ScreenArgs,
}

#[derive(Args)]
pub struct Export {
    /// Work that Ctrl-S or --save has written, or a logged API response
    pub file: PathBuf,
    /// The file to write; its ending (.svg, .png, .gif, .html, .csv or .json) chooses the format
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    /// Replace a file of that name without asking
    #[arg(long)]
    pub force: bool,
    /// The view to write [default: the one that was saved]
    #[arg(long, value_enum, value_name = "NAME")]
    pub view: Option<ScreenId>,
    /// Draw the view as a 16:9 slide, in place of a picture of the screen
    #[arg(long, conflicts_with = "size")]
    pub slide: bool,
    /// What moves in a GIF
    #[arg(long, value_enum, value_name = "WHAT", conflicts_with_all = ["size", "view"])]
    pub animate: Option<Animation>,
    /// A heading for the picture or the page
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub title: Option<String>,
    /// The size of a picture of the screen, in characters
    #[arg(long, value_name = "COLSxROWS", default_value = "100x30", value_parser = size)]
    pub size: (u16, u16),
    /// Simulate a busy server in the repeat view
    #[arg(long)]
    pub busy: bool,
    #[command(flatten)]
    pub screen: ScreenArgs,
}

fn size(text: &str) -> Result<(u16, u16), String> {
    match text.split_once(['x', '×']).map(|(columns, rows)| (columns.parse(), rows.parse())) {
        Some((Ok(columns @ 60..=400), Ok(rows @ 18..=200))) => Ok((columns, rows)),
        _ => Err("size takes columns and rows from 60x18 to 400x200".into()),
    }
}
