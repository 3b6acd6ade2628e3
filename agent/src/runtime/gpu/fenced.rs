//! Device memory with unmapped addresses on both sides, through the calls that manage virtual memory.

use std::ffi::{c_int, c_ulonglong, c_void};
use std::ops::Range;
use std::ptr::null_mut;
use std::rc::Rc;

use hipsweep_kernels::model::device::Runtime;
use hipsweep_kernels::model::outcome::FailureKind;

use super::library::{Library, functions};
use super::stream::Queue;
use super::table::RawStatus;
use super::{cuda, hip};
use crate::runtime::{FENCE_BYTES, FencedMemory, Result};

const PINNED: c_int = 1;
const ON_A_DEVICE: c_int = 1;
const READ_AND_WRITE: c_int = 3;

/// Both vendors' `MemAllocationProp` begin with a kind, a type of handle and a location, and may be zero after that.
#[repr(C, align(8))]
struct AllocationProperties([c_int; 8]);

functions! {
    struct Calls {
        fn GetAllocationGranularity(*mut usize, *const AllocationProperties, c_int) -> RawStatus;
        fn AddressReserve(*mut *mut c_void, usize, usize, *mut c_void, c_ulonglong) -> RawStatus;
        fn Create(*mut usize, usize, *const AllocationProperties, c_ulonglong) -> RawStatus;
        fn Map(*mut c_void, usize, usize, usize, c_ulonglong) -> RawStatus;
        fn SetAccess(*mut c_void, usize, *const [c_int; 3], usize) -> RawStatus;
        fn Unmap(*mut c_void, usize) -> RawStatus;
        fn Release(usize) -> RawStatus;
        fn AddressFree(*mut c_void, usize) -> RawStatus;
    }
}

pub(super) struct FencedAllocation {
    queue: Rc<Queue>,
    calls: Calls,
    handle: usize,
    reservation: *mut c_void,
    bytes: usize,
}

impl FencedAllocation {
    pub fn new(queue: &Rc<Queue>, device: c_int, bytes: u64) -> Result<Self> {
        let (api, doing) = (&queue.api, "mapping fenced memory");
        let (library, prefix) = if api.vendor.constants().runtime == Runtime::Hip {
            (hip::library(), "hip")
        } else {
            (cuda::library(), "cu")
        };
        let calls = library
            .map_err(|why| why.cause)
            .and_then(|library| Calls::load(library, |name| format!("{prefix}Mem{name}")));
        let calls = calls.map_err(|why| FailureKind::Skipped.because(why))?;
        let properties = AllocationProperties([PINNED, 0, ON_A_DEVICE, device, 0, 0, 0, 0]);
        // SAFETY: the call writes one size.
        let page = api.get(doing, 0, |out| unsafe { (calls.GetAllocationGranularity)(out, &properties, 0) })?;
        let bytes = (bytes as usize).max(1).next_multiple_of(page.max(1));
        // SAFETY: the call writes one address.
        let reservation = api.get(doing, null_mut(), |out| unsafe {
            (calls.AddressReserve)(out, bytes + 2 * FENCE_BYTES, 0, null_mut(), 0)
        })?;
        // SAFETY: the call writes one handle.
        let handle = api.get(doing, 0, |out| unsafe { (calls.Create)(out, bytes, &properties, 0) })?;
        let fenced = Self { queue: queue.clone(), calls, handle, reservation, bytes };
        // SAFETY: the range lies within the reservation, and the allocation has its size.
        api.check(doing, unsafe { (fenced.calls.Map)(fenced.start(), bytes, 0, handle, 0) })?;
        // SAFETY: the range has just been mapped, and there is one description of access.
        api.check(doing, unsafe {
            (fenced.calls.SetAccess)(fenced.start(), bytes, &[ON_A_DEVICE, device, READ_AND_WRITE], 1)
        })?;
        Ok(fenced)
    }

    fn start(&self) -> *mut c_void {
        self.reservation.wrapping_byte_add(FENCE_BYTES)
    }
}

impl FencedMemory for FencedAllocation {
    fn range(&self) -> Range<u64> {
        self.start().addr() as u64..(self.start().addr() + self.bytes) as u64
    }
}

impl Drop for FencedAllocation {
    fn drop(&mut self) {
        if self.queue.synchronize().is_ok() {
            // SAFETY: `self` owns the mapping, the allocation and the addresses, and no kernel is running.
            unsafe {
                (self.calls.Unmap)(self.start(), self.bytes);
                (self.calls.Release)(self.handle);
                (self.calls.AddressFree)(self.reservation, self.bytes + 2 * FENCE_BYTES);
            }
        }
    }
}
