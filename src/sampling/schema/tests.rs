use serde_json::json;

use super::*;
use crate::sampling::{Bias, Distribution, Sampling, Stage};
use crate::testing::assert_close;

const TOKENS: [&str; 9] = ["Sure", "\"", "ye", "s", "no", "y", "es", "yes\"", "<end>"];

/// Returns the next token's probabilities after `reply`, under a schema that allows only "yes" or "no". The made-up
/// logits fall by 1 from each entry of `TOKENS` to the next.
fn chart(reply_start: &str, reply: &[TokenId], change: impl Fn(&mut Sampling)) -> Distribution {
    let mut sampling = Sampling::default();
    sampling.schema = Some(Schema::new(json!({ "enum": ["yes", "no"] })).unwrap());
    change(&mut sampling);
    let vocabulary = Vocabulary::new(TOKENS, vec![8]);
    let scores = Arc::new(Scores::new((0..TOKENS.len()).map(|index| -(index as f64))));
    let reply_length = reply.len();
    let context =
        Context { sampling: &sampling, ids: reply, reply_length, reply_start, vocabulary: &vocabulary, coin: 0.0 };
    Distribution::new(scores, &context)
}

fn allowed(chart: &Distribution) -> Vec<&'static str> {
    (1..=chart.kept()).map(|rank| TOKENS[chart.token_at(rank) as usize]).collect()
}

#[test]
fn every_token_that_fits_is_allowed_and_shares_the_whole_chance() {
    let start = chart("", &[], |_| ());
    assert_eq!((allowed(&start), start.probability(1)), (vec!["\""], 1.0));
    assert_eq!((start.token_at(2), start.cut_by(2)), (0, Some(Stage::Schema)));
    assert_close(start.mass_left_by(Stage::Schema).unwrap(), start.scores().raw_probability(1), 1e-12);

    let inside = chart("", &[1], |_| ());
    assert_eq!(allowed(&inside), ["ye", "no", "y", "yes\""]);
    assert_close(inside.probability(1), 1.0 / [0.0, -2.0, -3.0, -5.0].map(f64::exp).iter().sum::<f64>(), 1e-12);
    assert_eq!(allowed(&chart("", &[1, 7], |_| ())), ["<end>"]);
}

#[test]
fn the_start_that_a_prompt_gives_the_reply_counts() {
    assert_eq!(allowed(&chart("\"y", &[], |_| ())), ["es"]);
    assert_eq!(chart("Sure", &[], |_| ()).problem(), Some(HAS_LEFT));
    assert_eq!(chart("", &[0], |_| ()).problem(), Some(HAS_LEFT));
}

#[test]
fn a_ban_on_the_only_allowed_token_is_named() {
    let banned = chart("", &[], |sampling| _ = sampling.set_bias(Bias::ban("\"").unwrap()));
    assert!(banned.problem().unwrap().contains("lift a ban"));
}

#[test]
fn forced_text_is_known_also_behind_a_code_fence() {
    let schema = Schema::new(json!({ "enum": ["refund", "return"] })).unwrap();
    assert_eq!(schema.forced_after(b""), b"\"re");
    assert_eq!(schema.forced_after(b"```json\n\"ref"), b"und\"");
    assert_eq!(schema.forced_after(b"\"re"), b"");
}

#[test]
fn a_schema_that_cant_be_enforced_says_why() {
    let why = |json| Schema::new(json).and_then(|schema| schema.check()).unwrap_err();
    assert!(why(json!([1])).contains("a JSON object"));
    assert!(why(json!({ "type": "strng" })).contains("strng"));
    assert!(why(json!({ "type": "array", "uniqueItems": true })).contains("uniqueItems"));
    assert!(why(json!({ "$ref": "https://example.com/schema.json" })).contains("$ref"));
    assert!(why(json!({ "type": "integer", "minimum": 2, "maximum": 1 })).contains("Unsatisfiable"));
    assert!(why(json!({ "const": "x".repeat(limits::SCHEMA_BYTES) })).contains("100,000 bytes"));
}
