//! The rules that the `--answer` flag can name, each of which says where in a reply to find the answer.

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
    /// The rule that takes the answer from a value inside a JSON reply. The list has the names of the nested fields
    /// that lead to that value. An array's entries are named by their zero-based indices.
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

/// Finds the last non-empty match of `pattern` in the reply. Returns the byte range of its first capture group, or of
/// the whole match if the pattern has no group.
pub fn last_match(pattern: &Regex, reply: &str) -> Option<Range<usize>> {
    let groups = pattern.captures_iter(reply).filter(|groups| !groups.get_match().is_empty()).last()?;
    groups.get(usize::from(groups.len() > 1)).map(|group| group.range())
}

pub fn last_number(reply: &str) -> Option<Range<usize>> {
    // A hyphen counts as a minus sign only if no letter or digit comes directly before it. The last number in "7-1" is
    // therefore 1.
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let sign = format!(r"(?:\B[-−][{CURRENCIES}]?)?");
        let digits = r"(?:[0-9]+(?:,[0-9]+)*(?:\.[0-9]+)?|\B\.[0-9]+)";
        // A fraction such as "1/2", or a power such as "1e3", "10^3" or "10³", is matched whole, so that a part of it isn't
        // mistaken for the answer.
        let ending = r"(?:/[0-9]+|[eE][-+]?[0-9]+|\^[{(]?[-−+]?[0-9]+[})]?|⁻?[⁰¹²³⁴-⁹]+)?";
        Regex::new(&format!("{sign}{digits}{ending}")).expect("a test reads numbers with it")
    });
    // The exponent of a unit, as in "18 m^2", is no answer.
    let is_exponent = |start: usize| reply[..start].trim_end_matches(['{', '(']).ends_with('^');
    let found = NUMBER.find_iter(reply).filter(|found| !is_exponent(found.start())).last()?;
    // If the matched number has several commas that aren't thousands separators, as in "1,2,3", it is really a list,
    // and only its last number is taken. A single comma is kept, as it may be a decimal comma.
    let is_list = found.as_str().matches(',').count() > 1 && value::number(&without_currency(found.as_str())).is_none();
    let skipped = found.as_str().rfind(',').filter(|_| is_list).map_or(0, |comma| comma + 1);
    Some(found.start() + skipped..found.end())
}

/// Removes the currency signs from a number's text. A currency sign may come between the minus sign and the digits, as
/// in "-$5".
pub fn without_currency(number: &str) -> String {
    number.replace(|c| CURRENCIES.contains(c), "")
}
