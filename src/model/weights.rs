//! Tensors from safetensors files, read in small pieces and hashed on the way.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use safetensors::tensor::{Dtype, Metadata, TensorInfo};
use xxhash_rust::xxh3::Xxh3;

use crate::format::count;
use crate::kernels::{Layout, Ops};
use crate::limits;

pub struct Weights {
    /// Each tensor with its file and the offset of that file's data.
    tensors: HashMap<String, (TensorInfo, PathBuf, u64)>,
    hashes: Mutex<BTreeMap<String, u64>>,
}

/// A file's table of tensors and the offset of their data, if the file is whole.
pub fn header(path: &Path) -> Result<(Metadata, u64)> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut length = [0; 8];
    let length = file.read_exact(&mut length).map_or(u64::MAX, |()| u64::from_le_bytes(length));
    ensure!(length < size.min(limits::JSON_BYTES), "it is cut off, or isn't a safetensors file");
    let mut table = Vec::new();
    file.take(length).read_to_end(&mut table)?;
    let table: Metadata = serde_json::from_slice(&table).context("it isn't a safetensors file")?;
    let whole = (table.data_len() as u64).saturating_add(8 + length);
    ensure!(size >= whole, "it is cut off at {} of {} bytes", count(size as usize), count(whole as usize));
    Ok((table, 8 + length))
}

impl Weights {
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let mut tensors = HashMap::new();
        for path in paths {
            let (table, start) = header(path).with_context(|| format!("{} needs a fresh copy", path.display()))?;
            for (name, info) in table.tensors() {
                let name = name.strip_prefix("transformer.").unwrap_or(&name);
                tensors.insert(name.to_owned(), (info.clone(), path.clone(), start));
            }
        }
        Ok(Self { tensors, hashes: Mutex::default() })
    }

    fn reader(&self, name: &str, shape: &[usize]) -> Result<Reader<'_>> {
        let Some((name, (info, path, start))) = self.tensors.get_key_value(name) else {
            bail!("the weights have no tensor {name}; they don't belong to this config.json")
        };
        ensure!(info.shape == shape, "the tensor {name} is {:?}, but config.json makes it {shape:?}", info.shape);
        let supported = matches!(info.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16);
        ensure!(supported, "the tensor {name} holds {}; only F32, F16 and BF16 are supported", info.dtype);
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(start + info.data_offsets.0 as u64))?;
        Ok(Reader { weights: self, name, file, dtype: info.dtype, left: shape.iter().product(), hash: Xxh3::new() })
    }

    pub fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let mut reader = self.reader(name, shape)?;
        let mut values = vec![0.0; reader.left];
        reader.read(&mut values)?;
        Ok(values)
    }

    /// One matrix from the named parts, each with its number of outputs. Only `ByOutput` parts can be joined.
    pub fn matrix<O: Ops>(&self, parts: &[(&str, usize)], inputs: usize, layout: Layout) -> Result<O::Matrix> {
        let open = |&(name, outputs): &(&str, usize)| {
            self.reader(name, &if layout == Layout::ByInput { [inputs, outputs] } else { [outputs, inputs] })
        };
        let mut readers = parts.iter().map(open).collect::<Result<Vec<_>>>()?;
        O::matrix(inputs, parts.iter().map(|part| part.1).sum(), layout, &mut |mut chunk| {
            for reader in readers.iter_mut().filter(|reader| reader.left > 0) {
                let (now, later) = chunk.split_at_mut(reader.left.min(chunk.len()));
                reader.read(now)?;
                chunk = later;
            }
            Ok(())
        })
    }

    /// Of the tensors that have been read, whatever their order and their type on disk.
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
    weights: &'a Weights,
    name: &'a str,
    file: File,
    dtype: Dtype,
    left: usize,
    hash: Xxh3,
}

impl Reader<'_> {
    fn read(&mut self, values: &mut [f32]) -> Result<()> {
        if self.dtype == Dtype::F32 {
            self.file.read_exact(bytemuck::cast_slice_mut(values))?;
        } else {
            let mut halves = vec![0u16; values.len()];
            self.file.read_exact(bytemuck::cast_slice_mut(&mut halves))?;
            let pairs = values.iter_mut().zip(halves);
            match self.dtype {
                Dtype::F16 => pairs.for_each(|(value, bits)| *value = half::f16::from_bits(bits).to_f32()),
                _ => pairs.for_each(|(value, bits)| *value = f32::from_bits(u32::from(bits) << 16)),
            }
        }
        self.hash.update(bytemuck::cast_slice(values));
        self.left -= values.len();
        if self.left == 0 {
            let mut hashes = self.weights.hashes.lock().unwrap_or_else(PoisonError::into_inner);
            hashes.insert(self.name.to_owned(), self.hash.digest());
        }
        Ok(())
    }
}
