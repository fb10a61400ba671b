//! Refuses a model that can't fit in memory, before its weights are fetched.

use anyhow::{Result, ensure};

use crate::text::format::size;

/// `weights` is the size of their files. The memory that counts is all there is, as other programs can be closed.
pub fn check(weights: u64) -> Result<()> {
    // Where the system doesn't say, nothing is refused.
    let Ok(mut system) = sysinfo::System::new() else { return Ok(()) };
    system.refresh_memory();
    let memory = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    let needed = weights.saturating_add(weights / 10);
    ensure!(
        memory == 0 || needed <= memory,
        "it needs about {} of memory, and this machine has {}; choose a smaller model",
        size(needed),
        size(memory)
    );
    Ok(())
}
