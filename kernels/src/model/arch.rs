//! Limits by architecture, for planning without a device and for what drivers do not report.

use std::ops::RangeInclusive;

use super::device::{Device, Runtime};
use super::error::unknown;

const KIB: u64 = 1024;
const MIB: u64 = 1024 * KIB;

struct Arch {
    name: &'static str,
    warp_size: u32,
    shared_memory_bytes: u64,
    /// The count on the largest card, as its runtime reports it: RDNA counts workgroup processors.
    compute_units: u32,
    /// The size on the largest card. HIP reports only one L2, and not the Infinity Cache behind it.
    last_level_cache_bytes: u64,
}

const fn arch(name: &'static str, warp_size: u32, shared_kib: u64, compute_units: u32, cache_mib: u64) -> Arch {
    let (shared_memory_bytes, last_level_cache_bytes) = (shared_kib * KIB, cache_mib * MIB);
    Arch { name, warp_size, shared_memory_bytes, compute_units, last_level_cache_bytes }
}

const ARCHES: &[Arch] = &[
    arch("gfx906", 64, 64, 60, 4),
    arch("gfx908", 64, 64, 120, 8),
    arch("gfx90a", 64, 64, 110, 8),
    arch("gfx942", 64, 64, 304, 256),
    arch("gfx950", 64, 160, 256, 256),
    arch("gfx1030", 32, 64, 40, 128),
    arch("gfx1031", 32, 64, 20, 96),
    arch("gfx1032", 32, 64, 16, 32),
    arch("gfx1033", 32, 64, 4, 1),
    arch("gfx1034", 32, 64, 8, 16),
    arch("gfx1035", 32, 64, 6, 2),
    arch("gfx1036", 32, 64, 1, 1),
    arch("gfx1100", 32, 64, 48, 96),
    arch("gfx1101", 32, 64, 30, 64),
    arch("gfx1102", 32, 64, 16, 32),
    arch("gfx1103", 32, 64, 6, 2),
    arch("gfx1150", 32, 64, 8, 2),
    arch("gfx1151", 32, 64, 20, 32),
    arch("gfx1152", 32, 64, 4, 1),
    arch("gfx1153", 32, 64, 2, 1),
    arch("gfx1200", 32, 64, 16, 32),
    arch("gfx1201", 32, 64, 32, 64),
    // AMD has not published its compute units or its cache, so these two are gfx950's.
    arch("gfx1250", 32, 320, 256, 256),
    arch("sm_80", 32, 163, 108, 40),
    arch("sm_86", 32, 99, 84, 6),
    arch("sm_89", 32, 99, 142, 96),
    arch("sm_90", 32, 227, 132, 50),
    // The `cpu` runtime has gfx9's limits, so that a source's AMD branch runs on it unchanged.
    arch("cpu", 64, 64, 1, 32),
];

fn find(target: &str) -> Option<&'static Arch> {
    // A suffix, as in `sm_90a`, adds instructions and changes no limit.
    let name = target.split(':').next()?;
    let name = if name.starts_with("sm_") { name.trim_end_matches(['a', 'f']) } else { name };
    ARCHES.iter().find(|arch| arch.name == name)
}

/// Guesses the limits of an architecture that is not listed, from one of its family, if its name is well formed.
fn nearest(target: &str) -> Option<&'static Arch> {
    let name = target.split(':').next()?;
    let is_number = |digits: &str, lengths: RangeInclusive<usize>| {
        lengths.contains(&digits.len())
            && digits.starts_with(|c: char| c.is_ascii_digit())
            && digits.chars().all(|c| c.is_ascii_hexdigit())
    };
    find(match (name.strip_prefix("gfx"), name.strip_prefix("sm_")) {
        (Some(digits), _) if is_number(digits, 3..=3) => "gfx942",
        (Some(digits), _) if is_number(digits, 4..=4) => "gfx1100",
        (_, Some(digits)) if is_number(digits, 2..=4) => "sm_86",
        _ => return None,
    })
}

pub fn notice_if_unknown(device: &Device) -> Option<String> {
    let guess = if device.memory_bytes == 0 {
        format!("its limits are taken to be those of {}", nearest(&device.target)?.name)
    } else {
        "its cache is taken to be the largest known".into()
    };
    find(&device.target).is_none().then(|| format!("hipsweep does not know {}, so {guess}", device.arch()))
}

/// A device with the limits of `target`, for work that needs no hardware.
pub fn nominal_device(target: &str) -> Result<Device, String> {
    let arch = find(target)
        .or_else(|| nearest(target))
        .ok_or_else(|| unknown("architecture", target, ARCHES.iter().map(|arch| arch.name)))?;
    let runtime = match arch.name {
        "cpu" => Runtime::Cpu,
        name if name.starts_with("sm_") => Runtime::Cuda,
        _ => Runtime::Hip,
    };
    Ok(Device {
        index: 0,
        runtime,
        name: "any".into(),
        target: target.into(),
        compute_units: arch.compute_units,
        warp_size: arch.warp_size,
        max_block_threads: 1024,
        shared_memory_bytes: arch.shared_memory_bytes,
        memory_bytes: 0,
        last_level_cache_bytes: arch.last_level_cache_bytes,
        pci_address: String::new(),
        uuid: String::new(),
        driver_version: String::new(),
        runtime_version: String::new(),
        firmware_version: String::new(),
        compiler_version: String::new(),
    })
}

/// The size of an AMD GPU's last-level cache. An architecture that is not listed is assumed to have the largest known,
/// since an overestimate still leaves the cache cold.
pub fn amd_last_level_cache_bytes(target: &str, reported_l2_bytes: u64) -> u64 {
    find(target).map_or(256 * MIB, |arch| arch.last_level_cache_bytes).max(reported_l2_bytes)
}
