//! SmolLM2-135M-Instruct as a GGUF file in Q8_0, converted from the hub's cache as llama.cpp's converter does it.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use safetensors::SafeTensors;
use safetensors::tensor::TensorView;

use super::tiny_gguf::{renamed, texts};

pub const MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
const HEAD_SIZE: usize = 64;

fn cached(name: &str) -> Vec<u8> {
    std::fs::read(hf_hub::Cache::from_env().model(MODEL.into()).get(name).unwrap()).unwrap()
}

fn cached_json(name: &str) -> serde_json::Value {
    serde_json::from_slice(&cached(name)).unwrap()
}

fn header() -> Vec<(&'static str, Value)> {
    let config = cached_json("config.json");
    let whole = |name: &str| Value::U32(config[name].as_u64().unwrap() as u32);
    let real = |name: &str| Value::F32(config[name].as_f64().unwrap() as f32);
    let tokenizer = cached_json("tokenizer.json");
    let mut tokens: Vec<_> = tokenizer["model"]["vocab"].as_object().unwrap().iter().collect();
    tokens.sort_by_key(|(_, id)| id.as_u64());
    let is_special = |id| tokenizer["added_tokens"].as_array().unwrap().iter().any(|added| added["id"] == id);
    let kinds = (0..tokens.len()).map(|id| Value::I32(if is_special(id) { 3 } else { 1 })).collect();
    let merges = tokenizer["model"]["merges"].as_array().unwrap().iter().map(|merge| merge.as_str().unwrap());
    let template = cached_json("tokenizer_config.json")["chat_template"].as_str().unwrap().into();
    vec![
        ("general.architecture", Value::String("llama".into())),
        ("llama.block_count", whole("num_hidden_layers")),
        ("llama.context_length", whole("max_position_embeddings")),
        ("llama.embedding_length", whole("hidden_size")),
        ("llama.feed_forward_length", whole("intermediate_size")),
        ("llama.attention.head_count", whole("num_attention_heads")),
        ("llama.attention.head_count_kv", whole("num_key_value_heads")),
        ("llama.attention.layer_norm_rms_epsilon", real("rms_norm_eps")),
        ("llama.rope.freq_base", real("rope_theta")),
        ("tokenizer.ggml.model", Value::String("gpt2".into())),
        ("tokenizer.ggml.pre", Value::String("smollm".into())),
        ("tokenizer.ggml.tokens", texts(tokens.iter().map(|(token, _)| token))),
        ("tokenizer.ggml.token_type", Value::Array(kinds)),
        ("tokenizer.ggml.merges", texts(merges)),
        ("tokenizer.ggml.bos_token_id", whole("bos_token_id")),
        ("tokenizer.ggml.eos_token_id", whole("eos_token_id")),
        ("tokenizer.ggml.add_bos_token", Value::Bool(false)),
        ("tokenizer.chat_template", Value::String(template)),
    ]
}

fn converted(name: &str, weights: &TensorView) -> QTensor {
    let rows: Vec<&[u8]> = weights.data().chunks(2 * weights.shape().last().unwrap()).collect();
    // Where transformers rotates the two halves of a head against each other, llama.cpp rotates neighbours.
    let is_rotated = name.contains("q_proj") || name.contains("k_proj");
    let source = |row: usize| match (is_rotated, row % HEAD_SIZE) {
        (true, place) => row - place + place / 2 + place % 2 * HEAD_SIZE / 2,
        (false, _) => row,
    };
    let widened = |bytes: &[u8]| f32::from_le_bytes([0, 0, bytes[0], bytes[1]]);
    let values: Vec<f32> = (0..rows.len()).flat_map(|row| rows[source(row)].chunks(2).map(widened)).collect();
    let kind = if weights.shape().len() == 1 { GgmlDType::F32 } else { GgmlDType::Q8_0 };
    QTensor::quantize(&Tensor::from_vec(values, weights.shape(), &Device::Cpu).unwrap(), kind).unwrap()
}

/// The model must be in the cache.
pub fn write(path: &Path) {
    let weights = cached("model.safetensors");
    let weights = SafeTensors::deserialize(&weights).unwrap().tensors();
    let tensors: Vec<_> = weights.iter().map(|(name, weights)| (renamed(name), converted(name, weights))).collect();
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    let header = header();
    let header: Vec<_> = header.iter().map(|(key, value)| (*key, value)).collect();
    gguf_file::write(&mut BufWriter::new(File::create(path).unwrap()), &header, &tensors).unwrap();
}
