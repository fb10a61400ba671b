//! Reads tensors from safetensors files. Each tensor is read in small pieces, and hashed as it is read.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ::safetensors::tensor::{Dtype, Metadata, TensorInfo};
use anyhow::{Context, Result, bail, ensure};
use xxhash_rust::xxh3::Xxh3;

use crate::kernels::{Form, Layout, Ops, Width};
use crate::limits;
use crate::text::format::count;
use crate::text::inputs;

pub const HEAD: &str = "lm_head.weight";

/// The parts of a dotted tensor name that are removed before names are compared. Training tools that wrap a model add
/// such parts, and so do the model's own Python classes.
const WRAPPERS: [&str; 10] = [
    "language_model",
    "module",
    "_orig_mod",
    "_forward_module",
    "_fsdp_wrapped_module",
    "_checkpoint_wrapped_module",
    "base_model",
    "pretrained_model",
    "model",
    "transformer",
];

pub struct Safetensors {
    /// The model's tensors, keyed by name. The prefixes that training tools and Python classes add to a name
    /// (`WRAPPERS`) are removed from the keys.
    tensors: HashMap<String, Stored>,
    /// Whether the output layer is `lm_head.weight` rather than the token embedding.
    pub has_own_head: bool,
    hashes: Mutex<BTreeMap<String, u64>>,
}

struct Stored {
    /// The tensor's full name, exactly as it is in the file.
    name: String,
    info: TensorInfo,
    path: PathBuf,
    /// The offset in the file at which the data of all its tensors starts, just after the header. This tensor's own
    /// offset counts from there.
    start: u64,
}

fn bare_name(name: &str) -> String {
    name.split('.').filter(|part| !WRAPPERS.contains(part)).collect::<Vec<_>>().join(".")
}

/// Reads a safetensors file's header, and returns its table of tensors and the offset at which their data starts. Fails
/// if the file is truncated or in another format.
pub fn header(path: &Path) -> Result<(Metadata, u64)> {
    let mut file = inputs::open(path)?;
    let size = file.metadata()?.len();
    let mut length = Vec::new();
    (&mut file).take(8).read_to_end(&mut length)?;
    let length = length.try_into().map_or(u64::MAX, u64::from_le_bytes);
    ensure!(length < size.min(limits::JSON_BYTES), "it is cut off, or isn't a safetensors file");
    let mut table = Vec::new();
    file.take(length).read_to_end(&mut table)?;
    let table: Metadata = serde_json::from_slice(&table).context("it isn't a safetensors file")?;
    let whole = (table.data_len() as u64).saturating_add(8 + length);
    ensure!(size >= whole, "it is cut off at {} of {} bytes", count(size as usize), count(whole as usize));
    Ok((table, 8 + length))
}

impl Safetensors {
    /// Opens a model's safetensors files and indexes their tensors. `embedding` is the name of the token embedding
    /// tensor, and `is_tied` is `true` if the config says that this tensor is also the output layer.
    pub fn open(paths: &[PathBuf], embedding: &str, is_tied: bool) -> Result<Self> {
        let mut tensors: HashMap<String, Stored> = HashMap::new();
        for path in paths {
            let (table, start) = header(path).with_context(|| format!("{} needs a fresh copy", path.display()))?;
            for (name, info) in table.tensors() {
                ensure!(
                    !name.contains(".lora_"),
                    "the weights hold an adapter that isn't merged ({name}); save them after peft's merge_and_unload"
                );
                let stored = Stored { name: name.clone(), info: info.clone(), path: path.clone(), start };
                if let Some(other) = tensors.insert(bare_name(&name), stored).filter(|other| other.name != name) {
                    bail!("the weights hold one tensor twice, as {name} and {}; save one model alone", other.name);
                }
            }
        }
        // When the embedding and the output layer share their weights, a training tool may save them under either name.
        // If only the output layer's name is there, that tensor becomes the embedding.
        if is_tied
            && !tensors.contains_key(&bare_name(embedding))
            && let Some(head) = tensors.remove(HEAD)
        {
            tensors.insert(bare_name(embedding), head);
        }
        let mut weights = Self { tensors, has_own_head: true, hashes: Mutex::default() };
        // If the file has an output layer that differs from the token embedding, that output layer is used even when
        // the config says that the two share their weights. The `transformers` library does the same.
        weights.has_own_head = !is_tied || weights.head_differs_from(embedding)?;
        weights.hashes = Mutex::default();
        Ok(weights)
    }

    fn head_differs_from(&self, embedding: &str) -> Result<bool> {
        let Some(head) = self.tensors.get(HEAD) else { return Ok(false) };
        let mut readers = [self.reader(HEAD, &head.info.shape)?, self.reader(embedding, &head.info.shape)?];
        while readers[0].left > 0 {
            let mut pieces = [(); 2].map(|()| vec![0.0; readers[0].left.min(1 << 16)]);
            readers.iter_mut().zip(&mut pieces).try_for_each(|(reader, piece)| reader.read(piece))?;
            if pieces[0] != pieces[1] {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn reader(&self, name: &str, shape: &[usize]) -> Result<Reader<'_>> {
        let Some(Stored { info, path, start, .. }) = self.tensors.get(&bare_name(name)) else {
            let example = self.tensors.values().map(|stored| stored.name.as_str()).min().unwrap_or("none");
            bail!("the weights have no tensor {name} (their first is {example}); they don't belong to this config.json")
        };
        ensure!(info.shape == shape, "the tensor {name} is {:?}, but config.json makes it {shape:?}", info.shape);
        let width = match info.dtype {
            Dtype::F32 => Width::F32,
            Dtype::F16 => Width::F16,
            Dtype::BF16 => Width::Bf16,
            other => bail!("the tensor {name} holds {other}; only F32, F16 and BF16 are supported"),
        };
        let mut file = inputs::open(path)?;
        file.seek(SeekFrom::Start(start + info.data_offsets.0 as u64))?;
        Ok(Reader { weights: self, name: name.into(), file, width, left: shape.iter().product(), hash: Xxh3::new() })
    }

    pub fn has(&self, name: &str) -> bool {
        self.tensors.contains_key(&bare_name(name))
    }

    pub fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let mut reader = self.reader(name, shape)?;
        let mut values = vec![0.0; reader.left];
        reader.read(&mut values)?;
        Ok(values)
    }

    /// Reads the tensors in `parts` and joins them into one matrix. Each part is a tensor's name and its number of
    /// outputs. Several parts can be joined only if `layout` is `ByOutput`, which means the shape `[outputs, inputs]`.
    pub fn matrix<O: Ops>(&self, parts: &[(&str, usize)], inputs: usize, layout: Layout) -> Result<O::Matrix> {
        let open = |&(name, outputs): &(&str, usize)| {
            self.reader(name, &if layout == Layout::ByInput { [inputs, outputs] } else { [outputs, inputs] })
        };
        let mut readers = parts.iter().map(open).collect::<Result<Vec<_>>>()?;
        let widest = |a, b| if a == b { a } else { Width::F32 };
        let width = readers.iter().map(|reader| reader.width).reduce(widest).unwrap_or(Width::F32);
        O::matrix(Form { inputs, outputs: parts.iter().map(|part| part.1).sum(), layout, width }, &mut |mut chunk| {
            for reader in readers.iter_mut().filter(|reader| reader.left > 0) {
                let (now, later) = chunk.split_at_mut(reader.left.min(chunk.len()));
                reader.read(now)?;
                chunk = later;
            }
            Ok(())
        })
    }

    /// Reads the matrices that are stacked in one tensor, and cuts each into `pieces` smaller matrices. See
    /// `Weights::stack` for the arguments.
    pub fn stack<O: Ops>(
        &self,
        name: &str,
        count: &[usize],
        shape: [usize; 2],
        pieces: usize,
    ) -> Result<Vec<O::Matrix>> {
        let [outputs, inputs] = shape;
        let mut reader = self.reader(name, &[count, &shape].concat())?;
        let form = Form { inputs, outputs: outputs / pieces, layout: Layout::ByOutput, width: reader.width };
        (0..count.iter().product::<usize>() * pieces)
            .map(|_| O::matrix(form, &mut |chunk| reader.read(chunk)))
            .collect()
    }

    /// Returns a hash of the tensors that have been read so far. It doesn't depend on their order, on the prefixes that
    /// training tools add to their names, or on the number format in which the file stores the same values.
    pub fn hash(&self) -> u64 {
        let mut hash = Xxh3::new();
        for (name, tensor) in self.hashes.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            hash.update(name.as_bytes());
            hash.update(&tensor.to_le_bytes());
        }
        hash.digest()
    }
}

struct Reader<'a> {
    weights: &'a Safetensors,
    name: String,
    file: File,
    width: Width,
    left: usize,
    hash: Xxh3,
}

impl Reader<'_> {
    fn read(&mut self, values: &mut [f32]) -> Result<()> {
        if self.width == Width::F32 {
            self.file.read_exact(bytemuck::cast_slice_mut(values))?;
        } else {
            let mut halves = vec![0u16; values.len()];
            self.file.read_exact(bytemuck::cast_slice_mut(&mut halves))?;
            let pairs = values.iter_mut().zip(halves);
            match self.width {
                Width::F16 => pairs.for_each(|(value, bits)| *value = half::f16::from_bits(bits).to_f32()),
                _ => pairs.for_each(|(value, bits)| *value = f32::from_bits(u32::from(bits) << 16)),
            }
        }
        self.hash.update(bytemuck::cast_slice(values));
        self.left -= values.len();
        if self.left == 0 {
            let mut hashes = self.weights.hashes.lock().unwrap_or_else(PoisonError::into_inner);
            hashes.insert(self.name.clone(), self.hash.digest());
        }
        Ok(())
    }
}
