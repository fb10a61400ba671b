use proptest::prelude::*;
use serde_json::{Value, json};

use super::tree::{ChosenBy, Edge};
use super::*;
use crate::kernels::Precision;
use crate::sampling::{RankAndChance, Sampling, Stage, Summary};
use crate::scorer::{Arithmetic, List, Prefix};
use crate::testing::{Tiny, assert_holds, assert_says, gpt2, seeded};

/// A saved exploration in format version 1, as the first release wrote it. The file must never be edited, because it
/// tests that old files still open.
const VERSION_1: &str = include_str!("../../tests/fixtures/exploration-v1.json");

fn changed(pointer: &str, value: Value) -> Result<Exploration> {
    let mut file: Value = serde_json::from_str(VERSION_1)?;
    *file.pointer_mut(pointer).unwrap() = value;
    Exploration::from_json(&file.to_string())
}

#[test]
fn a_version_1_file_opens_with_its_model_settings_and_view() -> Result<()> {
    let mut opened = Exploration::from_json(VERSION_1)?;
    assert_eq!(opened.origin.spec, ModelSpec::default());
    assert_eq!([&opened.origin.model_hash, &opened.origin.vocabulary_hash], ["dee53c980c7eaa1b", "b7e16b4fd3cec62d"]);
    let sampling = Sampling::default().with(Stage::Temperature, 0.0).with(Stage::TopK, 40.0);
    assert_eq!(opened.settings, Settings { sampling, seed: 7, tie_gap: 0.01 });
    let compare = Experiment::new(5, 32);
    let repeat = Experiment::new(20, 4);
    let lab = Arithmetic { precision: Precision::Bf16, busy: true, server_seed: 1, ..Arithmetic::default() };
    assert_eq!(
        opened.view_state,
        ViewState {
            race: RaceOptions::default(),
            view: ScreenId::Tree,
            compare,
            ladder: false,
            repeat,
            lab,
            plain: false,
            panel: None,
            ..ViewState::default()
        }
    );
    assert_eq!(opened.adopt(&ModelSpec::default(), &gpt2().info)?, None);
    Ok(())
}

#[test]
fn a_version_1_file_opens_with_every_path() -> Result<()> {
    let Exploration { tree, cursor, .. } = Exploration::from_json(VERSION_1)?;
    assert_eq!((tree.len(), &tree.prefix(cursor).ids[..]), (85, &[40, 3332, 319, 262][..]));
    let arithmetics: Vec<String> = tree.roots().map(|root| root.source.arithmetic.to_string()).collect();
    let busy = "bf16 · modelled load · server seed 1";
    assert_eq!(arithmetics, ["f32", "f32", "f16", busy, &format!("{busy} · run 5")]);
    let typed = tree.roots().next().unwrap();
    assert_eq!(typed.source.scorer.typed_scores().unwrap().list, List::Probs("a=.6,b=.4,c=0".into()));
    assert!(tree[typed.top].folded);

    // For each leaf of the tree, check the reply that ends there: its length, its first two tokens, and how its first
    // token was chosen.
    let leaves = tree.roots().flat_map(|root| tree.below(root.top)).filter(|&node| tree[node].children.is_empty());
    let reply = |leaf| {
        let nodes: Vec<NodeId> = tree.path(leaf).into_iter().filter(|&node| !tree[node].is_in_prompt()).collect();
        (nodes.len(), tree.tokens(&nodes[..2]), tree[nodes[0]].edge().unwrap().how)
    };
    let replies = [
        (2, vec![1, 0], ChosenBy::Drawn),
        (2, vec![7624, 351], ChosenBy::Drawn),
        (2, vec![5743, 286], ChosenBy::Hand),
        (24, vec![18507, 290], ChosenBy::Greedy),
        (24, vec![4314, 286], ChosenBy::Grown),
        (2, vec![5743, 286], ChosenBy::Carried),
        (4, vec![4314, 11], ChosenBy::Greedy),
        (4, vec![4314, 286], ChosenBy::Greedy),
    ];
    assert_eq!(leaves.map(reply).collect::<Vec<_>>(), replies);

    let summary = tree[cursor].summary.as_ref().unwrap();
    assert_eq!(summary.leaders[..2], [(18507, 0.0), (4314, 0.007_194_519_042_968_75)]);
    assert_eq!((summary.leaders.len(), summary.entropy_bits), (6, Some(7.625_931_928_833_612)));
    assert_eq!(tree[cursor].next, tree.child(cursor, 7624));
    let by_hand = tree[tree.child(cursor, 5743).unwrap()].edge().unwrap();
    assert_eq!(by_hand.standing, Some(RankAndChance { rank: 4, raw_probability: 0.069_181_930_138_203_48 }));
    let sampling = Sampling::default().with(Stage::Temperature, 0.95).with(Stage::TopK, 40.0);
    assert_eq!(by_hand.under, Some(Settings { sampling, seed: 7, tie_gap: 0.1 }));
    Ok(())
}

#[test]
fn saving_a_version_1_file_again_loses_nothing() -> Result<()> {
    assert_saves_whole(VERSION_1)
}

/// Asserts that opening `file` and saving it again keeps every value in it. Only the format version changes, to the
/// newest one.
#[track_caller]
fn assert_saves_whole(file: &str) -> Result<()> {
    let mut expected: serde_json::Value = serde_json::from_str(file)?;
    expected["version"] = json!(file::VERSION);
    assert_holds(&serde_json::from_str(&Exploration::from_json(file)?.to_json()?)?, &expected, "");
    Ok(())
}

#[test]
fn a_version_1_file_with_a_pin_opens_whole() -> Result<()> {
    let text = include_str!("../../tests/fixtures/exploration-v1-pins.json");
    let opened = Exploration::from_json(text)?;
    let [pin] = &opened.pins[..] else { panic!("{} pins", opened.pins.len()) };
    assert_eq!((&pin.prefix.ids[..], pin.sampling.temperature()), (&[40, 3332, 319, 262][..], 0.5));
    assert_eq!((opened.settings.sampling.temperature(), opened.view_state.plain), (1.5, true));
    assert_saves_whole(text)?;
    Ok(())
}

#[test]
fn a_version_2_file_opens_with_its_chat_and_both_models() -> Result<()> {
    let text = include_str!("../../tests/fixtures/exploration-v2.json");
    let opened = Exploration::from_json(text)?;
    let names: Vec<String> = opened.tree.roots().map(|root| root.source.scorer.name()).collect();
    assert_eq!(names, ["SmolLM2-360M-Instruct", "SmolLM2-135M-Instruct"]);
    assert_eq!(opened.pins[0].prefix.source.scorer.name(), "SmolLM2-360M-Instruct");
    let transcript = opened.tree.transcript(opened.cursor).unwrap();
    assert_eq!((transcript.chat.system(), transcript.chat.question()), (Some("Be brief."), "Name a colour."));
    assert_eq!((transcript.chat.date.to_string(), &transcript.turns[..]), ("2025-03-01".into(), &[3..6, 11..15][..]));
    assert_saves_whole(text)?;
    assert_says(Exploration::from_json(&text.replace("\"other_model\":0", "\"other_model\":1")), "a model is missing");
    Ok(())
}

#[test]
fn a_version_3_file_opens_with_its_stages() -> Result<()> {
    let text = include_str!("../../tests/fixtures/exploration-v3.json");
    let opened = Exploration::from_json(text)?;
    let sampling = &opened.settings.sampling;
    assert_eq!(
        sampling.to_string(),
        "T 1.00, repetition 1.10, DRY 0.80, typical 0.90, bias ␣bed +2.00, ban ␣couch, window 64"
    );
    assert_eq!(sampling.active().take(3).collect::<Vec<_>>(), [Stage::Bias, Stage::Dry, Stage::Repetition]);
    assert_eq!(opened.view_state.panel, Some(SavedPanel::Pipeline));
    assert_eq!(opened.view_state.switched_off.as_ref().unwrap().sampling.get(Stage::Xtc), 0.5);
    assert_eq!((opened.pins[0].prefix.reply_length, opened.pins[0].sampling.get(Stage::Xtc)), (1, 0.5));
    assert_saves_whole(text)?;
    assert_says(Exploration::from_json(&text.replace("\" bed\":2.0", "\" bed\":2e9")), "bias takes a number");
    Ok(())
}

#[test]
fn damage_is_named() {
    assert_says(Exploration::from_json(&VERSION_1[..VERSION_1.len() / 2]), "damaged");
    assert_says(Exploration::from_json("{}"), "isn't an exploration");
    assert_says(changed("/version", json!(file::VERSION + 1)), "a newer neartie");
    assert_says(changed("/cursor", json!(9999)), "node 9999 is missing");
    assert_says(changed("/cursor", json!(3)), "before the first token");
    assert_says(changed("/nodes/2/edge/parent", json!(2)), "out of order");
    assert_says(changed("/nodes/4/next", json!(1)), "isn't its child");
    assert_says(changed("/nodes/1/edge/token", json!(3)), "unknown token");
    assert_says(changed("/roots", json!([])), "a root is missing");
    assert_says(changed("/roots/1/prompt_end", json!(3)), "no prompt");
    assert_says(changed("/roots/0/arithmetic/split", json!(0)), "from 1 to 64 (in roots[0].arithmetic.split)");
    assert_says(changed("/settings/top_p", json!(90)), "top-p takes");
    assert_says(changed("/desk/repeat/runs", json!(0)), "from 1 to 40 (in desk.repeat.runs)");
    assert_says(changed("/chosen_under", json!([])), "settings are missing");
}

#[test]
fn another_model_is_announced_or_refused() -> Result<()> {
    let saved = &ModelSpec::default();
    let mut other_weights = changed("/model_hash", json!("0"))?;
    assert!(other_weights.adopt(saved, &gpt2().info)?.unwrap().contains("scored anew"));
    assert!(other_weights.tree[other_weights.cursor].summary.is_none());
    let tiny = Tiny::gpt2().load();
    assert_says(Exploration::from_json(VERSION_1)?.adopt(saved, &tiny.info), "tokens differ");
    let mut unknown_token = changed("/nodes/4/edge/token", json!(50257))?;
    assert_says(unknown_token.adopt(saved, &gpt2().info), "can't read");
    Ok(())
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_deep_path_keeps_every_bit(floats in prop::collection::vec(prop::num::f64::POSITIVE | prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL, 1000), seed: u64) {
        let mut tree = Tree::default();
        let mut cursor = tree.add_prompt(&Prefix { ids: [1].into(), ..Prefix::default() }).unwrap();
        for &float in &floats {
            tree[cursor].summary = Some(Summary { leaders: vec![(1, 0.0), (2, float)], entropy_bits: Some(float), ..Summary::default() });
            let under = Some(Settings { seed, tie_gap: float, ..Settings::default() });
            let standing = Some(RankAndChance { rank: 1, raw_probability: float });
            cursor = tree.add(cursor, Edge { token: 1, how: ChosenBy::Drawn, under, standing }).unwrap();
        }
        let saved = Exploration { log: None, origin: ModelIdentity::default(), others: Vec::new(), settings: Settings::default(), view_state: ViewState::default(), tree, cursor, pins: Vec::new() };
        let opened = Exploration::from_json(&saved.to_json().unwrap()).unwrap();
        let content = |Exploration { tree, cursor, .. }: Exploration| {
            tree.path(cursor).into_iter().map(|node| (tree[node].edge().cloned(), tree[node].summary.clone())).collect::<Vec<_>>()
        };
        prop_assert_eq!(content(opened), content(saved));
    }
}
