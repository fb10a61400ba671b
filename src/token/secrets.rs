//! Removes API keys, passwords and connection settings from a request's JSON, so that they can't end up in a report or
//! a saved file.

use serde_json::{Map, Value};

/// The top-level fields that are removed because they tell an API's client library where and how to connect. They
/// aren't a part of the request itself, and an address or a query string may contain an API key.
const CONNECTION_FIELDS: [&str; 10] =
    ["url", "baseurl", "apibase", "apiurl", "azureendpoint", "extraquery", "defaultquery", "auth", "key", "token"];

/// The endings of field names that mark a secret. A field with such a name is removed at any depth of the request,
/// unless its value is a number, a boolean or null.
const SECRET_ENDINGS: [&str; 22] = [
    "authentication",
    "connectionstring",
    "embeddingkey",
    "apikey",
    "accesskey",
    "accesskeyid",
    "privatekey",
    "secretkey",
    "subscriptionkey",
    "accesstoken",
    "adtoken",
    "apitoken",
    "authtoken",
    "authorizationtoken",
    "bearertoken",
    "hftoken",
    "sessiontoken",
    "authorization",
    "cookie",
    "credentials",
    "password",
    "secret",
];

/// The request fields that aren't searched for secrets, because they hold a JSON schema or text for the chat template.
/// A field named `password` in there describes the reply or is a part of the prompt, so removing it would change the
/// reply.
const CONTENT_FIELDS: [&str; 7] =
    ["schema", "parameters", "inputschema", "jsonschema", "guidedjson", "format", "documents"];

/// Removes the secrets and the connection settings from `request`, and returns the names of the removed fields.
pub fn remove(request: &mut Map<String, Value>) -> Vec<String> {
    let mut removed = Vec::new();
    request.retain(|name, _| {
        let is_for_connecting = CONNECTION_FIELDS.contains(&letters_of(name).as_str());
        if is_for_connecting {
            removed.push(name.clone());
        }
        !is_for_connecting
    });
    remove_within(request, &mut removed);
    removed
}

fn remove_within(fields: &mut Map<String, Value>, removed: &mut Vec<String>) {
    // A request's `parameters` field can mean two things. In the definition of a function that the model may call,
    // which has a `name`, it is a JSON schema and is left alone. In Azure OpenAI's `data_sources`, it says how to
    // connect to a search service, and so secrets are removed from it.
    let is_function = fields.contains_key("name");
    let is_connection = fields.contains_key("endpoint");
    fields.retain(|name, value| {
        let letters = letters_of(name);
        // A number, a boolean or null is never a secret, whatever the field's name.
        let may_hold_text = !value.is_number() && !value.is_boolean() && !value.is_null();
        let has_secret_name = letters.ends_with("headers")
            || SECRET_ENDINGS.iter().any(|end| letters.ends_with(end))
            || (is_connection && letters == "key");
        // A field named `pad_token`, which names a tokenizer's padding token, is kept. It is no secret, and only
        // happens to end with the same letters as `ad_token`, the field for an Azure Active Directory access token.
        if may_hold_text && has_secret_name && !letters.ends_with("padtoken") {
            removed.push(name.clone());
            return false;
        }
        if !CONTENT_FIELDS.contains(&letters.as_str()) || (letters == "parameters" && !is_function) {
            remove_below(value, removed);
        }
        true
    });
}

fn remove_below(value: &mut Value, removed: &mut Vec<String>) {
    match value {
        Value::Object(fields) => remove_within(fields, removed),
        Value::Array(entries) => entries.iter_mut().for_each(|entry| remove_below(entry, removed)),
        _ => {}
    }
}

/// Reduces a field's name to its letters and digits in lower case, so that `X-Api-Key`, `api_key` and `apiKey` all end
/// in `apikey`.
fn letters_of(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::token::Extras;

    #[test]
    fn secrets_go_at_any_depth_and_a_schema_that_speaks_of_them_stays() {
        let schema = json!({ "type": "object", "properties": { "password": { "type": "string" }, "headers": {} } });
        let kept = json!({
            "model": "m",
            "metadata": { "team": "a" },
            "data_sources": [{ "type": "azure_search", "parameters": { "endpoint": "e" } }],
            "chat_template_kwargs": { "pad_token": "<pad>" },
            "tools": [{ "type": "function", "function": { "name": "f", "parameters": schema } }, { "type": "mcp" }],
        });
        let mut request = kept.clone();
        request["api_key"] = json!("SECRET");
        request["data_sources"][0]["parameters"]["key"] = json!("SECRET");
        request["data_sources"][0]["parameters"]["authentication"] = json!({ "type": "api_key", "key": "SECRET" });
        request["base_url"] = json!("https://example.com/?key=SECRET");
        request["extra_headers"] = json!({ "X-Anything": "SECRET" });
        request["metadata"]["userApiKey"] = json!("SECRET");
        request["tools"][1]["authorization"] = json!("SECRET");
        // A saved file's request fields are also deserialised as `Extras`, so secrets are removed even from a file that
        // an earlier version of neartie saved with them.
        assert_eq!(json!(serde_json::from_value::<Extras>(request).unwrap()), kept);
    }
}
