//! Reads the config of IBM's Granite models. Their architecture is Llama's with four extra scaling factors, and with
//! either a single MLP or a mixture of experts in each layer.

use anyhow::Result;
use serde_json::json;

use super::{Family, GgufForm, llama};
use crate::limits;
use crate::model::config::{Config, Design, Json, MlpDesign, Multipliers, Rope};

pub const DENSE: Family = Family { model_types: &["granite"], read: read_dense, gguf: Some(form("granite")) };
pub const MIXTURE: Family = Family { model_types: &["granitemoe"], read: read_mixture, gguf: Some(form("granitemoe")) };
/// Describes how to read the config of a Granite 4 model. neartie runs only those that have attention in every layer
/// and no experts. Their GGUF files give the architecture as `granite`, so those files are read by `DENSE`, the entry
/// for the older Granite models.
pub const HYBRID: Family = Family { model_types: &["granitemoehybrid"], read: read_hybrid, gguf: None };

const MULTIPLIERS: [&str; 4] =
    ["embedding_multiplier", "residual_multiplier", "attention_multiplier", "logits_scaling"];

const fn form(architecture: &'static str) -> GgufForm {
    GgufForm {
        translate,
        tensors: &[
            ("block_sparse_moe.router.layer", "ffn_gate_inp"),
            ("block_sparse_moe.input_linear", "ffn_gate_exps"),
            ("block_sparse_moe.output_linear", "ffn_down_exps"),
        ],
        interleaves_heads: true,
        ..GgufForm::named(architecture)
    }
}

fn design(json: &mut Json) -> Result<Design> {
    llama::fill_in_defaults(json);
    for option in MULTIPLIERS {
        json.fill_in(json!({ option: 1.0 }));
    }
    let [embedding, residual, attention, logits] = MULTIPLIERS.map(|option| json.number(option));
    json.forget(&MULTIPLIERS);
    let mut design = Design::like_llama(json, &Rope::of_config(json, llama::THETA)?)?;
    design.multipliers = Multipliers { embedding: embedding?, residual: residual?, logits: logits?.recip() };
    let scale = attention?;
    json.allow("position_embedding_type", &[json!("rope"), json!("nope")])?;
    for (_, attention) in design.attentions() {
        attention.heads.scale = scale;
        if json.0["position_embedding_type"] == "nope" {
            attention.rotation = None;
        }
    }
    Ok(design)
}

fn with_mlp(json: &mut Json, mlp: impl FnOnce(&mut Json) -> Result<MlpDesign>) -> Result<Config> {
    let mut design = design(json)?;
    let mlp = mlp(json)?;
    design.layers.iter_mut().for_each(|layer| layer.mlp = mlp);
    Config::of_decoder(json, design)
}

fn read_dense(mut json: Json) -> Result<Config> {
    json.allow("num_local_experts", &[json!(0)])?;
    let design = design(&mut json)?;
    Config::of_decoder(&json, design)
}

fn read_mixture(mut json: Json) -> Result<Config> {
    json.fill_in(json!({ "num_local_experts": 8, "num_experts_per_tok": 2 }));
    with_mlp(&mut json, |json| {
        let experts = json.size("num_local_experts", limits::EXPERTS)?;
        let inner = json.size("intermediate_size", 4 * limits::WIDTH)?;
        Ok(MlpDesign::Mixture { inner, experts, per_token: json.size("num_experts_per_tok", experts)? })
    })
}

fn read_hybrid(mut json: Json) -> Result<Config> {
    json.fill_in(json!({ "num_local_experts": 8, "shared_intermediate_size": 1024 }));
    for (option, default) in [("layer_types", json!(["mamba"])), ("position_embedding_type", json!("nope"))] {
        if json.0[option].is_null() {
            json.0[option] = default;
        }
    }
    json.allow("num_local_experts", &[json!(0)])?;
    with_mlp(&mut json, |json| {
        let inner = json.size("shared_intermediate_size", 4 * limits::WIDTH)?;
        json.forget(&["shared_intermediate_size"]);
        Ok(MlpDesign::Fused { inner })
    })
}

fn translate(keys: &mut Json, options: &mut Json) -> Result<()> {
    options.0["num_local_experts"] = keys.take("expert_count");
    options.0["num_experts_per_tok"] = keys.take("expert_used_count");
    // In spite of the header key's name, llama.cpp uses it to say whether the model has rotary position embedding at
    // all. The config value `nope` means that the model has none.
    if keys.take("rope.scaling.finetuned") == false {
        options.0["position_embedding_type"] = json!("nope");
    }
    let usual_scale = options.decoder_heads()?.scale;
    options.fill_in(json!({ "attention_multiplier": usual_scale }));
    Ok(())
}
