//! Tiny generated models, for tests that don't need real weights.

use std::path::Path;

use safetensors::tensor::{Dtype, TensorView};
use serde_json::{Value, json};

/// One token a byte, and end-of-text.
pub const VOCABULARY: usize = 257;
const WIDTH: usize = 32;

/// Each byte's character, in the order of their ids.
pub fn alphabet() -> Vec<char> {
    let mut alphabet = Vec::from_iter(tokenizers::pre_tokenizers::byte_level::ByteLevel::alphabet());
    alphabet.sort_unstable();
    alphabet
}

pub struct Tiny {
    pub config: Value,
    pub tensors: Vec<(String, Vec<usize>, Vec<f32>)>,
}

impl Tiny {
    pub fn gpt2() -> Self {
        let config = json!({
            "model_type": "gpt2", "n_embd": WIDTH, "n_head": 2, "n_layer": 2, "n_positions": 400,
            "vocab_size": VOCABULARY, "bos_token_id": 256, "eos_token_id": 256,
        });
        let mut tiny = Self { config, tensors: Vec::new() };
        tiny.add("wte.weight", &[VOCABULARY, WIDTH]);
        tiny.add("wpe.weight", &[400, WIDTH]);
        tiny.add_with_bias("ln_f", &[WIDTH]);
        for layer in 0..2 {
            let shapes: [(&str, &[usize]); 6] = [
                ("ln_1", &[WIDTH]),
                ("ln_2", &[WIDTH]),
                ("attn.c_attn", &[WIDTH, 3 * WIDTH]),
                ("attn.c_proj", &[WIDTH, WIDTH]),
                ("mlp.c_fc", &[WIDTH, 4 * WIDTH]),
                ("mlp.c_proj", &[4 * WIDTH, WIDTH]),
            ];
            shapes.into_iter().for_each(|(name, shape)| tiny.add_with_bias(&format!("h.{layer}.{name}"), shape));
        }
        tiny
    }

    /// With shared key heads and an output layer of its own.
    pub fn llama() -> Self {
        let config = json!({
            "model_type": "llama", "hidden_size": WIDTH, "intermediate_size": 40, "num_hidden_layers": 2,
            "num_attention_heads": 2, "num_key_value_heads": 1, "max_position_embeddings": 400, "rms_norm_eps": 1e-5,
            "rope_theta": 500.0, "vocab_size": VOCABULARY, "bos_token_id": 256, "eos_token_id": [256],
        });
        let mut tiny = Self { config, tensors: Vec::new() };
        tiny.add("model.embed_tokens.weight", &[VOCABULARY, WIDTH]);
        tiny.add("lm_head.weight", &[VOCABULARY, WIDTH]);
        tiny.add("model.norm.weight", &[WIDTH]);
        for layer in 0..2 {
            let name = |part: &str| format!("model.layers.{layer}.{part}.weight");
            tiny.add(&name("input_layernorm"), &[WIDTH]);
            tiny.add(&name("post_attention_layernorm"), &[WIDTH]);
            for (part, outputs) in [("q", WIDTH), ("k", 16), ("v", 16), ("o", WIDTH)] {
                tiny.add(&name(&format!("self_attn.{part}_proj")), &[outputs, WIDTH]);
            }
            for (part, shape) in [("gate", [40, WIDTH]), ("up", [40, WIDTH]), ("down", [WIDTH, 40])] {
                tiny.add(&name(&format!("mlp.{part}_proj")), &shape);
            }
        }
        tiny
    }

    /// With biases on q, k and v, and a window that it names but doesn't use.
    pub fn qwen2() -> Self {
        let mut tiny = Self::llama().with(json!({
            "model_type": "qwen2", "sliding_window": 4, "use_sliding_window": false, "max_window_layers": 1,
        }));
        for layer in 0..2 {
            for (part, outputs) in [("q", WIDTH), ("k", 16), ("v", 16)] {
                tiny.add(&format!("model.layers.{layer}.self_attn.{part}_proj.bias"), &[outputs]);
            }
        }
        tiny.stretch(".bias", 4.0)
    }

    /// With norms on q and k, and heads that are wider together than the model.
    pub fn qwen3() -> Self {
        let mut tiny = Self::llama().with(json!({
            "model_type": "qwen3", "head_dim": 48, "num_attention_heads": 4, "num_key_value_heads": 2,
        }));
        tiny.tensors.retain(|(name, ..)| !name.contains("self_attn"));
        for layer in 0..2 {
            let shapes: [(&str, &[usize]); 6] = [
                ("q_proj", &[192, WIDTH]),
                ("k_proj", &[96, WIDTH]),
                ("v_proj", &[96, WIDTH]),
                ("o_proj", &[WIDTH, 192]),
                ("q_norm", &[48]),
                ("k_norm", &[48]),
            ];
            for (part, shape) in shapes {
                tiny.add(&format!("model.layers.{layer}.self_attn.{part}.weight"), shape);
            }
        }
        tiny.stretch("q_norm.weight", 2.0)
    }

    /// Three of six experts for each token, and four multipliers.
    pub fn granite() -> Self {
        let mut tiny = Self::llama().with(json!({
            "model_type": "granitemoe", "num_local_experts": 6, "num_experts_per_tok": 3, "embedding_multiplier": 3.0,
            "residual_multiplier": 0.4, "attention_multiplier": 0.1, "logits_scaling": 0.7,
        }));
        tiny.tensors.retain(|(name, ..)| !name.contains("mlp"));
        for layer in 0..2 {
            let name = |part: &str| format!("model.layers.{layer}.block_sparse_moe.{part}.weight");
            tiny.add(&name("input_linear"), &[6, 80, WIDTH]);
            tiny.add(&name("output_linear"), &[6, WIDTH, 40]);
            tiny.add(&name("router.layer"), &[6, WIDTH]);
        }
        tiny
    }

    pub fn with(mut self, options: Value) -> Self {
        for (option, value) in options.as_object().expect("options have names") {
            self.config[option] = value.clone();
        }
        self
    }

    /// A GPT-2 with so many more rows in its vocabulary, which stand for no token.
    #[allow(dead_code, reason = "only the tests of the whole program need it")]
    pub fn padded_by(mut self, rows: usize) -> Self {
        let (_, shape, values) = &mut self.tensors[0];
        shape[0] += rows;
        values.resize(shape[0] * WIDTH, 0.0);
        self.with(json!({ "vocab_size": VOCABULARY + rows }))
    }

    /// Eight times as wide, so that rows are whole blocks of every GGUF type.
    pub fn widened(mut self) -> Self {
        for option in
            ["n_embd", "hidden_size", "intermediate_size", "n_head", "num_attention_heads", "num_key_value_heads"]
        {
            if let Some(size) = self.config[option].as_u64() {
                self.config[option] = json!(8 * size);
            }
        }
        for (name, shape, _) in std::mem::take(&mut self.tensors) {
            let wider = |&size: &usize| if [VOCABULARY, 400, 6, 48].contains(&size) { size } else { 8 * size };
            self.add(&name, &shape.iter().map(wider).collect::<Vec<_>>());
        }
        for (_, _, values) in self.tensors.iter_mut().filter(|(_, shape, _)| shape.len() > 1) {
            values.iter_mut().for_each(|value| *value *= 0.3);
        }
        self
    }

    fn stretch(mut self, ending: &str, factor: f32) -> Self {
        for (_, _, values) in self.tensors.iter_mut().filter(|(name, ..)| name.ends_with(ending)) {
            values.iter_mut().for_each(|value| *value *= factor);
        }
        self
    }

    fn add_with_bias(&mut self, name: &str, shape: &[usize]) {
        self.add(&format!("{name}.weight"), shape);
        self.add(&format!("{name}.bias"), &shape[shape.len() - 1..]);
    }

    fn add(&mut self, name: &str, shape: &[usize]) {
        let centre = if shape.len() == 1 && name.ends_with("weight") { 1.0 } else { 0.0 };
        let value = |index: usize| xxhash_rust::xxh3::xxh3_64_with_seed(name.as_bytes(), index as u64) as u16;
        let values = (0..shape.iter().product()).map(|index| centre + f32::from(value(index)) / 65536.0 - 0.5);
        self.tensors.push((name.into(), shape.into(), values.collect()));
    }

    /// config.json, tokenizer.json and model.safetensors.
    pub fn files(&self) -> [(&'static str, Vec<u8>); 3] {
        let vocab: serde_json::Map<String, Value> =
            alphabet().iter().zip(0..).map(|(c, id)| (c.to_string(), json!(id))).collect();
        let bytes = json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false });
        let end = json!({
            "id": 256, "content": "<|endoftext|>", "special": true,
            "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
        });
        let tokenizer = json!({
            "version": "1.0", "added_tokens": [end], "pre_tokenizer": bytes, "decoder": bytes,
            "model": { "type": "BPE", "vocab": vocab, "merges": [] },
        });
        let views = self.tensors.iter().map(|(name, shape, values)| {
            (name, TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values)).expect("the shape fits"))
        });
        [
            ("config.json", self.config.to_string().into()),
            ("tokenizer.json", tokenizer.to_string().into()),
            ("model.safetensors", safetensors::serialize(views, None).expect("the tensors are whole")),
        ]
    }

    pub fn write(&self, folder: &Path) {
        std::fs::create_dir_all(folder).expect("the folder can be made");
        for (name, content) in self.files() {
            std::fs::write(folder.join(name), content).expect("the folder is writable");
        }
    }
}
