//! How much memory this process and its children use, and how much the machine has left.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

pub fn machine_memory() -> System {
    System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()))
}

/// The memory that is free on the machine, or within this process's control group.
pub fn available_bytes() -> u64 {
    let system = machine_memory();
    let in_cgroup = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(in_cgroup)
}

pub fn resident_bytes() -> u64 {
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let pages: Option<u64> = sizes.split(' ').nth(1).and_then(|pages| pages.parse().ok());
    pages.unwrap_or(0) * rustix::param::page_size() as u64
}

/// The most memory that any one of this process's finished descendants held.
pub fn peak_child_bytes() -> u64 {
    // SAFETY: the struct is plain numbers, for which zero is valid, and the call writes nothing else.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage
    };
    u64::try_from(usage.ru_maxrss).unwrap_or(0) << 10
}
