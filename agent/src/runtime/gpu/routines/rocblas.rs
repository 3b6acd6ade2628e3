//! GEMMs through rocBLAS.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::rc::Rc;

use hipsweep_kernels::model::dtype::Float;
use hipsweep_kernels::model::settings::Blas;
use hipsweep_kernels::workload::blas::Gemm;

use super::{ALPHA, BETA, LibraryHandle, Statuses, failed, pointer};
use crate::runtime::gpu::library::{Library, functions};
use crate::runtime::gpu::stream::Queue;
use crate::runtime::gpu::table::RawStream;
use crate::runtime::{LibraryPlan, Result};

const STATUSES: Statuses =
    Statuses { library: "rocBLAS", refusals: &[(2, "does not support this GEMM"), (5, "has too little memory")] };

const NO_TRANSPOSE: c_int = 111;
const STANDARD_ALGORITHM: c_int = 0;

type RocBlasPointer = *mut c_void;

functions! {
    struct Calls {
        fn create_handle(*mut LibraryHandle) -> c_int;
        fn set_stream(LibraryHandle, RawStream) -> c_int;
        fn gemm_strided_batched_ex(
            LibraryHandle, c_int, c_int, c_int, c_int, c_int, *const f32, RocBlasPointer, c_int, c_int, i64, RocBlasPointer, c_int, c_int, i64,
            *const f32, RocBlasPointer, c_int, c_int, i64, RocBlasPointer, c_int, c_int, i64, c_int, c_int, c_int, i32, u32
        ) -> c_int;
        fn destroy_handle(LibraryHandle) -> c_int;
    }
}

struct RocBlas {
    calls: Calls,
    handle: LibraryHandle,
    gemm: Gemm,
}

/// Converts to a `rocblas_datatype`.
fn data_type(float: Float) -> c_int {
    match float {
        Float::Fp16 => 150,
        Float::Bf16 => 168,
        _ => 151,
    }
}

fn calls(library: Library) -> std::result::Result<Calls, String> {
    Calls::load(library, |name| format!("rocblas_{name}"))
}

pub(super) fn is_in(library: Library) -> bool {
    calls(library).is_ok()
}

pub(super) fn plan(library: Library, queue: &Rc<Queue>, gemm: &Gemm) -> Result<Box<dyn LibraryPlan>> {
    let (calls, mut handle) = (calls(library).map_err(failed)?, null_mut());
    // SAFETY: the call writes one handle.
    STATUSES.check("starting", unsafe { (calls.create_handle)(&raw mut handle) })?;
    let plan = RocBlas { calls, handle, gemm: gemm.clone() };
    // SAFETY: the handle is live, and the stream is never destroyed.
    STATUSES.check("starting", unsafe { (plan.calls.set_stream)(handle, queue.stream) })?;
    Ok(Box::new(plan))
}

impl LibraryPlan for RocBlas {
    fn blas(&self) -> Option<Blas> {
        Some(Blas::Rocblas)
    }

    fn queue(&self, buffers: &[u64]) -> Result<()> {
        let Gemm { m, n, k, batch, operands: [a, b], input, output } = self.gemm;
        let (input, output, c_stride) = (data_type(input), data_type(output), i64::from(m) * i64::from(n));
        let [a_operation, b_operation] = [a, b].map(|operand| NO_TRANSPOSE + c_int::from(operand.is_transposed));
        // SAFETY: the handle is live, and the buffers have the sizes that these dimensions imply. D may be C.
        #[rustfmt::skip]
        let status = unsafe {
            (self.calls.gemm_strided_batched_ex)(
                self.handle, a_operation, b_operation, m, n, k, &ALPHA,
                pointer(buffers[a.buffer]), input, a.leading, a.stride,
                pointer(buffers[b.buffer]), input, b.leading, b.stride, &BETA,
                pointer(buffers[2]), output, m, c_stride,
                pointer(buffers[2]), output, m, c_stride,
                batch, data_type(Float::Fp32), STANDARD_ALGORITHM, 0, 0,
            )
        };
        STATUSES.check("launching", status)
    }
}

impl Drop for RocBlas {
    fn drop(&mut self) {
        // SAFETY: `self` owns the handle.
        unsafe { (self.calls.destroy_handle)(self.handle) };
    }
}
