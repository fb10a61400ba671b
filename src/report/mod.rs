//! Results as text, JSON and CSV, for the commands and for export. The JSON fields are a contract.

pub mod compare;
mod data;
pub mod earlier;
pub mod generate;
pub mod next;
pub mod repeat;
pub mod ties;
pub mod views;

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

pub use self::data::Rows;
use crate::exploration::Setup;
use crate::scorer::Prefix;
use crate::text::mask::Mask;
use crate::text::{cells, one_line, printable};
use crate::token::{Spelling, TokenId, Vocabulary};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Text,
    Json,
    Csv,
}

/// What was asked.
pub struct Request<'a> {
    pub setup: Setup,
    pub prompt: Prefix,
    pub vocabulary: &'a Arc<Vocabulary>,
    pub model_hash: &'a str,
}

#[derive(Serialize)]
pub struct Token {
    id: TokenId,
    bytes: Vec<u8>,
    text: String,
    label: String,
}

pub struct Report {
    json: Value,
    rows: Rows,
    text: String,
    /// The rows of the CSV, where they aren't those of the JSON.
    table: Option<Value>,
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

    /// Data is never masked.
    fn spelling(&self) -> Spelling {
        Spelling::new(self.vocabulary.clone(), Mask::Off)
    }

    fn fingerprint(&self) -> String {
        self.prompt.source.fingerprint(self.model_hash)
    }

    /// `own` is the command's own settings; `text` follows a heading that all commands share.
    pub fn report(&self, own: Value, body: impl Serialize, rows: Rows, text: &str) -> Result<Report> {
        #[derive(Serialize)]
        struct Envelope<'a, T> {
            model: Option<&'a str>,
            fingerprint: String,
            prompt_ids: &'a [TokenId],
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
            own: Value,
        }
        let source = &self.prompt.source;
        let model = source.scorer.needs_model().then_some(self.setup.spec.model.as_str());
        let setup = Setup { arithmetic: source.arithmetic, ..self.setup.clone() };
        let settings = InForce { setup, typed: source.scorer.typed_scores().map(AsRef::as_ref), own };
        let json = serde_json::to_value(Envelope {
            model,
            fingerprint: self.fingerprint(),
            prompt_ids: &self.prompt.ids,
            settings,
            body,
        })?;

        let name = source.scorer.name(&self.setup.spec);
        let sampling = self.setup.settings.sampling;
        let seed = self.setup.settings.seed;
        let mut heading =
            format!("{name} · {} · {sampling} · seed {seed} · fingerprint {}\n", source.arithmetic, self.fingerprint());
        if source.scorer.reads_text() {
            let prompt = self.vocabulary.pieces(&self.prompt.ids).concat();
            let shown = prompt.strip_suffix(' ').map_or(prompt.clone(), |start| format!("{start}␣"));
            heading += &format!("Prompt: {}\n", cells::tail(&shown, 200));
        }
        Ok(Report { json, rows, text: format!("{heading}\n{text}"), table: None })
    }

    /// A run's text on one line.
    fn line(&self, ids: &[TokenId]) -> String {
        one_line(&self.vocabulary.text(ids))
    }
}

impl Report {
    pub fn render(&self, format: Format) -> Result<String> {
        match format {
            Format::Text => Ok(printable(&self.text)),
            Format::Json => data::json(&self.json),
            Format::Csv => self.rows.csv(self.table.as_ref().unwrap_or(&self.json)),
        }
    }
}

/// Columns aligned by cell width. A heading that starts with `>` aligns its column to the right.
fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let top = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let rows: Vec<[String; N]> = [top].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| cells::width(&row[column])).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let pad = |column: usize| if headings[column].starts_with('>') { cells::right } else { cells::left }(&row[column], widths[column]);
        (0..N).map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
