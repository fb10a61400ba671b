//! Takes keys, passwords and the client's own settings out of a request, so that no report or saved file can hold them.

use serde_json::{Map, Value};

/// Arguments of an API's client library that say where and how to connect. None is a field of the request itself, and
/// an address or a query may carry a key.
const CONNECTION_FIELDS: [&str; 10] =
    ["url", "baseurl", "apibase", "apiurl", "azureendpoint", "extraquery", "defaultquery", "auth", "key", "token"];

/// A text is a secret, however deep it lies in the request, if its field's name ends in one of these.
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

/// The fields that hold a JSON schema or the text for a template. A `password` there describes the reply, or is a part
/// of the prompt, and taking it out would change the reply.
const CONTENT_FIELDS: [&str; 7] =
    ["schema", "parameters", "inputschema", "jsonschema", "guidedjson", "format", "documents"];

/// Gives the names of the fields that were taken out.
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
    // A function has a name, and its parameters are a schema. Those of a data source say how to reach it.
    let is_function = fields.contains_key("name");
    let is_connection = fields.contains_key("endpoint");
    fields.retain(|name, value| {
        let letters = letters_of(name);
        // A number or a switch is never a secret, whatever its name.
        let may_hold_text = !value.is_number() && !value.is_boolean() && !value.is_null();
        let has_secret_name = letters.ends_with("headers")
            || SECRET_ENDINGS.iter().any(|end| letters.ends_with(end))
            || (is_connection && letters == "key");
        // `pad_token` only happens to end as Azure's `ad_token` does.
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

/// Makes `X-Api-Key`, `api_key` and `apiKey` end alike.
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
        // A file that an earlier version saved is read in this way too.
        assert_eq!(json!(serde_json::from_value::<Extras>(request).unwrap()), kept);
    }
}
