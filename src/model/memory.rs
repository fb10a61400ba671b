//! Refuses a model that can't fit in memory, before its weights are fetched.

use anyhow::{Result, ensure};

use crate::text::format::size;

/// Fails if a model whose weight files take `weights` bytes wouldn't fit in memory. The comparison is with the
/// machine's total memory and not its free memory, because the user can close other programs.
pub fn check(weights: u64) -> Result<()> {
    // If the operating system doesn't report its memory, every model is accepted.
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
