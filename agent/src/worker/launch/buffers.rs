//! A buffer on the device: copies of it for kernels to use, and the image that they are restored from.

use std::ops::Range;

use hipsweep_kernels::job::{Buffer, Data};
use hipsweep_kernels::model::dtype::DType;
use hipsweep_kernels::model::outcome::FailureKind;

use crate::os::workspace::Sources;
use crate::runtime::{Memory, Result};
use crate::worker::tools::{Copies, DeviceElements, Recipe, Tools};

/// The size of the guard on each side of the data.
pub const GUARD_BYTES: u64 = 4096;

/// The alignment that `hipMalloc` gives.
const ALIGNMENT: u64 = 256;

/// A buffer's image and its copies, each laid out as guard, data, guard.
pub struct DeviceBuffer {
    pub spec: Buffer,
    image: Box<dyn Memory>,
    copies: Box<dyn Memory>,
    count: u32,
}

pub fn stride(spec: &Buffer) -> u64 {
    spec.bytes().next_multiple_of(ALIGNMENT) + 2 * GUARD_BYTES
}

/// Skips the case unless `needed` bytes are free, and returns how many would be left.
pub fn require_room(tools: &Tools, needed: u64) -> Result<u64> {
    let free = tools.backend.free_bytes()?;
    free.checked_sub(needed).ok_or_else(|| {
        let [about_needed, about_free] = [needed, free].map(bytesize::ByteSize);
        FailureKind::Skipped
            .because(format!("needs {needed} bytes of memory ({about_needed}), and {free} are free ({about_free})"))
    })
}

impl DeviceBuffer {
    /// Makes the image. The copies hold nothing until they are restored.
    pub fn new(tools: &Tools, spec: &Buffer, count: u32, sources: &Sources) -> Result<Self> {
        let image = tools.backend.allocate(stride(spec))?;
        let copies = tools.backend.allocate(stride(spec) * u64::from(count))?;
        let placed = Self { spec: spec.clone(), image, copies, count };
        // The seed comes from the buffer's name, so that two versions of a kernel get the same data.
        let seed =
            blake3::hash(spec.name.as_bytes()).as_bytes().first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
        for guard in [0..GUARD_BYTES, placed.data_range().end..stride(spec)] {
            // Guard bytes are random, so that a copy that overruns two buffers at once still shows, and never 0 or 255.
            let (address, dtype) = (placed.image.address() + guard.start, DType::Int { bytes: 1, signed: false });
            let recipe = Recipe { seed: !seed ^ guard.start, integers: [1, 253], ..Recipe::default() };
            tools.generate(DeviceElements { address, len: guard.end - guard.start, dtype }, recipe)?;
        }
        placed.fill(tools, seed, sources).map(|()| placed)
    }

    fn fill(&self, tools: &Tools, seed: u64, sources: &Sources) -> Result<()> {
        let (row_length, row_scale) = self.spec.rows.map_or((0, [1.0; 2]), |rows| (rows.len, rows.scale));
        let base = Recipe { seed, row_length, row_scale, ..Recipe::default() };
        let failed = |why: String| FailureKind::Failed.because(format!("making `{}`: {why}", self.spec.name));
        let recipe = match self.spec.data {
            None => return tools.poison(self.image_data(), None),
            Some(Data::Formula(ref formula)) => {
                let bytes = formula.elements(self.spec.dtype, self.spec.len).map_err(|why| failed(why.to_string()))?;
                return self.image.upload(GUARD_BYTES, &bytes);
            }
            Some(Data::File(ref file)) => {
                let bytes = std::fs::read(sources.locate(&file.path)).map_err(|why| failed(why.to_string()))?;
                return self.image.upload(GUARD_BYTES, &bytes);
            }
            Some(Data::Constant { bits }) => Recipe { integers: [bits, 0], ..base },
            Some(Data::Integers { first, span }) => Recipe { integers: [first, span], ..base },
            Some(Data::Uniform { low, high }) => Recipe { floats: [low, high], distribution: Recipe::UNIFORM, ..base },
            Some(Data::Normal { mean, deviation }) => {
                Recipe { floats: [mean, deviation], distribution: Recipe::NORMAL, ..base }
            }
        };
        tools.generate(self.image_data(), recipe)
    }

    /// Where the data lies within the image, or within a copy.
    pub fn data_range(&self) -> Range<u64> {
        GUARD_BYTES..GUARD_BYTES + self.spec.bytes()
    }

    pub fn image(&self) -> &dyn Memory {
        &*self.image
    }

    pub fn image_data(&self) -> DeviceElements {
        DeviceElements { address: self.image.address() + GUARD_BYTES, len: self.spec.len, dtype: self.spec.dtype }
    }

    fn offset(&self, launch: u32) -> u64 {
        u64::from(launch % self.count) * stride(&self.spec)
    }

    /// The pointer that the batch's launch with this number is given.
    pub fn address(&self, launch: u32) -> u64 {
        self.copies.address() + self.offset(launch) + GUARD_BYTES
    }

    /// The copies that these launches use, guards included. The range must start at zero, or be a single launch.
    pub fn used_by(&self, launches: Range<u32>) -> Copies {
        let (address, stride) = (self.copies.address() + self.offset(launches.start), stride(&self.spec));
        Copies { address, stride, count: (launches.end - launches.start).min(self.count) }
    }

    pub fn restore(&self, tools: &Tools, launches: Range<u32>) -> Result<()> {
        tools.copy(self.image.address(), self.used_by(launches))
    }

    /// Makes the image what the first copy now holds.
    pub fn adopt_first_copy(&self, tools: &Tools) -> Result<()> {
        let first = self.used_by(0..1);
        tools.copy(first.address, Copies { address: self.image.address(), ..first })
    }

    pub fn upload_to_first_copy(&self, bytes: &[u8]) -> Result<()> {
        self.copies.upload(GUARD_BYTES, bytes)
    }

    /// The bits of one element of one copy.
    pub fn element(&self, copy: u32, index: u64) -> Result<u64> {
        read_element(&*self.copies, self.offset(copy) + GUARD_BYTES, self.spec.dtype, index)
    }
}

pub fn read_element(memory: &dyn Memory, start: u64, dtype: DType, index: u64) -> Result<u64> {
    let mut bytes = [0; 8];
    let first_bit = index * dtype.bits();
    memory.download(start + first_bit / 8, &mut bytes[..dtype.bytes() as usize])?;
    Ok(u64::from_le_bytes(bytes) >> (first_bit % 8) & (u64::MAX >> (64 - dtype.bits())))
}
