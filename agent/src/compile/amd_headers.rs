//! Gives hiprtc the chosen ROCm's own headers, so that what is timed is the code that the user will ship.

use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use itertools::Itertools;
use tempfile::TempDir;

use super::{BuildOrder, unit};
use crate::runtime::folders::entries;

/// hiprtc has AMD's own text of these built in, and would find it defined twice. Our headers of these names add nothing.
const BUILT_IN: [&str; 7] = [
    "hip_bfloat16.h",
    "hip_cooperative_groups.h",
    "hip_fp16.h",
    "hip_math_constants.h",
    "hip_runtime.h",
    "hip_runtime_api.h",
    "hip_vector_types.h",
];

/// Makes an include folder whose `hip/` leads to the headers in `real`. Each is read with the variant's params
/// undefined, since AMD's code uses names such as `x` and `T` that a param may have.
pub fn include_folder(real: &Path, order: &BuildOrder) -> io::Result<TempDir> {
    let folder = tempfile::tempdir()?;
    let hip = folder.path().join("hip");
    std::fs::create_dir(&hip)?;
    symlink(real, folder.path().join("rocm"))?;
    symlink(real.join("amd_detail"), hip.join("amd_detail"))?;
    let params = || unit::macros(&order.build).map(|(name, _)| name);
    let hide = params().map(|name| format!("#pragma push_macro(\"{name}\")\n#undef {name}\n")).join("");
    let restore = params().map(|name| format!("#pragma pop_macro(\"{name}\")\n")).join("");
    let names = entries(real.into()).filter_map(|file| Some(file.file_name()?.to_str()?.to_owned()));
    for name in names.filter(|name| name.ends_with(".h") && !BUILT_IN.contains(&name.as_str())) {
        let start = "#pragma once\n#pragma clang system_header\n#include <hip/hip_runtime.h>\n";
        std::fs::write(hip.join(&name), format!("{start}{hide}#include \"../rocm/{name}\"\n{restore}"))?;
    }
    Ok(folder)
}
