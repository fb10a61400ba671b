//! Formats results as text, JSON and CSV, for the commands and for export. Users' scripts rely on the JSON fields, so
//! they must stay stable.

pub mod audit;
pub mod compare;
mod data;
mod deciders;
pub mod diff;
pub mod earlier;
pub mod explain;
pub mod generate;
pub mod guesses;
pub mod layers;
pub mod margin;
pub mod next;
pub mod repeat;
pub mod ties;
pub mod watch;
pub mod views;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use self::data::Table;
use crate::analysis::runs::Run;
use crate::exploration::Setup;
use crate::sampling::Sampling;
use crate::scorer::{Capabilities, Prefix, Provenance};
use crate::server::{RequestLimits, ServerSummary};
use crate::text::format::counted;
use crate::text::mask::Mask;
use crate::text::{cells, one_line, printable};
use crate::token::{Chat, Spelling, TokenId, Vocabulary};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Text,
    Json,
    Csv,
}

/// The prompt, the settings and the model that a report is about.
pub struct Request<'a> {
    pub setup: Setup,
    pub prompt: Prefix,
    pub vocabulary: &'a Arc<Vocabulary>,
    pub provenance: Provenance,
}

#[derive(Serialize)]
pub struct Token {
    id: TokenId,
    bytes: Vec<u8>,
    text: String,
    label: String,
}

/// A chat as it appears in the `settings` of a JSON report. `system` is the system message, and `reply_start` is any
/// opening words that the user supplied for the model's reply. Both are also in `messages`.
#[derive(Serialize)]
struct ChatInForce<'a> {
    chat: bool,
    system: Option<&'a str>,
    reply_start: Option<&'a str>,
    #[serde(flatten)]
    whole: &'a Chat,
}

impl<'a> ChatInForce<'a> {
    fn of(chat: &'a Chat) -> Self {
        Self { chat: true, system: chat.system(), reply_start: chat.reply_start(), whole: chat }
    }
}

pub struct Report {
    json: Value,
    table: Table,
    text: String,
}

impl Request<'_> {
    pub fn token(&self, id: TokenId) -> Token {
        let vocabulary = self.vocabulary;
        Token {
            id,
            bytes: vocabulary.bytes(id).into(),
            text: vocabulary.token_text(id).into(),
            label: vocabulary.label(id),
        }
    }

    pub fn capabilities(&self) -> Capabilities {
        self.provenance.capabilities
    }

    /// Returns the `Spelling` that turns tokens into text for a report. Unlike the screen, a report never masks
    /// offensive words.
    fn spelling(&self) -> Spelling {
        Spelling::new(self.vocabulary.clone(), Mask::Off)
    }

    fn fingerprint(&self) -> String {
        self.prompt.source.fingerprint(&self.provenance.hash)
    }

    /// Makes a report with the JSON fields and the printed heading that all commands share. `own` is the settings that
    /// are specific to the command, and `text` is printed after the heading.
    fn report(&self, own: Value, body: impl Serialize, table: Table, text: &str) -> Result<Report> {
        self.report_on_rows(&[], own, body, table, text)
    }

    /// Makes a report about many prompts, each of which may have sampling settings of its own. `rows` lists the
    /// distinct settings among those prompts. The other arguments are the same as for `Self::report`.
    fn report_on_rows(
        &self,
        rows: &[Sampling],
        own: Value,
        body: impl Serialize,
        table: Table,
        text: &str,
    ) -> Result<Report> {
        #[derive(Serialize)]
        struct Envelope<'a, T> {
            model: Option<&'a str>,
            fingerprint: String,
            prompt_ids: &'a [TokenId],
            #[serde(skip_serializing_if = "Option::is_none")]
            server: Option<&'a ServerSummary>,
            settings: InForce<'a>,
            #[serde(flatten)]
            body: T,
        }
        #[derive(Serialize)]
        struct InForce<'a> {
            #[serde(flatten)]
            setup: Setup,
            #[serde(flatten)]
            typed: Option<&'a crate::scorer::Typed>,
            #[serde(flatten)]
            chat: Option<ChatInForce<'a>>,
            #[serde(flatten)]
            request_limits: Option<RequestLimits>,
            /// The prompt as text. It is given only for a server, because neartie makes up the ids of a server's
            /// tokens, and they mean nothing once the program exits.
            #[serde(skip_serializing_if = "Option::is_none")]
            prompt: Option<String>,
            #[serde(flatten)]
            own: Value,
        }
        let source = &self.prompt.source;
        let Provenance { model, title, requests, server, .. } = &self.provenance;
        let spec = model.as_ref().unwrap_or(&self.setup.spec).clone();
        let setup = Setup { arithmetic: source.arithmetic, spec, ..self.setup.clone() };
        let chat = self.prompt.transcript.as_ref().map(|transcript| ChatInForce::of(&transcript.chat));
        let is_in_words = chat.is_none() && !self.capabilities().shows_tokenizer;
        let prompt = is_in_words.then(|| self.vocabulary.text(&self.prompt.ids));
        let sampling = &self.setup.settings.sampling;
        // The report lists the settings that a request to the server carries, and those depend on whether it is a chat
        // request. In an audit, each row has a different chat and there is none for the whole report, so an empty chat
        // is used to work the settings out.
        let sent_chat = chat.as_ref().map(|chat| chat.whole.clone());
        let sent_chat = sent_chat.or((own["chat"] == true).then(|| Chat::asking("")));
        let left_by_rows: Vec<Vec<&str>> = server
            .iter()
            .flat_map(|server| rows.iter().map(|row| server.own_settings(sent_chat.clone(), row)))
            .collect();
        let mut server = server.as_ref().map(|server| server.summary(sent_chat, sampling));
        let request_limits = server.as_ref().map(|server| server.request_limits);
        // These are the names of the settings that the request leaves to the server's defaults. A single row of an
        // audit may still set them.
        let own_settings = server.as_ref().map(|server| server.own_settings.clone()).unwrap_or_default();
        if let Some(server) = &mut server {
            let rows_leaving = |name: &&str| left_by_rows.iter().filter(|left| left.contains(name)).count();
            (server.own_settings, server.own_settings_in_some_rows) =
                own_settings.iter().partition(|name| rows_leaving(name) == left_by_rows.len());
            server.own_settings_in_some_rows.retain(|name| rows_leaving(name) > 0);
        }
        let typed = source.scorer.typed_scores().map(AsRef::as_ref);
        let settings = InForce { setup, typed, chat, request_limits, prompt, own };
        let mut json = serde_json::to_value(Envelope {
            model: model.as_ref().map(|spec| &spec.model[..]),
            fingerprint: self.fingerprint(),
            prompt_ids: &self.prompt.ids,
            server: server.as_ref(),
            settings,
            body,
        })?;
        if let Some(settings) = json["settings"].as_object_mut() {
            settings.retain(|name, _| !own_settings.contains(&name.as_str()));
        }

        let how = match self.capabilities() {
            Capabilities { takes_arithmetic: true, .. } => source.arithmetic.to_string(),
            Capabilities { scores_new_text: true, .. } => counted(*requests, "request"),
            _ => "its own figures".into(),
        };
        let seed = if own_settings.contains(&"seed") {
            String::new()
        } else {
            format!(" · seed {}", self.setup.settings.seed)
        };
        let mut heading = format!("{title} · {how} · {sampling}{seed} · fingerprint {}\n", self.fingerprint());
        let set_by_rows: BTreeSet<&str> =
            rows.iter().flat_map(|row| row.given.iter().flat_map(|given| given.iter())).map(String::as_str).collect();
        let set_by_rows: Vec<&str> = set_by_rows.into_iter().filter(|name| !sampling.is_given(name)).collect();
        let (left, partly_left) =
            server.as_ref().map(|it| (&it.own_settings[..], &it.own_settings_in_some_rows[..])).unwrap_or_default();
        for (words, names) in [
            ("Set by the rows' own requests", &set_by_rows[..]),
            ("Left to the server's own defaults", left),
            ("Left to the server in the rows that don't set it", partly_left),
        ] {
            if !names.is_empty() {
                heading += &format!("{words}: {}\n", names.join(", "));
            }
        }
        if !self.prompt.ids.is_empty() {
            let prompt = self.prompt.line(&self.spelling());
            let shown = match prompt.strip_suffix(' ') {
                Some(start) if self.prompt.transcript.is_none() => format!("{start}␣"),
                _ => prompt.trim_end_matches(' ').into(),
            };
            heading += &format!("Prompt: {}\n", cells::tail(&shown, 200));
        }
        Ok(Report { json, table, text: format!("{heading}\n{text}") })
    }

    /// Returns the run's whole reply on one line, including any thinking or refusal.
    fn said(&self, run: &Run) -> String {
        one_line(&run.message(self.vocabulary).shown())
    }

    /// Gives the text of these tokens on one line.
    fn line(&self, ids: &[TokenId]) -> String {
        one_line(&self.vocabulary.text(ids))
    }
}

impl Report {
    /// Returns the report's JSON, reduced to the top-level fields in `names`.
    pub fn fields(mut self, names: &[&str]) -> Value {
        names.iter().map(|&name| (name, self.json[name].take())).collect()
    }

    pub fn render(&self, format: Format) -> Result<String> {
        match format {
            Format::Text => Ok(printable(&self.text)),
            Format::Json => data::json(&self.json),
            Format::Csv => self.table.csv(&self.json),
        }
    }
}
