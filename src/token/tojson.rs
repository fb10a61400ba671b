//! Implements the `tojson` filter for chat templates as the `transformers` library defines it, which is Python's
//! `json.dumps`. Jinja's built-in filter can't be used, because it escapes HTML characters.

use minijinja::value::Kwargs;
use minijinja::{Error, ErrorKind};
use serde_json::Value;

/// The most spaces by which `tojson` indents each level. A template that asks for more is mistaken, and would only
/// waste memory, so it gets this many.
const WIDEST_INDENT: usize = 64;

struct Style {
    ensure_ascii: bool,
    indent: Option<usize>,
    between_items: String,
    after_key: String,
}

pub fn tojson(value: &minijinja::Value, options: Kwargs) -> Result<String, Error> {
    let mut value =
        serde_json::to_value(value).map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
    if options.get::<Option<bool>>("sort_keys")? == Some(true) {
        value.sort_all_objects();
    }
    let indent = options.get::<Option<usize>>("indent")?.map(|indent| indent.min(WIDEST_INDENT));
    let (between_items, after_key) = match options.get::<Option<Vec<String>>>("separators")?.as_deref() {
        Some([between_items, after_key]) => (between_items.clone(), after_key.clone()),
        _ => (if indent.is_some() { "," } else { ", " }.into(), ": ".into()),
    };
    let ensure_ascii = options.get::<Option<bool>>("ensure_ascii")? == Some(true);
    options.assert_all_used()?;
    Ok(Style { ensure_ascii, indent, between_items, after_key }.write(&value, 0))
}

impl Style {
    fn write(&self, value: &Value, depth: usize) -> String {
        let inner = |value: &Value| self.write(value, depth + 1);
        let (open, items, close): (_, Vec<String>, _) = match value {
            Value::Array(items) if !items.is_empty() => ('[', items.iter().map(inner).collect(), ']'),
            Value::Object(fields) if !fields.is_empty() => {
                let field = |(key, value): (&String, _)| inner(&key[..].into()) + &self.after_key + &inner(value);
                ('{', fields.iter().map(field).collect(), '}')
            }
            plain if self.ensure_ascii => return plain.to_string().encode_utf16().map(ascii).collect(),
            plain => return plain.to_string(),
        };
        let line = |depth| self.indent.map(|indent| format!("\n{}", " ".repeat(indent * depth))).unwrap_or_default();
        let items = items.join(&format!("{}{}", self.between_items, line(depth + 1)));
        format!("{open}{}{items}{}{close}", line(depth + 1), line(depth))
    }
}

fn ascii(unit: u16) -> String {
    match u8::try_from(unit) {
        Ok(byte @ ..0x7F) => char::from(byte).into(),
        _ => format!("\\u{unit:04x}"),
    }
}
