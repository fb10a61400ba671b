//! Reads the JSON schema from the file that `--schema` names.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use crate::limits;
use crate::sampling::Schema;
use crate::text::{fields, files};

/// The JSON Schema keywords by which a file is recognised as a schema. A schema with none of them would allow any JSON.
const KEYWORDS: [&str; 9] = ["type", "properties", "items", "enum", "const", "anyOf", "oneOf", "allOf", "$ref"];
/// The JSON pointers at which to look for a schema that is wrapped in a larger object. The `--schema` file may be a
/// whole request for OpenAI's API, only the request's `response_format`, or only the `json_schema` inside that.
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
