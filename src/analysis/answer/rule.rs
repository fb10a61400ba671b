//! The rules of `--answer`, which say where in a reply its answer stands.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::value;

const CURRENCIES: &str = "$€£¥₹";
const FORMS: &str = "the rules are last-label, last-number, json:PATH and regex:PATTERN";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Rule {
    LastLabel,
    LastNumber,
    /// The names of the fields that lead to the answer. A list's entries are named by their numbers, from 0.
    Json(Vec<String>),
    Regex(Regex),
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            None if text == "last-label" => Ok(Self::LastLabel),
            None if text == "last-number" => Ok(Self::LastNumber),
            Some(("json", path)) => {
                let names: Vec<String> = path.split('.').map(Into::into).collect();
                if path.starts_with(['$', '/'])
                    || path.contains(['[', ']'])
                    || names.iter().any(|name| name.trim().is_empty())
                {
                    return Err("a path is the names of fields with dots between them, such as json:order.intent, \
                                or json:items.0.name for a list's first entry"
                        .into());
                }
                Ok(Self::Json(names))
            }
            Some(("regex", "")) => Err("the pattern is empty; write one such as 'regex:Answer: (\\w+)'".into()),
            Some(("regex", pattern)) => Regex::new(pattern).map(Self::Regex).map_err(|error| error.to_string()),
            _ => Err(FORMS.into()),
        }
    }
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::LastLabel => out.write_str("last-label"),
            Self::LastNumber => out.write_str("last-number"),
            Self::Json(path) => write!(out, "json:{}", path.join(".")),
            Self::Regex(pattern) => write!(out, "regex:{pattern}"),
        }
    }
}

/// The first group of the pattern's last match, or the whole match if the pattern has no group.
pub fn last_match(pattern: &Regex, reply: &str) -> Option<Range<usize>> {
    let groups = pattern.captures_iter(reply).filter(|groups| !groups.get_match().is_empty()).last()?;
    groups.get(usize::from(groups.len() > 1)).map(|group| group.range())
}

pub fn last_number(reply: &str) -> Option<Range<usize>> {
    // A hyphen is a minus sign only where no word or number stands right before it, unlike that in "7-1".
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let sign = format!(r"(?:\B[-−][{CURRENCIES}]?)?");
        let digits = r"(?:[0-9]+(?:,[0-9]+)*(?:\.[0-9]+)?|\B\.[0-9]+)";
        // A fraction or a power of ten is taken whole, so that its last digits can't pass for the answer.
        let ending = "(?:/[0-9]+|[eE][-+]?[0-9]+)?";
        Regex::new(&format!("{sign}{digits}{ending}")).expect("a test reads numbers with it")
    });
    let found = NUMBER.find_iter(reply).last()?;
    // Commas that don't group thousands stand between several numbers, as in "1,2,3". A single one may be a decimal comma.
    let is_list = found.as_str().matches(',').count() > 1 && value::number(&without_currency(found.as_str())).is_none();
    let skipped = found.as_str().rfind(',').filter(|_| is_list).map_or(0, |comma| comma + 1);
    Some(found.start() + skipped..found.end())
}

/// A currency sign may stand between a minus sign and its digits.
pub fn without_currency(number: &str) -> String {
    number.replace(|c| CURRENCIES.contains(c), "")
}
