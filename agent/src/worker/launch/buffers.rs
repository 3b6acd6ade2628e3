//! A buffer on the device: copies of it for kernels to use, and the image that they are restored from.

use std::ops::Range;
use std::rc::Rc;

use hipsweep_kernels::job::{Buffer, Data};
use hipsweep_kernels::model::dtype::DType;
use hipsweep_kernels::model::outcome::FailureKind;

use crate::os::workspace::Sources;
use crate::runtime::{Memory, Result};
use crate::worker::tools::{Copies, DeviceElements, Recipe, Tools};

/// The size of the guard on each side of the data.
pub const GUARD_BYTES: u64 = 4096;

/// The alignment that `hipMalloc` gives.
pub const ALIGNMENT: u64 = 256;

/// A buffer's image and its copies, each laid out as guard, data, guard.
pub struct DeviceBuffer {
    pub spec: Buffer,
    image: Box<dyn Memory>,
    copies: Rc<dyn Memory>,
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
        let copies = tools.backend.allocate(stride(spec) * u64::from(count))?.into();
        Self::with_copies(tools, spec.clone(), (copies, count), 0, sources)
    }

    /// The same copies with another image, whose random data comes from another seed.
    pub fn reseeded(&self, tools: &Tools, spec: Buffer, seed: u64, sources: &Sources) -> Result<Self> {
        Self::with_copies(tools, spec, (self.copies.clone(), self.count), seed, sources)
    }

    /// The seed also comes from the buffer's name, so that two versions of a kernel get the same data.
    fn seed(&self, variation: u64) -> u64 {
        let of_name = blake3::hash(self.spec.name.as_bytes())
            .as_bytes()
            .first_chunk()
            .map_or(0, |bytes| u64::from_le_bytes(*bytes));
        // The generator steps by a constant, so seeds that were close would give the same numbers in other places.
        of_name ^ if variation == 0 { 0 } else { fastrand::Rng::with_seed(variation).u64(..) }
    }

    fn with_copies(
        tools: &Tools,
        spec: Buffer,
        (copies, count): (Rc<dyn Memory>, u32),
        variation: u64,
        sources: &Sources,
    ) -> Result<Self> {
        let placed = Self { image: tools.backend.allocate(stride(&spec))?, spec, copies, count };
        let seed = placed.seed(0);
        for guard in [0..GUARD_BYTES, placed.data_range().end..stride(&placed.spec)] {
            tools.fill_guard(placed.image.address() + guard.start, guard.end - guard.start, !seed ^ guard.start)?;
        }
        placed.fill(tools, variation, sources).map(|()| placed)
    }

    fn fill(&self, tools: &Tools, variation: u64, sources: &Sources) -> Result<()> {
        let failed = |why: String| FailureKind::Failed.because(format!("making `{}`: {why}", self.spec.name));
        let bytes = match &self.spec.data {
            Some(Data::Formula(formula)) => {
                formula.elements(self.spec.dtype, self.spec.len).map_err(|why| failed(why.to_string()))?
            }
            Some(Data::File(file)) => {
                std::fs::read(sources.locate(&file.path)).map_err(|why| failed(why.to_string()))?
            }
            _ => {
                return match self.recipe(variation) {
                    Some(recipe) => tools.generate(self.image_data(), recipe),
                    None => tools.poison(self.image_data(), None),
                };
            }
        };
        self.image.upload(GUARD_BYTES, &bytes)
    }

    /// How the device makes the data, if it can.
    fn recipe(&self, variation: u64) -> Option<Recipe> {
        let (row_length, row_scale) = self.spec.rows.map_or((0, [1.0; 2]), |rows| (rows.len, rows.scale));
        let base = Recipe { seed: self.seed(variation), row_length, row_scale, ..Recipe::default() };
        Some(match *self.spec.data.as_ref()? {
            Data::Constant { bits } => Recipe { integers: [bits, 0], ..base },
            Data::Integers { first, span } => Recipe { integers: [first, span], ..base },
            Data::Uniform { low, high } => Recipe { floats: [low, high], distribution: Recipe::UNIFORM, ..base },
            Data::Normal { mean, deviation } => {
                Recipe { floats: [mean, deviation], distribution: Recipe::NORMAL, ..base }
            }
            Data::Formula(_) | Data::File(_) => return None,
        })
    }

    /// Gives the first copy new random data, or else its image.
    pub fn reseed_first_copy(&self, tools: &Tools, seed: Option<u64>) -> Result<()> {
        self.restore(tools, 0..1)?;
        seed.and_then(|seed| self.recipe(seed)).map_or(Ok(()), |recipe| tools.generate(self.first_copy_data(), recipe))
    }

    /// Describes a write at this distance in bytes from the start of the data, and outside it.
    pub fn describe_overrun(&self, offset: i64) -> String {
        let Buffer { name, len, .. } = &self.spec;
        format!("`{name}` was written out of bounds: at {name}[{}], and it has {len} elements", self.index_at(offset))
    }

    pub fn index_at(&self, offset: i64) -> i64 {
        (8 * offset).div_euclid(self.spec.dtype.bits() as i64)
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

    pub fn first_copy_data(&self) -> DeviceElements {
        DeviceElements { address: self.address(0), ..self.image_data() }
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
