//! A GGUF model's tensors, asked for by transformers' names.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};

use super::THROUGH_A_SERVER;
use super::file::{GgufFile, Stored};
use super::header::Header;
use super::mapping::Mapping;
use crate::kernels::{BlockMatrix, BlockRows, BlockType};
use crate::model::config::{Config, Family};

/// Each part of a name in transformers, with llama.cpp's.
const NAMES: [(&str, &str); 26] = [
    ("model.embed_tokens", "token_embd"),
    ("wte", "token_embd"),
    ("wpe", "position_embd"),
    ("model.norm", "output_norm"),
    ("ln_f", "output_norm"),
    ("lm_head", "output"),
    ("input_layernorm", "attn_norm"),
    ("ln_1", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("ln_2", "ffn_norm"),
    ("attn.c_attn", "attn_qkv"),
    ("attn.c_proj", "attn_output"),
    ("mlp.c_fc", "ffn_up"),
    ("mlp.c_proj", "ffn_down"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("self_attn.q_norm", "attn_q_norm"),
    ("self_attn.k_norm", "attn_k_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
    ("block_sparse_moe.router.layer", "ffn_gate_inp"),
    ("block_sparse_moe.input_linear", "ffn_gate_exps"),
    ("block_sparse_moe.output_linear", "ffn_down_exps"),
];
/// Llama 3's scaling, as what each frequency is divided by.
const ROPE_DIVISORS: &str = "rope_freqs.weight";

fn own_name(name: &str) -> String {
    let in_block = name.strip_prefix("model.layers.").or(name.strip_prefix("h.")).and_then(|rest| rest.split_once('.'));
    let (block, rest) = in_block.map_or((String::new(), name), |(layer, rest)| (format!("blk.{layer}."), rest));
    let (part, kind) = rest.rsplit_once('.').unwrap_or((rest, ""));
    let part = NAMES.iter().find(|(theirs, _)| *theirs == part).map_or(part, |(_, own)| own);
    format!("{block}{part}.{kind}")
}

pub struct Tensors {
    all: HashMap<String, Stored>,
    used: Mutex<HashSet<String>>,
    /// The size of a head, if the rows of queries and keys are interleaved.
    interleaved: Option<usize>,
    pub hash: u64,
    /// One for each part of the model.
    pub mappings: Vec<Arc<Mapping>>,
}

impl Tensors {
    /// `parts` are the files of one model, in order.
    pub fn open(parts: &[PathBuf]) -> Result<(Self, Header, Config)> {
        let open = |path: &PathBuf| match parts {
            [_] => GgufFile::open(path),
            _ => GgufFile::open(path).with_context(|| format!("its part {}", path.display())),
        };
        let GgufFile { header, tensors: mut all, mut hash, mapping } = open(parts.first().context("it has no file")?)?;
        let mut mappings = vec![mapping];
        let count = header.number("split.count").unwrap_or(1).max(1);
        ensure!(
            count == parts.len() as u64,
            "it is one of {count} parts, whose names must end like -00001-of-{count:05}.gguf"
        );
        header.family()?;
        for path in &parts[1..] {
            let part = open(path)?;
            all.extend(part.tensors);
            mappings.push(part.mapping);
            hash = hash.rotate_left(1) ^ part.hash;
        }
        let mut config = header.config(!all.contains_key("output.weight"))?;
        let interleaved = matches!(header.family()?, "llama" | "granitemoe").then_some(config.heads.size);
        let tensors = Self { all, used: Mutex::default(), interleaved, hash, mappings };
        if let Family::Decoder(options) = &mut config.family
            && tensors.all.contains_key(ROPE_DIVISORS)
        {
            options.rope_divisors = tensors.values(ROPE_DIVISORS, &[config.heads.size / 2])?;
        }
        Ok((tensors, header, config))
    }

    fn stored(&self, name: &str, shape: &[usize]) -> Result<&Stored> {
        let stored = self.all.get(name).with_context(|| format!("it has no tensor {name}"))?;
        ensure!(stored.shape == shape, "the tensor {name} is {:?}, but its header makes it {shape:?}", stored.shape);
        self.used.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into());
        Ok(stored)
    }

    /// The last two of `shape` are the outputs and the inputs. Any before them count matrices, of which this is one.
    fn rows(&self, name: &str, shape: &[usize], index: usize) -> Result<BlockRows> {
        let Stored { file, start, kind, .. } = self.stored(name, shape)?;
        let (outputs, inputs) = match *shape {
            [.., outputs, inputs] => (outputs, inputs),
            _ => (1, shape.iter().product()),
        };
        let Some(row_bytes) = kind.bytes_for(inputs) else {
            bail!("the rows of {name}, of {inputs} weights, aren't whole blocks of {kind:?}; {THROUGH_A_SERVER}");
        };
        let interleaved =
            self.interleaved.filter(|_| name.ends_with("attn_q.weight") || name.ends_with("attn_k.weight"));
        Ok(BlockRows {
            file: file.clone(),
            start: start + index * outputs * row_bytes,
            row_bytes,
            outputs,
            kind: *kind,
            interleaved,
        })
    }

    pub fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let name = own_name(name);
        let count: usize = shape.iter().product();
        match self.stored(&name, shape)? {
            // Such a tensor may be shorter than a block.
            Stored { file, start, kind: BlockType::F32, .. } => Ok(file[*start..][..count * size_of::<f32>()]
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(f32::from_le_bytes)
                .collect()),
            _ => Ok(self.rows(&name, shape, 0)?.values(shape.last().copied().unwrap_or(1))),
        }
    }

    /// From the named parts, each with its number of outputs.
    pub fn matrix(&self, parts: &[(&str, usize)], inputs: usize) -> Result<BlockMatrix> {
        let part = |&(name, outputs): &(&str, usize)| self.rows(&own_name(name), &[outputs, inputs], 0);
        Ok(BlockMatrix { inputs, parts: parts.iter().map(part).collect::<Result<_>>()? })
    }

    /// As `Weights::stack`. The two pieces of the experts' first layer are two tensors here.
    pub fn stack(&self, name: &str, [count, outputs, inputs]: [usize; 3], pieces: usize) -> Result<Vec<BlockMatrix>> {
        let names = [own_name(name), own_name(name).replace("ffn_gate", "ffn_up")];
        let matrix = |index: usize| {
            let rows = self.rows(&names[index % pieces], &[count, outputs / pieces, inputs], index / pieces)?;
            Ok(BlockMatrix { inputs, parts: vec![rows] })
        };
        (0..count * pieces).map(matrix).collect()
    }

    /// A tensor that nothing has asked for would be left out of the scores.
    pub fn check_all_used(&self) -> Result<()> {
        let used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        match self.all.keys().filter(|&name| !used.contains(name)).min() {
            Some(name) => bail!("it has a tensor that this family doesn't, {name}; {THROUGH_A_SERVER}"),
            None => Ok(()),
        }
    }
}
