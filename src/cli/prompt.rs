//! The flags that give the prompt: text, ids, typed-in scores or a chat.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail};
use clap::Args;
use jiff::civil::Date;

use super::flags::{Flags, Switch};
use super::{Usage, say, schema};
use crate::exploration::Setup;
use crate::limits;
use crate::model::OllamaModel;
use crate::prompts::Frame;
use crate::sampling::{Order, Settings, Stage};
use crate::scorer::{Input, List, Typed};
use crate::server::UserRequest;
use crate::text::files;
use crate::token::{ChatMessage, TokenId, USER};

const OLLAMAS_PENALTY: &str = "the model sets no repetition penalty, so it gets the 1.1 of Ollama 0.24; \
    for a newer Ollama that has none, give --repetition-penalty 1";

#[derive(Args)]
pub struct PromptArgs {
    #[command(flatten)]
    text: TextArgs,
    #[command(flatten)]
    pub chat: ChatArgs,
}

#[derive(Args)]
#[group(id = "input", multiple = false)]
struct TextArgs {
    /// The text to continue
    prompt: Option<String>,
    /// Read the prompt from a file, or from standard input with -
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    /// Give the prompt as token ids, such as 40,3332
    #[arg(long, value_name = "IDS", value_parser = ids)]
    ids: Option<Arc<[TokenId]>>,
}

#[derive(Args, Default)]
pub struct TypedArgs {
    /// Use these logits in place of a model and a prompt, such as "three=2.005,four=2"
    #[arg(long, value_name = "LIST", group = "input", allow_hyphen_values = true, value_parser = |text: &str| Typed::try_from(List::Logits(text.into())))]
    logits: Option<Typed>,
    /// Use these probabilities in place of a model and a prompt, such as "nice=.75,dog=.23,car=.02"
    #[arg(long, value_name = "LIST", group = "input", allow_hyphen_values = true, value_parser = |text: &str| Typed::try_from(List::Probs(text.into())))]
    probs: Option<Typed>,
}

#[derive(Args)]
pub struct ChatArgs {
    /// Send the prompt as a user's message to a chat model [default model: SmolLM2-360M-Instruct]
    #[arg(help_heading = "Chat", long)]
    chat: bool,
    /// The system message; implies --chat
    #[arg(help_heading = "Chat", long, value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,
    /// Text that the reply starts with; implies --chat
    #[arg(help_heading = "Chat", long, value_name = "TEXT", allow_hyphen_values = true)]
    reply_start: Option<String>,
    /// A JSON file with a whole request, or with a list of {role, content}; any prompt is added as the last message; implies --chat
    #[arg(help_heading = "Chat", long, value_name = "FILE")]
    messages: Option<PathBuf>,
    /// Whether a thinking model thinks [default: the template's or the server's own]; implies --chat
    #[arg(help_heading = "Chat", long, value_enum)]
    think: Option<Switch>,
    /// Today's date, for a template that writes it
    #[arg(help_heading = "Chat", long, value_name = "YYYY-MM-DD", value_parser = date)]
    pub date: Option<Date>,
    #[arg(help_heading = "Sampling", long, value_name = Stage::Schema.definition().value_name, help = Stage::Schema.definition().help)]
    schema: Option<PathBuf>,
    /// The API request from the `--messages` file, with the schema from the `--schema` file added. It is cached after
    /// the first reading, because either file may be standard input, which can be read only once.
    #[arg(skip)]
    request: OnceLock<UserRequest>,
    /// The limit on a reply's length, in tokens, from the settings that Ollama stores with a model. It is unset until
    /// those settings have been read, or if they have no such limit.
    #[arg(skip)]
    models_length: OnceLock<usize>,
}

impl ChatArgs {
    pub fn has_schema(&self) -> bool {
        self.schema.is_some()
    }

    pub fn is_on(&self) -> bool {
        self.chat
            || self.system.is_some()
            || self.reply_start.is_some()
            || self.messages.is_some()
            || self.think.is_some()
    }

    fn request(&self) -> Result<&UserRequest> {
        if let Some(request) = self.request.get() {
            return Ok(request);
        }
        let mut request = self.read_messages()?;
        if let Some(path) = &self.schema {
            let schema = schema::read(path)?;
            request.extras = request.extras.with_schema(&schema.json);
            request.schema = Some(schema);
        }
        Ok(self.request.get_or_init(|| request))
    }

    fn read_messages(&self) -> Result<UserRequest> {
        let Some(path) = &self.messages else { return Ok(UserRequest::default()) };
        let request = UserRequest::from_json(&files::read_text(path, limits::PROMPT_BYTES)?);
        let request = request.with_context(|| {
            format!("{} isn't a JSON list of {{role, content}}, or a request with one", path.display())
        })?;
        if let Some(note) = request.note_on_secrets() {
            say("note", &note);
        }
        Ok(request)
    }

    /// Combines the model and the settings for this prompt from four sources. Each source overrides those before it:
    /// `defaults`, the settings that Ollama stores with a model, the API request in the `--messages` file, and the
    /// flags.
    pub fn setup(&self, flags: &Flags, defaults: Setup, input: &Input) -> Result<Setup> {
        let mut setup = defaults.suited_to(input);
        let spec = flags.over(setup.clone(), false)?.spec;
        if let Some(in_ollama) = input.is_chat().then(|| spec.in_ollama()).flatten().transpose()? {
            let parameters = parameters_of(&in_ollama).with_context(|| format!("can't chat with {}", spec.model))?;
            setup.settings = parameters.over(setup.settings);
            setup.settings.sampling.order = Order::llama_cpp();
            if let Some(length) = parameters.length {
                self.models_length.get_or_init(|| length);
            }
            let mut given = self.request()?.given().chain(flags.given());
            if in_ollama.lacks_repeat_penalty() && !given.any(|field| field == Stage::Repetition.definition().field) {
                say("note", OLLAMAS_PENALTY);
            }
        }
        setup.settings = self.request()?.over(setup.settings);
        let setup = flags.over(setup, false)?;
        check_schema(&setup, input)?;
        Ok(setup)
    }

    /// Adapts `settings` for the `audit` and `repeat` commands. The temperature becomes 0 unless the user has set one.
    /// The result also records which settings the user has given, so that a server uses its own defaults for the rest.
    pub fn as_the_user_set(&self, flags: &Flags, mut settings: Settings) -> Result<Settings> {
        let given: BTreeSet<&str> = self.request()?.given().chain(flags.given()).collect();
        if !self.sets_temperature(flags)? {
            settings.sampling.set(Stage::Temperature, 0.0);
            if self.messages.is_some() {
                say(
                    "note",
                    "the request sets no temperature, so 0 is used; give -t for the one that your program gets",
                );
            }
        }
        settings.sampling.given = Some(given.into_iter().map(String::from).collect());
        Ok(settings)
    }

    /// Returns whether the user has given a temperature, either in the request in `--messages` or with `--temperature`.
    pub fn sets_temperature(&self, flags: &Flags) -> Result<bool> {
        let field = Stage::Temperature.definition().field;
        Ok(self.request()?.given().chain(flags.given()).any(|given| given == field))
    }

    /// Returns the limit on the reply's length, in tokens, that the API request in the `--messages` file sets, or else
    /// the limit in the settings that Ollama stores with the model. Returns `None` if neither sets a limit.
    pub fn length(&self) -> Result<Option<usize>> {
        Ok(self.request()?.length.or(self.models_length.get().copied()))
    }

    pub fn frame(&self) -> Result<Frame> {
        let UserRequest { messages, extras, .. } = self.request()?;
        Ok(Frame {
            is_chat: self.is_on(),
            earlier: messages.clone(),
            extras: self.think.map_or(extras.clone(), |think| extras.with_think(think == Switch::On)),
            system: self.system.clone(),
            reply_start: self.reply_start.clone(),
            date: self.date,
        })
    }
}

/// Reads the sampling parameters that Ollama stores with a model, and returns them as a `UserRequest` with those
/// settings. Fails if the model has a parameter that neartie can't apply.
fn parameters_of(model: &OllamaModel) -> Result<UserRequest> {
    let request = UserRequest::of_fields(model.parameters()?)?;
    if let Some((name, _)) = request.extras.fields().next() {
        return Err(OllamaModel::refusal_of(name));
    }
    Ok(request)
}

/// Fails if the JSON schema can't be applied, before any model is loaded. If the model is on a server, a schema that
/// neartie itself doesn't support only gives a note, because the server may support it.
fn check_schema(setup: &Setup, input: &Input) -> Result<()> {
    let Some(schema) = &setup.settings.sampling.schema else { return Ok(()) };
    let capabilities = input.scorer(&setup.spec).capabilities();
    if !capabilities.reads_text {
        bail!(Usage("typed-in scores write no JSON, so they take no schema".into()));
    }
    if capabilities.writes_replies && !input.is_chat() {
        bail!(Usage("a server takes a schema only with a chat; add --chat".into()));
    }
    match schema.check() {
        Err(why) if capabilities.scores_every_token => bail!(why),
        Err(why) => {
            say("note", &format!("{why}; the server gets it all the same, but a rival may be a token that it forbids"))
        }
        Ok(()) => {}
    }
    Ok(())
}

impl PromptArgs {
    /// Returns the prompt that the arguments give, wrapped in a chat if a chat flag is set. Returns `None` if they give
    /// no prompt.
    pub fn input(&self, typed: &TypedArgs) -> Result<Option<Input>> {
        let plain = self.text.input(typed)?;
        if !self.chat.is_on() {
            if self.chat.date.is_some() {
                say("warning", "--date is for chats, and has no effect without --chat");
            }
            return Ok(plain);
        }
        let frame = self.chat.frame()?;
        let message = match plain {
            Some(Input::Text(text)) => vec![ChatMessage::new(USER, text)],
            Some(_) => bail!(Usage("a chat is made of text; drop --ids, --logits or --probs".into())),
            None if frame.earlier.is_empty() => return Ok(None),
            None => Vec::new(),
        };
        Ok(Some(Input::Chat(frame.around(message).map_err(|error| Usage(error.to_string()))?)))
    }

    pub fn required(&self, typed: &TypedArgs) -> Result<Input> {
        let ways = if self.chat.is_on() { "--messages FILE" } else { "--ids 40,3332" };
        self.input(typed)?
            .ok_or_else(|| Usage(format!("give a prompt: some text in quotes, --file PATH or {ways}")).into())
    }
}

impl TextArgs {
    fn input(&self, typed: &TypedArgs) -> Result<Option<Input>> {
        if let Some(path) = &self.file {
            let text = files::read_text(path, limits::PROMPT_BYTES)?;
            return Ok(Some(Input::Text(text.strip_suffix('\n').unwrap_or(&text).into())));
        }
        let typed = typed.logits.clone().or(typed.probs.clone()).map(|typed| Input::Typed(Arc::new(typed)));
        Ok(typed.or(self.prompt.clone().map(Input::Text)).or(self.ids.as_deref().map(|ids| Input::Ids(ids.into()))))
    }
}

fn ids(text: &str) -> Result<Arc<[TokenId]>, String> {
    let ids = text.trim_matches(['[', ']', ' ']).split([',', ' ']).filter(|id| !id.is_empty()).map(str::parse);
    let ids = ids.collect::<Result<Arc<[_]>, _>>().ok().filter(|ids| !ids.is_empty());
    ids.ok_or_else(|| "ids are whole numbers with commas between them, such as 40,3332".into())
}

fn date(text: &str) -> Result<Date, String> {
    text.trim().parse().map_err(|_| "a date is written like 2025-03-31".into())
}
