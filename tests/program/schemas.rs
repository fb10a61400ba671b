//! A JSON schema on a local model: in the chart, in runs, in an audit and in saved work.

use serde_json::{Value, json};

use crate::json::assert_holds;
use crate::sandbox::{Sandbox, assert_near, list};

const SCHEMA: &str = r##"{
    "type": "object", "required": ["pet", "legs", "tags"], "additionalProperties": false,
    "properties": {
        "pet": { "enum": ["cat", "cow"] },
        "legs": { "type": "integer", "minimum": 0, "maximum": 99 },
        "tags": { "type": "array", "maxItems": 2, "items": { "$ref": "#/$defs/tag" } }
    },
    "$defs": { "tag": { "type": "string", "maxLength": 3 } }
}"##;

fn with_schema() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("pet.json", SCHEMA);
    sandbox
}

fn fits(text: &str) -> bool {
    let Ok(Value::Object(pet)) = serde_json::from_str(text) else { return false };
    let is_tag = |tag: &Value| tag.as_str().is_some_and(|tag| tag.chars().count() <= 3);
    pet.len() == 3
        && (pet["pet"] == "cat" || pet["pet"] == "cow")
        && pet["legs"].as_u64().is_some_and(|legs| legs < 100)
        && pet["tags"].as_array().is_some_and(|tags| tags.len() <= 2 && tags.iter().all(is_tag))
}

#[test]
fn every_finished_reply_fits_at_any_seed_and_temperature() {
    let sandbox = with_schema();
    for (seed, temperature) in [(1, 0.5), (2, 1.0), (3, 4.0)] {
        let flags = format!("--schema pet.json --model tiny -n 300 --runs 15 --seed {seed} -t {temperature}");
        let race = sandbox.json(&format!("compare a {flags}"));
        let finished: Vec<&Value> = list(&race["runs"]).iter().filter(|run| list(&run["ids"]).len() < 300).collect();
        assert!(finished.len() >= 10, "{}", race["runs"][0]);
        assert!(finished.iter().all(|run| fits(run["text"].as_str().unwrap())), "{finished:?}");
    }
}

#[test]
fn the_chart_shows_what_the_schema_cut_and_how_much_it_left() {
    let sandbox = with_schema();
    let chart = sandbox.json("next 'I sat on the' --schema pet.json");
    let (allowed, cut): (Vec<&Value>, Vec<&Value>) =
        list(&chart["candidates"]).iter().partition(|row| row["cut_by"].is_null());
    assert!(allowed.iter().all(|row| row["text"].as_str().unwrap().starts_with('{')));
    assert_holds(cut[0], &json!({ "text": " couch", "cut_by": "schema", "probability": 0.0 }), "");
    let left: f64 = allowed.iter().map(|row| row["raw_probability"].as_f64().unwrap()).sum();
    assert_near(&chart["schema"]["raw_probability"], left, 1e-12);
    assert_near(&allowed[0]["probability"], allowed[0]["raw_probability"].as_f64().unwrap() / left, 1e-9);
    #[cfg(unix)]
    sandbox.pty("'I sat on the' --schema pet.json").wait_for("cut by schema").wait_for("The schema allows");
}

#[test]
fn explain_names_the_token_that_leaves_the_schema() {
    let sandbox = with_schema();
    let explained = sandbox.json(r#"explain a --reply '{"pet":"dog"}' --schema pet.json --model tiny"#);
    let cut: Vec<&Value> = list(&explained["tokens"]).iter().filter(|token| token["cut_by"] == "schema").collect();
    assert!(explained["possible"] == false && cut.len() == 1 && cut[0]["text"] == "d", "{explained}");
}

#[test]
fn a_requests_schema_is_applied_and_saved_and_only_allowed_tokens_race() {
    let sandbox = with_schema();
    sandbox.write("tiny/chat_template.jinja", "{% for m in messages %}{{ m.content }}|{% endfor %}");
    let schema = json!({ "enum": ["cat", "cow"] });
    let format = json!({ "type": "json_schema", "json_schema": { "name": "pet", "schema": schema } });
    let request =
        json!({ "messages": [{ "role": "user", "content": "Hi" }], "response_format": format, "temperature": 0 });
    sandbox.write("request.json", request.to_string());
    let run = sandbox.json("generate --messages request.json --model tiny --save work.json");
    assert!(run["text"] == "\"cat\"" || run["text"] == "\"cow\"", "{run}");
    sandbox.ok("export work.json --view explore -o chart.json");
    assert_eq!(serde_json::from_str::<Value>(&sandbox.read("chart.json")).unwrap()["settings"]["schema"], schema);

    sandbox.write("batch.jsonl", json!({ "custom_id": "1", "body": request }).to_string());
    let row = &sandbox.json("audit batch.jsonl --model tiny --labels cat,cow")["prompts"][0];
    let mut race = ["first", "second"].map(|side| row["margin"][side]["text"].as_str().unwrap());
    race.sort_unstable();
    assert_eq!((race, &row["reply"]), (["a", "o"], &run["text"]));
    let chances = ["cat", "cow"].map(|label| row["labels"]["probabilities"][label].as_f64().unwrap());
    assert_near(&json!(chances[0] + chances[1]), 1.0, 1e-9);
    assert_near(&row["margin"]["gap"], (chances[0] / chances[1]).ln().abs(), 1e-9);
}

#[test]
fn a_bad_schema_is_refused_before_any_model_is_loaded() {
    let sandbox = Sandbox::new();
    let too_long = json!({ "const": "x".repeat(200_000) }).to_string();
    for (schema, words) in [
        ("{\"type\": ", "isn't a JSON schema"),
        (r#"{"name": "Mara"}"#, "would allow any JSON"),
        (r#"{"type": "array", "uniqueItems": true}"#, "uniqueItems"),
        (r#"{"$ref": "http://127.0.0.1:9/schema.json"}"#, "$ref"),
        (r#"{"type": "string", "pattern": "(a"}"#, "unclosed group"),
        (r##"{"$ref": "#"}"##, "no JSON can fit it"),
        (&too_long, "limit of 100,000 bytes"),
    ] {
        sandbox.write("schema.json", schema);
        sandbox.says(1, "next a --schema schema.json --model no-such-folder", words);
    }
}

#[test]
fn the_map_and_the_race_on_screen_keep_to_the_schema() {
    let sandbox = Sandbox::first_start();
    sandbox.write("pet.json", r#"{ "enum": ["cat", "cow"] }"#);
    sandbox.ok("generate 'My pet is a' --schema pet.json -n 1 --tie-gap 100 --save work.json");
    sandbox.ok("export work.json --view compare -o race.json");
    let race: Value = serde_json::from_str(&sandbox.read("race.json")).unwrap();
    let is_pet = |run: &Value| run["text"] == "\"cat\"" || run["text"] == "\"cow\"";
    assert!(is_pet(&race["greedy"]) && list(&race["runs"]).iter().all(is_pet), "{race}");

    sandbox.ok("export work.json --view tree --slide -o map.svg");
    let map = sandbox.read("map.svg");
    let words = map.split("<desc>").nth(1).unwrap().split("</desc>").next().unwrap();
    assert!(words.contains("cat") && words.contains("cow") && !words.contains("dog"), "{words}");
}
