//! The steps that the non-interactive commands share: loading the model with a progress bar, reading the prompt,
//! printing the report, and writing the file for `--save`.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::biases::check_biases;
use super::flags::{OutputArgs, SaveArgs};
use super::progress::bar;
use super::prompt::TypedArgs;
use super::save::SaveTarget;
use super::stopping::{self, Stopped};
use super::{Usage, args, print, say};
use crate::analysis::Job;
use crate::analysis::runs::{Run, Runs};
use crate::analysis::verdict::MOST_REPEATS;
use crate::backend::{Model, ModelInfo, ModelSpec, Reach};
use crate::exploration::replies::Asked;
use crate::exploration::tree::{NodeId, Tree};
use crate::exploration::{Experiment, Exploration, ModelIdentity, Setup, ViewState};
use crate::kernels::Isa;
use crate::limits;
use crate::model::Progress;
use crate::report::{Format, Report, Request};
use crate::scorer::{Engine, Input, Prefix, Provenance, ScorerId, Source};
use crate::text::format::{count, counted};
use crate::text::mask::{self, Mask, Masker};
use crate::text::printable;
use crate::token::Vocabulary;

pub struct Invocation {
    pub setup: Setup,
    pub engine: Engine,
    pub prompt: Prefix,
    pub vocabulary: Arc<Vocabulary>,
    pub info: Option<Arc<ModelInfo>>,
    /// Text that the user supplied in addition to the prompt, such as the value of `--yours`. When obscene words are
    /// hidden in the output, the words of this text and of the prompt stay visible.
    pub own_words: String,
    save: Option<SaveTarget>,
    stopped: Option<Stopped>,
}

impl Invocation {
    pub fn start(setup: Setup, input: &Input, save: Option<SaveTarget>) -> Result<Self> {
        let mut invocation = Self::load(setup, input, save)?;
        invocation.read_prompt(input)?;
        invocation.connect(input)
    }

    pub fn read_prompt(&mut self, input: &Input) -> Result<()> {
        let (prompt, warning) = self.read(input)?;
        if let Some(warning) = warning {
            say("warning", warning);
        }
        self.prompt = prompt;
        Ok(())
    }

    /// Sets up a command so that it uses the log-probabilities in a server's logged response in place of a model.
    /// `info` describes the log's model and tokens.
    pub fn of_log(setup: Setup, info: &Arc<ModelInfo>, save: Option<SaveTarget>) -> Result<Self> {
        let invocation = Self::load(Setup { spec: (*info.spec).clone(), ..setup }, &Input::default(), save)?;
        Ok(Self { vocabulary: info.tokenizer.vocabulary.clone(), info: Some(info.clone()), ..invocation })
    }

    /// Loads the model, or connects to the server, for a command that runs many prompts. `sample` is one typical
    /// prompt, which is used to check that the model accepts prompts of that kind. The result's `prompt` field stays
    /// empty.
    pub fn start_for_many(setup: Setup, sample: &Input, save: Option<SaveTarget>) -> Result<Self> {
        let invocation = Self::load(setup, sample, save)?;
        if sample.is_chat() {
            invocation.model()?.check_chat()?;
        }
        invocation.connect(sample)
    }

    /// Loads the model and creates the state of one command's execution. It leaves the `prompt` field empty, and sends
    /// no request to any server.
    pub fn load(setup: Setup, input: &Input, save: Option<SaveTarget>) -> Result<Self> {
        let scorer = input.scorer(&setup.spec);
        check_arithmetic(&setup, &scorer)?;
        let mut engine = Engine::new(&setup.resources, isa()?)?;
        let mut info = None;
        if let Some(spec) = scorer.model() {
            let model = load_model(spec, setup.resources.reach(input.is_chat()), &engine)?;
            info = Some(model.info.clone());
            engine.set_model(model);
        }
        let prompt = Prefix { source: Source { scorer, arithmetic: setup.arithmetic }, ..Prefix::default() };
        let vocabulary = engine.info(&prompt.source)?.vocabulary;
        Ok(Self { setup, engine, prompt, vocabulary, info, own_words: String::new(), save, stopped: None })
    }

    /// Checks that the model can be used, before a command starts its work. If the model is on a server, this sends
    /// trial requests, fails if the server can't be used, and prints a note if its log-probabilities are missing or
    /// limited. For a local model, it checks that `--bias` and `--ban` name real tokens.
    pub fn connect(self, input: &Input) -> Result<Self> {
        let chat = if let Input::Chat(chat) = input { Some(chat) } else { None };
        if let Some(server) = self.provenance().server {
            server.identify(chat)?;
            self.announce("up to 12 requests of a token or so, to find out what it can do");
            server.connect(chat)?.inspect(|caveat| say("note", caveat));
        }

        let model = self.provenance().model.unwrap_or_else(|| self.setup.spec.clone()).model;
        if let Some(named) = chat.and_then(|chat| chat.extras.model()).filter(|&named| named != model) {
            say("note", &format!("the request names the model {named}, but this is {model}; --model chooses another"));
        }
        check_biases(
            &self.setup.settings.sampling,
            &self.prompt.source.scorer,
            &self.vocabulary,
            self.info.as_deref(),
        )?;
        Ok(self)
    }

    fn provenance(&self) -> Provenance {
        let info = self.info.as_deref();
        Provenance::of(&self.prompt.source.scorer, info, info.map_or("", |info| &info.hash))
    }

    /// Prints a note about the requests that are about to be sent, if the server may charge for them. `requests`
    /// describes them in words.
    pub fn announce(&self, requests: &str) {
        if self.provenance().capabilities.may_charge {
            say("note", &format!("this server may charge; sending {requests}"));
        }
    }

    /// Returns a phrase for the requests needed to repeat one request `repeats` times, such as "4 repeats, each after
    /// another request". It is used in the note about a server's possible charges.
    pub fn repeats_in_words(&self, repeats: usize) -> String {
        match self.provenance().capabilities.adds_traffic {
            true => format!("{}, each after another request", counted(repeats, "repeat")),
            false => counted(repeats, "repeat"),
        }
    }

    /// Returns a phrase such as "4 repeats" for the greatest number of times that a request is repeated to measure the
    /// margin of one reply.
    pub fn margin_in_words(&self) -> String {
        self.repeats_in_words(MOST_REPEATS)
    }

    pub fn model(&self) -> Result<&Arc<ModelInfo>> {
        self.info.as_ref().context("the model isn't loaded")
    }

    /// Tokenises `input` as a prompt for the loaded model. Returns the prompt, and a warning for the user if tokenising
    /// gave one.
    pub fn read(&self, input: &Input) -> Result<(Prefix, Option<&'static str>)> {
        input.read(self.info.as_ref(), self.setup.arithmetic).context("the model isn't loaded")?
    }

    pub fn for_runs(run_args: &args::RunArgs) -> Result<Self> {
        let input = run_args.prompt.required(&TypedArgs::default())?;
        let setup = run_args.prompt.chat.setup(&run_args.flags, Setup::fresh(), &input)?;
        let target = SaveTarget::confirm(&run_args.save, &setup.models())?;
        Self::start(setup, &input, target)
    }

    pub fn generate(&mut self, runs: Vec<Run>) -> Result<Vec<Run>> {
        self.announce(&counted(runs.len(), "request"));
        self.engine.compute.keeps_scores = false;
        let mut runs = Runs::new(runs);
        self.work(&mut runs)?;
        runs.interrupt();
        Ok(runs.runs)
    }

    /// Runs the computation `job` until it is done or a signal such as Ctrl-C stops it. The signal is remembered, so
    /// that `check_whole` can later report that the results are incomplete.
    pub fn work(&mut self, job: &mut impl Job) -> Result<()> {
        self.stopped = stopping::work(job, &mut self.engine)?;
        Ok(())
    }

    /// Fails if a signal such as Ctrl-C stopped the command's last computation before it was done.
    pub fn check_whole(&self) -> Result<()> {
        self.stopped.map_or(Ok(()), |stopped| Err(stopped.into()))
    }

    /// Returns a record of what was requested from the server: the model, the prompt, the settings, and the number and
    /// length of the runs (`size`). The record is saved together with the server's replies. Returns `None` for a local
    /// model, whose replies aren't saved.
    pub fn asked(&self, size: Experiment) -> Option<Asked> {
        Asked::new(self.info.as_deref()?, &self.prompt, &self.setup.settings, size)
    }

    pub fn request(&self) -> Request<'_> {
        Request {
            setup: self.setup.clone(),
            prompt: self.prompt.clone(),
            vocabulary: &self.vocabulary,
            provenance: self.provenance(),
        }
    }

    /// Prints the report in `format`. If masking is on, obscene words are hidden in plain text output, but never in
    /// JSON or CSV, which other programs read as data.
    pub fn print(&self, report: &Report, format: Format) -> Result<()> {
        let output = report.render(format)?;
        if format != Format::Text || self.setup.mask == Mask::Off {
            return print(output.as_bytes());
        }
        let mut mask = Masker::from(self.setup.mask);
        mask.spare(&self.vocabulary.text(&self.prompt.ids));
        mask.spare(&self.own_words);
        let shown = mask.apply(&output);
        if shown != output {
            say("note", &format!("{} marks a masked word; --mask off shows it", mask::GLYPH));
        }
        print(shown.as_bytes())
    }

    /// Prints the report and, if `--save` was given, saves the exploration. The `build` callback adds the command's
    /// results to an empty tree of paths, and returns the node at which the cursor will be when the saved file is
    /// opened. Printing and saving are both attempted, even if one of them fails.
    pub fn finish(
        &self,
        report: &Report,
        output: &OutputArgs,
        view_state: ViewState,
        build: impl FnOnce(&mut Tree) -> Result<NodeId>,
    ) -> Result<()> {
        let printed = self.print(report, output.format());
        self.save(view_state, build).and(printed).and(self.check_whole())
    }

    fn save(&self, view_state: ViewState, build: impl FnOnce(&mut Tree) -> Result<NodeId>) -> Result<()> {
        let Some(target) = &self.save else { return Ok(()) };
        let mut tree = Tree::default();
        let cursor = build(&mut tree).with_context(|| format!("can't save {}", target.file.path.display()))?;
        tree.visit(cursor);
        target.save(&Exploration {
            origin: ModelIdentity::new(&self.setup.spec, self.info.as_deref()),
            others: Vec::new(),
            settings: self.setup.settings.clone(),
            view_state: ViewState { lab: self.setup.arithmetic, ..view_state },
            tree,
            cursor,
            pins: Vec::new(),
            log: None,
        })
    }
}

pub fn isa() -> Result<Isa> {
    Isa::from_env().map_err(|error| Usage(error.to_string()).into())
}

pub fn check_arithmetic(setup: &Setup, scorer: &ScorerId) -> Result<()> {
    scorer.capabilities().check(&setup.arithmetic).map_err(|why| Usage(why.into()).into())
}

pub fn check_size(runs: usize, length: usize) -> Result<()> {
    let fits = (1..=limits::RUNS).contains(&runs)
        && (1..=limits::TOKENS).contains(&length)
        && runs * length <= limits::RUN_TOKENS;
    let message = format!(
        "{} runs of {} tokens are past the limit of {} tokens in all",
        count(runs),
        count(length),
        count(limits::RUN_TOKENS)
    );
    ensure!(fits, Usage(message));
    Ok(())
}

pub fn check_tree_size(save: &SaveArgs, tokens: usize) -> Result<()> {
    let message =
        format!("--save holds {} tokens at most; ask for fewer or shorter runs", count(limits::NODES - limits::DEPTH));
    ensure!(save.save.is_none() || tokens <= limits::NODES - limits::DEPTH, Usage(message));
    Ok(())
}

pub fn load_model(spec: &ModelSpec, reach: Reach, engine: &Engine) -> Result<Arc<Model>> {
    let bar = bar();
    let was_waiting = std::cell::Cell::new(false);
    let show = |progress: Progress| {
        let is_waiting = matches!(progress, Progress::Waiting | Progress::Retrying { .. });
        // If the progress bar is hidden, print a note when the model's download starts to wait or retry. A silent wait
        // would look like a hang.
        if !was_waiting.replace(is_waiting) && is_waiting && bar.is_hidden() {
            say("note", &progress.to_string());
        }
        match &progress {
            Progress::Reading => return bar.finish_and_clear(),
            Progress::TokenRefused => return bar.suspend(|| say("note", &progress.to_string())),
            Progress::Downloading { done, total, .. } => {
                bar.set_position((*done as f64 / (*total).max(1) as f64 * 1000.0) as u64)
            }
            Progress::Waiting | Progress::Retrying { .. } | Progress::Checking { .. } => {}
        }
        bar.set_message(printable(&progress.to_string()));
    };
    Model::load(spec, reach, &engine.compute.threads, &show).map(Arc::new)
}
