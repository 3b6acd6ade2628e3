//! The key under which a build is cached and shared: a hash of all that decides its content.

use blake3::Hash;
use hipsweep_kernels::input::files::Bundle;
use hipsweep_kernels::job::{Build, Compiler};
use hipsweep_kernels::model::device::{Device, Runtime};

use super::{BuildOrder, hipcc, host, library, nvcc, rtc};
use crate::os::digest::digest;
use crate::os::workspace::{Sources, Workspace};

/// Raise this format number when `Artifact` changes, or what is read into it from a code object.
const FORMAT: u32 = 4;
/// Compilers take flags from these variables, so a node that sets one must not build for a node that does not.
const FLAG_VARIABLES: [&str; 5] = [
    "HIPRTC_COMPILE_OPTIONS_APPEND",
    "HIPCC_COMPILE_FLAGS_APPEND",
    "HIPCC_LINK_FLAGS_APPEND",
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
];

/// The part of every key that is the same for all of an agent's builds.
pub struct BuildKeys(Hash);

impl BuildKeys {
    pub fn new(workspace: &Workspace) -> Self {
        Self(digest(&(FORMAT, workspace.headers_digest(), FLAG_VARIABLES.map(std::env::var_os))))
    }

    /// `compiler` is the compiler's identity, which stands for the few arguments that depend on its version.
    pub fn of(&self, compiler: &str, device: &Device, build: &Build) -> Hash {
        // Every agent has its files in another place, which must not show in the key.
        let (sources, headers) = (Sources::at("/".into(), &Bundle::new()), "/".into());
        let order = BuildOrder {
            runtime: device.runtime,
            target: device.target.clone(),
            build: build.clone(),
            sources,
            headers,
        };
        let invocation = match (build.compiler, device.runtime) {
            (Compiler::None | Compiler::Triton, _) => Default::default(),
            (Compiler::Hipcc, _) => (hipcc::arguments(&order), hipcc::unit(&order)),
            (Compiler::Library, Runtime::Hip) => (hipcc::arguments(&order), library::unit(&order)),
            (Compiler::Library, Runtime::Cuda) => (nvcc::arguments(&order), library::unit(&order)),
            (_, Runtime::Cpu) => {
                ([host::arguments(&order, true), host::link_arguments(&order)].concat(), host::unit(&order))
            }
            (Compiler::Default, _) => (rtc::arguments(&order, (i32::MAX, 0)), rtc::unit(&order)),
        };
        digest(&(self.0.as_bytes(), compiler, &order, invocation))
    }
}

#[cfg(test)]
mod tests {
    use hipsweep_kernels::job::{Artifact, Entry, EntryKind, NodeFile};
    use hipsweep_kernels::model::resources::Resources;

    use super::*;

    #[test]
    fn the_format_number_stands_for_this_layout_of_an_artifact() {
        let [registers, scalar_registers, shared_bytes, scratch_bytes, spills] = [4, 5, 6, 7, 8].map(Some);
        let resources =
            Resources { registers, scalar_registers, shared_bytes, scratch_bytes, spills, ..Resources::default() };
        let (symbol, kind) = ("s".into(), EntryKind::Variable);
        let entries =
            vec![Entry { symbol, kind, parameter_bytes: Some(vec![3]), parameter_offsets: vec![9], resources }];
        let artifact = Artifact {
            code: vec![2],
            entries,
            fingerprint: "f".into(),
            has_variables: true,
            warnings: vec!["w".into()],
            is_library: false,
            kernels: Vec::new(),
            node_files: vec![NodeFile { path: "p".into(), hash: [7; 32] }],
        };
        let layout = [
            1, 2, 1, 1, b's', 2, 1, 1, 3, 1, 9, 1, 4, 1, 5, 1, 6, 1, 7, 1, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, b'f', 1, 1,
            1, b'w', 0, 0, 1, 1, b'p',
        ];
        assert_eq!((FORMAT, postcard::to_stdvec(&artifact).unwrap()), (4, [&layout[..], &[7; 32]].concat()));
    }
}
