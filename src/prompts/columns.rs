//! Finds the prompt and the expected answer among a row's columns, by their names.

use anyhow::{Result, bail, ensure};

use super::{Recipe, Row};
use crate::text::cells;
use crate::token::{ChatMessage, SYSTEM, USER};

/// A column with one of these names holds the prompt.
const PROMPT_NAMES: [&str; 6] = ["prompt", "text", "question", "input", "query", "message"];
/// Beside one of those, or beside a context, it is the prompt's first part.
const INSTRUCTION: &str = "instruction";
pub const ID: &str = "id";
const SYSTEM_NAMES: [&str; 3] = ["system", "system_prompt", "instructions"];
/// These are a part of the prompt too, but only the user knows where they go.
const COMPANIONS: [&str; 4] = ["context", "passage", "choices", "options"];

/// Names are equal whatever their case, and the spaces around and within them.
pub fn is_same_name(a: &str, b: &str) -> bool {
    fn plain(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|&c| !c.is_whitespace() && c != '_' && c != '-').flat_map(char::to_lowercase)
    }
    plain(a).eq(plain(b))
}

/// The columns that a recipe reads.
pub struct Columns<'a> {
    recipe: &'a Recipe,
    needs_text: bool,
    in_templates: Vec<&'a str>,
}

/// Where they are in a row.
#[derive(Default)]
pub struct Places<'a> {
    /// Its parts, in order.
    text: Vec<usize>,
    system: Option<usize>,
    expected: Option<usize>,
    id: Option<usize>,
    in_templates: Vec<(&'a str, usize)>,
    /// Says so, if the prompt is made of several columns.
    pub note: Option<String>,
}

struct Headings<'a>(&'a [&'a str]);

impl Headings<'_> {
    fn listed(&self) -> String {
        let named = self.0.iter().filter(|heading| !heading.is_empty());
        named.take(30).map(|heading| format!("“{}”", cells::head(heading, 30))).collect::<Vec<_>>().join(", ")
    }

    fn matching(&self, names: &[&str]) -> Vec<usize> {
        (0..self.0.len()).filter(|&index| names.iter().any(|name| is_same_name(name, self.0[index]))).collect()
    }

    fn named(&self, name: &str) -> Result<usize> {
        match self.matching(&[name])[..] {
            [index] => Ok(index),
            [] => bail!("there is no column “{name}”, only {}", self.listed()),
            _ => bail!("two columns are named “{name}”; rename one"),
        }
    }
}

impl<'a> Columns<'a> {
    pub fn of(recipe: &'a Recipe) -> Self {
        let mut named: Vec<&str> = recipe.templates.iter().flat_map(|template| template.names()).collect();
        let needs_text = named.is_empty() || named.iter().any(|name| is_same_name(name, "text"));
        named.retain(|name| !is_same_name(name, "text"));
        named.sort_unstable();
        named.dedup();
        Self { recipe, needs_text, in_templates: named }
    }

    pub fn in_templates(&self) -> &[&'a str] {
        &self.in_templates
    }

    /// That of `--column`.
    pub fn chosen(&self) -> Option<&str> {
        self.recipe.column.as_deref()
    }

    pub fn no_header(&self) -> bool {
        self.recipe.no_header
    }

    /// The columns that the user has named, in flags and in templates.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        let flags = self.recipe.column.iter().chain(&self.recipe.expect).map(String::as_str);
        flags.chain(self.in_templates.iter().copied())
    }

    /// Whether the user has named any.
    pub fn are_named(&self) -> bool {
        self.named().next().is_some()
    }

    pub fn is_named(&self, cell: &str) -> bool {
        self.named().any(|name| is_same_name(name, cell))
    }

    /// Whether a row with this cell may be the header.
    pub fn has(&self, cell: &str) -> bool {
        self.is_named(cell) || (self.needs_text && self.recipe.column.is_none() && is_usual(cell))
    }

    /// In a row of a table, or of JSON without messages.
    pub fn find(&self, headings: &[&str]) -> Result<Places<'a>> {
        let mut places = self.find_beside_text(headings)?;
        let headings = Headings(headings);
        match &self.recipe.column {
            _ if !self.needs_text => {}
            Some(name) => places.text = vec![headings.named(name)?],
            None => places.find_usual(&headings)?,
        }
        Ok(places)
    }

    /// In a table without a header. If only its last column is filled, that holds the prompts.
    pub fn find_by_number(&self, numbers: &[String], is_one_column: bool) -> Result<Places<'a>> {
        if is_one_column && !self.are_named() {
            return Ok(Places { text: vec![numbers.len() - 1], ..Places::default() });
        }
        self.find(&numbers.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Those of `--expect` and of the templates.
    pub fn find_beside_text(&self, headings: &[&str]) -> Result<Places<'a>> {
        let headings = Headings(headings);
        Ok(Places {
            in_templates: self
                .in_templates
                .iter()
                .map(|&name| Ok((name, headings.named(name)?)))
                .collect::<Result<_>>()?,
            expected: self.recipe.expect.as_deref().map(|name| headings.named(name)).transpose()?,
            id: headings.matching(&[ID]).first().copied(),
            ..Places::default()
        })
    }
}

pub fn is_usual(name: &str) -> bool {
    PROMPT_NAMES.iter().chain([&INSTRUCTION]).any(|usual| is_same_name(usual, name))
}

pub fn is_system(name: &str) -> bool {
    SYSTEM_NAMES.iter().any(|system| is_same_name(system, name))
}

impl Places<'_> {
    /// The columns that the prompt itself is made of.
    pub fn prompt_columns(&self) -> &[usize] {
        &self.text
    }

    /// Among the columns that nothing else uses.
    fn find_usual(&mut self, headings: &Headings) -> Result<()> {
        let is_free =
            |&index: &usize| Some(index) != self.expected && self.in_templates.iter().all(|&(_, used)| used != index);
        let free = |names: &[&str]| -> Vec<usize> { headings.matching(names).into_iter().filter(is_free).collect() };
        let name = |index: usize| headings.0[index].trim();
        let text = match (&free(&[INSTRUCTION])[..], &free(&PROMPT_NAMES)[..], &free(&COMPANIONS)[..]) {
            (&[only], [], []) | ([], &[only], []) => vec![only],
            (&[first], &[second], []) | (&[first], [], &[second]) => vec![first, second],
            ([], &[prompt], &[companion, ..]) => bail!(
                "is “{1}” a part of the prompt? Say where it goes with --template '{{{1}}} {{{0}}}', or leave it out with --column '{0}'",
                name(prompt),
                name(companion)
            ),
            _ => bail!("which column holds the prompts? Name one with --column: {}", headings.listed()),
        };
        let system = free(&SYSTEM_NAMES).first().copied();
        let joined = text.get(1).map(|&second| format!("“{}”, a blank line and “{}”", name(text[0]), name(second)));
        self.note = match (joined, system.map(name)) {
            (None, None) => None,
            (Some(joined), None) => Some(format!("each prompt is {joined}")),
            (None, Some(system)) => Some(format!("“{system}” is each chat's system message")),
            (Some(joined), Some(system)) => {
                Some(format!("each chat is “{system}” as its system message, and {joined}"))
            }
        }
        .map(|note| note + "; --column takes one column alone");
        self.text = text;
        self.system = system;
        Ok(())
    }

    /// The column of the expected answer.
    pub fn expected_column(&self) -> Option<usize> {
        self.expected
    }

    /// `cell` gives a row's cell by its column.
    pub fn row(&self, cell: impl Fn(usize) -> Result<String>) -> Result<Row> {
        let mut row = self.row_without_text(&cell)?;
        let is_filled = |text: &String| !text.trim().is_empty();
        let mut parts = self.text.iter().map(|&index| cell(index)).collect::<Result<Vec<_>>>()?;
        parts.retain(is_filled);
        let has_words =
            if self.text.is_empty() { row.cells.iter().any(|(_, cell)| is_filled(cell)) } else { !parts.is_empty() };
        ensure!(has_words, "its prompt is empty");
        row.text = (!parts.is_empty()).then(|| parts.join("\n\n"));
        if let Some(system) = self.system.map(&cell).transpose()? {
            let system = Some(system).filter(is_filled).map(|system| ChatMessage::new(SYSTEM, system));
            row.messages = Some(system.into_iter().chain([ChatMessage::new(USER, parts.join("\n\n"))]).collect());
        }
        Ok(row)
    }

    pub fn row_without_text(&self, cell: &impl Fn(usize) -> Result<String>) -> Result<Row> {
        let cells =
            self.in_templates.iter().map(|&(name, index)| Ok((name.into(), cell(index)?))).collect::<Result<_>>()?;
        let expected = self.expected.map(cell).transpose()?.map(|expected| expected.trim().to_owned());
        ensure!(expected.as_deref() != Some(""), "its expected answer is empty");
        // A row whose id is blank or broken can still be audited, and is then known by its text.
        let id =
            self.id.and_then(|column| cell(column).ok()).map(|id| id.trim().to_owned()).filter(|id| !id.is_empty());
        Ok(Row { id, cells, expected, ..Row::default() })
    }
}
