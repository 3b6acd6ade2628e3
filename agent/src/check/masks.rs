//! Reports what the visibility masks hide. The masks are never lifted, since the hidden GPUs may be another job's.

use hipsweep_kernels::model::device::{Device, Runtime};
use hipsweep_kernels::program::MASKS;
use itertools::Itertools;

use super::checklist::{CheckItem, Level};
use super::hardware::PciCard;
use super::host::variable;

/// Lists the masks that the runtime obeys, with their values. ROCr's applies first, and HIP reads CUDA's if it has none
/// of its own.
fn in_force(runtime: Runtime) -> Vec<(&'static str, String)> {
    let [rocr, hip, cuda, _] = MASKS.map(|name| Some((name, variable(name)?)));
    if runtime == Runtime::Hip { rocr.into_iter().chain(hip.or(cuda)).collect() } else { Vec::from_iter(cuda) }
}

/// Counts a mask's distinct entries, up to the first that names no GPU, where runtimes stop reading.
fn entries(mask: &str) -> usize {
    mask.split(',').map(str::trim).take_while(|entry| !entry.is_empty() && !entry.starts_with('-')).unique().count()
}

/// Reports on the masks of a runtime that has started. `level` is the severity if they leave no GPU.
pub fn examine(runtime: Runtime, cards: &[PciCard], visible: &[&Device], level: Level) -> Vec<CheckItem> {
    let masks = in_force(runtime);
    let finding = |(place, (name, mask)): (usize, &(&str, String))| {
        let (setting, listed) = (format!("{name}={mask}"), entries(mask));
        let fix = format!("unset {name}, or list only GPUs that exist, counting from 0");
        if listed == 0 {
            level.of("mask", setting + " hides every GPU").fixed_by(fix)
        } else if place + 1 < masks.len() {
            Level::Note.of("mask", format!("{setting}, and the next counts within what this leaves"))
        } else if visible.len() < listed {
            let text =
                format!("{setting} lists {listed}, and leaves {}; a list ends at its first bad entry", visible.len());
            level.min(Level::Warn).of("mask", text).fixed_by(fix)
        } else {
            Level::Ok.of("mask", format!("{setting} leaves {}, which --device counts from 0", visible.len()))
        }
    };
    let mut findings = masks.iter().enumerate().map(finding).collect_vec();
    // The partitions of a card differ in their PCI function.
    let slot = |address: &str| address.rsplit_once('.').map(|(slot, _)| slot.to_owned());
    let is_hidden = |address: &&String| visible.iter().all(|device| slot(&device.pci_address) != slot(address));
    let hidden = cards.iter().map(|card| &card.pci_address).filter(is_hidden).join(" ");
    if !hidden.is_empty() {
        let cause = match masks.iter().map(|(name, _)| name).join(" and ") {
            names if names.is_empty() => {
                "with no mask set: kept from this user or job, or unknown to the runtime".into()
            }
            names => format!("under {names}"),
        };
        findings.push(Level::Note.of("hidden", format!("{hidden}, {cause}")));
    }
    findings
}
