use serde_json::{Value, json};

use super::*;
use crate::engine::Query;
use crate::testing::{SMOLLM2, Tiny, assert_close, assert_says, engine, gpt2, load, place, smollm2};

fn logits(model: &Arc<Model>, text: &str) -> Vec<f64> {
    engine(model).next(&place(model, text)).unwrap().logits().to_vec()
}

fn with(mut tiny: Tiny, options: Value) -> Tiny {
    options.as_object().unwrap().iter().for_each(|(option, value)| tiny.config[option] = value.clone());
    tiny
}

/// Every position of a prompt, then one cached step, then a branch.
#[track_caller]
fn assert_agree(exact: &Arc<Model>, stock: &Arc<Model>, tolerance: f64) {
    let prompt = place(exact, "The tour went on for");
    let all = |model| {
        let mut engine = engine(model);
        let mut scores = engine.predict(&[Query { place: prompt.clone(), from: 1, owner: None }]).unwrap().concat();
        scores.extend([&[5][..], &[5, 6, 7], &[9]].map(|more| engine.next(&prompt.then(more)).unwrap()));
        scores.iter().flat_map(|scores| scores.logits()).copied().collect::<Vec<_>>()
    };
    all(exact).into_iter().zip(all(stock)).for_each(|(exact, stock)| assert_close(exact, stock, tolerance));
    assert_ne!(exact.card.hash, stock.card.hash);
}

#[test]
fn gpt2_agrees_with_candles_own_operations() {
    assert_agree(gpt2(), &load(DEFAULT_MODEL, Kernels::Stock).unwrap(), 0.002);
}

#[test]
fn smollm2_agrees_with_candles_own_llama() {
    assert_agree(smollm2(), &load(SMOLLM2, Kernels::Stock).unwrap(), 0.002);
}

#[test]
fn llama_options_agree_with_candles_own_llama() {
    let llama3 = json!({
        "rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    });
    let mut seen = Vec::new();
    for options in [json!({}), json!({ "tie_word_embeddings": true }), json!({ "rope_scaling": llama3 })] {
        let tiny = with(Tiny::llama(), options);
        assert_agree(&tiny.load(), &tiny.load_with(Kernels::Stock).unwrap(), 1e-4);
        assert!(!seen.contains(&logits(&tiny.load(), "abc")));
        seen.push(logits(&tiny.load(), "abc"));
    }
}

#[test]
fn theta_is_read_from_rope_parameters() {
    let moved = json!({ "rope_parameters": { "rope_type": "default", "rope_theta": 500.0 } });
    let [mut new, mut without] = [with(Tiny::llama(), moved), Tiny::llama()];
    for tiny in [&mut new, &mut without] {
        tiny.config.as_object_mut().unwrap().remove("rope_theta");
    }
    for kernels in [Kernels::Exact, Kernels::Stock] {
        let [old, new, without] = [&Tiny::llama(), &new, &without].map(|tiny| tiny.load_with(kernels).unwrap());
        assert_eq!((logits(&new, "abc"), &new.card.hash), (logits(&old, "abc"), &old.card.hash));
        assert!(logits(&without, "abc") != logits(&old, "abc") && without.card.hash != old.card.hash);
    }
}

#[test]
fn prefixed_names_and_mask_buffers_change_nothing() {
    let mut tiny = Tiny::gpt2();
    tiny.tensors.push(("h.0.attn.bias".into(), vec![1, 1, 2, 2], vec![1.0; 4]));
    tiny.tensors.iter_mut().for_each(|(name, ..)| name.insert_str(0, "transformer."));
    assert_eq!(tiny.load().card.hash, Tiny::gpt2().load().card.hash);
}

#[test]
fn one_changed_weight_changes_the_hash() {
    let mut tiny = Tiny::gpt2();
    tiny.tensors[9].2[3] = tiny.tensors[9].2[3].next_up();
    assert_ne!(tiny.load().card.hash, Tiny::gpt2().load().card.hash);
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
        (Tiny::llama, "head_dim", json!(32)),
        (Tiny::llama, "sliding_window", json!(16)),
        (Tiny::llama, "quantization_config", json!({ "bits": 4 })),
        (Tiny::llama, "rope_scaling", json!({ "rope_type": "yarn", "factor": 2.0 })),
        (Tiny::llama, "rope_scaling", json!({ "type": "linear", "factor": 2.0 })),
        (Tiny::llama, "rope_parameters", json!({ "rope_type": "dynamic" })),
    ];
    for (make, option, value) in cases {
        assert_says(with(make(), json!({ option: value })).load_with(Kernels::Exact), option);
    }
}

#[test]
fn weights_in_shards_are_the_same_model() -> Result<()> {
    let (folder, mut first) = (tempfile::tempdir()?, Tiny::llama());
    let second = Tiny { config: Value::Null, tensors: first.tensors.split_off(7) };
    first.write(folder.path());
    std::fs::rename(folder.path().join("model.safetensors"), folder.path().join("a.safetensors"))?;
    std::fs::write(folder.path().join("b.safetensors"), &second.files()[2].1)?;
    let index = json!({ "weight_map": { "x": "a.safetensors", "y": "b.safetensors" } });
    std::fs::write(folder.path().join("model.safetensors.index.json"), index.to_string())?;
    assert_eq!(load(&folder.path().to_string_lossy(), Kernels::Exact)?.card.hash, Tiny::llama().load().card.hash);
    Ok(())
}
