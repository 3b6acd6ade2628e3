//! Jobs that a vendor's library runs: FFTs, and the BLAS that a GEMM is measured against.

use super::{ResolvedCase, Result, Unresolved};
use crate::job::{
    Action, Arg, Buffer, Candidate, Data, Job, Launch, Padding, Pointer, Reference, Role, Routine, SharedCode,
};
use crate::manifest::Code;
use crate::model::dtype::Float;
use crate::workload::blas::Gemm;
use crate::workload::fft::{Elements, Fft, Side};

impl ResolvedCase<'_> {
    fn calling(&self, routine: Routine, buffers: Vec<Buffer>) -> Candidate {
        Candidate { buffers, action: Action::Library { routine, path: self.bench.library.clone() } }
    }

    pub(super) fn yardstick(&self) -> Result<Job> {
        let (mut buffers, _) = self.arguments()?;
        buffers.retain(|buffer| buffer.role != Role::Scratch);
        let matrices = Vec::from_iter(buffers.iter().map(|buffer| (buffer.dtype, buffer.len)));
        let gemm = Gemm::new(self.shape, &matrices).map_err(Unresolved::Skipped)?;
        self.job(self.calling(Routine::Gemm(gemm), buffers))
    }

    pub(super) fn runnable(&self, transform: std::result::Result<Fft, String>) -> Result<Fft> {
        let fft = transform.map_err(|why| self.kernel().place.error(why))?;
        if fft.is_real && fft.is_in_place && fft.is_planar {
            return Err(Unresolved::Skipped("a real transform cannot be both in place and planar".into()));
        }
        Ok(fft)
    }

    /// Resolves an FFT. The manifest's one launch writes the input and, with other arguments, the expected output.
    pub(super) fn fft(&self, code: &Code) -> Result<Job> {
        let fft = self.runnable(Fft::from_shape(self.shape))?;
        let [input, output] = fft.sides();
        let buffers = match fft.is_in_place {
            true => vec![buffer("data", Role::InOut, &fft, output)],
            false => vec![buffer("in", Role::Consumed, &fft, input), buffer("out", Role::Output, &fft, output)],
        };
        let mut kernels = self.kernels(code, &[])?;
        let writing = |buffer, is_output| {
            let launches = kernels.launches.iter().cloned();
            launches.map(|launch| Launch { args: chirp_arguments(&fft, buffer, is_output), ..launch }).collect()
        };
        (kernels.setup, kernels.launches) = (writing(0, false), writing(buffers.len() - 1, true));
        let reference = Candidate { buffers: buffers.clone(), action: Action::Kernels(kernels) };
        Ok(Job {
            reference: Some(Reference::Kernel(SharedCode { common: Some(Box::new(reference)), own: None })),
            prepare: None,
            finish: None,
            flops: Some(fft.flops()),
            bytes: Some(fft.bytes()),
            candidate: self.calling(Routine::Fft(fft), buffers),
        })
    }
}

fn buffer(name: &str, role: Role, fft: &Fft, side: Side) -> Buffer {
    // The tolerance allows some tens of roundings. Any misplaced or missing element is off by about 1.
    let tolerance = match fft.precision {
        Float::Fp16 => 3e-2,
        Float::Fp64 => 1e-12,
        _ => 2e-5,
    };
    Buffer {
        name: name.into(),
        dtype: fft.dtype(),
        len: side.scalars(),
        role,
        data: (role != Role::Output).then_some(Data::Constant { bits: 0 }),
        rows: None,
        padding: (side.row_length < side.pitch).then_some(Padding { pitch: side.pitch, used: side.row_length }),
        tolerance,
        scale: None,
        max_wrong: 0.0,
        has_default_data: false,
    }
}

/// Builds the arguments of the kernel `chirps`, in `chirps.hip`.
fn chirp_arguments(fft: &Fft, buffer: usize, is_output: bool) -> Vec<Arg> {
    let side = fft.sides()[usize::from(is_output)];
    let is_spectrum = is_output != fft.is_inverse;
    // No library normalises, so an output is sqrt(N) times its input. Splitting that keeps both within fp16.
    let amplitude = (fft.points() as f64).powf(if is_output { 0.25 } else { -0.25 });
    let mut lengths = [1; 3];
    lengths[3 - fft.lengths.len()..].copy_from_slice(&fft.lengths);
    let (element_step, imaginary_step) = side.steps();
    let place = [side.rows, side.row_length, side.pitch, element_step, imaginary_step, fft.dtype().bytes()];
    let what = [is_spectrum.into(), fft.is_real.into(), (side.elements == Elements::Real).into(), amplitude.to_bits()];
    let words = lengths.into_iter().chain(place).chain(what);
    vec![
        Arg::of_bytes("data", vec![0; 8], vec![Pointer { offset: 0, buffer }]),
        Arg::of_bytes("side", words.flat_map(u64::to_le_bytes).collect(), Vec::new()),
    ]
}
