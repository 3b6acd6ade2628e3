//! What `replay` and `explain` ask of the agent's code, in their own process.

use std::path::Path;

use hipsweep_kernels::model::device::Device;
use hipsweep_kernels::model::instruction_mix::InstructionMix;
use hipsweep_kernels::model::outcome::Facts;

use crate::options::DeviceOptions;
use crate::v1;

/// The binaries hand these to the coordinator, whose crate does not know the agent's.
#[derive(Clone, Copy)]
pub struct Foreground {
    /// Returns whether the case passed.
    pub replay: fn(CaseHere<'_>, ReplayTerms) -> Result<bool, String>,
    /// Builds the case for a device that need not be here. The count is its main kernel's registers, if known.
    pub disassemble: fn(CaseHere<'_>, &Device, Option<u32>) -> Result<MachineCode, String>,
}

pub struct CaseHere<'a> {
    pub case: v1::StoredCase,
    pub devices: &'a DeviceOptions,
    pub state: &'a Path,
}

pub struct ReplayTerms {
    /// The model that the sweep ran the case on.
    pub model: Option<String>,
    /// With a seed, the audit follows a launch that passes.
    pub audit_seed: Option<u32>,
}

pub struct MachineCode {
    pub listing: String,
    pub mix: InstructionMix,
    /// What this build gives, to be compared with what was timed.
    pub facts: Facts,
}
