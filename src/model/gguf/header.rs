//! Parses the header of a GGUF file: its key-value pairs and its table of tensors. Strings and lists aren't copied out
//! of the memory-mapped file, because a vocabulary can have close to a million strings.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;

use crate::limits;
use crate::text::format::size;

/// `TEXT` and `LIST` are GGUF's type codes for a string and an array, the two types of value that have no fixed size.
const TEXT: u32 = 8;
const LIST: u32 = 9;
/// The most keys, and the most tensors, that a header may declare. No real file comes close to this limit.
const MOST_ENTRIES: u64 = 100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Whole(i128),
    Real(f64),
    Flag(bool),
    Text(&'a [u8]),
}

impl<'a> Value<'a> {
    pub fn whole(self) -> Option<u64> {
        if let Self::Whole(number) = self { number.try_into().ok() } else { None }
    }

    pub fn real(self) -> Option<f32> {
        if let Self::Real(number) = self { Some(number as f32) } else { None }
    }

    pub fn bytes(self) -> Option<&'a [u8]> {
        if let Self::Text(bytes) = self { Some(bytes) } else { None }
    }
}

/// The type and the location in the file of one header key's value or list of values. These bytes have been parsed once
/// already, so they are known to be complete.
struct Entry {
    kind: u32,
    is_list: bool,
    bytes: Range<usize>,
}

pub struct Header {
    file: Arc<Mmap>,
    entries: HashMap<String, Entry>,
    /// The offset in the file at which the tensors' data starts. In a damaged file, it may lie past the end.
    pub data_start: u64,
}

/// One entry of a GGUF header's table of tensors. The entry's type and offset haven't been checked yet.
pub struct Listed {
    pub name: String,
    /// The tensor's dimensions in row-major order, with the outermost first.
    pub shape: Vec<usize>,
    pub type_number: u32,
    pub offset: u64,
}

/// A cursor that parses values from a GGUF header's bytes. Every method returns `None` if the bytes end early or are
/// invalid.
struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Reader<'a> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let bytes = *self.bytes.get(self.at..)?.first_chunk()?;
        self.at += N;
        Some(bytes)
    }

    fn u32(&mut self) -> Option<u32> {
        self.take().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Option<u64> {
        self.take().map(u64::from_le_bytes)
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        let length = self.u64()?.try_into().ok()?;
        let text = self.bytes.get(self.at..)?.get(..length)?;
        self.at += length;
        Some(text)
    }

    /// Reads the name of a key or a tensor. A name with control characters is rejected, because names are printed in
    /// error messages.
    fn name(&mut self) -> Option<String> {
        let name = str::from_utf8(self.text()?).ok()?;
        (!name.contains(char::is_control)).then(|| name.into())
    }

    fn value(&mut self, kind: u32) -> Option<Value<'a>> {
        Some(match kind {
            0 => Value::Whole(u8::from_le_bytes(self.take()?).into()),
            1 => Value::Whole(i8::from_le_bytes(self.take()?).into()),
            2 => Value::Whole(u16::from_le_bytes(self.take()?).into()),
            3 => Value::Whole(i16::from_le_bytes(self.take()?).into()),
            4 => Value::Whole(self.u32()?.into()),
            5 => Value::Whole(i32::from_le_bytes(self.take()?).into()),
            6 => Value::Real(f32::from_le_bytes(self.take()?).into()),
            7 => Value::Flag(self.take()? != [0]),
            TEXT => Value::Text(self.text()?),
            10 => Value::Whole(self.u64()?.into()),
            11 => Value::Whole(i64::from_le_bytes(self.take()?).into()),
            12 => Value::Real(f64::from_le_bytes(self.take()?)),
            _ => return None,
        })
    }

    fn entry(&mut self) -> Option<(String, Entry)> {
        let (key, kind) = (self.name()?, self.u32()?);
        let is_list = kind == LIST;
        let (kind, count) = if is_list { (self.u32()?, self.u64()?) } else { (kind, 1) };
        let start = self.at;
        for _ in 0..count {
            self.value(kind)?;
        }
        Some((key, Entry { kind, is_list, bytes: start..self.at }))
    }

    fn tensor(&mut self) -> Option<Listed> {
        let name = self.name()?;
        let dimensions = self.u32().filter(|&count| count <= 8)?;
        let mut shape: Vec<usize> = (0..dimensions).map(|_| self.u64()?.try_into().ok()).collect::<Option<_>>()?;
        shape.reverse();
        Some(Listed { name, shape, type_number: self.u32()?, offset: self.u64()? })
    }

    fn tables(&mut self) -> Option<(HashMap<String, Entry>, Vec<Listed>)> {
        let mut count = || self.u64().filter(|&count| count <= MOST_ENTRIES);
        let (tensors, keys) = (count()?, count()?);
        let entries = (0..keys).map(|_| self.entry()).collect::<Option<_>>()?;
        Some((entries, (0..tensors).map(|_| self.tensor()).collect::<Option<_>>()?))
    }
}

impl Header {
    pub fn read(file: Arc<Mmap>) -> Result<(Self, Vec<Listed>)> {
        ensure!(!file.starts_with(b"version https://git-lfs"), "it is only a git-lfs pointer; run git lfs pull");
        let mut reader = Reader { bytes: &file[..file.len().min(limits::GGUF_HEADER_BYTES)], at: 0 };
        ensure!(reader.take() == Some(*b"GGUF"), "it isn't a GGUF file");
        if let Some(version) = reader.u32() {
            ensure!(matches!(version, 2 | 3), "it is of GGUF version {version}, and only versions 2 and 3 can be read");
        }
        let limit = size(limits::GGUF_HEADER_BYTES as u64);
        let (entries, tensors) =
            reader.tables().with_context(|| format!("its header is cut off, damaged or over {limit}"))?;
        let end = reader.at as u64;
        let mut header = Self { file, entries, data_start: end };
        let alignment = header.number("general.alignment").unwrap_or(32);
        let data_start = end.checked_next_multiple_of(alignment);
        header.data_start = data_start.with_context(|| format!("it is damaged: general.alignment is {alignment}"))?;
        Ok((header, tensors))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub fn is_list(&self, key: &str) -> bool {
        self.entries.get(key).is_some_and(|entry| entry.is_list)
    }

    /// Iterates over the values under a header key: the items if it is a list, otherwise its single value, and nothing
    /// if the key is absent.
    pub fn values<'a>(&'a self, key: &str) -> impl Iterator<Item = Value<'a>> + use<'a> {
        let entry = self.entries.get(key);
        let (kind, bytes) = entry.map_or((TEXT, 0..0), |entry| (entry.kind, entry.bytes.clone()));
        let mut reader = Reader { bytes: &self.file[bytes], at: 0 };
        std::iter::from_fn(move || reader.value(kind))
    }

    fn single(&self, key: &str) -> Option<Value<'_>> {
        if self.is_list(key) { None } else { self.values(key).next() }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        str::from_utf8(self.single(key)?.bytes()?).ok()
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.single(key)?.whole()
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        if let Value::Flag(flag) = self.single(key)? { Some(flag) } else { None }
    }

    /// Returns the list under a header key, with each value converted by `item`. The list is empty if the key is
    /// absent. Fails if the key has a single value, or if `item` rejects a value.
    pub fn list<'a, T>(&'a self, key: &str, item: impl Fn(Value<'a>) -> Option<T>) -> Result<Vec<T>> {
        let items = if self.single(key).is_some() { None } else { self.values(key).map(item).collect() };
        items.with_context(|| format!("it is damaged: {key} has the wrong type"))
    }
}
