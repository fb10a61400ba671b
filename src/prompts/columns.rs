//! Finds which columns of an audit's file contain the prompt and the expected answer, by the columns' names.

use anyhow::{Result, bail, ensure};

use super::{Recipe, Row};
use crate::text::cells;
use crate::token::{ChatMessage, SYSTEM, USER};

/// The column names that are recognised as the prompt's column when the user doesn't give `--column`.
const PROMPT_NAMES: [&str; 6] = ["prompt", "text", "question", "input", "query", "message"];
/// The name of a column that contains an instruction for the model. If the row also has a column with a prompt
/// (`PROMPT_NAMES`) or with supporting text such as `context` (`COMPANIONS`), the instruction becomes the first part of
/// the prompt. Otherwise the instruction is the whole prompt.
const INSTRUCTION: &str = "instruction";
pub const ID: &str = "id";
const SYSTEM_NAMES: [&str; 3] = ["system", "system_prompt", "instructions"];
/// The names of columns whose text belongs in the prompt, in addition to the column with the main text. If the row has
/// a column named `instruction`, such a column goes after it. Otherwise neartie can't tell where in the prompt the text
/// goes, and asks the user for a template.
const COMPANIONS: [&str; 4] = ["context", "passage", "choices", "options"];

/// Returns whether two column names are the same when case, white space, underscores and hyphens are ignored.
pub fn is_same_name(a: &str, b: &str) -> bool {
    fn plain(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|&c| !c.is_whitespace() && c != '_' && c != '-').flat_map(char::to_lowercase)
    }
    plain(a).eq(plain(b))
}

/// Decides which columns to read from an audit's file, according to the user's flags and templates, which are in
/// `recipe`.
pub struct Columns<'a> {
    recipe: &'a Recipe,
    needs_text: bool,
    in_templates: Vec<&'a str>,
}

/// The indices of the columns from which a row's prompt, system message, expected answer, id and template values are
/// read.
#[derive(Default)]
pub struct Places<'a> {
    /// The indices of the columns that are joined to make the prompt, in the order in which they are joined.
    text: Vec<usize>,
    system: Option<usize>,
    expected: Option<usize>,
    id: Option<usize>,
    in_templates: Vec<(&'a str, usize)>,
    /// A note that tells the user which columns were combined, if the prompt or the chat is made of more than one
    /// column.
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

    /// Returns the name of the prompt's column if the user gave it with `--column`.
    pub fn chosen(&self) -> Option<&str> {
        self.recipe.column.as_deref()
    }

    pub fn no_header(&self) -> bool {
        self.recipe.no_header
    }

    /// Returns the names of the columns that the user has asked for with `--column`, with `--expect`, or in a template.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        let flags = self.recipe.column.iter().chain(&self.recipe.expect).map(String::as_str);
        flags.chain(self.in_templates.iter().copied())
    }

    /// Returns whether the user has named any column, in a flag or in a template.
    pub fn are_named(&self) -> bool {
        self.named().next().is_some()
    }

    pub fn is_named(&self, cell: &str) -> bool {
        self.named().any(|name| is_same_name(name, cell))
    }

    /// Returns whether `cell` is the name of a column that would be read: a name that the user gave, or a usual name
    /// for the prompt's column. A row with such a cell may be the table's header.
    pub fn has(&self, cell: &str) -> bool {
        self.is_named(cell) || (self.needs_text && self.recipe.column.is_none() && is_usual(cell))
    }

    /// Finds the prompt's columns among `headings`, and also the other columns that an audit reads, such as the
    /// expected answer. The headings are a table's header, or the keys of a JSON row that has no chat messages.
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

    /// Finds the columns to read in a table that has no header, whose columns are named by `numbers`. `is_one_column`
    /// means that only the last column has values. That column is then the prompt, unless the user has named columns.
    pub fn find_by_number(&self, numbers: &[String], is_one_column: bool) -> Result<Places<'a>> {
        if is_one_column && !self.are_named() {
            return Ok(Places { text: vec![numbers.len() - 1], ..Places::default() });
        }
        self.find(&numbers.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Finds the columns other than the prompt's among `headings`: the expected answer from `--expect`, the columns
    /// that templates name, and the id.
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
    /// Returns the indices of the columns that are joined to make the prompt.
    pub fn prompt_columns(&self) -> &[usize] {
        &self.text
    }

    /// Finds the columns of the prompt and of the system message by their usual names, such as `prompt` and `system`.
    /// Columns that `--expect` or a template already uses are skipped. Fails if the choice is ambiguous.
    fn find_usual(&mut self, headings: &Headings) -> Result<()> {
        let is_free =
            |&index: &usize| Some(index) != self.expected && self.in_templates.iter().all(|&(_, used)| used != index);
        let free = |names: &[&str]| -> Vec<usize> { headings.matching(names).into_iter().filter(is_free).collect() };
        let name = |index: usize| headings.0[index].trim();
        let is_other =
            |index: usize| !name(index).is_empty() && !is_same_name(name(index), ID) && !is_system(name(index));
        let others: Vec<usize> = (0..headings.0.len()).filter(is_free).filter(|&index| is_other(index)).collect();
        let text = match (&free(&[INSTRUCTION])[..], &free(&PROMPT_NAMES)[..], &free(&COMPANIONS)[..]) {
            (&[only], [], []) | ([], &[only], []) => vec![only],
            (&[first], &[second], []) | (&[first], [], &[second]) => vec![first, second],
            ([], &[prompt], &[companion, ..]) => bail!(
                "is “{1}” a part of the prompt? Say where it goes with --template '{{{1}}} {{{0}}}', or leave it out with --column '{0}'",
                name(prompt),
                name(companion)
            ),
            // Beside the column of expected answers, only one is left that could hold the prompts.
            ([], [], []) if self.expected.is_some() && others.len() == 1 => others,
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

    /// Returns the index of the column with the expected answer, or `None` without `--expect`.
    pub fn expected_column(&self) -> Option<usize> {
        self.expected
    }

    /// Builds a `Row` from one row of the file. The `cell` callback returns that row's value in the column with a given
    /// index.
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
        // A blank or unreadable value in the row's `id` column is no error. The row is still audited, and its text is
        // used to match it with the same row of an earlier audit.
        let id =
            self.id.and_then(|column| cell(column).ok()).map(|id| id.trim().to_owned()).filter(|id| !id.is_empty());
        Ok(Row { id, cells, expected, ..Row::default() })
    }
}
