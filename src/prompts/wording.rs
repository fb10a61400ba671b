//! A template for a row, such as `Review: {text}`. A chat's template is another thing.

use anyhow::{Context, Result, ensure};

use super::row::{Row, is_same_name};

#[derive(Clone, Debug, PartialEq)]
pub struct Wording {
    pub source: String,
    /// Words, each followed by the name of what goes in after them.
    parts: Vec<(String, Option<String>)>,
}

impl Wording {
    /// Only a name in braces is special, so JSON needs no escapes. `{{name}}` writes `{name}`.
    pub fn parse(source: &str) -> Result<Self> {
        let is_name = |name: &str| {
            name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || " _-".contains(c))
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

    pub(super) fn fill(&self, row: &Row) -> Result<String> {
        let mut text = String::new();
        for (words, name) in &self.parts {
            text += words;
            let Some(name) = name else { continue };
            let named = row.cells.iter().find(|(column, _)| column == name).map(|(_, cell)| cell);
            let cell = named.or(row.text.as_ref().filter(|_| is_same_name(name, "text")));
            text += cell.with_context(|| format!("there is no column “{name}”"))?;
        }
        Ok(text)
    }
}
