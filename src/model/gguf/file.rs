//! One GGUF file, mapped, with its header checked against its length.

use std::collections::HashMap;
use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use candle_core::quantized::gguf_file::{Content, Value};
use memmap2::Mmap;
use xxhash_rust::xxh3::Xxh3;

use super::THROUGH_A_SERVER;
use super::mapping::Mapping;
use crate::kernels::BlockType;
use crate::limits;
use crate::text::format::{count, size};

/// A fingerprint takes so many bytes from the start, the middle and the end of each tensor.
const SAMPLE_BYTES: usize = 256;
/// ggml's numbers for the types that candle doesn't read.
const OTHER_TYPES: [(&str, &str); 13] = [
    ("16", "IQ2_XXS"),
    ("17", "IQ2_XS"),
    ("18", "IQ3_XXS"),
    ("19", "IQ1_S"),
    ("20", "IQ4_NL"),
    ("21", "IQ3_S"),
    ("22", "IQ2_S"),
    ("23", "IQ4_XS"),
    ("29", "IQ1_M"),
    ("34", "TQ1_0"),
    ("35", "TQ2_0"),
    ("39", "MXFP4"),
    ("40", "NVFP4"),
];

pub struct Header(pub HashMap<String, Value>);

/// It lies within its file.
pub struct Stored {
    pub file: Arc<Mmap>,
    pub start: usize,
    /// The slowest dimension first.
    pub shape: Vec<usize>,
    pub kind: BlockType,
}

pub struct GgufFile {
    pub header: Header,
    pub tensors: HashMap<String, Stored>,
    /// Of the header and of samples, so that it needs no pass over the file.
    pub hash: u64,
    pub mapping: Arc<Mapping>,
}

/// It may be, and yet have a type that can't be read here.
pub fn is_whole(path: &Path) -> bool {
    GgufFile::open(path).map_or_else(|error| error.is::<Unsupported>(), |_| true)
}

#[derive(Debug, thiserror::Error)]
#[error("it has weights of type {0}, which neartie doesn't read; {THROUGH_A_SERVER}")]
struct Unsupported(String);

impl GgufFile {
    pub fn open(path: &Path) -> Result<Self> {
        let mapping = Arc::new(Mapping::open(path)?);
        let file = mapping.bytes.clone();
        ensure!(!file.starts_with(b"version https://git-lfs"), "it is only a git-lfs pointer; run git lfs pull");
        ensure!(file.starts_with(b"GGUF"), "it isn't a GGUF file");
        let content = read_header(&file[..file.len().min(limits::GGUF_HEADER_BYTES)])?;
        let mut hash = Xxh3::new();
        hash.update(&file[..file.len().min(limits::GGUF_HEADER_BYTES).min(content.tensor_data_offset as usize)]);
        let mut infos = Vec::from_iter(content.tensor_infos);
        infos.sort_by(|a, b| a.0.cmp(&b.0));
        let mut tensors = HashMap::new();
        for (name, info) in infos {
            let kind = BlockType::of(info.ggml_dtype).ok_or_else(|| Unsupported(format!("{:?}", info.ggml_dtype)))?;
            let weights = info.shape.dims().iter().try_fold(1_usize, |product, &size| product.checked_mul(size));
            let bytes = weights
                .and_then(|weights| (weights / info.ggml_dtype.block_size()).checked_mul(info.ggml_dtype.type_size()));
            let start =
                content.tensor_data_offset.checked_add(info.offset).and_then(|start| usize::try_from(start).ok());
            let Some((start, bytes)) =
                start.zip(bytes).filter(|&(start, bytes)| start.saturating_add(bytes) <= file.len())
            else {
                bail!("it is cut off or damaged: the tensor {name} goes past its {} bytes", count(file.len()));
            };
            for at in [0, bytes / 2, bytes.saturating_sub(SAMPLE_BYTES)] {
                hash.update(&file[start + at..start + bytes.min(at + SAMPLE_BYTES)]);
            }
            tensors.insert(name, Stored { file: file.clone(), start, shape: info.shape.dims().into(), kind });
        }
        Ok(Self { header: Header(content.metadata), tensors, hash: hash.digest(), mapping })
    }
}

/// As `start` is all that candle sees, no count in it can ask for much memory.
fn read_header(start: &[u8]) -> Result<Content> {
    ensure!(!has_no_alignment(start), "it is damaged: general.alignment is 0");
    Content::read(&mut Cursor::new(start)).map_err(|error| {
        let error = error.to_string();
        let error = error.lines().next().unwrap_or_default();
        match error.strip_prefix("unknown dtype for tensor ") {
            Some(number) => {
                let known = OTHER_TYPES.iter().find(|(known, _)| *known == number);
                Unsupported(known.map_or(number, |(_, name)| name).into()).into()
            }
            None => {
                anyhow!("its header is cut off, damaged or over {} ({error})", size(limits::GGUF_HEADER_BYTES as u64))
            }
        }
    })
}

/// candle would divide by it.
fn has_no_alignment(header: &[u8]) -> bool {
    const KEY: &[u8] = b"general.alignment";
    let after_keys = header.windows(KEY.len()).enumerate().filter(|(_, bytes)| bytes[0] == KEY[0] && *bytes == KEY);
    after_keys.map(|(at, _)| &header[at + KEY.len()..]).any(|value| {
        matches!(value, [0 | 1, 0, 0, 0, 0, ..] | [2 | 3, 0, 0, 0, 0, 0, ..] | [4 | 5, 0, 0, 0, 0, 0, 0, 0, ..])
    })
}

/// Whatever its width and sign.
pub fn whole(value: &Value) -> Option<u64> {
    match *value {
        Value::I8(n) => n.try_into().ok(),
        Value::I16(n) => n.try_into().ok(),
        Value::I32(n) => n.try_into().ok(),
        Value::I64(n) => n.try_into().ok(),
        _ => value.to_u64().ok(),
    }
}

impl Header {
    pub fn text(&self, key: &str) -> Option<&str> {
        if let Value::String(text) = self.0.get(key)? { Some(text) } else { None }
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        whole(self.0.get(key)?)
    }

    /// Empty if there is none.
    pub fn list<'a, T>(&'a self, key: &str, item: impl Fn(&'a Value) -> Option<T>) -> Result<Vec<T>> {
        let items = match self.0.get(key) {
            None => Some(Vec::new()),
            Some(Value::Array(items)) => items.iter().map(item).collect(),
            Some(_) => None,
        };
        items.with_context(|| format!("it is damaged: {key} has the wrong type"))
    }
}
