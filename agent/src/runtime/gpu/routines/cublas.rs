//! GEMMs through cuBLAS.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::rc::Rc;

use hipsweep_kernels::model::settings::Blas;
use hipsweep_kernels::workload::blas::Gemm;

use super::{ALPHA, BETA, LibraryHandle, Statuses, data_type, failed, pointer};
use crate::runtime::gpu::library::{Library, functions};
use crate::runtime::gpu::objects::Allocation;
use crate::runtime::gpu::stream::Queue;
use crate::runtime::gpu::table::RawStream;
use crate::runtime::{LibraryPlan, Memory, Result};

const STATUSES: Statuses =
    Statuses { library: "cuBLAS", refusals: &[(3, "has too little memory"), (15, "does not support this GEMM")] };

const COMPUTE_32F: c_int = 68;
const DEFAULT_ALGORITHM: c_int = -1;

/// Without this mode, cuBLAS may add the parts of a split K in the output's type, which our kernels may not.
const NO_REDUCED_PRECISION_SUMS: c_int = 16;

/// The workspace size that NVIDIA recommends for Hopper. Without one, cuBLAS would allocate inside a captured graph.
const WORKSPACE_BYTES: usize = 32 << 20;

type CuBlasPointer = *mut c_void;

functions! {
    struct Calls {
        fn cublasCreate_v2(*mut LibraryHandle) -> c_int;
        fn cublasSetStream_v2(LibraryHandle, RawStream) -> c_int;
        fn cublasSetWorkspace_v2(LibraryHandle, CuBlasPointer, usize) -> c_int;
        fn cublasSetMathMode(LibraryHandle, c_int) -> c_int;
        fn cublasGemmStridedBatchedEx(
            LibraryHandle, c_int, c_int, c_int, c_int, c_int, *const f32, CuBlasPointer, c_int, c_int, i64, CuBlasPointer, c_int, c_int, i64,
            *const f32, CuBlasPointer, c_int, c_int, i64, c_int, c_int, c_int
        ) -> c_int;
        fn cublasDestroy_v2(LibraryHandle) -> c_int;
    }
}

struct CuBlas {
    calls: Calls,
    handle: LibraryHandle,
    gemm: Gemm,
    workspace: Allocation,
}

pub(super) fn plan(library: Library, queue: &Rc<Queue>, gemm: &Gemm) -> Result<Box<dyn LibraryPlan>> {
    let (calls, mut handle) = (Calls::load(library, str::to_owned).map_err(failed)?, null_mut());
    let (workspace, check) =
        (Allocation::new(queue, WORKSPACE_BYTES as u64)?, |status| STATUSES.check("starting", status));
    // SAFETY: the call writes one handle.
    check(unsafe { (calls.cublasCreate_v2)(&raw mut handle) })?;
    let plan = CuBlas { calls, handle, gemm: gemm.clone(), workspace };
    // SAFETY: the handle is live, and the workspace lasts as long. Setting the stream resets the workspace, so the
    // stream is set first.
    unsafe {
        check((plan.calls.cublasSetStream_v2)(handle, queue.stream))?;
        check((plan.calls.cublasSetWorkspace_v2)(handle, pointer(plan.workspace.address()), WORKSPACE_BYTES))?;
        check((plan.calls.cublasSetMathMode)(handle, NO_REDUCED_PRECISION_SUMS))?;
    }
    Ok(Box::new(plan))
}

impl LibraryPlan for CuBlas {
    fn blas(&self) -> Option<Blas> {
        Some(Blas::Cublas)
    }

    fn queue(&self, buffers: &[u64]) -> Result<()> {
        let Gemm { m, n, k, batch, operands: [a, b], input, output } = self.gemm;
        let (input, output, c_stride) = (data_type(input), data_type(output), i64::from(m) * i64::from(n));
        // SAFETY: the handle is live, and the buffers have the sizes that these dimensions imply.
        #[rustfmt::skip]
        let status = unsafe {
            (self.calls.cublasGemmStridedBatchedEx)(
                self.handle, a.is_transposed.into(), b.is_transposed.into(), m, n, k, &ALPHA,
                pointer(buffers[a.buffer]), input, a.leading, a.stride,
                pointer(buffers[b.buffer]), input, b.leading, b.stride, &BETA,
                pointer(buffers[2]), output, m, c_stride,
                batch, COMPUTE_32F, DEFAULT_ALGORITHM,
            )
        };
        STATUSES.check("launching", status)
    }
}

impl Drop for CuBlas {
    fn drop(&mut self) {
        // SAFETY: `self` owns the handle.
        unsafe { (self.calls.cublasDestroy_v2)(self.handle) };
    }
}
