//! The tiny models as GGUF files, laid out as llama.cpp's converter does it.

use std::collections::BTreeMap;
use std::io::Cursor;

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Result, Tensor};

use super::tiny::{Tiny, alphabet};

const RENAMED: [(&str, &str); 28] = [
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("model.layers", "blk"),
    ("lm_head", "output"),
    ("wte", "token_embd"),
    ("wpe", "position_embd"),
    ("ln_f", "output_norm"),
    ("ln_1", "attn_norm"),
    ("ln_2", "ffn_norm"),
    ("attn.c_attn", "attn_qkv"),
    ("attn.c_proj", "attn_output"),
    ("mlp.c_fc", "ffn_up"),
    ("mlp.c_proj", "ffn_down"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.o_proj", "attn_output"),
    ("self_attn.", "attn_"),
    ("mlp.", "ffn_"),
    ("_proj", ""),
    ("block_sparse_moe.router.layer", "ffn_gate_inp"),
    ("block_sparse_moe.input_linear", "ffn_gate_exps"),
    ("block_sparse_moe.output_linear", "ffn_down_exps"),
    ("h.0", "blk.0"),
    ("h.1", "blk.1"),
    ("embedding_multiplier", "embedding_scale"),
    ("residual_multiplier", "residual_scale"),
    ("attention_multiplier", "attention.scale"),
    ("logits_scaling", "logit_scale"),
];

pub fn renamed(name: &str) -> String {
    RENAMED.iter().fold(name.into(), |name, (from, to)| name.replace(from, to))
}

pub struct TinyGguf {
    pub header: BTreeMap<String, Value>,
    pub tensors: Vec<(String, QTensor)>,
    /// The same model with the weights that the file has.
    pub dequantised: Tiny,
}

pub fn texts(all: impl IntoIterator<Item = impl ToString>) -> Value {
    Value::Array(all.into_iter().map(|text| Value::String(text.to_string())).collect())
}

impl TinyGguf {
    /// Rows that aren't whole blocks of `kind` are in Q8_0.
    pub fn new(tiny: Tiny, kind: GgmlDType) -> Self {
        let mut file = Self { header: header(&tiny), tensors: Vec::new(), dequantised: tiny.widened() };
        for index in 0..file.dequantised.tensors.len() {
            file.convert(index, kind).expect("the shapes fit");
        }
        file
    }

    /// Reads a file, to change it. Its `dequantised` is only a placeholder.
    #[allow(dead_code, reason = "only the unit tests need it")]
    pub fn read(path: &std::path::Path) -> Self {
        let mut file = std::fs::File::open(path).expect("the file is there");
        let content = gguf_file::Content::read(&mut file).expect("the file is whole");
        let read = |name: &String| Ok((name.clone(), content.tensor(&mut file, name, &Device::Cpu)?));
        let tensors = content.tensor_infos.keys().map(read).collect::<Result<_>>().expect("the tensors are whole");
        Self { header: content.metadata.into_iter().collect(), tensors, dequantised: Tiny::llama() }
    }

    pub fn with(mut self, key: &str, value: Value) -> Self {
        self.header.insert(key.into(), value);
        self
    }

    fn convert(&mut self, index: usize, kind: GgmlDType) -> Result<()> {
        let family = self.dequantised.config["model_type"].clone();
        let (name, shape, values) = &mut self.dequantised.tensors[index];
        let is_transposed = name.starts_with("h.") && shape.len() == 2;
        let turned = |tensor: Tensor| if is_transposed { tensor.t()?.contiguous() } else { Ok(tensor) };
        let tensor = turned(Tensor::from_slice(values, &shape[..], &Device::Cpu)?)?;
        let kind = match tensor.dims() {
            _ if shape.len() == 1 || name.contains("router") || name == "wpe.weight" => GgmlDType::F32,
            [.., inputs] if inputs % kind.block_size() != 0 => GgmlDType::Q8_0,
            _ => kind,
        };
        *values = turned(QTensor::quantize(&tensor, kind)?.dequantize(&Device::Cpu)?)?.flatten_all()?.to_vec1()?;
        let name = renamed(name);
        let is_rotated = name.ends_with("attn_q.weight") || name.ends_with("attn_k.weight");
        let stored = if is_rotated && (family == "llama" || family == "granitemoe") {
            vec![(name, tensor.reshape(((), 2, 8, 256))?.transpose(1, 2)?.reshape(tensor.shape())?)]
        } else if name.contains("gate_exps") {
            [name.clone(), name.replace("gate", "up")].into_iter().zip(tensor.chunk(2, 1)?).collect()
        } else {
            vec![(name, tensor)]
        };
        for (name, tensor) in stored {
            self.tensors.push((name, QTensor::quantize(&tensor.force_contiguous()?, kind)?));
        }
        Ok(())
    }

    pub fn bytes(&self) -> Vec<u8> {
        let header: Vec<_> = self.header.iter().map(|(key, value)| (key.as_str(), value)).collect();
        let tensors: Vec<_> = self.tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
        let mut bytes = Cursor::new(Vec::new());
        gguf_file::write(&mut bytes, &header, &tensors).expect("memory is writable");
        bytes.into_inner()
    }
}

/// That of the widened model.
fn header(tiny: &Tiny) -> BTreeMap<String, Value> {
    let config = &tiny.config;
    let family = config["model_type"].as_str().expect("it has a family");
    let whole = |name: &str, usual: u64| config[name].as_u64().unwrap_or(usual) as u32;
    let heads = whole("num_attention_heads", 2);
    let sizes = [
        ("context_length", 400),
        ("embedding_length", 256),
        ("block_count", 2),
        ("feed_forward_length", 8 * whole("intermediate_size", 128)),
        ("attention.head_count", 8 * heads),
        ("attention.head_count_kv", 8 * whole("num_key_value_heads", heads.into())),
        ("attention.key_length", whole("head_dim", 16)),
        ("attention.value_length", whole("head_dim", 16)),
        ("expert_count", whole("num_local_experts", 0)),
        ("expert_used_count", whole("num_experts_per_tok", 0)),
    ];
    let mut own: Vec<(String, Value)> =
        sizes.into_iter().filter(|(_, size)| *size > 0).map(|(key, size)| (key.into(), Value::U32(size))).collect();
    if family == "gpt2" {
        own.push(("attention.layer_norm_epsilon".into(), Value::F32(1e-5)));
    } else {
        own.push(("attention.layer_norm_rms_epsilon".into(), Value::F32(1e-5)));
        own.push(("rope.freq_base".into(), Value::F32(500.0)));
    }
    for name in ["embedding_multiplier", "residual_multiplier", "attention_multiplier", "logits_scaling"] {
        own.extend(config[name].as_f64().map(|value| (renamed(name), Value::F32(value as f32))));
    }
    let tokens = alphabet().into_iter().map(String::from).chain(["<|endoftext|>".into()]);
    let general = [
        ("general.architecture", Value::String(family.into())),
        ("tokenizer.ggml.model", Value::String("gpt2".into())),
        ("tokenizer.ggml.pre", Value::String("gpt-2".into())),
        ("tokenizer.ggml.tokens", texts(tokens)),
        ("tokenizer.ggml.merges", texts(["ÿ ÿ"])),
        ("tokenizer.ggml.bos_token_id", Value::U32(256)),
        ("tokenizer.ggml.eos_token_id", Value::U32(256)),
    ];
    let own = own.into_iter().map(|(key, value)| (format!("{family}.{key}"), value));
    own.chain(general.map(|(key, value)| (key.into(), value))).collect()
}

/// A Llama with a SentencePiece vocabulary: 3 special tokens, the bytes but for the last 22, and 20 pieces.
pub fn with_sentencepiece() -> TinyGguf {
    let pieces = [
        "▁",
        "t",
        "h",
        "e",
        "a",
        "n",
        "é",
        "▁t",
        "he",
        "▁the",
        "▁a",
        "an",
        "▁an",
        "th",
        "▁▁",
        "▁▁▁▁",
        "at",
        "hat",
        "ee",
        "▁é",
    ];
    let special = ["<unk>", "<s>", "</s>"].map(String::from);
    let bytes = (0..234).map(|byte| format!("<0x{byte:02X}>"));
    let kinds = [2, 3, 3].into_iter().chain([6; 234]).chain([1; 20]);
    // Neighbours share a score.
    let scores = (0..257_i16).map(|id| Value::F32(-f32::from(id / 2)));
    let mut file = TinyGguf::new(Tiny::llama(), GgmlDType::Q8_0);
    file.header.retain(|key, _| !key.starts_with("tokenizer"));
    file.with("tokenizer.ggml.model", Value::String("llama".into()))
        .with("tokenizer.ggml.tokens", texts(special.into_iter().chain(bytes).chain(pieces.map(String::from))))
        .with("tokenizer.ggml.token_type", Value::Array(kinds.map(Value::I32).collect()))
        .with("tokenizer.ggml.scores", Value::Array(scores.collect()))
        .with("tokenizer.ggml.bos_token_id", Value::U32(1))
        .with("tokenizer.ggml.eos_token_id", Value::U32(2))
}
