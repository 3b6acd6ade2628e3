//! FFTs on the `cpu` runtime, by RustFFT. It takes packed complex rows, so the time includes packing them.

use std::cell::RefCell;
use std::sync::Arc;

use hipsweep_kernels::model::dtype::Float;
use hipsweep_kernels::model::outcome::FailureKind;
use hipsweep_kernels::workload::fft::{Elements, Fft, Side};
use rustfft::num_complex::Complex;
use rustfft::{FftDirection, FftNum, FftPlanner};

use super::{LibraryPlan, Result};

pub fn plan(fft: &Fft) -> Result<Box<dyn LibraryPlan>> {
    match fft.precision {
        Float::Fp32 => Ok(Box::new(HostFft::<f32>::new(fft))),
        Float::Fp64 => Ok(Box::new(HostFft::<f64>::new(fft))),
        _ => Err(FailureKind::Skipped.because("RustFFT has no half precision")),
    }
}

struct HostFft<T> {
    fft: Fft,
    /// One 1D transform for each dimension.
    passes: Vec<Arc<dyn rustfft::Fft<T>>>,
    /// Working space for one whole transform, for one line of it, and for RustFFT's own scratch.
    memory: RefCell<[Vec<Complex<T>>; 3]>,
}

impl<T: FftNum> HostFft<T> {
    fn new(fft: &Fft) -> Self {
        let (mut planner, direction) =
            (FftPlanner::new(), if fft.is_inverse { FftDirection::Inverse } else { FftDirection::Forward });
        let passes: Vec<_> = fft.lengths.iter().map(|&length| planner.plan_fft(length as usize, direction)).collect();
        let line = passes.iter().rev().skip(1).map(|pass| pass.len()).max().unwrap_or(0);
        let scratch = passes.iter().map(|pass| pass.get_inplace_scratch_len()).max().unwrap_or(0);
        let memory = [fft.points() as usize, line, scratch].map(|len| vec![Complex::new(T::zero(), T::zero()); len]);
        Self { fft: fft.clone(), passes, memory: RefCell::new(memory) }
    }

    /// Yields each stored element of one transform: its index among the transform's points, and that of its first
    /// scalar.
    fn places(&self, side: Side, transform: u64) -> impl Iterator<Item = (usize, usize)> {
        let (rows, step) = (side.rows / self.fft.batch, side.steps().0);
        let width = self.fft.points() / rows;
        (0..rows).flat_map(move |row| {
            let start = (transform * rows + row) * side.pitch;
            (0..side.row_length)
                .map(move |column| ((row * width + column) as usize, ((start + column) * step) as usize))
        })
    }

    /// Returns the index of the point at the negated frequency.
    fn mirror(&self, mut point: usize) -> usize {
        let (mut mirrored, mut stride) = (0, 1);
        for length in self.passes.iter().rev().map(|pass| pass.len()) {
            mirrored += (length - point % length) % length * stride;
            (point, stride) = (point / length, stride * length);
        }
        mirrored
    }

    fn gather(&self, scalars: &[T], side: Side, transform: u64, points: &mut [Complex<T>]) {
        for (point, scalar) in self.places(side, transform) {
            let imaginary =
                if side.elements == Elements::Real { T::zero() } else { scalars[scalar + side.steps().1 as usize] };
            let value = Complex::new(scalars[scalar], imaginary);
            if side.elements == Elements::Hermitian {
                points[self.mirror(point)] = value.conj();
            }
            points[point] = value;
        }
    }

    fn scatter(&self, points: &[Complex<T>], side: Side, transform: u64, scalars: &mut [T]) {
        for (point, scalar) in self.places(side, transform) {
            scalars[scalar] = points[point].re;
            if side.elements != Elements::Real {
                scalars[scalar + side.steps().1 as usize] = points[point].im;
            }
        }
    }

    fn transform(&self, [points, line, scratch]: &mut [Vec<Complex<T>>; 3]) {
        let mut stride = 1;
        for pass in self.passes.iter().rev() {
            if stride == 1 {
                pass.process_with_scratch(points, scratch);
            } else {
                let line = &mut line[..pass.len()];
                for block in points.chunks_mut(stride * pass.len()) {
                    for start in 0..stride {
                        line.iter_mut().zip(block[start..].iter().step_by(stride)).for_each(|(to, from)| *to = *from);
                        pass.process_with_scratch(line, scratch);
                        block[start..].iter_mut().step_by(stride).zip(&*line).for_each(|(to, from)| *to = *from);
                    }
                }
            }
            stride *= pass.len();
        }
    }
}

impl<T: FftNum> LibraryPlan for HostFft<T> {
    fn queue(&self, buffers: &[u64]) -> Result<()> {
        let ([input, output], mut memory) = (self.fft.sides(), self.memory.borrow_mut());
        let [from, to] = [buffers[0], buffers[buffers.len() - 1]]
            .map(|address| std::ptr::with_exposed_provenance_mut::<T>(address as usize));
        for transform in 0..self.fft.batch {
            // SAFETY: the buffer is mapped, aligned and this long, and the slice is gone before the next one is made.
            let scalars = unsafe { std::slice::from_raw_parts(from, input.scalars() as usize) };
            self.gather(scalars, input, transform, &mut memory[0]);
            self.transform(&mut memory);
            // SAFETY: the output buffer is mapped, aligned and this long, and the input's slice is no longer in use.
            let scalars = unsafe { std::slice::from_raw_parts_mut(to, output.scalars() as usize) };
            self.scatter(&memory[0], output, transform, scalars);
        }
        Ok(())
    }
}
