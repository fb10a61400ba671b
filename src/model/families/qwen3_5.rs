//! Reads the config of the Qwen3.5 models that have no mixture of experts. Three in every four layers use Gated
//! DeltaNet, a recurrent replacement for attention. The other layers use attention with a gated output, and apply
//! rotary position embedding to only a part of each head.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Family, GgufForm, llama};
use crate::kernels::DeltaShape;
use crate::model::config::{Config, Design, Json, MixerDesign, Rope};

pub const QWEN3_5: Family = Family {
    model_types: &["qwen3_5", "qwen3_5_text"],
    read,
    gguf: Some(GgufForm {
        options: &[
            ("linear_conv_kernel_dim", "ssm.conv_kernel"),
            ("linear_key_head_dim", "ssm.state_size"),
            ("linear_value_head_dim", "ssm.state_size"),
            ("linear_num_key_heads", "ssm.group_count"),
            ("linear_num_value_heads", "ssm.time_step_rank"),
            ("full_attention_interval", "full_attention_interval"),
        ],
        translate,
        tensors: &[
            ("post_attention_layernorm", "post_attention_norm"),
            ("linear_attn.in_proj_qkv", "attn_qkv"),
            ("linear_attn.in_proj_z", "attn_gate"),
            ("linear_attn.in_proj_qkv_and_z", "attn_qkv_gate"),
            ("linear_attn.in_proj_b", "ssm_beta"),
            ("linear_attn.in_proj_a", "ssm_alpha"),
            ("linear_attn.in_proj_b_and_a", "ssm_beta_alpha"),
            ("linear_attn.conv1d", "ssm_conv1d"),
            ("linear_attn.A_log", "ssm_a"),
            ("linear_attn.dt_bias", "ssm_dt.bias"),
            ("linear_attn.dt_bias", "ssm_dt"),
            ("linear_attn.norm", "ssm_norm"),
            ("linear_attn.out_proj", "ssm_out"),
        ],
        ..GgufForm::named("qwen35")
    }),
};

/// The name of a config option that neartie makes up for GGUF files, and that no real `config.json` has. It says that
/// the value heads of the recurrent DeltaNet layers cycle through the key heads, so that value head `h` uses key head
/// `h % key_heads`. Without it, neighbouring value heads share a key head. The function `translate` sets it, and `read`
/// reads it.
const TAKES_KEYS_IN_TURN: &str = "gguf.v_head_reordered";

fn read(mut json: Json) -> Result<Config> {
    json.fill_in(json!({
        "vocab_size": 248320, "hidden_size": 4096, "intermediate_size": 12288, "num_hidden_layers": 32,
        "num_attention_heads": 16, "num_key_value_heads": 4, "head_dim": 256, "max_position_embeddings": 32768,
        "rms_norm_eps": 1e-6, "partial_rotary_factor": 0.25, "full_attention_interval": 4,
        "linear_conv_kernel_dim": 4, "linear_key_head_dim": 128, "linear_value_head_dim": 128,
        "linear_num_key_heads": 16, "linear_num_value_heads": 32,
    }));
    json.allow("attn_output_gate", &[json!(true)])?;
    // This model's rotary position embedding has three sections, for an image's time, height and width. For text, all
    // three use the token's position, so neartie treats it as an ordinary rotary position embedding.
    let (name, rope) = Rope::parameters(&json, llama::THETA)?;
    let mut design = Design {
        has_head_norms: true,
        has_output_gates: true,
        has_gains_around_zero: true,
        ..Design::like_llama(&json, &Rope::read(&rope, &["default"]).context(name)?)?
    };
    ensure!(!design.rotations[0].is_empty(), "partial_rotary_factor leaves nothing of a head to rotate");
    let shape = delta_shape(&json)?;
    let kinds = json.take_layer_types("linear_attention", "full_attention_interval")?;
    for (layer, is_recurrent) in design.layers.iter_mut().zip(kinds) {
        if is_recurrent {
            layer.mixer = MixerDesign::DeltaNet(shape);
        }
    }
    json.forget(&["partial_rotary_factor"]);
    Config::of_decoder(&json, design)
}

fn delta_shape(json: &Json) -> Result<DeltaShape> {
    let shape = DeltaShape {
        key_heads: json.size("linear_num_key_heads", 256)?,
        value_heads: json.size("linear_num_value_heads", 256)?,
        key_size: json.multiple_of_16("linear_key_head_dim", 512)?,
        value_size: json.multiple_of_16("linear_value_head_dim", 512)?,
        taps: json.size("linear_conv_kernel_dim", 16)?,
        takes_keys_in_turn: json.0[TAKES_KEYS_IN_TURN] == true,
    };
    ensure!(
        shape.value_heads.is_multiple_of(shape.key_heads),
        "linear_num_key_heads must divide linear_num_value_heads"
    );
    Ok(shape)
}

fn translate(keys: &mut Json, options: &mut Json) -> Result<()> {
    options.0[TAKES_KEYS_IN_TURN] = json!(keys.take("ssm.v_head_reordered") != false);
    if let Some(turning) = keys.take("rope.dimension_count").as_f64() {
        options.0["partial_rotary_factor"] = json!(turning / options.decoder_heads()?.size as f64);
    }
    if let Value::Array(mut are_recurrent) = keys.take("attention.recurrent_layers") {
        // The GGUF header's list of which layers are recurrent also covers some extra layers at the end, which predict
        // tokens beyond the next one. neartie doesn't run those layers, so their entries are dropped.
        are_recurrent.truncate(options.size("num_hidden_layers", usize::MAX)?);
        let kind = |is_recurrent: &Value| if *is_recurrent == true { "linear_attention" } else { "full_attention" };
        options.0["layer_types"] = are_recurrent.iter().map(kind).collect();
    }
    Ok(())
}
