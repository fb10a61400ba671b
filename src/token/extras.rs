//! Handles the fields of a chat request other than its messages and sampling settings, such as tools, a schema, and
//! variables for the chat template.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::secrets;

/// The name of the request field in which neartie stores the `--think` option, which turns a model's thinking on or
/// off. When a request is sent, the field is translated into the one that the server expects.
const THINK: &str = "think";
const TEMPLATE_VARIABLES: &str = "chat_template_kwargs";
/// The two names that chat templates use for the variable that turns the model's thinking on or off.
const THINKING_VARIABLES: [&str; 2] = ["enable_thinking", "thinking"];
/// The fields of a chat request that don't affect the content of the reply, and only serve purposes such as routing or
/// record keeping.
const BOOKKEEPING: [&str; 9] = [
    "model",
    "user",
    "metadata",
    "store",
    "service_tier",
    "prompt_cache_key",
    "safety_identifier",
    "keep_alive",
    "cache_prompt",
];

/// The fields of a chat request other than its messages and sampling settings. They never include a secret such as an
/// API key, because the conversion that builds this type removes secrets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Map<String, Value>")]
pub struct Extras(Arc<Map<String, Value>>);

impl From<Map<String, Value>> for Extras {
    fn from(mut fields: Map<String, Value>) -> Self {
        secrets::remove(&mut fields);
        fields.retain(|name, value| !is_default(name, value));
        Self(Arc::new(fields))
    }
}

/// Whether this request field is empty or has its default value, so that the request means the same without it.
fn is_default(name: &str, value: &Value) -> bool {
    let is_empty = value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Map::is_empty);
    match name {
        _ if value.is_null() || is_empty => true,
        "n" => *value == 1,
        "tool_choice" => value == "auto",
        "response_format" => value["type"] == "text",
        _ => false,
    }
}

/// Returns the JSON schema that this request field imposes on the reply, if it imposes one. It understands the fields
/// that OpenAI, Ollama, llama.cpp and vLLM use for this.
fn schema_in(name: &str, value: &Value) -> Option<Value> {
    let any_object = || json!({ "type": "object" });
    match name {
        "response_format" => {
            let given = value.pointer("/json_schema/schema").or(value.get("schema")).cloned();
            given.or_else(|| (value["type"] == "json_object").then(any_object))
        }
        "format" if value == "json" => Some(any_object()),
        "format" | "json_schema" | "guided_json" => value.is_object().then(|| value.clone()),
        _ => None,
    }
}

impl Extras {
    /// Returns the JSON schema that the reply must fit, if the request has one.
    pub fn schema(&self) -> Option<Value> {
        self.0.iter().find_map(|(name, value)| schema_in(name, value))
    }

    /// Returns a copy of these request fields with `schema` as the reply's schema, which replaces any existing one.
    pub fn with_schema(&self, schema: &Value) -> Self {
        let mut fields = self.without_schema();
        let format = json!({ "type": "json_schema", "json_schema": { "name": "reply", "schema": schema } });
        fields.insert("response_format".into(), format);
        fields.into()
    }

    fn without_schema(&self) -> Map<String, Value> {
        let mut fields = (*self.0).clone();
        fields.retain(|name, value| schema_in(name, value).is_none());
        fields
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Merges two sets of request fields. Where both have the same field, or both have a schema, the one in `other`
    /// wins.
    pub fn and(&self, other: &Self) -> Self {
        let mut fields = if other.schema().is_some() { self.without_schema() } else { (*self.0).clone() };
        fields.extend((*other.0).clone());
        fields.into()
    }

    pub fn with_think(&self, think: bool) -> Self {
        self.and(&Map::from_iter([(THINK.into(), think.into())]).into())
    }

    pub fn think(&self) -> Option<&Value> {
        self.0.get(THINK)
    }

    pub fn model(&self) -> Option<&str> {
        self.0.get("model")?.as_str()
    }

    /// Iterates over these extra fields of a chat request, except `model` and neartie's own field `think`, which turns
    /// thinking on or off.
    pub fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter().filter(|(name, _)| !["model", THINK].contains(&name.as_str()))
    }

    /// Iterates over the extra fields of a chat request that can change the reply, apart from `model` and neartie's own
    /// field `think`. Fields that only serve record keeping, such as `user`, are left out.
    pub fn acting(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.fields().filter(|(name, _)| !BOOKKEEPING.contains(&name.as_str()))
    }

    /// Returns the name of the first request field that may affect how the reply is generated, such as a schema or
    /// tools. The chat template's variables don't count, as they change only the prompt.
    pub fn constraint(&self) -> Option<&str> {
        self.acting().map(|(name, _)| name.as_str()).find(|&name| name != TEMPLATE_VARIABLES)
    }

    /// Returns only the request fields that change the prompt. They are all that is needed to score a reply that has
    /// already been written.
    pub fn of_prompt(&self) -> Self {
        self.only(&[THINK, TEMPLATE_VARIABLES, "tools", "documents"])
    }

    /// Returns only the request fields that can turn the model's thinking on or off.
    pub fn of_thinking(&self) -> Self {
        self.only(&[THINK, TEMPLATE_VARIABLES, "reasoning_effort"])
    }

    fn only(&self, names: &[&str]) -> Self {
        let mut fields = (*self.0).clone();
        fields.retain(|name, _| names.contains(&name.as_str()));
        fields.into()
    }

    /// Returns the variables that the request sets for the chat template. If the request turns the model's thinking on
    /// or off with its `think` field, that value is added under the variable names that templates use for it.
    pub fn template_variables(&self) -> Map<String, Value> {
        let mut variables = self.0.get(TEMPLATE_VARIABLES).and_then(Value::as_object).cloned().unwrap_or_default();
        match self.think() {
            Some(switch @ Value::Bool(_)) => {
                variables.extend(THINKING_VARIABLES.map(|name| (name.into(), switch.clone())))
            }
            Some(effort) => _ = variables.insert("reasoning_effort".into(), effort.clone()),
            None => {}
        }
        variables
    }

    /// Returns the variables to pass to a local model's chat template, whose source code is `template`. Fails if the
    /// request has a field that would have no effect on that model.
    pub(super) fn for_template(&self, template: &str) -> Result<Map<String, Value>> {
        let mut variables = self.template_variables();
        for (name, value) in self.acting() {
            match name.as_str() {
                TEMPLATE_VARIABLES => {}
                // A schema is applied during sampling and isn't a part of the prompt, so the template doesn't get it.
                _ if schema_in(name, value).is_some() => {}
                "tools" | "documents" | "reasoning_effort" => _ = variables.insert(name.clone(), value.clone()),
                "logit_bias" => {
                    bail!("the request's logit_bias names ids; give it as --bias, or send it to a --server")
                }
                _ => bail!("a local model can't apply the request's “{name}”; take it out, or send it to a --server"),
            }
        }
        let is_used = |name: &str| template.split(|c: char| c != '_' && !c.is_alphanumeric()).any(|word| word == name);
        for (name, value) in &variables {
            if THINKING_VARIABLES.contains(&name.as_str()) {
                let is_so_anyway = *value == template.contains("<think>");
                let has_switch = THINKING_VARIABLES.into_iter().any(is_used);
                ensure!(
                    has_switch || is_so_anyway,
                    "the model's chat template has no switch for thinking; drop --think, or a request's “{name}”"
                );
            } else {
                ensure!(is_used(name), "the model's chat template makes no use of the request's “{name}”");
            }
        }
        Ok(variables)
    }
}
