//! What a case takes of its device, in the words that `explain`, `build` and the page share.

use hipsweep_kernels::model::device::Ceilings;
use hipsweep_kernels::model::instruction_mix::InstructionMix;
use hipsweep_kernels::model::resources::{OccupancyLimit, Resources};
use itertools::Itertools;

use crate::record::Case;

pub fn percent(share: f64) -> String {
    format!("{:.*}%", usize::from(share < 0.095), 100.0 * share)
}

pub fn limit_name(limit: OccupancyLimit) -> &'static str {
    match limit {
        OccupancyLimit::Waves => "wave slots",
        OccupancyLimit::Blocks => "block slots",
        OccupancyLimit::Registers => "registers",
        OccupancyLimit::ScalarRegisters => "scalar registers",
        OccupancyLimit::Lds => "LDS",
    }
}

/// The figures of a build, each with its title. They seldom depend on the shape.
pub fn of_build(used: &Resources) -> [(&'static str, Option<String>); 8] {
    let count = |count: Option<u32>| count.map(|count| count.to_string());
    [
        ("registers", count(used.registers)),
        ("AGPRs", count(used.agprs)),
        ("scalar", count(used.scalar_registers)),
        ("LDS bytes", count(used.lds_bytes.max(used.shared_bytes))),
        ("scratch bytes", count(used.scratch_bytes)),
        ("spills", count(used.spills)),
        ("occupancy", used.occupancy.map(percent)),
        ("limited by", used.occupancy_limit.map(|limit| limit_name(limit).into())),
    ]
}

/// The instruction mix on one line, with the kinds that it lacks left out.
pub fn instructions(used: &Resources) -> Option<String> {
    let mix = used.instructions?;
    let kinds =
        mix.by_kind().into_iter().filter(|(_, count)| *count > 0).map(|(kind, count)| format!("{count} {kind}"));
    Some(format!("{}: {}", instruction_total(&mix), kinds.format(", ")))
}

pub fn instruction_total(mix: &InstructionMix) -> String {
    format!("{} in {}", mix.total(), if mix.has_loop { "the main loop" } else { "all, no loop" })
}

/// The case's shares of the device's copy bandwidth, and of its fp32 rate without the matrix units.
pub fn roofline_shares(case: &Case, ceilings: Ceilings) -> [Option<f64>; 2] {
    let share = |own: Option<f64>, ceiling: Option<f64>| Some(own? / ceiling?).filter(|share| share.is_finite());
    [share(case.gbps(), ceilings.copy_gbps), share(case.tflops(), ceilings.fp32_tflops)]
}

pub fn of_launch(case: &Case, ceilings: Ceilings) -> [(&'static str, Option<String>); 4] {
    let (used, [of_copy, of_fp32]) = (case.resources(), roofline_shares(case, ceilings));
    let roof = if of_fp32 > of_copy {
        of_fp32.map(|share| (share, "plain fp32"))
    } else {
        of_copy.map(|share| (share, "a copy"))
    };
    [
        ("grid", used.blocks.zip(used.block_threads).map(|(blocks, threads)| format!("{blocks} × {threads} threads"))),
        ("blocks a CU holds", used.resident_blocks.map(|count| count.to_string())),
        ("grid fill", used.grid_fill.map(percent)),
        ("roofline", roof.map(|(share, bound)| format!("{} of {bound}", percent(share)))),
    ]
}
