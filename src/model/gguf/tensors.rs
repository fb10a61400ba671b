//! Reads a GGUF model's tensors. Callers ask for them by their names in the `transformers` library, which are
//! translated to the file's names.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};

use super::THROUGH_A_SERVER;
use super::file::{GgufFile, Stored};
use super::header::Header;
use super::mapping::Mapping;
use crate::kernels::{BlockMatrix, BlockRows, BlockType};
use crate::model::config::{Body, Config};
use crate::model::families::{GgufForm, Names};

/// The tensor names that most architectures share, as pairs of the name in `transformers` and the name in a GGUF file.
/// An architecture may have its own table of names, which then takes precedence.
const NAMES: Names = &[
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("self_attn.q_norm", "attn_q_norm"),
    ("self_attn.k_norm", "attn_k_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];
/// The name of the GGUF tensor that has a divisor for each frequency of the model's rotary position embedding, or of
/// the first such embedding if there are several. Llama 3's frequency scaling is stored in this way.
const ROPE_DIVISORS: &str = "rope_freqs.weight";

pub struct Tensors {
    form: &'static GgufForm,
    all: HashMap<String, Stored>,
    used: Mutex<HashSet<String>>,
    /// The size of an attention head, if the file interleaves the rows from the two halves of each query and key head.
    /// It is `None` if the rows are in their usual order.
    interleaved: Option<usize>,
    pub hash: u64,
    /// The memory mapping of each of the model's files.
    pub mappings: Vec<Arc<Mapping>>,
}

impl Tensors {
    /// Opens a GGUF model, and returns its tensors, its header and its config. `parts` are the model's files, in order.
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
        let (_, form) = header.family()?;
        for path in &parts[1..] {
            let part = open(path)?;
            all.extend(part.tensors);
            mappings.push(part.mapping);
            hash = hash.rotate_left(1) ^ part.hash;
        }
        let guessing = header.guessing_layers(form);
        let layer_of = |name: &str| name.strip_prefix("blk.")?.split('.').next()?.parse().ok();
        all.retain(|name, _| !layer_of(name).is_some_and(|layer| guessing.contains(&layer)));
        let embedded = all.get("token_embd.weight").and_then(|table| table.shape.first().copied());
        let mut config = header.config(!all.contains_key("output.weight"), embedded.unwrap_or(0))?;
        let mut tensors = Self { form, all, used: Mutex::default(), interleaved: None, hash, mappings };
        if let Body::Decoder(design) = &mut config.body {
            if form.interleaves_heads {
                tensors.interleaved = design.attentions().next().map(|(_, attention)| attention.heads.size);
            }
            if form.needs_rope_divisors || tensors.all.contains_key(ROPE_DIVISORS) {
                let frequencies = &mut design.rotations[0];
                let divisors = tensors.values(ROPE_DIVISORS, &[frequencies.len()])?;
                frequencies.iter_mut().zip(divisors).for_each(|(frequency, divisor)| *frequency /= divisor);
            }
        }
        Ok((tensors, header, config))
    }

    /// Translates a tensor's name in the `transformers` library to its name in this GGUF file.
    fn own_name(&self, name: &str) -> String {
        let in_block =
            name.strip_prefix("model.layers.").or(name.strip_prefix("h.")).and_then(|rest| rest.split_once('.'));
        let (block, rest) = in_block.map_or((String::new(), name), |(layer, rest)| (format!("blk.{layer}."), rest));
        let renamed = |names: Names| {
            let rename = |(theirs, own): &(&str, &str)| {
                let ending = rest.strip_prefix(theirs).filter(|ending| ["", ".weight", ".bias"].contains(ending))?;
                Some(format!("{block}{own}{ending}"))
            };
            let candidates: Vec<String> = names.iter().filter_map(rename).collect();
            candidates.iter().find(|&name| self.all.contains_key(name)).or(candidates.first()).cloned()
        };
        renamed(self.form.tensors).or_else(|| renamed(NAMES)).unwrap_or_else(|| format!("{block}{rest}"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.all.contains_key(&self.own_name(name))
    }

    pub fn leave_unread(&self, name: &str) {
        self.used.lock().unwrap_or_else(PoisonError::into_inner).insert(self.own_name(name));
    }

    fn stored(&self, name: &str, shape: &[usize]) -> Result<&Stored> {
        let stored = self.all.get(name).with_context(|| format!("it has no tensor {name}"))?;
        ensure!(stored.shape == shape, "the tensor {name} is {:?}, but its header makes it {shape:?}", stored.shape);
        self.used.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into());
        Ok(stored)
    }

    /// Locates the rows of one matrix in the tensor `name`. The last two dimensions of `shape` are the matrix's outputs
    /// and inputs. If more dimensions come before them, the tensor is a stack of matrices, and `index` selects one.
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
        let name = self.own_name(name);
        let count: usize = shape.iter().product();
        match self.stored(&name, shape)? {
            // F32 and F16 tensors are decoded directly. The general route, through the method `rows`, works only on
            // whole blocks of 32 or more weights, and these tensors may be shorter.
            Stored { file, start, kind: BlockType::F32, .. } => Ok(file[*start..][..count * size_of::<f32>()]
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(f32::from_le_bytes)
                .collect()),
            Stored { file, start, kind: BlockType::F16, .. } => {
                let halves = file[*start..][..2 * count].as_chunks().0;
                Ok(halves.iter().map(|&bytes| half::f16::from_le_bytes(bytes).to_f32()).collect())
            }
            _ => Ok(self.rows(&name, shape, 0)?.values(shape.last().copied().unwrap_or(1))),
        }
    }

    /// Joins the tensors in `parts` into one matrix. Each part is a tensor's name and its number of outputs.
    pub fn matrix(&self, parts: &[(&str, usize)], inputs: usize) -> Result<BlockMatrix> {
        let part = |&(name, outputs): &(&str, usize)| self.rows(&self.own_name(name), &[outputs, inputs], 0);
        Ok(BlockMatrix { inputs, parts: parts.iter().map(part).collect::<Result<_>>()? })
    }

    /// Reads a tensor that is a stack of matrices, such as one for each expert, and returns each matrix cut into
    /// `pieces` matrices. `Weights::stack` describes the arguments. Safetensors stores the experts' gate and up
    /// matrices as two pieces of one tensor, but GGUF has a separate tensor for each piece.
    pub fn stack(&self, name: &str, count: &[usize], shape: [usize; 2], pieces: usize) -> Result<Vec<BlockMatrix>> {
        let [outputs, inputs] = shape;
        let names = [self.own_name(name), self.own_name(name).replace("ffn_gate", "ffn_up")];
        let shape = [count, &[outputs / pieces, inputs]].concat();
        let matrix = |index: usize| {
            let rows = self.rows(&names[index % pieces], &shape, index / pieces)?;
            Ok(BlockMatrix { inputs, parts: vec![rows] })
        };
        (0..count.iter().product::<usize>() * pieces).map(matrix).collect()
    }

    /// Fails if the file has a tensor that the loader never asked for. The logits would be computed without that
    /// tensor, and so would be wrong.
    pub fn check_all_used(&self) -> Result<()> {
        let used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        match self.all.keys().filter(|&name| !used.contains(name)).min() {
            Some(name) => bail!("it has a tensor that this family doesn't, {name}; {THROUGH_A_SERVER}"),
            None => Ok(()),
        }
    }
}
