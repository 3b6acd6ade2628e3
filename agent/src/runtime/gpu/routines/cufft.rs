//! FFTs through cuFFT.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::rc::Rc;

use hipsweep_kernels::model::dtype::Float;
use hipsweep_kernels::model::outcome::FailureKind;
use hipsweep_kernels::workload::fft::{Elements, Fft, Side};

use super::{Statuses, failed, pointer};
use crate::runtime::gpu::library::{Library, functions};
use crate::runtime::gpu::objects::Allocation;
use crate::runtime::gpu::stream::Queue;
use crate::runtime::gpu::table::RawStream;
use crate::runtime::{LibraryPlan, Memory, Result};

const STATUSES: Statuses = Statuses {
    library: "cuFFT",
    refusals: &[(2, "has too little memory"), (8, "cannot do this size"), (16, "does not support this transform")],
};

functions! {
    struct Calls {
        fn cufftCreate(*mut c_int) -> c_int;
        fn cufftSetAutoAllocation(c_int, c_int) -> c_int;
        fn cufftXtMakePlanMany(c_int, c_int, *mut i64, *mut i64, i64, i64, c_int, *mut i64, i64, i64, c_int, i64, *mut usize, c_int) -> c_int;
        fn cufftSetWorkArea(c_int, *mut c_void) -> c_int;
        fn cufftSetStream(c_int, RawStream) -> c_int;
        fn cufftXtExec(c_int, *mut c_void, *mut c_void, c_int) -> c_int;
        fn cufftDestroy(c_int) -> c_int;
    }
}

struct CuFft {
    calls: Calls,
    handle: c_int,
    direction: c_int,
    work: Option<Allocation>,
}

/// Converts to a `cudaDataType`.
fn data_type(precision: Float, elements: Elements) -> c_int {
    let real = match precision {
        Float::Fp16 => 2,
        Float::Fp64 => 1,
        _ => 0,
    };
    if elements == Elements::Real { real } else { real + 4 }
}

pub(super) fn plan(library: Library, queue: &Rc<Queue>, fft: &Fft) -> Result<Box<dyn LibraryPlan>> {
    if fft.is_planar {
        return Err(FailureKind::Skipped.because("cuFFT has no planar layout"));
    }
    let (calls, mut handle) = (Calls::load(library, str::to_owned).map_err(failed)?, 0);
    // SAFETY: the call writes one handle.
    STATUSES.check("starting", unsafe { (calls.cufftCreate)(&raw mut handle) })?;
    let mut plan = CuFft { calls, handle, direction: if fft.is_inverse { 1 } else { -1 }, work: None };

    let mut lengths: Vec<i64> = fft.lengths.iter().map(|length| length.cast_signed()).collect();
    let stored = |side: Side| [&lengths[..lengths.len() - 1], &[side.pitch.cast_signed()]].concat();
    let [mut input_extents, mut output_extents] = fft.sides().map(stored);
    // With no extents cuFFT takes the data to be packed, which complex data is.
    let [inembed, onembed] = [&mut input_extents, &mut output_extents]
        .map(|extents| if fft.is_real { extents.as_mut_ptr() } else { null_mut() });
    let [idist, odist] = fft.sides().map(|side| fft.distance(side).cast_signed());
    let [itype, otype] = fft.sides().map(|side| data_type(fft.precision, side.elements));
    let (rank, batch, working_type) =
        (lengths.len() as c_int, fft.batch.cast_signed(), data_type(fft.precision, Elements::Complex));
    let (calls, n, mut work_bytes) = (&plan.calls, lengths.as_mut_ptr(), 0);
    // SAFETY: the handle is live, each array has `rank` elements, and the work area lasts as long as the plan.
    unsafe {
        STATUSES.check("planning", (calls.cufftSetAutoAllocation)(handle, 0))?;
        let status = (calls.cufftXtMakePlanMany)(
            handle,
            rank,
            n,
            inembed,
            1,
            idist,
            itype,
            onembed,
            1,
            odist,
            otype,
            batch,
            &raw mut work_bytes,
            working_type,
        );
        STATUSES.check("planning", status)?;
        if work_bytes > 0 {
            let work = plan.work.insert(Allocation::new(queue, work_bytes as u64)?);
            STATUSES.check("planning", (calls.cufftSetWorkArea)(handle, pointer(work.address())))?;
        }
        STATUSES.check("planning", (calls.cufftSetStream)(handle, queue.stream))?;
    }
    Ok(Box::new(plan))
}

impl LibraryPlan for CuFft {
    fn queue(&self, buffers: &[u64]) -> Result<()> {
        let [input, output] = [buffers[0], buffers[buffers.len() - 1]].map(pointer);
        // SAFETY: the plan is live, and the buffers have the sizes that it implies.
        STATUSES.check("launching", unsafe { (self.calls.cufftXtExec)(self.handle, input, output, self.direction) })
    }
}

impl Drop for CuFft {
    fn drop(&mut self) {
        // SAFETY: `self` owns the plan.
        unsafe { (self.calls.cufftDestroy)(self.handle) };
    }
}
