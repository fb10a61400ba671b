//! An audit's template, such as `Review: {text}`, into which each row of the file is inserted. It has nothing to do
//! with a model's chat template.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Row;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Wording {
    pub source: String,
    /// The parsed template, as a list of pieces. Each piece is some literal text, and the name in the placeholder that
    /// follows that text, if one does.
    parts: Vec<(String, Option<String>)>,
}

impl Wording {
    /// Parses a template, and fails if it has no placeholder. Only a name in braces is a placeholder, so JSON in a
    /// template needs no escapes. `{{name}}` gives the literal text `{name}`. A name may have dots, as in
    /// `{meta.lang}`, to refer to a nested field.
    pub fn parse(source: &str) -> Result<Self> {
        let is_name = |name: &str| {
            let is_plain = |part: &str| {
                part.starts_with(char::is_alphanumeric)
                    && part.chars().all(|c| c.is_alphanumeric() || " _-".contains(c))
            };
            name.split('.').all(is_plain)
        };
        let mut parts = Vec::new();
        let mut rest = source;
        while let Some((before, after)) = rest.split_once('{') {
            let escaped =
                after.strip_prefix('{').and_then(|inner| inner.split_once("}}")).filter(|(name, _)| is_name(name));
            let (part, next) = match (escaped, after.split_once('}').filter(|(name, _)| is_name(name))) {
                (Some((name, next)), _) => ((format!("{before}{{{name}}}"), None), next),
                (None, Some((name, next))) => ((before.into(), Some(name.into())), next),
                (None, None) => ((format!("{before}{{"), None), after),
            };
            parts.push(part);
            rest = next;
        }
        parts.push((rest.into(), None));
        let wording = Self { source: source.into(), parts };
        ensure!(wording.names().next().is_some(), "a template needs {{text}}, or a column's name in single braces");
        Ok(wording)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|(_, name)| name.as_deref())
    }

    /// Returns the template with each placeholder replaced by the row's value for it. `{text}` gets the row's prompt. A
    /// name with a dot, such as `{meta.lang}`, is left as literal text if the row has no value for it, because older
    /// saved audits didn't treat such names as placeholders.
    pub(super) fn fill(&self, row: &Row) -> String {
        let mut text = String::new();
        for (words, name) in &self.parts {
            text += words;
            let Some(name) = name else { continue };
            match row.cells.iter().find(|(column, _)| column == name) {
                Some((_, cell)) => text += cell,
                None if name.contains('.') => text += &format!("{{{name}}}"),
                None => text += row.text.as_deref().unwrap_or_default(),
            }
        }
        text
    }
}

impl TryFrom<String> for Wording {
    type Error = anyhow::Error;

    fn try_from(source: String) -> Result<Self> {
        Self::parse(&source)
    }
}

impl From<Wording> for String {
    fn from(wording: Wording) -> Self {
        wording.source
    }
}
