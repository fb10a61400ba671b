//! Reads the config of the Gemma 4 models E2B and E4B. They differ from Gemma 3 in having larger heads in the
//! full-attention layers, an extra token embedding for each layer, and final layers that reuse the keys and values of
//! earlier layers.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::{Family, GgufForm, gemma3};
use crate::kernels::Heads;
use crate::limits;
use crate::model::config::{Attention, Config, Design, Json, MlpDesign, Rope};

pub const GEMMA4: Family = Family {
    model_types: &["gemma4", "gemma4_text"],
    read,
    gguf: Some(GgufForm {
        options: &[
            ("global_head_dim", "attention.key_length"),
            ("head_dim", "attention.key_length_swa"),
            ("num_kv_shared_layers", "attention.shared_kv_layers"),
            ("hidden_size_per_layer_input", "embedding_length_per_layer_input"),
        ],
        translate,
        tensors: &[
            ("post_attention_layernorm", "post_attention_norm"),
            ("pre_feedforward_layernorm", "ffn_norm"),
            ("post_feedforward_layernorm", "post_ffw_norm"),
            ("model.embed_tokens_per_layer", "per_layer_token_embd"),
            ("model.per_layer_model_projection", "per_layer_model_proj"),
            ("model.per_layer_projection_norm", "per_layer_proj_norm"),
            ("per_layer_input_gate", "inp_gate"),
            ("per_layer_projection", "proj"),
            ("post_per_layer_input_norm", "post_norm"),
            ("layer_scalar", "layer_output_scale.weight"),
        ],
        needs_rope_divisors: true,
        ..GgufForm::named("gemma4")
    }),
};

fn read(mut json: Json) -> Result<Config> {
    json.fill_in(json!({
        "vocab_size": 262144, "num_hidden_layers": 30, "sliding_window": 512, "global_head_dim": 512,
        "hidden_size_per_layer_input": 256, "num_kv_shared_layers": 0,
    }));
    for option in ["enable_moe_block", "attention_k_eq_v"] {
        json.allow(option, &[json!(false)])?;
    }
    // If this option is "vision", only the tokens of an image attend to later tokens, and text is read as usual.
    // neartie reads no images, so the option can be ignored.
    if json.0["use_bidirectional_attention"] == "vision" {
        json.forget(&["use_bidirectional_attention"]);
    }
    let [full, sliding] = ropes(&json).context("rope_parameters")?;
    let mut design =
        Design { has_value_norms: true, has_layer_factors: true, ..gemma3::design(&mut json, &full, &sliding)? };
    if json.0["hidden_size_per_layer_input"] != 0 {
        json.allow("vocab_size_per_layer_input", &[json.0["vocab_size"].clone()])?;
        design.layer_input_width = Some(json.multiple_of_16("hidden_size_per_layer_input", 4096)?);
    }
    let last = design.layers.len() - 1;
    let full_heads = full_heads(&json, &mut design)?;
    design.rotations[0] = full.frequencies(full_heads.size);
    for (index, attention) in design.attentions() {
        // As in the `transformers` library, the last layer always attends to the whole text, whatever the option
        // `layer_types` says.
        if attention.window.is_none() || index == last {
            *attention = Attention::plain(full_heads);
        }
        attention.heads.scale = 1.0;
    }
    share_keys_and_values(&json, &mut design)?;
    Config::of_decoder(&json, design)
}

/// Reads the two rotary position embeddings: first that of the full-attention layers, and then that of the
/// sliding-window layers.
fn ropes(json: &Json) -> Result<[Rope; 2]> {
    let mut parameters = json.section("rope_parameters")?;
    parameters.fill_in(json!({
        "full_attention": { "rope_type": "proportional", "partial_rotary_factor": 0.25, "rope_theta": 1e6 },
        "sliding_attention": { "rope_theta": 1e4 },
    }));
    let [full, sliding] = ["full_attention", "sliding_attention"].map(|kind| {
        let rope = parameters.section(kind)?;
        if rope.0["rope_type"] != "proportional" {
            rope.allow("partial_rotary_factor", &[json!(1.0), json!(1)])?;
        }
        Rope::read(&rope, &["default", "proportional"])
    });
    Ok([full?, sliding?])
}

/// Reads the number and size of the heads in the full-attention layers. The size comes from `global_head_dim`, or in a
/// newer config from `per_layer_config`, which lists it for each layer.
fn full_heads(json: &Json, design: &mut Design) -> Result<Heads> {
    let mut options = Json(json.0.clone());
    options.0["head_dim"] = json.0["global_head_dim"].clone();
    if let Value::Object(listed) = &json.0["per_layer_config"] {
        let size = listed.values().next().map_or(&json.0["head_dim"], |own| &own["head_dim"]);
        let mut layers: Vec<Option<usize>> = listed.keys().map(|layer| layer.parse().ok()).collect();
        layers.sort_unstable();
        let full =
            design.attentions().filter(|(_, attention)| attention.window.is_none()).map(|(index, _)| Some(index));
        let is_usual = listed.is_empty() || full.eq(layers);
        ensure!(
            is_usual && listed.values().all(|own| *own == json!({ "head_dim": size })),
            "per_layer_config is supported only if it gives one head_dim to every layer of full attention"
        );
        options.0["head_dim"] = size.clone();
    }
    options.decoder_heads()
}

/// Makes the last `num_kv_shared_layers` layers reuse keys and values. Each takes them from the last layer that
/// computes its own and has the same kind of attention, full or sliding-window. With `use_double_wide_mlp`, the reusing
/// layers also get an MLP of twice the width.
fn share_keys_and_values(json: &Json, design: &mut Design) -> Result<()> {
    let layers = design.layers.len();
    let sharing = if json.0["num_kv_shared_layers"] == 0 { 0 } else { json.size("num_kv_shared_layers", layers)? };
    // This array has the index of the latest layer that computes its own keys and values, which later layers may reuse.
    // One entry is for full attention, and the other for sliding-window attention.
    let mut lenders = [None; 2];
    for (index, attention) in design.attentions() {
        let lender = &mut lenders[usize::from(attention.window.is_some())];
        if index < layers - sharing {
            *lender = Some(index);
        } else {
            attention.borrows_from = Some(lender.context("num_kv_shared_layers leaves a layer nothing to borrow")?);
        }
    }
    if json.0["use_double_wide_mlp"] == true {
        let inner = 2 * json.size("intermediate_size", 4 * limits::WIDTH)?;
        design.layers[layers - sharing..].iter_mut().for_each(|layer| layer.mlp = MlpDesign::Dense { inner });
    }
    Ok(())
}

fn translate(keys: &mut Json, options: &mut Json) -> Result<()> {
    gemma3::translate_window_and_cap(keys, options);
    // In the full-attention layers, rotary position embedding applies to only a part of each head. The options built
    // here don't say so, because the GGUF file's tensor `rope_freqs` already says which pairs of values stay unrotated.
    options.0["rope_parameters"] = json!({
        "full_attention": { "rope_theta": keys.positive("rope.freq_base")?.unwrap_or(1e6) },
        "sliding_attention": { "rope_theta": keys.positive("rope.freq_base_swa")?.unwrap_or(1e4) },
    });
    for key in ["rope.dimension_count_swa", "attention.value_length_swa"] {
        keys.allow(key, &[options.0["head_dim"].clone()])?;
    }
    if let Value::Array(widths) = &keys.0["feed_forward_length"] {
        let Some(first) = widths.first() else { bail!("feed_forward_length is empty") };
        options.0["intermediate_size"] = first.clone();
        options.0["use_double_wide_mlp"] = json!(widths.last() != Some(first));
    }
    Ok(())
}
