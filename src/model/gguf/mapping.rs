//! Maps a model's file into memory, and guards against another program changing the file while it is mapped.
//!
//! If the file is truncated, reading a lost page raises SIGBUS, which would kill neartie and leave the terminal in raw
//! mode. So a signal handler replaces the mapping with zeros. The running computation then ends normally, and
//! `Mapping::check` rejects its result. Windows needs no handler, as it doesn't let a mapped file be truncated.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use memmap2::Mmap;

use crate::text::inputs;

pub struct Mapping {
    /// Registers the mapped addresses with the SIGBUS handler. This field comes before `bytes` so that it is dropped
    /// first, while those addresses still belong to this file.
    guard: bus_errors::Guard,
    pub bytes: Arc<Mmap>,
    file: File,
    path: PathBuf,
    /// The length and the modification time that the file had when it was mapped.
    version: (u64, Option<SystemTime>),
}

fn version_of(file: &File) -> std::io::Result<(u64, Option<SystemTime>)> {
    file.metadata().map(|metadata| (metadata.len(), metadata.modified().ok()))
}

impl Mapping {
    pub fn open(path: &Path) -> Result<Self> {
        let file = inputs::open(path)?;
        let version = version_of(&file)?;
        ensure!(version.0 > 0, "it is empty");
        // SAFETY: neartie never writes the mapped file. If another program does, the bytes may change or become zeros.
        // Any bytes are valid weights, and `Mapping::check` detects the change, so that a result computed from changed
        // weights isn't used.
        let bytes = Arc::new(unsafe { Mmap::map(&file) }?);
        Ok(Self { guard: bus_errors::Guard::new(&bytes), bytes, file, path: path.into(), version })
    }

    /// Fails if the file has been changed or truncated since it was mapped. It doesn't fail if another file has been
    /// renamed to the same path, because the old file lives on for as long as it is open.
    pub fn check(&self) -> Result<()> {
        ensure!(
            !self.guard.has_failed() && version_of(&self.file).is_ok_and(|version| version == self.version),
            "{} was cut short or changed while it was open, so its figures can't be trusted; start neartie again",
            self.path.file_name().unwrap_or_default().display()
        );
        Ok(())
    }
}

#[cfg(unix)]
mod bus_errors {
    use std::ffi::{c_int, c_void};
    use std::sync::OnceLock;
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::atomic::{AtomicBool, AtomicUsize};

    /// The addresses of one mapped file that the SIGBUS handler protects. The fields are atomics because a signal
    /// handler must not take a lock.
    struct Range {
        /// The first address of the memory-mapped file, or 0 while this entry in the table of mapped files (`RANGES`)
        /// is unused.
        start: AtomicUsize,
        length: AtomicUsize,
        has_failed: AtomicBool,
    }

    /// The table of mapped files that the SIGBUS handler protects, with one entry for each. If the table is full, a
    /// further file is still mapped, but isn't protected.
    static RANGES: [Range; 256] = [const {
        Range { start: AtomicUsize::new(0), length: AtomicUsize::new(0), has_failed: AtomicBool::new(false) }
    }; 256];
    /// The SIGBUS handler that was installed before neartie's. It is the one with which Rust's runtime detects a stack
    /// overflow.
    static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

    pub struct Guard(Option<&'static Range>);

    impl Guard {
        pub fn new(bytes: &[u8]) -> Self {
            PREVIOUS.get_or_init(install);
            let start = bytes.as_ptr().addr();
            let range = RANGES.iter().find(|range| range.start.compare_exchange(0, start, SeqCst, SeqCst).is_ok());
            if let Some(range) = range {
                range.has_failed.store(false, SeqCst);
                range.length.store(bytes.len(), SeqCst);
            }
            Self(range)
        }

        pub fn has_failed(&self) -> bool {
            self.0.is_some_and(|range| range.has_failed.load(SeqCst))
        }
    }

    impl Drop for Guard {
        fn drop(&mut self) {
            if let Some(range) = self.0 {
                range.length.store(0, SeqCst);
                range.start.store(0, SeqCst);
            }
        }
    }

    /// Installs `on_bus_error` as the SIGBUS handler, and returns the previous handler.
    fn install() -> libc::sigaction {
        // SAFETY: a `sigaction` of zeros is valid, and the handler has the signature that SA_SIGINFO calls for.
        unsafe {
            let (mut ours, mut previous): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
            ours.sa_sigaction = on_bus_error as *const () as usize;
            ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGBUS, &ours, &mut previous);
            previous
        }
    }

    /// Handles SIGBUS. If the faulting address is in a mapped model file, this marks the mapping as failed and replaces
    /// it with zeros. When the handler returns, the instruction that faulted runs again.
    extern "C" fn on_bus_error(_signal: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
        // SAFETY: the system passes a valid `siginfo_t`, which for this signal holds the address that was read.
        let address = unsafe { (*info).si_addr() }.addr();
        for range in &RANGES {
            let (start, length) = (range.start.load(SeqCst), range.length.load(SeqCst));
            if (start..start + length).contains(&address) {
                range.has_failed.store(true, SeqCst);
                let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_FIXED;
                // SAFETY: these addresses are a live memory mapping of a model's file, and neartie only ever reads that
                // mapping. The pages of zeros that replace it are readable too.
                if unsafe { libc::mmap(start as *mut c_void, length, libc::PROT_READ, flags, -1, 0) }
                    != libc::MAP_FAILED
                {
                    return;
                }
            }
        }
        // SAFETY: this only restores the previous SIGBUS handler. The fault couldn't be repaired here, so it will
        // happen again when the faulting instruction is retried, and the previous handler will then receive it.
        unsafe { libc::sigaction(libc::SIGBUS, PREVIOUS.get().unwrap_or(&std::mem::zeroed()), std::ptr::null_mut()) };
    }
}

#[cfg(not(unix))]
mod bus_errors {
    pub struct Guard;

    impl Guard {
        pub fn new(_bytes: &[u8]) -> Self {
            Self
        }

        pub fn has_failed(&self) -> bool {
            false
        }
    }
}
