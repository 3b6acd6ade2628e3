//! Finds a kernel's main loop in its listing, and counts that loop's instructions by kind.

use std::collections::{HashMap, HashSet};

use hipsweep_kernels::model::device::Runtime;
use hipsweep_kernels::model::instruction_mix::InstructionMix;
use itertools::Itertools;
use petgraph::graph::DiGraph;

/// A loop within another is taken to run this many times as often.
const NESTING_WEIGHT: usize = 4;
const DEEPEST_NESTING: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum InstructionKind {
    Matrix,
    Vector,
    Scalar,
    Load,
    Store,
    Lds,
    Scratch,
    Wait,
    Barrier,
    Branch,
}

/// The first kind with a prefix of the mnemonic is taken.
const AMD_KINDS: [(InstructionKind, &str); 9] = [
    (InstructionKind::Matrix, "v_mfma v_smfmac v_wmma v_swmmac"),
    (InstructionKind::Scratch, "scratch_"),
    (InstructionKind::Load, "global_load buffer_load flat_load"),
    (InstructionKind::Store, "global_store buffer_store flat_store global_atomic buffer_atomic flat_atomic"),
    (InstructionKind::Lds, "ds_"),
    (InstructionKind::Barrier, "s_barrier"),
    (InstructionKind::Wait, "s_wait s_nop s_delay s_sleep"),
    (InstructionKind::Branch, "s_branch s_cbranch s_endpgm s_setpc"),
    (InstructionKind::Scalar, "s_"),
];
const NVIDIA_KINDS: [(InstructionKind, &str); 9] = [
    (InstructionKind::Matrix, "HMMA IMMA DMMA BMMA QMMA HGMMA IGMMA QGMMA BGMMA"),
    (InstructionKind::Scratch, "LDL STL"),
    (InstructionKind::Wait, "DEPBAR LDGDEPBAR NOP WARPSYNC"),
    (InstructionKind::Load, "LDG LD. UTMALDG"),
    (InstructionKind::Lds, "LDS STS ATOMS"),
    (InstructionKind::Store, "STG ST. ATOM RED. REDG UTMASTG"),
    (InstructionKind::Barrier, "BAR"),
    (InstructionKind::Branch, "BRA BRX EXIT RET BSSY BSYNC"),
    (InstructionKind::Scalar, "U"),
];

struct Instruction {
    kind: InstructionKind,
    /// The index of the instruction that it may jump to.
    target: Option<usize>,
    goes_on: bool,
}

fn kind_of(mnemonic: &str, kinds: &[(InstructionKind, &str)]) -> InstructionKind {
    let found = kinds.iter().find(|(_, prefixes)| prefixes.split(' ').any(|prefix| mnemonic.starts_with(prefix)));
    found.map_or(InstructionKind::Vector, |(kind, _)| *kind)
}

/// Reads lines such as `s_cbranch_scc1 65511  // 00001A2C: BF85FFE7`. A branch's low bits count words from its end.
fn amd_instructions(listing: &str) -> Vec<Instruction> {
    let lines = listing.lines().filter_map(|line| {
        let (text, comment) = line.split_once("//")?;
        let (address, word) = comment
            .split([':', ' '])
            .filter(|part| !part.is_empty())
            .map(|hex| u64::from_str_radix(hex, 16).ok())
            .next_tuple()?;
        Some((text.split_whitespace().next().filter(|mnemonic| mnemonic.contains('_'))?, address?, word?))
    });
    let indices: HashMap<u64, usize> = lines.clone().map(|(_, address, _)| address).zip(0..).collect();
    let instructions = lines.map(|(mnemonic, address, word)| Instruction {
        kind: kind_of(mnemonic, &AMD_KINDS),
        target: indices
            .get(&address.wrapping_add_signed(4 + 4 * i64::from(word as i16)))
            .copied()
            .filter(|_| mnemonic.contains("branch")),
        goes_on: !["s_branch", "s_endpgm", "s_setpc_b64"].contains(&mnemonic),
    });
    instructions.collect()
}

/// Reads lines such as ``/*0a10*/ @P0 BRA `(.L_x_1) ;``, and their labels.
fn nvidia_instructions(listing: &str) -> Vec<Instruction> {
    let (mut texts, mut labels) = (Vec::new(), HashMap::new());
    for line in listing.lines().map(str::trim) {
        labels.extend(line.strip_suffix(':').map(|label| (label, texts.len())));
        texts.extend(line.split_once("*/").and_then(|(_, text)| text.split_once(';')).map(|(text, _)| text.trim()));
    }
    let instructions = texts.into_iter().map(|text| {
        let mnemonic = text.split_whitespace().find(|word| !word.starts_with('@')).unwrap_or_default();
        let label =
            text.split_once("`(").filter(|_| mnemonic.starts_with("BRA")).map(|(_, label)| label.trim_end_matches(')'));
        Instruction {
            kind: kind_of(mnemonic, &NVIDIA_KINDS),
            target: label.and_then(|label| labels.get(label)).copied(),
            goes_on: text != "EXIT" && !text.starts_with("BRA `") && !text.starts_with("RET"),
        }
    });
    instructions.collect()
}

/// Lists each loop among `members`, as its depth and the instructions that are in no loop within it. A jump backwards
/// need not be a loop, since compilers move rare branches out of line, so this looks for cycles.
fn loops(code: &[Instruction], members: &[usize], depth: u32, found: &mut Vec<(u32, Vec<usize>)>) -> HashSet<usize> {
    let nodes: HashMap<usize, u32> = members.iter().copied().zip(0..).collect();
    let successors = |index: usize| code[index].goes_on.then_some(index + 1).into_iter().chain(code[index].target);
    let edges = members.iter().flat_map(|&from| successors(from).map(move |to| (from, to)));
    let graph = DiGraph::<(), ()>::from_edges(edges.filter_map(|(from, to)| Some((nodes[&from], *nodes.get(&to)?))));
    let mut in_loops = HashSet::new();
    for cycle in petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|cycle| cycle.len() > 1) {
        let body: HashSet<usize> = cycle.into_iter().map(|node| members[node.index()]).collect();
        let entrances =
            (0..code.len()).filter(|index| !body.contains(index)).flat_map(successors).filter(|to| body.contains(to));
        let head = entrances.min().or(body.iter().min().copied());
        let rest =
            body.iter().copied().filter(|index| Some(*index) != head && depth < DEEPEST_NESTING).sorted().collect_vec();
        let nested = loops(code, &rest, depth + 1, found);
        found.push((depth, body.difference(&nested).copied().collect()));
        in_loops.extend(body);
    }
    in_loops
}

/// The main loop is the one with the most matrix instructions, or else the one that is likely to run the most.
pub fn of(listing: &str, runtime: Runtime) -> InstructionMix {
    let code = if runtime == Runtime::Cuda { nvidia_instructions(listing) } else { amd_instructions(listing) };
    let count = |indices: &[usize], kind| indices.iter().filter(|index| code[**index].kind == kind).count() as u32;
    let (all, mut found) = ((0..code.len()).collect_vec(), Vec::new());
    loops(&code, &all, 0, &mut found);
    let main = found
        .iter()
        .max_by_key(|(depth, own)| (count(own, InstructionKind::Matrix), own.len() * NESTING_WEIGHT.pow(*depth)));
    let count = |kind| count(main.map_or(&all, |(_, own)| own), kind);
    InstructionMix {
        has_loop: main.is_some(),
        matrix: count(InstructionKind::Matrix),
        vector: count(InstructionKind::Vector),
        scalar: count(InstructionKind::Scalar),
        loads: count(InstructionKind::Load),
        stores: count(InstructionKind::Store),
        lds: count(InstructionKind::Lds),
        scratch: count(InstructionKind::Scratch),
        waits: count(InstructionKind::Wait),
        barriers: count(InstructionKind::Barrier),
        branches: count(InstructionKind::Branch),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line is a mnemonic, with the line that it jumps to.
    fn amd(lines: &[(&str, i16)]) -> String {
        let line = |(&(mnemonic, target), index): (&(&str, i16), i16)| {
            format!("\t{mnemonic} v0 // {:012X}: BF85{:04X}", 4 * index, target - index - 1)
        };
        lines.iter().zip(0..).map(line).join("\n")
    }

    #[test]
    fn the_inner_loop_is_counted_with_its_branch_that_lies_out_of_line() {
        let listing = amd(&[
            ("s_load_dword", 0),
            ("v_add_f32", 0),
            ("global_load_dword", 0),
            ("s_cbranch_execz", 9),
            ("v_mfma_f32_32x32x8_f16", 0),
            ("s_cbranch_scc1", 2),
            ("global_store_dword", 0),
            ("s_cbranch_scc0", 1),
            ("s_endpgm", 0),
            ("ds_read_b32", 0),
            ("s_branch", 4),
        ]);
        assert_eq!(
            of(&listing, Runtime::Hip),
            InstructionMix { has_loop: true, matrix: 1, loads: 1, lds: 1, branches: 3, ..Default::default() }
        );
    }

    #[test]
    fn a_jump_backwards_that_cannot_repeat_is_no_loop() {
        let listing =
            amd(&[("s_cbranch_execz", 3), ("v_mov_b32", 0), ("s_endpgm", 0), ("s_waitcnt", 0), ("s_branch", 1)]);
        assert_eq!(
            of(&listing, Runtime::Hip),
            InstructionMix { vector: 1, waits: 1, branches: 3, ..Default::default() }
        );
    }

    #[test]
    fn nvidias_loops_are_found_by_their_labels() {
        let listing = "/*0000*/ ULDC R1, c[0] ;\n.L_x_0:\n/*0010*/ @!P1 LDG.E R2, [R4] ;\n/*0020*/ LDL R3, [R1] ;\n\
            /*0030*/ @P0 BRA `(.L_x_0) ;\n/*0040*/ EXIT ;\n.L_x_1:\n/*0050*/ BRA `(.L_x_1);";
        assert_eq!(
            of(listing, Runtime::Cuda),
            InstructionMix { has_loop: true, loads: 1, scratch: 1, branches: 1, ..Default::default() }
        );
    }
}
