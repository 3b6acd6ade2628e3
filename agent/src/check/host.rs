//! The system, the variables and the folders that every runtime depends on.

use std::io::Write;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use hipsweep_kernels::program::MASKS;
use itertools::Itertools;
use sysinfo::System;

use super::checklist::{CheckItem, Level};
use super::device_files::UnixAccount;
use crate::os::device_lock;

/// The variables that the check prints. They are listed by name, since a prefix could match a secret.
const VARIABLES: &str = "ROCM_PATH HIP_PATH CUDA_HOME CUDA_PATH LD_LIBRARY_PATH LD_PRELOAD CXX SLURM_JOB_ID \
                         HSA_OVERRIDE_GFX_VERSION HSA_XNACK HSA_ENABLE_SDMA HSA_CU_MASK HIP_FORCE_DEV_KERNARG \
                         HIPRTC_COMPILE_OPTIONS_APPEND HIPCC_COMPILE_FLAGS_APPEND CUDA_DEVICE_ORDER HIPSWEEP_SYSFS";

/// Each of these variables makes the host wait for every launch.
const SERIALISING: [&str; 3] = ["HIP_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL", "CUDA_LAUNCH_BLOCKING"];

/// The check falls back on these folders if the temporary folder is unusable.
const SPARE_FOLDERS: [&str; 2] = ["/tmp", "/dev/shm"];

pub fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

pub fn system() -> Vec<CheckItem> {
    let linking = if cfg!(feature = "rocm") { ", linked with libamdhip64" } else { "" };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let os = System::long_os_version().unwrap_or_default();
    let account = UnixAccount::ours();
    let groups = account.groups.iter().map(|&group| account.group_name(group)).join(" ");
    vec![
        Level::Note.of("hipsweep", format!("{}{linking}", env!("CARGO_PKG_VERSION"))),
        Level::Note.of("system", format!("{os}, {}, {cores} cores", std::env::consts::ARCH)),
        Level::Note.of("kernel", System::kernel_long_version()),
        Level::Note.of("user", format!("{}, in the groups {groups}", account.name)),
    ]
}

pub fn variables() -> Vec<CheckItem> {
    let finding = |name| {
        let value = variable(name)?;
        let setting = format!("{name}={value}");
        Some(if SERIALISING.contains(&name) && !["", "0"].contains(&&*value) {
            Level::Warn
                .of("set", setting + ", which is for debugging and spoils times")
                .fixed_by(format!("unset {name}"))
        } else {
            Level::Note.of("set", setting)
        })
    };
    MASKS.into_iter().chain(VARIABLES.split_whitespace()).chain(SERIALISING).filter_map(finding).collect()
}

pub fn folders(cache: Result<PathBuf, &&str>) -> Vec<CheckItem> {
    let temporary = std::env::temp_dir();
    let temporary = folder("temporary", &temporary, Some(&temporary), Level::Fail, "TMPDIR");
    if temporary.is_failure()
        && let Some(spare) = SPARE_FOLDERS.map(Path::new).into_iter().find(|spare| room_in(spare).is_ok())
    {
        tempfile::env::override_temp_dir(spare).ok();
    }
    // The cache and lock folders are not created here, since the check may be run as another user.
    let later = |subject, path: &Path, variable| {
        let path = std::path::absolute(path).unwrap_or(path.into());
        folder(subject, &path, path.ancestors().find(|above| above.exists()), Level::Warn, variable)
    };
    let cache = match cache {
        Ok(cache) => later("cache", &cache, "HIPSWEEP_CACHE_DIR"),
        Err(why) => Level::Fail.of("cache", *why).fixed_by("set HOME or HIPSWEEP_STATE"),
    };
    vec![temporary, cache, later("GPU locks", &device_lock::folder(), "HIPSWEEP_LOCK_DIR")]
}

fn folder(subject: &str, path: &Path, nearest: Option<&Path>, level: Level, variable: &str) -> CheckItem {
    match room_in(nearest.unwrap_or(path)) {
        Ok(room) => Level::Ok.of(subject, format!("{}, with {room} free", path.display())),
        Err(why) => level
            .of(subject, format!("cannot write in {}: {}", path.display(), why.kind()))
            .fixed_by(format!("make it a folder that you can write in, or set {variable} to one")),
    }
}

fn room_in(folder: &Path) -> std::io::Result<ByteSize> {
    tempfile::tempfile_in(folder)?.write_all(b"hipsweep")?;
    let disk = rustix::fs::statvfs(folder)?;
    Ok(ByteSize(disk.f_bavail.saturating_mul(disk.f_frsize)))
}
