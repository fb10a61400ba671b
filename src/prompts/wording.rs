//! A template for a row, such as `Review: {text}`. A chat's template is another thing.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Row;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Wording {
    pub source: String,
    /// Words, each followed by the name of what goes in after them.
    parts: Vec<(String, Option<String>)>,
}

impl Wording {
    /// Only a name in braces is special, so JSON needs no escapes. `{{name}}` writes `{name}`.
    /// A name may have dots, as `{meta.lang}` has for a field within a field.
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

    /// A row has a cell for each name but `text`, unless it was saved when a name with dots was still plain text.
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
