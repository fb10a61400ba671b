//! Runs a model with the Llama implementation of the `candle-transformers` crate, for `--kernels stock`. That
//! implementation returns the logits of only one position for each call, and doesn't give access to single tokens in
//! its key-value cache. So neartie stores that whole cache with a text's last token, and a text that branches off at an
//! earlier token is computed again from its start.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::llama::{Cache, Llama, LlamaConfig};

use super::network::Network;
use super::{Config, Weights};
use crate::kernels::{Footprint, Pass};
use crate::limits;

pub struct StockLlama {
    model: Llama,
    empty_cache: Cache,
    /// The number of key and value floats that the `candle` library caches for each token.
    footprint: Footprint,
}

impl StockLlama {
    pub fn load(config: &Config, weights: &Weights) -> Result<Self> {
        let llama = config.for_candle.as_deref().context(
            "--kernels stock runs only GPT-2, and Llama without a head_dim of its own; leave it out for this model",
        )?;
        let (width, inner, layers) = (config.width, llama.intermediate_size, llama.num_hidden_layers);
        let keys = width / llama.num_attention_heads * llama.num_key_value_heads();
        // `candle-transformers` panics on a missing tensor, so every tensor is read and checked here first.
        let mut tensors = HashMap::new();
        let mut read = |name: &str, shape: &[usize]| -> Result<()> {
            let name = format!("{name}.weight");
            let tensor = Tensor::from_vec(weights.values(&name, shape)?, shape, &Device::Cpu)?;
            tensors.insert(name, tensor);
            Ok(())
        };
        read("model.embed_tokens", &[config.vocabulary, width])?;
        read("model.norm", &[width])?;
        if weights.has_own_head {
            read("lm_head", &[config.vocabulary, width])?;
        }
        let parts: [(&str, &[usize]); 9] = [
            ("input_layernorm", &[width]),
            ("self_attn.q_proj", &[width, width]),
            ("self_attn.k_proj", &[keys, width]),
            ("self_attn.v_proj", &[keys, width]),
            ("self_attn.o_proj", &[width, width]),
            ("post_attention_layernorm", &[width]),
            ("mlp.gate_proj", &[inner, width]),
            ("mlp.up_proj", &[inner, width]),
            ("mlp.down_proj", &[width, inner]),
        ];
        for layer in 0..layers {
            parts.iter().try_for_each(|(part, shape)| read(&format!("model.layers.{layer}.{part}"), shape))?;
        }
        let max_position_embeddings = config.positions.min(limits::CONTEXT);
        let tie_word_embeddings = Some(!weights.has_own_head);
        let config = LlamaConfig { max_position_embeddings, tie_word_embeddings, ..llama.clone() }.into_config(false);
        Ok(Self {
            model: Llama::load(VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu), &config)?,
            empty_cache: Cache::new(true, DType::F32, &config, &Device::Cpu)?,
            footprint: Footprint { keys_and_values: layers * 2 * keys, ..Footprint::default() },
        })
    }
}

impl Network for StockLlama {
    fn footprint(&self) -> Footprint {
        self.footprint
    }

    fn forward(&self, pass: &mut Pass) -> Result<Option<Tensor>> {
        let mut logits = Vec::new();
        let mut slots = 0;
        for span in pass.spans {
            let held =
                span.past.last().and_then(|slot| slot.foreign.lock().unwrap_or_else(PoisonError::into_inner).take());
            let (mut cache, mut start) = match held.and_then(|cache| cache.downcast::<Cache>().ok()) {
                Some(cache) => (*cache, span.past.len()),
                None => (self.empty_cache.clone(), 0),
            };
            pass.rows += span.past.len() - start;
            for end in span.ids.len() + 1 - span.outputs.max(1)..=span.ids.len() {
                pass.check()?;
                let ids = Tensor::new(&span.ids[start..end], &Device::Cpu)?.unsqueeze(0)?;
                let row = self.model.forward(&ids, start, &mut cache)?;
                logits.extend((span.outputs > 0).then_some(row));
                start = end;
            }
            slots += span.new_tokens().len();
            let last = &mut pass.fresh[slots - 1];
            last.foreign_bytes = last.bytes() * span.ids.len();
            last.foreign = Mutex::new(Some(Box::new(cache)));
        }
        Ok((!logits.is_empty()).then(|| Tensor::cat(&logits, 0)).transpose()?)
    }
}
