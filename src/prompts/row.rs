//! One row of a prompt file, and how its columns are found by name.

use anyhow::{Result, bail, ensure};

use super::Recipe;
use crate::text::cells;
use crate::token::ChatMessage;

/// A column with one of these names holds the prompt.
const USUAL_NAMES: [&str; 6] = ["prompt", "text", "question", "input", "query", "message"];

pub struct Row {
    /// `None` where only named columns are used.
    pub text: Option<String>,
    /// The columns that templates name, each with its cell.
    pub cells: Vec<(String, String)>,
    pub messages: Option<Vec<ChatMessage>>,
}

/// Each with its line.
pub type Rows = Vec<(usize, Result<Row>)>;

impl Row {
    pub fn of_text(text: &str) -> Self {
        Self { text: Some(text.into()), cells: Vec::new(), messages: None }
    }

    pub fn gist(&self) -> String {
        let cells = self.cells.iter().map(|(_, cell)| &cell[..]);
        self.text.as_deref().into_iter().chain(cells).collect::<Vec<_>>().join(" · ")
    }
}

pub fn from_lines(text: &str) -> Rows {
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty());
    lines.map(|(number, line)| (number, Ok(Row::of_text(line)))).collect()
}

/// Names are equal whatever their case, and the spaces around and within them.
pub fn is_same_name(a: &str, b: &str) -> bool {
    let plain = |name: &str| name.to_lowercase().replace(|c: char| c.is_whitespace() || c == '_' || c == '-', "");
    plain(a) == plain(b)
}

/// The columns that a recipe reads.
pub struct Columns<'a> {
    /// That of `--column`.
    chosen: Option<&'a str>,
    needs_text: bool,
    named: Vec<&'a str>,
}

impl<'a> Columns<'a> {
    pub fn of(recipe: &'a Recipe) -> Self {
        let mut named: Vec<&str> = recipe.templates.iter().flat_map(|template| template.names()).collect();
        let needs_text = named.is_empty() || named.iter().any(|name| is_same_name(name, "text"));
        named.retain(|name| !is_same_name(name, "text"));
        named.sort_unstable();
        named.dedup();
        Self { chosen: recipe.column.as_deref(), needs_text, named }
    }

    pub fn are_named(&self) -> bool {
        self.chosen.is_some() || !self.named.is_empty()
    }

    /// Whether a row with this cell may be the header.
    pub fn has(&self, cell: &str) -> bool {
        let usual = USUAL_NAMES.into_iter().filter(|_| !self.are_named());
        usual.chain(self.chosen).chain(self.named.iter().copied()).any(|name| is_same_name(name, cell))
    }

    /// Where they are among these headings.
    pub fn find(&self, headings: &[&str]) -> Result<Places<'a>> {
        let listed = || {
            let named = headings.iter().filter(|heading| !heading.is_empty());
            named.take(30).map(|heading| format!("“{}”", cells::head(heading, 30))).collect::<Vec<_>>().join(", ")
        };
        let matching = |names: &[&str]| -> Vec<usize> {
            (0..headings.len()).filter(|&index| names.iter().any(|name| is_same_name(name, headings[index]))).collect()
        };
        let by_name = |name: &str| match matching(&[name])[..] {
            [index] => Ok(index),
            [] => bail!("there is no column “{name}”, only {}", listed()),
            _ => bail!("two columns are named “{name}”; rename one"),
        };
        let text = match (self.chosen, &matching(&USUAL_NAMES)[..]) {
            _ if !self.needs_text => None,
            (Some(name), _) => Some(by_name(name)?),
            (None, &[index]) => Some(index),
            // One word on its own is a heading, and a sentence is a prompt without one.
            (None, []) if matches!(headings, [only] if !only.contains(' ')) => Some(0),
            (None, _) => bail!("which column holds the prompts? Name one with --column: {}", listed()),
        };
        let named = self.named.iter().map(|&name| Ok((name, by_name(name)?))).collect::<Result<_>>()?;
        Ok(Places { text, named })
    }
}

pub struct Places<'a> {
    text: Option<usize>,
    named: Vec<(&'a str, usize)>,
}

impl Places<'_> {
    /// `cell` gives a row's cell by its column.
    pub fn row(&self, cell: impl Fn(usize) -> Result<String>) -> Result<Row> {
        let cells = self.named.iter().map(|&(name, index)| Ok((name.into(), cell(index)?))).collect::<Result<_>>()?;
        let row = Row { text: self.text.map(&cell).transpose()?, cells, messages: None };
        let is_filled = |text: &String| !text.trim().is_empty();
        ensure!(
            row.text.as_ref().map_or_else(|| row.cells.iter().any(|(_, cell)| is_filled(cell)), is_filled),
            "its prompt is empty"
        );
        Ok(row)
    }
}
