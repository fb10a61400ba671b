//! A model's file, mapped into memory, and what happens if another program changes it meanwhile.
//!
//! Reading a page that a file no longer has raises SIGBUS, which would kill the program with the terminal still raw.
//! So a handler puts zeros in the file's place, the pass that was running ends normally, and `Mapping::check` then
//! refuses its result. Windows doesn't let a mapped file be cut short.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use memmap2::Mmap;

use crate::text::inputs;

pub struct Mapping {
    /// This comes before the bytes so that it is dropped first, while their addresses still belong to this file.
    guard: bus_errors::Guard,
    pub bytes: Arc<Mmap>,
    file: File,
    path: PathBuf,
    /// The file's length and its time of change when it was mapped.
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
        // SAFETY: nothing here writes the file. If another program does, the bytes may change or become zeros. Any bytes
        // are valid weights, and `check` keeps a result that was computed from changed ones from being used.
        let bytes = Arc::new(unsafe { Mmap::map(&file) }?);
        Ok(Self { guard: bus_errors::Guard::new(&bytes), bytes, file, path: path.into(), version })
    }

    /// Fails if the bytes may no longer be those that were loaded. A file that was replaced by renaming is no problem,
    /// as the old one lives on for as long as it is open.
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

    /// A range of addresses that the handler looks after. A signal handler may take no lock, so these are atomics.
    struct Range {
        /// 0 while the place is free.
        start: AtomicUsize,
        length: AtomicUsize,
        has_failed: AtomicBool,
    }

    /// One place for each open file. A file past these goes without the handler, as every file did in a plain mapping.
    static RANGES: [Range; 256] = [const {
        Range { start: AtomicUsize::new(0), length: AtomicUsize::new(0), has_failed: AtomicBool::new(false) }
    }; 256];
    /// The handler that was there before, which is Rust's own for a stack overflow.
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

    /// Gives the handler that it replaces.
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

    /// When this returns, the instruction that failed runs again.
    extern "C" fn on_bus_error(_signal: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
        // SAFETY: the system passes a valid `siginfo_t`, which for this signal holds the address that was read.
        let address = unsafe { (*info).si_addr() }.addr();
        for range in &RANGES {
            let (start, length) = (range.start.load(SeqCst), range.length.load(SeqCst));
            if (start..start + length).contains(&address) {
                range.has_failed.store(true, SeqCst);
                let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_FIXED;
                // SAFETY: the range is a live mapping of ours that is only ever read, and it stays readable.
                if unsafe { libc::mmap(start as *mut c_void, length, libc::PROT_READ, flags, -1, 0) }
                    != libc::MAP_FAILED
                {
                    return;
                }
            }
        }
        // SAFETY: the error is none of ours, so the earlier handler is put back, to get it when it comes again.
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
