use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::source::Place;
use crate::testing::{Tiny, assert_says, gpt2, seeded};

/// Written by the first release, and never to be changed.
const VERSION_1: &str = include_str!("../../tests/fixtures/exploration-v1.json");

fn changed(pointer: &str, value: Value) -> Result<Exploration> {
    let mut file: Value = serde_json::from_str(VERSION_1)?;
    *file.pointer_mut(pointer).unwrap() = value;
    Exploration::from_json(&file.to_string())
}

#[test]
fn a_version_1_file_opens_whole() -> Result<()> {
    let mut opened = Exploration::from_json(VERSION_1)?;
    assert_eq!(opened.to_json()?, VERSION_1);
    assert_eq!(opened.adopt(Origin::new(&ModelSpec::default(), Some(&gpt2().card)), &gpt2().card)?, None);
    Ok(())
}

#[test]
fn damage_is_named() {
    assert_says(Exploration::from_json(&VERSION_1[..VERSION_1.len() / 2]), "damaged");
    assert_says(Exploration::from_json("{}"), "isn't an exploration");
    assert_says(changed("/version", json!(2)), "a newer neartie");
    assert_says(changed("/cursor", json!(9999)), "node 9999 is missing");
    assert_says(changed("/cursor", json!(3)), "before the first token");
    assert_says(changed("/nodes/2/edge/parent", json!(2)), "out of order");
    assert_says(changed("/nodes/4/next", json!(1)), "isn't its child");
    assert_says(changed("/nodes/1/edge/token", json!(3)), "unknown token");
    assert_says(changed("/roots", json!([])), "a root is missing");
    assert_says(changed("/roots/1/prompt_end", json!(3)), "no prompt");
    assert_says(changed("/roots/0/arithmetic/split", json!(0)), "split takes");
    assert_says(changed("/settings/top_p", json!(90)), "top-p takes");
    assert_says(changed("/desk/repeat/runs", json!(0)), "1 to 40 runs");
    assert_says(changed("/chosen_under", json!([])), "settings are missing");
}

#[test]
fn another_model_is_announced_or_refused() -> Result<()> {
    let now = |card| Origin::new(&ModelSpec::default(), Some(card));
    let mut other_weights = changed("/model_hash", json!("0"))?;
    assert!(other_weights.adopt(now(&gpt2().card), &gpt2().card)?.unwrap().contains("scored anew"));
    assert!(other_weights.tree[other_weights.cursor].summary.is_none());
    let tiny = Tiny::gpt2().load();
    assert_says(Exploration::from_json(VERSION_1)?.adopt(now(&tiny.card), &tiny.card), "tokens differ");
    let mut unknown_token = changed("/nodes/4/edge/token", json!(50257))?;
    assert_says(unknown_token.adopt(now(&gpt2().card), &gpt2().card), "can't read");
    Ok(())
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_deep_path_keeps_every_bit(floats in prop::collection::vec(prop::num::f64::POSITIVE | prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL, 1000), seed: u64) {
        let mut tree = Tree::default();
        let mut cursor = tree.plant(&Place { ids: [1].into(), ..Place::default() }).unwrap();
        for &float in &floats {
            tree[cursor].summary = Some(Summary { leaders: vec![(1, 0.0), (2, float)], entropy_bits: float });
            let under = Some(Settings { seed, tie_gap: float, ..Settings::default() });
            let standing = Some(Standing { rank: 1, raw_probability: float });
            cursor = tree.add(cursor, Edge { token: 1, how: How::Drawn, under, standing }).unwrap();
        }
        let saved = Exploration { origin: Origin::default(), settings: Settings::default(), desk: Desk::default(), tree, cursor };
        let opened = Exploration::from_json(&saved.to_json().unwrap()).unwrap();
        let content = |Exploration { tree, cursor, .. }: Exploration| {
            tree.path(cursor).into_iter().map(|node| (tree[node].edge().cloned(), tree[node].summary.clone())).collect::<Vec<_>>()
        };
        prop_assert_eq!(content(opened), content(saved));
    }
}
