//! What a kernel takes of a device, and how many of its blocks the device then holds at once.

use serde::{Deserialize, Serialize};

use super::device::Device;
use super::instruction_mix::InstructionMix;

/// Where a case launches several kernels, the fields up to `lds_bytes` are their maxima, and the others are those of the
/// launch with the most registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Resources {
    /// Vector registers per thread, accumulators included.
    pub registers: Option<u32>,
    pub scalar_registers: Option<u32>,
    pub shared_bytes: Option<u32>,
    pub scratch_bytes: Option<u32>,
    /// The number of registers that were spilled.
    pub spills: Option<u32>,
    pub agprs: Option<u32>,
    /// A block's shared memory, with the part that its launch asks for.
    pub lds_bytes: Option<u32>,
    pub block_threads: Option<u32>,
    pub blocks: Option<u64>,
    /// How many blocks one compute unit holds at once.
    pub resident_blocks: Option<u32>,
    /// The share of a compute unit's wave slots that those blocks take.
    pub occupancy: Option<f64>,
    pub occupancy_limit: Option<OccupancyLimit>,
    /// The share of the device's places for blocks that the grid uses, over all the rounds that it needs.
    pub grid_fill: Option<f64>,
    pub instructions: Option<InstructionMix>,
}

/// What keeps a compute unit from holding one more block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OccupancyLimit {
    Waves,
    Blocks,
    Registers,
    ScalarRegisters,
    Lds,
}

/// One compute unit as its runtime counts them, which on RDNA is a workgroup processor.
struct ComputeUnit {
    waves_a_simd: u32,
    /// A SIMD's registers for each lane, and the multiple in which a wave gets them.
    registers: (u32, u32),
    lds_bytes: (u32, u32),
    /// Each block of several waves needs a barrier on AMD, and every block needs a slot on NVIDIA.
    most_blocks: u32,
}

const SIMDS: u32 = 4;
/// NVIDIA's driver keeps this much shared memory for itself in every block.
const NVIDIA_RESERVED_BYTES: u32 = 1024;

/// AMD's figures are those of LLVM's AMDGPU back end, and NVIDIA's those of `cuda_occupancy.h`.
fn compute_unit(arch: &str) -> Option<ComputeUnit> {
    let (waves_a_simd, registers, (lds_kib, lds_step), most_blocks) = match arch {
        "gfx906" | "gfx908" => (10, (256, 4), (64, 512), 16),
        "gfx90a" | "gfx942" => (8, (512, 8), (64, 512), 16),
        "gfx950" => (8, (512, 8), (160, 1280), 16),
        "gfx1100" | "gfx1101" | "gfx1151" | "gfx1200" | "gfx1201" => (16, (1536, 24), (128, 512), 32),
        _ if ["gfx103", "gfx110", "gfx115"].iter().any(|family| arch.starts_with(family)) => {
            (16, (1024, 16), (128, 512), 32)
        }
        "sm_80" => (16, (512, 8), (164, 128), 32),
        "sm_86" => (12, (512, 8), (100, 128), 16),
        "sm_89" => (12, (512, 8), (100, 128), 24),
        "sm_90" | "sm_90a" => (16, (512, 8), (228, 128), 32),
        _ => return None,
    };
    Some(ComputeUnit { waves_a_simd, registers, lds_bytes: (lds_kib << 10, lds_step), most_blocks })
}

impl Resources {
    pub fn max(self, other: Self) -> Self {
        let importance = |used: &Self| (used.block_threads.is_some(), used.registers, used.blocks);
        Self {
            registers: self.registers.max(other.registers),
            scalar_registers: self.scalar_registers.max(other.scalar_registers),
            shared_bytes: self.shared_bytes.max(other.shared_bytes),
            scratch_bytes: self.scratch_bytes.max(other.scratch_bytes),
            spills: self.spills.max(other.spills),
            agprs: self.agprs.max(other.agprs),
            lds_bytes: self.lds_bytes.max(other.lds_bytes),
            ..if importance(&other) > importance(&self) { other } else { self }
        }
    }

    /// Adds what follows from one launch of the kernel.
    pub fn launched(self, device: &Device, grid: Option<[u32; 3]>, block: [u32; 3], dynamic_bytes: u32) -> Self {
        let block_threads = block.into_iter().fold(1, u32::saturating_mul);
        let blocks = grid.map(|grid| grid.into_iter().map(u64::from).fold(1, u64::saturating_mul));
        let lds_bytes = self.shared_bytes.map(|fixed| fixed.saturating_add(dynamic_bytes));
        let launched = Self { block_threads: Some(block_threads), blocks, lds_bytes, ..self };
        let Some((resident, occupancy, limit)) = launched.residence(device) else { return launched };
        let places = u64::from(resident) * u64::from(device.compute_units);
        let grid_fill =
            blocks.and_then(|blocks| Some(blocks as f64 / blocks.checked_next_multiple_of(places)?.max(1) as f64));
        Self {
            resident_blocks: Some(resident),
            occupancy: Some(occupancy),
            occupancy_limit: Some(limit),
            grid_fill,
            ..launched
        }
    }

    fn residence(&self, device: &Device) -> Option<(u32, f64, OccupancyLimit)> {
        let (unit, is_nvidia) = (compute_unit(device.arch())?, device.arch().starts_with("sm_"));
        let waves = self.block_threads?.div_ceil(device.warp_size.max(1)).max(1);
        let share = |(total, step): (u32, u32), used: u32| {
            total / used.max(1).checked_next_multiple_of(step).unwrap_or(u32::MAX)
        };
        let by_scalars = match self.scalar_registers.filter(|_| device.arch().starts_with("gfx9")) {
            None | Some(..=80) => u32::MAX / SIMDS,
            Some(81..=88) => 9,
            Some(89..=100) => 8,
            Some(_) => 7,
        };
        let lds_bytes = self.lds_bytes?.saturating_add(if is_nvidia { NVIDIA_RESERVED_BYTES } else { 0 });
        let limits = [
            (SIMDS * unit.waves_a_simd / waves, OccupancyLimit::Waves),
            (if waves > 1 || is_nvidia { unit.most_blocks } else { u32::MAX }, OccupancyLimit::Blocks),
            (SIMDS * share(unit.registers, self.registers?) / waves, OccupancyLimit::Registers),
            (SIMDS * by_scalars / waves, OccupancyLimit::ScalarRegisters),
            (share(unit.lds_bytes, lds_bytes), OccupancyLimit::Lds),
        ];
        let (blocks, limit) = limits.into_iter().min_by_key(|(blocks, _)| *blocks)?;
        Some((blocks, f64::from(blocks * waves) / f64::from(SIMDS * unit.waves_a_simd), limit))
    }
}
