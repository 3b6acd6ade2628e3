//! What the `cpu` runtime has for audits: fenced pages, and the controls of `cpu/audit.h`.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ops::Range;
use std::ptr::null_mut;

use hipsweep_kernels::model::outcome::FailureKind;

use super::user_library::UserLibrary;
use super::{FENCE_BYTES, FencedMemory, Result, Surroundings};

pub(super) struct FencedPages {
    reservation: *mut c_void,
    bytes: usize,
}

impl FencedPages {
    pub fn new(bytes: u64) -> Result<Self> {
        let bytes = (bytes as usize).next_multiple_of(rustix::param::page_size());
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the mapping is new, and nothing can touch it yet.
        let reservation = unsafe { libc::mmap(null_mut(), bytes + 2 * FENCE_BYTES, libc::PROT_NONE, flags, -1, 0) };
        let pages = (reservation != libc::MAP_FAILED).then(|| Self { reservation, bytes });
        // SAFETY: the range lies within the reservation.
        let open = |_: &Self| unsafe {
            libc::mprotect(reservation.byte_add(FENCE_BYTES), bytes, libc::PROT_READ | libc::PROT_WRITE) == 0
        };
        pages.filter(open).ok_or_else(|| FailureKind::Skipped.because("cannot map fenced memory"))
    }
}

impl FencedMemory for FencedPages {
    fn range(&self) -> Range<u64> {
        let start = (self.reservation.expose_provenance() + FENCE_BYTES) as u64;
        start..start + self.bytes as u64
    }
}

impl Drop for FencedPages {
    fn drop(&mut self) {
        // SAFETY: `self` owns the reservation, and no kernel is running.
        unsafe { libc::munmap(self.reservation, self.bytes + 2 * FENCE_BYTES) };
    }
}

/// The `Audit` of `cpu/audit.h`.
#[repr(C)]
struct RawAudit {
    shared: *mut c_void,
    shared_bytes: usize,

    dynamic_bytes: usize,
    is_on: bool,
    is_reversed: bool,
    dirt: u8,
    misaligned_line: c_uint,
    misaligned_file: *const c_char,
}

impl UserLibrary {
    /// Gives `None` for a library of a GPU.
    fn with_audit<T>(&self, change: impl FnOnce(&mut RawAudit) -> T) -> Option<T> {
        // SAFETY: the symbol is a struct of this layout, which nothing else uses while no kernel runs.
        Some(change(unsafe { self.function::<*mut RawAudit>("hipsweep_audit").ok()?.as_mut() }?))
    }

    pub(super) fn surround(&self, surroundings: Option<Surroundings>) {
        self.with_audit(|audit| {
            audit.is_on = surroundings.is_some();
            Surroundings { dirt: audit.dirt, is_reversed: audit.is_reversed } =
                surroundings.unwrap_or(Surroundings { dirt: 0, is_reversed: false });

            (audit.shared, audit.shared_bytes) = thread_locals_of(self.path());
        });
    }

    pub(super) fn state_dynamic_shared(&self, bytes: u32) {
        self.with_audit(|audit| audit.dynamic_bytes = bytes as usize);
    }

    pub(super) fn misaligned_access(&self) -> Option<String> {
        // SAFETY: the name is null, or a static string in the library.
        let (file, line) = self
            .with_audit(|audit| Some((unsafe { super::c_string(audit.misaligned_file) }?, audit.misaligned_line)))??;
        Some(format!("{}:{line}", file.rsplit('/').next().unwrap_or_default()))
    }
}

/// Finds this thread's copy of a library's thread-local variables, which are its shared memory.
fn thread_locals_of(path: &str) -> (*mut c_void, usize) {
    type Search<'a> = (&'a str, (*mut c_void, usize));
    unsafe extern "C" fn visit(library: *mut libc::dl_phdr_info, _size: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and the pointer that it was given.
        let (library, (path, found)) = unsafe { (&*library, &mut *search.cast::<Search<'_>>()) };
        // SAFETY: a description has a name, and as many headers as it says.
        let (name, headers) = unsafe {
            (
                CStr::from_ptr(library.dlpi_name),
                std::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into()),
            )
        };
        if name.to_bytes() == path.as_bytes() && !library.dlpi_tls_data.is_null() {
            let segment = headers.iter().find(|header| header.p_type == libc::PT_TLS);
            *found = (library.dlpi_tls_data, segment.map_or(0, |header| header.p_memsz as usize));
        }
        0
    }
    let mut search: Search<'_> = (path, (null_mut(), 0));
    // SAFETY: the search outlives the call, and has the type that `visit` expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.1
}
