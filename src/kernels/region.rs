//! Memory for weights. Small matrices share one large mapping, as only that gets huge pages, which make every step faster.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use memmap2::{MmapMut, MmapRaw};

const MAPPING_BYTES: usize = 64 << 20;
/// Enough for any vector.
const ALIGNMENT: usize = 64;

/// The mapping that is being handed out, and how much of it has been.
static OPEN: Mutex<(Weak<MmapRaw>, usize)> = Mutex::new((Weak::new(), 0));

/// A part of a mapping that no other region has. The mapping goes with its last region.
pub struct Region {
    mapping: Arc<MmapRaw>,
    start: usize,
    bytes: usize,
}

fn map(bytes: usize) -> std::io::Result<Arc<MmapRaw>> {
    let memory = MmapMut::map_anon(bytes)?;
    // Without them all still works.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    Ok(Arc::new(memory.into()))
}

impl Region {
    pub fn zeroed(bytes: usize) -> std::io::Result<Self> {
        if bytes > MAPPING_BYTES / 4 {
            return Ok(Self { mapping: map(bytes)?, start: 0, bytes });
        }
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        let (mapping, start) = match open.0.upgrade() {
            Some(mapping) if open.1 + bytes <= MAPPING_BYTES => (mapping, open.1),
            _ => (map(MAPPING_BYTES)?, 0),
        };
        *open = (Arc::downgrade(&mapping), (start + bytes).next_multiple_of(ALIGNMENT));
        Ok(Self { mapping, start, bytes })
    }
}

impl Deref for Region {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the range lies in the mapping, which this keeps alive, and no other region overlaps it.
        unsafe { std::slice::from_raw_parts(self.mapping.as_ptr().add(self.start), self.bytes) }
    }
}

impl DerefMut for Region {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.mapping.as_mut_ptr().add(self.start), self.bytes) }
    }
}
