//! Opens one GGUF file by mapping it into memory, and checks that every tensor in its table lies within the file.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use memmap2::Mmap;
use xxhash_rust::xxh3::Xxh3;

use super::THROUGH_A_SERVER;
use super::header::{Header, Listed};
use super::mapping::Mapping;
use crate::kernels::BlockType;
use crate::limits;
use crate::text::format::count;

/// The number of bytes that are hashed from each of three places in every tensor of a GGUF file: the start, the middle
/// and the end. These samples stand in for the whole tensor in the file's hash.
const SAMPLE_BYTES: usize = 256;
/// The tensor types that neartie can't read, each with its number in the GGUF format and its name for error messages.
const OTHER_TYPES: [(u32, &str); 13] = [
    (9, "Q8_1"),
    (15, "Q8_K"),
    (16, "IQ2_XXS"),
    (17, "IQ2_XS"),
    (18, "IQ3_XXS"),
    (19, "IQ1_S"),
    (21, "IQ3_S"),
    (22, "IQ2_S"),
    (29, "IQ1_M"),
    (34, "TQ1_0"),
    (35, "TQ2_0"),
    (39, "MXFP4"),
    (40, "NVFP4"),
];
/// The name prefixes of tensors that are ignored. Ollama uses these prefixes for a model's parts that handle images,
/// sound and the prediction of several tokens at once. It stores those parts in the same file as the language model.
const OTHER_PARTS: [&str; 5] = ["v.", "vision_tower.", "a.", "mm.", "mtp."];

/// The location, shape and type of a tensor whose data has been checked to lie within its file.
pub struct Stored {
    pub file: Arc<Mmap>,
    pub start: usize,
    /// The tensor's dimensions in row-major order, with the outermost first.
    pub shape: Vec<usize>,
    pub kind: BlockType,
}

pub struct GgufFile {
    pub header: Header,
    pub tensors: HashMap<String, Stored>,
    /// A hash of the file's header and of a few samples from each tensor. Sampling avoids having to read the whole
    /// file.
    pub hash: u64,
    pub mapping: Arc<Mapping>,
}

/// Whether the GGUF file at `path` is complete and undamaged. A file whose tensor type neartie doesn't support still
/// counts as complete.
pub fn is_whole(path: &Path) -> bool {
    GgufFile::open(path).map_or_else(|error| error.is::<Unsupported>(), |_| true)
}

#[derive(Debug, thiserror::Error)]
#[error("it has weights of type {0}, which neartie doesn't read; {THROUGH_A_SERVER}")]
struct Unsupported(String);

impl Unsupported {
    fn numbered(number: u32) -> Self {
        let known = OTHER_TYPES.iter().find(|(known, _)| *known == number);
        Self(known.map_or_else(|| number.to_string(), |(_, name)| name.to_string()))
    }
}

impl GgufFile {
    pub fn open(path: &Path) -> Result<Self> {
        let mapping = Arc::new(Mapping::open(path)?);
        let file = mapping.bytes.clone();
        let (header, mut listed) = Header::read(file.clone())?;
        let mut hash = Xxh3::new();
        hash.update(&file[..file.len().min(limits::GGUF_HEADER_BYTES).min(header.data_start as usize)]);
        listed.retain(|tensor| !OTHER_PARTS.iter().any(|prefix| tensor.name.starts_with(prefix)));
        listed.sort_by(|a, b| a.name.cmp(&b.name));
        let mut tensors = HashMap::new();
        for Listed { name, shape, type_number, offset } in listed {
            let kind = BlockType::numbered(type_number).ok_or_else(|| Unsupported::numbered(type_number))?;
            let weights = shape.iter().try_fold(1_usize, |product, &size| product.checked_mul(size));
            let bytes = weights.and_then(|weights| kind.stored_bytes(weights));
            let start = header.data_start.checked_add(offset).and_then(|start| usize::try_from(start).ok());
            let Some((start, bytes)) =
                start.zip(bytes).filter(|&(start, bytes)| start.saturating_add(bytes) <= file.len())
            else {
                bail!("it is cut off or damaged: the tensor {name} goes past its {} bytes", count(file.len()));
            };
            for at in [0, bytes / 2, bytes.saturating_sub(SAMPLE_BYTES)] {
                hash.update(&file[start + at..start + bytes.min(at + SAMPLE_BYTES)]);
            }
            tensors.insert(name, Stored { file: file.clone(), start, shape, kind });
        }
        Ok(Self { header, tensors, hash: hash.digest(), mapping })
    }
}
