//! FFTs through rocFFT.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};
use std::rc::Rc;

use hipsweep_kernels::model::dtype::Float;
use hipsweep_kernels::workload::fft::{Fft, Side};

use super::{LibraryHandle, Statuses, failed, pointer};
use crate::runtime::gpu::library::{Library, functions};
use crate::runtime::gpu::objects::Allocation;
use crate::runtime::gpu::stream::Queue;
use crate::runtime::gpu::table::RawStream;
use crate::runtime::{LibraryPlan, Memory, Result};

const STATUSES: Statuses = Statuses {
    library: "rocFFT",
    refusals: &[(2, "does not support this transform"), (3, "cannot do this size"), (4, "cannot do this layout")],
};

type Sizes = *const usize;

functions! {
    struct Calls {
        fn setup() -> c_int;
        fn plan_description_create(*mut LibraryHandle) -> c_int;
        fn plan_description_set_data_layout(LibraryHandle, c_int, c_int, Sizes, Sizes, usize, Sizes, usize, usize, Sizes, usize) -> c_int;
        fn plan_description_destroy(LibraryHandle) -> c_int;
        fn plan_create(*mut LibraryHandle, c_int, c_int, c_int, usize, Sizes, usize, LibraryHandle) -> c_int;
        fn plan_get_work_buffer_size(LibraryHandle, *mut usize) -> c_int;
        fn plan_destroy(LibraryHandle) -> c_int;
        fn execution_info_create(*mut LibraryHandle) -> c_int;
        fn execution_info_set_work_buffer(LibraryHandle, *mut c_void, usize) -> c_int;
        fn execution_info_set_stream(LibraryHandle, RawStream) -> c_int;
        fn execution_info_destroy(LibraryHandle) -> c_int;
        fn execute(LibraryHandle, *mut *mut c_void, *mut *mut c_void, LibraryHandle) -> c_int;
    }
}

thread_local! {
    /// Each build of the library is set up once, and is identified by the address of its `rocfft_setup`.
    static SET_UP: RefCell<HashSet<usize>> = RefCell::default();
}

/// Each handle is null until it has been made.
struct RocFft {
    calls: Calls,
    description: LibraryHandle,
    plan: LibraryHandle,
    info: LibraryHandle,
    fft: Fft,
    work: Option<Allocation>,
}

/// rocFFT takes the contiguous dimension first.
fn innermost_first(sizes: &[u64]) -> Vec<usize> {
    sizes.iter().rev().map(|&size| size as usize).collect()
}

pub(super) fn plan(library: Library, queue: &Rc<Queue>, fft: &Fft) -> Result<Box<dyn LibraryPlan>> {
    let calls = Calls::load(library, |name| format!("rocfft_{name}")).map_err(failed)?;
    let is_first_use = SET_UP.with_borrow_mut(|set_up| set_up.insert(calls.setup as usize));
    let mut made =
        RocFft { calls, description: null_mut(), plan: null_mut(), info: null_mut(), fft: fft.clone(), work: None };
    let RocFft { calls, description, plan, info, work, .. } = &mut made;

    let (lengths, rank, batch) = (innermost_first(&fft.lengths), fft.lengths.len(), fft.batch as usize);
    let [istrides, ostrides] = fft.sides().map(|side| innermost_first(&fft.strides(side)));
    let [idist, odist] = fft.sides().map(|side| fft.distance(side) as usize);
    let [itype, otype] = fft.sides().map(|side| side.array_type().into());
    let (placement, kind) = (c_int::from(!fft.is_in_place), fft.transform_type().into());
    let precision = match fft.precision {
        Float::Fp64 => 1,
        Float::Fp16 => 2,
        _ => 0,
    };
    let (check, mut work_bytes) = (|status| STATUSES.check("planning", status), 0);
    // SAFETY: each handle is made before it is used, each array has `rank` elements, and the work buffer lasts as
    // long as the plan. Without that buffer, rocFFT would allocate one inside the timed region.
    unsafe {
        if is_first_use {
            check((calls.setup)())?;
        }
        check((calls.plan_description_create)(description))?;
        let (istrides, ostrides) = (istrides.as_ptr(), ostrides.as_ptr());
        check((calls.plan_description_set_data_layout)(
            *description,
            itype,
            otype,
            null(),
            null(),
            rank,
            istrides,
            idist,
            rank,
            ostrides,
            odist,
        ))?;
        check((calls.plan_create)(plan, placement, kind, precision, rank, lengths.as_ptr(), batch, *description))?;
        check((calls.plan_get_work_buffer_size)(*plan, &raw mut work_bytes))?;
        check((calls.execution_info_create)(info))?;
        if work_bytes > 0 {
            let work = work.insert(Allocation::new(queue, work_bytes as u64)?);
            check((calls.execution_info_set_work_buffer)(*info, pointer(work.address()), work_bytes))?;
        }
        check((calls.execution_info_set_stream)(*info, queue.stream))?;
    }
    Ok(Box::new(made))
}

impl LibraryPlan for RocFft {
    fn queue(&self, buffers: &[u64]) -> Result<()> {
        // The second pointer, to the imaginary parts, is read only for a planar layout.
        let planes =
            |address: u64, side: Side| [address, address + side.steps().1 * self.fft.dtype().bytes()].map(pointer);
        let [input, output] = self.fft.sides();
        let (mut input, mut output) = (planes(buffers[0], input), planes(buffers[buffers.len() - 1], output));
        // SAFETY: the handles are live, and the buffers have the sizes that the plan implies.
        let status = unsafe { (self.calls.execute)(self.plan, input.as_mut_ptr(), output.as_mut_ptr(), self.info) };
        STATUSES.check("launching", status)
    }
}

impl Drop for RocFft {
    fn drop(&mut self) {
        let Calls { execution_info_destroy, plan_destroy, plan_description_destroy, .. } = self.calls;
        let owned = [
            (self.info, execution_info_destroy),
            (self.plan, plan_destroy),
            (self.description, plan_description_destroy),
        ];
        for (handle, destroy) in owned.into_iter().filter(|(handle, _)| !handle.is_null()) {
            // SAFETY: `self` owns the handle, and the function is the one for its kind.
            unsafe { destroy(handle) };
        }
    }
}
