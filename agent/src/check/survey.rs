//! All that can be learnt of one runtime without running a kernel.

use std::time::Duration;

use bytesize::ByteSize;
use hipsweep_kernels::job::Compiler;
use hipsweep_kernels::model::arch;
use hipsweep_kernels::model::device::{Device, Runtime};
use itertools::Itertools;

use super::checklist::{CheckItem, Level};
use super::hardware::{self, PciCard};
use super::libraries::{self, LibrarySearch};
use super::probe::{self, ProbeError, ProbeRequest, ProbedDevice};
use super::{device_files, masks, rocm_release, within};
use crate::executor::node::NodeResources;

pub struct NodeSurvey {
    pub runtime: Runtime,
    cards: Vec<PciCard>,
    libraries: Vec<LibrarySearch>,
    /// The version of hipcc, or of the host's compiler.
    compiler: Option<Result<String, String>>,
    devices: Result<Vec<ProbedDevice>, ProbeError>,
}

impl NodeSurvey {
    pub async fn take(node: &NodeResources, runtime: Runtime, limit: Duration) -> Self {
        let compiler = async {
            let compiler = match runtime {
                Runtime::Hip => Compiler::Hipcc,
                Runtime::Cuda => return None,
                Runtime::Cpu => Compiler::Default,
            };
            let identity = within(limit, node.pool.identify(runtime, compiler)).await;
            Some(identity.and_then(|identity| identity.map_err(|why| why.log)))
        };
        let (libraries, compiler, devices) = tokio::join!(
            libraries::seek(&node.workspace, runtime, limit),
            compiler,
            probe::ask(&node.workspace, ProbeRequest::Devices(runtime), limit)
        );
        let cards = if runtime == Runtime::Cpu { Vec::new() } else { hardware::cards(runtime) };
        Self { runtime, cards, libraries, compiler, devices }
    }

    pub fn default_devices(&self) -> Vec<u32> {
        self.devices.iter().flatten().zip(0..).filter(|(probed, _)| probed.is_default).map(|(_, index)| index).collect()
    }

    pub fn has_cards(&self) -> bool {
        !self.cards.is_empty()
    }

    pub fn has_broken_down(&self) -> bool {
        matches!(self.devices, Err(ProbeError::BrokeDown(_)))
    }

    /// Lists findings from the hardware upwards, so that the first failure is the one to fix. `level` is the severity
    /// of a problem that makes the runtime unusable.
    pub fn findings(&self, level: Level) -> Vec<CheckItem> {
        let (runtime, mut findings) = (self.runtime, Vec::new());
        if runtime != Runtime::Cpu {
            // Where devices show all the same, as in a sandbox, the usual files are evidently not needed.
            let (denied, missing) = if self.devices.is_ok() { (Level::Warn, Level::Note) } else { (level, level) };
            let driver = if device_files::is_under_wsl() { Level::Note } else { missing };
            findings.extend(hardware::examine(runtime, &self.cards, driver));
            findings.extend(device_files::examine(runtime, denied.min(level), missing));
        }
        let missing = self.libraries.iter().find(|library| library.is_a_missing_runtime());
        // If the machine has no cards for this runtime and does not need it, other findings would only be noise.
        if let (Some(missing), Level::Note) = (missing, level) {
            return vec![missing.finding(level)];
        }
        if runtime == Runtime::Hip {
            findings.extend(rocm_release::examine(self.libraries.iter().flat_map(LibrarySearch::files)));
        }
        findings.extend(self.libraries.iter().map(|library| library.finding(level)));
        findings.extend(self.compiler.iter().map(|version| self.compiler_finding(version, level)));
        if missing.is_some() && !self.has_broken_down() {
            return findings;
        }
        if runtime != Runtime::Cpu && !self.has_broken_down() {
            let visible = self.devices.iter().flatten().flat_map(|probed| &probed.device).collect_vec();
            findings.extend(masks::examine(runtime, &self.cards, &visible, level));
        }
        let tool = if runtime == Runtime::Hip { "rocminfo" } else { "nvidia-smi" };
        match &self.devices {
            Ok(devices) => findings.extend(devices.iter().enumerate().map(|(index, probed)| match &probed.device {
                Ok(device) if !probed.is_default => Level::Note.of(
                    format!("device {index}"),
                    format!("{}\nintegrated, so it is used only if --device names it", described(device)),
                ),
                Ok(device) => match arch::notice_if_unknown(device).filter(|_| runtime == Runtime::Hip) {
                    Some(notice) => {
                        Level::Note.of(format!("device {index}"), format!("{}\n{notice}", described(device)))
                    }
                    None => Level::Ok.of(format!("device {index}"), described(device)),
                },
                Err(why) => Level::Warn.of(format!("device {index}"), why).fixed_by("leave it out with --device"),
            })),
            Err(ProbeError::Refused(why)) => findings.push(level.of("devices", &why.cause).fixed_by(format!(
                "mend what is marked above; if `{tool}` lists no GPU either, match the runtime's release to the \
                 card and the driver"
            ))),
            Err(ProbeError::BrokeDown(why)) => findings.push(level.of("devices", why).fixed_by(format!(
                "the driver or its library is at fault: try `{tool}`, read `sudo dmesg`, and reboot if a GPU has hung"
            ))),
        }
        findings
    }

    fn compiler_finding(&self, version: &Result<String, String>, level: Level) -> CheckItem {
        let subject = if self.runtime == Runtime::Hip { "hipcc" } else { "compiler" };
        match version {
            Ok(version) => Level::Ok.of(subject, version.lines().next().unwrap_or_default()),
            Err(why) if self.runtime == Runtime::Hip => Level::Note.of(
                subject,
                format!("{why}; optional, for `compiler = \"hipcc\"`: install ROCm's packages hipcc and hip-dev"),
            ),
            Err(why) => level.of(subject, why).fixed_by("install g++ or clang++, or set CXX"),
        }
    }
}

fn described(device: &Device) -> String {
    let Device { name, target, compute_units, warp_size, pci_address, runtime_version, driver_version, .. } = device;
    let [memory, shared, cache] =
        [device.memory_bytes, device.shared_memory_bytes, device.last_level_cache_bytes].map(ByteSize);
    if device.runtime == Runtime::Cpu {
        return format!("{name}, {memory}");
    }
    format!(
        "{name}, {target}, at {pci_address}; runtime {runtime_version}, driver {driver_version}\n\
         {compute_units} CUs, waves of {warp_size}, {memory}, {shared} of shared memory, {cache} of cache"
    )
}
