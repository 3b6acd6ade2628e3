//! Compares what a kernel wrote with the right answer, and says what is wrong with it.

use hipsweep_kernels::job::{Buffer, Padding, Role};
use hipsweep_kernels::model::dtype::{DType, Float, Number};
use hipsweep_kernels::model::outcome::{Failure, FailureKind};

use crate::runtime::{Memory, Result};
use crate::worker::launch::buffers::{DeviceBuffer, GUARD_BYTES, read_element, stride};
use crate::worker::tools::{ComparisonRule, Copies, DeviceElements, DeviceTally, Recipe, Reduction, Tools};

/// Whether the `count` values near `peak` are a mask, such as -1e9 or -1e4, given the `next` value below them. In the
/// rms a mask would widen the tolerance until anything passed for the real values. A few values of a small output can
/// stand apart by chance, so they must stand further.
fn is_mask(peak: f64, count: u64, next: f64) -> bool {
    let (least, ratio) = if count >= 4 { (MASK_FROM, 32.0) } else { (16.0 * MASK_FROM, 256.0) };
    next > 0.0 && peak >= least && peak >= ratio * next
}

const MASK_FROM: f64 = 512.0;

/// The right answer for one output.
pub struct Expected {
    /// The answer's memory, laid out like a copy of the buffer.
    pub memory: Box<dyn Memory>,
    scale: f64,
    summary: DeviceTally,
    /// Whether an output of all zeros would be accepted.
    pub passes_zeros: bool,
    /// Whether the buffer's contents before a launch would be accepted.
    pub passes_untouched: bool,
    /// Whether any element is a NaN, or has the bits of poison.
    pub has_poison: bool,
    pub finite_count: u64,
}

/// How many of `count` elements may miss the tolerance.
fn allowance(buffer: &DeviceBuffer, count: u64) -> u64 {
    (buffer.spec.max_wrong * count as f64) as u64
}

pub fn require_seen(tally: DeviceTally, wanted: u64) -> Result<DeviceTally> {
    if tally.seen != wanted {
        let seen = format!("the check did not run: the device inspected {} of {wanted} elements", tally.seen);
        return Err(FailureKind::Failed.because(seen));
    }
    Ok(tally)
}

impl Expected {
    pub fn new(tools: &Tools, buffer: &DeviceBuffer, memory: Box<dyn Memory>) -> Result<Self> {
        let data = DeviceElements { address: memory.address() + GUARD_BYTES, ..buffer.image_data() };
        let summarize = |cutoff, unit| tools.reduce(Reduction::summary(data, cutoff, unit));
        let all = summarize(f64::INFINITY, 1.0)?;
        let (mut cutoff, mut kept) = (f64::INFINITY, all);
        while buffer.spec.scale.is_none() && kept.peak >= MASK_FROM {
            let rest = summarize(kept.peak / 2.0, kept.peak)?;
            if !is_mask(kept.peak, kept.flagged.saturating_sub(rest.flagged), rest.peak) {
                break;
            }
            (cutoff, kept) = (kept.peak / 2.0, rest);
        }
        let peak = kept.peak;
        // The squares are summed in multiples of the peak, so that they neither overflow nor vanish.
        let squares = summarize(cutoff, peak)?;
        let scale = buffer.spec.scale.unwrap_or(peak * (squares.sum / squares.flagged.max(1) as f64).sqrt());
        let passes_zeros = all.worst == 0 && all.peak <= buffer.spec.tolerance * (all.peak + scale);
        let mut expected = Self {
            memory,
            scale,
            summary: squares,
            passes_zeros,
            passes_untouched: false,
            has_poison: all.noted > 0,
            finite_count: all.flagged,
        };
        if buffer.spec.data.is_some() {
            let image = Copies { address: buffer.image_data().address, ..buffer.used_by(0..1) };
            expected.passes_untouched =
                tools.reduce(expected.comparison_with(buffer, image))?.flagged <= allowance(buffer, buffer.spec.len);
        }
        Ok(expected)
    }

    /// The least and the most that one value could be, and lie within the tolerance of every finite element.
    pub fn bounds_on_a_constant(&self, tools: &Tools, buffer: &DeviceBuffer) -> Result<[f64; 2]> {
        let [least, most] = tools.reduce(Reduction::range(self.data(buffer)))?.range();
        let slack = |want: f64| buffer.spec.tolerance * (want.abs() + self.scale);
        Ok([most - slack(most), least + slack(least)])
    }

    /// Whether an output that holds nothing but `value` would pass. This overwrites the first copy.
    pub fn passes_constant(&self, tools: &Tools, buffer: &DeviceBuffer, value: f64) -> Result<bool> {
        let dtype = buffer.spec.dtype;
        let Some(bits) =
            dtype.encode(Number::Float(if matches!(dtype, DType::Float(_)) { value } else { value.round() }))
        else {
            return Ok(false);
        };
        tools.generate(buffer.first_copy_data(), Recipe { integers: [bits, 0], ..Recipe::default() })?;
        let tally = tools.reduce(self.comparison(buffer, 1))?;
        Ok(tally.seen == buffer.spec.len && tally.flagged <= allowance(buffer, tally.seen))
    }

    /// The answer's first, middle and last elements.
    pub fn some_elements(&self, buffer: &DeviceBuffer) -> Result<Vec<f64>> {
        let Buffer { dtype, len, .. } = buffer.spec;
        let element = |index| Ok(dtype.decode(read_element(&*self.memory, GUARD_BYTES, dtype, index)?).as_f64());
        [0, len / 2, len.saturating_sub(1)].into_iter().map(element).collect()
    }

    pub fn data(&self, buffer: &DeviceBuffer) -> DeviceElements {
        DeviceElements { address: self.memory.address() + GUARD_BYTES, ..buffer.image_data() }
    }

    pub fn checksum(&self, buffer: &DeviceBuffer) -> Reduction {
        Reduction::checksum(self.memory.address(), stride(&buffer.spec))
    }

    fn comparison_with(&self, buffer: &DeviceBuffer, copies: Copies) -> Reduction {
        let Padding { pitch, used } = buffer.spec.padding.unwrap_or(Padding { pitch: 1, used: 1 });
        let rule = ComparisonRule { tolerance: buffer.spec.tolerance, scale: self.scale, pitch, used };
        Reduction::comparison(copies, self.data(buffer), buffer.image_data().address, rule)
    }

    /// Builds the comparison of the answer with the copies that `launches` launches wrote.
    pub fn comparison(&self, buffer: &DeviceBuffer, launches: u32) -> Reduction {
        self.comparison_with(buffer, Copies { address: buffer.address(0), ..buffer.used_by(0..launches) })
    }

    pub fn is_seen_whole(&self, buffer: &DeviceBuffer) -> bool {
        self.summary.seen == buffer.spec.len
    }

    /// Fails unless a comparison saw every element.
    pub fn require_whole(&self, buffer: &DeviceBuffer, launches: u32, tally: DeviceTally) -> Result<DeviceTally> {
        require_seen(self.summary, buffer.spec.len)?;
        require_seen(tally, buffer.spec.len * u64::from(buffer.used_by(0..launches).count))
    }

    /// Returns the largest error that a comparison found, or fails if any element is out of tolerance.
    pub fn judge(&self, buffer: &DeviceBuffer, launches: u32, tally: DeviceTally) -> Result<f64> {
        let tally = self.require_whole(buffer, launches, tally)?;
        // `max_wrong` excuses inexact elements, and never a NaN or one that was left out.
        let is_unwritten = tally.noted > 0 && buffer.spec.role == Role::Output;
        if tally.flagged <= allowance(buffer, tally.seen) && tally.peak.is_finite() && !is_unwritten {
            Ok(tally.peak)
        } else {
            Err(self.describe(buffer, tally)?)
        }
    }

    fn describe(&self, buffer: &DeviceBuffer, tally: DeviceTally) -> Result<Failure> {
        let spec = &buffer.spec;
        let (copy, index) = (tally.worst_position() / spec.len.max(1), tally.worst_position() % spec.len.max(1));
        let got = shown(spec.dtype, buffer.element(copy as u32, index)?);
        let want = shown(spec.dtype, read_element(&*self.memory, GUARD_BYTES, spec.dtype, index)?);
        let untouched = match (tally.noted, spec.role) {
            (0, _) => String::new(),
            (count, Role::Output) => format!(", {count} of them never written"),
            (count, _) => format!(", {count} of them unchanged or never written"),
        };
        let copies = tally.seen / spec.len.max(1);
        let over = if copies > 1 { format!(" over {copies} copies") } else { String::new() };
        let margin = if spec.tolerance > 0.0 && tally.peak.is_finite() {
            format!(" (error {:.2e}, tolerance {:.2e}, scale {:.2e})", tally.peak, spec.tolerance, self.scale)
        } else {
            String::new()
        };
        Ok(FailureKind::Wrong.because(format!(
            "`{name}`: {} of {} elements{over} are wrong{untouched}; the worst is {name}[{index}] = {got}, expected {want}{margin}",
            tally.flagged,
            tally.seen,
            name = spec.name,
        )))
    }
}

/// Formats an element with no more digits than its type has.
fn shown(dtype: DType, bits: u64) -> String {
    match dtype.decode(bits) {
        Number::Float(value) if dtype != DType::Float(Float::Fp64) => format!("{:?}", value as f32),
        number => number.to_string(),
    }
}

/// Looks for what `launches` launches wrote to a guard, or to an input.
pub fn strays(buffer: &DeviceBuffer, launches: u32) -> Reduction {
    let writable = if buffer.spec.role == Role::Input { 0..0 } else { buffer.data_range() };
    Reduction::differences(buffer.used_by(0..launches), buffer.image().address(), writable)
}

/// Looks for what one launch wrote to a guard.
pub fn overruns(buffer: &DeviceBuffer) -> Reduction {
    Reduction::differences(buffer.used_by(0..1), buffer.image().address(), buffer.data_range())
}

/// Fails if `strays` found a stray write. For a checked case, it also fails unless the tool saw all its `words`.
pub fn judge_strays(buffer: &DeviceBuffer, tally: DeviceTally, words: Option<u64>) -> Result<()> {
    let (spec, data) = (&buffer.spec, buffer.data_range());
    words.map(|words| require_seen(tally, words)).transpose()?;
    if tally.flagged == 0 {
        return Ok(());
    }
    let (name, offset) = (&spec.name, tally.worst_position());
    let from_start = offset as i64 - data.start as i64;
    let index = buffer.index_at(from_start);
    Err(FailureKind::Wrong.because(if data.contains(&offset) {
        format!("`{name}` is an input, but {name}[{index}] was overwritten; if that is meant, its role is `inout`")
    } else {
        buffer.describe_overrun(from_start)
    }))
}
