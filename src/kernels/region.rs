//! Allocates memory for weights. Small matrices share one large memory mapping, because the operating system gives huge
//! pages only to large mappings, and huge pages make every forward pass faster.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use memmap2::{MmapMut, MmapRaw};

const MAPPING_BYTES: usize = 64 << 20;
/// Every allocation for weights (a `Region`) starts at a multiple of this many bytes, which is enough alignment for any
/// SIMD vector.
const ALIGNMENT: usize = 64;

/// The shared memory mapping from which small weight matrices currently get their memory, and the number of its bytes
/// that are already in use.
static OPEN: Mutex<(Weak<MmapRaw>, usize)> = Mutex::new((Weak::new(), 0));

/// A range of bytes in a memory mapping, which overlaps no other `Region`. The mapping is freed when the last region in
/// it is dropped.
pub struct Region {
    mapping: Arc<MmapRaw>,
    start: usize,
    bytes: usize,
}

fn map(bytes: usize) -> std::io::Result<Arc<MmapRaw>> {
    let memory = MmapMut::map_anon(bytes)?;
    // Ask for huge pages. A failure is ignored, because huge pages only affect the speed.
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
        // SAFETY: the byte range lies inside the memory mapping, `self` keeps the mapping alive, and no other
        // allocation from that mapping overlaps the range.
        unsafe { std::slice::from_raw_parts(self.mapping.as_ptr().add(self.start), self.bytes) }
    }
}

impl DerefMut for Region {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the byte range lies inside the memory mapping, `self` keeps the mapping alive, and no other
        // allocation from that mapping overlaps the range.
        unsafe { std::slice::from_raw_parts_mut(self.mapping.as_mut_ptr().add(self.start), self.bytes) }
    }
}
