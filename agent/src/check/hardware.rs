//! The cards and the driver, as the kernel lists them. Reading these files asks nothing of a GPU.

use std::path::PathBuf;

use hipsweep_kernels::model::device::Runtime;
use itertools::Itertools;

use super::checklist::{CheckItem, Level};
use crate::runtime::folders::entries;
use crate::runtime::sysfs::{sysfs, value_in};

/// The PCI classes of display controllers and of processing accelerators, such as the MI300.
const GPU_CLASSES: [&str; 2] = ["0x03", "0x12"];

pub struct PciCard {
    pub pci_address: String,
    id: String,
    driver: Option<String>,
}

struct CardVendor {
    name: &'static str,
    pci_id: &'static str,
    module: &'static str,
    install: &'static str,
}

fn vendor(runtime: Runtime) -> CardVendor {
    if runtime == Runtime::Hip {
        let install = "run `sudo modprobe amdgpu`, or install the package amdgpu-dkms and reboot";
        CardVendor { name: "AMD", pci_id: "0x1002", module: "amdgpu", install }
    } else {
        CardVendor {
            name: "NVIDIA",
            pci_id: "0x10de",
            module: "nvidia",
            install: "install NVIDIA's driver, and reboot",
        }
    }
}

pub fn cards(runtime: Runtime) -> Vec<PciCard> {
    let card = |folder: PathBuf| {
        let read = |name| value_in::<String>(folder.join(name));
        let (maker, class) = (read("vendor")?, read("class")?);
        if maker != vendor(runtime).pci_id || !GPU_CLASSES.iter().any(|wanted| class.starts_with(wanted)) {
            return None;
        }
        let name = |path: &PathBuf| Some(path.file_name()?.to_string_lossy().into_owned());
        let id = format!("{maker}:{}", read("device")?).replace("0x", "");
        Some(PciCard {
            pci_address: name(&folder)?,
            id,
            driver: folder.join("driver").read_link().ok().and_then(|to| name(&to)),
        })
    };
    entries(sysfs("bus/pci/devices")).sorted().filter_map(card).collect()
}

/// `level` is the severity of a missing card or driver.
pub fn examine(runtime: Runtime, cards: &[PciCard], level: Level) -> Vec<CheckItem> {
    let CardVendor { name, module, install, .. } = vendor(runtime);
    let kinds = cards.iter().into_group_map_by(|card| (&card.id, &card.driver)).into_iter();
    let kinds = kinds.sorted_by_key(|(kind, _)| *kind).map(|((id, driver), alike)| {
        let alike = format!("{id} at {}", alike.iter().map(|card| &card.pci_address).join(" "));
        let fix = format!("{module} must drive it; if that is loaded, `sudo dmesg | grep -i {module}` may say why not");
        match driver.as_deref() {
            Some(driver) if driver == module => Level::Ok.of("cards", alike),
            other => {
                Level::Warn.of("cards", format!("{alike}: its driver is {}", other.unwrap_or("none"))).fixed_by(fix)
            }
        }
    });
    let mut findings = kinds.collect_vec();
    if cards.is_empty() {
        let fix = "run this on the machine that has the GPU, or pass the GPU through to this one";
        findings.push(level.of("cards", format!("no {name} GPU is on the PCI bus")).fixed_by(fix));
    }
    let folder = sysfs("module").join(module);
    findings.push(match value_in::<String>(folder.join("version")) {
        Some(version) => Level::Ok.of("driver", format!("{module} {version}")),
        None if folder.exists() => Level::Ok.of("driver", format!("{module}, the kernel's own")),
        None => level.of("driver", format!("{module} is not in {}", sysfs("module").display())).fixed_by(install),
    });
    let targets = if runtime == Runtime::Hip { compute_targets().join(" ") } else { String::new() };
    findings.extend((!targets.is_empty()).then(|| Level::Note.of("kfd's GPUs", targets)));
    findings
}

/// Reads the GPUs' true architectures from kfd, which is right even where HIP is too old for them or is overridden.
fn compute_targets() -> impl Iterator<Item = String> {
    entries(sysfs("class/kfd/kfd/topology/nodes")).sorted().filter_map(|node| {
        let properties = std::fs::read_to_string(node.join("properties")).ok()?;
        let version = properties.lines().find_map(|line| line.strip_prefix("gfx_target_version ")?.parse::<u32>().ok());
        // A CPU is a node too, with the version 0.
        version.filter(|&version| version > 0).map(|v| format!("gfx{}{:x}{:x}", v / 10_000, v / 100 % 100, v % 100))
    })
}
