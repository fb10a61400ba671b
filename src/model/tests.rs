use serde_json::{Value, json};

use super::*;
use crate::backend::{Model, ModelSpec};
use crate::scorer::Query;
use crate::testing::{SMOLLM2, Tiny, assert_all_close, assert_says, engine, gpt2, load, prefix, smollm2};
use crate::token::TokenizerFiles;

fn logits(model: &Arc<Model>, text: &str) -> Vec<f64> {
    engine(model).next(&prefix(model, text)).unwrap().logits().to_vec()
}

/// Asserts that two models give the same logits within `tolerance`: at every position of a prompt, for a continuation
/// of that prompt once it is cached, and for a different continuation of it.
#[track_caller]
fn assert_agree(exact: &Arc<Model>, stock: &Arc<Model>, tolerance: f64) {
    let all = |model: &Arc<Model>| {
        let prompt = prefix(model, "The tour went on for");
        let mut engine = engine(model);
        let mut scores = engine.predict(&[Query { prefix: prompt.clone(), from: 1, owner: None }]).unwrap().concat();
        scores.extend([&[5][..], &[5, 6, 7], &[9]].map(|more| engine.next(&prompt.then(more)).unwrap()));
        scores.iter().flat_map(|scores| scores.logits()).copied().collect::<Vec<_>>()
    };
    assert_all_close(all(exact), &all(stock), tolerance);
    assert_ne!(exact.info.hash, stock.info.hash);
}

#[test]
fn gpt2_agrees_with_candles_own_operations() {
    assert_agree(gpt2(), &load(DEFAULT_MODEL, Kernels::Stock).unwrap(), 0.002);
}

#[test]
fn smollm2_agrees_with_candles_own_llama() {
    assert_agree(smollm2(), &load(SMOLLM2, Kernels::Stock).unwrap(), 0.002);
}

fn llama3_scaling() -> Value {
    json!({
        "rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    })
}

#[test]
fn llama_options_agree_with_candles_own_llama() {
    let mut tied = Tiny::llama().with(json!({ "tie_word_embeddings": true }));
    tied.tensors.retain(|(name, ..)| name != "lm_head.weight");
    let mut seen = Vec::new();
    for tiny in [Tiny::llama(), tied, Tiny::llama().with(json!({ "rope_scaling": llama3_scaling() }))] {
        assert_agree(&tiny.load(), &tiny.load_with(Kernels::Stock).unwrap(), 1e-4);
        assert!(!seen.contains(&logits(&tiny.load(), "abc")));
        seen.push(logits(&tiny.load(), "abc"));
    }
}

#[test]
fn theta_is_read_from_rope_parameters() {
    let moved = json!({ "rope_parameters": { "rope_type": "default", "rope_theta": 500.0 } });
    let [mut new, mut without] = [Tiny::llama().with(moved), Tiny::llama()];
    for tiny in [&mut new, &mut without] {
        tiny.config.as_object_mut().unwrap().remove("rope_theta");
    }
    for kernels in [Kernels::Exact, Kernels::Stock] {
        let [old, new, without] = [&Tiny::llama(), &new, &without].map(|tiny| tiny.load_with(kernels).unwrap());
        assert_eq!((logits(&new, "abc"), &new.info.hash), (logits(&old, "abc"), &old.info.hash));
        assert!(logits(&without, "abc") != logits(&old, "abc") && without.info.hash != old.info.hash);
    }
}

#[test]
fn rope_scaling_wins_over_rope_parameters() {
    let plain = json!({ "rope_type": "default", "rope_theta": 500.0 });
    let scaled = Tiny::llama().with(json!({ "rope_scaling": llama3_scaling() })).load();
    let both = Tiny::llama().with(json!({ "rope_scaling": llama3_scaling(), "rope_parameters": plain })).load();
    assert_eq!(logits(&both, "abc"), logits(&scaled, "abc"));
    assert_ne!(logits(&both, "abc"), logits(&Tiny::llama().load(), "abc"));

    let linear = json!({ "rope_scaling": { "type": "linear", "factor": 2.0 }, "rope_parameters": plain });
    assert_says(Tiny::llama().with(linear).load_with(Kernels::Exact), "rope_scaling");
}

#[test]
fn an_absent_epsilon_is_the_default_of_transformers() {
    let mut without = Tiny::llama();
    without.config.as_object_mut().unwrap().remove("rms_norm_eps");
    let explicit = Tiny::llama().with(json!({ "rms_norm_eps": 1e-6 }));
    assert_eq!(logits(&without.load(), "abc"), logits(&explicit.load(), "abc"));
    assert_ne!(logits(&without.load(), "abc"), logits(&Tiny::llama().load(), "abc"));
}

#[test]
fn the_names_that_training_tools_give_tensors_change_nothing() {
    let cases = [
        (
            Tiny::gpt2 as fn() -> Tiny,
            &["transformer.", "module.transformer.", "_orig_mod.transformer.", "base_model.model.transformer."][..],
        ),
        (Tiny::llama, &["module.", "_orig_mod.", "base_model.model."]),
    ];
    for (make, prefixes) in cases {
        for prefix in prefixes {
            let mut tiny = make();
            tiny.tensors.push(("h.0.attn.bias".into(), vec![1, 1, 2, 2], vec![1.0; 4]));
            tiny.tensors.iter_mut().for_each(|(name, ..)| name.insert_str(0, prefix));
            assert_eq!(tiny.load().info.hash, make().load().info.hash, "{prefix}");
        }
    }
}

#[test]
fn a_tied_embedding_may_be_saved_under_either_name_or_both() {
    let mut both = Tiny::gpt2();
    let (_, shape, values) = both.tensors[0].clone();
    both.tensors.push(("lm_head.weight".into(), shape, values));
    let mut renamed = Tiny::gpt2();
    renamed.tensors[0].0 = "lm_head.weight".into();
    for tiny in [both, renamed] {
        assert_eq!(tiny.load().info.hash, Tiny::gpt2().load().info.hash);
    }
}

#[test]
fn a_saved_head_that_differs_is_used_although_the_config_ties_it() {
    let mut gpt2 = Tiny::gpt2();
    let (_, shape, values) = gpt2.tensors[0].clone();
    gpt2.tensors.push(("lm_head.weight".into(), shape, values.iter().map(|value| 2.0 * value).collect()));
    let doubled: Vec<f64> = logits(&Tiny::gpt2().load(), "abc").iter().map(|logit| 2.0 * logit).collect();
    assert_eq!(logits(&gpt2.load(), "abc"), doubled);

    let tied = Tiny::llama().with(json!({ "tie_word_embeddings": true }));
    for kernels in [Kernels::Exact, Kernels::Stock] {
        let [tied, untied] = [&tied, &Tiny::llama()].map(|tiny| tiny.load_with(kernels).unwrap());
        assert_eq!(logits(&tied, "abc"), logits(&untied, "abc"));
    }
}

#[test]
fn an_adapter_that_is_not_merged_is_refused() {
    let mut tiny = Tiny::gpt2();
    tiny.tensors.push(("h.0.attn.c_attn.lora_A.default.weight".into(), vec![1], vec![1.0]));
    assert_says(tiny.load_with(Kernels::Exact), "merge_and_unload");
}

#[test]
fn vocab_and_merges_give_the_ids_of_tokenizer_json() -> Result<()> {
    let files = ModelFiles::locate(ModelSpec::default().checkpoint(), Access::default(), &|_| ())?;
    let TokenizerFiles::Json(json) = &files.tokenizer else { panic!("GPT-2 has a tokenizer.json") };
    let folder = tempfile::tempdir()?;
    tokenizers::Model::save(tokenizers::Tokenizer::from_file(json).unwrap().get_model(), folder.path(), None).unwrap();
    std::fs::copy(json.with_file_name("config.json"), folder.path().join("config.json"))?;
    std::fs::hard_link(files.weights[0].canonicalize()?, folder.path().join("model.safetensors"))
        .or_else(|_| std::fs::copy(&files.weights[0], folder.path().join("model.safetensors")).map(drop))?;

    let older = load(&folder.path().to_string_lossy(), Kernels::Exact)?;
    let [older, newer] = [&older, gpt2()].map(|model| &model.info.tokenizer);
    assert!(older.vocabulary == newer.vocabulary);
    for text in ["I sat on the", "  it's 12,000 °C\n\n🤗", "end<|endoftext|>start", "# a #version", ""] {
        assert_eq!(older.encode(text)?, newer.encode(text)?, "{text}");
    }
    Ok(())
}

#[test]
fn one_changed_weight_changes_the_hash() {
    let mut tiny = Tiny::gpt2();
    tiny.tensors[9].2[3] = tiny.tensors[9].2[3].next_up();
    assert_ne!(tiny.load().info.hash, Tiny::gpt2().load().info.hash);
}

#[test]
fn a_missing_or_misshapen_tensor_is_named() {
    for make in [Tiny::gpt2, Tiny::llama] {
        for kernels in [Kernels::Exact, Kernels::Stock] {
            let mut tiny = make();
            let (name, shape, values) = tiny.tensors.pop().unwrap();
            assert_says(tiny.load_with(kernels), &format!("no tensor {name}"));
            tiny.tensors.push((name.clone(), [&[1][..], &shape].concat(), values));
            assert_says(tiny.load_with(kernels), &format!("the tensor {name} is [1,"));
        }
    }
}

#[test]
fn options_that_are_not_built_and_sizes_past_the_limits_are_refused_by_name() {
    let cases = [
        (Tiny::gpt2 as fn() -> Tiny, "model_type", json!("bert")),
        (Tiny::gpt2, "activation_function", json!("gelu")),
        (Tiny::gpt2, "scale_attn_by_inverse_layer_idx", json!(true)),
        (Tiny::gpt2, "n_head", json!(3)),
        (Tiny::gpt2, "n_head", json!(0)),
        (Tiny::gpt2, "n_layer", json!(1_000_000)),
        (Tiny::gpt2, "vocab_size", json!(u64::MAX)),
        (Tiny::gpt2, "n_embd", json!(-32)),
        (Tiny::llama, "attention_bias", json!(true)),
        (Tiny::llama, "hidden_act", json!("gelu")),
        (Tiny::llama, "head_dim", json!(24)),
        (Tiny::llama, "logits_scaling", json!(8.0)),
        (Tiny::llama, "final_logit_softcapping", json!(30.0)),
        (Tiny::qwen2, "use_sliding_window", json!(true)),
        (Tiny::qwen2, "layer_types", json!(["full_attention", "sliding_attention"])),
        (Tiny::qwen2, "rope_scaling", json!({ "type": "yarn", "factor": 4.0 })),
        (Tiny::qwen3, "attention_bias", json!(true)),
        (Tiny::qwen3, "hidden_size", json!(40)),
        (Tiny::qwen3, "model_type", json!("qwen3_moe")),
        (Tiny::granite, "num_experts_per_tok", json!(7)),
        (Tiny::granite, "shared_intermediate_size", json!(64)),
        (Tiny::granite, "residual_multiplier", json!("high")),
        (Tiny::llama, "sliding_window", json!(16)),
        (Tiny::llama, "quantization_config", json!({ "bits": 4 })),
        (Tiny::llama, "rope_scaling", json!({ "rope_type": "yarn", "factor": 2.0 })),
        (Tiny::llama, "rope_scaling", json!({ "type": "linear", "factor": 2.0 })),
        (Tiny::llama, "rope_parameters", json!({ "rope_type": "dynamic" })),
    ];
    for (make, option, value) in cases {
        assert_says(make().with(json!({ option: value })).load_with(Kernels::Exact), option);
    }
}

#[test]
fn weights_in_shards_are_the_same_model() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut first = Tiny::llama();
    let second = Tiny { config: Value::Null, tensors: first.tensors.split_off(7) };
    first.write(folder.path());
    std::fs::rename(folder.path().join("model.safetensors"), folder.path().join("a.safetensors"))?;
    std::fs::write(folder.path().join("b.safetensors"), &second.files()[2].1)?;
    let index = json!({ "weight_map": { "x": "a.safetensors", "y": "b.safetensors" } });
    std::fs::write(folder.path().join("model.safetensors.index.json"), index.to_string())?;
    assert_eq!(load(&folder.path().to_string_lossy(), Kernels::Exact)?.info.hash, Tiny::llama().load().info.hash);
    Ok(())
}

#[test]
fn each_of_granites_options_is_in_its_hash() {
    let options = [
        "embedding_multiplier",
        "residual_multiplier",
        "attention_multiplier",
        "logits_scaling",
        "num_experts_per_tok",
    ];
    for option in options {
        assert_ne!(Tiny::granite().with(json!({ option: 2 })).load().info.hash, Tiny::granite().load().info.hash);
    }
}

#[test]
fn the_stock_kernels_say_which_families_they_run() {
    for tiny in [Tiny::qwen2(), Tiny::qwen3(), Tiny::granite()] {
        assert_says(tiny.load_with(Kernels::Stock), "--kernels stock runs only");
    }
}
