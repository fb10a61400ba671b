use std::sync::{Arc, LazyLock};

use anyhow::Result;
use candle_core::quantized::gguf_file::Value as Key;
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::backend::Model;
use crate::model::Kernels;
use crate::model::config::Json;
use crate::scorer::{Prefix, Query};
use crate::testing::converted::{self, FAMILIES};
use crate::testing::tiny_gguf::TinyGguf;
use crate::testing::{Tiny, assert_all_close, assert_says, engine, load, load_converted, load_gguf, prefix, seeded};

fn expected<T: serde::de::DeserializeOwned>(name: &str) -> T {
    let all: Value = serde_json::from_str(include_str!("../../../tests/reference/families/expected.json")).unwrap();
    serde_json::from_value(all[name].clone()).unwrap()
}

/// Runs the model on a fixed test text that is four times as long as the model's sliding attention window. Returns the
/// logit of every 32nd token of the vocabulary, at each position of that text.
fn logits(model: &Arc<Model>) -> Vec<f64> {
    let prefix = Prefix { ids: expected::<Vec<u32>>("ids").into(), ..prefix(model, "a") };
    let scores = engine(model).predict(&[Query { prefix, from: 1, owner: None }]).unwrap().concat();
    scores.iter().flat_map(|scores| scores.logits().iter().step_by(32).copied()).collect()
}

/// Loads a copy of the small test model for the architecture `family`. In the copy's `config.json`, the language
/// model's options are overwritten with `changes`.
fn load_changed(family: &str, changes: Value) -> Result<Arc<Model>> {
    let folder = tempfile::tempdir()?;
    for file in ["model.safetensors", "tokenizer.json"] {
        std::fs::copy(converted::path(family).join(file), folder.path().join(file))?;
    }
    let mut config: Value = serde_json::from_slice(&std::fs::read(converted::path(family).join("config.json"))?)?;
    let options = if config["text_config"].is_object() { &mut config["text_config"] } else { &mut config };
    for (option, value) in changes.as_object().unwrap() {
        options[option] = value.clone();
    }
    std::fs::write(folder.path().join("config.json"), config.to_string())?;
    load(&folder.path().to_string_lossy(), Kernels::Exact)
}

fn gguf(family: &str) -> TinyGguf {
    TinyGguf::read(&converted::path(&format!("{family}.gguf")))
}

#[test]
fn each_family_matches_transformers_from_safetensors_and_from_gguf() {
    for family in FAMILIES {
        for name in [family.into(), format!("{family}.gguf")] {
            println!("{name}");
            assert_all_close(logits(&load_converted(&name)), &expected::<Vec<f64>>(family), 2e-4);
        }
    }
    assert_eq!(logits(&load_converted("qwen3_5-joined.gguf")), logits(&load_converted("qwen3_5.gguf")));
}

#[test]
fn both_kinds_of_file_give_the_same_tokens() {
    for family in FAMILIES {
        let [folder, file] = [family.into(), format!("{family}.gguf")].map(|name| load_converted(&name));
        let text = "he sat on the  é\n\n<eos> at";
        assert_eq!(prefix(&folder, text).ids, prefix(&file, text).ids, "{family}");
        assert!([folder, file].iter().all(|model| model.info.tokenizer.vocabulary.is_stop(1)));
    }
}

#[test]
fn older_ways_to_write_an_option_give_the_same_model() {
    let cases = [
        (
            "gemma3",
            json!({
                "rope_parameters": null, "rope_theta": 500.0, "rope_local_base_freq": 10000.0, "layer_types": null,
                "rope_scaling": { "rope_type": "linear", "factor": 8.0 }, "sliding_window_pattern": 6,
            }),
        ),
        ("gemma4", json!({ "per_layer_config": null, "global_head_dim": 32, "use_bidirectional_attention": "vision" })),
        ("qwen3_5", json!({ "layer_types": null, "full_attention_interval": 4 })),
        ("smollm3", json!({ "no_rope_layers": null })),
    ];
    for (family, changes) in cases {
        assert_eq!(load_changed(family, changes).unwrap().info.hash, load_converted(family).info.hash, "{family}");
    }
}

#[test]
fn every_option_that_changes_the_logits_changes_the_fingerprint() {
    let rope = |share: f64| json!({ "rope_theta": 500.0, "partial_rotary_factor": share });
    let cases = [
        ("granite3", json!({ "embedding_multiplier": 2 })),
        ("granite3", json!({ "residual_multiplier": 2 })),
        ("granite3", json!({ "attention_multiplier": 2 })),
        ("granite3", json!({ "logits_scaling": 2 })),
        ("granite4", json!({ "position_embedding_type": "nope" })),
        ("smollm3", json!({ "no_rope_layers": [1, 1, 1, 1] })),
        ("gemma3", json!({ "sliding_window": 21 })),
        ("gemma3", json!({ "query_pre_attn_scalar": 8 })),
        ("gemma3", json!({ "final_logit_softcapping": 5.0 })),
        ("gemma3", json!({ "layer_types": null, "sliding_window_pattern": 2 })),
        ("gemma3", json!({ "rope_scaling": { "factor": 4.0 } })),
        ("gemma3", json!({ "rms_norm_eps": 1e-3 })),
        ("gemma4", json!({ "rope_parameters": { "sliding_attention": { "rope_theta": 50.0 } } })),
        ("gemma4", json!({ "hidden_size_per_layer_input": 0 })),
        ("qwen3_5", json!({ "rope_parameters": rope(0.5) })),
    ];
    for (family, changes) in cases {
        let (plain, changed) = (load_converted(family), load_changed(family, changes.clone()).unwrap());
        assert!(logits(&plain) != logits(&changed) && plain.info.hash != changed.info.hash, "{changes}");
    }
}

/// This test pins the hashes of some test models. Saved explorations identify their model by such a hash, so the hashes
/// must not change.
#[test]
fn the_fingerprints_of_the_older_families_stay() {
    let families = [Tiny::gpt2, Tiny::llama, Tiny::qwen2, Tiny::qwen3, Tiny::granite];
    let from_gguf = |make: fn() -> Tiny| load_gguf(&TinyGguf::new(make(), GgmlDType::F16).bytes()).unwrap();
    let hashes = families.map(|make| format!("{} {}", make().load().info.hash, from_gguf(make).info.hash));
    assert_eq!(
        hashes,
        [
            "a0e23ff618494dda e93340de972da8fa",
            "871162f25ea5398e 8eed95d3a11dbcf7",
            "3e06877d0292fe9f 5ec30d2c182b3a22",
            "791531e75fbf8c36 5efae208b5132659",
            "ce198901eabba3d7 2a0020185932a188"
        ]
    );
}

#[test]
fn what_a_family_has_not_built_is_refused_by_name() {
    let cases = [
        ("granite3", "attention_bias", json!(true)),
        ("granite4", "layer_types", json!(["mamba", "attention"])),
        ("granite4", "num_local_experts", json!(4)),
        ("smollm3", "use_sliding_window", json!(true)),
        ("smollm3", "no_rope_layers", json!([1])),
        ("gemma3", "attn_logit_softcapping", json!(50.0)),
        ("gemma3", "hidden_activation", json!("silu")),
        ("gemma3", "use_bidirectional_attention", json!(true)),
        ("gemma3", "layer_types", json!(["full_attention"])),
        ("gemma3", "sliding_window", json!(0)),
        ("gemma3", "rope_scaling", json!({ "rope_type": "yarn", "factor": 4.0 })),
        ("gemma4", "enable_moe_block", json!(true)),
        ("gemma4", "attention_k_eq_v", json!(true)),
        ("gemma4", "num_kv_shared_layers", json!(5)),
        ("gemma4", "per_layer_config", json!({ "1": { "head_dim": 32 } })),
        ("gemma4", "vocab_size_per_layer_input", json!(100)),
        ("qwen3_5", "linear_num_value_heads", json!(3)),
        ("qwen3_5", "linear_key_head_dim", json!(24)),
        ("qwen3_5", "rope_parameters", json!({ "rope_type": "yarn" })),
    ];
    for (family, option, value) in cases {
        assert_says(load_changed(family, json!({ option: value })), option);
    }
    let mut without_divisors = gguf("gemma4");
    without_divisors.tensors.retain(|(name, _)| name != "rope_freqs.weight");
    assert_says(load_gguf(&without_divisors.bytes()), "no tensor rope_freqs");
    assert_says(load_gguf(&gguf("gemma4").with("gemma4.expert_count", Key::U32(8)).bytes()), "with experts");
}

#[test]
fn the_forms_of_ollamas_own_files_give_the_same_logits() {
    let tower = |name: &str| {
        let weights = Tensor::ones(32, candle_core::DType::F32, &Device::Cpu).unwrap();
        (name.to_owned(), QTensor::quantize(&weights, GgmlDType::Q8_1).unwrap())
    };
    let mut gemma = gguf("gemma3")
        .with("gemma3.rope.global.freq_base", Key::F32(500.0))
        .with("gemma3.rope.local.freq_base", Key::F32(1e4));
    gemma.header.retain(|key, _| !key.contains("rope.freq_base") && !key.ends_with("epsilon"));
    if let Some(Key::Array(tokens)) = gemma.header.get_mut("tokenizer.ggml.tokens") {
        tokens.push(Key::String("<image_soft_token>".into()));
    }
    let mut qwen =
        gguf("qwen3_5").with("qwen35.attention.head_count_kv", Key::Array([0, 0, 0, 1].map(Key::U32).into()));
    qwen.tensors.iter_mut().for_each(|(name, _)| *name = name.replace("ssm_dt.bias", "ssm_dt"));
    for (family, mut file) in [("gemma3", gemma), ("qwen3_5", qwen)] {
        file.tensors.extend(["v.blk.0.attn_q.weight", "a.conv.weight", "mm.proj.weight", "mtp.fc.weight"].map(tower));
        assert_eq!(logits(&load_gguf(&file.bytes()).unwrap()), logits(&load_converted(&format!("{family}.gguf"))));
    }
}

#[test]
fn gemma_3_gets_by_its_depth_what_its_files_do_not_record() {
    let translated = |layers: usize, epsilon: Value| {
        let mut keys = Json(json!({
            "attention.sliding_window": 512, "final_logit_softcapping": 30.0, "attention.layer_norm_rms_epsilon": epsilon,
        }));
        let mut options = Json(
            json!({ "num_hidden_layers": layers, "hidden_size": 5376, "num_attention_heads": 32, "head_dim": 128 }),
        );
        (super::of_architecture("gemma3").unwrap().1.translate)(&mut keys, &mut options).unwrap();
        let options = options.0;
        json!([options["query_pre_attn_scalar"], options["rope_scaling"]["factor"], options["final_logit_softcapping"]])
    };
    // Only Ollama's GGUF files lack the header key for the normalisation's epsilon. The second argument is that key's
    // value, so passing null simulates one of Ollama's files.
    assert_eq!(translated(26, Value::Null), json!([128, null, null]));
    assert_eq!(translated(62, Value::Null), json!([168, 8.0, 30.0]));
    assert_eq!(translated(34, json!(1e-6)), json!([128, null, 30.0]));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_changed_size_in_a_newer_familys_header_gives_an_error_or_a_model_that_runs(
        family in 0..FAMILIES.len(),
        key in any::<prop::sample::Index>(),
        value in prop::sample::select(vec![0, 1, 2, 3, 16, 17, 32, 512, u32::MAX]),
    ) {
        static KEYS: LazyLock<[Vec<String>; FAMILIES.len()]> = LazyLock::new(|| {
            let is_own = |key: &String| !key.starts_with("general") && !key.starts_with("tokenizer");
            FAMILIES.map(|family| gguf(family).header.into_keys().filter(is_own).collect())
        });
        match load_gguf(&gguf(FAMILIES[family]).with(key.get::<String>(&KEYS[family]), Key::U32(value)).bytes()) {
            Err(error) => prop_assert!(format!("{error:#}").lines().count() == 1, "{error:#}"),
            Ok(model) => {
                let text = Prefix { ids: [4, 5, 6].into(), ..prefix(&model, "") };
                let scores = engine(&model).next(&text);
                prop_assert!(scores.map_or(true, |scores| scores.logits().iter().all(|logit| !logit.is_nan())));
            }
        }
    }
}
