//! The file that `--schema` names.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use crate::limits;
use crate::sampling::Schema;
use crate::text::{fields, files};

/// A schema without any of these allows all JSON.
const KEYWORDS: [&str; 9] = ["type", "properties", "items", "enum", "const", "anyOf", "oneOf", "allOf", "$ref"];
/// Where a schema stands in a whole request, in its `response_format`, and in that one's `json_schema`.
const WRAPPED: [&str; 3] = ["/response_format/json_schema/schema", "/json_schema/schema", "/schema"];

pub fn read(path: &Path) -> Result<Arc<Schema>> {
    let text = files::read_text(path, limits::PROMPT_BYTES)?;
    parse(&text).with_context(|| format!("{} isn't a JSON schema", path.display()))
}

fn parse(text: &str) -> Result<Arc<Schema>> {
    let file: Value = fields::from_json(text)?;
    let schema = WRAPPED.iter().find_map(|place| file.pointer(place)).unwrap_or(&file);
    let looks_like_data = schema.as_object().is_some_and(|fields| !fields.is_empty())
        && KEYWORDS.iter().all(|keyword| schema.get(keyword).is_none());
    ensure!(!looks_like_data, "it has no “type”, “properties” or the like, so it would allow any JSON");
    Schema::new(schema.clone()).map_err(|why| anyhow!(why))
}
