//! The flags that several commands share. Their values are validated once, here, and converted into the program's own
//! types.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::Usage;
use crate::backend::ModelSpec;
use crate::exploration::Setup;
use crate::kernels::Precision;
use crate::limits;
use crate::model::Kernels;
use crate::report::Format;
use crate::sampling::random::parse_seed;
use crate::sampling::{Bias, Order, Stage, check_stop, check_tie_gap, check_window};
use crate::scorer::{ScorerId, TieBreak, check_noise};
use crate::server::{headers, parse_address};
use crate::text::format::count;
use crate::text::mask::Mask;
use crate::token::unlabel;

pub const MORE_STAGES: &str = "Penalties and more filters";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Switch {
    On,
    Off,
}

/// The flags that many commands share, which choose the model or server, the sampling settings and the arithmetic. If a
/// flag isn't given, its setting keeps its default, or the value that was read from a file.
#[derive(Args)]
pub struct Flags {
    #[command(flatten)]
    stages: StageFlags,
    #[arg(help_heading = MORE_STAGES, long, value_name = Stage::Bias.definition().value_name, help = Stage::Bias.definition().help, allow_hyphen_values = true, value_parser = Bias::parse)]
    bias: Vec<Bias>,
    /// Never choose this token, such as " cat"; can be repeated
    #[arg(help_heading = MORE_STAGES, long, value_name = "TEXT", allow_hyphen_values = true, value_parser = Bias::ban)]
    ban: Vec<Bias>,
    /// Let the penalties count only the last N tokens [default: all, and 64 for --dry]
    #[arg(help_heading = MORE_STAGES, long, value_name = "N", allow_hyphen_values = true, value_parser = |text: &str| check_window(number(text)))]
    penalty_window: Option<f64>,
    /// The order of the samplers: transformers (the default), llama.cpp, vllm, or their names with commas
    #[arg(help_heading = "Sampling", long)]
    order: Option<Order>,
    /// End the reply as soon as it contains this text, such as "\n"; can be repeated
    #[arg(help_heading = "Sampling", long, value_name = "TEXT", allow_hyphen_values = true)]
    stop: Vec<String>,
    /// The seed of the random draws; the same seed gives the same text [default: random]
    #[arg(help_heading = "Sampling", long, allow_negative_numbers = true, value_parser = parse_seed)]
    seed: Option<u64>,
    /// Call it a near-tie if the top two logits are closer than this [default: 0.1]
    #[arg(help_heading = "Sampling", long, value_name = "GAP", allow_hyphen_values = true, value_parser = |text: &str| check_tie_gap(number(text)))]
    tie_gap: Option<f64>,

    /// The model: its name or address on Hugging Face, a folder, FILE.gguf, ollama:NAME or OWNER/REPO:Q4_K_M [default: openai-community/gpt2]
    #[arg(help_heading = "Model", long, value_name = "NAME|PATH")]
    model: Option<String>,
    /// The model's branch, tag or commit on Hugging Face [default: main]
    #[arg(help_heading = "Model", long)]
    revision: Option<String>,
    /// Never use the network
    #[arg(help_heading = "Model", long)]
    offline: bool,
    /// How many threads run the model [default: one for each core, up to 8]
    #[arg(help_heading = "Model", long, value_name = "N", allow_negative_numbers = true, value_parser = within(limits::THREADS))]
    threads: Option<usize>,
    /// How much memory may hold the model's results for reuse [default: 512]
    #[arg(help_heading = "Model", long, value_name = "MB", allow_negative_numbers = true, value_parser = within(limits::CACHE_MB))]
    cache_mb: Option<usize>,

    /// Ask this server in place of a local model: llama.cpp, Ollama, vLLM or an API like OpenAI's; put any key into NEARTIE_API_KEY
    #[arg(help_heading = "Server", long, value_name = "URL", conflicts_with_all = ["offline", "revision", "kernels"])]
    server: Option<String>,
    /// Add this header to each request; its value is never written to any output; can be repeated
    #[arg(help_heading = "Server", long, value_name = "'NAME: VALUE'", allow_hyphen_values = true)]
    header: Vec<String>,
    /// How many requests may be waiting for an answer at once [default: 4]
    #[arg(help_heading = "Server", long, value_name = "N", allow_negative_numbers = true, value_parser = within(limits::PARALLEL))]
    parallel: Option<usize>,
    /// Send other requests around a repeated one, as real load would [default: on for a server that you host]
    #[arg(help_heading = "Server", long, value_enum)]
    traffic: Option<Switch>,
    /// How long to wait for one answer [default: 120]
    #[arg(help_heading = "Server", long, value_name = "SECONDS", allow_negative_numbers = true, value_parser = within(limits::TIMEOUT_SECONDS))]
    timeout: Option<usize>,

    /// The number format in which the model computes [default: f32]
    #[arg(help_heading = "Arithmetic", long, value_enum)]
    precision: Option<Precision>,
    /// Cut each sum of the linear layers into N parts, as a GPU does [default: 1]
    #[arg(help_heading = "Arithmetic", long, value_name = "N", allow_negative_numbers = true, value_parser = within(limits::SPLIT))]
    split: Option<usize>,
    /// Add Gaussian noise of this standard deviation to the logits [default: 0]
    #[arg(help_heading = "Arithmetic", long, value_name = "SIGMA", allow_hyphen_values = true, value_parser = |text: &str| check_noise(number(text)))]
    noise: Option<f64>,
    /// Which token wins an exact tie at temperature 0 [default: first]
    #[arg(help_heading = "Arithmetic", long, value_enum)]
    tie_break: Option<TieBreak>,
    /// The seed of the simulated load, the noise and the coin tosses [default: random]
    #[arg(help_heading = "Arithmetic", long, value_name = "SEED", allow_negative_numbers = true, value_parser = parse_seed)]
    server_seed: Option<u64>,
    /// Which implementation of the model's arithmetic to use [default: exact]
    #[arg(help_heading = "Arithmetic", long, value_enum)]
    kernels: Option<Kernels>,

    /// Hide obscene words in what is shown [default: on for screens and pictures, off for printed text]
    #[arg(help_heading = "Display", long, value_enum)]
    mask: Option<Mask>,
}

impl Flags {
    /// Returns the validated address from `--server`, or `None` without that flag. The address is validated here and
    /// not by clap, because clap's error message would quote it, and it may contain a password.
    pub fn server(&self) -> Result<Option<String>> {
        self.server.as_deref().map(parse_address).transpose().map_err(|error| Usage(error.to_string()).into())
    }

    /// Returns whether the user gave the flag for this sampling stage.
    pub fn sets(&self, stage: Stage) -> bool {
        self.stages.0.iter().any(|&(given, _)| given == stage)
    }

    /// Returns the names of the sampling settings that the user gave as flags, spelled as in JSON, such as `top_p`.
    /// Only the stages that take a number, the seed and the order of the stages are covered.
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        let stages = self.stages.0.iter().map(|(stage, _)| stage.definition().field);
        stages.chain(self.seed.map(|_| "seed")).chain(self.order.map(|_| "order"))
    }

    pub fn names_a_model(&self) -> bool {
        self.model.is_some() || self.server.is_some()
    }

    pub fn over(&self, mut setup: Setup, busy: bool) -> Result<Setup> {
        fn put<T: Clone>(value: &mut T, given: &Option<T>) {
            if let Some(given) = given {
                value.clone_from(given);
            }
        }
        let Setup { settings, arithmetic, spec, resources, mask } = &mut setup;
        put(mask, &self.mask);
        for &(stage, value) in &self.stages.0 {
            settings.sampling.set(stage, value);
        }
        for bias in self.bias.iter().chain(&self.ban) {
            settings.sampling.set_bias(bias.clone()).map_err(Usage)?;
        }
        settings.sampling.window = self.penalty_window.map(|tokens| tokens as usize).or(settings.sampling.window);
        if !self.stop.is_empty() {
            settings.sampling.stop = check_stop(self.stop.iter().map(|text| unlabel(text)).collect()).map_err(Usage)?;
        }
        put(&mut settings.sampling.order, &self.order);
        put(&mut settings.seed, &self.seed);
        put(&mut settings.tie_gap, &self.tie_gap);
        ensure!(
            self.header.is_empty() || self.server.is_some(),
            Usage("--header is for a server; add --server".into())
        );
        if let Some(address) = self.server()? {
            for header in &self.header {
                headers::add(&address, header).map_err(|error| Usage(error.to_string()))?;
            }
            let saved = spec.host.address().map_or("", |_| &spec.model);
            *spec = ModelSpec::on_server(address, self.model.as_deref().unwrap_or(saved));
        } else if let Some(named) = self.model.as_deref().map(ModelSpec::named).transpose().map_err(|error| Usage(error.to_string()))?
            // If `--model` names the model that the current configuration (`setup`) already has, and asks for no
            // particular revision on the hub, keep the configuration's revision. That revision may come from a saved
            // file.
            && ((&named.model, &named.host) != (&spec.model, &spec.host) || named.revision != ModelSpec::default().revision)
        {
            *spec = ModelSpec { kernels: spec.kernels, ..named };
        }
        put(&mut resources.request_limits.parallel, &self.parallel);
        put(&mut resources.request_limits.timeout, &self.timeout);
        resources.request_limits.traffic = self.traffic.map(|switch| switch == Switch::On);
        put(&mut spec.revision, &self.revision);
        put(&mut spec.kernels, &self.kernels);
        resources.offline = self.offline;
        put(&mut resources.threads, &self.threads);
        put(&mut resources.cache_mb, &self.cache_mb);
        if busy && !arithmetic.busy {
            arithmetic.busy = true;
            arithmetic.precision = ScorerId::of(spec).capabilities().served_in;
        }
        put(&mut arithmetic.precision, &self.precision);
        put(&mut arithmetic.split, &self.split);
        put(&mut arithmetic.noise, &self.noise);
        put(&mut arithmetic.tie_break, &self.tie_break);
        put(&mut arithmetic.server_seed, &self.server_seed);
        ensure!(
            !arithmetic.busy || arithmetic.split == 1,
            Usage("--busy chooses the splits itself; drop --split".into())
        );
        Ok(setup)
    }
}

/// The sampling stages whose flags the user gave, each with its value. This type's implementation of clap's `Args`
/// trait defines one flag for every stage that takes a number.
struct StageFlags(Vec<(Stage, f64)>);

impl Args for StageFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(Stage::numeric().map(|stage| {
            let definition = stage.definition();
            clap::Arg::new(definition.field)
                .long(definition.name)
                .short(definition.short_flag)
                .value_name(definition.value_name)
                .help(definition.help)
                .help_heading(if stage.is_basic() { "Sampling" } else { MORE_STAGES })
                .allow_hyphen_values(true)
                .value_parser(move |text: &str| stage.parse(text))
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for StageFlags {
    fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
        let given = |stage: Stage| Some((stage, *matches.get_one(stage.definition().field)?));
        Ok(Self(Stage::numeric().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

#[derive(Args)]
pub struct OutputArgs {
    /// Print one JSON object
    #[arg(help_heading = "Output", long, conflicts_with = "csv")]
    json: bool,
    /// Print a CSV table
    #[arg(help_heading = "Output", long)]
    csv: bool,
}

impl OutputArgs {
    pub fn format(&self) -> Format {
        match (self.json, self.csv) {
            (true, _) => Format::Json,
            (_, true) => Format::Csv,
            _ => Format::Text,
        }
    }
}

/// The `--save` and `--force` flags, for saving a command's work to a file. This struct also declares the clap argument
/// group `written`, which every flag that names a file to write belongs to. `--force` requires one flag of that group.
#[derive(Args)]
#[command(group = clap::ArgGroup::new("written").multiple(true))]
pub struct SaveArgs {
    /// Also save the work in this file, for neartie open and neartie export
    #[arg(help_heading = "Output", long, value_name = "FILE", group = "written")]
    pub save: Option<PathBuf>,
    /// Replace a file that exists without asking
    #[arg(help_heading = "Output", long, requires = "written")]
    pub force: bool,
}

/// Parses a flag's value as a number, and returns NaN if it isn't one. NaN fails the caller's range check, whose error
/// message tells the user which values the flag takes.
fn number(text: &str) -> f64 {
    text.trim().parse().unwrap_or(f64::NAN)
}

pub fn within(limit: usize) -> impl Fn(&str) -> Result<usize, String> + Clone {
    move |text| {
        let fitting = text.trim().parse().ok().filter(|n| (1..=limit).contains(n));
        fitting.ok_or_else(|| format!("it takes a whole number from 1 to {}", count(limit)))
    }
}
