//! Reads the config of Gemma 3. This model family scales its token embedding and has four normalisations in each layer.
//! Some layers attend only within a sliding window, and have a separate rotary position embedding.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Family, GgufForm};
use crate::kernels::Activation;
use crate::limits;
use crate::model::config::{Config, Design, Json, Multipliers, Rope};

pub const GEMMA3: Family = Family {
    model_types: &["gemma3", "gemma3_text"],
    read,
    gguf: Some(GgufForm {
        // These pairs map the config options for the base frequencies of the rotary position embeddings to their keys
        // in a GGUF header. Only Ollama's files use the keys with `global` and `local` in their names.
        options: &[
            ("rope_theta", "rope.global.freq_base"),
            ("rope_local_base_freq", "rope.local.freq_base"),
            ("rope_local_base_freq", "rope.freq_base_swa"),
        ],
        translate,
        tensors: &[
            ("post_attention_layernorm", "post_attention_norm"),
            ("pre_feedforward_layernorm", "ffn_norm"),
            ("post_feedforward_layernorm", "post_ffw_norm"),
        ],
        ..GgufForm::named("gemma3")
    }),
};

/// The index in `Design::rotations` of the rotary position embedding that the sliding-window layers use.
const SLIDING: usize = 1;

fn read(mut json: Json) -> Result<Config> {
    json.fill_in(json!({
        "vocab_size": 262208, "num_hidden_layers": 26, "sliding_window": 4096, "query_pre_attn_scalar": 256,
        "rope_theta": 1e6, "rope_local_base_freq": 1e4,
    }));
    let rope = |kind: &str, theta: &str, scaling: Json| -> Result<Rope> {
        let mut parameters = scaling;
        parameters.fill_in(json.section("rope_parameters")?.section(kind)?.0);
        parameters.fill_in(json!({ "rope_theta": json.0[theta] }));
        parameters.allow("partial_rotary_factor", &[json!(1.0), json!(1)])?;
        Rope::read(&parameters, &["default", "linear"])
    };
    let full = rope("full_attention", "rope_theta", json.section("rope_scaling")?).context("rope_scaling")?;
    let sliding = rope("sliding_attention", "rope_local_base_freq", Json(json!({}))).context("rope_parameters")?;
    let mut design = Design { has_gains_around_zero: true, ..design(&mut json, &full, &sliding)? };
    let scale = json.number("query_pre_attn_scalar")?.sqrt().recip();
    for (_, attention) in design.attentions() {
        attention.heads.scale = scale;
    }
    Config::of_decoder(&json, design)
}

/// Builds the part of the architecture that Gemma 3 and Gemma 4 share. `full` and `sliding` are the rotary position
/// embeddings of the full-attention layers and of the sliding-window layers.
pub fn design(json: &mut Json, full: &Rope, sliding: &Rope) -> Result<Design> {
    json.fill_in(json!({
        "hidden_size": 2304, "intermediate_size": 9216, "num_attention_heads": 8, "num_key_value_heads": 4,
        "head_dim": 256, "max_position_embeddings": 131072, "rms_norm_eps": 1e-6, "sliding_window_pattern": 6,
        "tie_word_embeddings": true, "bos_token_id": 2, "eos_token_id": 1,
    }));
    json.allow("hidden_activation", &[json!("gelu_pytorch_tanh")])?;
    let embedding = (json.size("hidden_size", limits::WIDTH)? as f32).sqrt();
    let mut design = Design {
        has_head_norms: true,
        has_output_norms: true,
        activation: Activation::Gelu,
        multipliers: Multipliers { embedding, ..Multipliers::default() },
        logit_cap: json.positive("final_logit_softcapping")?,
        ..Design::like_llama(json, full)?
    };
    design.rotations.push(sliding.frequencies(json.decoder_heads()?.size));
    let are_sliding = json.take_layer_types("sliding_attention", "sliding_window_pattern")?;
    for (index, attention) in design.attentions() {
        if are_sliding[index] {
            attention.window = Some(json.size("sliding_window", usize::MAX)?);
            attention.rotation = Some(SLIDING);
        }
    }
    json.forget(&["hidden_act", "sliding_window", "final_logit_softcapping"]);
    Ok(design)
}

/// Converts two GGUF header keys into config options: the size of the sliding attention window, and the limit that the
/// model puts on the size of its logits. Gemma 3 and Gemma 4 both have these keys.
pub fn translate_window_and_cap(keys: &mut Json, options: &mut Json) {
    let is_set = |value: &Value| value.as_f64() != Some(0.0) && !value.is_null();
    let cap = keys.take("final_logit_softcapping");
    if is_set(&cap) {
        options.0["final_logit_softcapping"] = cap;
    }
    options.0["sliding_window"] = keys.take("attention.sliding_window");
    match keys.take("attention.sliding_window_pattern") {
        _ if !is_set(&options.0["sliding_window"]) => options.0["sliding_window_pattern"] = json!(1),
        Value::Null => {}
        Value::Array(are_sliding) => {
            let kind = |is_sliding: &Value| if *is_sliding == true { "sliding_attention" } else { "full_attention" };
            options.0["layer_types"] = are_sliding.iter().map(kind).collect();
        }
        period => options.0["sliding_window_pattern"] = period,
    }
}

fn translate(keys: &mut Json, options: &mut Json) -> Result<()> {
    translate_window_and_cap(keys, options);
    if options.0["head_dim"].is_null() {
        options.0["head_dim"] = json!(256);
    }
    // A GGUF file doesn't record the factor by which attention scales its queries. The factor follows from the head
    // size in every Gemma 3 model except the one with 27B parameters. As in llama.cpp, that model is recognised by its
    // 62 layers.
    let (heads, layers) = (options.decoder_heads()?, options.size("num_hidden_layers", limits::LAYERS)?);
    let width = options.size("hidden_size", limits::WIDTH)?;
    options.0["query_pre_attn_scalar"] = json!(if layers == 62 { width / heads.query } else { heads.size });
    if keys.0["rope.scaling.type"] == "linear" {
        options.0["rope_scaling"] = json!({ "rope_type": "linear", "factor": keys.0["rope.scaling.factor"] });
        keys.forget(&["rope.scaling.type", "rope.scaling.factor"]);
    }
    // Ollama's own Gemma 3 files have two mistakes. They give the 1B model a limit on the size of its logits, although
    // it has none. They also omit the scaling of the rotary position embedding in the 4B, 12B and 27B models. Ollama
    // corrects both on loading, telling the models apart by their number of layers, and so does this code.
    let is_ollamas = ["rope.local.freq_base", "mm.tokens_per_image"].iter().any(|&key| !keys.0[key].is_null())
        || keys.0["attention.layer_norm_rms_epsilon"].is_null();
    if is_ollamas && options.0["sliding_window_pattern"] != 1 {
        match layers {
            26 => options.forget(&["final_logit_softcapping"]),
            34 | 48 | 62 => options.fill_in(json!({ "rope_scaling": { "rope_type": "linear", "factor": 8.0 } })),
            _ => {}
        }
    }
    Ok(())
}
