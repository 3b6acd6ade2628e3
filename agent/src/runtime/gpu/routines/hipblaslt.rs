//! GEMMs through hipBLASLt, with the algorithm that its heuristic puts first, as PyTorch calls it.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::rc::Rc;

use hipsweep_kernels::model::dtype::Float;
use hipsweep_kernels::model::outcome::FailureKind;
use hipsweep_kernels::model::settings::Blas;
use hipsweep_kernels::workload::blas::{Gemm, Operand};

use super::{ALPHA, BETA, LibraryHandle, Statuses, data_type, failed, pointer};
use crate::runtime::gpu::library::{Library, functions};
use crate::runtime::gpu::objects::Allocation;
use crate::runtime::gpu::stream::Queue;
use crate::runtime::gpu::table::RawStream;
use crate::runtime::{LibraryPlan, Memory, Result};

const STATUSES: Statuses = Statuses {
    library: "hipBLASLt",
    refusals: &[(2, "has too little memory"), (7, "does not support this GEMM"), (8, "does not support this GPU")],
};
const NO_TRANSPOSE: c_int = 111;
const COMPUTE_IN_FP32: c_int = 2;
const TRANSPOSE_ATTRIBUTES: [c_int; 2] = [0, 1];
const BATCH_COUNT: c_int = 0;
const BATCH_STRIDE: c_int = 1;
const MAX_WORKSPACE: c_int = 1;
const WORKSPACE_LIMIT_BYTES: u64 = 128 << 20;

type SetAttribute = unsafe extern "C" fn(LibraryHandle, c_int, *const c_void, usize) -> c_int;
type Destroy = unsafe extern "C" fn(LibraryHandle) -> c_int;

/// A `hipblasLtMatmulHeuristicResult_t`.
#[repr(C)]
#[derive(Default)]
struct Heuristic {
    algorithm: [u64; 3],
    workspace_bytes: usize,
    rest: [c_int; 6],
}

functions! {
    struct Calls {
        fn Create(*mut LibraryHandle) -> c_int;
        fn Destroy(LibraryHandle) -> c_int;
        fn MatrixLayoutCreate(*mut LibraryHandle, c_int, u64, u64, i64) -> c_int;
        fn MatrixLayoutSetAttribute(LibraryHandle, c_int, *const c_void, usize) -> c_int;
        fn MatrixLayoutDestroy(LibraryHandle) -> c_int;
        fn MatmulDescCreate(*mut LibraryHandle, c_int, c_int) -> c_int;
        fn MatmulDescSetAttribute(LibraryHandle, c_int, *const c_void, usize) -> c_int;
        fn MatmulDescDestroy(LibraryHandle) -> c_int;
        fn MatmulPreferenceCreate(*mut LibraryHandle) -> c_int;
        fn MatmulPreferenceSetAttribute(LibraryHandle, c_int, *const c_void, usize) -> c_int;
        fn MatmulPreferenceDestroy(LibraryHandle) -> c_int;
        fn MatmulAlgoGetHeuristic(
            LibraryHandle, LibraryHandle, LibraryHandle, LibraryHandle, LibraryHandle, LibraryHandle, LibraryHandle,
            c_int, *mut Heuristic, *mut c_int
        ) -> c_int;
        fn Matmul(
            LibraryHandle, LibraryHandle, *const f32, *mut c_void, LibraryHandle, *mut c_void, LibraryHandle,
            *const f32, *mut c_void, LibraryHandle, *mut c_void, LibraryHandle, *const [u64; 3], *mut c_void, usize,
            RawStream
        ) -> c_int;
    }
}

/// One of the library's objects, with the function that destroys it.
struct LtObject(LibraryHandle, Destroy);

impl LtObject {
    fn new(destroy: Destroy, create: impl FnOnce(*mut LibraryHandle) -> c_int) -> Result<Self> {
        let mut handle = null_mut();
        STATUSES.check("planning", create(&raw mut handle)).map(|()| Self(handle, destroy))
    }

    fn set<T>(&self, setter: SetAttribute, attribute: c_int, value: T) -> Result<()> {
        // SAFETY: the object is live, and the library reads no more than the size that it is given.
        STATUSES.check("planning", unsafe { setter(self.0, attribute, (&raw const value).cast(), size_of::<T>()) })
    }
}

impl Drop for LtObject {
    fn drop(&mut self) {
        // SAFETY: `self` owns the object, and holds the function for its kind.
        unsafe { (self.1)(self.0) };
    }
}

struct HipBlasLt {
    calls: Calls,
    product: LtObject,
    layouts: [LtObject; 3],
    handle: LtObject,
    choice: Heuristic,
    workspace: Allocation,
    operands: [Operand; 2],
    stream: RawStream,
}

fn calls(library: Library) -> std::result::Result<Calls, String> {
    Calls::load(library, |name| format!("hipblasLt{name}"))
}

pub(super) fn is_in(library: Library) -> bool {
    calls(library).is_ok()
}

/// Describes an operand as it lies in memory. `sides` are its rows and columns as the product uses it.
fn layout(calls: &Calls, float: Float, sides: [i32; 2], operand: Operand, batch: i32) -> Result<LtObject> {
    let [rows, columns] = if operand.is_transposed { [sides[1], sides[0]] } else { sides }.map(|side| side as u64);
    // SAFETY: the call writes one handle.
    let create =
        |out| unsafe { (calls.MatrixLayoutCreate)(out, data_type(float), rows, columns, operand.leading.into()) };
    let layout = LtObject::new(calls.MatrixLayoutDestroy, create)?;
    layout.set(calls.MatrixLayoutSetAttribute, BATCH_COUNT, batch)?;
    layout.set(calls.MatrixLayoutSetAttribute, BATCH_STRIDE, operand.stride).map(|()| layout)
}

pub(super) fn plan(library: Library, queue: &Rc<Queue>, gemm: &Gemm) -> Result<Box<dyn LibraryPlan>> {
    let (calls, Gemm { m, n, k, batch, operands, input, output }) = (calls(library).map_err(failed)?, gemm.clone());
    // SAFETY: the call writes one handle.
    let handle = LtObject::new(calls.Destroy, |out| unsafe { (calls.Create)(out) })?;
    // SAFETY: the call writes one handle.
    let create = |out| unsafe { (calls.MatmulDescCreate)(out, COMPUTE_IN_FP32, data_type(Float::Fp32)) };
    let product = LtObject::new(calls.MatmulDescDestroy, create)?;
    for (attribute, operand) in TRANSPOSE_ATTRIBUTES.into_iter().zip(operands) {
        product.set(calls.MatmulDescSetAttribute, attribute, NO_TRANSPOSE + c_int::from(operand.is_transposed))?;
    }
    let result = Operand { buffer: 2, is_transposed: false, leading: m, stride: i64::from(m) * i64::from(n) };
    let layouts = [
        layout(&calls, input, [m, k], operands[0], batch)?,
        layout(&calls, input, [k, n], operands[1], batch)?,
        layout(&calls, output, [m, n], result, batch)?,
    ];

    // SAFETY: the call writes one handle.
    let preference =
        LtObject::new(calls.MatmulPreferenceDestroy, |out| unsafe { (calls.MatmulPreferenceCreate)(out) })?;
    preference.set(calls.MatmulPreferenceSetAttribute, MAX_WORKSPACE, WORKSPACE_LIMIT_BYTES)?;
    let ([a, b, c], mut choice, mut found) = (layouts.each_ref().map(|layout| layout.0), Heuristic::default(), 0);
    // SAFETY: the objects are live, and there is room for the one result that is asked for.
    let status = unsafe {
        (calls.MatmulAlgoGetHeuristic)(
            handle.0,
            product.0,
            a,
            b,
            c,
            c,
            preference.0,
            1,
            &raw mut choice,
            &raw mut found,
        )
    };
    if status != 0 || found == 0 {
        return Err(FailureKind::Skipped.because("hipBLASLt has no kernel for this GEMM on this GPU"));
    }
    let workspace = Allocation::new(queue, choice.workspace_bytes.max(1) as u64)?;
    Ok(Box::new(HipBlasLt { calls, product, layouts, handle, choice, workspace, operands, stream: queue.stream }))
}

impl LibraryPlan for HipBlasLt {
    fn blas(&self) -> Option<Blas> {
        Some(Blas::Hipblaslt)
    }

    fn queue(&self, buffers: &[u64]) -> Result<()> {
        let [a, b, c] = [self.operands[0].buffer, self.operands[1].buffer, 2].map(|buffer| pointer(buffers[buffer]));
        let [of_a, of_b, of_c] = self.layouts.each_ref().map(|layout| layout.0);
        // SAFETY: the objects are live, and the buffers have the sizes that the layouts imply. D may be C.
        #[rustfmt::skip]
        let status = unsafe {
            (self.calls.Matmul)(
                self.handle.0, self.product.0, &ALPHA, a, of_a, b, of_b, &BETA, c, of_c, c, of_c,
                &self.choice.algorithm, pointer(self.workspace.address()), self.choice.workspace_bytes, self.stream,
            )
        };
        STATUSES.check("launching", status)
    }
}
